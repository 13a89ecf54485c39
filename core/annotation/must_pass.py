"""Which results break a task's must-pass evaluators and cases, by the machine's scores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import or_, select
from sqlmodel import Session, col

from core.annotation.columns import cell
from core.store.tables.results import ScoreRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Plan
from core.tasks.verdicts import UNANSWERED
from core.text import folded
from core.verdicts import ScoreState, Verdict


@dataclass
class MustPass:
    """How one variant stands."""

    variant: int
    #: The ids of the results that failed or couldn't be scored.
    failed: set[int] = field(default_factory=set)
    #: How many results were looked at.
    checked: int = 0
    #: The evaluators that scored nothing.
    idle: list[int] = field(default_factory=list)
    #: Cases are marked, but none of the task's is.
    no_case: bool = False

    @property
    def holds(self) -> bool:
        return not (self.failed or self.idle or self.no_case)


def must_pass(session: Session, task_id: int, plan: Plan) -> list[MustPass]:
    """Return how each variant that gates apply to stands. Empty if nothing is marked."""
    evaluators = [index for index, each in plan.scoring.items() if each.must_pass]
    if not (evaluators or plan.must_pass):
        return []
    places, found = _marked_places(session, task_id, plan), []
    for variant in plan.gated:
        standing, checked = MustPass(variant, no_case=plan.must_pass is not None and not places), set()
        outcomes = [list(_of_evaluator(session, task_id, variant, index)) for index in evaluators]
        standing.idle = [index for index, its in zip(evaluators, outcomes, strict=True) if not its]
        for its in (*outcomes, _of_cases(session, task_id, plan, variant, places) if places else ()):
            for result_id, passed in its:
                checked.add(result_id)
                standing.failed |= set() if passed else {result_id}
        standing.checked = len(checked)
        found.append(standing)
    return found


def _of_evaluator(session: Session, task_id: int, variant: int, evaluator: int) -> Iterator[tuple[int, bool]]:
    """Yield each result that it applies to, and whether that passed. One with no answer can't be shown to pass."""
    scores = select(col(ScoreRow.result_id), col(ScoreRow.passed)).where(
        col(ScoreRow.task_id) == task_id,
        col(ScoreRow.variant) == variant,
        col(ScoreRow.evaluator) == evaluator,
        col(ScoreRow.superseded_at).is_(None),
        col(ScoreRow.state) != ScoreState.NOT_APPLICABLE.value,
    )
    yield from ((result_id, bool(passed)) for result_id, passed in session.connection().execute(scores))
    erred = select(col(VerdictRow.result_id)).where(
        col(VerdictRow.task_id) == task_id, col(VerdictRow.variant) == variant, UNANSWERED
    )
    yield from ((result_id, False) for result_id in session.scalars(erred))


def _of_cases(session: Session, task_id: int, plan: Plan, variant: int, places: set[int]) -> Iterator[tuple[int, bool]]:
    """Yield each marked result, and whether it passed. A turn may go unscored, but not all of a conversation's."""
    row = VerdictRow
    keys = (col(row.result_id), col(row.place), col(row.conversation), col(row.repeat), col(row.machine))
    rows = select(*keys, or_(col(row.evaluator_error), UNANSWERED))
    runs: dict[tuple[int, int], list[tuple[int, str | None, bool]]] = defaultdict(list)
    for result_id, place, conversation, repeat, machine, erred in session.connection().execute(
        rows.where(col(row.task_id) == task_id, col(row.variant) == variant)
    ):
        if place in places:
            runs[conversation, repeat].append((result_id, machine, erred))
    for turns in runs.values():
        if all(machine == Verdict.UNSCORED and not erred for _id, machine, erred in turns):
            yield max(turns)[0], False
        else:
            yield from ((id_, machine != Verdict.FAIL and not erred) for id_, machine, erred in turns if machine)


def _marked_places(session: Session, task_id: int, plan: Plan) -> set[int]:
    """Find the marked cases. People often fill a column on the first turn only, so a blank turn goes with the rest."""
    if plan.must_pass is None:
        return set()
    wanted = {folded(value or "") for value in plan.must_pass.values}
    rows = select(col(TaskCaseRow.place), col(TaskCaseRow.conversation), cell(plan, plan.must_pass.column)).where(
        col(TaskCaseRow.task_id) == task_id, col(CaseRow.id) == TaskCaseRow.case_row_id
    )
    cases = [(place, run, folded(text or "")) for place, run, text in session.connection().execute(rows)]
    marked = {run for _place, run, text in cases if text in wanted}
    return {
        place for place, run, text in cases if run in marked and (text in wanted or not text or plan.by_conversation)
    }
