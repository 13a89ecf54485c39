"""The API server of Google's Agent Development Kit. A run replies with a list of events."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from core import attachments
from core.agents.carrier import Carrier, Json
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, error
from core.agents.values import as_text, objects, tool_call
from core.answers import Question, ToolCall
from core.llm import CallError
from core.llm.exchange import Request
from core.llm.frames import Frame
from core.text import json_text
from core.translations import msg, verbatim

#: ADK reports these as an event's error, though there may be an answer.
_CUT_OFF = ("MAX_TOKENS", "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


def _parts(event: Any) -> list[dict[str, Any]]:
    return objects(at(event, ("content", "parts")))


def _events(frames: Sequence[Frame]) -> list[dict[str, Any]]:
    return [event for frame in frames for event in objects(frame.data) if not event.get("partial")]


def _answer(frames: Sequence[Frame], _question: Question) -> str | None:
    """Return the last text. Those before it are remarks on the way, or other agents' steps."""
    said = [[part["text"] for part in _parts(e) if "text" in part and not part.get("thought")] for e in _events(frames)]
    texts = ["".join(map(as_text, pieces)) for pieces in said if pieces]
    return next(filter(None, reversed(texts)), "") if texts else None


def _tools(frames: Sequence[Frame]) -> list[ToolCall]:
    parts = [part for event in _events(frames) for part in _parts(event)]
    results, calls = objects([part.get("functionResponse") for part in parts]), []
    for call in objects([part.get("functionCall") for part in parts]):
        own = (each for each in results if (each.get("id"), each.get("name")) == (call.get("id"), call.get("name")))
        found = next(own, {})
        results, result = [each for each in results if each is not found], found.get("response")
        failed = at(result, ("error",)) or (at(result, ("status",)) == "error" and result)
        # ADK wraps a result that is no dict.
        result = result["result"] if isinstance(result, dict) and result.keys() == {"result"} else result
        calls.append(tool_call(call.get("name"), call.get("args") or {}, result, failed))
    return calls


def _counts(*names: str) -> Any:
    return lambda events: [at(event, ("usageMetadata", name)) for event in objects(events) for name in names]


def _failures(events: Any) -> list[Any]:
    """List the last event if it is an error. The agent has got past any earlier one."""
    failed = (event for event in objects(events)[-1:] if event.get("errorCode") not in (None, "STOP", *_CUT_OFF))
    return [f"{event['errorCode']}: {as_text(event.get('errorMessage'))}" for event in failed]


def _finish(events: Any) -> list[Any]:
    reasons = [reason for event in objects(events) if (reason := event.get("finishReason") or event.get("errorCode"))]
    return ["length" if reason in _CUT_OFF else "stop" for reason in reasons[-1:]]


def _new_session(request: Request, refusal: CallError) -> Request | None:
    """Return the request that makes the session, if the server wants that first."""
    if "Session not found" not in as_text(at(refusal.exchange, ("reply", "body"))):
        return None
    body = json.loads(request.body or "")
    url = request.url.parent.joinpath("apps", body["appName"], "users", body["userId"], "sessions")
    return replace(request, url=url.with_query(request.url.query), body=json_text({"sessionId": body["sessionId"]}))


def _attach(body: Json, question: Question, _ids: object) -> None:
    for each in question.attachments:
        key, source = (
            ("fileData", {"fileUri": each.url}) if each.url else ("inlineData", {"data": attachments.base64_of(each)})
        )
        body["newMessage"]["parts"].append({key: {"mimeType": each.media_type, **source}})


PRESET = Preset(
    verbatim("Google ADK"),
    "http://127.0.0.1:8000",
    "/run",
    body=lambda given: {
        "appName": given.bot,
        # An agent may keep state by user, which would carry over between conversations.
        "userId": "{{visitor}}",
        "sessionId": "{{session}}",
        "newMessage": {"role": "user", "parts": [{"text": "{{query}}"}]},
        "stateDelta": given.input_variables or None,
    },
    opening=_new_session,
    carrier=Carrier(_attach),
    rules=(
        error(each=_failures),
        OutputRule(
            {
                "reasoning": "$[*].content.parts[?@.thought == true].text",
                "finish_reason": _finish,
                "tokens_in": _counts("promptTokenCount"),
                "tokens_out": _counts("candidatesTokenCount", "thoughtsTokenCount"),
                "tokens": _counts("totalTokenCount"),
            }
        ),
    ),
    read_answer=_answer,
    read_tools=_tools,
    streaming="never",
    bot=msg("App name"),
)
