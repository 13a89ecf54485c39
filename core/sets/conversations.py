"""Groups imported rows into whole conversations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from core.errors import AssayError
from core.sets import headers, rules
from core.sets.parser import ParsedSheet
from core.sets.shapes import Incoming
from core.sets.times import TIME_HEADERS, in_time_order, read_time
from core.translations import msg


def arrange(sources: Sequence[ParsedSheet], existing: Mapping[str, int], rename: bool) -> dict[str, list[str]]:
    """Give every row its turn, and record a fault on those that would break a conversation.

    `existing` has the lengths of the set's own conversations. A sheet may go on with one that began elsewhere, but if
    it starts again from turn 1, two conversations share an id. Those ids are returned, each with its new names.
    """
    parts = [(source, name, cases) for source in sources for name, cases in numbered(source).items()]
    begun, used = set(existing), {*existing, *(name for _source, name, _cases in parts)}
    shared: dict[str, list[str]] = defaultdict(list)
    whole: dict[str, list[tuple[ParsedSheet, Incoming]]] = defaultdict(list)
    for source, name, cases in parts:
        begins = any(case.turn == 1 for case in cases)
        if begins and name in begun:
            free = next(new for number in count(len(shared[name]) + 2) if (new := f"{name}-{number}") not in used)
            used.add(free)
            shared[name].append(free)
            if not rename:
                taken = msg(
                    "Conversation “{session}” is already used by the set or another file. Rename it, or go on from its "
                    "last turn.",
                    session=name,
                )
                for case in cases:
                    _refuse(source, case, AssayError("turn_order_mismatch", taken))
                continue
            name = free
        if begins:
            begun.add(name)
        for case in cases:
            case.session_id = name
            whole[name].append((source, case))
    for name, turns in whole.items():
        _check(name, sorted(turns, key=lambda pair: pair[1].turn or 0), existing.get(name, 0))
    return dict(shared)


def order_by_time(source: ParsedSheet) -> None:
    """In a sheet with times and no turns, sort each conversation whose rows all have a time."""
    when = headers.among(source.headers, TIME_HEADERS)
    if not when or not source.layout or "turn" in source.layout.roles:
        return
    places: dict[str, list[int]] = defaultdict(list)
    for place, case in enumerate(source.cases):
        if case.session_id:
            places[case.session_id].append(place)
    for its in places.values():
        cases = [source.cases[place] for place in its]
        times = [time for case in cases if (time := read_time(case.cells.get(when)))]
        for place, case in zip(its, in_time_order(cases, times) if len(times) == len(its) else cases, strict=True):
            if source.cases[place] is not case:
                source.cases[place] = case
                source.reordered.append(case.row)


def numbered(source: ParsedSheet) -> dict[str, list[Incoming]]:
    """Group a sheet's rows by conversation. A row with no turn gets the one after the row before it."""
    groups: dict[str, list[Incoming]] = defaultdict(list)
    for case in source.cases:
        if case.session_id:
            before = groups[case.session_id]
            case.turn = case.turn or ((before[-1].turn or 0) + 1 if before else 1)
            before.append(case)
    return groups


def _check(name: str, turns: list[tuple[ParsedSheet, Incoming]], last: int) -> None:
    """Check a conversation's turns. Those before the first fault can be imported, and none after it."""
    broken = False
    for source, case in turns:
        if broken:
            later = msg("An earlier turn of conversation “{session}” has a fault.", session=name)
            _refuse(source, case, AssayError("earlier_turn_invalid", later))
        else:
            last += 1
            try:
                rules.check_turn(name, case.turn or 0, last)
            except AssayError as error:
                _refuse(source, case, error)
        broken = not case.valid


def _refuse(source: ParsedSheet, case: Incoming, error: AssayError) -> None:
    if case.valid:
        source.fault(case.row, error)
    case.valid = False
