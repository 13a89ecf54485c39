"""The AG-UI protocol. The client holds the conversation, and sends back each message under the id that it was given."""

import json
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from core import attachments
from core.agents.carrier import Carrier, Json, in_messages
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, complete, error
from core.agents.values import as_text, objects, tool_call
from core.answers import Attachment, Question, ToolCall
from core.llm.exchange import Request
from core.llm.frames import Frame
from core.text import json_text
from core.translations import verbatim

#: Well above the conversations that can be under way at once.
KEPT_SESSIONS = 2_000

#: By session: the agent's messages of each turn.
_replies: OrderedDict[str, dict[int, list[Json]]] = OrderedDict()


def _events(frames: Sequence[Frame]) -> list[Json]:
    """List the agent's own events, without those of its sub-agents."""
    return [event for event in objects([frame.data for frame in frames]) if not event.get("subagentRunId")]


def _messages(frames: Sequence[Frame]) -> list[Json]:
    """Put a run's messages together, as a client does."""
    messages: dict[str, Json] = {}
    calls: dict[str, Json] = {}
    text_id = call_id = ""

    def message(name: str, role: Any = None) -> Json:
        return messages.setdefault(name, {"id": name, "role": role or "assistant", "content": []})

    for event in _events(frames):
        kind, delta = as_text(event.get("type")), as_text(event.get("delta"))
        if kind.startswith("TEXT_MESSAGE_"):
            text_id = as_text(event.get("messageId")) or text_id
            message(text_id, event.get("role"))["content"].append(delta)
        elif kind == "TOOL_CALL_RESULT":
            result = {"content": [as_text(event.get("content"))], "toolCallId": event.get("toolCallId")}
            message(as_text(event.get("messageId")) or f"result-{len(messages)}", "tool").update(result)
        elif kind.startswith("TOOL_CALL_"):
            call_id = as_text(event.get("toolCallId")) or call_id
            if (name := event.get("toolCallName")) and (kind == "TOOL_CALL_START" or call_id not in calls):
                calls[call_id] = {"id": call_id, "type": "function", "function": {"name": name, "arguments": []}}
                parent = message(as_text(event.get("parentMessageId")) or call_id)
                parent.setdefault("toolCalls", []).append(calls[call_id])
            if call_id in calls:
                calls[call_id]["function"]["arguments"].append(delta)
    for each in messages.values():
        each["content"] = "".join(each["content"])
        for function in (call["function"] for call in each.get("toolCalls", ())):
            function["arguments"] = "".join(function["arguments"]) or "{}"
    return list(messages.values()) or _from_snapshot(frames)


def _from_snapshot(frames: Sequence[Frame]) -> list[Json]:
    """Some servers stream nothing, and send all the messages at the end."""
    lists = [objects(event.get("messages")) for event in _events(frames) if event.get("type") == "MESSAGES_SNAPSHOT"]
    last = lists[-1] if lists else []
    return last[max((place + 1 for place, each in enumerate(last) if each.get("role") == "user"), default=0) :]


def _answer(frames: Sequence[Frame], question: Question) -> str | None:
    messages = _messages(frames)
    _replies.setdefault(question.session, {})[len(question.history)] = messages
    _replies.move_to_end(question.session)
    while len(_replies) > KEPT_SESSIONS:
        _replies.popitem(last=False)
    texts = [as_text(each.get("content")) for each in messages if each.get("role") == "assistant"]
    for end in (event for event in _events(frames) if event.get("type") == "RUN_FINISHED"):
        texts += [as_text(each.get("message")) for each in objects(at(end, ("outcome", "interrupts")))]
        texts += [] if any(texts) or end.get("result") is None else [as_text(end["result"])]
    return "\n\n".join(filter(None, texts)) if texts else None


def _tools(frames: Sequence[Frame]) -> list[ToolCall]:
    messages = _messages(frames)
    results = [each for each in messages if each.get("role") == "tool"]
    calls = []
    for call in (call for each in messages for call in objects(each.get("toolCalls"))):
        result = next((each for each in results if each.get("toolCallId") == call.get("id")), {})
        results = [each for each in results if each is not result]
        name, arguments = (at(call, ("function", key)) for key in ("name", "arguments"))
        calls.append(tool_call(name, arguments, result.get("content"), result.get("error")))
    return calls


def _with_messages(request: Request, question: Question) -> Request:
    known, messages = _replies.get(question.session, {}) if question.session else {}, list[Json]()
    for number, turn in enumerate((*question.history, None)):
        own = f"{question.session}-{number}"
        messages.append({"id": own, "role": "user", "content": turn.query if turn else question.query})
        if turn:
            messages += known.get(number) or [{"id": f"{own}-reply", "role": "assistant", "content": turn.output}]
    return replace(request, body=json_text(json.loads(request.body or "") | {"messages": messages}))


def _content(text: str, attached: Sequence[Attachment]) -> list[Json]:
    parts: list[Json] = [{"type": "text", "text": text}]
    for each in attached:
        source = {"type": "url" if each.url else "data", "value": each.url or attachments.base64_of(each)}
        parts.append(
            {"type": "image" if each.is_image else "document", "source": source | {"mimeType": each.media_type}}
        )
    return parts


def _counts(name: str) -> Any:
    return lambda data: [each.get(name) for each in objects(at(data, ("usage",)))]


PRESET = Preset(
    verbatim("AG-UI"),
    headers={"Authorization": "Bearer {{secret}}", "Accept": "text/event-stream"},
    body=lambda given: {
        "threadId": "{{session}}",
        "runId": "{{uuid}}",
        "messages": ["{{messages}}"],
        "forwardedProps": given.input_variables,
    },
    defaults={"state": {}, "tools": [], "context": []},
    adapt=_with_messages,
    carrier=Carrier(in_messages("messages", content=_content)),
    event="type",
    rules=(
        error("RUN_ERROR"),
        error("RUN_FINISHED", "@.outcome.type == 'cancelled'"),
        OutputRule({"progress": "delta"}, "TEXT_MESSAGE_CONTENT TEXT_MESSAGE_CHUNK"),
        OutputRule(
            {"reasoning": "delta"},
            "REASONING_MESSAGE_CONTENT REASONING_MESSAGE_CHUNK THINKING_TEXT_MESSAGE_CONTENT",
            append=True,
        ),
        OutputRule(
            {
                "tokens_in": _counts("inputTokens"),
                "tokens_out": _counts("outputTokens"),
                "tokens": _counts("totalTokens"),
            },
            "RUN_FINISHED",
        ),
        complete("RUN_FINISHED"),
    ),
    read_answer=_answer,
    read_tools=_tools,
)
