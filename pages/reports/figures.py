"""A report's tables and cards on the page. A count is a real link, which a plain click follows without a reload."""

from collections.abc import Iterable
from functools import partial
from typing import NoReturn
from urllib.parse import parse_qsl, urlencode

import streamlit as st

from core.annotation.results import ResultFilter
from core.reports import Report, Table, markup, sections
from pages.widgets import links

_SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".report");
  if (root.drawn !== data) {
    root.innerHTML = root.drawn = data;
    // On the window, since a change of language makes the component anew.
    const fold = root.querySelector("details") ?? {};
    fold.open = window.assayUnfolded === location.href;
    fold.ontoggle = () => (window.assayUnfolded = fold.open && location.href);
  }
  root.onclick = (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    setTriggerValue("followed", link.getAttribute("href").slice(1));
  };
}
"""
_figures = st.components.v2.component("figures", html='<div class="report"></div>', css=markup.CSS, js=_SCRIPT)


def show(report: Report, key: str, html: str) -> None:
    """Draw report HTML. `html` must come from core.reports.markup, which escapes every text."""
    if followed := draw(key, html):
        drill(report, ResultFilter.from_query(followed))


def draw(key: str, html: str) -> dict[str, str]:
    """Draw HTML from `core.reports`, and return the query of the link in it that was just clicked."""
    followed = html and _figures(data=html, key=f"figures-{key}", on_followed_change=lambda: None).followed
    return dict(parse_qsl(followed or ""))


def tables(report: Report, key: str, found: Iterable[Table]) -> None:
    show(report, key, "".join(markup.table(table, linker(report)) for table in found))


def of_sections(report: Report, key: str, *wanted: sections.Section) -> None:
    tables(report, key, sections.tables(report, wanted))


def linker(report: Report) -> markup.Linker:
    return partial(_address, report.task.id)


def drill(report: Report, results: ResultFilter) -> NoReturn:
    links.go("reports", task=report.task.id, tab="results", **results.to_query())


def _address(task_id: int, results: ResultFilter) -> str:
    return "?" + urlencode({"task": task_id, "tab": "results", **results.to_query()})
