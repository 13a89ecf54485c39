"""The one driver of a conversation. It takes each query from a user, and each answer from a target."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from core.answers import Answer, EarlierTurn, Question
from core.errors import AssayError
from core.translations import msg

#: The kinds of a result's error, beside the faults of a call.
BLANK = "blank"
EARLIER_TURN = "earlier_turn"
ERROR_NAMES = {BLANK: msg("No output in the column"), EARLIER_TURN: msg("An earlier turn failed")}


@dataclass(frozen=True, slots=True)
class Case:
    """A case as evaluators and agents see it."""

    query: str
    reference: str | None
    columns: Mapping[str, str | None]
    #: In a task: its place among the cases, and the number of its conversation.
    place: int = 0
    conversation: int = 0


@dataclass(frozen=True)
class Subject:
    """What an evaluator sees: one answer to one case."""

    query: str
    reference: str | None
    columns: Mapping[str, str | None]
    history: Sequence[EarlierTurn]
    answer: Answer


@dataclass(frozen=True, slots=True)
class Turn:
    case: Case
    question: Question
    outcome: Answer | AssayError

    @property
    def answer(self) -> Answer | None:
        return self.outcome if isinstance(self.outcome, Answer) else None

    @property
    def subject(self) -> Subject:
        """Return what an evaluator sees of this turn. Only a turn that was answered has a subject."""
        assert self.answer
        return Subject(self.case.query, self.case.reference, self.case.columns, [*self.question.history], self.answer)


class User(Protocol):
    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        """Return the next case, or None to end the conversation."""


class Target(Protocol):
    async def ask(self, question: Question) -> Answer:
        """Answer a question. An AssayError becomes the turn's outcome; any other exception ends the conversation."""


class Script:
    """A user whose queries were written beforehand."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._cases = iter(cases)

    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        return next(self._cases, None)


async def converse(user: User, target: Target, so_far: Question) -> AsyncIterator[Turn]:
    """Yield each turn as it ends. `so_far` has the session, and the history of a conversation that is under way.

    After an error the later turns fail unasked. A blank cell among recorded outputs fails its own turn alone.
    """
    failed = False
    while case := await user.next_case(so_far.history):
        question = replace(
            so_far, query=case.query, row={"query": case.query, "reference": case.reference, **case.columns}
        )
        outcome: Answer | AssayError
        try:
            outcome = earlier_turn_failed() if failed else await target.ask(question)
        except AssayError as error:
            outcome, failed = error, error.code != BLANK
        yield (turn := Turn(case, question, outcome))
        so_far = question.answered(turn.answer)


def replay(outcomes: Iterable[tuple[Case, Answer | AssayError]]) -> Iterator[Turn]:
    """Yield the turns of a conversation whose outcomes are known, each with the history that it had."""
    so_far = Question("")
    for case, outcome in outcomes:
        yield (turn := Turn(case, replace(so_far, query=case.query), outcome))
        so_far = turn.question.answered(turn.answer)


def earlier_turn_failed() -> AssayError:
    return AssayError(EARLIER_TURN, msg("Not asked, because an earlier turn of this conversation failed."))
