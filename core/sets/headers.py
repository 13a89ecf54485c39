"""Finds a sheet's header row, and what each of its columns is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise, zip_longest

from core.errors import AssayError
from core.sets import sheets
from core.sets.columns import RESERVED, free_header, header_key, tidy
from core.sets.shapes import RECORDED_OUTPUT, ROLES
from core.sets.sheets import Sheet, SheetRow, column_letters
from core.translations import msg

#: In order of preference.
ALIASES = {
    "session_id": ("session_id", "会话ID", "对话ID", "会话编号", "对话编号"),
    "turn": ("request_id", "turn_order", "turn", "请求顺序", "轮次"),
    "query": ("query", "问题", "question", "input", "用户问题", "客户问题", "输入", "user_input", "prompt"),
    "reference": (
        *("reference", "reference_output", "expected_output", "参考答案", "标准答案", "标准回复", "期望答案"),
        *("ground_truth", "gold_answer", "expected", "answer", "答案"),
    ),
}
#: The headers of a sheet of scenarios. They count only where no header above names the query, since beside a question
#: a column such as 场景 is a category.
SCENARIO_ALIASES = {
    "query": (
        *("brief", "场景说明", "scenario_description", "场景描述", "scenario", "场景"),
        *("user_goal", "用户目标", "goal", "目标"),
    ),
    "reference": (
        *("expected_outcome", "期望结果", "right_outcome", "正确结果", "expected_result", "预期结果"),
        *("success_criteria", "成功标准", "outcome"),
    ),
}
#: As often the agent's answer as the right one.
DOUBTFUL = "回答"
ID_HEADERS = ("assay_case_id", "case_id")
EXPORTED_ID = re.compile(r"k([0-9a-f]{8})-([1-9]\d{0,8})", re.IGNORECASE)
SEARCHED_ROWS = 30

_HALVES = re.compile(r"([^()]+)\(([^()]+)\)|([^/\n]+)[/\n]([^/\n]+)")
_LONGEST_HEADER = 100
_DEEPEST_HEADER = 3


@dataclass(frozen=True)
class Layout:
    #: None in JSON, whose keys are its headers.
    header_row: int | None
    #: Of every column. One without a header is named by its letter.
    headers: list[str]
    #: The column, from 0, of each role that has one.
    roles: dict[str, int]
    #: The columns that are kept beside those, with the name that each gets.
    custom: dict[int, str]
    #: In a file that Assay exported, the column of case ids.
    id_column: int | None
    #: The cases start under this row, which is a later one than `header_row` where headers are grouped.
    last_header_row: int = 0
    #: The columns that have no header.
    unnamed: frozenset[int] = frozenset()
    #: The column that is also kept as the recorded output.
    recorded: int | None = None

    @property
    def kept(self) -> list[tuple[int, str]]:
        """List the set's custom columns that it gives: where each is read from, and its name."""
        return [*self.custom.items(), *([] if self.recorded is None else [(self.recorded, RECORDED_OUTPUT)])]

    @property
    def scenarios(self) -> bool:
        """Return whether the query's header says that the cases are scenarios."""
        header = self.headers[self.roles["query"]] if "query" in self.roles else ""
        return not alias(header) and scenario_role(header) == "query"

    def role_of(self, text: str) -> str | None:
        """Return the role that this text would name as a header of this sheet."""
        if known := alias(text):
            return known[0]
        return scenario_role(text) if self.scenarios else None


@lru_cache(4096)
def squeezed(header: str) -> str:
    """Normalise a header, so that `Session ID`, `session_id` and `sessionId` are the same."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", header_key(header)).strip("*:")


def among(given: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the header that has the first of these names, however it is spelled."""
    spelled = {squeezed(header): header for header in given}
    return next((spelled[key] for key in map(squeezed, names) if key in spelled), None)


_RANKS, _SCENARIO_RANKS = (
    {squeezed(name): (role, rank) for role, names in aliases.items() for rank, name in enumerate(names)}
    for aliases in (ALIASES, SCENARIO_ALIASES)
)


def alias(header: str, ranks: Mapping[str, tuple[str, int]] = _RANKS) -> tuple[str, bool, int] | None:
    """Return the role that a header names, whether only half of it does, and its rank among the role's aliases."""
    if len(header) > _LONGEST_HEADER:
        return None
    if whole := ranks.get(squeezed(header)):
        return whole[0], False, whole[1]
    if halves := _HALVES.fullmatch(header_key(header)):
        found = [known for half in halves.groups() if half and (known := ranks.get(squeezed(half)))]
        # `input/output` is no bilingual header, so without brackets both halves must agree.
        agree = len(found) == 2 and found[0][0] == found[1][0]
        if agree or (found and halves[1]):
            return found[0][0], not agree, found[0][1]
    return None


