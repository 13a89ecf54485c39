"""Turns a task's stored results back into conversations, as its evaluators saw them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from core import attachments
from core.answers import Answer, TranscriptTurn
from core.conversations.driver import Case, Subject, Turn, replay
from core.conversations.lifecycle import scenario_turn
from core.conversations.scenarios import Ending
from core.errors import AssayError
from core.store.tables.results import ResultRow, TurnRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.translations import Message

#: The fields of an Answer that have a column of their own.
ANSWER_COLUMNS = ("output", "latency_ms", "first_token_ms", "tokens_in", "tokens_out", "tokens")


#: Gives a case row's cells by header, from its set's id and its cells by column id.
Cells = Callable[[int, Mapping[str, str]], Mapping[str, str | None]]


@dataclass(frozen=True)
class StoredConversation:
    #: In turn order.
    cases: list[Case]
    #: The current results of every variant and repeat.
    results: list[tuple[ResultRow, Turn]] = field(default_factory=list)


def load(session: Session, task_id: int, numbers: Collection[int], cells: Cells) -> dict[int, StoredConversation]:
    """Load a task's conversations, by their numbers."""
    rows = select(TaskCaseRow.place, TaskCaseRow.conversation, CaseRow).where(
        TaskCaseRow.task_id == task_id,
        col(TaskCaseRow.conversation).in_(numbers),
        CaseRow.id == TaskCaseRow.case_row_id,
    )
    found = {number: StoredConversation(cases) for number, cases in in_turn_order(session.exec(rows), cells).items()}
    places = [case.place for conversation in found.values() for case in conversation.cases]
    current = select(ResultRow, VerdictRow.conversation).where(
        VerdictRow.task_id == task_id, col(VerdictRow.place).in_(places), ResultRow.id == VerdictRow.result_id
    )
    runs: dict[tuple[int, int, int], dict[int, ResultRow]] = defaultdict(dict)
    for row, number in session.exec(current):
        runs[number, row.variant, row.repeat][row.place] = row
    for (number, _variant, _repeat), at in runs.items():
        turns = replay((case, _outcome(at[case.place])) for case in found[number].cases if case.place in at)
        found[number].results.extend((at[turn.case.place], _as_held(at[turn.case.place], turn)) for turn in turns)
    return found


def subjects(session: Session, task_id: int, result_ids: Collection[int], cells: Cells) -> dict[int, Subject]:
    """Return what an evaluator sees of each of these results, by id. One that is superseded or failed is left out."""
    numbers = set(session.exec(select(VerdictRow.conversation).where(col(VerdictRow.result_id).in_(result_ids))))
    results = (each for found in load(session, task_id, numbers, cells).values() for each in found.results)
    return {row.id: turn.subject for row, turn in results if row.id in result_ids and turn.answer}


def in_turn_order(rows: Iterable[tuple[int, int, CaseRow]], cells: Cells) -> dict[int, list[Case]]:
    """Group (place, conversation, row) by conversation."""
    found: dict[int, list[Case]] = defaultdict(list)
    for place, number, row in sorted(rows, key=lambda each: (each[1], each[2].turn or 0)):
        attached = attachments.in_cells(row.cells)
        found[number].append(Case(row.query, row.reference, cells(row.set_id, row.cells), place, number, attached))
    return found


def answer_of(row: ResultRow | TurnRow) -> Answer:
    return Answer(**{name: getattr(row, name) for name in ANSWER_COLUMNS}, **row.detail)


def transcript_of(row: ResultRow) -> list[TranscriptTurn] | None:
    """Return a scenario's transcript, which its result holds even if it is an error. Other results have none."""
    turns = row.detail.get("transcript")
    return None if turns is None else [TranscriptTurn(**turn) for turn in turns]


def _as_held(row: ResultRow, turn: Turn) -> Turn:
    if (transcript := transcript_of(row)) is None:
        return turn
    return scenario_turn(turn.case, turn.outcome, transcript, (ended := row.detail["ended"]) and Ending(ended))


def _outcome(row: ResultRow) -> Answer | AssayError:
    return AssayError(row.error_kind, Message(**row.error)) if row.error_kind and row.error else answer_of(row)
