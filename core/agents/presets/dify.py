"""Dify's chat messages (chatbots, agents and chatflows), and its workflows."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from core.agents.carrier import Carrier, FileUpload, Json
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, complete, error, usage
from core.agents.values import as_text, objects, passage, tool_call
from core.answers import Attachment, Passage, Question, ToolCall
from core.llm import Fault
from core.llm.frames import Frame, parsed
from core.translations import msg, verbatim

#: The labels that Dify's own agent strategies give their logs.
_KNOWN_LOG = re.compile(r"ROUND \d+|CALL .+|.* Thought")
#: Dify hands a tool's failure to the model as its result.
_TOOL_FAILED = ("tool invoke error", "tool parameters validation error", "there is not a tool named")
_ANSWER_NAMES = ("answer", "output", "result", "text")
_ENDED = "workflow_finished whole"


def tool_failure(result: Any) -> str | None:
    return result if isinstance(result, str) and result.startswith(_TOOL_FAILED) else None


def _step_calls(call: ToolCall) -> list[ToolCall]:
    """Split an agent's step into calls. It names its tools as `a;b`, and keys arguments and results by name."""
    packed = call.arguments if isinstance(call.arguments, dict) else {}
    results = parsed(call.result or "")
    return [
        ToolCall(
            name=name,
            arguments=packed.get(name, call.arguments),
            result=call.result,
            error=tool_failure(at(results, (name,)) or results),
        )
        for name in call.name.split(";")
        if name
    ]


def _events(frames: Sequence[Frame], *names: str) -> list[dict[str, Any]]:
    return objects([at(frame.data, ("data",)) for frame in frames if at(frame.data, ("event",)) in names])


def _chatflow_calls(frames: Sequence[Frame]) -> list[ToolCall] | None:
    """List tool nodes and the calls in agent nodes' logs. None if an agent node logs nothing, or in its own way."""
    logs = _events(frames, "agent_log")
    agents = [node for node in _events(frames, "node_finished") if node.get("node_type") == "agent"]
    logged = {as_text(log.get("node_id")) for log in logs}
    if any("" not in logged and as_text(node.get("node_id")) not in logged for node in agents):
        return None
    if not all(_KNOWN_LOG.fullmatch(as_text(log.get("label"))) for log in logs):
        return None
    calls: dict[str | int, ToolCall] = {}
    for number, event in enumerate(_events(frames, "agent_log", "node_finished")):
        if event.get("node_type") == "tool":
            calls[number] = tool_call(event.get("title"), event.get("inputs"), event.get("outputs"), event.get("error"))
        elif (label := as_text(event.get("label"))).startswith("CALL "):
            # A log is sent when its call starts, and again when it ends.
            calls[as_text(event.get("id")) or number] = _logged_call(label.removeprefix("CALL "), event)
    # A round also lists its calls. One that had no log of its own would be missed.
    in_rounds = sum(len(objects(at(log, ("data", "output", "tool_responses")))) for log in logs)
    return list(calls.values()) if len(calls) >= in_rounds else None


def _logged_call(name: str, log: dict[str, Any]) -> ToolCall:
    """Read a call from its log. The function calling strategy nests it under `output`; the ReAct one doesn't."""
    arguments, result = at(log, ("data", "tool_call_args")), at(log, ("data", "output"))
    if isinstance(result, dict) and "tool_call_name" in result:
        arguments, result = result.get("tool_call_input"), result.get("tool_response")
    return tool_call(name, arguments, result, log.get("error") or tool_failure(result))


def _passages(frames: Sequence[Frame]) -> list[Passage] | None:
    """List the citations, or else what knowledge nodes found. An app with citations off sends an empty list too."""
    cited = [one for frame in frames for one in objects(at(frame.data, ("metadata", "retriever_resources")))]
    if found := [
        passage(one["content"], one.get("document_name"), one.get("score"), one.get("segment_id"))
        for one in cited
        if one.get("content")
    ]:
        return found
    nodes = [node for node in _events(frames, "node_finished") if node.get("node_type") == "knowledge-retrieval"]
    results = [at(node, ("outputs", "result")) for node in nodes]
    if not results or None in results:
        return None
    return [
        passage(one["content"], one.get("title"), *(at(one, ("metadata", key)) for key in ("score", "segment_id")))
        for result in results
        for one in objects(result)
        if one.get("content")
    ]