def scenario_role(header: str) -> str | None:
    return known[0] if (known := alias(header, _SCENARIO_RANKS)) else None


def misspelling(header: str, found: Layout) -> str | None:
    """Return the alias that a header nearly matches, among the roles that have no column."""
    aliases = [*ALIASES.items(), *(SCENARIO_ALIASES.items() if found.scenarios else ())]
    wanted = {squeezed(name): name for role, names in aliases if role not in found.roles for name in names}
    typed = squeezed(header[:_LONGEST_HEADER])
    near = get_close_matches(typed, [name for name in wanted if name[0] == typed[:1]], 1, 0.85)
    return next((wanted[name] for name in (*near, f"{typed}id") if name in wanted and not alias(header)), None)


def roles_in(cells: list[str], mapping: Mapping[str, str | None]) -> dict[str, tuple[int, bool]]:
    """Return each role's column and whether the match is whole. `mapping` gives a role a header, or None for none."""
    roles: dict[str, tuple[int, bool]] = {}
    for role, wanted in mapping.items():
        exact = [index for index, cell in enumerate(cells) if tidy(cell) == wanted]
        near = [index for index, cell in enumerate(cells) if wanted and squeezed(cell) == squeezed(wanted)]
        if exact or near:
            roles[role] = ((exact or near)[0], True)
    # An export spells the roles by their own names when one of its custom columns has an alias for a header.
    own = set(ROLES) <= set(cells)
    matches = [(found, index) for index, cell in enumerate(cells) if (found := alias(cell))]
    for (role, half, _rank), index in sorted(matches, key=lambda m: (own and cells[m[1]] not in ROLES, m[0][1:])):
        declined = role in mapping and mapping[role] is None
        if role not in roles and not declined and all(index != taken for taken, _whole in roles.values()):
            roles[role] = (index, not half)
    return roles


def scenario_roles(cells: list[str], mapping: Mapping[str, str | None]) -> dict[str, str]:
    """Return the headers that a row of scenarios' headers gives to the roles that have no column."""
    taken = {role: index for role, (index, _whole) in roles_in(cells, mapping).items()}
    matches = [(known, index) for index, cell in enumerate(cells) if (known := alias(cell, _SCENARIO_RANKS))]
    found: dict[str, str] = {}
    for (role, _half, _rank), index in sorted(matches, key=lambda match: match[0][1:]):
        if role not in taken and index not in taken.values() and mapping.get(role, "") is not None:
            found.setdefault(role, tidy(cells[index]))
    return found if "query" in found else {}


def scenario_layout(sheet: Sheet, mapping: Mapping[str, str | None], header_row: int | None = None) -> Layout | None:
    """Lay out a sheet in which `layout` finds no query, if it has the headers of scenarios."""
    if sheet.keys is not None:
        rows = [SheetRow(0, sheet.keys)]
    else:
        rows = sheet.rows[:SEARCHED_ROWS] if header_row is None else [_header(sheet, mapping, header_row)]

    def fit(row: SheetRow) -> tuple[int, bool, int]:
        # A title or an instruction above the header names fewer roles, names one by half, or is narrower.
        named = scenario_roles(row.cells, mapping)
        return len(named), squeezed(named.get("query", "")) in _SCENARIO_RANKS, _filled(row)

    best = max(rows, key=fit)
    named = scenario_roles(best.cells, mapping)
    return layout(sheet, {**mapping, **named}, best.number) if named else None


def layout(sheet: Sheet, mapping: Mapping[str, str | None], header_row: int | None = None) -> Layout:
    if sheet.keys is not None:
        number, last, given, rows = None, 0, sheet.keys, sheet.rows
    else:
        top = _header(sheet, mapping, header_row)
        number, (last, given) = top.number, _with_subheaders(sheet, top, mapping)
        rows = [row for row in sheet.rows if row.number > last]
    width = max((len(row.cells) for row in rows), default=0) if not sheet.delimited else 0
    given = given + [""] * (width - len(given))
    id_column = _id_column(given, rows)
    if sheet.delimited and id_column is not None:
        given = [sheets.unguarded(header) for header in given]
    headers = [tidy(header) or f"Column {column_letters(index)}" for index, header in enumerate(given)]
    spelled = [header if header.strip() else headers[index] for index, header in enumerate(given)]
    roles = {role: index for role, (index, _whole) in roles_in(spelled, mapping).items()}
    if "session_id" not in roles and "turn" not in mapping:
        # With no sessions it is no turn: a log's `request_id`, say.
        roles.pop("turn", None)
    custom: dict[int, str] = {}
    taken = set(RESERVED)
    for index, header in enumerate(headers):
        if index == id_column or index in roles.values():
            continue
        if given[index].strip() or any(index < len(row.cells) and row.cells[index].strip() for row in rows):
            custom[index] = free_header(header, taken)
            taken.add(header_key(custom[index]))
            if len(custom) > 1000:
                break
    unnamed = frozenset(index for index, header in enumerate(given) if not header.strip())
    return Layout(number, headers, roles, custom, id_column, last, unnamed)


