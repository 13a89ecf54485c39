"""What a shard has still to do: its conversations, each with whatever is stored of it already."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmodel import Session, col, func, select

from core.answers import Answer, EarlierTurn
from core.errors import AssayError
from core.llm import Reply
from core.store.database import reading
from core.store.tables.results import JudgeCallRow, PreferenceRow, ResultRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks.plan import Plan
from core.tasks.selection import Case, conversations_of
from core.tasks.verdicts import stored_outcomes
from core.translations import Message
from core.verdicts import ScoreState

CONVERSATIONS_A_READ = 200
#: The fields of an Answer that have a column of their own.
ANSWER_COLUMNS = ("output", "latency_ms", "first_token_ms", "tokens_in", "tokens_out", "tokens")


@dataclass(slots=True, eq=False)
class Result:
    case: Case
    variant: int
    repeat: int
    outcome: Answer | AssayError
    history: Sequence[EarlierTurn] = ()
    session: str | None = None
    #: Set when it is stored.
    id: int | None = None
    scores: dict[int, tuple[ScoreState, bool | None]] = field(default_factory=dict)
    has_verdict: bool = False
    #: What judges said of its case before this run began, by question.
    judge_replies: Mapping[str, Sequence[Reply]] | None = None


@dataclass(slots=True)
class Conversation:
    cases: list[Case]
    #: By (place, variant, repeat).
    stored: dict[tuple[int, int, int], Result] = field(default_factory=dict)
    #: The ids of the two results of each stored preference.
    compared: set[tuple[int | None, int | None]] = field(default_factory=set)
    #: By place, then by question.
    judge_replies: dict[int, dict[str, list[Reply]]] = field(default_factory=dict)
    #: The results met so far, by (place, repeat) and then variant, for pairing.
    arrived: dict[tuple[int, int], dict[int, Result]] = field(default_factory=dict)

    def admit(self, result: Result, history: tuple[EarlierTurn, ...]) -> tuple[EarlierTurn, ...]:
        """Give a result what its scoring needs, and return the history that the next turn has."""
        result.history, result.judge_replies = history, self.judge_replies.get(result.case.place)
        output = result.outcome.output if isinstance(result.outcome, Answer) else ""
        return (*history, EarlierTurn(result.case.query, output))


def answer_of(row: ResultRow) -> Answer:
    return Answer(**{name: getattr(row, name) for name in ANSWER_COLUMNS}, **row.detail)


def shares(conversations: int, shard: int, shards: int) -> Iterator[range]:
    """The shard's conversations, a read at a time. They are dealt out in turn, so no shard gets the slow end."""
    own = range(shard, conversations, shards)
    return (own[start : start + CONVERSATIONS_A_READ] for start in range(0, len(own), CONVERSATIONS_A_READ))


def unfinished(task_id: int, plan: Plan, numbers: range) -> list[Conversation]:
    with reading() as session:
        cases = select(TaskCaseRow.place, TaskCaseRow.conversation).where(TaskCaseRow.task_id == task_id)
        conversation_at = dict(session.exec(cases.where(col(TaskCaseRow.conversation).in_(numbers))).all())
        return read_conversations(session, task_id, plan, _open(session, task_id, plan, conversation_at))


def read_conversations(session: Session, task_id: int, plan: Plan, numbers: Sequence[int]) -> list[Conversation]:
    rows = select(TaskCaseRow.place, TaskCaseRow.conversation, CaseRow).where(
        TaskCaseRow.task_id == task_id,
        col(TaskCaseRow.conversation).in_(numbers),
        CaseRow.id == TaskCaseRow.case_row_id,
    )
    found = {number: Conversation(turns) for number, turns in conversations_of(plan, session.exec(rows)).items()}
    _add_stored(session, task_id, found)
    return list(found.values())


def _open(session: Session, task_id: int, plan: Plan, conversation_at: dict[int, int]) -> list[int]:
    def count(table: Any, finished: Any) -> dict[int, int]:
        rows = select(table.place, func.count()).where(table.task_id == task_id, table.place.in_(conversation_at))
        return dict(session.exec(rows.where(finished).group_by(table.place)).all())

    done = Counter(count(VerdictRow, col(VerdictRow.machine).is_not(None)))
    done.update(count(PreferenceRow, col(PreferenceRow.superseded_at).is_(None)))
    whole = plan.repeats * (len(plan.variants) + len(plan.pairs))
    return sorted({number for place, number in conversation_at.items() if done[place] < whole})


def _add_stored(session: Session, task_id: int, conversations: dict[int, Conversation]) -> None:
    cases = {case.place: case for conversation in conversations.values() for case in conversation.cases}
    current = select(ResultRow, VerdictRow.machine).where(
        VerdictRow.task_id == task_id, col(VerdictRow.place).in_(cases), ResultRow.id == VerdictRow.result_id
    )
    rows = session.exec(current).all()
    outcomes = stored_outcomes(session, [row.id for row, _ in rows])
    for row, machine in rows:
        outcome = AssayError(row.error_kind, Message(**row.error)) if row.error_kind and row.error else answer_of(row)
        result = Result(cases[row.place], row.variant, row.repeat, outcome, id=row.id, scores=outcomes[row.id])
        result.has_verdict = machine is not None
        conversations[result.case.conversation].stored[row.place, row.variant, row.repeat] = result
    preferences = select(PreferenceRow.place, PreferenceRow.first_id, PreferenceRow.second_id).where(
        PreferenceRow.task_id == task_id,
        col(PreferenceRow.place).in_(cases),
        col(PreferenceRow.superseded_at).is_(None),
    )
    for place, first_id, second_id in session.exec(preferences):
        conversations[cases[place].conversation].compared.add((first_id, second_id))
    calls = select(JudgeCallRow).where(JudgeCallRow.task_id == task_id, col(JudgeCallRow.place).in_(cases))
    for call in session.exec(calls.order_by(col(JudgeCallRow.id))):
        if call.question:
            reply = Reply(call.reply or "", None, call.finish_reason, call.tokens_in, call.tokens_out, call.tokens)
            replies = conversations[cases[call.place].conversation].judge_replies.setdefault(call.place, {})
            replies.setdefault(call.question, []).append(reply)