def _attach(body: Json, question: Question, ids: Mapping[Attachment, str]) -> None:
    for each in question.attachments:
        source = {"transfer_method": "remote_url", "url": each.url}
        if not each.url:
            source = {"transfer_method": "local_file", "upload_file_id": ids[each]}
        body.setdefault("files", []).append({"type": "image" if each.is_image else "document", **source})


PRESET = Preset(
    verbatim("Dify"),
    "https://api.dify.ai/v1",
    "/v1/chat-messages",
    body=lambda given: {
        "query": "{{query}}",
        "inputs": given.input_variables,
        "user": "assay",
        "response_mode": "streaming" if given.streams else "blocking",
        "conversation_id": "{{session}}",
        "auto_generate_name": False,
    },
    event="event",
    rules=(
        error("error workflow_paused"),
        # The `error` event that follows has the status.
        OutputRule({"late_error": ("data.error", "$")}, "workflow_finished", "@.data.status == 'failed'"),
        OutputRule({"answer": "answer"}, "agent_message", append=True),
        OutputRule({"final": "answer"}, "message whole", append=True),
        OutputRule({"final": "answer"}, "message_replace"),
        OutputRule({"reasoning": "data.reasoning"}, "reasoning_chunk", append=True),
        OutputRule({"session": "conversation_id"}),
        OutputRule(
            {"tool.name": "tool", "tool.arguments": "tool_input", "tool.result": "observation"},
            "agent_thought",
            "@.tool",
            key="id",
            only="streamed",
        ),
        usage("metadata.usage", "prompt_tokens", "completion_tokens", "total_tokens", "message_end whole"),
        complete("message_end"),
    ),
    read_tools=_chatflow_calls,
    read_passages=_passages,
    tools_need_stream=True,
    streaming="default",
    unpack=_step_calls,
    # A file belongs to the user who uploaded it.
    carrier=Carrier(_attach, upload=FileUpload("/v1/files/upload", ("id",), {"user": "assay"})),
    # Despite its name and its 429, `rate_limit_error` is the quota of a Dify Cloud plan. Too many calls at once
    # are `too_many_requests`.
    faults=dict.fromkeys(("provider_quota_exceeded", "rate_limit_error"), Fault.quota),
)


def _workflow_answer(frames: Sequence[Frame], _question: Question) -> str | None:
    """Return the only output, or the only one with an answer's name. Among others, a path must say which."""
    ends = [
        frame.data for frame in frames if frame.form == "whole" or at(frame.data, ("event",)) == "workflow_finished"
    ]
    if not isinstance(outputs := at(ends[-1], ("data", "outputs")) if ends else None, dict):
        return None
    names = list(outputs) if len(outputs) == 1 else [name for name in outputs if name.lower() in _ANSWER_NAMES]
    return as_text(outputs[names[0]]) if len(names) == 1 and outputs[names[0]] is not None else None


WORKFLOW = Preset(
    msg("Dify workflow"),
    PRESET.url,
    "/v1/workflows/run",
    body=lambda given: {
        "inputs": {"query": "{{query}}"} | given.input_variables,
        "user": "assay",
        "response_mode": "streaming" if given.streams else "blocking",
    },
    event="event",
    answer_event="workflow_finished",
    rules=(
        error("error workflow_paused"),
        OutputRule(
            {"late_error": ("data.error", "data.status")}, _ENDED, "@.data.status in ['failed', 'stopped', 'paused']"
        ),
        OutputRule({"progress": "data.text"}, "text_chunk"),
        OutputRule({"tokens": "data.total_tokens"}, _ENDED),
        complete("workflow_finished"),
    ),
    read_answer=_workflow_answer,
    read_tools=_chatflow_calls,
    read_passages=_passages,
    tools_need_stream=True,
    streaming="default",
    carrier=PRESET.carrier,
    faults=PRESET.faults,
)
