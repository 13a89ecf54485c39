"""What a shard has still to do: its conversations, each with whatever is stored of it already."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlmodel import Session, col, func, select

from core import conversations
from core.answers import Answer
from core.conversations import FAULT_NAMES, Case, Turn, UserCheck
from core.errors import AssayError
from core.llm import Reply
from core.store.database import reading
from core.store.tables.results import JudgeCallRow, PreferenceRow, ResultRow, TurnRow, VerdictRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks.plan import Plan
from core.tasks.verdicts import stored_outcomes
from core.verdicts import ScoreState

CONVERSATIONS_A_READ = 200


class RunKey(NamedTuple):
    place: int
    variant: int
    repeat: int


@dataclass(frozen=True, slots=True)
class PlayedTurn:
    """One answered turn of a scenario: see TurnRow."""

    key: RunKey
    number: int
    query: str
    done: bool
    answer: Answer
    id: int | None = None


@dataclass(slots=True, eq=False)
class Result:
    turn: Turn
    variant: int
    repeat: int
    session: str | None = None
    #: Set when it is stored.
    id: int | None = None
    scores: dict[int, tuple[ScoreState, bool | None]] = field(default_factory=dict)
    has_verdict: bool = False
    #: What judges said of its case before this run began, by question.
    judge_replies: Mapping[str, Sequence[Reply]] | None = None
    #: Whether it ends its conversation.
    is_last: bool = True
    #: Its verdict waits for the check of the simulated user, or for the word that none is needed.
    awaits_check: bool = False
    user_check: UserCheck | None = None

    @property
    def key(self) -> RunKey:
        return RunKey(self.turn.case.place, self.variant, self.repeat)

    @property
    def fault(self) -> str | None:
        """Return the kind of its error, if that is not the agent's."""
        outcome = self.turn.outcome
        return outcome.code if isinstance(outcome, AssayError) and outcome.code in FAULT_NAMES else None

    @property
    def case(self) -> Case:
        return self.turn.case

    @property
    def outcome(self) -> Answer | AssayError:
        return self.turn.outcome


@dataclass(slots=True)
class Conversation:
    cases: list[Case]
    stored: dict[RunKey, Result] = field(default_factory=dict)
    #: Of a scenario: the turns of each run that has no result yet, and how many results each run has had superseded.
    played: dict[RunKey, list[PlayedTurn]] = field(default_factory=dict)
    superseded: Counter[RunKey] = field(default_factory=Counter)
    #: The ids of the two results of each stored preference.
    compared: set[tuple[int | None, int | None]] = field(default_factory=set)
    #: By place, then by question.
    judge_replies: dict[int, dict[str, list[Reply]]] = field(default_factory=dict)
    #: The results met so far, by (place, repeat) and then variant, for pairing.
    arrived: dict[tuple[int, int], dict[int, Result]] = field(default_factory=dict)


def shares(conversations: int, shard: int, shards: int) -> Iterator[range]:
    """Split the shard's conversations into reads. They are dealt out in turn, so no shard gets the slow end."""
    own = range(shard, conversations, shards)
    return (own[start : start + CONVERSATIONS_A_READ] for start in range(0, len(own), CONVERSATIONS_A_READ))


def unfinished(task_id: int, plan: Plan, numbers: range) -> list[Conversation]:
    with reading() as session:
        cases = select(TaskCaseRow.place, TaskCaseRow.conversation).where(TaskCaseRow.task_id == task_id)
        conversation_at = dict(session.exec(cases.where(col(TaskCaseRow.conversation).in_(numbers))).all())
        return read_conversations(session, task_id, plan, _open(session, task_id, plan, conversation_at))


def read_conversations(session: Session, task_id: int, plan: Plan, numbers: Sequence[int]) -> list[Conversation]:
    loaded = conversations.load(session, task_id, numbers, plan.cells).values()
    found = [Conversation(each.cases) for each in loaded]
    at = {case.place: conversation for conversation in found for case in conversation.cases}
    calls = select(JudgeCallRow).where(JudgeCallRow.task_id == task_id, col(JudgeCallRow.place).in_(at))
    for call in session.exec(calls.order_by(col(JudgeCallRow.id))):
        if call.question:
            at[call.place].judge_replies.setdefault(call.place, {}).setdefault(call.question, []).append(reply_of(call))
    verdicts = select(VerdictRow.result_id, VerdictRow.machine).where(VerdictRow.task_id == task_id)
    machine = dict(session.exec(verdicts.where(col(VerdictRow.place).in_(at))).all())
    scores = stored_outcomes(session, list(machine))
    for row, turn in (result for each in loaded for result in each.results):
        decided, replies = machine[row.id] is not None, at[row.place].judge_replies.get(row.place)
        result = Result(turn, row.variant, row.repeat, None, row.id, scores[row.id], decided, replies)
        result.is_last = row.place == at[row.place].cases[-1].place
        at[row.place].stored[result.key] = result
    if plan.user:
        _read_scenarios(session, task_id, at)
    preferences = select(PreferenceRow.place, PreferenceRow.first_id, PreferenceRow.second_id).where(
        PreferenceRow.task_id == task_id, col(PreferenceRow.place).in_(at), col(PreferenceRow.superseded_at).is_(None)
    )
    for place, first_id, second_id in session.exec(preferences):
        at[place].compared.add((first_id, second_id))
    return found


def reply_of(call: JudgeCallRow) -> Reply:
    return Reply(call.reply or "", None, call.finish_reason, call.tokens_in, call.tokens_out, call.tokens)


def _read_scenarios(session: Session, task_id: int, at: Mapping[int, Conversation]) -> None:
    turns = select(TurnRow).where(
        TurnRow.task_id == task_id, col(TurnRow.place).in_(at), col(TurnRow.superseded_at).is_(None)
    )
    for row in session.exec(turns.order_by(col(TurnRow.number))):
        if (key := RunKey(row.place, row.variant, row.repeat)) not in at[row.place].stored:
            turn = PlayedTurn(key, row.number, row.query, row.done, conversations.answer_of(row), row.id)
            at[row.place].played.setdefault(key, []).append(turn)
    earlier = select(ResultRow.place, ResultRow.variant, ResultRow.repeat).where(
        ResultRow.task_id == task_id, col(ResultRow.superseded_at).is_not(None), col(ResultRow.place).in_(at)
    )
    for key in map(RunKey._make, session.exec(earlier)):
        at[key.place].superseded[key] += 1


def _open(session: Session, task_id: int, plan: Plan, conversation_at: dict[int, int]) -> list[int]:
    def count(table: Any, finished: Any) -> dict[int, int]:
        rows = select(table.place, func.count()).where(table.task_id == task_id, table.place.in_(conversation_at))
        return dict(session.exec(rows.where(finished).group_by(table.place)).all())

    done = Counter(count(VerdictRow, col(VerdictRow.machine).is_not(None)))
    done.update(count(PreferenceRow, col(PreferenceRow.superseded_at).is_(None)))
    whole = plan.repeats * (len(plan.variants) + len(plan.pairs))
    return sorted({number for place, number in conversation_at.items() if done[place] < whole})
