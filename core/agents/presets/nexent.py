"""Nexent's northbound chat."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from core.agents.preset import Preset
from core.agents.rules import OutputRule, error
from core.agents.values import as_text, objects, tool_call
from core.answers import ToolCall
from core.llm.frames import Frame
from core.translations import msg, verbatim

#: Sub-agents share the stream. Only their frames name an invocation.
_MAIN_AGENT = "!@.invocation_id"
#: Empties a slot, from a frame with empty content. It is taken twice, since a lone empty value replaces nothing.
_NOTHING = "['content', 'content']"


@dataclass
class _Step:
    """One run of the agent's code. Its log and its error belong to all the tools that the code calls."""

    log: str = ""
    error: str = ""
    ran_code: bool = False
    names_a_tool: bool = False
    hides_a_tool: bool = False
    ended: bool = False


@dataclass
class _Agent:
    step: _Step = field(default_factory=_Step)
    #: The steps that wait for a sub-agent to finish.
    callers: list[_Step] = field(default_factory=list)


def _tools(frames: Sequence[Frame]) -> list[ToolCall] | None:
    """List the calls, each with its step's log and error. Up to version 2.2 no tool is named; some send no frame."""
    agents: dict[str, _Agent] = defaultdict(_Agent)
    calls: list[tuple[dict[str, Any], _Step]] = []
    steps = []
    for data in objects([frame.data for frame in frames]):
        kind, agent = data.get("type"), agents[as_text(data.get("invocation_id"))]
        if kind == "agent_new_run":
            agent.callers.append(agent.step)
        if kind in ("agent_new_run", "step_count") or (kind in ("parse", "tool") and agent.step.ended):
            agent.step = _Step()
        elif kind == "agent_finish" and agent.callers:
            agent.step = agent.callers.pop()
        step = agent.step
        if kind == "tool" and data.get("tool_name"):
            step.names_a_tool = True
            calls.append((data, step))
        elif kind == "execution_logs" and not step.error:
            step.log += as_text(data.get("content"))
        elif kind == "error":
            step.error = step.error or as_text(data.get("content"))
        step.hides_a_tool |= kind == "tool" and not data.get("tool_name")
        step.ran_code |= kind in ("parse", "execution_logs")
        step.ended |= kind in ("execution_logs", "error", "token_count")
        steps.append(step)
    if any((step.hides_a_tool and not step.names_a_tool) or (step.ran_code and not calls) for step in steps):
        return None
    return [tool_call(data["tool_name"], data.get("tool_arguments"), step.log, step.error) for data, step in calls]


PRESET = Preset(
    verbatim("Nexent"),
    "http://localhost:5013/api",
    "/nb/v1/chat/run",
    headers={"Authorization": "Bearer {{secret}}", "Idempotency-Key": "{{uuid}}"},
    body=lambda given: {
        "agent_name": given.bot,
        "query": "{{query}}",
        "conversation_id": "{{session}}",
        "model_id": int(given.model) if given.model and given.model.isdecimal() else given.model,
    },
    event="type",
    rules=(
        # A crash can arrive as the final answer.
        error(
            "final_answer",
            "@.content =~ /(Run Agent Error:|Couldn.t connect to the MCP|MCP服务器连接超时).*/s",
            each="content",
        ),
        OutputRule({"soft_error": ("content", "$")}, "error"),
        # The closing frame holds the answer, or is empty if the model's last attempt has already streamed it:
        # as pieces of the answer or, if the model didn't mark it as one, as thinking.
        OutputRule(
            {"final": "content", "complete": "$"}, "final_answer", f"{_MAIN_AGENT} && @.answer_phase != 'delta'"
        ),
        OutputRule({"answer": "content"}, "final_answer", f"{_MAIN_AGENT} && @.answer_phase == 'delta'", append=True),
        OutputRule(
            {"fallback": "content"},
            "model_output_thinking model_output_code",
            f"{_MAIN_AGENT} && @.step_id",
            append=True,
        ),
        OutputRule(
            {"answer": _NOTHING, "fallback": _NOTHING},
            "model_attempt_control",
            f"{_MAIN_AGENT} && @.phase != 'commit'",
        ),
        OutputRule({"soft_error": "$"}, "final_answer", f"{_MAIN_AGENT} && @.answer_phase == 'complete'", key="type"),
        OutputRule({"reasoning": "content"}, "model_output_thinking model_output_deep_thinking", append=True),
        OutputRule(
            {"passage.text": "text", "passage.source": ("title", "filename"), "passage.score": "score"},
            "search_content",
            each="content|json",
        ),
        OutputRule(
            {"tokens_in": "step_input_tokens", "tokens_out": "step_output_tokens"},
            "token_count",
            each="content|json",
            append=True,
        ),
        OutputRule({"session": "conversation_id|json"}, "headers conversation_id"),
    ),
    read_tools=_tools,
    bot=msg("Agent name in Nexent"),
    overridable=("model",),
)
