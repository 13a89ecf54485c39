"""The uploader's own part of a cell that was downloaded with everyone's notes or tags in it."""

import re
import unicodedata
from collections.abc import Sequence

from core.annotation import labels
from core.annotation.shapes import Annotation

# Between these is what a spreadsheet can't hold, or saves in its own way.
_WORD = re.compile(r"[^\s\x00-\x1f\ufffd-\uffff]+")
_JOINTS = ",;.:，；。：、/|"
#: A Chinese note of this many characters is taken for itself even where the next words follow with no comma.
LONG_ENOUGH = 4


def flat(text: str) -> str:
    """Return the text without what a spreadsheet may change."""
    return " ".join(_WORD.findall(text))


def tags(cell: str, downloaded: Sequence[Annotation], person: str) -> str:
    own = {tag for each in downloaded if each.person == person for tag in each.label.tags}
    others = {tag for each in downloaded for tag in each.label.tags} - own
    return ", ".join(tag for tag in labels.split(cell) if tag not in others)


def note(cell: str, downloaded: Sequence[Annotation], person: str) -> str:
    """Remove each note of someone else's that still stands whole. One that was reworded is the uploader's."""
    noted = [each for each in downloaded if each.label.note]
    for each in noted:
        signed = f"{each.person}: " if len(noted) > 1 else ""
        if each.person != person:
            cell = _without(cell, flat(f"{signed}{each.label.note}"))
    return re.sub(f"(?m)^{re.escape(person)}: ", "", cell, count=1) if len(noted) > 1 else cell


def _without(cell: str, theirs: str) -> str:
    text = flat(cell)
    #: Where each character of `text` stands in the cell.
    places = [place for word in _WORD.finditer(cell) for place in range(word.start(), word.end() + 1)]
    found = text.find(theirs) if theirs else -1
    while found >= 0:
        start, end = places[found], places[found + len(theirs) - 1] + 1
        gap = places[max(found - 2, 0)]
        before = cell[gap:start].rstrip(" \u3000")[-1:]
        if _is_break(before) and (_is_break(cell[end : end + 1]) or _is_break(theirs[-1]) or _runs_on(theirs)):
            parts = (cell[:start].strip(), cell[end:].strip().lstrip(_JOINTS).strip())
            return "\n".join(filter(None, parts))
        found = text.find(theirs, found + len(theirs))
    return cell


def _is_break(character: str) -> bool:
    return not character.isalnum()


def _runs_on(theirs: str) -> bool:
    return len(theirs) >= LONG_ENOUGH and unicodedata.east_asian_width(theirs[-1]) == "W"
