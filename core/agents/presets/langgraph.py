"""LangGraph's server. Each conversation is a thread, and a run replies with the graph's state."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from assay.host import frameworks, replies
from core.agents.carrier import Carrier, in_messages
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import OutputRule, error
from core.agents.values import as_text, objects
from core.answers import Passage, Question, ToolCall
from core.llm.frames import Frame
from core.translations import msg

#: Starts the ids of our messages, which tells them from those that the graph adds under the user's role.
_OURS = "assay-"


def _parts(state: Any) -> dict[str, Any]:
    """Read a state as a graph's in `assay.evaluate` is read. One with no messages gives nothing."""
    messages = objects(at(state, ("messages",)))
    contents = (each.get("content") for each in messages if as_text(each.get("id")).startswith(_OURS))
    ours = [content if isinstance(content, str) else as_text(at(content, (0, "text"))) for content in contents]
    with suppress(replies.Unusable, TypeError):
        return replies.answer(frameworks.from_state(state, ours[-1] if ours else "")) if messages else {}
    return {}


def _of_last(frames: Sequence[Frame], part: str) -> Any:
    return _parts(frames[-1].data).get(part) if frames else None


def _answer(frames: Sequence[Frame], _question: Question) -> str | None:
    return None if (output := _of_last(frames, "output")) is None else str(output)


def _tools(frames: Sequence[Frame]) -> list[ToolCall] | None:
    return None if (calls := _of_last(frames, "tool_calls")) is None else [ToolCall(**call) for call in calls]


def _passages(frames: Sequence[Frame]) -> list[Passage] | None:
    return None if (found := _of_last(frames, "context")) is None else [Passage(**each) for each in found]


PRESET = Preset(
    msg("LangGraph server"),
    "http://127.0.0.1:2024",
    "/threads/{{session}}/runs/wait",
    headers={"x-api-key": "{{secret}}"},
    body=lambda given: {
        "assistant_id": given.bot,
        "input": {
            **given.input_variables,
            "messages": [{"role": "user", "content": "{{query}}", "id": _OURS + "{{uuid}}"}],
        },
        "if_not_exists": "create",
    },
    rules=(
        error(each="__error__"),
        OutputRule({name: name for name in ("tokens_in", "tokens_out", "tokens")}, each=lambda state: [_parts(state)]),
    ),
    carrier=Carrier(in_messages("input", "messages")),
    read_answer=_answer,
    read_tools=_tools,
    read_passages=_passages,
    streaming="never",
    bot=msg("Graph or assistant ID"),
    overridable=("parameters",),
)
