"""Reads the pictures of an .xlsx: those over its cells, Excel's "Place in cell", and WPS's DISPIMG."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents, get_rels_path

from core import attachments
from core.answers import Attachment
from core.attachments import Spool
from core.errors import AssayError, within
from core.sets.sheets.sheet import Attached, Sheet
from core.translations import msg

#: In a workbook that Assay wrote: what starts the name of a picture, and the name of one that only shows a file.
NAMED, THUMBNAIL = "assay:", "assay-thumbnail"
#: The folder of that workbook's other attachments.
FILES = "attachments/"
EMU_A_POINT = 12_700

_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_DISPIMG = re.compile(r'DISPIMG\(\s*"([^"]+)"', re.IGNORECASE)
#: A picture that has less than this share of its first row was meant for the next one.
_SLIVER = 0.25
_LAST_ROW = 1_048_576


class Pictures:
    def __init__(self, archive: ZipFile, workbook: str, spool: Spool) -> None:
        self._archive, self._workbook, self._spool = archive, workbook, spool
        self._parts = set(archive.namelist())
        self._links: dict[str, dict[str, Any]] = {}
        self._read: dict[tuple[str, str], Attachment | AssayError] = {}

    def in_cell(self, cell: Element) -> Attachment | AssayError | None:
        """Return the picture that a cell holds, if it holds one."""
        if link := self._rich_values.get(cell.get("vm", "")):
            return self._picture(link)
        if formula := _DISPIMG.search(cell.findtext("{*}f") or cell.findtext("{*}v") or ""):
            return self._picture(self._cell_images.get(formula[1]))
        return None

    def drawings(self, sheet_part: str) -> list[str]:
        return [link.target for link in self._links_of(sheet_part).values() if link.Type.endswith("/drawing")]

    def add_floating(self, sheet: Sheet, sheet_part: str, heights: "RowHeights") -> None:
        """Give each picture that lies over the sheet to the row of its top edge, in the order in which they stand."""
        placed = []
        for part in self.drawings(sheet_part):
            for anchor in _anchors(self._xml(part)):
                row, column, offset = _place(anchor, heights)
                for picture in anchor.iterfind(".//{*}pic"):
                    if (name := _name(picture)) != THUMBNAIL:
                        own = name.removeprefix(NAMED) if name.startswith(NAMED) else ""
                        placed.append((row, column, offset, self._picture(self._blip(picture, part), own)))
        for row, column, _offset, found in sorted(placed, key=lambda each: each[:3]):
            sheet.attached.setdefault(row, []).append(Attached(column, found))
        for listed in sheet.attached.values():
            listed.sort(key=lambda each: each.column)

    def stage_files(self) -> None:
        """Hold the files that an export of Assay's carries beside its pictures. One that is refused stays missing."""
        for part in (part for part in self._parts if part.startswith(FILES)):
            self._from_part(part, "")

    def _picture(self, link: Any, name: str = "") -> Attachment | AssayError:
        if link and link.TargetMode == "External" and attachments.is_link(link.target):
            return attachments.link(link.target, "image/*")
        if link is None or link.target not in self._parts:
            absent = msg("a picture isn't in the file. Open the original in WPS or Excel, and paste it again")
            return AssayError("attachment_missing", absent)
        return self._from_part(link.target, name)

    def _from_part(self, part: str, name: str) -> Attachment | AssayError:
        if (part, name) not in self._read:
            try:
                with within(msg("Attachment")):
                    attachments.check_size(self._archive.getinfo(part).file_size)
                self._read[part, name] = self._spool.add(name, self._archive.read(part))
            except AssayError as error:
                # Its traceback would hold the picture's bytes.
                self._read[part, name] = AssayError(error.code, error.message)
        return self._read[part, name]

    def _blip(self, picture: Element, part: str) -> Any:
        ids = (blip.get(f"{_LINK}embed") or blip.get(f"{_LINK}link") for blip in picture.iterfind(".//{*}blip"))
        return self._links_of(part).get(next(ids, None) or "")

    @cached_property
    def _cell_images(self) -> dict[str, Any]:
        """Return WPS's pictures, by the ids that its formulas give."""
        part = self._part("cellImage") or "xl/cellimages.xml"
        return {_name(picture): self._blip(picture, part) for picture in self._xml(part).iterfind(".//{*}pic")}

    @cached_property
    def _rich_values(self) -> dict[str, Any]:
        """Return Excel's pictures, by a cell's `vm`, which leads through the metadata and a rich value."""
        metadata = self._xml(self._part("sheetMetadata"))
        kinds = [each.get("name") for each in metadata.iterfind("{*}metadataTypes/*")]
        blocks = metadata.findall("{*}futureMetadata[@name='XLRICHVALUE']/{*}bk")
        values = self._xml(self._part("rdRichValue")).findall("{*}rv")
        structures = self._xml(self._part("rdRichValueStructure")).findall("{*}s")
        sources = {
            "_rvRel:LocalImageIdentifier": self._listed("richValueRel", "{*}rel"),
            # The function IMAGE.
            "WebImageIdentifier": self._listed("rdRichValueWebImage", "*/{*}address"),
        }
        found = {}
        for number, block in enumerate(metadata.iterfind("{*}valueMetadata/{*}bk"), 1):
            records = (each for each in block.iterfind("{*}rc") if kinds[int(each.attrib["t"]) - 1] == "XLRICHVALUE")
            for index in (index for each in records for index in blocks[int(each.attrib["v"])].iterfind(".//{*}rvb")):
                value = values[int(index.attrib["i"])]
                for key, held in zip(structures[int(value.attrib["s"])], value.iterfind("{*}v"), strict=False):
                    if links := sources.get(key.attrib["n"]):
                        found[str(number)] = links[int(held.text or "")]
        return found

    def _listed(self, kind: str, path: str) -> list[Any]:
        part = self._part(kind)
        return [self._links_of(part).get(each.attrib[f"{_LINK}id"]) for each in self._xml(part).iterfind(path)]

    def _part(self, kind: str) -> str:
        return next(
            (link.target for link in self._links_of(self._workbook).values() if link.Type.endswith(f"/{kind}")), ""
        )

    def _xml(self, part: str) -> Element:
        return fromstring(self._archive.read(part)) if part in self._parts else Element("none")

    def _links_of(self, part: str) -> dict[str, Any]:
        if part not in self._links:
            path = get_rels_path(part)  # type: ignore[no-untyped-call]
            listed: Any = get_dependents(self._archive, path) if path in self._parts else []
            self._links[part] = {link.Id: link for link in listed}
        return self._links[part]


