"""How far a task has got, and what it has used."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlalchemy import Select, and_, case, literal, or_
from sqlmodel import Session, col, func, select

from core import verdicts
from core.conversations import HOOK
from core.store.columns import now
from core.store.database import reading
from core.store.tables.results import SIMULATED_USER, JudgeCallRow, ResultRow, ScoreRow, TurnRow, VerdictRow
from core.store.tables.tasks import TaskRow
from core.tasks import scheduler
from core.tasks.plan import Plan, PlannedModel
from core.tasks.stored import TASKS, task_of
from core.tasks.units import units
from core.verdicts import Verdict


class Priced(Protocol):
    @property
    def price_in(self) -> float | None: ...
    @property
    def price_out(self) -> float | None: ...


@dataclass(frozen=True)
class Usage:
    """Tokens and cost, with superseded results and unusable replies, as they were paid for. None is unknown, not 0."""

    tokens: int | None = None
    cost: float | None = None
    #: Calls that didn't report their tokens, so that the figures are a lower bound.
    unreported: int = 0
    #: Some tokens have no price, so that the cost is a lower bound.
    unpriced: bool = False
    #: Those that got an answer. A refused call isn't billed.
    calls: int = field(default=0, compare=False)

    def __add__(self, other: "Usage") -> "Usage":
        def add(first: Any, second: Any) -> Any:
            return second if first is None else first + (second or 0)

        tokens, cost = add(self.tokens, other.tokens), add(self.cost, other.cost)
        unreported, unpriced = self.unreported + other.unreported, self.unpriced or other.unpriced
        return Usage(tokens, cost, unreported, unpriced, self.calls + other.calls)


@dataclass(frozen=True)
class Spending:
    #: By the index of each variant that calls an agent, and of each judge.
    variants: dict[int, Usage]
    evaluators: dict[int, Usage]
    pairwise: Usage
    #: The simulated user's, with its check's.
    user: Usage = Usage()
    #: The tokens of recorded answers, by variant. The task didn't spend them, so they are in no total.
    recorded: dict[int, Usage] = field(default_factory=dict)

    @property
    def agents(self) -> Usage:
        return sum(self.variants.values(), Usage())

    @property
    def judges(self) -> Usage:
        return sum(self.evaluators.values(), self.pairwise)


@dataclass(frozen=True)
class Tally:
    """One variant's verdicts so far, as the machine gave them."""

    passed: int
    failed: int
    agent_errors: int
    unscored: int

    @property
    def pass_rate(self) -> float | None:
        return verdicts.pass_rate(self.passed, self.failed, self.agent_errors)


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    seconds_left: float | None


def progress(task_id: int) -> Progress:
    with reading() as session:
        return _progress(session, [TASKS.get(session, task_id)])[task_id]


def progress_of(task_ids: Collection[int]) -> dict[int, Progress]:
    """Return the progress of those of these tasks that exist, in a fixed number of queries."""
    with reading() as session:
        return _progress(session, session.exec(select(TaskRow).where(col(TaskRow.id).in_(task_ids))).all())


def _progress(session: Session, tasks: Sequence[TaskRow]) -> dict[int, Progress]:
    # A completed task has done all its steps, which saves counting them.
    counted = scheduler.steps_done_of(session, [task.id for task in tasks if task.status != "completed"])
    found = {}
    for task in tasks:
        total = scheduler.steps_in_all(task) if task.plan else 0
        done = total if task.status == "completed" else counted[task.id]
        fresh, left = done - task.done_at_resume, None
        if task.status == "running" and task.resumed_at and fresh > 0:
            left = (total - done) * (now() - task.resumed_at).total_seconds() / fresh
        found[task.id] = Progress(done, total, left)
    return found


def standing(task_id: int) -> tuple[str, int]:
    """Return a task's status and how much it has done, by which a page notices that it has moved on."""
    with reading() as session:
        task = TASKS.get(session, task_id)
        return task.status, scheduler.steps_done(session, task)


def unanswered(session: Session, task: TaskRow, plan: Plan) -> list[int]:
    """List the variants that still lack a result for some case."""
    counted = select(VerdictRow.variant, func.count()).where(VerdictRow.task_id == task.id)
    results = dict(session.exec(counted.group_by(col(VerdictRow.variant))).all())
    return [index for index in range(len(plan.variants)) if results.get(index, 0) < task.cases * plan.repeats]


