"""The one driver of a conversation. It takes each query from a user, and each answer from a target."""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from core.answers import Answer, Attachment, EarlierTurn, Question, TranscriptTurn
from core.conversations.scenarios import Ending
from core.errors import AssayError
from core.translations import msg

#: The kinds of a result's error, beside the faults of a call.
BLANK = "blank"
EARLIER_TURN = "earlier_turn"
HOOK = "hook"
NO_OUTPUT = "no_earlier_output"
USER_ERROR = Ending.USER_ERROR.value
#: Errors that are not the agent's. They leave a result unscored.
FAULT_NAMES = {
    HOOK: msg("A hook failed"),
    USER_ERROR: msg("The simulated user broke"),
    NO_OUTPUT: msg("The earlier task has no output"),
}
ERROR_NAMES = {BLANK: msg("No output in the column"), EARLIER_TURN: msg("An earlier turn failed"), **FAULT_NAMES}


@dataclass(frozen=True, slots=True)
class Case:
    """A case as evaluators and agents see it."""

    query: str
    reference: str | None
    columns: Mapping[str, str | None]
    #: In a task: its place among the cases, and the number of its conversation.
    place: int = 0
    conversation: int = 0
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Subject:
    """What an evaluator sees: one answer to one case."""

    query: str
    reference: str | None
    columns: Mapping[str, str | None]
    history: Sequence[EarlierTurn]
    answer: Answer
    #: The turns up to this answer, and with it. Left empty, `turns` makes them from the history.
    transcript: Sequence[TranscriptTurn] = ()

    @property
    def turns(self) -> Sequence[TranscriptTurn]:
        earlier = (TranscriptTurn(query=query, output=output) for query, output in self.history)
        return self.transcript or [*earlier, TranscriptTurn.of(self.query, self.answer)]

    @property
    def all_attachments(self) -> tuple[Attachment, ...]:
        """List those of all its turns, since a question may be about an earlier turn's picture."""
        return tuple(each for turn in self.transcript for each in turn.attachments)

    def whole(self) -> "Subject":
        """Return it with the tool calls and passages of all turns, and the sums of their latency and tokens.

        What one answer doesn't show is unknown for the whole.
        """
        answered = [turn for turn in self.transcript if turn.output is not None]
        if not answered:
            return self
        totals: dict[str, Any] = {"tokens_in": None, "tokens_out": None}
        for name in ("tool_calls", "context"):
            lists = [getattr(turn, name) for turn in answered]
            totals[name] = None if None in lists else [item for items in lists for item in items]
        for name in ("latency_ms", "tokens"):
            numbers = [getattr(turn, name) for turn in answered]
            totals[name] = None if None in numbers else sum(numbers)
        return replace(self, answer=self.answer.model_copy(update=totals))


@dataclass(frozen=True, slots=True)
class Turn:
    case: Case
    question: Question
    outcome: Answer | AssayError
    #: The conversation up to this turn, and with it. A scenario is one Turn, which holds them all.
    transcript: Sequence[TranscriptTurn] = ()
    #: How a scenario ended, unless a hook cut it short.
    ended: Ending | None = None
    is_scenario: bool = False

    @property
    def answer(self) -> Answer | None:
        return self.outcome if isinstance(self.outcome, Answer) else None

    @property
    def subject(self) -> Subject:
        """Return what an evaluator sees of this turn. Only a turn that was answered has a subject."""
        assert self.answer
        case = self.case
        return Subject(case.query, case.reference, case.columns, [*self.question.history], self.answer, self.transcript)


class User(Protocol):
    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        """Return the next case, or None to end the conversation."""


class Target(Protocol):
    async def ask(self, question: Question) -> Answer:
        """Answer a question. An AssayError becomes the turn's outcome; any other exception ends the conversation."""

    async def set_up(self, question: Question) -> Mapping[str, Any]:
        """Prepare for a conversation, and return its variables. The question has its session and first case."""
        return {}

    async def read_state(self, question: Question) -> Any:
        """Return the state after the last answer, or None."""
        return None

    async def tear_down(self, question: Question) -> None:
        """Clean up after a conversation, however it ended, even once the task has been told to stop."""
        return


class Script:
    """A user whose queries were written beforehand."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._cases = iter(cases)

    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        return next(self._cases, None)


async def converse(user: User, target: Target, so_far: Question) -> AsyncGenerator[Turn, None]:
    """Yield each turn as it ends. `so_far` has the session, and the history of a conversation that is under way.

    After an error the later turns fail unasked, or share it if it isn't the agent's. A blank cell among recorded
    outputs fails its own turn alone.
    """
    unasked: AssayError | None = None
    transcript: tuple[TranscriptTurn, ...] = ()
    while case := await user.next_case(so_far.history):
        question = asking(so_far, case)
        outcome: Answer | AssayError
        try:
            outcome = unasked or await target.ask(question)
        except AssayError as error:
            outcome = error
            if error.code != BLANK:
                unasked = error if error.code in FAULT_NAMES else _earlier_turn_failed()
        transcript = _with(transcript, case, outcome)
        yield (turn := Turn(case, question, outcome, transcript))
        so_far = question.answered(turn.answer)


def asking(so_far: Question, case: Case) -> Question:
    row = {"query": case.query, "reference": case.reference, **case.columns}
    return replace(so_far, query=case.query, row=row, attachments=case.attachments)


def replay(outcomes: Iterable[tuple[Case, Answer | AssayError]]) -> Iterator[Turn]:
    """Yield the turns of a conversation whose outcomes are known, each with the history that it had."""
    so_far = Question("")
    transcript: tuple[TranscriptTurn, ...] = ()
    for case, outcome in outcomes:
        transcript = _with(transcript, case, outcome)
        yield (turn := Turn(case, replace(so_far, query=case.query, attachments=case.attachments), outcome, transcript))
        so_far = turn.question.answered(turn.answer)


def _with(transcript: Sequence[TranscriptTurn], case: Case, outcome: Answer | AssayError) -> tuple[TranscriptTurn, ...]:
    return *transcript, TranscriptTurn.of(
        case.query, outcome if isinstance(outcome, Answer) else None, case.attachments
    )


def _earlier_turn_failed() -> AssayError:
    return AssayError(EARLIER_TURN, msg("Not asked, because an earlier turn of this conversation failed."))
