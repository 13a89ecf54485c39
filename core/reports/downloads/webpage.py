"""The .html download: one file with no script, which fetches nothing."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from core import annotation, attachments, caller
from core.annotation import audit, results
from core.annotation.results import ResultFilter, ResultView
from core.answers import Attachment
from core.batches import batches
from core.reports import markup, phrases, sections
from core.reports.configuration import configuration
from core.reports.downloads.fields import Fields
from core.reports.gates import Gate, shown_gates
from core.reports.markup import safe
from core.reports.report import Report
from core.store.columns import clean, now
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES, Verdict

#: A browser is slow to open more. The page says how many it leaves out.
MOST_RESULTS = 2_000
#: Once its images take so many bytes, the rest are thumbnails.
IMAGE_BYTES = 20 * 2**20
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
ENDING = "</main></body></html>\n"


class _Images:
    """Writes images into the page. A click enlarges one, by giving it the focus."""

    def __init__(self) -> None:
        self._room = IMAGE_BYTES

    def __call__(self, attached: Sequence[Attachment]) -> str:
        return "".join(self._image(each) for each in attached if each.is_image and each.sha256)

    def _image(self, image: Attachment) -> str:
        data, media_type = attachments.read(image) if self._room > 0 else b"", image.media_type
        self._room -= len(data)
        if self._room <= 0:
            data, media_type = attachments.thumbnail(image) or b"", "image/jpeg"
        return f'<img tabindex="0" alt="{safe(image.name)}" src="data:{media_type};base64,{b64encode(data).decode()}">'


def write_webpage(report: Report, gates: Sequence[Gate], out: IO[bytes]) -> None:
    out.writelines(clean(piece).encode() for piece in _pieces(report, gates))


def beginning(title: str, facts: str, *, images: bool = False) -> str:
    css = markup.CSS + Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    made = _("Made by Assay on {time}.", time=f"{now():%Y-%m-%d %H:%M} UTC")
    return (
        f'<!doctype html><html lang="{caller.current().language}"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}{"; img-src data:" * images}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{safe(title)}</title><style>{css}</style></head><body><main class="report">'
        f'<header><h1>{safe(title)}</h1><p class="note">{safe(facts)} · {safe(made)}</p></header>'
    )


def _pieces(report: Report, gates: Sequence[Gate]) -> Iterator[str]:
    task = report.task
    yield beginning(task.name, phrases.facts(task), images=task.plan.has_attachments)
    if partial := phrases.partial_note(report):
        yield f'<p class="partial">{safe(partial)}</p>'
    yield markup.opening(report, gates or shown_gates(task))
    yield markup.cards(report)
    # The cards stand for the table of pass rates.
    rest = [section for section in sections.SUMMARY if section not in (sections.pass_rates, sections.other_rates)]
    yield from map(markup.table, sections.tables(report, [sections.other_rates, *sections.COMPARISON, *rest]))
    yield f"<h2>{safe(_('Configuration'))}</h2>{markup.settings(configuration(task))}"
    yield from _results(report)
    yield ENDING


def _results(report: Report) -> Iterator[str]:
    """List the units of the report's rates: results, or conversations with all their turns."""
    task, fields, images = report.task, Fields(report.task), _Images()
    every, most = ResultFilter(), MOST_RESULTS
    if audit.in_runs(task):
        every, most = ResultFilter(unit="conversation"), max(1, most * task.conversations // task.cases)
    wanted = {verdict: every.but(verdict=verdict) for verdict in (Verdict.FAIL, Verdict.UNSCORED, Verdict.PASS)}
    note = _("Failures first. Click a result to open it.")
    if (total := sum(results.count(task.id, each) for each in wanted.values())) > most:
        cut = _("These are the first {n:,} of {total:,}; the other downloads have them all.", n=most, total=total)
        note = phrases.joined([note, cut])
    yield f'<h2>{safe(_("Results"))}</h2><section><p class="note">{safe(note)}</p>'
    found = ((verdict, turns) for verdict, each in wanted.items() for turns in _units(task, each))
    for verdict, turns in islice(found, most):
        yield _unit(report, fields, images, verdict, turns)
    yield "</section>"


def _units(task: Task, wanted: ResultFilter) -> Iterator[list[ResultView]]:
    if not wanted.unit:
        yield from ([result] for result in results.stream(task.id, wanted))
        return
    for ids in batches(results.ids(task.id, wanted), 100):
        yield from (run.turns for run in annotation.conversations(task.id, ids))


def _unit(report: Report, fields: Fields, images: _Images, verdict: Verdict, turns: Sequence[ResultView]) -> str:
    tone, first = {Verdict.PASS: "good", Verdict.FAIL: "bad"}.get(verdict, ""), turns[0]
    return (
        f'<details><summary><span class="badge {tone}">{safe(VERDICT_NAMES[verdict])}</span>'
        f'<span class="query">{safe(first.query[:200])}</span><small>{safe(report.names[first.variant])}</small>'
        f"</summary>{''.join(_result(fields, images, turn) for turn in turns)}</details>"
    )


def _result(fields: Fields, images: _Images, result: ResultView) -> str:
    filled = ((field, value) for field, value in zip(fields.all, fields.row(result), strict=True) if value is not None)
    items = (
        f"<dt>{safe(field.header)}</dt><dd>{images(result.attachments) if field.pictures else ''}{safe(value)}</dd>"
        for field, value in islice(filled, 1, None)
    )
    return f"<dl>{''.join(items)}</dl>"
