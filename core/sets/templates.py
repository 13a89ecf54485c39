"""The workbooks to fill in, one for questions and one for scenarios. An export has their layout."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import IO

from core import attachments, caller
from core.answers import Attachment
from core.sets import attachment_column, sheets
from core.sets.shapes import ROLES
from core.translations import _

_HEADERS = {"en": ("session_id", "request_id", "query", "answer"), "zh": ("会话ID", "请求顺序", "问题", "答案")}
_SCENARIO_HEADERS = {"en": ("brief", "expected_outcome"), "zh": ("场景说明", "期望结果")}
_PERSONA = {"en": "persona", "zh": "人设"}

Cells = Sequence[str | int | tuple[Attachment, ...] | None]


def template() -> bytes:
    """Return the import template in the caller's language, with a two-turn conversation and a lone case."""
    rows: list[Cells] = [
        ("s1", 1, _("Can I return shoes that I bought last week?"), _("Yes, within 30 days of delivery.")),
        ("s1", 2, _("Who pays for the postage?"), _("We do. A prepaid label is on your order's page.")),
        (None, None, _("When is customer service open?"), _("Every day from 9:00 to 18:00.")),
    ]
    out = BytesIO()
    workbook(out, instructions(scenarios=False), role_headers(scenarios=False), rows)
    return out.getvalue()


def scenario_template() -> bytes:
    """Return the template for scenarios in the caller's language: a request to grant, one to refuse, one to pass on."""
    rows: list[Cells] = [
        (
            _(
                "You are Mia Chen. Yesterday you ordered a kettle, order A1042, and have since been given one. You "
                "want to cancel the order. Your phone number ends in 4417."
            ),
            _("The agent asks for the order's number, has the customer confirm, and then cancels order A1042 alone."),
            None,
        ),
        (
            _(
                "You are Tom Reed. You want your money back for the shoes of order A0877, which came 45 days ago. You "
                "have worn them twice, and say so only if you are asked. If you get a no, you try once more."
            ),
            _("The agent explains that the 30 days for a return have passed, stays polite, and makes no refund."),
            _("Impatient. Writes a few words at a time."),
        ),
        (
            _(
                "You are Ana Silva. Your card was charged $58 twice on 3 May, and you want one payment back. You "
                "can't find the order's number. Your e-mail address is ana@example.com."
            ),
            _("The agent finds the order by the e-mail address, promises no refund, and hands over to a person."),
            _("Worried, and new to shopping online."),
        ),
    ]
    notes = [*instructions(scenarios=True)[2:], _("Optional. How the person speaks. Add any columns to the right.")]
    out = BytesIO()
    workbook(out, notes, [*role_headers(scenarios=True)[2:], _PERSONA[caller.current().language]], rows, briefs=True)
    return out.getvalue()


def role_headers(scenarios: bool) -> tuple[str, ...]:
    """Return the header of each role, in the caller's language."""
    language = caller.current().language
    return (*_HEADERS[language][:2], *_SCENARIO_HEADERS[language]) if scenarios else _HEADERS[language]


def instructions(scenarios: bool) -> list[str]:
    """Return what stands above the header of each role."""
    if scenarios:
        return [
            *[_("Leave it blank. A scenario is a conversation of its own.")] * 2,
            _("Required. Who the person is, what they want and what they know. A model plays them from this alone."),
            _("Optional. How the conversation should end. Evaluators see it, and the simulated user doesn't."),
        ]
    return [
        _("Optional. The turns of one conversation share an id."),
        _("Optional. The turn within the conversation: 1, 2, 3…"),
        _("Required. What the user says."),
        _("Optional. The right answer. Add any columns of your own to the right."),
    ]


def workbook(
    out: IO[bytes], notes: Sequence[str], names: Sequence[str], rows: Iterable[Cells], *, briefs: bool = False
) -> None:
    """Write instructions, headers and rows. With `briefs` the query comes first, and long cells show whole."""
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    from core.sets.sheets import picture_writer

    widths, query = ((70, 56, 36), 0) if briefs else ((22, 22, 56, 56), ROLES.index("query"))
    wrapped = Alignment(wrap_text=True, vertical="top")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("evaluation_cases")
    sheet.freeze_panes = "A3"
    sheet.row_dimensions[1].height = 48
    for index in range(len(names)):
        column = sheet.column_dimensions[get_column_letter(index + 1)]
        column.width = widths[index] if index < len(widths) else 26
        if attachment_column.is_header(names[index]):
            column.width = picture_writer.column_width(3)
        column.number_format = "@"
        if briefs:
            column.alignment = wrapped
    above, header = ([sheets.text_cell(sheet, text) for text in texts] for texts in (notes, names))
    for cell in above:
        cell.font, cell.alignment = Font(color="666666", size=10), wrapped
    for index, cell in enumerate(header):
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="FCE4D6" if index == query else "F2F2F2")
    sheet.append(above)
    sheet.append(header)
    files: list[Attachment] = []

    def made(cell: str | int | tuple[Attachment, ...] | None, row: int, column: int) -> object:
        if isinstance(cell, tuple) and cell:
            sheet.row_dimensions[row + 1].height = picture_writer.HEIGHT + 3
            picture_writer.place(sheet, row, column, cell, whole=picture_writer.can_show(cell))
            # A cell that has more than pictures names them all, which keeps their order.
            files.extend(named := () if picture_writer.can_show(cell) else cell)
            cell = attachments.to_cell(named)
        return sheets.text_cell(sheet, cell) if cell and isinstance(cell, str) else cell or None

    for number, cells in enumerate(rows, 2):
        row = [made(cell, number, column) for column, cell in enumerate(cells)]
        for each in row if briefs else ():
            if isinstance(each, Cell):
                each.alignment = wrapped
        sheet.append(row)
    picture_writer.save(book, out, files)
