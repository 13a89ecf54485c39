"""How a judge scores: the prompts that it sends, and what it makes of the replies."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from core import prompts
from core.answers import Passage
from core.conversations import Subject
from core.evaluators import claims, references, transcripts
from core.evaluators.criteria import read_criteria, weighted
from core.evaluators.interview import Interview, Prompt, takes_a_call
from core.evaluators.judge_settings import JudgeSettings
from core.evaluators.paid_calls import Exchange, PaidCalls, StoredCalls
from core.evaluators.replies import UnusableReply, read_score
from core.evaluators.retrieval import passages_in
from core.evaluators.specs import KindScorer
from core.evaluators.templates import ITEM, POLICY
from core.evaluators.text import one_a_line
from core.evaluators.variables import NotApplicable, Values, blank, canonical
from core.llm import ChatClient
from core.translations import Message, msg
from core.verdicts import Scale, Score, ScoreState

_MET_OR_NOT = Scale()


class JudgeScorer(KindScorer):
    def __init__(self, spec: JudgeSettings, chat: ChatClient | None, transcript: list[Exchange] | None = None) -> None:
        self._spec, self._chat, self._transcript = spec, chat, transcript
        self._plain = Prompt(spec.prompt, spec.instruction())
        self._process = Prompt(spec.process_prompt, spec.instruction()) if spec.process_prompt else None
        itemised = spec.prompt if spec.needs == "checklist" else spec.checklist_prompt
        self._item = Prompt(itemised, prompts.read("judges/parts/reply_item", spec.language)) if itemised else None

    def questions(self, values: Values) -> tuple[list[str], list[str]]:
        """Return the prompts to send and, for a checklist, the item that each is about."""
        spec, subject = self._spec, values.subject
        one_turn = transcripts.is_scenario(subject) and len(subject.turns) == 1
        if spec.needs == "history" and (one_turn or not values.get("history")):
            raise NotApplicable(msg("The case has no earlier turns."))
        if spec.needs == POLICY and not (spec.policy or values.text(POLICY).strip()):
            raise NotApplicable(msg("The case has no policy."))
        if spec.needs == "rubric" and "rubric" in self._plain.names and not values.text("rubric").strip():
            raise NotApplicable(blank("rubric"))
        reference = values.text("reference")
        if self._process and references.is_process(reference):
            return [self._filled(self._process, values)], []
        if self._item and (items := references.checklist_items(reference)):
            return [self._filled(self._item, values, {ITEM: item}) for item in items], items
        if self._spec.needs == "checklist":
            raise NotApplicable(msg("The reference has no checklist items, which are lines that start with “- [ ]”."))
        return [self._filled(self._plain, values)], []

    def _filled(self, prompt: Prompt, values: Values, item: dict[str, str] | None = None) -> str:
        spec = self._spec
        given = (item or {}) | ({POLICY: spec.policy} if spec.policy else {})
        texts = {
            name: given.get(name) or (values.text if canonical(name) in spec.optional else values.needed_text)(name)
            for name in prompt.names
        }
        return prompt.fill(
            texts, self._note(prompt, values.subject), references.accepted_note(prompt.names, values, spec.language)
        )

    def _note(self, prompt: Prompt, subject: Subject) -> str:
        """Tell the judge how to read a whole conversation, where the prompt was written for one turn."""
        if "history" not in prompt.names or "transcript" in prompt.names or not subject.history:
            return ""
        if transcripts.is_scenario(subject):
            return prompts.read("judges/parts/scenario", self._spec.language)
        return prompts.read("judges/parts/whole", self._spec.language) if self._spec.scope == "conversation" else ""

    def calls_needed(self, values: Values, stored: StoredCalls) -> int:
        """Count the prompts that have no usable reply yet."""
        questions, items = self.questions(values)
        read = partial(read_score, scale=_MET_OR_NOT) if items else self._read
        shown = self._spec.shown(values.subject)
        return sum(takes_a_call(self._spec, stored, question, read, shown) for question in questions)

    def _read(self, reply: str) -> Any:
        spec = self._spec
        if spec.criteria:
            return read_criteria(reply, spec.criteria, spec.scale)
        return claims.read_claims(reply) if spec.claims else read_score(reply, spec.scale)

    async def score(self, values: Values, paid: PaidCalls | None) -> Score:
        shown = self._spec.shown(values.subject)
        return shown.noted(await self._score(values, Interview(self._spec, self._chat, self._transcript, paid, shown)))

    async def _score(self, values: Values, interview: Interview) -> Score:
        (questions, items), scale = self.questions(values), self._spec.scale
        try:
            if items:
                return await self._checklist(interview, questions, items)
            said = await interview.ask(questions[0], self._read)
        except UnusableReply as error:
            return Score(state=ScoreState.ERROR, error=error.message, **interview.record())
        if self._spec.claims:
            return await asyncio.to_thread(self._claims, interview, said, values)
        if criteria := self._spec.criteria:
            lines = [f"{each['name']} {each['score']:g}: {each['reason'] or '–'}" for each in said]
            total = weighted(criteria, [each["score"] for each in said])
            return scale.score(total, reason="\n".join(lines), **interview.record(criteria=said))
        return scale.score(said[0], reason=said[1], **interview.record())

    def _claims(self, interview: Interview, stated: list[claims.StatedClaim], values: Values) -> Score:
        if not stated:
            return Score(
                state=ScoreState.NOT_APPLICABLE, reason=msg("The answer makes no claim."), **interview.record()
            )
        listed, subject = passages_in(values.get("context")), values.subject
        passages = [Passage(text=values.text("context"))] if listed is None else listed
        # Each turn numbers its passages anew.
        joined = (values.whole or transcripts.is_scenario(subject)) and len(subject.turns) > 1
        found = claims.checked(stated, values.text("output"), passages, listed is not None and not joined)
        met = sum(each.state == "supported" for each in found)
        lines = [msg("Claims supported: {met} of {total}", met=met, total=len(found))]
        lines += [each.line() for each in sorted(found, key=lambda each: each.state == "supported")]
        stored = [each.model_dump(mode="json") for each in found]
        return self._share(met, len(found), one_a_line(lines), partial(interview.record, claims=stored))

    def _share(self, met: int, total: int, reason: Message, record: Callable[..., dict[str, Any]]) -> Score:
        """Score the share of items that are met. With no threshold, all must be."""
        scale = self._spec.scale
        worst, best = (scale.high, scale.low) if scale.lower_is_better else (scale.low, scale.high)
        if scale.threshold is None:
            scale = scale.model_copy(update={"threshold": best})
        raw_score = best if met == total else worst + (best - worst) * met / total
        return scale.score(raw_score, reason=reason, **record(pass_mark=scale.pass_mark))

    async def _checklist(self, interview: Interview, questions: list[str], items: list[str]) -> Score:
        judged: list[dict[str, Any]] = []
        for question, item in zip(questions, items, strict=True):
            score, reason = await interview.ask(question, partial(read_score, scale=_MET_OR_NOT))
            judged.append({"item": item, "met": score > _MET_OR_NOT.pass_mark, "reason": reason})
        met = sum(entry["met"] for entry in judged)
        lines = [
            f"{'✓' if entry['met'] else '✗'} {entry['item']}" + (f" — {entry['reason']}" if entry["reason"] else "")
            for entry in judged
        ]
        told = msg("Items met: {met} of {total}\n{items}", met=met, total=len(items), items="\n".join(lines))
        return self._share(met, len(items), told, partial(interview.record, items=judged))
