"""Matches a file's rows to the draft's cases, so that an overwrite changes only what differs."""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from core.sets.headers import EXPORTED_ID
from core.sets.shapes import SetCase

# Halving a gap between positions can't go on for ever in a float.
_SMALLEST_STEP = 1e-7


class Outline(NamedTuple):
    """A summary that identifies a stored case, so that an overwrite needn't hold the set's texts twice."""

    case_id: int
    position: float
    session_id: str | None
    turn: int | None
    query: str
    #: A digest of the reference and the cells.
    rest: bytes


def outline(case: SetCase) -> Outline:
    rest = hashlib.sha256(repr((case.reference, sorted(case.cells.items()))).encode()).digest()
    return Outline(case.case_id, case.position, case.session_id, case.turn, case.query, rest)


def exported_id(prefix: str, case_id: int) -> str:
    """Return a case's id for export. It starts with a letter, lest a spreadsheet take it for a number or date."""
    return f"k{prefix}-{case_id}"


def parsed(text: str | None) -> tuple[str, int] | None:
    found = EXPORTED_ID.fullmatch(text or "")
    return (found[1].lower(), int(found[2])) if found else None


def identified(new: Sequence[SetCase], old: Sequence[Outline], last_id: int) -> list[int]:
    """Return an id for each new case, whose `case_id` is the one that it was exported with, or 0."""
    before = {case.case_id: case for case in old}
    ids, taken = [0] * len(new), set()
    # When a row was copied in Excel, id and all, the id stays with the one that still has its query.
    for faithful in (True, False):
        for index, case in enumerate(new):
            fits = not faithful or (case.case_id in before and before[case.case_id].query == case.query)
            if case.case_id and case.case_id not in taken and fits:
                ids[index] = case.case_id
                taken.add(case.case_id)
    queries = Counter(case.query for case in old)
    alike = [case for case in old if queries[case.query] > 1]
    for key, candidates in ((_content, alike), (_place, old)):
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for stored in reversed(candidates):
            if stored.case_id not in taken:
                waiting[key(stored)].append(stored.case_id)
        for index, case in enumerate(new if waiting else ()):
            if not ids[index] and (same := waiting.get(key(case))):
                ids[index] = same.pop()
                taken.add(ids[index])
    fresh = count(max(last_id, max(taken, default=0)) + 1)
    return [case_id or next(fresh) for case_id in ids]


def _place(case: SetCase | Outline) -> Hashable:
    return case.query, case.session_id, case.turn


def _content(case: SetCase | Outline) -> Hashable:
    """Return a key that tells apart cases with the same query."""
    return _place(case), (case if isinstance(case, Outline) else outline(case)).rest


def positions(held: Sequence[float | None]) -> list[float]:
    """Return rising positions for rows that had these, or none. Most are kept, as a moved row is stored anew."""
    kept = [-1, *_longest_rise(held), len(held)]
    placed: list[float] = []
    for left, right in pairwise(kept):
        gap = right - left
        high = held[right] if right < len(held) else None
        low = placed[-1] if placed else (high - gap if high is not None else 0)
        step = 1 if high is None else (high - low) / gap
        if gap > 1 and step < _SMALLEST_STEP:
            return [float(number) for number in range(1, len(held) + 1)]
        placed += [low + step * number for number in range(1, gap)]
        if high is not None:
            placed.append(high)
    return placed


def _longest_rise(held: Sequence[float | None]) -> list[int]:
    """Return the indexes of a longest rising subsequence."""
    ends: list[float] = []
    end_indexes: list[int] = []
    previous: dict[int, int] = {}
    for index, position in enumerate(held):
        if position is not None:
            length = bisect_left(ends, position)
            previous[index] = end_indexes[length - 1] if length else -1
            ends[length : length + 1], end_indexes[length : length + 1] = [position], [index]
    rise, index = [], end_indexes[-1] if end_indexes else -1
    while index >= 0:
        rise.append(index)
        index = previous[index]
    return rise[::-1]
