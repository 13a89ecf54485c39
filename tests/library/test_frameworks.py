"""Real agents of three frameworks, each with a tool, on a scripted model."""

import asyncio

import pytest

import assay
from tests.support.pictures import RED, images_in
from tests.support.traced_agents import scripted_model

pytestmark = pytest.mark.usefixtures("tables")

TRACK = '[{"name": "track", "arguments": {"order": %d}}, {"name": "track", "arguments": {"order": %d}}]'
CASES = [
    {"session_id": "ann", "query": "Where are orders 1 and 2?", "calls": TRACK % (1, 2)},
    {"session_id": "ann", "query": "And order 9?", "calls": TRACK % (9, 3)},
    {"session_id": "ann", "query": "Thanks", "calls": "[]"},
]
RULE = {"name": "calls", "rules": [{"op": "tool_calls", "value": "{{calls}}", "arguments": True, "ordered": True}]}


def track(order: int) -> str:
    """Find an order."""
    if order == 9:
        raise ValueError("No such order.")
    return f"Order {order} has left."


def with_langgraph(url):
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="test", base_url=url, api_key="none").bind_tools([track])
    built = StateGraph(MessagesState).add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    built.add_node("tools", ToolNode([track], handle_tool_errors=True))
    built.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    graph = built.compile()
    return {
        "returned": lambda messages: graph.invoke({"messages": messages}),
        "itself": graph,
        "with a checkpointer": built.compile(InMemorySaver()),
    }


def with_pydantic_ai(url):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel("test", provider=OpenAIProvider(base_url=url, api_key="none")))

    @agent.tool_plain(name="track")
    def retried(order: int) -> str:
        try:
            return track(order)
        except ValueError as error:
            raise ModelRetry(str(error)) from None

    return {"returned": lambda query: agent.run(query), "itself": agent}


def with_openai_agents(url):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("test", AsyncOpenAI(base_url=url, api_key="none"))
    agent = Agent(name="shop", model=model, tools=[function_tool(track)])
    return {"returned": lambda messages: Runner.run(agent, messages), "itself": agent}


@pytest.mark.parametrize("variants", [with_langgraph, with_pydantic_ai, with_openai_agents])
def test_an_agent_passes_a_tool_call_rule_with_no_glue(serve, variants):
    heard = []

    async def model(request):
        heard.append((await request.json())["messages"])
        reply = await scripted_model(request)
        # The Agents SDK refuses an id that it has seen.
        reply.body = reply.body.replace(b'"call_', f'"call{len(heard)}{id(request)}_'.encode())
        await asyncio.sleep(0)
        return reply

    report = assay.evaluate(given := variants(serve(model) + "/v1"), CASES, [RULE])

    assert [variant["pass_rate"] for variant in report.to_dict()["variants"]] == [1] * len(given), report.results
    for name in given:
        first, second, third = (result for result in report.results if result["variant"] == name)
        assert (first["output"], third["output"]) == ("Both are on their way.", "You're welcome.")
        assert [call["result"] for call in first["tool_calls"]] == ["Order 1 has left.", "Order 2 has left."]
        assert [bool(call["error"]) for call in second["tool_calls"]] == [True, False]
        assert [(each["tokens_in"], each["tokens"]) for each in (first, second, third)] == [
            (200, 220),
            (300, 330),
            (100, 110),
        ]
    # An agent that is given as it is remembers its own tool calls.
    thanked = [messages for messages in heard if messages[-1]["content"] == "Thanks"]
    assert sum(any(message["role"] == "tool" for message in messages) for messages in thanked) == len(given) - 1


@pytest.mark.parametrize("variants", [with_langgraph, with_pydantic_ai, with_openai_agents])
def test_an_agent_gets_a_picture_with_no_glue(chat_server, variants):
    server = chat_server(lambda body: str(images_in(body["messages"][-1]) == [RED]))
    given = {name: agent for name, agent in variants(server.url).items() if name != "returned"}
    report = assay.evaluate(
        given, [{"query": "What is it?", "attachments": RED}], [{"name": "same", "rules": [{"op": "equals"}]}]
    )
    assert [result["output"] for result in report.results] == ["True"] * len(given), report.results
