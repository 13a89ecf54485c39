"""Says what an event means, in the caller's language: which faults are new, and which have ended."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from core import reports, tasks
from core.alerts.drops import follow_drop
from core.alerts.faults import Standing, Stoppage
from core.alerts.run_event import RunEvent
from core.annotation import results
from core.batches import batches
from core.errors import NotFound
from core.reports import Basis, Difference, Gate, Report, phrases
from core.reports.between import RunChange, TaskSide, change_since, differing_evaluators
from core.reports.gate_text import broken_lines, lines_of
from core.reports.gates import MUST_PASS, first_failures
from core.settings import public_url
from core.tasks import Task
from core.translations import _

LISTED_CASES = 5


@dataclass
class News:
    standing: Standing
    url: str
    faults: list[str] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)
    #: What is said of any run, and the cases behind its faults.
    summary: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return list(dict.fromkeys([*self.faults, *self.ended, *self.summary, *self.cases]))

    def stands(self, **faults: Any) -> None:
        self.standing = self.standing.model_copy(update=faults)


def review(event: RunEvent, standing: Standing) -> News:
    task = None if event.kind == "missed" else event.task
    news = News(standing, public_url("tasks", task=task.id) if task else public_url("tasks", tab="schedules"))
    if event.kind == "missed":
        (news.summary if standing.missed else news.faults).append(str(event.trouble))
        news.stands(missed=True)
    elif event.reason:
        known = standing.stop and standing.stop.code == event.reason.code
        (news.summary if known else news.faults).append(str(event.trouble))
        news.stands(stop=Stoppage(code=event.reason.code, message=event.trouble))
    elif event.kind == "paused":
        news.summary.append(str(event.trouble))
    elif task and task.status == "completed":
        _completed(event, task, news)
    if task and task.id < standing.latest_id:
        return replace(news, standing=standing, faults=[], ended=[], summary=news.faults + news.summary)
    news.stands(latest_id=task.id if task else standing.latest_id)
    return news


def _completed(event: RunEvent, task: Task, news: News) -> None:
    report, before = reports.report(task.id, Basis.MACHINE), news.standing
    news.url, news.gates = reports.url_of(task.id), reports.shown_gates(task)
    news.summary += [
        phrases.rate_sentence(*each, report.nouns) for each in zip(report.names, report.rates, strict=True)
    ]
    if before.stop:
        news.ended.append(_("Runs complete again."))
    if before.missed and not event.is_late:
        news.ended.append(_("Runs start on time again."))
    unscored = bool(task.plan.deciding) and any(rate.value is None for rate in report.rates)
    if unscored and not before.unscored:
        news.faults.append(_("The run gave no pass rate, since no result was scored."))
    elif before.unscored and not unscored:
        news.ended.append(_("Results are scored again."))
    news.stands(stop=None, missed=before.missed and event.is_late, unscored=unscored)
    for variant, rate in enumerate(report.rates):
        if rate.value is not None or rate.agent_errors:
            _drop(event, report, variant, news)
    _must_pass(report, news)
    news.summary += [lines_of(report, gate)[0] for gate in news.gates if not gate.passed]


def _drop(event: RunEvent, report: Report, variant: int, news: News) -> None:
    task, name = report.task, report.names[variant]

    @cache
    def change(other_id: int) -> RunChange | None:
        try:
            other = tasks.get(other_id)
        except NotFound:
            return None
        return change_since(TaskSide(task, variant, Basis.MACHINE), other) if other.frozen_plan else None

    def difference(other_id: int) -> Difference | None:
        return found.difference if (found := change(other_id)) else None

    def sentence(other_id: int) -> str:
        found = change(other_id)
        assert found
        there = phrases.run_name(found.theirs.task, found.theirs.variant)
        said = [phrases.difference_sentence(phrases.run_name(task, variant), there, found.difference)]
        said += [_("That is the pinned release.")] * (event.is_scheduled and other_id == event.pinned_id)
        return phrases.joined(said + phrases.caveats(0, 0, differing_evaluators(task, found.theirs.task)))

    told = follow_drop(news.standing.drops.get(name), task.id, event.last_id, event.pinned_id, difference)
    others = {key: drop for key, drop in news.standing.drops.items() if key != name and key in report.names}
    news.stands(drops=others | ({name: told.standing} if told.standing else {}))
    news.faults += map(sentence, told.fell_below)
    news.ended += [phrases.joined([_("The drop has ended."), sentence(other)]) for other in told.back_at[:1]]
    if event.last_id and event.last_id not in told.back_at[:1] and change(event.last_id):
        news.summary.append(sentence(event.last_id))
    if told.fell_below and (worst := change(told.fell_below[0])):
        whole = tasks.unit_of(task.plan, worst.theirs.task.plan) == "conversation"
        broken = first_failures(task, variant, worst.broken) if whole else worst.broken
        news.cases += broken_lines(task.id, broken, LISTED_CASES)
        if task.draft.previous_task_id not in told.fell_below:
            news.url = public_url("reports", task=task.id, tab="comparison", against=told.fell_below[0])


def _must_pass(report: Report, news: News) -> None:
    """Announce a must-pass gate that fails, and again for each case that hadn't failed since it last passed."""
    failed = [gate for gate in news.gates if gate.name == MUST_PASS and not gate.passed]
    known = set(news.standing.must_pass)
    if known and not failed:
        news.ended.append(_("All that must pass does so again."))
    for gate in failed:
        broken = (result for ids in batches(gate.broken) for result in results.get(report.task.id, ids))
        cases = {result.id: f"{gate.variant}/{result.set_id}/{result.case_id}" for result in broken}
        if new := set(cases.values() or [gate.variant]) - known:
            outcome, *listed = lines_of(report, replace(gate, broken=[i for i, case in cases.items() if case in new]))
            news.faults.append(outcome)
            news.cases += listed
            known |= new
    news.stands(must_pass=tuple(sorted(known)) if failed else ())
