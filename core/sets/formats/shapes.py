"""The one shape that every format is read into, and what a reader needs to fill it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from core import limits
from core.answers import Passage, ToolCall
from core.errors import AssayError
from core.sets import headers
from core.sets.sheets import Record, Sheet, not_an_object, parsed
from core.translations import Message, msg


@dataclass(slots=True)
class LoggedTurn:
    """A query and what came of it. None is unknown, and an empty list says that there was none."""

    query: str
    #: None if no answer came. It is "" if the agent only called tools.
    output: str | None = None
    reference: str | None = None
    tool_calls: list[ToolCall] | None = None
    context: list[Passage] | None = None
    latency_ms: float | None = None
    tokens: int | None = None
    system_prompt: str | None = None
    time: datetime | None = None
    #: What the user made of the answer: "up", "down", or a rating as text.
    feedback: str | None = None
    #: The agent's last message was a tool call, so a later request may go on with this turn.
    unfinished: bool = False
    #: Further columns, of this turn alone.
    fields: dict[str, Any] = field(default_factory=dict)
    #: What the user sent with the query, as data URLs or as a cell names links.
    attachments: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Entry:
    """What one record, or one trace, says of a conversation. Those of one session are put together later."""

    #: The number of its record.
    line: int
    turns: list[LoggedTurn]
    session_id: str | None = None
    #: What to call a conversation that has no session id. Unlike one, it joins nothing.
    name: str | None = None
    #: Orders the entries of a session. By default, the last turn's.
    time: datetime | None = None
    #: It is one request: the last turn is its own, and any before are history that was sent along.
    request: bool = False
    #: Further columns, of each of its turns.
    fields: dict[str, Any] = field(default_factory=dict)


class Findings:
    """What a reader has to say beside its entries."""

    def __init__(self) -> None:
        #: The record that is being read.
        self.line = 0
        self.faults: dict[int, AssayError] = {}
        #: By code and text: a warning, and the records that it is about.
        self.notes: dict[tuple[str, str], tuple[Message, list[int]]] = {}
        #: Evaluators that the file needs, by name, as a task file writes them.
        self.evaluators: dict[str, dict[str, Any]] = {}
        #: The file's own header for the query or the reference. A blank one leaves the query for the user to map.
        self.headers: dict[str, str] = {}
        #: Columns that stay even if all their cells are blank.
        self.columns: dict[str, None] = {}

    def note(self, code: str, message: Message) -> None:
        """Warn of something in the present record. Give a whole sentence: the records' numbers are put after it."""
        lines = self.notes.setdefault((code, f"{message.template}{message.values}"), (message, []))[1]
        if self.line and self.line not in lines[-1:]:
            lines.append(self.line)

    def note_on_file(self, code: str, message: Message) -> None:
        """Warn of something that holds for the whole file."""
        self.notes.setdefault((code, f"{message.template}{message.values}"), (message, []))

    def note_unreadable_time(self, key: str) -> None:
        unread = msg("“{key}” can't be read as a time, so it orders nothing. Write the year first.", key=key[:40])
        self.note("time_unreadable", unread)

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Read one record. If it is refused, or lacks the format's shape, that is a fault of it alone."""
        self.line = line
        try:
            yield
        except AssayError as error:
            self.faults[line] = error
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
            self.faults[line] = AssayError("invalid_record", msg("this doesn't have the shape of the file's format"))
        self.line = 0
        limits.check("max_cases", len(self.faults), msg("Cases in a set"))


Reader = Callable[[Iterable[Record], Findings], Iterable[Entry]]


@dataclass(frozen=True, eq=False)
class Format:
    code: str
    name: Message
    #: Tells it by one record. From a spreadsheet, every value is text.
    fits: Callable[[Mapping[str, Any]], bool]
    read: Reader
    #: It records real use. In a set of tests each entry stands alone, and a query needs no answer.
    log: bool = True
    #: The user may say which field is the query. Any other format is then read as a plain table.
    maps_query: bool = False


def objects(records: Iterable[Record], findings: Findings) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the records that are objects, with their numbers. Each other one is a fault."""
    for number, value, _whole in records:
        if isinstance(value, dict):
            yield number, value
        else:
            with findings.at(number):
                raise not_an_object()


def one_by_one(read: Callable[[dict[str, Any], Findings], Entry | None]) -> Reader:
    """Make the reader of a format whose records stand alone."""

    def reader(records: Iterable[Record], findings: Findings) -> Iterator[Entry]:
        for number, record in objects(records, findings):
            entry = None
            with findings.at(number):
                entry = read(record, findings)
            if entry:
                yield entry

    return reader


def has_roles(record: Mapping[str, Any], roles: Collection[str], besides: Collection[str] = ()) -> bool:
    """Say whether a table would give one of these roles to a key, other than those that the format explains."""
    return any((alias := headers.alias(key)) and alias[0] in roles for key in record if key not in besides)


def nested(value: Any) -> Any:
    """Return the list or object that a text holds as JSON, as in a spreadsheet's cell. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")) and (found := parsed(value)) is not None:
        return found
    return value


@dataclass
class ConvertedSheet(Sheet):
    """A known format's turns, one a row. Its rows are numbered in order, and not as in the file."""

    format: Format = field(kw_only=True)
    #: The key of each role.
    roles: dict[str, str | None] = field(default_factory=dict)
    #: For each row in order, the number of the record that it came from.
    lines: list[int] = field(default_factory=list)
    #: A code, a warning and the records that it is about.
    notes: list[tuple[str, Message, list[int]]] = field(default_factory=list)
    evaluators: dict[str, dict[str, Any]] = field(default_factory=dict)
