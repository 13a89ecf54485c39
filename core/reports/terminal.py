"""The report as plain text."""

import re
from unicodedata import east_asian_width

from core.reports import phrases, sections
from core.reports.report import report
from core.reports.tables import Table, shown

# A name could otherwise move the cursor or change the colours.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECTIONS = (
    sections.pass_rates,
    sections.other_rates,
    sections.agreement,
    sections.evaluators,
    sections.retrieval,
    sections.labels,
    sections.measures,
    sections.conversations,
    sections.repeats,
    sections.scenarios,
    sections.pairwise,
)


def as_text(task_id: int) -> str:
    found = report(task_id)
    lines = [found.task.name, phrases.partial_note(found), *phrases.headline(found)]
    for each in found.comparisons:
        if each.difference.pairs:
            detail = [phrases.changes(each.difference, found.nouns), phrases.size_advice(each.difference, found.nouns)]
            lines.append(f"{found.names[each.variant]}: {phrases.joined(detail)}")
    late = [str(each.message) for each in [found.task.clock_warning] if each]
    blocks = ["\n".join(filter(None, [*lines, phrases.joined(phrases.notes(found))]))]
    more = (sections.against_previous, sections.speed, sections.errors, sections.usage)
    blocks += map(_table, sections.tables(found, (*_SECTIONS, *more)))
    return _CONTROLS.sub("\ufffd", "\n\n".join(blocks + late))


def _table(table: Table) -> str:
    rows = [[column.header for column in table.columns]]
    rows += [
        [shown(cell.value, column.kind) for cell, column in zip(row, table.columns, strict=True)] for row in table.cells
    ]
    widths = [max(map(_width, texts)) for texts in zip(*rows, strict=True)]

    def line(texts: list[str]) -> str:
        padded = (
            text + " " * (width - _width(text)) if column.kind == "text" else " " * (width - _width(text)) + text
            for text, width, column in zip(texts, widths, table.columns, strict=True)
        )
        return f"  {'  '.join(padded)}".rstrip()

    return "\n".join([table.title, *map(line, rows), *(f"  {note}" for note in table.notes if table.folded)])


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
