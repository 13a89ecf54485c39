"""What a trial shows: agreement with people before and after, on the same results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, select

from core import evaluators, jobs
from core.annotation import audit
from core.annotation.audit import Agreement, Judged
from core.errors import NotFound
from core.evaluators import Judge
from core.jobs.tokens import Tokens
from core.reports.differences import Difference, differences
from core.reports.trust.held_back import FEWEST_HELD_BACK, held_back
from core.reports.trust.trial_job import KIND, trial_row
from core.statistics import Cluster
from core.store.database import reading
from core.store.tables.trust import TrialRow, TrialScoreRow
from core.tasks import EvaluatorDraft, PlannedEvaluator, Task
from core.verdicts import Score


@dataclass(frozen=True)
class Committed:
    version_id: int
    evaluator_id: int
    name: str
    number: int


@dataclass(frozen=True)
class JudgeTrial:
    id: int
    evaluator: int
    spec: Judge
    model: str
    job: jobs.Job
    committed: Committed | None
    created_by: str
    created_at: datetime

    @property
    def tokens(self) -> Tokens:
        return Tokens.of_job(self.job)


@dataclass(frozen=True)
class TrialResult:
    """One result in a trial."""

    result_id: int
    people: bool
    #: None where the task's judge gave no score.
    before: bool | None
    after: Score


@dataclass(frozen=True)
class Outcome:
    #: Both over the results that both judges scored, so that one can't gain by failing on the hard ones.
    before: Agreement
    after: Agreement
    #: In agreement, after minus before.
    difference: Difference
    #: The judge now agrees with people; no longer agrees; disagrees as before.
    fixed: list[TrialResult]
    broken: list[TrialResult]
    still_wrong: list[TrialResult]
    #: Only the task's judge scored it, or neither did; only the new one did.
    unscored: list[TrialResult]
    newly_scored: list[TrialResult]


@dataclass(frozen=True)
class SplitOutcome:
    #: On the labels whose results are listed, which the judge gets tuned on.
    shown: Outcome
    #: On the others, which say how it will do on new results.
    held_back: Outcome
    #: The conversations that are shown only because the prompt quotes them.
    quoted: int

    @property
    def enough(self) -> bool:
        return self.held_back.after.conversations >= FEWEST_HELD_BACK


def trials(task_id: int, evaluator: int) -> list[JudgeTrial]:
    """List the trials of one of a task's judges, newest first."""
    rows = select(TrialRow).where(TrialRow.task_id == task_id, TrialRow.evaluator == evaluator)
    with reading() as session:
        found = session.exec(rows.order_by(col(TrialRow.id).desc())).all()
    return [_trial(row) for row in found]


def trial_outcome(trial_id: int) -> Outcome:
    """Return the outcome on all of today's labels, since reading the cases that moved often shows a label is wrong."""
    row, labelled, scores = _scored(trial_id)
    return _outcome(row.evaluator, labelled, scores)


def split_outcome(trial_id: int) -> SplitOutcome:
    """Return the outcome on the labels that are shown, and apart from it, on those that are held back."""
    row, labelled, scores = _scored(trial_id)
    hidden, quoted = held_back(row.task_id, labelled, _trial(row).spec)
    return SplitOutcome(
        shown=_outcome(row.evaluator, [each for each in labelled if each.cluster not in hidden], scores),
        held_back=_outcome(row.evaluator, [each for each in labelled if each.cluster in hidden], scores),
        quoted=quoted,
    )


def with_committed(task: Task, trial: JudgeTrial) -> list[EvaluatorDraft]:
    """Return the task's evaluators for a re-scoring, with the version that a trial committed in its judge's place."""
    assert trial.committed
    judge, version_id = task.plan.evaluators[trial.evaluator], trial.committed.version_id

    def is_judge(draft: EvaluatorDraft) -> bool:
        if draft.name or not draft.version_id:
            return draft.name == judge.name
        return evaluators.version(draft.version_id).evaluator_id == judge.evaluator_id

    # A task file's judge has a model of the task's own, which a trial keeps unless it chooses a stored one.
    own_model = judge.model.inline if judge.model and trial.spec.model_id is None else None
    return [
        EvaluatorDraft(model=own_model, version_id=version_id, mapping=each.mapping, must_pass=each.must_pass)
        if is_judge(each)
        else each
        for each in task.draft.evaluators
    ]


def _scored(trial_id: int) -> tuple[TrialRow, list[Judged], dict[int, Score]]:
    with reading() as session:
        row = trial_row(session, trial_id)
        stored = select(TrialScoreRow.result_id, TrialScoreRow.score).where(TrialScoreRow.trial_id == trial_id)
        scores = {result_id: Score.model_validate(score) for result_id, score in session.exec(stored)}
    return row, [each for each in audit.labelled(row.task_id, row.evaluator) if each.id in scores], scores


def _outcome(evaluator: int, labelled: Sequence[Judged], scores: Mapping[int, Score]) -> Outcome:
    cluster = {each.id: each.cluster for each in labelled}
    tried = [
        TrialResult(each.id, each.by_people(evaluator) == 1, each.by_machine(evaluator), scores[each.id])
        for each in labelled
    ]
    both = [each for each in tried if each.before is not None and each.after.passed is not None]
    fixed = [each for each in both if each.before != each.people == each.after.passed]
    broken = [each for each in both if each.before == each.people != each.after.passed]
    sizes, ups, downs = (Counter(cluster[each.result_id] for each in some) for some in (both, fixed, broken))
    return Outcome(
        before=Agreement.of((cluster[each.result_id], bool(each.before), each.people) for each in both),
        after=Agreement.of((cluster[each.result_id], bool(each.after.passed), each.people) for each in both),
        difference=differences([Counter(Cluster(size, ups[n], downs[n]) for n, size in sizes.items())])[0],
        fixed=fixed,
        broken=broken,
        still_wrong=[each for each in both if each.before == each.after.passed != each.people],
        unscored=[each for each in tried if each.after.passed is None],
        newly_scored=[each for each in tried if each.before is None and each.after.passed is not None],
    )


def _trial(row: TrialRow) -> JudgeTrial:
    candidate = PlannedEvaluator.model_validate(row.candidate)
    assert isinstance(candidate.spec, Judge) and candidate.model
    committed = Committed(**row.committed) if row.committed else None
    judge = (candidate.spec, candidate.model.name)
    return JudgeTrial(row.id, row.evaluator, *judge, _job(row), committed, row.created_by, row.created_at)


def _job(row: TrialRow) -> jobs.Job:
    """Return the trial's job, or a stand-in if the job's row is gone and the scores are all that is known."""
    try:
        return jobs.get(row.job_id)
    except NotFound:
        return jobs.Job(
            row.job_id, KIND, row.task_id, {}, "done", None, 0, 0, None, None, row.created_by, row.created_at
        )
