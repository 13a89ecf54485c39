"""A report's summary for a notebook's cell, and the address of its page."""

from core.reports import markup, sections
from core.reports.gates import shown_gates
from core.reports.markup import safe
from core.reports.report import report
from core.reports.verdict_counts import Basis
from core.settings import public_url
from core.translations import _

#: Readable on a light theme and on a dark one.
_COLOURS = (
    "--st-font: inherit; --st-text-color: currentColor; --st-primary-color: #12877b; --st-green-text-color: #1a9446; "
    "--st-red-text-color: #dc3c3c; max-width: 60rem;"
)


def url_of(task_id: int) -> str:
    return public_url("reports", task=task_id)


def as_notebook_html(task_id: int) -> str:
    """Draw the headline, the pass rates and the scores. Its styles apply to itself alone."""
    found = report(task_id, Basis.MACHINE)
    tables = map(markup.table, sections.tables(found, [*sections.COMPARISON, sections.evaluators]))
    link = f'<a href="{safe(url_of(task_id))}" target="_blank">{safe(_("Open in Assay"))}</a>'
    return (
        f"<style>.assay {{ {_COLOURS} {markup.CSS} }}</style>"
        f'<div class="assay tex2jax_ignore mathjax_ignore"><div class="report"><h3>{safe(found.task.name)}</h3>'
        f"{markup.opening(found, shown_gates(found.task))}{markup.cards(found)}{''.join(tables)}"
        f"<p>{link}</p></div></div>"
    )
