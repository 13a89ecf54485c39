"""The .html download: one file with no script, which fetches nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

from core import caller
from core.annotation import results
from core.annotation.results import ResultFilter, ResultView
from core.reports import markup, phrases, sections
from core.reports.configuration import configuration
from core.reports.downloads.fields import Fields
from core.reports.gates import Gate, gate_lines
from core.reports.markup import safe
from core.reports.report import Report
from core.store.columns import clean, now
from core.translations import _
from core.verdicts import VERDICT_NAMES, Verdict

#: A browser is slow to open more. The page says how many it leaves out.
MOST_RESULTS = 2_000
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_webpage(report: Report, gates: Sequence[Gate], out: IO[bytes]) -> None:
    out.writelines(clean(piece).encode() for piece in _pieces(report, gates))


def _pieces(report: Report, gates: Sequence[Gate]) -> Iterator[str]:
    task, css = report.task, markup.CSS + Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    made = _("Made by Assay on {time}.", time=f"{now():%Y-%m-%d %H:%M} UTC")
    yield (
        f'<!doctype html><html lang="{caller.current().language}"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{safe(task.name)}</title><style>{css}</style></head><body><main class="report">'
        f'<header><h1>{safe(task.name)}</h1><p class="note">{safe(phrases.facts(task))} · {safe(made)}</p></header>'
    )
    if partial := phrases.partial_note(report):
        yield f'<p class="partial">{safe(partial)}</p>'
    if gates:
        tone, lines = "good" if all(gate.passed for gate in gates) else "bad", gate_lines(task.id, gates)
        yield f'<div class="gates gates-{tone}">{"".join(f"<div>{safe(line)}</div>" for line in lines)}</div>'
    yield markup.lead(phrases.headline(report), phrases.notes(report))
    yield markup.cards(report)
    # The cards stand for the table of pass rates.
    rest = [section for section in sections.SUMMARY if section not in (sections.pass_rates, sections.other_rates)]
    yield from map(markup.table, sections.tables(report, [sections.other_rates, *sections.COMPARISON, *rest]))
    yield f"<h2>{safe(_('Configuration'))}</h2>{markup.settings(configuration(task))}"
    yield from _results(report)
    yield "</main></body></html>\n"


def _results(report: Report) -> Iterator[str]:
    total, fields = report.labelling.results, Fields(report.task)
    order = (Verdict.FAIL, Verdict.UNSCORED, Verdict.PASS)
    found = chain.from_iterable(results.stream(report.task.id, ResultFilter(verdict=verdict)) for verdict in order)
    note = _("Failures first. Click a result to open it.")
    if total > MOST_RESULTS:
        cut = _(
            "These are the first {n:,} of {total:,}; the other downloads have them all.", n=MOST_RESULTS, total=total
        )
        note = phrases.joined([note, cut])
    yield f'<h2>{safe(_("Results"))}</h2><section><p class="note">{safe(note)}</p>'
    for result in islice(found, MOST_RESULTS):
        yield _result(report, fields, result)
    yield "</section>"


def _result(report: Report, fields: Fields, result: ResultView) -> str:
    verdict = result.verdict or Verdict.UNSCORED
    tone = {Verdict.PASS: "good", Verdict.FAIL: "bad"}.get(verdict, "")
    filled = ((field, value) for field, value in zip(fields.all, fields.row(result), strict=True) if value is not None)
    items = "".join(f"<dt>{safe(field.header)}</dt><dd>{safe(value)}</dd>" for field, value in islice(filled, 1, None))
    return (
        f'<details><summary><span class="badge {tone}">{safe(VERDICT_NAMES[verdict])}</span>'
        f'<span class="query">{safe(result.query[:200])}</span><small>{safe(report.names[result.variant])}</small>'
        f"</summary><dl>{items}</dl></details>"
    )
