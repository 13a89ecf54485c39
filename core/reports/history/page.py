"""An agent's page as HTML: for the app, and as one file for those who never open it."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from urllib.parse import urlencode

from core.annotation import results
from core.reports import markup, phrases
from core.reports.downloads import webpage
from core.reports.history.cases import CaseRecord
from core.reports.history.chart import Stop, chart, with_interval
from core.reports.history.figures import History, Series
from core.reports.markup import safe
from core.reports.nouns import Nouns
from core.reports.tables import Table, TableColumn
from core.reports.verdict_counts import BASIS_NAMES
from core.settings import public_url
from core.store.columns import clean, now
from core.tasks import Task
from core.text import in_a_line
from core.translations import _, n_

LISTED_CASES = 20
_SIGNS = {True: '<span class="good">✓</span>', False: '<span class="bad">✗</span>', None: "<span>·</span>"}

Link = Callable[..., str]


def as_html(history: History, zone: tzinfo) -> str:
    return "".join(_pieces(history, zone, lambda **query: f"?{urlencode(query)}"))


def as_webpage(history: History, zone: tzinfo) -> bytes:
    facts = f"{history.line.name} · UTC{now().astimezone(zone):%z}"
    pieces = _pieces(history, zone, lambda **query: public_url("reports", **query))
    return clean("".join([webpage.beginning(history.agent.name, facts), *pieces, webpage.ENDING])).encode()


def _pieces(history: History, zone: tzinfo, link: Link) -> Iterator[str]:
    def time(task: Task) -> str:
        moment: datetime = task.started_at or task.created_at
        return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"

    stops = [
        Stop(task.id, task.name, time(task), task.draft.label, link(task=task.id)) for task, *_rest in history.runs
    ]
    marks = {place: number for number, place in enumerate(history.marks, 1)}
    yield markup.lead(_sentences(history), _notes(history))
    rate, *others = history.series
    if rate.means:
        yield _section(
            rate.name,
            chart(rate, stops, marks, 1200, 250),
            _("Whiskers are 95% intervals. Click a point for its report."),
        )
    if marks:
        columns = [TableColumn(header, "text") for header in (_("Mark"), _("From this run on"), _("What changed"))]
        rows = [
            [str(marks[at]), f"{stops[at].name} · {stops[at].time}", phrases.joined(said)]
            for at, said in history.marks.items()
        ]
        yield markup.table(Table(_("Changes, at the dotted lines"), columns, rows, folded=len(rows) > 5))
    charted = (each for each in others if each.means.keys() & {stop.task_id for stop in stops})
    small = "".join(_section(each.name, chart(each, stops, marks, 590, 180)) for each in charted)
    yield f'<div class="charts">{small}</div>'
    if history.releases:
        columns = [
            TableColumn(header, "text")
            for header in (_("Release label"), _("Time"), *(each.name for each in history.series))
        ]
        rows = [
            [task.draft.label, time(task), *(_figure(each, task) for each in history.series)]
            for task, *_rest in reversed(history.releases)
        ]
        yield markup.table(
            Table(_("By release"), columns, rows, [_("Each release's latest run, with 95% intervals in brackets.")])
        )
    if len(history.runs) > 1:
        failing = sorted(
            (each for each in history.cases if each.is_newly_failing), key=lambda each: each.passed.count(False)
        )
        yield _cases(history, _("Newly failing"), failing, _("They passed, and have failed ever since."), link)
        flipping = sorted((each for each in history.cases if each.flips), key=lambda each: -each.changes)
        yield _cases(history, _("Flipping from run to run"), flipping, _("Their verdict changed twice or more."), link)


def _sentences(history: History) -> list[str]:
    name = phrases.run_name(*history.runs[-1][:2])
    return [
        phrases.rate_sentence(name, history.rate, history.nouns),
        *(
            phrases.difference_sentence(name, phrases.run_name(*each.theirs[:2]), each.difference)
            for each in history.changes
        ),
    ]


def _notes(history: History) -> list[str]:
    total, shown = len(history.line.runs), len(history.runs)
    notes = [
        _("The latest {n:,} of {total:,} runs.", n=shown, total=total) if shown < total else _("Runs: {n:,}.", n=total)
    ]
    notes.append(_("Basis: {basis}.", basis=BASIS_NAMES[history.basis]))
    if history.rate.unscored:
        notes.append(_("Unscored in the latest run: {n:,}.", n=history.rate.unscored))
    if history.nouns is not Nouns.CASES:
        notes.append(_("Every point counts whole conversations."))
    if history.agent.experiments:
        notes.append(
            n_(
                "{n} experiment is left out: a variant with another prompt, model, parameter or version.",
                "{n} experiments are left out: variants with another prompt, model, parameter or version.",
                history.agent.experiments,
            )
        )
    return notes


def _figure(series: Series, task: Task) -> str:
    return with_interval(series.means[task.id], series) if task.id in series.means else phrases.NOTHING


def _cases(history: History, title: str, records: Sequence[CaseRecord], meaning: str, link: Link) -> str:
    if not records:
        return _section(title, "", _("None in the latest runs."))
    task_id, listed = history.runs[-1].task.id, {each.result_id: each for each in records[:LISTED_CASES]}
    views = {result.id: result for result in results.get(task_id, list(listed))}
    headers = (_("Query"), _("Latest output"), _("Runs, oldest first"))
    rows = "".join(
        f'<tr><td class="text"><a href="{safe(link(task=task_id, tab="results", view="case", result=result_id))}">'
        f"{safe(in_a_line(view.query, 120))}</a></td>"
        f'<td class="text">{safe(in_a_line(str(view.error or view.output or ""), 120))}</td>'
        f'<td class="runs">{"".join(_SIGNS[each] for each in record.passed)}</td></tr>'
        for result_id, record in listed.items()
        if (view := views.get(result_id))
    )
    head = "".join(
        f'<th scope="col" class="{kind}">{safe(text)}</th>'
        for text, kind in zip(headers, ("text", "text", ""), strict=True)
    )
    cut = _("These are the first {n:,}.", n=LISTED_CASES) if len(records) > LISTED_CASES else ""
    grid = f'<div class="frame"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'
    return _section(f"{title} ({len(records):,})", grid, phrases.joined([meaning, cut]))


def _section(title: str, content: str, note: str = "") -> str:
    noted = f'<p class="note">{safe(note)}</p>' if note else ""
    return f"<section><h3>{safe(title)}</h3>{content}{noted}</section>"
