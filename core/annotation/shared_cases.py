"""Which cases two tasks share."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from sqlalchemy import select
from sqlmodel import Session, col

from core import attachments
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import TASKS


@dataclass(frozen=True)
class Pairing:
    #: A case's place in the task to its place in the other task.
    places: Mapping[int, int]
    #: How many cases of each were left out.
    only_here: int
    only_there: int


def pair(task_id: int, other_id: int) -> Pairing:
    """Pair two tasks' cases by set and case id, else by query and earlier queries. No case is paired twice."""
    with reading() as session:
        # A task's cases never change once it has started. The times tell workspaces, and a draft, apart.
        tasks = [TASKS.get(session, each) for each in (task_id, other_id)]
        return _paired(task_id, other_id, tuple((task.created_at, task.cases) for task in tasks))


@lru_cache(maxsize=8)
def _paired(task_id: int, other_id: int, _identity: object) -> Pairing:
    with reading() as session:
        ours, theirs = _by_id(session, task_id), _by_id(session, other_id)
        places = {place: theirs[key] for key, place in ours.items() if key in theirs}
        if len(places) < min(len(ours), len(theirs)):
            _pair_by_wording(places, _wording(session, task_id), _wording(session, other_id))
    return Pairing(dict(sorted(places.items())), len(ours) - len(places), len(theirs) - len(places))


def _pair_by_wording(places: dict[int, int], ours: dict[int, bytes], theirs: dict[int, bytes]) -> None:
    """Pair the remaining cases by query. Where one stands several times, those that share a reference pair first."""
    for width in (32, 16):
        taken, waiting = set(places.values()), defaultdict(list)
        for place in sorted(theirs.keys() - taken, reverse=True):
            waiting[theirs[place][:width]].append(place)
        for place in sorted(ours.keys() - places.keys()):
            if same := waiting.get(ours[place][:width]):
                places[place] = same.pop()


def _by_id(session: Session, task_id: int) -> dict[tuple[int, int], int]:
    rows = select(col(CaseRow.set_id), col(CaseRow.case_id), col(TaskCaseRow.place))
    rows = rows.where(col(TaskCaseRow.task_id) == task_id, col(CaseRow.id) == TaskCaseRow.case_row_id)
    return {(set_id, case_id): place for set_id, case_id, place in session.connection().execute(rows)}


def _wording(session: Session, task_id: int) -> dict[int, bytes]:
    """Hash each case, by place: 16 bytes for the queries and attachments so far, then 16 for the reference."""
    rows = (
        select(col(TaskCaseRow.place), col(TaskCaseRow.conversation), col(CaseRow.query), col(CaseRow.reference))
        .add_columns(col(CaseRow.cells)[attachments.COLUMN].as_string())
        .where(col(TaskCaseRow.task_id) == task_id, col(CaseRow.id) == TaskCaseRow.case_row_id)
        .order_by(col(TaskCaseRow.conversation), col(CaseRow.turn))
    )
    found, last, so_far = {}, None, b""
    for place, conversation, query, reference, cell in session.connection().execute(
        rows.execution_options(yield_per=2000)
    ):
        asked = "\0".join([query, *attachments.contents(attachments.from_cell(cell))])
        so_far = blake2b(asked.encode(), digest_size=16, key=so_far if conversation == last else b"").digest()
        found[place], last = so_far + blake2b((reference or "").encode(), digest_size=16).digest(), conversation
    return found
