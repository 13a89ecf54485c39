"""The columns of the results, in a workbook and a CSV file alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from core import attachments, tasks
from core.annotation import audit, workbook
from core.annotation.results import ResultView
from core.conversations import ENDING_NAMES
from core.reports.downloads import texts
from core.reports.downloads.contents import Contents, contents
from core.reports.downloads.runs import RunVerdicts
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES, ScoreState, Verdict

Value = str | float | None


@dataclass(frozen=True)
class Field:
    header: str
    #: In characters.
    width: int
    read: Callable[[ResultView], Value] = lambda result: None
    #: Set for the columns that annotations fill, which aren't read one by one.
    annotation: workbook.WorkbookColumn | None = None
    verdict: bool = False
    #: Its header is the set's own, or one that an upload looks for.
    fixed: bool = False
    #: Thumbnails of the attachments stand over its cells.
    pictures: bool = False


class Fields:
    def __init__(self, task: Task) -> None:
        self._plan, self._layout = task.plan, workbook.WorkbookLayout(task)
        self._verdicts: dict[Verdict | None, str] = {verdict: str(name) for verdict, name in VERDICT_NAMES.items()}
        self.contents = contents(task.id)
        before = [
            Field(self._layout.id_header, 12, self._layout.id_of, fixed=True),
            *self._case(),
            *self._outcome(),
        ]
        annotations = [Field(each.header, each.width, annotation=each, fixed=True) for each in self._layout.columns]
        # Columns that only some tasks have go last, so that the others stay where formulas expect them.
        after = [*self._running(), *self._conversation(task), *self._behind(self.contents)]
        self._before, self._after = ([field.read for field in fields] for fields in (before, after))
        self.all = _distinct([*before, *annotations, *after])

    def row(self, result: ResultView) -> list[Value]:
        before, after = ([read(result) for read in reads] for reads in (self._before, self._after))
        return [*before, *self._layout.values(result), *after]

    def _case(self) -> Iterator[Field]:
        if len(names := {planned.set_id: planned.name for planned in self._plan.sets}) > 1:
            yield Field(_("Set"), 16, lambda result: names[result.set_id])
        yield Field(_("Session"), 12, attrgetter("session_id"))
        yield Field(_("Turn"), 8, attrgetter("turn"))
        yield Field(_("Query"), 44, attrgetter("query"))
        if self._plan.has_attachments:
            yield Field(
                _("Attachments"), 44, lambda result: attachments.names(result.attachments) or None, pictures=True
            )
        yield Field(_("Reference"), 32, attrgetter("reference"))
        for header in self._plan.headers:
            yield Field(header, 16, partial(_cell, header), fixed=True)

    def _outcome(self) -> Iterator[Field]:
        names = [variant.name for variant in self._plan.variants]
        yield Field(_("Variant"), 14, lambda result: names[result.variant])
        if self._plan.repeats > 1:
            yield Field(_("Repeat"), 9, attrgetter("repeat"))
        yield Field(_("Output"), 52, attrgetter("output"))
        yield Field(self._layout.final_header, 14, lambda result: self._verdicts.get(result.verdict), verdict=True)
        yield Field(self._layout.machine_header, 16, lambda result: self._verdicts.get(result.machine), verdict=True)
        for index, evaluator in self._plan.scoring.items():
            scale = evaluator.spec.scale
            own = f"{scale.low:g}–{scale.high:g}"
            yield Field(_("{name}: score ({range})", name=evaluator.name, range=own), 14, partial(_score, index))
            yield Field(_("{name}: reason", name=evaluator.name), 36, partial(_reason, index))

    def _running(self) -> Iterator[Field]:
        disputed = _("Yes")
        yield Field(_("Disputed"), 11, lambda result: disputed if result.disputed else None)
        yield Field(_("Latency (ms)"), 13, lambda result: milliseconds(result.latency_ms))
        yield Field(_("First token (ms)"), 13, lambda result: milliseconds(result.first_token_ms))
        yield Field(_("Input tokens"), 12, attrgetter("tokens_in"))
        yield Field(_("Output tokens"), 12, attrgetter("tokens_out"))
        yield Field(_("Tokens"), 10, attrgetter("tokens"))
        yield Field(_("Kind of error"), 18, _error_kind)
        yield Field(_("Error"), 40, lambda result: str(result.error) if result.error else None)

    def _conversation(self, task: Task) -> Iterator[Field]:
        """Yield the conversation's verdicts. They stand on its last turn alone, so counting them gives the rate."""
        if not audit.in_runs(task):
            return
        runs = RunVerdicts(task)

        def read(basis: str, result: ResultView) -> Value:
            run = runs.of(result)
            return self._verdicts.get(getattr(run, basis)) if run.last == result.id else None

        yield Field(_("Conversation's final verdict"), 18, partial(read, "corrected"), verdict=True)
        yield Field(_("Conversation's machine verdict"), 18, partial(read, "machine"), verdict=True)

    def _behind(self, has: Contents) -> Iterator[Field]:
        if self._plan.user:
            yield Field(_("Transcript"), 70, lambda result: texts.transcript_text(result.transcript))
            yield Field(_("Turns taken"), 10, _turns)
            yield Field(_("How it ended"), 22, lambda result: result.ended and str(ENDING_NAMES[result.ended]))
        if has.user_check:
            yield Field(_("User check"), 18, lambda result: texts.check_text(result.user_check))
            yield Field(_("User check: finding"), 40, lambda result: texts.finding_text(result.user_check))
        if "tool_calls" in has.keys:
            yield Field(_("Tool calls"), 52, lambda result: texts.json_list(result.tool_calls))
        if "context" in has.keys:
            yield Field(_("Passages"), 52, lambda result: texts.json_list(result.context))
        if "reasoning" in has.keys:
            yield Field(_("Reasoning"), 44, attrgetter("reasoning"))
        for name in has.fields:
            yield Field(_("Output field: {name}", name=name), 20, partial(_output_field, name))
        if "state" in has.keys:
            yield Field(_("State"), 44, lambda result: texts.state_text(result.state))


def milliseconds(time: float | None) -> int | None:
    return None if time is None else round(time)


def _cell(header: str, result: ResultView) -> Value:
    return result.columns[header]


def _output_field(name: str, result: ResultView) -> Value:
    return result.fields.get(name)


def _turns(result: ResultView) -> Value:
    return None if result.transcript is None else sum(turn.output is not None for turn in result.transcript)


def _score(evaluator: int, result: ResultView) -> Value:
    """Return the score on the evaluator's own scale, as a corrected score is."""
    return score.raw_score if (score := result.scores.get(evaluator)) else None


def _reason(evaluator: int, result: ResultView) -> Value:
    if (score := result.scores.get(evaluator)) is None:
        return None
    if score.state is ScoreState.SCORED:
        return str(score.reason) if score.reason else None
    state = _("Evaluator error") if score.state is ScoreState.ERROR else _("Not applicable")
    return _("{name}: {value}", name=state, value=why) if (why := score.error or score.reason) else state


def _error_kind(result: ResultView) -> Value:
    return result.error_kind and str(tasks.ERROR_NAMES.get(result.error_kind, result.error_kind))


def _distinct(fields: list[Field]) -> list[Field]:
    """Make the headers unique. If a set has a column called "Output" too, it keeps its header and ours changes."""
    taken, distinct = {field.header.casefold() for field in fields if field.fixed}, []
    for field in fields:
        header = field.header
        while not field.fixed and header.casefold() in taken:
            header += " (Assay)"
        taken.add(header.casefold())
        distinct.append(replace(field, header=header))
    return distinct
