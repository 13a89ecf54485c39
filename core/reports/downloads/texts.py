"""Tool calls, passages, state and transcripts as the text of a cell."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from core.answers import Passage, ToolCall, TranscriptTurn
from core.conversations import MISTAKE_NAMES, UserCheck
from core.text import json_text
from core.translations import _


def json_list(items: Sequence[BaseModel] | None) -> str | None:
    """Write a list as JSON with an item a line, as a set's column takes it. Unknown is blank, and none is []."""
    if items is None:
        return None
    return "[" + ",\n".join(json_text(item.model_dump(exclude_none=True)) for item in items) + "]"


def state_text(state: Any) -> str | None:
    return state if state is None or isinstance(state, str) else json_text(state)


def calls_text(calls: Sequence[ToolCall] | None) -> str | None:
    return "\n".join(map(_call, calls or ())) or None


def passages_text(passages: Sequence[Passage] | None) -> str | None:
    return "\n".join(_passage(number, each) for number, each in enumerate(passages or (), 1)) or None


def transcript_text(turns: Sequence[TranscriptTurn] | None) -> str | None:
    """Write a conversation to be read. Its passages would bury it, and have a column of their own."""
    return "\n\n".join("\n".join(_turn(number, turn)) for number, turn in enumerate(turns or (), 1)) or None


def check_text(check: UserCheck | None) -> str | None:
    if check is None:
        return None
    if check.error:
        return _("The check failed")
    return str(MISTAKE_NAMES[check.mistake]) if check.mistake else _("No mistake")


def finding_text(check: UserCheck | None) -> str | None:
    if check is None:
        return None
    quoted = check.quote and _labelled(_("Turn {turn}", turn=check.turn), f"“{check.quote}”")
    return "\n".join(str(part) for part in (check.error, quoted, check.reason) if part) or None


def _turn(number: int, turn: TranscriptTurn) -> Iterator[str]:
    yield f"{number}. {_labelled(_('User'), turn.query)}"
    yield from (_labelled(_("Tool call"), _call(call)) for call in turn.tool_calls or ())
    yield _labelled(_("Agent"), _("No answer came.") if turn.output is None else turn.output)


def _call(call: ToolCall) -> str:
    result = "" if call.result is None else f" → {call.result}"
    return f"{call.name}({state_text(call.arguments) or ''}){result}" + (f" ⚠ {call.error}" if call.error else "")


def _passage(number: int, passage: Passage) -> str:
    about = (passage.source, None if passage.score is None else f"({passage.score:.3g})", passage.text)
    return " ".join([f"[{number}]", *filter(None, about)])


def _labelled(label: str, value: str) -> str:
    return _("{label}: {value}", label=label, value=value)
