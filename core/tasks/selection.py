"""Which cases a task runs. Filters and samples take whole conversations, since a later turn needs the earlier ones."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import insert, null
from sqlmodel import Session, col, func, select

from core import attachments, limits
from core.batches import batches
from core.conversations import Case
from core.conversations.stored import in_turn_order
from core.errors import AssayError, within
from core.sets.draft import in_version
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow, TaskRow
from core.tasks.draft import CaseFilter, Sample
from core.tasks.plan import Plan, PlannedSet
from core.text import shortened
from core.translations import msg


class Selected(NamedTuple):
    """A case that a task runs: see TaskCaseRow."""

    row_id: int
    conversation: int
    cluster: int


def selected_by(plan: Plan) -> list[Selected]:
    selected = select_cases(plan.sets, plan.filter, plan.sample, plan.trials, apart=plan.user is not None)
    return _shuffled(selected, plan.sample.seed if plan.sample else 0) if plan.early_stop else selected


def _shuffled(selected: Sequence[Selected], seed: int) -> list[Selected]:
    """Number the clusters in a random order, and the conversations to follow them. The cases keep their places."""
    clusters = list(range(sizes(selected)[1]))
    random.Random(f"order {seed}").shuffle(clusters)
    ordered = sorted({(clusters[each.cluster], each.conversation) for each in selected})
    numbers = {old: new for new, (_cluster, old) in enumerate(ordered)}
    return [Selected(each.row_id, numbers[each.conversation], clusters[each.cluster]) for each in selected]


def store_cases(session: Session, task: TaskRow, selected: Sequence[Selected]) -> None:
    """Give a task those of these cases that it doesn't have yet."""
    new = [place for place, each in enumerate(selected) if each.conversation >= task.conversations]
    for places in batches(new, 10_000):
        rows = [
            {"task_id": task.id, "place": place, "case_row_id": row_id, "conversation": number, "cluster": cluster}
            for place in places
            for row_id, number, cluster in [selected[place]]
        ]
        session.connection().execute(insert(TaskCaseRow), rows)
    task.cases, task.cases_left, (task.conversations, task.clusters) = len(selected), 0, sizes(selected)


def cases_of(plan: Plan) -> list[Selected]:
    """List a plan's cases, and refuse it if an agent can't be sent their attachments."""
    selected = selected_by(plan)
    cell = col(CaseRow.cells)[attachments.COLUMN].as_string()
    for some in batches([each.row_id for each in selected] if plan.has_attachments and plan.connections else []):
        with reading() as session:
            cells = session.exec(select(cell).where(col(CaseRow.id).in_(some)).order_by(col(CaseRow.position))).all()
        kinds = {(each.media_type, not each.url): each for text in cells[::-1] for each in attachments.from_cell(text)}
        for index, connection in plan.connections.items():
            with within(plan.variants[index].name):
                connection.check_carries(kinds.values())
    return selected


def select_cases(
    planned: Sequence[PlannedSet], kept: CaseFilter | None, sample: Sample | None, trials: str | None, *, apart: bool
) -> list[Selected]:
    """List the selected cases in the sets' order. A sample draws clusters, so the trials of a case stay together.

    With `apart`, as for scenarios, each case is a conversation of its own.
    """
    numbers: dict[object, int] = {}
    rows, matching, filtered = [], set(), kept.column if kept else None
    #: By conversation, its values in the column of trials, each with the session's id.
    values: dict[int, dict[str, str]] = defaultdict(dict)
    with reading() as session:
        for each in planned:
            found = select(CaseRow.id, CaseRow.session_id, _cell(each, filtered), _cell(each, trials))
            found = found.where(in_version(each.set_id, each.number)).order_by(col(CaseRow.position))
            for row_id, session_id, value, trial in session.exec(found.execution_options(yield_per=5000)):
                alone = apart or session_id is None
                number = numbers.setdefault(row_id if alone else (each.set_id, session_id), len(numbers))
                rows.append((row_id, number))
                if kept is None or value in kept.values:
                    matching.add(number)
                if trial and trial.strip():
                    values[number][trial.strip()] = session_id or ""
    if not matching:
        raise AssayError("no_cases", msg("No case matches the filter.") if rows else msg("The set has no cases."))
    keys = {number: _trial_of(values[number], trials) if number in values else number for number in sorted(matching)}
    chosen = list(dict.fromkeys(keys.values()))
    if sample and sample.conversations < len(chosen):
        chosen = [
            chosen[at] for at in sorted(random.Random(sample.seed).sample(range(len(chosen)), sample.conversations))
        ]
    clusters = {key: new for new, key in enumerate(chosen)}
    renumbered = {old: new for new, old in enumerate(number for number, key in keys.items() if key in clusters)}
    selected = [Selected(row_id, renumbered[old], clusters[keys[old]]) for row_id, old in rows if old in renumbered]
    longest = max(Counter(each.conversation for each in selected).values())
    limits.check("max_turns", longest, msg("Turns in a conversation"))
    return selected


def sizes(selected: Sequence[Selected]) -> tuple[int, int]:
    """Count the conversations and the clusters."""
    return max(each.conversation for each in selected) + 1, max(each.cluster for each in selected) + 1


def _trial_of(values: dict[str, str], header: str | None) -> str:
    """Return the one value that a conversation has in the column of trials. Its blank turns don't count."""
    (first, session_id), *others = values.items()
    if others:
        differ = msg(
            "The conversation “{session}” has both “{first}” and “{other}” in “{header}”, so it is no trial of one "
            "case. Choose a column with one value for each conversation.",
            session=shortened(session_id),
            first=shortened(first),
            other=shortened(others[0][0]),
            header=header or "",
        )
        raise AssayError("invalid_trials", differ)
    return first


def column_values(planned: Sequence[PlannedSet], header: str, most: int = 500) -> list[tuple[str | None, int]]:
    """List the commonest values of a column, with how many cases have each."""
    counts: Counter[str | None] = Counter()
    with reading() as session:
        for each in planned:
            cells = select(_cell(each, header).label("value")).where(in_version(each.set_id, each.number)).subquery()
            grouped = select(cells.c.value, func.count()).group_by(cells.c.value).order_by(func.count().desc())
            counts.update(dict(session.exec(grouped.limit(most)).all()))
    return counts.most_common(most)


def read_some(session: Session, plan: Plan, selected: Sequence[Selected], wanted: set[int]) -> list[list[Case]]:
    """Read a few conversations of a task that hasn't started."""
    places = {row_id: (place, number) for place, (row_id, number, _) in enumerate(selected) if number in wanted}
    rows = session.exec(select(CaseRow).where(col(CaseRow.id).in_(places)))
    return list(in_turn_order(((*places[row.id], row) for row in rows), plan.cells).values())


def _cell(planned: PlannedSet, header: str | None) -> Any:
    column = next((column for column in planned.columns if column.header == header), None)
    return col(CaseRow.cells)[column.id].as_string() if column else null()
