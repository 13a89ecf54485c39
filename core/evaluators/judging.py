"""Scoring by a model."""

from functools import partial
from typing import TYPE_CHECKING, Any

from core import prompts, templating
from core.evaluators import references
from core.evaluators.asking import Exchange, Interview, PaidCalls, Prompt, StoredCalls, stored_reply
from core.evaluators.replies import UnusableReply, read_score
from core.evaluators.specs import ITEM, Judge
from core.evaluators.variables import NotApplicable, Values, as_text
from core.translations import msg
from core.verdicts import Scale, Score, ScoreState

if TYPE_CHECKING:
    from core.llm import ChatClient

_MET_OR_NOT = Scale()


def instruction(spec: Judge) -> str:
    """What Assay adds to the judge's prompt."""
    if spec.needs == "checklist":
        return prompts.read("judges/parts/reply_item", spec.language)
    bounds = {"low": f"{spec.scale.low:.10g}", "high": f"{spec.scale.high:.10g}"}
    return templating.fill(prompts.read("judges/parts/reply_score", spec.language), bounds.__getitem__)


class JudgeScorer:
    def __init__(self, spec: Judge, chat: "ChatClient | None", transcript: list[Exchange] | None = None) -> None:
        self._spec, self._chat, self._transcript = spec, chat, transcript
        self._plain = Prompt(spec.prompt, instruction(spec))
        self._process = Prompt(spec.process_prompt, instruction(spec)) if spec.process_prompt else None
        itemised = spec.prompt if spec.needs == "checklist" else spec.checklist_prompt
        self._item = Prompt(itemised, prompts.read("judges/parts/reply_item", spec.language)) if itemised else None

    def questions(self, values: Values) -> tuple[list[str], list[str]]:
        """The prompts to send and, for a checklist, the item that each is about."""
        if self._spec.needs == "history" and not values.get("history"):
            raise NotApplicable(msg("The case has no earlier turns."))
        reference = values.text("reference")
        if self._process and references.is_process(reference):
            return [self._process.fill(_texts(self._process.names, values))], []
        if self._item and (items := references.checklist_items(reference)):
            texts = _texts([name for name in self._item.names if name != ITEM], values)
            return [self._item.fill(texts | {ITEM: item}) for item in items], items
        if self._spec.needs == "checklist":
            raise NotApplicable(msg("The reference has no checklist items, which are lines that start with “- [ ]”."))
        return [self._plain.fill(_texts(self._plain.names, values))], []

    def calls_needed(self, values: Values, stored: StoredCalls) -> int:
        """How many of its prompts have no usable reply yet."""
        questions, items = self.questions(values)
        read = partial(read_score, scale=_MET_OR_NOT if items else self._spec.scale)
        return sum(stored_reply(self._spec, stored, question, read) is None for question in questions)

    async def score(self, values: Values, paid: PaidCalls | None = None) -> Score:
        questions, items = self.questions(values)
        interview, scale = Interview(self._spec, self._chat, self._transcript, paid), self._spec.scale
        try:
            if items:
                return await self._checklist(interview, questions, items)
            raw_score, reason = await interview.ask(questions[0], partial(read_score, scale=scale))
        except UnusableReply as error:
            return Score(state=ScoreState.ERROR, error=error.message, **interview.record())
        return scale.score(raw_score, reason=reason, **interview.record())

    async def _checklist(self, interview: Interview, questions: list[str], items: list[str]) -> Score:
        judged: list[dict[str, Any]] = []
        for question, item in zip(questions, items, strict=True):
            score, reason = await interview.ask(question, partial(read_score, scale=_MET_OR_NOT))
            judged.append({"item": item, "met": score > _MET_OR_NOT.pass_mark, "reason": reason})
        scale, met = self._spec.scale, sum(entry["met"] for entry in judged)
        worst, best = (scale.high, scale.low) if scale.lower_is_better else (scale.low, scale.high)
        if scale.threshold is None:
            scale = scale.model_copy(update={"threshold": best})
        lines = [
            f"{'✓' if entry['met'] else '✗'} {entry['item']}" + (f" — {entry['reason']}" if entry["reason"] else "")
            for entry in judged
        ]
        return scale.score(
            best if met == len(items) else worst + (best - worst) * met / len(items),
            reason=msg("Items met: {met} of {total}\n{items}", met=met, total=len(items), items="\n".join(lines)),
            **interview.record(items=judged, pass_mark=scale.pass_mark),
        )


def _texts(names: list[str], values: Values) -> dict[str, str]:
    return {name: as_text(values.needed(name)) for name in names}
