"""Cuts a reply into frames. A reply that isn't streamed is a stream of one frame."""

import json
import re
from collections.abc import AsyncIterator
from typing import Any, Literal, NamedTuple

from core import loop
from core.llm.exchange import Response

Form = Literal["whole", "events", "lines"]

_JSON = json.JSONDecoder(strict=False)
_LINE_END = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"\s*\S[^\r\n]*\s*")
_EVENT_START = re.compile(r"\s*(data:|event:|(id:|retry:|:).*[\r\n]+(data|event|id|retry|):)")
_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)|((?:(?!<think>).)*?)\n</think>\n", re.DOTALL)


class Frame(NamedTuple):
    #: The name on the `event:` line.
    event: str
    #: Parsed JSON, or else the text.
    data: Any
    text: str
    form: Form
    #: When it arrived, in milliseconds since the request.
    ms: float
    #: The server called the reply plain text, whatever it looks like.
    plain: bool = False


def parsed(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        return text


def split_reasoning(text: str) -> tuple[str, str | None]:
    """Split a text into the answer and the `<think>` text before it. Some chat templates omit the opening tag."""
    if "think>" in text and (found := _THINKING.match(text)):
        return text[found.end() :].lstrip(), (found[1] or found[2] or "").strip() or None
    return text, None


async def frames(response: Response) -> AsyncIterator[Frame]:
    kind = response.content_type
    if kind == "text/event-stream":
        lines = _lines(response)
    elif "ndjson" in kind or "jsonl" in kind or "json-seq" in kind or "stream+json" in kind:
        async for line in _lines(response):
            if line := line.strip("\x1e \t"):
                yield Frame("", parsed(line), line, "lines", response.elapsed_ms())
        return
    else:
        text = await response.text()
        data = parsed(text)
        if data is not text or not (_EVENT_START.match(text) and re.search(r"\n\r?\n|data: ?\{", text)):
            for frame in _unlabelled(text, data, response):
                yield frame
            return
        lines = _replayed(text)

    event, parts, stray, seen = "", [], [], False
    async for line in lines:
        name, _, value = line.partition(":")
        if name == "data":
            parts.append(value.removeprefix(" "))
        elif name == "event":
            event = value.strip()
        elif not line:
            # An event with no data counts, since it may be the one that ends the stream.
            for text in _payloads(parts) or [""] * bool(event):
                seen = True
                yield Frame(event, parsed(text), text, "events", response.elapsed_ms())
            event, parts = "", []
        elif name not in ("", "id", "retry"):
            stray.append(line)
    # Servers label a stream before they know that they will answer with an error, or with bare JSON lines.
    if stray and not seen:
        text = "\n".join(stray)
        for frame in _unlabelled(text, parsed(text), response):
            yield frame


def _payloads(parts: list[str]) -> list[str]:
    """Split an event's data, as some servers put no blank line between JSON events. Joined, the texts are as sent."""
    text = "\n".join(parts)
    if len(parts) > 1 and parsed(text) is text and all(isinstance(parsed(part), dict) for part in parts[:-1]):
        return [*(part + "\n" for part in parts[:-1]), parts[-1]]
    return [text] if parts else []


def _unlabelled(text: str, data: Any, response: Response) -> list[Frame]:
    ms, plain = response.elapsed_ms(), response.content_type in ("text/plain", "text/markdown")
    if data is text and text.lstrip().startswith("{"):
        lines = [Frame("", parsed(line), line, "lines", ms, plain) for line in _LINE.findall(text)]
        if isinstance(lines[0].data, dict):
            return lines
    return [Frame("", data, text, "whole", ms, plain)]


async def _lines(response: Response) -> AsyncIterator[str]:
    """Yield the reply's lines, and then a blank one, which closes the last event."""
    pending: list[str] = []
    after_return = False
    async for piece in response.pieces():
        text = piece.removeprefix("\n") if after_return else piece
        *ended, rest = _LINE_END.split(text) if "\r" in text else text.split("\n")
        after_return = piece.endswith("\r")
        for line in ended:
            yield "".join((*pending, line))
            pending = []
        pending.append(rest)
    yield "".join(pending)
    yield ""


async def _replayed(text: str) -> AsyncIterator[str]:
    for number, line in enumerate((*_LINE_END.split(text), "")):
        if number % 100 == 99:
            await loop.spare_turn()
        yield line
