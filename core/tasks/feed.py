"""What a draft's cases and answers have for evaluators to look at."""

from sqlmodel import col, select

from core import evaluators
from core.sets.draft import in_version
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.tasks import planner, selection
from core.tasks.draft import TaskDraft
from core.tasks.plan import headers_of

SAMPLED_CASES = 200


def feed(draft: TaskDraft) -> evaluators.Feed:
    """Look at the first cases of each set, and at what each variant reports."""
    planned = planner.plan_sets(draft.model_copy(update={"filter": None}))
    headers = headers_of(planned)
    variants = [planner.plan_any_variant(variant, headers) for variant in draft.variants]
    rows = select(CaseRow.reference, CaseRow.turn).order_by(col(CaseRow.position)).limit(SAMPLED_CASES)
    with reading() as session:
        cases = [case for each in planned for case in session.exec(rows.where(in_version(each.set_id, each.number)))]
    source = evaluators.source_column(headers)
    return evaluators.Feed(
        headers=headers,
        references=[reference for reference, _turn in cases if reference],
        reported={
            name for each in variants for name in (each.connection.reports if each.connection else each.recorded_parts)
        },
        scenarios=draft.user is not None,
        conversations=any((turn or 1) > 1 for _reference, turn in cases),
        sourced=bool(source and any(value for value, _count in selection.column_values(planned, source, 2))),
    )
