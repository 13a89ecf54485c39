"""Anthropic's Messages, which gateways and other services speak too."""

from collections.abc import Sequence
from typing import Any

from core import attachments
from core.agents.carrier import Carrier, Json, in_messages
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, complete, error
from core.agents.values import as_text, objects, tool_call
from core.answers import Attachment, Question, ToolCall
from core.llm import Fault
from core.llm.frames import Frame
from core.translations import verbatim

#: `input_tokens` leaves out what was read from the cache or written to it.
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal", "pause_turn")


def _blocks(frames: Sequence[Frame]) -> list[dict[str, Any]]:
    """List the blocks of content. In a stream each has its text or its arguments in `pieces`."""
    blocks: dict[Any, dict[str, Any]] = {}
    for data in objects([frame.data for frame in frames]):
        if data.get("type") == "message":
            return objects(data.get("content"))
        if isinstance(started := data.get("content_block"), dict):
            blocks[as_text(data.get("index"))] = started | {"pieces": []}
        elif data.get("type") == "content_block_delta" and (block := blocks.get(as_text(data.get("index")))):
            block["pieces"].append(as_text(at(data, ("delta", "text")) or at(data, ("delta", "partial_json"))))
    return list(blocks.values())


def _answer(frames: Sequence[Frame], _question: Question) -> str | None:
    """Join the text. Citations split it in mid-sentence, so only another kind of block starts a paragraph."""
    paragraphs: list[list[str]] = [[]]
    for block in _blocks(frames):
        if block.get("type") == "text":
            paragraphs[-1] += [as_text(block.get("text")), *block.get("pieces", ())]
        else:
            paragraphs.append([])
    return "\n\n".join(filter(None, map("".join, paragraphs))) if any(paragraphs) else None


def _tools(frames: Sequence[Frame]) -> list[ToolCall]:
    blocks = _blocks(frames)
    results = {as_text(block["tool_use_id"]): block for block in blocks if "tool_use_id" in block}
    calls = []
    for block in (block for block in blocks if as_text(block.get("type")).endswith("tool_use")):
        result = results.get(as_text(block.get("id")), {})
        failed = at(result, ("content", "error_code")) or (result.get("is_error") and result.get("content"))
        arguments = "".join(block.get("pieces", ())) or block.get("input")
        calls.append(tool_call(block.get("name"), arguments, result.get("content"), failed))
    return calls


def _tokens_in(usage: Any) -> list[Any]:
    counts = [at(usage, (name,)) for name in _INPUT]
    return [] if counts[0] is None else counts


def _finish(reason: Any) -> list[Any]:
    return ["length" if reason in _CUT_OFF else "stop"]


def _content(text: str, attached: Sequence[Attachment]) -> list[Json]:
    """Anthropic advises putting images and documents before the question."""
    return [*map(_block, attached), {"type": "text", "text": text}]


def _block(each: Attachment) -> Json:
    if each.url:
        source = {"type": "url", "url": each.url}
    elif each.media_type == attachments.TEXT:
        source = {"type": "text", "media_type": each.media_type, "data": attachments.text_of(each)}
    else:
        source = {"type": "base64", "media_type": each.media_type, "data": attachments.base64_of(each)}
    return (
        {"type": "image", "source": source}
        if each.is_image
        else {"type": "document", "source": source, "title": each.name}
    )


def _takes(each: Attachment) -> bool:
    return each.is_image or each.media_type == attachments.PDF or (each.media_type == attachments.TEXT and not each.url)


PRESET = Preset(
    verbatim("Anthropic Messages"),
    "https://api.anthropic.com",
    "/v1/messages",
    # Anthropic's SDK sends the first. Its older releases sent the second, which some gateways still need.
    headers={"Authorization": "Bearer {{secret}}", "x-api-key": "{{secret}}", "anthropic-version": "2023-06-01"},
    body=lambda given: {
        "model": given.model,
        "system": given.prompt or None,
        "messages": ["{{messages}}"],
        "stream": given.streams,
    },
    defaults={"max_tokens": 4096},
    carrier=Carrier(in_messages("messages", content=_content), _takes),
    event="type",
    rules=(
        error("error"),
        OutputRule({"progress": "delta.text"}, "content_block_delta"),
        OutputRule({"reasoning": "delta.thinking"}, "content_block_delta", append=True),
        OutputRule({"reasoning": "content[*].thinking"}, "whole"),
        OutputRule({"finish_reason": _finish}, each=("stop_reason", "delta.stop_reason")),
        # A stream's counts are totals so far, so the last stands.
        OutputRule({"tokens_in": _tokens_in, "tokens_out": "output_tokens"}, each=("usage", "message.usage")),
        complete("message_stop"),
    ),
    read_answer=_answer,
    read_tools=_tools,
    streaming="optional",
    needs_model=True,
    overridable=("model", "prompt", "parameters"),
    faults={"overloaded_error": Fault.server},
)
