"""Writes a format's entries as a sheet, one turn a row."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from core import limits
from core.answers import Attachment
from core.attachments import Spool
from core.errors import AssayError
from core.sets import headers, rules
from core.sets.formats.history import Cells, FlatEntry, FlatTurn, Thread, threads
from core.sets.formats.shapes import ConvertedSheet, Entry, Findings, Format, LoggedTurn
from core.sets.shapes import ROLES
from core.sets.sheets import Attached, Record, cell_text
from core.sets.sheets.sheet import check_width
from core.sets.times import TIME_HEADERS
from core.settings import settings
from core.translations import msg

Value = TypeVar("Value")

#: A turn's own columns, with its field for each.
_COLUMNS = {
    "reference": "reference",
    "actual_output": "output",
    **{name: name for name in ("tool_calls", "context", "latency_ms", "tokens", "system_prompt")},
    **{name: name for name in ("timestamp", "feedback")},
}
_OF_A_REQUEST = {
    headers.squeezed(name) for name in (*TIME_HEADERS, "time", "conversation_tokens", "conversation_latency_ms")
}
_NO_REPLY = msg("A last message that got no reply is left out.")
_NO_REPLY_BETWEEN = msg("A query that got no reply is left out.")
_NO_QUERY = msg("A record with no message of the user is left out.")


def convert(
    file: str, found: Format, records: Iterable[Record], session_key: str | None = None, spool: Spool | None = None
) -> ConvertedSheet:
    """Read a format's records into a sheet. `session_key` names a field that holds the session id."""
    findings, spool = Findings(), spool or Spool()
    entries = _flattened(found.read(records, findings), findings, session_key, spool)
    if found.log:
        conversations = _answered(threads(entries, findings), findings)
    else:
        conversations = [[(turn, entry) for turn in entry.turns] for entry in entries]
    del entries
    sheet = ConvertedSheet(file, format=found, evaluators=findings.evaluators, spool=spool)
    _fill(sheet, conversations, session_key or "session_id")
    _rename(sheet, findings)
    for line, error in sorted(findings.faults.items()):
        sheet.lines.append(line)
        sheet.faults[len(sheet.lines)] = error
    sheet.notes = [(code, text, sorted(set(lines))) for (code, _), (text, lines) in findings.notes.items()]
    if sheet.notes and not sheet.lines:
        # A refused sheet shows no warnings, and here they are the cause.
        reason = msg("There are no rows to import.")
        for _code, text, _lines in sheet.notes:
            reason = msg("{problem} {advice}", problem=reason, advice=text)
        sheet.refusal = AssayError("no_rows", reason)
    return sheet


def _flattened(entries: Iterable[Entry], findings: Findings, session_key: str | None, spool: Spool) -> list[FlatEntry]:
    """Turn entries into text as they are read. What repeats, as history and system prompts do, is held once."""
    held: dict[Any, Any] = {}

    def once(value: Value) -> Value:
        return held.setdefault(value, value)  # type: ignore[no-any-return]

    def cells(fields: Mapping[str, Any]) -> Cells:
        texts = [(key, text) for key, value in fields.items() if (text := cell_text(value))]
        for key in [key for key, text in texts if len(text) > rules.longest_cell(key)]:
            texts = [pair for pair in texts if pair[0] != key]
            findings.note("field_left_out", msg("“{key}” is too long for a cell, and is left out.", key=key[:40]))
        return once(tuple(once((once(key), once(text))) for key, text in texts))

    def flat(turn: LoggedTurn) -> FlatTurn:
        time = (
            turn.time.isoformat(timespec="milliseconds" if turn.time.microsecond else "seconds") if turn.time else None
        )
        lists = map(_listed, (turn.tool_calls, turn.context))
        answer = (turn.output, *lists, turn.latency_ms, turn.tokens, once(turn.system_prompt), time, turn.feedback)
        state = (len(turn.tool_calls or ()), turn.unfinished, cells(turn.fields), _taken(turn, spool, findings))
        return once(FlatTurn._make((turn.query, turn.reference, *answer, *state)))

    found = []
    for entry in entries:
        with findings.at(entry.line):
            if not entry.turns:
                findings.note("no_query", _NO_QUERY)
                continue
            session = cell_text(entry.fields.pop(session_key, None)) if session_key else ""
            fields, time = cells(entry.fields), entry.time or entry.turns[-1].time
            if entry.request:
                whose = tuple(pair for pair in fields if headers.squeezed(pair[0]) in ("user", "userid"))
            else:
                whose = tuple(pair for pair in fields if headers.squeezed(pair[0]) not in _OF_A_REQUEST)
            name, turns = rules.session_name(session or entry.session_id), tuple(map(flat, entry.turns))
            found.append(FlatEntry(entry.line, turns, once(name), entry.name, time, entry.request, fields, once(whose)))
        # An agent's turn may take several requests.
        limits.check("max_cases", len(found) / 10, msg("Cases in a set"))
    return found


