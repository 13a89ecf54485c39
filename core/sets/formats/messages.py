"""Reads chat messages, as OpenAI, Anthropic, ShareGPT, LangChain and OpenTelemetry write them, into turns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from core.answers import ToolCall
from core.errors import AssayError
from core.sets.formats.parts import holds_file, source_of
from core.sets.formats.shapes import Findings, LoggedTurn, nested
from core.sets.sheets import cell_text
from core.sets.times import TIME_HEADERS, in_time_order, read_time
from core.translations import msg

_ROLES = {
    **dict.fromkeys(("user", "human", "usr", "customer", "用户", "客户"), "user"),
    **dict.fromkeys(
        ("assistant", "ai", "gpt", "chatgpt", "bot", "model", "agent", "助手", "客服", "机器人"), "assistant"
    ),
    **dict.fromkeys(("system", "developer", "sys", "系统"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "function_response", "工具"), "tool"),
    "function_call": "call",
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "function_call")
_RESULT_PARTS = ("tool_result", "tool_call_response", "function_call_output")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")

_GREETING = msg("What the agent said before the user's first message is left out.")
_JOINED = msg("Several messages of the user in a row are read as one query.")
_STRAY_RESULT = msg("A tool's result that belongs to no call is left out.")
_THOUGHT = msg("The model's reasoning is left out.")


@dataclass(slots=True)
class ChatCall:
    id: Any
    name: str
    arguments: Any = None
    result: str | None = None
    error: str | None = None


@dataclass(slots=True)
class ChatMessage:
    role: str
    texts: list[str] = field(default_factory=list)
    calls: list[ChatCall] = field(default_factory=list)
    results: list[ChatCall] = field(default_factory=list)
    #: It held a picture or a file.
    other_parts: bool = False
    #: Those of a user's that can be kept: see LoggedTurn.
    attachments: list[str] = field(default_factory=list)
    time: datetime | None = None
    tokens: int | None = None
    feedback: str | None = None


def is_message(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    message = _unwrapped(value)
    has_body = any(key in message for key in ("content", "value", "parts", "text", "tool_calls", "function_call"))
    return (has_body and _role(message) in _ROLES) or message.get("type") in ("function_call", "function_call_output")


def messages_in(value: Any) -> list[Any] | None:
    """Return a list of messages, given as such, as JSON text, or under the key `messages`. Anything else gives None."""
    value = nested(value)
    value = nested(value.get("messages")) if isinstance(value, Mapping) else value
    return value if isinstance(value, list) and any(map(is_message, value[:3])) else None


def reply_in(value: Any) -> list[Any] | None:
    """Return the messages of a model's reply: a whole response, a message, a list of them, or plain text."""
    match found := nested(value):
        case {"body": dict() as body}:
            return reply_in(body)
        case {"choices": [{"message": dict() as message}, *_]}:
            return [{"role": "assistant"} | message]
        case {"output": list() as items, "object": "response"}:
            return items
        case _ if is_message(found):
            return [found]
    listed = messages_in(found)
    return listed or ([{"role": "assistant", "content": value}] if isinstance(value, str) and value else None)


def tokens_in(usage: Any) -> int | None:
    """Return the total of a usage object. Anthropic counts the cached part of the input apart."""
    if not isinstance(usage := nested(usage), Mapping):
        return None
    if isinstance(total := usage.get("total_tokens"), int):
        return total
    for pair in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens")):
        if all(isinstance(usage.get(key), int) for key in pair):
            cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
            return sum(usage.get(key) or 0 for key in (*pair, *cached))
    return None


def turns_of(given: Iterable[Any], findings: Findings, system: Any = None) -> list[LoggedTurn]:
    """Group messages into turns: what the user said, and all that the agent did until the user spoke again.

    `system` is a system prompt that stood beside the messages.
    """
    messages = read_messages(given, findings, system)
    answered = any(message.role == "assistant" for message in messages)
    return [_turn(asked, replies, prompt) for asked, replies, prompt in _grouped(messages, answered, findings)]


