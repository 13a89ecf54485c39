"""The conversations that chosen results belong to, as cases for another set, and which of them are near-duplicates."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmodel import Session, col, select

from core import attachments, sets
from core.annotation import labels, loader, results
from core.annotation.shapes import ResultView
from core.batches import batches
from core.errors import AssayError
from core.evaluators.recorded import OUTPUT
from core.generation.duplicates import Asked
from core.sets import draft, rules
from core.store.tables.sets import CaseRow, SetRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Plan
from core.text import folded
from core.translations import msg
from core.verdicts import Verdict

#: What a log says of one answer, and so not of the case.
_LOGGED = rules.RECORDED | {"latency_ms", "tokens", "timestamp", "feedback"}
_LOGGED |= {"conversation_tokens", "conversation_latency_ms"}


@dataclass
class Picked:
    """One conversation, once, whatever its variants and repeats."""

    #: By place.
    turns: dict[int, sets.NewCase] = field(default_factory=dict)
    #: The places that came only as earlier turns.
    earlier: set[int] = field(default_factory=set)
    #: By place: whether it corrects a result that was itself chosen, its id, and its text. The highest wins.
    corrections: dict[int, tuple[bool, int, str]] = field(default_factory=dict)
    #: The chosen result that tells most: whether people annotated it, whether it failed, and its id, negated.
    telling: tuple[bool, bool, int] | None = None

    @property
    def worth(self) -> tuple[bool, ...]:
        """Rank it among others like it: one with a correction stays before an annotated one, then a failed one."""
        return bool(self.corrections), *(self.telling[:2] if self.telling else ())

    @property
    def cases(self) -> list[sets.NewCase]:
        """List the turns in order, with corrected answers as their references."""
        return [
            replace(case, reference=self.corrections[place][2]) if place in self.corrections else case
            for place, case in sorted(self.turns.items(), key=lambda item: item[1].turn or 0)
        ]


def recorded_columns(plan: Plan) -> list[str]:
    """List the columns that hold a log's answers, if the task scored one. Those that an agent reads aren't."""
    if not any(folded(header) == OUTPUT for header in plan.output_columns):
        return []
    recorded = (header for header in plan.headers if folded(header) in _LOGGED or header in plan.output_columns)
    return [header for header in recorded if header not in _inputs(plan)]


def pick(session: Session, task_id: int, ids: Sequence[int], whole: bool, without: Sequence[str]) -> list[Picked]:
    """Gather these results' cases with their earlier turns, or all their turns, less the columns in `without`."""
    plan, found = loader.plan_of(session, task_id), defaultdict[int, Picked](Picked)

    def case(row: ResultView | CaseRow, columns: Mapping[str, str | None]) -> sets.NewCase:
        cells = {header: text for header, text in columns.items() if header not in without}
        attached = row.attachments if isinstance(row, ResultView) else attachments.in_cells(row.cells)
        return sets.NewCase(row.query, row.reference, row.session_id, row.turn, cells, attachments.to_cell(attached))

    if whole:
        ids = [each for run in loader.runs(session, task_id, ids) for each in run]
    for result, chosen in _with_earlier_turns(session, task_id, ids):
        picked, place = found[result.conversation], result.place
        if place not in picked.turns:
            picked.turns[place] = case(result, result.columns)
            picked.earlier.update([] if chosen else [place])
        # A scenario's reference is the right outcome, which no answer stands for.
        if plan.user is None and (text := labels.combined(result.annotations).corrected_output):
            correction = (chosen, result.revision, text)
            picked.corrections[place] = max(correction, picked.corrections.get(place, correction))
        telling = (bool(result.annotations), result.verdict == Verdict.FAIL, -result.id)
        picked.telling = max(telling, picked.telling or telling)
    if not found:
        raise AssayError("no_cases", msg("No result is selected."))
    # A task that was stopped has no result for a conversation's last turns.
    for numbers in batches(list(found) if whole else [], loader.BATCH):
        turns = select(TaskCaseRow.conversation, TaskCaseRow.place, TaskCaseRow.case_row_id).where(
            TaskCaseRow.task_id == task_id, col(TaskCaseRow.conversation).in_(numbers)
        )
        for number, place, row_id in session.exec(turns).all():
            if place not in found[number].turns:
                row = session.get_one(CaseRow, row_id)
                found[number].turns[place] = case(row, plan.cells(row.set_id, row.cells))
    return [found[number] for number in sorted(found)]


def distinct(
    session: Session,
    plan: Plan,
    picked: Sequence[Picked],
    row: SetRow | None,
    queries_of: Callable[[sets.SetCase], list[str]] = lambda case: [case.query],
) -> list[Picked]:
    """Leave out what is like a conversation in the set's draft, or like another of these."""
    asked, headers = Asked(), sorted(_inputs(plan))
    if row:
        columns = draft.columns_of(row)
        ids = {folded(column.header): column.id for column in columns}
        held: dict[object, list[tuple[int, list[str], tuple[str | None, ...]]]] = defaultdict(list)
        for case in draft.read(session, columns, draft.in_draft(row.id)):
            inputs = tuple(case.cells.get(ids.get(folded(header), "")) for header in headers)
            inputs += attachments.contents(case.attachments)
            held[case.session_id or case.case_id].append((case.turn or 0, queries_of(case), inputs))
        for turns in held.values():
            turns.sort(key=lambda turn: turn[0])
            queries = [query for _turn, some, _given in turns for query in some]
            asked.add_conversation(queries, frozenset(given for _turn, _some, given in turns))

    def is_new(cases: Sequence[sets.NewCase]) -> bool:
        inputs = frozenset(
            (*map(case.cells.get, headers), *attachments.contents(attachments.from_cell(case.attachments)))
            for case in cases
        )
        return asked.is_new([case.query for case in cases], inputs)

    by_worth = sorted(picked, key=lambda each: each.worth, reverse=True)
    kept = {id(each) for each in by_worth if is_new(each.cases)}
    return [each for each in picked if id(each) in kept]


def _inputs(plan: Plan) -> set[str]:
    """Return the headers of the columns that an agent or the simulated user is given."""
    mapped = [getattr(variant, "inputs", {}) for variant in plan.variants] + [plan.user.columns if plan.user else {}]
    return {header for each in mapped for header in each.values()}


def _with_earlier_turns(session: Session, task_id: int, ids: Sequence[int]) -> Iterator[tuple[ResultView, bool]]:
    plan, earlier = loader.plan_of(session, task_id), set[int]()
    for some in batches(ids, loader.BATCH):
        selected = loader.views(session, plan, results.own(session, task_id, some))
        earlier.update(*loader.threads(session, task_id, selected).values())
        yield from ((result, True) for result in selected)
    for some in batches(sorted(earlier.difference(ids)), loader.BATCH):
        yield from ((result, False) for result in loader.views(session, plan, some))
