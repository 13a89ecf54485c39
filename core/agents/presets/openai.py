"""OpenAI's two protocols: chat completions, which many services speak, and Responses."""

from collections.abc import Sequence
from typing import Any

from assay.host.attachments import responses_content
from core import attachments
from core.agents.carrier import Carrier, Json, in_messages
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, Paths, complete, error, usage
from core.agents.values import as_text, objects, passage, tool_call
from core.answers import Passage, Question, ToolCall
from core.llm import Fault
from core.llm.frames import Frame
from core.translations import msg, verbatim

MESSAGE, DELTA = "choices[0].message", "choices[0].delta"
THOUGHT = ("reasoning_content", "reasoning")

_EVERYTHING = ("model", "prompt", "parameters")
_ENDED = "response.completed response.incomplete whole"


def _content(message: Any) -> list[Any]:
    """Return a message's content: a string, or the texts in a list of parts."""
    content = at(message, ("content",))
    if isinstance(content, list):
        return [part["text"] for part in objects(content) if "text" in part and part.get("type") != "thinking"]
    content = content or at(message, ("refusal",)) or content
    return [] if content is None else [content]


def _thinking(message: Any) -> list[Any]:
    """Return Mistral's reasoning, which stands among the parts of the content."""
    parts = [part for part in objects(at(message, ("content",))) if part.get("type") == "thinking"]
    thoughts = [part.get("thinking", part.get("text")) for part in parts]
    return ["".join(as_text(one.get("text")) for one in objects(held)) or held or "" for held in thoughts]


_TEXTS: dict[str, Paths] = {"answer": _content, "reasoning": (*THOUGHT, _thinking)}
_FUNCTION: dict[str, Paths] = {
    "tool.name": ("function.name", "custom.name", "name"),
    "tool.arguments": ("function.arguments", "custom.input", "arguments"),
}

CHAT = Preset(
    msg("OpenAI-compatible chat"),
    "https://api.openai.com/v1",
    "/chat/completions",
    body=lambda given: {
        "model": given.model,
        "messages": [*([{"role": "system", "content": given.prompt}] if given.prompt else []), "{{messages}}"],
        "stream": given.streams,
        "stream_options": {"include_usage": True} if given.streams else None,
    },
    carrier=Carrier(in_messages("messages")),
    rules=(
        OutputRule({"error_if_set": "error"}),
        OutputRule({"error_if_set": "$"}, each="choices[0].error"),
        error("error"),
        OutputRule(_TEXTS, each=MESSAGE),
        OutputRule(_TEXTS, each=DELTA, append=True),
        OutputRule(_FUNCTION, each=(f"{MESSAGE}.tool_calls", f"{MESSAGE}.function_call")),
        OutputRule(_FUNCTION, each=f"{DELTA}.tool_calls", key="index", append=True),
        OutputRule(_FUNCTION, each=f"{DELTA}.function_call", key=lambda _call: ["function_call"], append=True),
        OutputRule({"finish_reason": "$", "complete": "$"}, each="choices[0].finish_reason"),
        usage("usage", "prompt_tokens", "completion_tokens", "total_tokens"),
        complete("[DONE]"),
    ),
    streaming="optional",
    needs_model=True,
    overridable=_EVERYTHING,
)


def _output(frames: Sequence[Frame]) -> list[dict[str, Any]]:
    """List a response's items. Some servers leave them out of the last event, having streamed each one."""
    for frame in reversed(frames):
        if items := objects(at(frame.data, ("response", "output")) or at(frame.data, ("output",))):
            return items
    return objects([frame.data.get("item") for frame in frames if _is(frame, "response.output_item.done")])


def _is(frame: Frame, event: str) -> bool:
    return isinstance(frame.data, dict) and event in (frame.event, frame.data.get("type"))


def _answer(frames: Sequence[Frame], _question: Question) -> str | None:
    """Join the messages into the answer, without the commentary that a model makes along the way."""
    messages = [item for item in _output(frames) if item.get("type") == "message"]
    if not messages:
        deltas = [as_text(frame.data.get("delta")) for frame in frames if _is(frame, "response.output_text.delta")]
        return "".join(deltas) if deltas else None
    final = [message for message in messages if message.get("phase") == "final_answer"]
    texts = [
        "".join(as_text(part.get("text") or part.get("refusal")) for part in objects(message.get("content")))
        for message in final or messages
        if message.get("phase") != "commentary"
    ]
    return "\n\n".join(filter(None, texts)) if texts else None


def _tools(frames: Sequence[Frame]) -> list[ToolCall]:
    """List every `*_call` item. A built-in tool has no name, and goes by its type: `web_search`, `file_search`."""
    return [
        tool_call(
            item.get("name") or kind.removesuffix("_call"),
            next((item[name] for name in ("arguments", "input", "action", "operation") if name in item), None)
            or {name: item[name] for name in ("queries", "code") if name in item}
            or None,
            item.get("output") or item.get("outputs"),
            item.get("error") or (item.get("status") == "failed" and "failed"),
        )
        for item in _output(frames)
        if (kind := as_text(item.get("type"))).endswith("_call")
    ]


def _passages(frames: Sequence[Frame]) -> list[Passage] | None:
    """List what file searches found. They show it only when asked to, and a web search never shows what it read."""
    searches = [item for item in _output(frames) if item.get("type") in ("file_search_call", "web_search_call")]
    results = [result for search in searches for result in objects(search.get("results"))]
    if any(search.get("results") is None for search in searches) or not all(one.get("text") for one in results):
        return None
    return [passage(result["text"], *map(result.get, ("filename", "score", "file_id"))) for result in results]


def _attach(body: Json, question: Question, _ids: object) -> None:
    if files := attachments.for_a_model(question.attachments):
        body["input"] = [{"role": "user", "content": responses_content(question.query, files)}]


RESPONSES = Preset(
    verbatim("OpenAI Responses"),
    "https://api.openai.com/v1",
    "/responses",
    body=lambda given: {
        "model": given.model,
        "instructions": given.prompt,
        "input": "{{query}}",
        "previous_response_id": "{{session}}",
        "stream": given.streams,
    },
    carrier=Carrier(_attach),
    event="type",
    rules=(
        error("error"),
        error("response.failed", each=("response.error", "$")),
        OutputRule({"error_if_set": "$"}, each="error"),
        error("whole", "@.status in ['failed', 'cancelled', 'queued', 'in_progress']"),
        OutputRule({"progress": "delta"}, "response.output_text.delta"),
        OutputRule(
            {
                "reasoning": ("output[*].summary[*].text", "output[?@.type=='reasoning'].content[*].text"),
                "session": "id",
                "finish_reason": "status",
                "tokens_in": "usage.input_tokens",
                "tokens_out": "usage.output_tokens",
                "tokens": "usage.total_tokens",
                "complete": "$",
            },
            _ENDED,
            each=("response", "$"),
        ),
        OutputRule({"reasoning": "content[*].text"}, _ENDED, each="$..output[?@.phase=='commentary']", key="$"),
    ),
    read_answer=_answer,
    read_tools=_tools,
    read_passages=_passages,
    streaming="optional",
    needs_model=True,
    overridable=_EVERYTHING,
    faults={"vector_store_timeout": Fault.server},
)
