"""Tencent's Agent Development Platform, in both versions of its protocol."""

from typing import Any

from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import UNREADABLE, OutputRule, complete, error, usage
from core.agents.values import objects
from core.llm import Fault
from core.translations import msg

_HOST = "https://wss.lke.cloud.tencent.com"
_FAULTS: dict[int | str, Fault] = {
    **dict.fromkeys((460001, 4505004), Fault.auth),
    **dict.fromkeys((460026, 460032), Fault.quota),
    **dict.fromkeys((460011, 460031), Fault.rate_limit),
    # The model timed out.
    460020: Fault.server,
}
#: The reply method of a stock text that stands in for the answer when there are too many calls at once.
_BUSY = 7
_DONE = "response.completed"

V1 = Preset(
    msg("Tencent ADP (v1)"),
    _HOST,
    "/v1/qbot/chat/sse",
    headers={},
    body=lambda given: {
        "bot_app_key": "{{secret}}",
        "content": "{{query}}",
        "session_id": "{{session}}",
        "visitor_biz_id": "{{visitor}}",
        "request_id": "{{uuid}}",
        "incremental": False,
        "custom_variables": given.input_variables or None,
        "model_name": given.model,
        "system_role": given.prompt,
    },
    event="type",
    rules=(
        error("error", each=("error", "payload.error", "$")),
        error("reply", f"@.payload.reply_method == {_BUSY}", each=("payload.content", "$"), status=429),
        OutputRule({"answer": "payload.content"}, "reply", "@.payload.is_from_self != true"),
        OutputRule({"reasoning": "payload.procedures[*].debugging.content"}, "thought"),
        OutputRule({"field.references": "payload.references[*].name"}, "reference"),
        OutputRule(
            {
                "tokens_in": "payload.procedures[*].input_count",
                "tokens_out": "payload.procedures[*].output_count",
                "tokens": "payload.token_count",
            },
            "token_stat",
        ),
        complete("reply", "@.payload.is_final == true && @.payload.is_from_self != true"),
    ),
    overridable=("model", "prompt"),
    faults=_FAULTS,
)


def _tool_messages(data: Any) -> list[Any]:
    """List the messages that are tool calls. A workflow runs its tools without any."""
    calls = [one for one in objects(at(data, ("Response", "Messages"))) if one.get("Type") == "tool_call"]
    workflow = any(one.get("Workflow") for one in objects(at(data, ("Response", "Procedures"))))
    return calls or [UNREADABLE] * workflow


V2 = Preset(
    msg("Tencent ADP (v2)"),
    _HOST,
    "/adp/v2/chat",
    headers={},
    body=lambda given: {
        "AppKey": "{{secret}}",
        "ConversationId": "{{session}}",
        "VisitorId": "{{visitor}}",
        "RequestId": "{{uuid}}",
        "Contents": [
            {"Type": "text", "Text": "{{query}}"},
            *([{"Type": "custom_variables", "CustomVariables": given.input_variables}] * bool(given.input_variables)),
        ],
        "Incremental": True,
        "Stream": "enable",
        "ModelName": given.model,
        "SystemRole": given.prompt,
    },
    event="Type",
    rules=(
        error("error"),
        error(
            _DONE,
            f"@.Response.ExtraInfo.ReplyMethod == {_BUSY}",
            each=("Response.Messages[*].Contents[*].Text", "$"),
            status=429,
        ),
        OutputRule({"late_error": "$"}, _DONE, "@.Response.Status == 'failed'"),
        # Thoughts come as the same deltas as the answer, so deltas only time the first token.
        OutputRule({"progress": "Text"}, "text.delta text.replace"),
        OutputRule({"final": "Contents[*].Text"}, _DONE, each="Response.Messages[?@.Type=='reply']", key="MessageId"),
        OutputRule({"reasoning": "Response.Messages[?@.Type=='thought'].Contents[*].Text"}, _DONE),
        OutputRule(
            {
                "tool.name": ("ExtraInfo.ToolName", "Name"),
                "tool.result": "Contents[*].Text",
                "tool.error": lambda call: [call.get("StatusDesc") or "failed"] * (call.get("Status") == "failed"),
            },
            _DONE,
            each=_tool_messages,
        ),
        OutputRule({"field.references": "Response.Messages[*].Contents[*].References[*].Name"}, _DONE),
        usage("Response.StatInfo", "InputTokens", "OutputTokens", "TotalTokens", _DONE),
        complete(_DONE),
    ),
    overridable=("model", "prompt"),
    faults=_FAULTS,
)