def _taken(turn: LoggedTurn, spool: Spool, findings: Findings) -> tuple[Attachment, ...]:
    """Return a turn's attachments. Logs often cut them off, so only one that is past a limit is a fault."""
    found = []
    for source in turn.attachments:
        try:
            found.append(spool.take(source))
        except AssayError as error:
            if error.code == "limit_exceeded":
                raise
            findings.note("parts_left_out", msg("An attachment is left out ({problem}).", problem=error.message))
    return tuple(filter(None, found))


def _listed(items: Sequence[BaseModel] | None) -> str | None:
    if items is None:
        return None
    return cell_text([{key: value for key, value in item if value is not None} for item in items])


def _answered(conversations: list[Thread], findings: Findings) -> list[Thread]:
    """Leave out what got no reply, unless the file has no replies at all, and so is a set of questions."""
    if all(turn.output is None for thread in conversations for turn, _entry in thread):
        return conversations
    for thread in conversations:
        for place in reversed(range(len(thread))):
            turn, entry = thread[place]
            if turn.output is None and not turn.reference:
                findings.line = entry.line
                findings.note("no_reply", _NO_REPLY if place == len(thread) - 1 else _NO_REPLY_BETWEEN)
                del thread[place]
    return [thread for thread in conversations if thread]


def _fill(sheet: ConvertedSheet, conversations: list[Thread], session_key: str) -> None:
    def known(field: str) -> bool:
        return any(getattr(turn, field) not in (None, "[]") for thread in conversations for turn, _entry in thread)

    own = {header: field for header, field in _COLUMNS.items() if known(field)}
    names = _names(conversations, sheet.format.log)
    keys = {key: index for index, key in enumerate([*([session_key, "turn"] if any(names) else []), "query", *own])}
    sheet.roles = {
        role: key if key in keys else None for role, key in zip(ROLES, (session_key, *ROLES[1:]), strict=True)
    }
    starts, numbers = slice(0 if any(names) else 2, None), [str(n) for n in range(settings().max_turns + 1)]
    conversations.reverse()
    for name in names:
        for number, (turn, entry) in enumerate(conversations.pop(), 1):
            place = (numbers[number] if number < len(numbers) else str(number)) if name else ""
            cells = [name, place, turn.query][starts] + [_text(getattr(turn, field)) for field in own.values()]
            cells += [""] * (len(keys) - len(cells))
            for key, text in (*entry.fields, *turn.fields):
                # A field fills the turn's own column of its name, unless that says something else.
                taken = key in ROLES or (key in keys and cells[keys[key]] not in ("", "[]", text))
                if (index := keys.setdefault(f"{key} (2)" if taken else key, len(keys))) == len(cells):
                    cells.append("")
                    check_width(len(keys))
                cells[index] = text
            sheet.lines.append(entry.line)
            sheet.add(len(sheet.lines), cells)
            if turn.attachments:
                sheet.attached[len(sheet.lines)] = [Attached(-1, each) for each in turn.attachments]
    sheet.keys = list(keys)


def _rename(sheet: ConvertedSheet, findings: Findings) -> None:
    """Give roles the file's own headers, and add the columns that stay though they are blank."""
    keys = [findings.headers.get(key, key) for key in sheet.keys or ()]
    sheet.keys = keys + [
        key for key in dict.fromkeys([*findings.headers.values(), *findings.columns]) if key not in keys
    ]
    sheet.roles |= {role: header or None for role, header in findings.headers.items()}


def _text(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)


def _names(conversations: Sequence[Thread], log: bool) -> list[str]:
    """Name each conversation. One with no id is named by its content, which is the same in the next export."""
    taken = {entry.session_id for thread in conversations if (entry := thread[0][1]).session_id}
    given = Counter(thread[0][1].name for thread in conversations)
    uses: Counter[str] = Counter()
    names = []
    for thread in conversations:
        entry = thread[0][1]
        if entry.session_id or not (log or len(thread) > 1):
            name = entry.session_id or ""
        elif entry.name and given[entry.name] == 1 and entry.name not in taken and len(entry.name) <= 100:
            name = entry.name
        else:
            content = repr((entry.fields, entry.time, [(turn.query, turn.output) for turn, _entry in thread]))
            name = "c" + hashlib.sha256(content.encode()).hexdigest()[:10]
        uses[name] += 1
        names.append(f"{name}-{uses[name]}" if name and uses[name] > 1 else name)
    return names
