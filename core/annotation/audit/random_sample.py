"""Drawing the sample, and what each size of it would give."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate

from sqlalchemy import case
from sqlmodel import Session, func, insert, select

from core import statistics, tasks
from core.access import requires
from core.annotation.audit.agreement import audit
from core.caller import Role
from core.errors import AssayError
from core.statistics import Interval
from core.store.columns import now
from core.store.database import reading, writing
from core.store.tables.trust import AuditDrawRow
from core.tasks import Task, task_of
from core.tasks.lifecycle import locked
from core.translations import msg
from core.verdicts import Verdict

#: In conversations. Three are on offer at a time.
SIZES = (30, 50, 100, 200, 400, 800)
#: How often a forecast takes the machine to be wrong, until a sample says.
ASSUMED_WRONG = 0.1

_DECIDED = (Verdict.PASS.value, Verdict.FAIL.value)


@dataclass(frozen=True)
class Forecast:
    conversations: int
    #: The units that it adds to the sample, over all variants and repeats.
    results: int
    #: Half the width of the corrected rate's interval, and of the one from the labels alone. None with too few.
    margin: float | None
    margin_alone: float | None
    #: The share of verdicts that it takes to be wrong.
    wrong: float


def order(task_id: int, conversations: int) -> list[int]:
    """Return the order in which conversations are drawn, seeded by the task's id so nobody can draw until it suits."""
    return sorted(
        range(conversations), key=lambda number: blake2b(f"{task_id} {number}".encode(), digest_size=8).digest()
    )


@requires(Role.ANNOTATOR)
def draw(task_id: int, conversations: int) -> None:
    """Draw until each variant has so many conversations to label, or all. A sample that is there only grows.

    One in which a variant has nothing to label, such as an agent error, is drawn like any other and doesn't use up
    one of that variant's places.
    """
    if not 1 <= conversations <= SIZES[-1]:
        raise AssayError("invalid_sample", msg("A sample holds from 1 to {most} conversations.", most=SIZES[-1]))
    with writing() as session:
        task = task_of(locked(session, task_id, "completed"))
        work = _to_label(session, task)
        if not work:
            raise AssayError(
                "nothing_to_audit", msg("No evaluator gave a verdict in this task, so there is none to check.")
            )
        ordered = order(task_id, task.clusters)
        ranks = range(_drawn(session, task_id), _reach(ordered, work, conversations))
        rows = [{"task_id": task_id, "cluster": ordered[rank], "rank": rank, "drawn_at": now()} for rank in ranks]
        if rows:
            session.connection().execute(insert(AuditDrawRow), rows)


@requires(Role.ANNOTATOR)
def forecasts(task_id: int) -> list[Forecast]:
    """Forecast the next sample sizes that the task has room for. Each conversation is taken for a lone case."""
    task, found = tasks.get(task_id), audit(task_id)
    unit = tasks.units(task_id, task.plan)
    passed = func.count(case((unit.machine == Verdict.PASS.value, 1)))
    with reading() as session:
        work, drawn = _to_label(session, task), _drawn(session, task_id)
        passes, decided = session.exec(
            select(passed, func.count()).where(unit.task_id == task_id, unit.machine.in_(_DECIDED))
        ).one()
    ordered, wrong = order(task_id, task.clusters), ASSUMED_WRONG
    if found and found.enough and found.verdict.results:
        # Not quite the share seen, or a sample without a disagreement would promise too much.
        wrong = (found.verdict.disagreed + 1) / (found.verdict.results + 2)

    in_all, most = sum(work, Counter[int]()), max(map(len, work), default=0)

    def forecast(size: int) -> Forecast:
        results = sum(in_all[number] for number in ordered[drawn : _reach(ordered, work, size)])
        if size < statistics.FEWEST_AUDITED:
            return Forecast(size, results, None, None, wrong)
        rate = passes / decided
        corrected = statistics.expected_interval(rate, wrong, size, most)
        alone = statistics.wilson(rate * (1 - wrong) + (1 - rate) * wrong, size)
        return Forecast(size, results, _margin(corrected), _margin(alone), wrong)

    sizes = dict.fromkeys(min(size, most) for size in SIZES)
    # Of the sizes that come to the same sample, the largest is offered.
    return list({each.results: each for each in map(forecast, sizes) if each.results}.values())[:3]


def _margin(interval: Interval) -> float:
    return (interval.high - interval.low) / 2


def _to_label(session: Session, task: Task) -> list[Counter[int]]:
    """Count, for each variant that has any, the units that need a label in each conversation."""
    unit = tasks.units(task.id, task.plan)
    groups = (unit.variant, unit.cluster)
    rows = select(*groups, func.count()).where(unit.task_id == task.id, unit.machine.in_(_DECIDED), ~unit.agent_error)
    work: dict[int, Counter[int]] = defaultdict(Counter)
    for variant, cluster, results in session.exec(rows.group_by(*groups)):
        work[variant][cluster] = results
    return list(work.values())


def _drawn(session: Session, task_id: int) -> int:
    return session.exec(select(func.count()).where(AuditDrawRow.task_id == task_id)).one()


def _reach(ordered: list[int], work: list[Counter[int]], size: int) -> int:
    """Return how far into the order a sample of this size goes.

    A variant that can never have a corrected rate doesn't make people label more of the others.
    """

    def needed(own: Counter[int]) -> int:
        if size >= len(own):
            return len(ordered)
        return bisect_left(list(accumulate(int(number in own) for number in ordered)), size) + 1

    able = [own for own in work if len(own) >= min(size, statistics.FEWEST_AUDITED)]
    return max(map(needed, able), default=len(ordered))