def repeats_header(cells: list[str], found: Layout) -> bool:
    """Return whether a row repeats the header, as where tables were pasted together, or in another language."""
    roles = found.roles
    if found.header_row is None or found.id_column is not None or len(roles) < 2:
        return False
    return all(found.role_of(cells[index]) == role for role, index in roles.items())


def _header(sheet: Sheet, mapping: Mapping[str, str | None], chosen: int | None) -> SheetRow:
    top = sheet.rows[:SEARCHED_ROWS]
    if chosen is not None:
        for row in sheet.rows:
            if row.number == chosen:
                return row
        raise AssayError("no_header", msg("Row {row} is empty, so it can't be the header.", row=chosen))
    best, best_score = None, 0
    for row in top:
        roles = roles_in(row.cells, mapping)
        if "query" in roles:
            # Instructions above a header match by half at most: `问题（必填）`.
            score = sum(2 if whole else 1 for _index, whole in roles.values())
            if score > best_score:
                best, best_score = row, score
            if roles["query"][1] and _filled(row) > 1:
                break
    widest = max(map(_filled, top))
    return best or next(row for row in top if _filled(row) * 2 > widest)


def _with_subheaders(sheet: Sheet, top: SheetRow, mapping: Mapping[str, str | None]) -> SheetRow:
    """Return the header's last row, with each column named by its group and its own header: `Tags / Level 1`."""
    header, upper = top, top
    for row in (row for row in sheet.rows[: SEARCHED_ROWS + _DEEPEST_HEADER] if row.number > top.number):
        if row.number != upper.number + 1 or row.number >= top.number + _DEEPEST_HEADER:
            break
        if not _is_subheader(sheet, header, row, mapping):
            break
        header, upper = SheetRow(row.number, _joined(header.cells, upper.cells, row.cells, mapping)), row
    return header


def _is_subheader(sheet: Sheet, header: SheetRow, row: SheetRow, mapping: Mapping[str, str | None]) -> bool:
    """Return whether a row is a subheader: header cells merge down into it, or it divides a multi-column header."""
    merged_down = [area for area in sheet.merged if area.top <= header.number < area.bottom]
    if "query" not in (roles := roles_in(header.cells, mapping)):
        return any(area.bottom < header.number + _DEEPEST_HEADER for area in merged_down)
    query = roles["query"][0]
    if any(area.left == query for area in merged_down):
        return True
    pairs = list(zip_longest(map(str.strip, header.cells), map(str.strip, row.cells), fillvalue=""))
    divides = any(all(left) and own and not group for left, (group, own) in pairwise(pairs))
    # In a CSV, cells that were merged down have left blanks.
    return divides and (not pairs[query][1] or roles_in(row.cells, mapping).get("query", (0, False))[1])


def _joined(names: list[str], upper: list[str], lower: list[str], mapping: Mapping[str, str | None]) -> list[str]:
    """Join a subheader row to the header. A role's header stays as it is, in either row, to keep its role."""
    lower_roles = {
        role: index for role, (index, _whole) in roles_in(lower, mapping).items() if lower.count(lower[index]) == 1
    }
    upper_roles = {index for role, (index, _whole) in roles_in(names, mapping).items() if role not in lower_roles}
    joined, group = [], ""
    for index, (name, above, own) in enumerate(zip_longest(names, upper, lower, fillvalue="")):
        group = name if name.strip() or not own.strip() else group
        if not own.strip() or own == above or index in upper_roles:
            joined.append(name)
        else:
            joined.append(own if index in lower_roles.values() or not group.strip() else f"{tidy(group)} / {tidy(own)}")
        group = "" if own == above else group
    return joined


def _filled(row: SheetRow) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def _id_column(headers: list[str], rows: list[SheetRow]) -> int | None:
    """Find the column of exported case ids. A user's own `case_id` column is an ordinary custom column."""
    for index, header in enumerate(headers):
        values = (row.cells[index].strip() for row in rows if index < len(row.cells))
        if header_key(header) in ID_HEADERS and any(map(EXPORTED_ID.fullmatch, values)):
            return index
    return None
