"""Asking a judge which of two answers is better."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from core import placeholders, prompts
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators import references, transcripts
from core.evaluators.interview import Interview, Prompt, Prompted
from core.evaluators.judge_attachments import AttachmentsRefused
from core.evaluators.paid_calls import Exchange, PaidCalls
from core.evaluators.replies import UnusableReply, read_winner
from core.evaluators.templates import PAIRWISE_TEMPLATES, known_template
from core.evaluators.variables import REPLACEABLE, SIDED, Source, Values, canonical_names
from core.llm import ChatClient
from core.settings import Language
from core.translations import Message, msg

Winner = Literal["first", "second", "tie"]

_AS_GIVEN: dict[str, Winner] = {"a": "first", "b": "second", "tie": "tie"}
_SWAPPED: dict[str, Winner] = {"a": "second", "b": "first", "tie": "tie"}


class Preference(BaseModel, frozen=True):
    #: None on an error.
    winner: Winner | None
    #: The two orders gave different verdicts, which makes a tie.
    flipped: bool = False
    #: In it, A is the first answer and B the second.
    reason: Message | str | None = None
    error: Message | None = None
    #: The raw replies, and each order's verdict and reason.
    detail: dict[str, Any] = {}
    tokens_in: int | None = None
    tokens_out: int | None = None


class Pairwise(Prompted):
    @property
    def variables(self) -> tuple[str, ...]:
        """List the prompt's variables. `output_a` and `output_b` count as `output`: both sides are mapped alike."""
        return canonical_names(
            SIDED[name][0] if name in SIDED else name for name in placeholders.variables(self.prompt)
        )

    @property
    def replaceable(self) -> tuple[str, ...]:
        """Add the sided names, since a set may have a column such as `transcript_a`."""
        sided = (name for name in placeholders.variables(self.prompt) if name in SIDED)
        return *super().replaceable, *(name for name in sided if SIDED[name][0] in REPLACEABLE)

    def check(self) -> None:
        if not {"output_a", "output_b"} <= set(placeholders.variables(self.prompt)):
            both = msg("The prompt must show both answers: add {a} and {b}.", a="{{output_a}}", b="{{output_b}}")
            raise AssayError("invalid_prompt", both)

    def instruction(self) -> str:
        return prompts.read("pairwise/parts/reply", self.language)

    def estimated_tokens(self, subject: Subject, mapping: Mapping[str, Source]) -> tuple[int, int]:
        return self.tokens_for([PairJudge(self, mapping, None).question(subject, subject)] * 2, subject)


def pairwise_from_template(key: str, language: Language, *, model_id: int | None = None) -> Pairwise:
    known_template(key, PAIRWISE_TEMPLATES)
    prompt = f"{prompts.read(f'pairwise/{key}', language)}\n\n{pairwise_material(language)}"
    return Pairwise(prompt=prompt, template=key, language=language, model_id=model_id)


def pairwise_material(language: Language) -> str:
    """Return the part of a prompt that shows the question and both answers, fenced off."""
    return prompts.read("pairwise/parts/material", language)


class PairJudge:
    def __init__(
        self,
        spec: Pairwise,
        mapping: Mapping[str, Source],
        chat: ChatClient | None,
        *,
        transcript: list[Exchange] | None = None,
        skips_equal: bool = False,
    ) -> None:
        """With `skips_equal`, as in a task, equal outputs are a tie with no call. Debug asks about them too."""
        self._skips_equal = skips_equal
        self._spec, self._mapping, self._chat, self._transcript = spec, mapping, chat, transcript
        self._prompt = Prompt(spec.prompt, spec.instruction())

    def question(self, a: Subject, b: Subject) -> str:
        sides = {"a": Values(a, self._mapping), "b": Values(b, self._mapping)}

        def text(name: str) -> str:
            if name in SIDED and not self._replaced(name, a):
                variable, side = SIDED[name]
                return sides[side].text(variable)
            of_a, of_b = sides["a"].text(name), sides["b"].text(name)
            return of_a if of_a == of_b else f"[A]\n{of_a}\n\n[B]\n{of_b}"

        # A prompt with each side's earlier turns was written for one turn, and a scenario gives it them all.
        as_turns = transcripts.is_scenario(a) and "history_a" in self._prompt.names
        note = prompts.read("pairwise/parts/scenario", self._spec.language) if as_turns else ""
        any_one = references.accepted_note(self._prompt.names, sides["a"], self._spec.language)
        return self._prompt.fill({name: text(name) for name in self._prompt.names}, note, any_one)

    def _are_equal(self, a: Subject, b: Subject) -> bool:
        """Say whether the judge would be shown the same for both. Scripted turns before this one aren't the subject."""
        if not transcripts.is_scenario(a):
            b = replace(b, history=a.history)
        return self.question(a, b) == self.question(b, a)

    def _replaced(self, name: str, subject: Subject) -> bool:
        return SIDED[name][0] in REPLACEABLE and (name in self._mapping or name in subject.columns)

    async def compare(self, first: Subject, second: Subject, paid: PaidCalls | None = None) -> Preference:
        """Ask which answer is better, in both orders. `CallError` and `Stopped` pass through."""
        if self._skips_equal and self._are_equal(first, second):
            return Preference(
                winner="tie", reason=msg("The outputs are equal, so the judge wasn't asked."), tokens_in=0, tokens_out=0
            )
        shown = self._spec.shown(first)
        interview = Interview(self._spec, self._chat, self._transcript, paid, shown)
        return shown.noted(await self._compare(first, second, interview))

    async def _compare(self, first: Subject, second: Subject, interview: Interview) -> Preference:
        try:
            given, reason = await interview.ask(self.question(first, second), read_winner)
            swapped, other_reason = await interview.ask(self.question(second, first), read_winner)
        except (UnusableReply, AttachmentsRefused) as error:
            return Preference(winner=None, error=error.message, **interview.record())
        winner, other = _AS_GIVEN[given], _SWAPPED[swapped]
        record = interview.record(
            orders=[{"winner": winner, "reason": reason}, {"winner": other, "reason": other_reason}]
        )
        if winner == other:
            return Preference(winner=winner, reason=reason, **record)
        changed = msg(
            "The verdict changed with the order.\nAs given: {first}\nWith A and B swapped: {second}",
            first=reason or "–",
            second=other_reason or "–",
        )
        return Preference(winner="tie", flipped=True, reason=changed, **record)
