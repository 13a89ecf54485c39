"""Figures over time: a set's trend, and an agent's history."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from api.errors import missing
from api.figures import Basis, PassRate, RateDifference
from api.reports import Interval
from api.shapes import A_FILE, Id, Page, Search, Window, download
from core import reports, schedules, sets, tasks
from core.reports import history
from core.translations import msg

router = APIRouter(tags=["reports"])

LineKey = Annotated[str | None, Query(description="The key of one of its lines. By default, the longest.")]


class Run(BaseModel):
    task_id: int
    name: str
    label: str | None
    started_at: datetime

    @staticmethod
    def of(task: tasks.Task) -> "Run":
        started_at = task.started_at or task.created_at
        return Run(task_id=task.id, name=task.name, label=task.draft.label or None, started_at=started_at)


class TrendPoint(Run):
    version: int = Field(description="The set's.")
    new_evaluators: bool = Field(description="They aren't those of the point before.")
    variants: dict[str, PassRate] = Field(description="Over this set's cases alone.")


class Trend(BaseModel):
    basis: Basis
    unit: tasks.Unit
    points: list[TrendPoint] = Field(description="The latest completed tasks, oldest first.")


class HistoryLine(BaseModel):
    """An agent's runs on the same sets and filter."""

    key: str
    name: str
    runs: int


class TestedAgent(BaseModel):
    key: str = Field(description="A stored agent's id, or a hash for one that a task file defines.")
    name: str
    lines: list[HistoryLine] = Field(description="The longest first.")
    last_run_at: datetime


class HistoryRun(Run):
    changes: list[str] = Field(description="What is not as in the run before.")


class HistoryValue(BaseModel):
    task_id: int
    value: float
    interval: Interval


class HistorySeries(BaseModel):
    name: str
    values: list[HistoryValue]


class HistoryChange(RateDifference):
    baseline_task_id: int
    broken: list[int] = Field(description="The ids of the latest run's results that passed there.")


class ChangingCase(BaseModel):
    result_id: int = Field(description="In the latest run.")
    passed: list[bool | None] = Field(description="In each of the last runs, oldest first.")
    is_newly_failing: bool
    flips: bool


class History(BaseModel):
    agent: TestedAgent
    line: str
    basis: Basis
    latest: PassRate
    runs: list[HistoryRun] = Field(description="The latest, oldest first.")
    releases: list[Run] = Field(description="The latest run of each label.")
    series: list[HistorySeries] = Field(description="The pass rate first, then each evaluator, latency and cost.")
    changes: list[HistoryChange] = Field(description="The latest run against the one before, and the last release.")
    cases: list[ChangingCase]


@router.get("/sets/{set_id}/trend")
def get_trend(set_id: Id) -> Trend:
    found = reports.trend(sets.get(set_id).id)
    points = [
        TrendPoint(
            **dict(Run.of(each.task)),
            version=each.version,
            new_evaluators=each.new_evaluators,
            variants=PassRate.by_variant(each.task.plan, each.rates),
        )
        for each in found.points
    ]
    return Trend(basis=found.basis.value, unit=found.unit, points=points)


@router.get("/histories")
def list_tested_agents(window: Window, search: Search = "") -> Page[TestedAgent]:
    """The agents that have a completed run, the last to have run first."""
    return window.cut(history.tested_agents(search), _agent)


@router.get("/histories/{agent_key}")
def get_history(agent_key: str, line: LineKey = None) -> History:
    found = _history(agent_key, line)
    order = [run.task_id for run in found.line.runs]
    series = [
        HistorySeries(
            name=each.name,
            values=[
                HistoryValue(task_id=task_id, value=mean.value, interval=mean.interval and list(mean.interval))
                for task_id in order
                if (mean := each.means.get(task_id))
            ],
        )
        for each in found.series
    ]
    changes = [
        HistoryChange(
            **dict(RateDifference.of(each.difference)), baseline_task_id=each.theirs.task.id, broken=each.broken
        )
        for each in found.changes
    ]
    return History(
        agent=_agent(found.agent),
        line=found.line.key,
        basis=found.basis.value,
        latest=PassRate.of(found.rate),
        runs=[
            HistoryRun(**dict(Run.of(run.task)), changes=found.marks.get(at, [])) for at, run in enumerate(found.runs)
        ],
        releases=[Run.of(each.task) for each in found.releases],
        series=series,
        changes=changes,
        cases=[ChangingCase.model_validate(each, from_attributes=True) for each in found.cases],
    )


@router.get("/histories/{agent_key}/download", response_class=FileResponse, responses=A_FILE)
def download_history(agent_key: str, line: LineKey = None, timezone: str = "UTC") -> FileResponse:
    """One web page that needs no server."""
    zone, found = ZoneInfo(schedules.read_zone(timezone)), _history(agent_key, line)
    page = history.as_webpage(found, zone)
    return download(sets.file_name(found.agent.name, "html"), lambda path: path.write_bytes(page))


def _history(agent_key: str, line: str | None) -> history.History:
    agent = history.tested_agent(agent_key)
    if line is not None and line not in agent.by_key:
        raise missing(msg("line of runs"))
    return history.history(agent, agent.lines[0] if line is None else agent.by_key[line])


def _agent(found: history.TestedAgent) -> TestedAgent:
    lines = [HistoryLine(key=each.key, name=each.name, runs=len(each.runs)) for each in found.lines]
    return TestedAgent(key=found.key, name=found.name, lines=lines, last_run_at=found.last_run_at)
