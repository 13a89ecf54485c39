"""A task at a glance: its status, progress, pass rate so far and spending. A live one refreshes itself."""

import time
from functools import lru_cache
from typing import Literal, NamedTuple

import streamlit as st

from core import reports, tasks
from core.access import may
from core.caller import Role
from core.errors import NotFound
from core.reports.nouns import Nouns
from core.text import in_a_line
from core.translations import _, n_
from core.verdicts import VERDICT_NAMES
from pages.tasks.actions import task_actions
from pages.tasks.figures import duration, usage_text
from pages.widgets import dialogs, links
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped, when

REFRESH_SECONDS = 2
Colour = Literal["gray", "blue", "orange", "green", "red"]
BADGES: dict[str, tuple[Colour, str]] = {
    "draft": ("gray", "edit"),
    "queued": ("blue", "schedule"),
    "running": ("blue", "sync"),
    "paused": ("orange", "pause"),
    "completed": ("green", "check"),
    "cancelled": ("gray", "block"),
    "failed": ("red", "error"),
}


def card(task: tasks.Task, with_results: bool = False) -> None:
    with st.container(border=True, key=f"task-{task.id}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.markdown(f"**{escaped(task.name)}**", width="content")
                colour, icon = BADGES[task.status]
                st.badge(str(tasks.STATUS_NAMES[task.status]), color=colour, icon=f":material/{icon}:")
                if failure := reports.gate_failure(task):
                    st.badge(escaped(failure), color="red", icon=":material/error:")
                if task.draft.label:
                    st.badge(escaped(task.draft.label), color="violet", icon=":material/sell:")
            task_actions(task)
        st.caption(escaped(_about(task)))
        if task.reason:
            st.warning(escaped(task.reason), icon=":material/warning:")
            if task.reason.code == "auth" and may(Role.ADMIN):
                with st.container(horizontal=True):
                    links.link(_("Change an agent's key"), "agents", icon=":material/key:")
                    links.link(_("Change a model's key"), "agents", icon=":material/key:", tab="models")
        if task.frozen_plan:
            if task.live:
                st.fragment(_running, run_every=REFRESH_SECONDS)(task, with_results)
            else:
                _figures(task, _read(task.id, with_results))


def _about(task: tasks.Task) -> str:
    parts = [task.description]
    if plan := task.frozen_plan:
        parts += [
            ", ".join(f"{each.name} v{each.number}" for each in plan.sets),
            _cases(task),
            _("stopped early") if task.stopped_early else "",
        ]
    parts += [task.created_by, when(task.started_at or task.created_at)]
    return " · ".join(filter(None, parts))


def _cases(task: tasks.Task) -> str:
    return Nouns.of_cases(bool(task.plan.user)).n_cases(task.cases)


class _Figures(NamedTuple):
    status: str
    progress: tasks.Progress | None
    tallies: list[tasks.Tally]
    spending: tasks.Spending
    latest: list[tasks.Latest]


def _read(task_id: int, with_results: bool) -> _Figures:
    status = tasks.get(task_id).status
    progress = None if status == "completed" else tasks.progress(task_id)
    latest = tasks.latest_results(task_id) if with_results and progress else []
    return _Figures(status, progress, tasks.tallies(task_id), tasks.spending(task_id), latest)


@lru_cache(maxsize=64)
def _shared(task_id: int, with_results: bool, _status: str, _moment: int) -> _Figures:
    """Read a task's figures once in a refresh, however many tabs watch it, which spares the run itself."""
    return _read(task_id, with_results)


def _running(task: tasks.Task, with_results: bool) -> None:
    try:
        figures = _shared(task.id, with_results, task.status, int(time.monotonic() / REFRESH_SECONDS))
        changed = figures.status != task.status and tasks.get(task.id).status != task.status
    except NotFound:
        changed = True
    if changed:
        dialogs.refresh_page()
        return
    _figures(task, figures)


def _figures(task: tasks.Task, figures: _Figures) -> None:
    if progress := figures.progress:
        text = _done(task, progress)
        if progress.seconds_left is not None:
            text += " · " + _("about {time} left", time=duration(progress.seconds_left))
        st.progress(min(1.0, progress.done / progress.total), text)
    rates, spent = st.columns([3, 2])
    with rates:
        lines = [_rate(variant.name, tally) for variant, tally in zip(task.plan.variants, figures.tallies, strict=True)]
        title = _("Machine pass rate") if task.status == "completed" else _("Machine pass rate so far")
        if task.plan.by_conversation and not task.plan.user:
            title += " · " + _("Whole conversations")
        st.markdown("  \n".join([f":gray[{title}]", *lines]))
    spending = figures.spending
    lines = [_("Agent: {usage}", usage=usage_text(spending.agents))] if spending.variants else []
    if task.plan.user:
        lines.append(_("{label}: {value}", label=_("Simulated user"), value=usage_text(spending.user)))
    if spending.evaluators or task.plan.pairwise:
        lines.append(_("Judges: {usage}", usage=usage_text(spending.judges)))
    if lines:
        spent.markdown("  \n".join([f":gray[{_('Tokens and cost')}]", *map(escaped, lines)]))
    if figures.latest:
        _latest(task, figures.latest)


def _done(task: tasks.Task, progress: tasks.Progress) -> str:
    """Say how much is done, with what the total is made of where that isn't one for each case."""
    plan = task.plan
    text = _("{done:,} of {total:,} done", done=progress.done, total=progress.total)
    if progress.total == task.cases:
        return text
    steps = n_("{n} variant", "{n} variants", len(plan.variants))
    if plan.pairs:
        steps = f"({steps} + {n_('{n} pair', '{n} pairs', len(plan.pairs))})"
    factors = [_cases(task), *[steps] * (len(plan.variants) > 1)]
    factors += [n_("{n} repeat", "{n} repeats", plan.repeats)] * (plan.repeats > 1)
    return _("{label}: {value}", label=text, value=" × ".join(factors))


def _latest(task: tasks.Task, latest: list[tasks.Latest]) -> None:
    variants, query = task.plan.variants, role_labels(bool(task.plan.user))["query"]
    rows = [
        ({_("Variant"): variants[each.variant].name} if len(variants) > 1 else {})
        | {
            query: in_a_line(each.query, 200),
            _("Output"): in_a_line(str(each.output), 400),
            _("Verdict"): str(VERDICT_NAMES[each.verdict]) if each.verdict else "…",
            _("Reason"): in_a_line(str(each.why), 400),
        }
        for each in latest
    ]
    st.caption(_("Latest results"))
    widths = {name: st.column_config.TextColumn(width="medium") for name in (query, _("Output"), _("Reason"))}
    st.dataframe(rows, hide_index=True, column_config=widths)


def _rate(name: str, tally: tasks.Tally) -> str:
    rate = "–" if tally.pass_rate is None else f"{tally.pass_rate:.1%}"
    counts = _(
        "{passed:,} passed, {failed:,} failed, {unscored:,} unscored",
        passed=tally.passed,
        failed=tally.failed,
        unscored=tally.unscored,
    )
    return f"{escaped(name)} **{rate}** :gray[{escaped(counts)}]"