def read_messages(given: Iterable[Any], findings: Findings, system: Any = None) -> list[ChatMessage]:
    """Read messages of any shape, with each tool's result on its call."""
    unwrapped = [_unwrapped(item) for item in given]
    # Beside `usr`, as in CrossWOZ, `sys` is the agent.
    roles = _ROLES | {"sys": "assistant"} if any(_role(item) == "usr" for item in unwrapped) else _ROLES
    first = [{"role": "system", "content": system}] if system else []
    messages = [_message(item, roles, findings) for item in (*first, *unwrapped)]
    if all(message.time for message in messages[len(first) :]):
        said = messages[len(first) :]
        messages[len(first) :] = in_time_order(said, [message.time for message in said if message.time])
    _attach_results(messages, findings)
    return messages


def _grouped(
    messages: list[ChatMessage], answered: bool, findings: Findings
) -> Iterator[tuple[list[ChatMessage], list[ChatMessage], str | None]]:
    prompts: list[str] = []
    asked: list[ChatMessage] = []
    replies: list[ChatMessage] = []
    for message in messages:
        if message.role == "system":
            prompts += [text for text in message.texts if text not in prompts]
        elif message.role == "assistant" and asked:
            replies.append(message)
        elif message.role == "assistant":
            findings.note("greeting_left_out", _GREETING)
        elif message.role == "user" and (message.texts or message.other_parts):
            if replies or (asked and not answered):
                yield asked, replies, "\n\n".join(prompts) or None
                asked, replies = [], []
            if asked:
                findings.note("messages_joined", _JOINED)
            asked.append(message)
    if asked:
        yield asked, replies, "\n\n".join(prompts) or None


def _turn(asked: list[ChatMessage], replies: list[ChatMessage], prompt: str | None) -> LoggedTurn:
    query = "\n\n".join(text for message in asked for text in message.texts) or "[attachment]"
    turn = LoggedTurn(query, system_prompt=prompt, time=asked[0].time)
    turn.attachments = [each for message in asked for each in message.attachments]
    if replies:
        calls = [call for reply in replies for call in reply.calls]
        counts = [reply.tokens for reply in replies if reply.tokens is not None]
        turn.output = "\n\n".join(text for reply in replies for text in reply.texts)
        turn.tool_calls = [ToolCall(name=c.name, arguments=c.arguments, result=c.result, error=c.error) for c in calls]
        turn.tokens = sum(counts) if len(counts) == len(replies) else None
        turn.feedback = next((reply.feedback for reply in reversed(replies) if reply.feedback), None)
        turn.unfinished = any(call not in replies[-1].results for call in replies[-1].calls)
    return turn


def _attach_results(messages: list[ChatMessage], findings: Findings) -> None:
    """Give each result to the first call that waits for it, in the latest message that has one. Ids may repeat."""
    waiting: list[list[ChatCall]] = []
    for message in messages:
        if message.calls:
            waiting.append(list(message.calls))
        for place, result in enumerate(message.results):
            calls, index = next(
                ((calls, index) for calls in reversed(waiting) for index, c in enumerate(calls) if _answers(result, c)),
                ([], 0),
            )
            if not calls:
                findings.note("stray_tool_result", _STRAY_RESULT)
                continue
            message.results[place] = call = calls.pop(index)
            call.result, call.error = result.result, result.error
            while waiting and not waiting[-1]:
                waiting.pop()


def _answers(result: ChatCall, call: ChatCall) -> bool:
    return result.id == call.id if result.id and call.id else result.name in ("", call.name)


