"""Results with what the machine said beside what people themselves said."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlmodel import Session, col

from core.annotation import loader
from core.annotation.shapes import Label
from core.batches import batches
from core.store.database import reading
from core.store.tables.results import ScoreRow, VerdictRow
from core.store.tables.trust import AuditDrawRow
from core.tasks import Plan
from core.verdicts import Verdict

#: What people come to, where as many say pass as fail.
DISPUTED = 0.5

_DECIDED = {Verdict.PASS.value: True, Verdict.FAIL.value: False}
_RESULTS = select(
    *(col(getattr(VerdictRow, name)) for name in ("result_id", "conversation", "variant", "agent_error", "machine"))
)


@dataclass(frozen=True, slots=True)
class Judged:
    id: int
    conversation: int
    variant: int
    agent_error: bool
    #: Whether the machine passed it. None while it is unscored.
    machine: bool | None
    #: The same, for each evaluator that scored it.
    scores: dict[int, bool]
    #: By person. A verdict that only follows from a corrected score is not here: the other scores are the machine's.
    verdicts: dict[str, bool]
    #: By evaluator, then by person.
    says: dict[int, dict[str, bool]]

    @property
    def needs_label(self) -> bool:
        """Return whether to label it. No judge decided an agent error, and an unscored result is in no rate."""
        return self.machine is not None and not self.agent_error

    def by_machine(self, evaluator: int | None) -> bool | None:
        """Return the evaluator's outcome or, with None, the verdict."""
        return self.machine if evaluator is None else self.scores.get(evaluator)

    def by_people(self, evaluator: int | None) -> float | None:
        """Return the majority's say: 1 for a pass, 0 for a fail, or DISPUTED. None when nobody has said."""
        votes = self.verdicts if evaluator is None else self.says.get(evaluator, {})
        lead = 2 * sum(votes.values()) - len(votes)
        return None if not votes else DISPUTED if not lead else float(lead > 0)


def sample(session: Session, task_id: int, plan: Plan) -> list[Judged]:
    """Load the current results of the drawn conversations, in the order of the draw."""
    drawn = _RESULTS.where(
        col(VerdictRow.task_id) == task_id,
        col(AuditDrawRow.task_id) == task_id,
        col(AuditDrawRow.conversation) == VerdictRow.conversation,
    )
    order = (AuditDrawRow.rank, VerdictRow.variant, VerdictRow.repeat, VerdictRow.place)
    return _load(session, plan, drawn.order_by(*map(col, order)))


def labelled(task_id: int, evaluator: int) -> list[Judged]:
    """List every output on which people have a clear say for this evaluator, in the sample or not."""
    return [each for each in _annotated(task_id) if each.by_people(evaluator) in (0, 1)]


def unexplained(task_id: int, evaluator: int) -> int:
    """Count the outputs that people failed without saying whether this evaluator should have."""
    return sum(each.by_people(None) == 0 and each.by_people(evaluator) is None for each in _annotated(task_id))


def _annotated(task_id: int) -> list[Judged]:
    outputs = _RESULTS.where(col(VerdictRow.task_id) == task_id, ~col(VerdictRow.agent_error))
    annotated = outputs.where(col(VerdictRow.annotated)).order_by(col(VerdictRow.place), col(VerdictRow.result_id))
    with reading() as session:
        return _load(session, loader.plan_of(session, task_id), annotated)


def _load(session: Session, plan: Plan, results: Any) -> list[Judged]:
    found = []
    for rows in batches(session.connection().execute(results).all(), loader.BATCH):
        ids = [row[0] for row in rows]
        (outcomes, marks), said = _scores(session, plan, ids), loader.annotations(session, ids)
        for result_id, conversation, variant, agent_error, machine in rows:
            labels = {each.person: each.label for each in said[result_id]}
            verdicts = {person: label.verdict is Verdict.PASS for person, label in labels.items() if label.verdict}
            says: dict[int, dict[str, bool]] = defaultdict(dict)
            for person, label in labels.items():
                for evaluator, say in _says(plan, label, marks[result_id]).items():
                    says[evaluator][person] = say
            place = (result_id, conversation, variant, agent_error)
            found.append(Judged(*place, _DECIDED.get(machine), outcomes[result_id], verdicts, dict(says)))
    return found


def _says(plan: Plan, label: Label, marks: dict[int, float]) -> dict[int, bool]:
    """Return a person's say on each evaluator: their own score for it or, without one, what their verdict settles.

    Their pass is a pass on every evaluator that decides. Their fail names an evaluator only when there is no other.
    """
    says, deciding = {}, plan.deciding
    if label.verdict is Verdict.PASS or (label.verdict and len(deciding) == 1):
        says = dict.fromkeys(deciding, label.verdict is Verdict.PASS)
    for index, score in label.scores.items():
        scale = plan.evaluators[index].spec.scale
        says[index] = scale.marked(marks.get(index)).passes(score)
    return says


def _scores(
    session: Session, plan: Plan, ids: Sequence[int]
) -> tuple[dict[int, dict[int, bool]], dict[int, dict[int, float]]]:
    """Return, by result and evaluator, whether it passed, and the mark where that was a checklist's own."""
    rows = select(
        col(ScoreRow.result_id),
        col(ScoreRow.evaluator),
        col(ScoreRow.passed),
        col(ScoreRow.detail)["pass_mark"].as_float(),
    ).where(col(ScoreRow.result_id).in_(ids), col(ScoreRow.superseded_at).is_(None), col(ScoreRow.passed).is_not(None))
    outcomes: dict[int, dict[int, bool]] = defaultdict(dict)
    marks: dict[int, dict[int, float]] = defaultdict(dict)
    in_use = plan.scoring
    for result_id, evaluator, passed, mark in session.connection().execute(rows):
        if evaluator in in_use:
            outcomes[result_id][evaluator] = bool(passed)
            if mark is not None:
                marks[result_id][evaluator] = mark
    return outcomes, marks
