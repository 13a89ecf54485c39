"""Finds the rows of a sheet that are no cases: code fences, section headings, totals and notes.

A row is left out only where the file's structure proves it. One that merely looks the part is pointed out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from core.sets.headers import Layout
from core.sets.sheets import FENCE, Sheet, SheetRow
from core.text import folded

_FIGURE = (
    r"(?:grand |sub-?|overall )?(?:totals?|sum|average|avg\.?|mean|median|overall|summary"
    r"|accuracy|(?:pass|success) rate)(?: (?:score|cases|count|rows))?"
    r"|合计|总计|小计|共计|汇总|统计|总分|总数|均值|均分|中位数|合計|總計|小計"
    r"|\w{0,4}平均\w{0,3}|\w{0,4}(?:通过|准确|正确|合格)率"
)
_TOTAL = re.compile(rf"(?:{_FIGURE}) ?(?:\(.*\))?(?::.*|[ =]*[\d.,%/]+ ?\w{{0,5}})?|共 ?\d+ ?[条题个行].{{0,6}}")
_NOTE = re.compile(
    r"[*※(]* ?(?:notes?|remarks?|comments?|source|conclusion"
    r"|(?:tested|prepared|reviewed|exported|generated) (?:by|on|at)"
    r"|备注|注|注意|说明|结论|总结|数据来源|(?:制表|填表|测试|评测|审核|导出)(?:人|人员|日期|时间)) ?\d?(?::|$)"
)
_HEADING = re.compile(
    r"[一二三四五六七八九十]+[、.]|\([一二三四五六七八九十]+\)|第.{1,3}(?:部分|章|节|类|组)"
    r"|(?:part|section|chapter|category) \w{1,4}\b"
    r"|[-=*#_—]{2}|# |【.*】$|\[.*\]$|.{1,12}(?:类|类问题|相关|:)$"
)
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z_ ]{1,29}\d?")
_LONGEST_LABEL = 60
_LONGEST_FOOTER = 12


def left_out(sheet: Sheet, layout: Layout) -> list[int]:
    """List the rows to leave out: code fences, the prose outside them, and single cells merged across columns."""
    if layout.header_row is None:
        return []
    named = {*layout.roles.values(), *(index for index in layout.custom if index not in layout.unnamed)}
    banners = {
        area.top
        for area in sheet.merged
        if area.right > area.left and sum(area.left <= index <= area.right for index in named) > 1
    }
    above = (row for row in sheet.rows if row.number < layout.header_row)
    fenced = inside = sum(map(_is_fence, above)) % 2 == 1
    found = []
    for row in sheet.rows:
        if row.number <= layout.last_header_row:
            continue
        if _is_fence(row) and layout.id_column is None:
            inside = not inside
            found.append(row.number)
        elif (fenced and not inside) or (row.number in banners and len(_filled(row)) == 1):
            found.append(row.number)
    return found


def suspects(rows: Sequence[SheetRow], layout: Layout) -> list[int]:
    """List the rows that are read as cases but look like a heading, a total or a note."""
    if layout.header_row is None or not rows:
        return []
    query, widths = layout.roles["query"], [len(_filled(row)) for row in rows]
    usual = max(Counter(widths).most_common(), key=lambda pair: (pair[1], pair[0]))[0]
    widest, found = max(widths), set(_footer(rows, widths, usual))
    for place, (row, width) in enumerate(zip(rows, widths, strict=True)):
        asked = row.cells[query].rstrip()
        if asked.endswith(("?", "？")):
            continue
        near_end = place >= len(rows) - _LONGEST_FOOTER
        if width == 1 or near_end or len(asked) < 12:
            label, first = folded(asked[:_LONGEST_LABEL]), folded(_filled(row)[0][:_LONGEST_LABEL])
            total = _TOTAL.fullmatch(label) or (width < usual and _TOTAL.fullmatch(first))
            note = near_end and (width < usual or width <= 2) and (_NOTE.match(label) or _NOTE.match(first))
            heading = width == 1 and (usual > 2 or (widest > 1 and _HEADING.match(label)))
            if total or note or heading:
                found.add(row.number)
    if _is_second_header(rows[0], layout):
        found.add(rows[0].number)
    return sorted(found)


def _footer(rows: Sequence[SheetRow], widths: Sequence[int], usual: int) -> Iterator[int]:
    """Yield the few rows under a gap at the end of a table, if they are all emptier than its usual rows."""
    start = max(len(rows) - _LONGEST_FOOTER, len(rows) // 2, 1)
    for place, (before, row) in enumerate(pairwise(rows[start - 1 :]), start):
        if row.number > before.number + 1 and max(widths[place:]) < usual:
            yield from (each.number for each in rows[place:] if not _filled(each)[0].endswith(("?", "？")))
            return


def _is_second_header(row: SheetRow, layout: Layout) -> bool:
    """Return whether a row names a role in that role's column, or has English names under Chinese headers."""
    cells = _filled(row)
    for role, index in layout.roles.items():
        if index < len(row.cells) and layout.role_of(row.cells[index]) == role:
            return True
    return (
        len(set(cells)) == len(cells) >= max(len(layout.roles) + len(layout.custom), 4)
        and all(map(_IDENTIFIER.fullmatch, cells))
        and not layout.headers[layout.roles["query"]].isascii()
    )


def _is_fence(row: SheetRow) -> bool:
    return bool(FENCE.fullmatch(row.cells[0])) and len(_filled(row)) == 1


def _filled(row: SheetRow) -> list[str]:
    return [cell for cell in row.cells if cell and not cell.isspace()]
