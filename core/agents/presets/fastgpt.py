"""FastGPT's chat completions, with the records of the workflow's nodes."""

from collections.abc import Sequence
from typing import Any

from core import attachments
from core.agents.carrier import Carrier, Json, in_messages
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.presets.openai import DELTA, MESSAGE, THOUGHT
from core.agents.rules import OutputRule, complete, error
from core.agents.values import as_text, objects, passage, tool_call
from core.answers import Attachment, Passage, ToolCall
from core.llm import Fault
from core.llm.frames import Frame
from core.llm.reply import count
from core.translations import verbatim

#: Where a node's record holds those of the nodes that ran inside it.
_CHILDREN = ("childrenResponses", "toolDetail", "pluginDetail", "loopDetail", "parallelDetail", "loopRunDetail")
_TOKENS = {
    "sent": ("inputTokens", "toolCallInputTokens"),
    "received": ("outputTokens", "toolCallOutputTokens"),
    # Older versions give only totals.
    "all": ("tokens", "toolCallTokens"),
}


def _nodes(records: Any) -> list[dict[str, Any]]:
    """List the nodes at every depth, each before its children."""
    nodes, waiting = [], objects(records)[::-1]
    while waiting:
        nodes.append(node := waiting.pop())
        waiting += [child for name in _CHILDREN for child in objects(node.get(name))][::-1]
    return nodes


def _records(frames: Sequence[Frame]) -> list[Any]:
    found = (frame.data if frame.event == "flowResponses" else at(frame.data, ("responseData",)) for frame in frames)
    return [records for records in found if isinstance(records, list)]


def _usage(data: Any) -> list[dict[str, int | None]]:
    """List each node's tokens. The reply's own `usage` is a constant."""
    used = []
    for node in _nodes(at(data, ("responseData",)) or data):
        found = {
            part: [n for name in names if (n := count(node.get(name))) is not None] for part, names in _TOKENS.items()
        }
        found["all"] = found["all"] or found["sent"] + found["received"]
        used.append({part: sum(numbers) if numbers else None for part, numbers in found.items()})
    return used


def _last_error(records: Any) -> list[Any]:
    """Return the last node's error. A stream ends as usual after a failed node, so only that record tells."""
    last = objects(records)[-1:]
    return [
        said for node in last if not node.get("errorCaptured") and (said := node.get("error") or node.get("errorText"))
    ]


def _tools(frames: Sequence[Frame]) -> list[ToolCall] | None:
    """List the calls that the stream announced. Return None if it announced none, and yet a tool ran."""
    calls: dict[str, dict[str, list[str]]] = {}
    for frame in frames:
        if frame.event in ("toolCall", "toolParams", "toolResponse") and (tool := objects([at(frame.data, ("tool",))])):
            call = calls.setdefault(as_text(tool[0].get("id")), {"name": [], "params": [], "response": []})
            if frame.event == "toolCall":
                call["name"].append(as_text(tool[0].get("functionName") or tool[0].get("toolName")))
            part = "response" if frame.event == "toolResponse" else "params"
            call[part].append(as_text(tool[0].get(part)))
    nodes = [node for records in _records(frames) for node in _nodes(records)]
    ran = any(
        node.get("toolDetail") or "toolRes" in node or node.get("moduleType") in ("tool", "pluginModule")
        for node in nodes
    )
    if (ran and not calls) or not all(any(call["name"]) for call in calls.values()):
        return None
    return [tool_call(call["name"][0], "".join(call["params"]), "".join(call["response"])) for call in calls.values()]


def _passages(frames: Sequence[Frame]) -> list[Passage] | None:
    """List what every search quoted. None if the nodes' records are missing, or a search's quotes or their texts."""
    records = _records(frames)
    nodes = [node for some in records for node in _nodes(some)]
    found = [
        passage(
            "\n".join(filter(None, (as_text(quote.get("q")), as_text(quote.get("a"))))),
            quote.get("sourceName"),
            at(quote, ("score", 0, "value")) or quote.get("score"),
            quote.get("id"),
        )
        for node in nodes
        for quote in objects(node.get("quoteList"))
    ]
    hidden = any(node.get("moduleType") == "datasetSearchNode" and "quoteList" not in node for node in nodes)
    return found if records and not hidden and all(one.text for one in found) else None


def _content(text: str, attached: Sequence[Attachment]) -> list[Json]:
    images = attachments.chat_content(text, [each for each in attached if each.is_image])
    links = [{"type": "file_url", "name": each.name, "url": each.url} for each in attached if not each.is_image]
    return [*(images if isinstance(images, list) else [{"type": "text", "text": text}]), *links]


PRESET = Preset(
    verbatim("FastGPT"),
    "https://cloud.fastgpt.cn/api",
    "/api/v1/chat/completions",
    body=lambda given: {
        "chatId": "{{session}}",
        "stream": given.streams,
        "detail": True,
        "variables": given.input_variables,
        "messages": [{"role": "user", "content": "{{query}}"}],
    },
    rules=(
        error("error interactive"),
        error(each=f"{MESSAGE}.content[*].interactive", only="whole"),
        OutputRule({"error_if_set": "$"}, "flowResponses", each=_last_error),
        OutputRule({"error_if_set": "$"}, "whole", each="error"),
        OutputRule({"answer": "content", "reasoning": THOUGHT}, "answer fastAnswer", each=DELTA, append=True),
        OutputRule(
            {"answer": ("content[*].text.content", "content"), "reasoning": ("content[*].reasoning.content", *THOUGHT)},
            each=MESSAGE,
        ),
        OutputRule(
            {"tokens_in": "sent", "tokens_out": "received", "tokens": "all"},
            "flowResponses whole",
            each=_usage,
            append=True,
        ),
        complete("[DONE]"),
    ),
    # It takes other files than images by link alone.
    carrier=Carrier(in_messages("messages", content=_content), lambda each: each.is_image or bool(each.url)),
    read_tools=_tools,
    read_passages=_passages,
    tools_need_stream=True,
    streaming="default",
    faults={
        **dict.fromkeys((514, "unAuthApiKey"), Fault.auth),
        # The number of `aiPointsNotEnough` differs between versions.
        **dict.fromkeys((510, "insufficientQuota", "aiPointsNotEnough"), Fault.quota),
    },
)
