"""Saves a workbook with attachments over its cells. openpyxl would hold each picture in memory, and store it anew."""

from collections.abc import Sequence
from html import escape
from io import BytesIO
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl.writer.excel import ExcelWriter

from core import attachments
from core.answers import Attachment
from core.sets.sheets.pictures import EMU_A_POINT, FILES, NAMED, THUMBNAIL
from core.settings import public_url

#: The box that a picture is fitted into, in points. A row is three points higher.
WIDTH, HEIGHT = 72, 42
#: The types that every Excel and WPS shows.
_SHOWN = {"image/png": "png", "image/jpeg": "jpeg", "image/gif": "gif"}
_GAP = 2
_SCHEMAS = "http://schemas.openxmlformats.org"
_DRAWING = (
    f'<xdr:wsDr xmlns:xdr="{_SCHEMAS}/drawingml/2006/spreadsheetDrawing" xmlns:a="{_SCHEMAS}/drawingml/2006/main"'
    f' xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships">{{}}</xdr:wsDr>'
)
_CORNER = "<xdr:col>{}</xdr:col><xdr:colOff>{}</xdr:colOff><xdr:row>{}</xdr:row><xdr:rowOff>{}</xdr:rowOff>"
# Tied to its cell at both corners, it is sorted and filtered with its row.
_ANCHOR = (
    "<xdr:twoCellAnchor><xdr:from>{start}</xdr:from><xdr:to>{end}</xdr:to><xdr:pic><xdr:nvPicPr>"
    '<xdr:cNvPr id="{number}" name="{name}" descr="{about}">{click}</xdr:cNvPr><xdr:cNvPicPr/></xdr:nvPicPr>'
    '<xdr:blipFill><a:blip r:embed="{image}"/><a:stretch><a:fillRect/></a:stretch></xdr:blipFill>'
    '<xdr:spPr><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></xdr:spPr></xdr:pic>'
    "<xdr:clientData/></xdr:twoCellAnchor>"
)


class _Placed(NamedTuple):
    #: Both from 0.
    row: int
    column: int
    #: Its place in the cell, and how many places that has.
    slot: int
    slots: int
    attachment: Attachment
    whole: bool


def column_width(pictures: int) -> int:
    """Return the width, in characters, of a column that has room for so many pictures."""
    return 2 + 14 * min(max(pictures, 1), 3)


def can_show(attached: Sequence[Attachment]) -> bool:
    """Say whether all of them can stand in a workbook as pictures."""
    return all(each.sha256 and each.media_type in _SHOWN for each in attached)


def place(sheet: Any, row: int, column: int, attached: Sequence[Attachment], *, whole: bool = False) -> None:
    """Put the images over a cell, counted from 0. Unless `whole`, they are thumbnails that link to the app."""
    images = [each for each in attached if each.is_image and each.sha256]
    sheet._images += [_Placed(row, column, slot, len(images), each, whole) for slot, each in enumerate(images)]


def save(book: Any, out: IO[bytes], files: Sequence[Attachment] = ()) -> None:
    """Save the workbook. `files` go into it unseen, for an import to find."""
    with ZipFile(out, "w", ZIP_DEFLATED, allowZip64=True) as archive:
        for each in {each.sha256: each for each in files if each.sha256}.values():
            archive.writestr(f"{FILES}{each.sha256}.bin", attachments.read(each))
        _PictureWriter(book, archive).write_data()


class _PictureWriter(ExcelWriter):
    _archive: ZipFile
    _drawings: list[Any]

    def _write_drawing(self, drawing: Any) -> None:
        self._drawings.append(drawing)
        drawing._id = len(self._drawings)
        links: dict[tuple[str, str], str] = {}
        sizes: dict[str, tuple[int, int]] = {}
        anchors = []

        def link(kind: str, target: str) -> str:
            return links.setdefault((kind, target), f"rId{len(links) + 1}")

        for number, each in enumerate(drawing.images, 2):
            attachment = each.attachment
            part = f"{attachment.sha256}.{_SHOWN[attachment.media_type] if each.whole else 'small.jpeg'}"
            if part not in sizes:
                sizes[part] = self._write_picture(part, each)
            url = public_url(f"attachments/{attachment.sha256}")
            fields = {
                "name": escape(NAMED + attachment.name if each.whole else THUMBNAIL),
                "about": escape(attachment.name),
                "click": "" if each.whole else f'<a:hlinkClick r:id="{link("hyperlink", url)}"/>',
                "image": link("image", f"../media/{part}"),
            }
            anchors.append(_ANCHOR.format(number=number, **_corners(each, sizes[part]), **fields))
        self._archive.writestr(drawing.path[1:], _DRAWING.format("".join(anchors)))
        self._archive.writestr(f"xl/drawings/_rels/drawing{drawing._id}.xml.rels", _relationships(links))
        self.manifest.append(drawing)

    def _write_picture(self, part: str, placed: _Placed) -> tuple[int, int]:
        from PIL import Image

        small = attachments.thumbnail(placed.attachment) or attachments.read(placed.attachment)
        if (path := f"xl/media/{part}") not in self._archive.NameToInfo:
            self._archive.writestr(path, attachments.read(placed.attachment) if placed.whole else small, ZIP_STORED)
        return Image.open(BytesIO(small)).size


def _corners(placed: _Placed, size: tuple[int, int]) -> dict[str, str]:
    room = min(WIDTH, 3 * WIDTH / placed.slots) - _GAP
    scale, left = min(room / size[0], HEIGHT / size[1]), _GAP + placed.slot * (room + _GAP)

    def corner(across: float, down: float) -> str:
        return _CORNER.format(placed.column, round(across * EMU_A_POINT), placed.row, round(down * EMU_A_POINT))

    return {"start": corner(left, 1), "end": corner(left + size[0] * scale, 1 + size[1] * scale)}


def _relationships(links: dict[tuple[str, str], str]) -> str:
    modes = {"hyperlink": ' TargetMode="External"', "image": ""}
    listed = (
        f'<Relationship Id="{name}" Type="{_SCHEMAS}/officeDocument/2006/relationships/{kind}"'
        f' Target="{escape(target)}"{modes[kind]}/>'
        for (kind, target), name in links.items()
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(listed)}</Relationships>'