def unjudged(session: Session, task: TaskRow, plan: Plan) -> list[int]:
    """List the evaluators in use that still owe a score, for an answer or for a result that is yet to come."""
    erred = select(VerdictRow.conversation, VerdictRow.variant, VerdictRow.repeat).where(
        VerdictRow.task_id == task.id, or_(col(VerdictRow.agent_error), col(VerdictRow.fault).is_not(None))
    )
    owed = {
        scope: each * plan.repeats * len(plan.variants)
        - session.exec(select(func.count()).select_from(rows.subquery())).one()
        for scope, each, rows in (("turn", task.cases, erred), ("conversation", task.conversations, erred.distinct()))
    }
    current = select(ScoreRow.evaluator, func.count()).where(
        ScoreRow.task_id == task.id, col(ScoreRow.superseded_at).is_(None)
    )
    scores = dict(session.exec(current.group_by(col(ScoreRow.evaluator))).all())
    return [index for index, each in plan.scoring.items() if scores.get(index, 0) < owed[each.spec.scope]]


def tallies(task_id: int) -> list[Tally]:
    """Count the machine's verdicts so far, for each variant, in the task's unit."""
    with reading() as session:
        plan = task_of(TASKS.get(session, task_id)).plan
        unit = units(task_id, plan)
        groups = (unit.variant, unit.machine, unit.agent_error)
        rows = session.exec(select(*groups, func.count()).where(unit.task_id == task_id).group_by(*groups))
        counts = {(variant, verdict, erred): number for variant, verdict, erred, number in rows}

    def tally(variant: int) -> Tally:
        passed, failed, unscored = (counts.get((variant, verdict.value, False), 0) for verdict in Verdict)
        errors = counts.get((variant, Verdict.FAIL.value, True), 0)
        return Tally(passed, failed + errors, errors, unscored)

    return [tally(variant) for variant in range(len(plan.variants))]


def spending(task_id: int) -> Spending:
    with reading() as session:
        plan = task_of(TASKS.get(session, task_id)).plan
        table = TurnRow if plan.user else ResultRow
        answers = col(table.task_id) == task_id
        if not plan.user:
            # An answer was paid for even if a hook failed after it.
            kind = col(ResultRow.error_kind)
            answers &= or_(kind.is_(None), and_(kind == HOOK, col(ResultRow.latency_ms).is_not(None)))
        variants = {
            index: _usage(session, table, answers & (col(table.variant) == index), connection)
            for index, connection in plan.connections.items()
        }

        def judged(evaluator: int | None, model: PlannedModel) -> Usage:
            calls = and_(col(JudgeCallRow.task_id) == task_id, col(JudgeCallRow.evaluator) == evaluator)
            return _usage(session, JudgeCallRow, calls, model.endpoint)

        evaluators = {index: judged(index, each.model) for index, each in enumerate(plan.evaluators) if each.model}
        pairwise = judged(None, plan.pairwise.model) if plan.pairwise else Usage()
        user = judged(SIMULATED_USER, plan.user.model) if plan.user else Usage()
        counted = select(func.sum(table.tokens), func.count() - func.count(col(table.tokens))).where(answers)
        recorded = {}
        for index in (index for index, each in enumerate(plan.variants) if "tokens" in each.recorded_parts):
            tokens, unknown = session.exec(counted.where(table.variant == index)).one()
            recorded[index] = Usage(tokens, unreported=unknown)
        return Spending(variants, evaluators, pairwise, user, recorded)


def priced(tokens_in: int, tokens_out: int, prices: Priced) -> Usage:
    if prices.price_in is None or prices.price_out is None:
        return Usage(tokens_in + tokens_out, unpriced=True)
    return Usage(tokens_in + tokens_out, (tokens_in * prices.price_in + tokens_out * prices.price_out) / 1e6)


def _usage(session: Session, table: Any, rows: Any, prices: Priced) -> Usage:
    calls_a_row = table.calls if table is JudgeCallRow else literal(1)
    counted = (
        table.tokens,
        table.tokens_in,
        table.tokens_out,
        calls_a_row,
        case((table.tokens.is_(None), calls_a_row)),
    )
    tokens, tokens_in, tokens_out, calls, unknown = session.execute(Select(*map(func.sum, counted)).where(rows)).one()
    if tokens is None:
        return Usage(unreported=unknown or 0, calls=calls or 0)
    # A total that isn't split into input and output can't be priced.
    split = Usage(unpriced=True) if tokens_in is None or tokens_out is None else priced(tokens_in, tokens_out, prices)
    return Usage(tokens, split.cost, unknown or 0, split.unpriced or tokens > (split.tokens or 0), calls)
