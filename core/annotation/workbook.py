"""The columns of a downloaded results sheet that people fill in and upload again.

    sheet = Layout(task)    # in the caller's language
    write sheet.id_header and sheet.id_of(result) as text, best in the first column
    write each of sheet.columns under its header, with sheet.values(result)

A row's id says which task and result it is, and how far that result's history had come at the download. So an upload
can tell a cell that someone changed from one that was already there. Headers must be written exactly as given.
"""

import re
from dataclasses import dataclass
from hashlib import blake2b

from core.annotation import labels
from core.annotation.shapes import ResultView
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES, Verdict

_ID = re.compile(r"r([0-9a-f]{8})-(\d{1,9})-(\d{1,9})-([0-9a-f]{4})x")


@dataclass(frozen=True)
class WorkbookColumn:
    field: str
    header: str
    #: In characters.
    width: int
    #: For a dropdown.
    choices: tuple[str, ...] = ()
    #: The lowest and highest number that a corrected score may be.
    bounds: tuple[float, float] | None = None
    #: An upload reads it. The others are there to be read.
    editable: bool = True


@dataclass(frozen=True)
class RowId:
    #: It was written for this task, in this workspace.
    ours: bool
    result_id: int
    revision: int


class WorkbookLayout:
    def __init__(self, task: Task) -> None:
        self._taken = {header.casefold() for header in task.plan.headers}
        self._stamp = _digest(f"{task.id} {task.created_at:%Y%m%d%M%S%f}", 4)
        self._verdicts = {verdict: str(VERDICT_NAMES[verdict]) for verdict in (Verdict.PASS, Verdict.FAIL)}
        self.id_header = self._free(_("Result ID"))
        #: An upload reads these only to notice a verdict that was typed in the wrong column.
        self.final_header, self.machine_header = self._free(_("Final verdict")), self._free(_("Machine verdict"))
        scores = [
            WorkbookColumn(
                labels.score_field(index),
                self._free(_("Corrected score: {name}", name=each.name)),
                18,
                bounds=(each.spec.scale.low, each.spec.scale.high),
            )
            for index, each in task.plan.scoring.items()
        ]
        self.columns = (
            WorkbookColumn("verdict", self._free(_("Annotated verdict")), 18, choices=tuple(self._verdicts.values())),
            *scores,
            WorkbookColumn("tags", self._free(_("Annotation tags")), 18),
            WorkbookColumn("note", self._free(_("Annotation note")), 36),
            WorkbookColumn("corrected_output", self._free(_("Corrected answer")), 40),
            WorkbookColumn("people", self._free(_("Annotated by")), 16, editable=False),
        )

    def id_of(self, result: ResultView) -> str:
        """Build a row's id. It ends in a letter, or dragging the cell would count it up into another row's id."""
        body = f"{self._stamp}-{result.id}-{result.revision}"
        return f"r{body}-{_digest(body, 2)}x"

    def read_id(self, text: str) -> RowId | None:
        found = _ID.fullmatch(text.strip().lower())
        if not found or found[4] != _digest("-".join(found.groups()[:3]), 2):
            return None
        return RowId(found[1] == self._stamp, int(found[2]), int(found[3]))

    def values(self, result: ResultView) -> list[str | float | None]:
        """Return the cells for `columns`, with everyone's annotations combined. A corrected score is a number."""
        if not result.annotations:
            return [None] * len(self.columns)
        label = labels.combined(result.annotations)
        return [
            self._verdicts[label.verdict] if label.verdict else None,
            *(label.scores.get(labels.evaluator_of(each.field) or 0) for each in self.columns if each.bounds),
            *(labels.text_of(label, field) for field in ("tags", "note", "corrected_output")),
            ", ".join(each.person for each in result.annotations),
        ]

    def _free(self, header: str) -> str:
        """Make a header unique, since a set that was itself made from a download has columns with these headers."""
        while header.casefold() in self._taken:
            header += " (Assay)"
        return header


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()
