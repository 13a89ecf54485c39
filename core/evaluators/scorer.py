"""One way to score with any kind of evaluator."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self

from core.errors import AssayError
from core.evaluators import judging, pairwise
from core.evaluators.asking import Exchange, PaidCalls, StoredCalls
from core.evaluators.judging import JudgeScorer
from core.evaluators.pairwise import PairJudge
from core.evaluators.rules import RuleScorer
from core.evaluators.sandbox import CodeScorer
from core.evaluators.specs import Judge, Pairwise, Rules, Spec
from core.evaluators.text import rough_tokens
from core.evaluators.variables import NotApplicable, Source, Subject, Values
from core.llm import CallError, ChatClient, Stopped
from core.text import shortened
from core.translations import msg
from core.verdicts import Score, ScoreState

# A reason of a few sentences, and the JSON around it.
USUAL_REPLY_TOKENS = 120


class Scorer:
    """Make one for an evaluator and share it between all calls. A transcript collects what a judge is sent."""

    def __init__(
        self,
        spec: Spec,
        mapping: Mapping[str, Source],
        chat: ChatClient | None,
        *,
        transcript: list[Exchange] | None = None,
    ) -> None:
        self._mapping, self._stack = mapping, AsyncExitStack()
        self._kind: JudgeScorer | RuleScorer | CodeScorer
        if isinstance(spec, Judge):
            self._kind = JudgeScorer(spec, chat, transcript)
        else:
            self._kind = RuleScorer(spec) if isinstance(spec, Rules) else CodeScorer(spec)

    async def __aenter__(self) -> Self:
        if isinstance(self._kind, CodeScorer):
            await self._stack.enter_async_context(self._kind.pool)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def score(self, subject: Subject, paid: PaidCalls | None = None) -> Score:
        """Always a Score, except that `CallError` and `Stopped` pass through: they may be a reason to pause."""
        try:
            kind, values = self._kind, Values(subject, self._mapping)
            return await (kind.score(values, paid) if isinstance(kind, JudgeScorer) else kind.score(values))
        except NotApplicable as lack:
            return Score(state=ScoreState.NOT_APPLICABLE, reason=lack.reason)
        except (CallError, Stopped):
            raise
        except AssayError as error:
            return Score(state=ScoreState.ERROR, error=error.message)
        except Exception as error:  # noqa: BLE001 - one odd answer must not end a task.
            detail = shortened(f"{type(error).__name__}: {error}", 300)
            return Score(state=ScoreState.ERROR, error=msg("The evaluator failed: {detail}", detail=detail))

    def calls_needed(self, subject: Subject, stored: StoredCalls) -> int:
        """The calls that a score would take now, if every new reply is usable."""
        if not isinstance(self._kind, JudgeScorer):
            return 0
        try:
            return self._kind.calls_needed(Values(subject, self._mapping), stored)
        except (NotApplicable, AssayError):
            return 0


def added_instruction(spec: Judge | Pairwise) -> str:
    """What Assay puts after a judge's prompt, to ask for the form of the reply."""
    return judging.instruction(spec) if isinstance(spec, Judge) else pairwise.instruction(spec)


def estimated_tokens(
    spec: Spec | Pairwise, subject: Subject, mapping: Mapping[str, Source] | None = None
) -> tuple[int, int]:
    """Roughly the tokens in and out for one score, or for one pair in both orders."""
    if isinstance(spec, Pairwise):
        questions = [PairJudge(spec, mapping or {}, None).question(subject, subject)] * 2
    elif isinstance(spec, Judge):
        # Before a run there is no answer, so what an agent may report is taken to be there.
        reported = {name: getattr(subject.answer, name) or [] for name in ("context", "tool_calls")}
        answer = subject.answer.model_copy(update=reported | {"latency_ms": 0, "tokens": 0})
        try:
            questions, _ = JudgeScorer(spec, None).questions(Values(replace(subject, answer=answer), mapping or {}))
        except NotApplicable:
            return 0, 0
    else:
        return 0, 0
    reply = min(USUAL_REPLY_TOKENS, spec.max_tokens or USUAL_REPLY_TOKENS)
    return sum(map(rough_tokens, questions)), reply * len(questions)
