"""Reads a span by the OpenInference conventions."""

from collections.abc import Iterator
from typing import Any

from core.sets.formats.messages import ChatCall, is_message, messages_in
from core.sets.formats.shapes import nested
from core.sets.formats.traces.operations import Operation, Role, first, indexed, passage, total_tokens
from core.sets.formats.traces.spans import Attributes, Span
from core.sets.sheets import cell_text

KIND = "openinference.span.kind"

_ROLES: dict[str, Role] = {
    "LLM": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "CHAIN": "agent",
    "RETRIEVER": "retriever",
    "RERANKER": "reranker",
    "GUARDRAIL": "check",
    "EVALUATOR": "check",
}
#: The keys that hold the query and the answer, where an agent takes and gives an object.
_KEYS = {
    "user": ("question", "query", "input", "user_input", "message", "prompt"),
    "assistant": ("answer", "output", "response", "result", "generation", "final_answer"),
}


def read(span: Span) -> Operation:
    given = {key: value for key, value in span.attributes.items() if value != "__REDACTED__"}
    found = Operation(span, _role(given))
    if found.role == "tool":
        found.call = _call(given, span)
    elif found.role in ("retriever", "reranker"):
        prefix = "retrieval.documents" if found.role == "retriever" else "reranker.output_documents"
        keys = [f"document.{key}" for key in ("content", "metadata", "id", "score")]
        passages = [passage(*map(item.get, keys)) for item in indexed(given, prefix).values()]
        found.passages = passages or ([] if nested(given.get("output.value")) in ([], {"documents": []}) else None)
    elif found.role == "model":
        found.inputs = list(_messages(given, "llm.input_messages")) or _prompt(given)
        found.outputs = list(_messages(given, "llm.output_messages")) or _completion(given)
        found.model = given.get("llm.model_name")
        found.tokens = total_tokens(*(given.get(f"llm.token_count.{key}") for key in ("total", "prompt", "completion")))
        span.cut |= min(indexed(span.attributes, "llm.input_messages"), default=0) > 0
    elif found.role == "agent":
        found.inputs, found.outputs = _said(given, "input.value", "user"), _said(given, "output.value", "assistant")
    return found


def _role(given: Attributes) -> Role:
    role = _ROLES.get(str(given[KIND]).upper(), "")
    # LangChain's instrumentation calls anything an agent that has the word in its name.
    if role == "agent" and "tool.name" in given:
        return "tool"
    if role == "agent" and "llm.invocation_parameters" in given and "llm.output_messages.0.message.role" in given:
        return "model"
    if role == "agent" and indexed(given, "retrieval.documents"):
        return "retriever"
    # A graph's node is never a whole run, even if the graph's own span is missing.
    metadata = nested(given.get("metadata"))
    return "" if role == "agent" and isinstance(metadata, dict) and "langgraph_node" in metadata else role


def _call(given: Attributes, span: Span) -> ChatCall:
    name, output = given.get("tool.name") or span.name, given.get("output.value")
    call = ChatCall(first(given, "tool.id", "tool_call.id"), name, nested(given.get("input.value")), error=span.error)
    match nested(output):
        case {"type": "tool", "data": {"content": _} as message} | ({"type": "tool", "content": _} as message):
            call.id, call.result = message.get("tool_call_id") or call.id, cell_text(message["content"])
            call.error = call.error or ((call.result or "error") if message.get("status") == "error" else None)
        case _ if output is not None:
            call.result = cell_text(output)
    return call


def _messages(given: Attributes, prefix: str) -> Iterator[dict[str, Any]]:
    for item in indexed(given, prefix).values():
        calls = [
            {"id": call.get("tool_call.id"), "name": name, "arguments": call.get("tool_call.function.arguments")}
            for call in indexed(item, "message.tool_calls").values()
            if (name := call.get("tool_call.function.name"))
        ]
        if name := item.get("message.function_call_name"):
            calls.append({"name": name, "arguments": item.get("message.function_call_arguments_json")})
        contents = [
            {"type": part.get("message_content.type", "text"), "text": part.get("message_content.text")}
            | {"url": part.get("message_content.image.image.url")}
            for part in indexed(item, "message.contents").values()
            if part.get("message_content.type") != "tool_use"
        ]
        if "message.role" in item:
            named = {key: item.get(f"message.{key}") for key in ("role", "name", "tool_call_id")}
            yield named | {"content": item.get("message.content") or contents or None, "tool_calls": calls}


def _prompt(given: Attributes) -> list[Any]:
    prompts = given.get("llm.prompts") or [given.get("llm.prompts.0.prompt.text")]
    return [{"role": "user", "content": prompts[0]}] if prompts[0] else _said(given, "input.value", "user")


def _completion(given: Attributes) -> list[Any]:
    match nested(given.get("output.value")), given.get("llm.choices.0.completion.text"):
        case (_, str() as text) | ({"generations": [[{"text": str() as text}, *_], *_]}, _):
            return [{"role": "assistant", "content": text}]
    return _said(given, "output.value", "assistant")


def _said(given: Attributes, key: str, role: str) -> list[Any]:
    """Return the messages in a span's input or output, which may be any value of the application's."""
    value = nested(given.get(key))
    if isinstance(value, dict):
        value = first(value, *_KEYS[role]) or value.get("messages") or value
    if isinstance(value, str):
        plain = value is not given.get(key) or given.get(key.replace("value", "mime_type")) != "application/json"
        return [{"role": role, "content": value}] if plain else []
    listed = [
        {"role": item[0], "content": item[1]} if isinstance(item, list) and len(item) == 2 else item
        for item in (value if isinstance(value, list) else [value])
    ]
    return messages_in(listed) or [] if all(map(is_message, listed)) else []
