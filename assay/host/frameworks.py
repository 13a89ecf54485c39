"""LangGraph, pydantic-ai and the OpenAI Agents SDK: reading what they return, and calling their agents as they are.

They are known by their shapes, so that none is imported unless the user's code has done so.
"""

from __future__ import annotations

import importlib
import inspect
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .attachments import content_of, responses_content
from .replies import Unusable, field, text, usage

#: Well above the conversations that can be under way at once.
KEPT_SESSIONS = 2_000

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
#: The OpenAI Agents SDK hands a tool's exception to the model as its result.
_TOOL_FAILED = ("An error occurred while running the tool", "An error occurred while parsing tool arguments")


def unwrapped(returned: Any, query: str) -> Any:
    """Return a framework's result as a dict of an answer's parts. Anything else stays as it is."""
    if hasattr(returned, "new_messages") and hasattr(returned, "usage"):
        return _from_pydantic_ai(returned)
    if hasattr(returned, "final_output") and hasattr(returned, "new_items"):
        return _from_openai_agents(returned)
    if hasattr(returned, "value") and hasattr(returned, "interrupts"):
        state = returned.value if isinstance(returned.value, Mapping) else vars(returned.value)
        returned = {**state, "__interrupt__": returned.interrupts}
    if isinstance(returned, Mapping) and "output" not in returned and _are_messages(returned.get("messages")):
        return from_state(returned, query)
    if getattr(returned, "object", None) == "chat.completion" and (choices := returned.choices):
        parts = from_state({"messages": [choices[0].message]}, query)
        return {**parts, **usage(field(returned, "usage")), "truncated": choices[0].finish_reason == "length"}
    listed = returned if isinstance(returned, list) else [returned]
    return from_state({"messages": listed}, query) if _are_messages(listed) else returned


def _role(message: Any) -> str:
    role = field(message, "role", "type")
    return _ROLES.get(role, role) if isinstance(role, str) else ""


def _are_messages(value: Any) -> bool:
    last = value[-1] if isinstance(value, list) and value else None
    return _role(last) in ("user", "assistant", "tool") and field(last, "content", "tool_calls") is not None


def _text(message: Any) -> str:
    content = field(message, "content") or ""
    parts = content if isinstance(content, list) else [content]
    return "".join(part if isinstance(part, str) else field(part, "text") or "" for part in parts)


def from_state(state: Mapping[str, Any], query: str) -> dict[str, Any]:
    """Read a graph's state. It may hold the whole conversation, of which what follows the query is this turn's."""
    messages = state["messages"]
    users = [place for place, message in enumerate(messages) if _role(message) == "user"]
    # What follows the query under the user's role is the graph's own, such as a critic's remarks.
    asked = [place for place in users if _text(messages[place]).strip() == query.strip()] or users
    own = messages[asked[-1] + 1 :] if asked else messages
    replies = [message for message in own if _role(message) == "assistant"]
    calls: list[dict[str, Any]] = []
    for message in own:
        for call in field(message, "tool_calls") or ():
            inner = field(call, "function") or call
            name, arguments = field(inner, "name"), field(inner, "args", "arguments")
            calls.append({"id": field(call, "id"), "name": name, "arguments": arguments})
        if _role(message) == "tool":
            result = _text(message) or text(field(message, "content") or "")
            _settle(calls, field(message, "tool_call_id"), result, field(message, "status") == "error")
    if waiting := state.get("__interrupt__"):
        output = "\n\n".join(text(field(each, "value")) for each in waiting)
    elif state.get("structured_response") is not None:
        output = state["structured_response"]
    elif replies:
        # A tool may answer directly.
        output = _text(own[-1] if _role(own[-1]) == "tool" else replies[-1])
    else:
        raise Unusable("The function returned messages, but no reply follows the query.")
    found = [field(message, "usage_metadata") for message in replies]
    documents = next((state[key] for key in ("context", "documents") if isinstance(state.get(key), list)), None)
    return {
        "output": output,
        "tool_calls": calls,
        "context": documents if all(field(each, "page_content") is not None for each in documents or ()) else None,
        **_summed(found),
    }


def _settle(calls: list[dict[str, Any]], call_id: Any, result: Any, failed: bool) -> None:
    """Give a result to the first call of its id that has none."""
    for call in calls:
        if call["id"] == call_id and "result" not in call:
            call.update(result=text(result), error=(text(result) or "error") if failed else None)
            return


def _summed(usages: Sequence[Any]) -> dict[str, Any]:
    """Add up the tokens of model calls. If one has no count, the sum is unknown."""
    counts = list(map(usage, usages))
    known = counts and all(each["tokens"] or each["tokens_in"] for each in counts)
    return {name: sum(each[name] or 0 for each in counts) or None for name in counts[0]} if known else {}


