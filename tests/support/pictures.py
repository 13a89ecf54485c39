"""Small images, and workbooks that hold them in each of the three ways."""

import zipfile
from base64 import b64decode, b64encode
from io import BytesIO

from openpyxl.drawing.image import Image as Drawn
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor
from openpyxl.drawing.xdr import XDRPositiveSize2D
from openpyxl.utils.cell import coordinate_to_tuple
from PIL import Image

from core import attachments, sets
from tests.support.spreadsheets import workbook

PDF = b"%PDF-1.4\n%\xe2\xe3\n1 0 obj<<>>endobj\ntrailer<<>>\n%%EOF"
POINT = 12_700
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_MICROSOFT = "http://schemas.microsoft.com/office"
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def image(colour, form="PNG", size=(64, 40)):
    Image.new("RGB", size, colour).save(out := BytesIO(), form)
    return out.getvalue()


RED, GREEN, BLUE = map(image, ("red", "green", "blue"))


def data_url(data, media_type="image/png", name=None):
    return f"data:{media_type}{f';name={name}' if name else ''};base64,{b64encode(data).decode()}"


def decoded(url):
    return b64decode(url.partition(",")[2], validate=True)


def images_in(message):
    parts = [] if isinstance(message["content"], str) else message["content"]
    return [decoded(part["image_url"]["url"]) for part in parts if part["type"] == "image_url"]


def held(set_id, number=None):
    """The bytes or the URL of each attachment, by its case's query."""
    cases = sets.cases(set_id, number=number, limit=1000).cases
    return {case.query: [each.url or attachments.read(each) for each in case.attachments] for case in cases}


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def floating(path, rows, pictures, adjust=lambda sheet: None):
    """`pictures` are (cell, bytes), or with the points by which one starts below its cell's top."""

    def place(book):
        for cell, data, *down in pictures:
            row, column = coordinate_to_tuple(cell)
            corner = AnchorMarker(col=column - 1, row=row - 1, rowOff=int(POINT * sum(down)))
            book.active.add_image(
                Drawn(BytesIO(data)), OneCellAnchor(corner, XDRPositiveSize2D(48 * POINT, 30 * POINT))
            )
        adjust(book.active)

    return workbook(path, place, Cases=rows)


def _links(*links):
    listed = "".join(f'<Relationship Id="{name}" Type="{kind}" Target="{target}"/>' for name, kind, target in links)
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{listed}</Relationships>'
    )


def _in_cells(path, rows, pictures, cell_xml, parts, links):
    """Write a workbook, and put each picture's XML in place of a number in its cell."""

    def mark(book):
        for cell, _data in pictures:
            book.active[cell] = 7

    with zipfile.ZipFile(workbook(path, mark, Cases=rows)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    for number, (cell, data) in enumerate(pictures):
        marked = f'<c r="{cell}" t="n"><v>7</v></c>'
        assert marked in files["xl/worksheets/sheet1.xml"]
        files["xl/worksheets/sheet1.xml"] = files["xl/worksheets/sheet1.xml"].replace(marked, cell_xml(cell, number))
        files[f"xl/media/image{number}.png"] = data
    more = _links(*links).partition(">")[2]
    files["xl/_rels/workbook.xml.rels"] = files["xl/_rels/workbook.xml.rels"].replace("</Relationships>", more)
    return zipped(path, files | parts)


def placed_in_cells(path, rows, pictures):
    """As Excel's "Place in cell". Each list runs against the one before it, so that no step can be passed over."""
    numbers = range(len(pictures))
    back = [len(pictures) - 1 - number for number in numbers]
    blocks = "".join(f'<bk><extLst><ext><rvb xmlns="{_MICROSOFT}/r" i="{n}"/></ext></extLst></bk>' for n in back)
    parts = {
        "xl/metadata.xml": f'<metadata xmlns="{_MAIN}"><metadataTypes><metadataType name="XLDAPR"/>'
        f'<metadataType name="XLRICHVALUE"/></metadataTypes><futureMetadata name="XLRICHVALUE">{blocks}'
        "</futureMetadata><valueMetadata>"
        + "".join(f'<bk><rc t="2" v="{n}"/></bk>' for n in back)
        + "</valueMetadata></metadata>",
        "xl/richData/rdrichvaluestructure.xml": f'<rvStructures xmlns="{_MICROSOFT}/r"><s t="_localImage">'
        '<k n="CalcOrigin"/><k n="_rvRel:LocalImageIdentifier"/></s></rvStructures>',
        "xl/richData/rdrichvalue.xml": f'<rvData xmlns="{_MICROSOFT}/r">'
        + "".join(f'<rv s="0"><v>5</v><v>{n}</v></rv>' for n in back)
        + "</rvData>",
        "xl/richData/richValueRel.xml": f'<richValueRels xmlns="{_MICROSOFT}/r" xmlns:r="{_OFFICE}">'
        + "".join(f'<rel r:id="rId{n}"/>' for n in back)
        + "</richValueRels>",
        "xl/richData/_rels/richValueRel.xml.rels": _links(
            *((f"rId{n}", f"{_OFFICE}/image", f"../media/image{n}.png") for n in numbers)
        ),
    }
    links = [
        ("m", f"{_OFFICE}/sheetMetadata", "metadata.xml"),
        ("l", f"{_MICROSOFT}/2022/10/relationships/richValueRel", "richData/richValueRel.xml"),
        ("v", f"{_MICROSOFT}/2017/06/relationships/rdRichValue", "richData/rdrichvalue.xml"),
        ("s", f"{_MICROSOFT}/2017/06/relationships/rdRichValueStructure", "richData/rdrichvaluestructure.xml"),
    ]
    return _in_cells(
        path, rows, pictures, lambda cell, n: f'<c r="{cell}" t="e" vm="{n + 1}"><v>#VALUE!</v></c>', parts, links
    )


def embedded_by_wps(path, rows, pictures):
    numbers = range(len(pictures))[::-1]
    drawing = "http://schemas.openxmlformats.org/drawingml/2006"
    listed = "".join(
        f'<etc:cellImage><xdr:pic><xdr:nvPicPr><xdr:cNvPr id="2" name="ID_{n:032X}"/></xdr:nvPicPr>'
        f'<xdr:blipFill><a:blip r:embed="rId{n}"/></xdr:blipFill></xdr:pic></etc:cellImage>'
        for n in numbers
    )
    parts = {
        "xl/cellimages.xml": f'<etc:cellImages xmlns:xdr="{drawing}/spreadsheetDrawing" xmlns:a="{drawing}/main" '
        f'xmlns:r="{_OFFICE}" xmlns:etc="http://www.wps.cn/officeDocument/2017/etCustomData">{listed}</etc:cellImages>',
        "xl/_rels/cellimages.xml.rels": _links(
            *((f"rId{n}", f"{_OFFICE}/image", f"media/image{n}.png") for n in numbers)
        ),
    }

    def cell_xml(cell, number):
        formula = f"DISPIMG(&quot;ID_{number:032X}&quot;,1)"
        return f'<c r="{cell}" t="str"><f>_xlfn.{formula}</f><v>={formula}</v></c>'

    links = [("c", "http://www.wps.cn/officeDocument/2020/cellImage", "cellimages.xml")]
    return _in_cells(path, rows, pictures, cell_xml, parts, links)
