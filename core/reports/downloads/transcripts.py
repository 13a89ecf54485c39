"""The rows of a workbook's sheet of transcripts: one for each turn of each scenario."""

from collections.abc import Iterator

from core.annotation.results import ResultView
from core.annotation.workbook import WorkbookLayout
from core.reports.downloads import texts
from core.reports.downloads.contents import Contents
from core.reports.downloads.fields import Field, Value, milliseconds
from core.tasks import Task
from core.text import in_a_line
from core.translations import _


class TranscriptRows:
    def __init__(self, task: Task, has: Contents) -> None:
        self._plan, self._layout = task.plan, WorkbookLayout(task)
        every = (
            (Field(self._layout.id_header, 12), True),
            (Field(_("Brief"), 26), True),
            (Field(_("Variant"), 14), True),
            (Field(_("Repeat"), 9), task.plan.repeats > 1),
            (Field(_("Turn"), 8), True),
            (Field(_("User"), 44), True),
            (Field(_("Tool calls"), 44), "tool_calls" in has.keys),
            (Field(_("Output"), 52), True),
            (Field(_("Passages"), 44), "context" in has.keys),
            (Field(_("Latency (ms)"), 13), True),
        )
        self.fields = [field for field, wanted in every if wanted]
        self._wanted = [wanted for _field, wanted in every]

    def rows(self, result: ResultView) -> Iterator[list[Value]]:
        variant = self._plan.variants[result.variant].name
        whose = (self._layout.id_of(result), in_a_line(result.query), variant, result.repeat)
        for number, turn in enumerate(result.transcript or (), 1):
            said = (turn.query, texts.calls_text(turn.tool_calls), turn.output, texts.passages_text(turn.context))
            values = (*whose, number, *said, milliseconds(turn.latency_ms))
            yield [value for value, wanted in zip(values, self._wanted, strict=True) if wanted]
