"""A conversation as text: as a judge reads it, and as someone types it in Debug."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from core.answers import ToolCall, TranscriptTurn
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators import structured
from core.text import json_text, shortened
from core.translations import msg

_TYPED_TOOL = re.compile(r"(?:tool|工具)\s*[:：]\s*", re.IGNORECASE)
_TYPED_CALL = re.compile(r"([^\s{→]+?)\s*(\{.*?\})?(?:\s*(?:→|->)\s*(.*))?")
_TYPED_SPEAKER = re.compile(r"(?:(user|用户)|assistant|agent|助手|智能体)\s*[:：]\s*", re.IGNORECASE)


def is_scenario(subject: Subject) -> bool:
    """Say whether the query is a brief. Only then does the history hold every turn, the last one too."""
    said = [(turn.query, turn.output or "") for turn in subject.transcript]
    return bool(said) and said == list(subject.history)


def written(turns: Sequence[TranscriptTurn]) -> str:
    """Write the turns, with each tool call and its result between the query and the answer."""
    lines = [line for turn in turns for line in _lines(turn)]
    if any(turn.tool_calls is None and turn.output is not None for turn in turns):
        lines.append("(Tool calls were not recorded for every turn.)")
    # Further lines are indented, so that an answer can't pass its own words off as a tool's or the user's.
    return "\n".join("\n  ".join(line.splitlines()) for line in lines)


def _lines(turn: TranscriptTurn) -> Iterator[str]:
    yield f"User: {turn.query}"
    yield from (f"User's attachment: {each.name}" for each in turn.attachments)
    for call in turn.tool_calls or ():
        yield f"Tool call: {call.name}" + ("" if call.arguments is None else f" {json_text(call.arguments)}")
        if call.result is not None and call.result != call.error:
            yield f"Tool result: {call.result}"
        if call.error is not None:
            yield f"Tool error: {call.error}"
    yield "(The assistant gave no answer.)" if turn.output is None else f"Assistant: {turn.output}"


def typed(text: str) -> list[TranscriptTurn]:
    """Read one message a line. They take turns, the user first, unless a line names its speaker.

    A line such as `Tool: cancel {"id": 1} → done` is a call made for the next answer.
    """
    turns: list[tuple[str, list[ToolCall], list[str]]] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if tool := _TYPED_TOOL.match(line):
            if not turns:
                turns.append(("", [], []))
            turns[-1][1].append(_typed_call(line[tool.end() :]))
            continue
        speaker = _TYPED_SPEAKER.match(line)
        by_user = bool(speaker[1]) if speaker else not turns or bool(turns[-1][2])
        said = line[speaker.end() :] if speaker else line
        if by_user or not turns:
            turns.append((said if by_user else "", [], []))
        if not by_user:
            turns[-1][2].append(said)
    return [TranscriptTurn(query=query, tool_calls=calls, output="\n".join(said)) for query, calls, said in turns]


def _typed_call(line: str) -> ToolCall:
    with suppress(structured.NotJson):
        if found := _TYPED_CALL.fullmatch(line):
            return ToolCall(name=found[1], arguments=found[2] and structured.parse(found[2]), result=found[3])
    problem = msg(
        "“{value}” is not a tool call. Write it like {example}.",
        value=shortened(line),
        example='Tool: cancel {"id": 1} → done',
    )
    raise AssayError("invalid_tool_calls", problem)
