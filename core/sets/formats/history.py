"""Puts a log's entries together as conversations, in order of time, with each turn once."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from core.answers import Attachment
from core.sets.formats.shapes import Findings
from core.sets.times import in_time_order
from core.translations import msg

Cells = tuple[tuple[str, str], ...]

_RESENT = msg("History that a request sent again is counted once.")
_REPLACED = msg("A query was answered again. The later answer is kept.")
_BRANCHED = msg("A request's history differs from the turns before it, as after an edit. Its turn is put after them.")


class FlatTurn(NamedTuple):
    """A turn as text, which takes less memory and can be shared by the requests that send it again."""

    query: str
    reference: str | None
    output: str | None
    tool_calls: str | None
    context: str | None
    latency_ms: float | None
    tokens: int | None
    system_prompt: str | None
    timestamp: str | None
    feedback: str | None
    calls: int
    unfinished: bool
    fields: Cells
    attachments: tuple[Attachment, ...]

    @property
    def waits(self) -> bool:
        """Say whether its answer, or the end of it, may be in a later request."""
        return self.output is None or self.unfinished


class FlatEntry(NamedTuple):
    line: int
    turns: tuple[FlatTurn, ...]
    session_id: str | None
    name: str | None
    time: datetime | None
    request: bool
    fields: Cells
    #: Entries with no session id are of one conversation only if this is equal.
    whose: Hashable


#: Each turn with the entry that gave it.
Thread = list[tuple[FlatTurn, FlatEntry]]


def threads(entries: Sequence[FlatEntry], findings: Findings) -> list[Thread]:
    """Return the conversations: oldest first, or without times in the file's order."""
    sessions: dict[str | None, list[FlatEntry]] = defaultdict(list)
    for entry in entries:
        sessions[entry.session_id].append(entry)
    found = list(_linked(sessions.pop(None, []), findings))
    for listed in sessions.values():
        found.append([])
        for entry in _ordered(listed):
            _extend(found[-1], entry, findings)
    found.sort(key=lambda thread: thread[0][1].line)
    times = [time for thread in found if (time := thread[0][1].time)]
    return in_time_order(found, times) if len(times) == len(found) else found


def _progress(entry: FlatEntry) -> tuple[int, int, bool]:
    return len(entry.turns), entry.turns[-1].calls, not entry.turns[-1].waits


def _ordered(entries: list[FlatEntry]) -> list[FlatEntry]:
    times = [entry.time for entry in entries if entry.time]
    if len(times) == len(entries) and len(set(times)) > 1:
        return in_time_order(entries, times)
    first, last = entries[0], entries[-1]
    backwards = _progress(last) < _progress(first) and last.turns[0].query == first.turns[0].query
    return entries[::-1] if backwards else entries


def _linked(entries: list[FlatEntry], findings: Findings) -> Iterator[Thread]:
    """Yield the conversations of entries that name no session. One goes on from another that is all of its history."""

    def key(entry: FlatEntry, turns: Sequence[FlatTurn], waits: bool) -> int:
        said = [(turn.query, (turn.output or "").strip()) for turn in turns]
        return hash((entry.whose, *said[:-1], said[-1][0] if waits else said[-1]))

    ends: dict[int, list[Thread]] = {}
    entries = sorted(entries, key=_progress)
    if all(entry.time for entry in entries):
        entries.sort(key=lambda entry: entry.time or 0)
    for entry in entries:
        history, last = entry.turns[:-1], entry.turns[-1]
        options = [ends.get(key(entry, history, waits)) for waits in (False, True) if history]
        if (same := ends.get(key(entry, entry.turns, True))) and _goes_on(same[-1][-1][0], last) and last.calls:
            options.insert(0, same)
        thread = next((waiting.pop() for waiting in options if waiting), None)
        if thread is None:
            yield (thread := [])
        _extend(thread, entry, findings)
        ends.setdefault(key(entry, entry.turns, last.waits), []).append(thread)


def _goes_on(known: FlatTurn, turn: FlatTurn) -> bool:
    """Say whether a turn is a known one, further on."""
    further = (turn.calls, not turn.waits) > (known.calls, False)
    return known.waits and known.query == turn.query and further


def _extend(thread: Thread, entry: FlatEntry, findings: Findings) -> None:
    findings.line, turns = entry.line, entry.turns
    shared = _overlap(thread, turns)
    for place, turn in enumerate(turns[:shared], len(thread) - shared):
        known, source = thread[place]
        own = place == len(thread) - 1 and shared == len(turns)
        if own and known.unfinished and _goes_on(known, turn):
            sums = {name: _sum(known, turn, name) for name in ("latency_ms", "tokens")}
            thread[place] = turn._replace(timestamp=known.timestamp, **sums), source  # type: ignore[arg-type]
        elif own and turn.output is not None:
            if known.output not in (None, turn.output):
                findings.note("answer_replaced", _REPLACED)
            thread[place] = turn, entry
        elif known.waits and turn.output is not None:
            answer = {name: getattr(turn, name) for name in ("output", "tool_calls", "calls", "unfinished")}
            thread[place] = known._replace(**answer), source
    if thread and not shared and len(turns) > 1:
        pairs = zip(thread, turns[:-1], strict=False)
        shared = next((place for place, (known, turn) in enumerate(pairs) if not _same(known[0], turn)), None)  # type: ignore[assignment]
        shared = len(turns) - 1 if entry.request or shared is None else shared
        if shared:
            findings.note("history_differs", _BRANCHED)
    elif shared:
        findings.note("history_resent", _RESENT)
    thread += [(turn, entry) for turn in turns[shared:]]


def _sum(known: FlatTurn, turn: FlatTurn, name: str) -> float | None:
    parts = getattr(known, name), getattr(turn, name)
    return None if None in parts else sum(parts)


def _overlap(thread: Thread, turns: Sequence[FlatTurn]) -> int:
    """Count the turns that end the conversation so far, and start an entry."""
    known, length = [turn for turn, _entry in thread[-len(turns) :]], len(turns)
    for same in (_equal, _same):
        again = len(known) == length and known[-1].query == turns[-1].query and all(map(same, known[:-1], turns))
        if again and _goes_on(known[-1], turns[-1]):
            return length
        for count in range(min(len(known), length - 1), 0, -1):
            if all(map(same, known[-count:], turns)):
                return count
        # With no history to say otherwise, a "yes" after a "yes" is a new turn.
        if again and length > 1:
            return length
    return 0


def _equal(known: FlatTurn, turn: FlatTurn) -> bool:
    return known.query == turn.query and (known.waits or known.output == turn.output)


def _same(known: FlatTurn, turn: FlatTurn) -> bool:
    """Say whether a turn of a history is a known one. Applications often reword one side before they send it again."""
    return known.query == turn.query or (bool(known.output) and known.output == turn.output)
