"""A sheet of text rows, and what every reader needs to fill one."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from core import limits
from core.answers import Attachment
from core.attachments import Spool
from core.encodings import Decoding
from core.errors import AssayError
from core.sets.sheets.folders import Folder
from core.settings import settings
from core.translations import msg

# Room beyond the limits for titles and for columns that turn out to be empty.
SPARE_ROWS = 100
SPARE_COLUMNS = 200


class SheetRow(NamedTuple):
    #: As the user sees it, from 1.
    number: int
    cells: list[str]


class Record(NamedTuple):
    #: Its line, or its place in a list, from 1.
    number: int
    #: None if it is broken.
    value: Any
    #: It is the whole file, and so may be a wrapper around the list of records.
    whole: bool = False


class Area(NamedTuple):
    """Merged cells. Rows count from 1 and columns from 0, and both ends are included."""

    top: int
    bottom: int
    left: int
    right: int


class Attached(NamedTuple):
    """A picture in a row, or a file that one of its cells names."""

    #: From 0.
    column: int
    found: Attachment | AssayError


@dataclass
class Sheet:
    """One sheet's rows of text, without the empty ones."""

    file: str
    #: Blank in a file that has no sheets.
    name: str = ""
    rows: list[SheetRow] = field(default_factory=list)
    hidden: bool = False
    #: From CSV, where a row wider than the header is a slip of quoting.
    delimited: bool = False
    #: From JSON, where the keys are the headers and no row holds them.
    keys: list[str] | None = None
    #: Rows that couldn't be read, by number.
    faults: dict[int, AssayError] = field(default_factory=dict)
    #: Why none of it could be read.
    refusal: AssayError | None = None
    #: Of a text file.
    decoding: Decoding | None = None
    merged: list[Area] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    #: From 0.
    hidden_columns: list[range] = field(default_factory=list)
    #: By row, a number whose format hides some of its digits, and how it reads.
    rounded: dict[int, tuple[str, str]] = field(default_factory=dict)
    #: By row, a number that is longer than Excel keeps.
    long_numbers: dict[int, str] = field(default_factory=dict)
    #: Once personal data is masked: how many different values of each kind were replaced.
    masked: dict[str, int] | None = None
    #: By row, in order. A picture's row may have no text, and so be none of `rows`.
    attached: dict[int, list[Attached]] = field(default_factory=dict)
    #: Holds their content.
    spool: Spool | None = field(default=None, compare=False)
    #: The workbook has pictures in a form that can't be read.
    lost_pictures: bool = False
    #: The files beside it in its zip that no cell names.
    unused_files: list[str] = field(default_factory=list)

    def add(self, number: int, cells: list[str]) -> None:
        if any(map(str.strip, cells)):
            self.rows.append(SheetRow(number, cells))
        if len(self.rows) + len(self.faults) > settings().max_cases + SPARE_ROWS:
            raise limits.refusal("max_cases", msg("Cases in a set"))

    def fill_merged(self) -> None:
        """Copy each merged cell's text into every row that it covers."""
        for first, last, column, _right in self.merged:
            start, end = (bisect_left(self.rows, number, key=lambda row: row.number) for number in (first, last + 1))
            if start < end and self.rows[start].number == first and column < len(self.rows[start].cells):
                for row in self.rows[start + 1 : end]:
                    row.cells.extend([""] * (column + 1 - len(row.cells)))
                    row.cells[column] = self.rows[start].cells[column]


@dataclass
class DecodedText:
    """The options for one reading of files, and how many bytes it has unpacked."""

    #: The names of the sheets to read, in any letter case. The others come back empty. None means all.
    only: Collection[str] = ()
    #: How many of a row's cells are headers that the caller knows. It settles the separator of a CSV.
    known_headers: Callable[[list[str]], int] = lambda cells: 0
    #: Told now and then what share of the present file has been read.
    progress: Callable[[float], None] = lambda share: None
    #: Of text files, by name. The key None stands for all others. Without one, it is detected.
    encodings: Mapping[str | None, str] = field(default_factory=dict)
    #: Give every digit of a number that its format would round.
    exact: bool = False
    unpacked_bytes: int = 0
    tabulate: Callable[[str, Iterator[Record]], Sheet] = field(kw_only=True)
    #: Takes a workbook's pictures. Without it they aren't read.
    spool: Spool | None = None
    #: Reads the files that a sheet's cells name.
    attach: Callable[[Sheet, Folder], None] = lambda sheet, folder: None

    def wants(self, name: str) -> bool:
        return not self.only or name.strip().casefold() in {wanted.strip().casefold() for wanted in self.only}

    def unpack(self, size: int) -> None:
        self.unpacked_bytes += size
        limits.check("max_unpacked_mb", self.unpacked_bytes / 2**20, msg("Megabytes in a file, unpacked"))


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def check_width(columns: int) -> None:
    if columns > settings().max_columns + SPARE_COLUMNS:
        raise limits.refusal("max_columns", msg("Custom columns in a set"))


def no_row() -> AssayError:
    stray = msg("a picture here belongs to no case. Move its top edge into its case's row, or delete it")
    return AssayError("picture_without_row", stray)