def _from_pydantic_ai(result: Any) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []
    thoughts = []
    # Structured output comes as a call, which is no use of a tool.
    last = getattr(result, "_output_tool_name", None)
    for part in (part for message in result.new_messages() for part in message.parts):
        kind = part.part_kind.removeprefix("builtin-")
        if kind == "tool-call" and part.tool_name != last and not part.tool_name.startswith("final_result"):
            calls.append({"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args or {}})
        elif kind in ("tool-return", "retry-prompt"):
            failed = kind == "retry-prompt" or field(part, "outcome") not in (None, "success")
            _settle(calls, part.tool_call_id, part.content, failed)
        elif kind == "thinking":
            thoughts.append(part.content)
    used = result.usage if hasattr(result.usage, "total_tokens") else result.usage()
    output = field(result, "output", "data")
    return {"output": output, "tool_calls": calls, "reasoning": "\n\n".join(thoughts), **usage(used)}


def _from_openai_agents(result: Any) -> dict[str, Any]:
    if field(result, "is_complete") is False:
        raise Unusable("The function returned a run that is still streaming. Read its events to the end first.")
    calls: list[dict[str, Any]] = []
    for item in result.new_items:
        raw = item.raw_item
        if item.type in ("tool_call_item", "handoff_call_item"):
            name, arguments = field(raw, "name", "type"), field(raw, "arguments", "action")
            calls.append({"id": field(raw, "call_id", "id"), "name": name, "arguments": arguments})
        elif item.type in ("tool_call_output_item", "handoff_output_item"):
            output = field(item, "output")
            output = field(raw, "output") if output is None else output
            _settle(calls, field(raw, "call_id"), output, isinstance(output, str) and output.startswith(_TOOL_FAILED))
    return {"output": result.final_output, "tool_calls": calls, **usage(result.context_wrapper.usage)}


def adapted(given: Any) -> Any:
    """Return a function that talks to a framework's agent, which keeps each conversation. Anything else stays."""
    is_method = inspect.ismethod(given) and given.__name__ in ("run", "run_sync", "invoke", "ainvoke")
    agent = given.__self__ if is_method else given
    packages = {each.__module__.partition(".")[0] for each in type(agent).__mro__}
    if "langgraph" in packages and hasattr(agent, "ainvoke"):
        return _graph(agent)
    if "pydantic_ai" in packages and hasattr(agent, "run"):
        return _remembering(
            lambda prompt, past: agent.run(prompt, message_history=past or None), "all_messages", _prompt
        )
    if "agents" in packages and hasattr(agent, "handoffs"):
        runner = importlib.import_module("agents").Runner
        return _remembering(
            lambda said, past: runner.run(agent, [*past, _asked(said)]), "to_input_list", responses_content
        )
    return given


def _asked(content: Any) -> dict[str, Any]:
    return {"role": "user", "content": content}


def _prompt(query: str, files: Any) -> Any:
    """Return a query with its attachments as pydantic-ai takes them."""
    kinds = importlib.import_module("pydantic_ai.messages")

    def part(file: Mapping[str, Any]) -> Any:
        if file["data"] is not None:
            return file["text"] if "text" in file else kinds.BinaryContent(file["data"], media_type=file["media_type"])
        return (kinds.ImageUrl if file["media_type"].startswith("image/") else kinds.DocumentUrl)(file["url"])

    return [query, *map(part, files)] if files else query


def _graph(graph: Any) -> Callable[..., Any]:
    if not getattr(graph, "checkpointer", None):
        return _remembering(
            lambda said, past: graph.ainvoke({"messages": [*past, _asked(said)]}), "messages", content_of
        )

    async def answer(query: str, session: str, attachments: Any = None) -> Any:
        said = _content(content_of, query, attachments)
        return await graph.ainvoke({"messages": [_asked(said)]}, {"configurable": {"thread_id": session}})

    return answer


def _content(make: Callable[[str, Any], Any], query: str, attachments: Any) -> Any:
    # A text column of that name is no file.
    return make(query, attachments if isinstance(attachments, list) else None)


def _remembering(
    run: Callable[[Any, Any], Any], history_in: str, make: Callable[[str, Any], Any]
) -> Callable[..., Any]:
    """Carry the agent's own messages from turn to turn, since its earlier tool calls are among them."""
    kept: OrderedDict[str, Any] = OrderedDict()

    async def answer(query: str, session: str, history: list[Any], attachments: Any = None) -> Any:
        if history and session not in kept:
            raise Unusable("The conversation's earlier turns are gone. Start it again.")
        result = await run(_content(make, query, attachments), kept.get(session, []))
        found = field(result, history_in)
        kept[session] = (found() if callable(found) else found) or []
        kept.move_to_end(session)
        while len(kept) > KEPT_SESSIONS:
            kept.popitem(last=False)
        return result

    return answer
