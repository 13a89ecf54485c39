"""The A2A protocol over JSON-RPC, versions 1.0 and 0.3.

The agent's session is its context id. While a task waits for input, it is a JSON object with the task's id as well.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from core import attachments
from core.agents.carrier import Carrier, Json
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, error
from core.agents.values import as_text, objects
from core.answers import Question
from core.llm import CallError, Fault
from core.llm.exchange import Request
from core.llm.frames import Frame, parsed
from core.text import json_text
from core.translations import verbatim

_WAITING = "input-required"
_ANSWERED = ("completed", _WAITING)
_FAILED = ("failed", "rejected", "canceled", "auth-required")
_OLD_METHODS = {"SendMessage": "message/send", "SendStreamingMessage": "message/stream"}
#: An invalid request, an unknown method and an unsupported version.
_NOT_UNDERSTOOD = (-32600, -32601, -32009)


@dataclass(frozen=True)
class Interface:
    """How to speak to an agent, as its card says."""

    path: str | None = None
    tenant: str = ""
    #: It speaks version 0.3.
    is_old: bool = False


def adapted(request: Request, interface: Interface) -> Request:
    """Return the preset's request with the waiting task and the tenant, in the interface's version."""
    body, headers = json.loads(request.body or ""), request.headers
    params, message = body["params"], body["params"]["message"]
    if waiting := _waiting(message.get("contextId")):
        del message["contextId"]
        message |= waiting
    if interface.is_old:
        body["method"] = _OLD_METHODS[body["method"]]
        message |= {"kind": "message", "role": "user", "parts": list(map(_old_part, message["parts"]))}
        params.setdefault("configuration", {"blocking": True})
        headers = {name: "0.3" if name.lower() == "a2a-version" else value for name, value in headers.items()}
    elif interface.tenant:
        params.setdefault("tenant", interface.tenant)
    return replace(request, headers=headers, body=json_text(body))


def _attach(body: Json, question: Question, _ids: object) -> None:
    for each in question.attachments:
        source = {"url": each.url} if each.url else {"raw": attachments.base64_of(each)}
        body["params"]["message"]["parts"].append(source | {"filename": each.name, "mediaType": each.media_type})


def _old_part(part: Json) -> Json:
    if "text" in part:
        return {"kind": "text"} | part
    source = {"uri": part["url"]} if "url" in part else {"bytes": part["raw"]}
    return {"kind": "file", "file": source | {"name": part["filename"], "mimeType": part["mediaType"]}}


def is_other_version(error: CallError) -> bool:
    """Say whether the server refused a request as one of another version would."""
    return at(parsed(as_text(at(error.exchange, ("reply", "body")))), ("error", "code")) in _NOT_UNDERSTOOD


def context_of(session: str | int | None) -> str | int | None:
    return waiting.get("contextId") if (waiting := _waiting(session)) else session


def _waiting(session: Any) -> dict[str, Any]:
    ids = parsed(session) if isinstance(session, str) else None
    return ids if isinstance(ids, dict) and "taskId" in ids else {}


def _event(data: Any) -> dict[str, Any]:
    """Return a frame's task, message or update. Version 1.0 wraps it in an object that names which it is."""
    result = at(data, ("result",))
    wrapped = [at(result, (kind,)) for kind in ("task", "message", "statusUpdate", "artifactUpdate")]
    return objects([*wrapped, result, {}])[0]


def _state(event: dict[str, Any]) -> str:
    """Return an event's state as version 0.3 spells it. A message in place of a task is complete."""
    state = as_text(at(event, ("status", "state"))).lower().removeprefix("task_state_").replace("_", "-")
    return state or ("completed" if "parts" in event else "")


def _text(holder: Any) -> str:
    parts = objects(at(holder, ("parts",)))
    return "".join(as_text(part.get("text")) for part in parts) or "".join(as_text(part.get("data")) for part in parts)


def _session(data: Any) -> list[Any]:
    event = _event(data)
    context, task = event.get("contextId"), event.get("taskId") or event.get("id")
    if _state(event) == _WAITING and task:
        return [json_text(({"contextId": context} if context else {}) | {"taskId": task})]
    return [context] if context and _state(event) else []


def _failed_status(data: Any) -> list[Any]:
    event = _event(data)
    state, said = _state(event), _text(at(event, ("status", "message")))
    return [f"{state}: {said}" if said else state] if state in _FAILED else []


def _unfinished_status(data: Any) -> list[Any]:
    return [event["status"]] if _state(event := _event(data)) not in ("", *_ANSWERED) else []


def _progress(data: Any) -> list[Any]:
    event = _event(data)
    said = at(event, ("status", "message")) if _state(event) in _ANSWERED else None
    return [_text(holder) for holder in (event, event.get("artifact"), said, *objects(event.get("artifacts")))]


def _answer(frames: Sequence[Frame], question: Question) -> str | None:
    """Build the answer from the artifacts and the question that the agent asks beside them, or its last message."""
    artifacts: dict[str, list[str]] = {}
    last: dict[str, Any] = {}
    for event in (_event(frame.data) for frame in frames):
        for number, artifact in enumerate(objects(event.get("artifacts") or [event.get("artifact")])):
            pieces = artifacts.setdefault(as_text(artifact.get("artifactId", number)), [])
            if not event.get("append"):
                pieces.clear()
            pieces.append(_text(artifact))
        last = event if _state(event) else last
    if _state(last) not in _ANSWERED:
        return None
    texts = [text for pieces in artifacts.values() if (text := "".join(pieces))]
    # A task that goes on lists the artifacts of its earlier turns again.
    earlier = "\n\n".join(("", *(turn.output for turn in question.history), "")) * bool(
        _waiting(question.server_session)
    )
    new = [text for text in texts if f"\n\n{text}\n\n" not in earlier]
    said = _text(at(last, ("status", "message")))
    if said and said not in new and (_state(last) == _WAITING or not new):
        new.append(said)
    has_parts = artifacts or "parts" in last or at(last, ("status", "message", "parts"))
    return _text(last) or "\n\n".join(new or texts) if has_parts else None


PRESET = Preset(
    verbatim("A2A"),
    headers={"Authorization": "Bearer {{secret}}", "A2A-Version": "1.0"},
    body=lambda given: {
        "jsonrpc": "2.0",
        "id": "{{uuid}}",
        "method": "SendStreamingMessage" if given.streams else "SendMessage",
        "params": {
            "message": {
                "messageId": "{{uuid}}",
                "contextId": "{{session}}",
                "role": "ROLE_USER",
                "parts": [{"text": "{{query}}"}],
                "metadata": given.input_variables or None,
            }
        },
    },
    rules=(
        OutputRule({"error_if_set": "error"}),
        error(each=_failed_status),
        error(each=_unfinished_status, only="whole"),
        OutputRule({"progress": _progress, "complete": lambda data: [_state(_event(data)) in _ANSWERED]}),
        OutputRule({"session": _session}),
    ),
    carrier=Carrier(_attach),
    read_answer=_answer,
    streaming="optional",
    has_card=True,
    # JSON-RPC's internal error.
    faults={-32603: Fault.server},
)