class RowHeights(dict[int, float]):
    """In points, by row from 1."""

    usual = 15.0

    def emu(self, row: int) -> float:
        return self.get(row, self.usual) * EMU_A_POINT


def fill_merged(sheet: Sheet) -> None:
    """Give a merged cell's pictures to every row that it covers, as its text is."""
    filled = {row.number for row in sheet.rows} if sheet.attached else set()
    known = sorted(filled.union(sheet.attached))
    for top, bottom, left, right in (area for area in sheet.merged if filled and area.bottom > area.top):
        rows = known[bisect_left(known, top) : bisect_right(known, bottom)]
        own = [each for row in rows for each in sheet.attached.get(row, ()) if left <= each.column <= right]
        for row in rows if own and filled.intersection(rows) else ():
            others = [each for each in sheet.attached.pop(row, ()) if not left <= each.column <= right]
            if listed := others + own * (row in filled):
                sheet.attached[row] = sorted(listed, key=lambda each: each.column)


def _anchors(parent: Element) -> Iterator[Element]:
    for element in parent:
        if element.tag.endswith("Anchor"):
            yield element
        elif not element.tag.endswith("}Fallback"):
            yield from _anchors(element)


def _name(picture: Element) -> str:
    return next((each.get("name", "") for each in picture.iterfind(".//{*}cNvPr")), "")


def _place(anchor: Element, heights: RowHeights) -> tuple[int, int, int]:
    """Return an anchor's row from 1, its column from 0, and how far into that column it starts."""

    def number(path: str) -> int:
        return int(anchor.findtext(path) or 0)

    def attribute(path: str, name: str) -> int:
        return next((int(each.attrib[name]) for each in anchor.iterfind(path)), 0)

    row, down = number("{*}from/{*}row") + 1, float(number("{*}from/{*}rowOff") + attribute("{*}pos", "y"))
    while down > 0 and down >= heights.emu(row) and row < _LAST_ROW:
        row, down = row + 1, down - heights.emu(row)
    left = heights.emu(row) - down
    below = attribute("{*}ext", "cy") - left
    if anchor.find("{*}to") is not None:
        rows_on = number("{*}to/{*}row") + 1 - row
        below = number("{*}to/{*}rowOff") + heights.emu(row + 1) * (rows_on > 1) if rows_on > 0 else 0
    slipped = left < _SLIVER * heights.emu(row) and below > left
    return row + slipped, number("{*}from/{*}col"), number("{*}from/{*}colOff") + attribute("{*}pos", "x")