def _unwrapped(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """Take off the wrapper that LangChain puts around a message."""
    match item:
        case {"lc": _, "id": [*_, str() as kind], "kwargs": dict() as inner}:
            return {"role": kind.removesuffix("Chunk").removesuffix("Message")} | inner
        case {"type": str() as kind, "data": {"content": _} as inner}:
            return {"role": kind} | dict(inner)
    return item


def _role(item: Mapping[str, Any]) -> str:
    given = next((item[key] for key in ("role", "from", "speaker", "type") if item.get(key)), "")
    return str(given).strip().lower().removesuffix("messagechunk")


def _message(item: Mapping[str, Any], roles: Mapping[str, str], findings: Findings) -> ChatMessage:
    if "role" not in item and item.get("type") in ("function_call", "function_call_output", "reasoning"):
        # In OpenAI's Responses these stand among the messages.
        role = "assistant" if item["type"] == "function_call" else "parts"
        _add_part(message := ChatMessage(role), item, findings)
        return message
    if _role(item) not in roles:
        unknown = msg("a message has the role “{role}”, which is not a known one", role=_role(item)[:40])
        raise AssayError("unknown_role", unknown)
    message = ChatMessage(roles[_role(item)], tokens=tokens_in(item.get("usage") or item.get("usage_metadata")))
    message.time = next((read_time(item[key]) for key in (*TIME_HEADERS, "time") if item.get(key)), None)
    message.feedback = cell_text(item.get("feedback")) or None
    content = next((item[key] for key in ("content", "value", "parts", "text", "refusal") if item.get(key)), "")
    if message.role == "call":
        listed = nested(content)
        return ChatMessage(
            "assistant", calls=[_call(each) for each in (listed if isinstance(listed, list) else [listed])]
        )
    parts = content if isinstance(content, list) else [content]
    if message.role == "tool" and not (parts and all(_kind(part) in _RESULT_PARTS for part in parts)):
        content = next((item[key] for key in ("content", "value", "parts", "text") if item.get(key) is not None), "")
        message.results.append(_result(item.get("tool_call_id"), item, content, findings))
        return message
    for part in parts:
        _add_part(message, part, findings)
    if item.get("reasoning_content"):
        findings.note("reasoning_left_out", _THOUGHT)
    # LangChain lists again the calls that Anthropic's content already holds.
    listed = nested(item.get("tool_calls")) or ([item["function_call"]] if item.get("function_call") else [])
    message.calls = [_call(each) for each in listed] or message.calls
    return message


def _kind(part: Any) -> str:
    if not isinstance(part, Mapping):
        return "text"
    return str(part.get("type") or ("text" if "text" in part else "file" if holds_file(part) else ""))


def _add_part(message: ChatMessage, part: Any, findings: Findings) -> None:
    kind = _kind(part)
    if kind in _TEXT_PARTS or not kind:
        if (text := _part_text(part)).strip():
            message.texts.append(text)
    elif kind in _CALL_PARTS:
        message.calls.append(_call(part))
    elif kind.endswith(_RESULT_PARTS):
        call_id = next((part[key] for key in ("tool_use_id", "call_id", "id") if part.get(key)), None)
        content = next((part[key] for key in ("content", "response", "result", "output") if key in part), "")
        message.results.append(_result(call_id, part, content, findings))
    elif kind in _THOUGHTS:
        findings.note("reasoning_left_out", _THOUGHT)
    else:
        message.other_parts = True
        if message.role == "user" and (source := source_of(part)):
            message.attachments.append(source)
        else:
            findings.note("parts_left_out", msg("Parts of the type “{kind}” are left out.", kind=kind[:40]))


def _part_text(part: Any) -> str:
    if isinstance(part, Mapping) and _kind(part):
        return cell_text(next((part[key] for key in ("text", "content", "refusal") if key in part), ""))
    return cell_text(part)


def _call(given: Mapping[str, Any]) -> ChatCall:
    function = given.get("function") or given
    arguments = next((function[key] for key in ("arguments", "args", "input", "parameters") if key in function), None)
    if not isinstance(function["name"], str):
        raise TypeError
    return ChatCall(
        given.get("call_id") or given.get("id"), function["name"], nested(arguments) if arguments != "" else {}
    )


def _result(call_id: Any, given: Mapping[str, Any], content: Any, findings: Findings) -> ChatCall:
    """Read a tool's result. Text stays as it is, and data becomes JSON."""
    kinds = (
        [part.get("type") if isinstance(part, Mapping) else None for part in content]
        if isinstance(content, list)
        else []
    )
    if kinds and all(kind in (*_TEXT_PARTS, "image", "image_url") for kind in kinds):
        inner = ChatMessage("tool")
        for part in content:
            _add_part(inner, part, findings)
        content = "\n".join(inner.texts)
    text = cell_text(content)
    failed = given.get("is_error") is True or given.get("status") == "error"
    return ChatCall(call_id, str(given.get("name") or ""), result=text, error=(text or "error") if failed else None)
