"""What a preset reports beside the answer. What it can't see is None, never an empty list."""

import json

import pytest

from core.answers import ToolCall
from tests.core.agents.asking import read
from tests.core.agents.services import KEY, delta, sse


def texts(answer):
    return answer.context and [passage.text for passage in answer.context]


def message(text, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **more}


def responses(form, *items):
    response = {"status": "completed", "output": list(items)}
    if form == "whole":
        return read("openai-responses", response)
    frames = [
        {"type": "response.output_text.delta", "delta": part["text"]}
        for item in items
        for part in item.get("content", [])
    ]
    frames += [{"type": "response.output_item.done", "item": item} for item in items]
    last = response if form == "streamed" else {"status": "completed", "output": []}
    return read("openai-responses", sse(*frames, {"type": "response.completed", "response": last}))


FORMS = pytest.mark.parametrize("form", ["whole", "streamed", "items only"])


@FORMS
def test_commentary_is_no_part_of_a_response(form):
    commentary = message("order 12", phase="commentary")
    assert responses(form, commentary, message("4", phase="final_answer")).output == "4"
    assert responses(form, commentary, message("4")).output == "4"
    assert responses(form, commentary, {"type": "function_call", "name": "f"}).output == ""
    assert responses(form, message("order 12"), message("4")).output == "order 12\n\n4"


@FORMS
def test_built_in_tools_are_tool_calls(form):
    web = {"type": "web_search_call", "status": "failed", "action": {"type": "search", "query": "tea"}}
    files = {"type": "file_search_call", "queries": ["tea"], "results": None}
    assert responses(form, web, files, message("a")).tool_calls == [
        ToolCall(name="web_search", arguments=web["action"], error="failed"),
        ToolCall(name="file_search", arguments={"queries": ["tea"]}),
    ]
    searches = ([web], [files], [files | {"results": []}], [files | {"results": [{"text": "x"}]}], [])
    assert [texts(responses(form, *items, message("a"))) for items in searches] == [None, None, [], ["x"], []]


def test_thinking_parts_are_kept_apart():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": text}]} for text in ("Two ", "and two")]
    four = {"type": "text", "text": "4"}
    stream = sse(
        delta(content=""), delta(content=parts[:1]), delta(content=[parts[1], four]), delta("stop", content=".")
    )
    whole = {"choices": [{"message": {"content": [*parts, four, {"type": "text", "text": "."}]}}]}
    for reply in (stream, whole):
        answer = read("openai-chat", reply)
        assert (answer.output, answer.reasoning) == ("4.", "Two and two")


def test_a_chat_completions_other_calls_are_read_or_unknown():
    def calls(**fields):
        return read("openai-chat", {"choices": [{"message": {"content": "a", **fields}}]}).tool_calls

    assert calls() == []
    assert calls(function_call={"name": "f", "arguments": "{}"}) == [ToolCall(name="f", arguments={})]
    assert calls(tool_calls=[{"custom": {"name": "f", "input": "x"}}]) == [ToolCall(name="f", arguments="x")]
    assert calls(tool_calls=[{"type": "web_search"}]) is None


@pytest.mark.parametrize(
    ("usage", "total"),
    [
        ({"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}, 623),
        ({"promptTokenCount": 20, "candidatesTokenCount": 198, "totalTokenCount": 623}, 623),
        ({"input_tokens": 20, "output_tokens": 198}, 218),
        ({"input_tokens": 20, "output_tokens": 198, "total_tokens": 0}, 218),
    ],
)
def test_the_reported_total_wins_over_its_parts(usage, total):
    answer = read("http", {"a": "x", "usage": usage}, output={"answer": "a", "tokens": "usage"})
    assert (answer.tokens_in, answer.tokens_out, answer.total_tokens) == (20, 198, total)


def fastgpt(nodes, *frames):
    records = [] if nodes is None else [("flowResponses", nodes)]
    return read("fastgpt", sse(*frames, ("answer", delta(content="a")), *records, ("answer", "[DONE]")))


@pytest.mark.parametrize("children", ["toolDetail", "childrenResponses"])
def test_fastgpt_nodes_count_at_every_depth(children):
    search = {"moduleType": "datasetSearchNode", "quoteList": [{"q": "Q", "a": "A"}]}
    inside = [search, {"pluginDetail": [{"inputTokens": 1, "outputTokens": 2}]}]
    nodes = [{"toolCallInputTokens": 100, "toolCallOutputTokens": 20, children: inside}, {"tokens": 4}]
    whole = read("fastgpt", {"choices": [{"message": {"content": "a"}}], "responseData": nodes})
    for answer in (fastgpt(nodes), whole):
        assert (texts(answer), answer.tokens_in, answer.tokens_out, answer.tokens) == (["Q\nA"], 101, 22, 127)


@pytest.mark.parametrize(
    ("nodes", "context", "calls"),
    [
        ([{"moduleType": "chatNode"}, {"errorText": "caught", "errorCaptured": True}], [], []),
        (None, None, []),
        ([{"moduleType": "datasetSearchNode"}], None, []),
        ([{"quoteList": [{"id": "only an id"}]}], None, []),
        ([{"toolDetail": [{"moduleName": "Weather"}]}], [], None),
    ],
)
def test_what_fastgpt_doesnt_show_is_unknown(nodes, context, calls):
    answer = fastgpt(nodes)
    assert (answer.context, answer.tool_calls) == (context, calls)


@pytest.mark.parametrize(
    ("kind", "data", "context"),
    [("knowledge", {"chunks": [{"slice": "x"}]}, ["x"]), ("knowledge", {"chunks": None}, []), ("verbose", {}, None)],
)
def test_coze_studios_knowledge_is_read(kind, data, context):
    recall = {"type": kind, "content": json.dumps({"msg_type": "knowledge_recall", "data": json.dumps(data)})}
    frames = [("conversation.message.completed", one) for one in (recall, {"type": "answer", "content": "a"})]
    assert texts(read("coze", sse(*frames, ("conversation.chat.completed", {})))) == context


def dify(*frames):
    end = {"event": "message_end", "metadata": {"retriever_resources": []}}
    return read("dify", sse(*frames, {"event": "message", "answer": "a"}, end))


def log(label, **data):
    return {"event": "agent_log", "data": {"id": label, "node_id": "n", "label": label, "data": data}}


def node(kind, **more):
    return {"event": "node_finished", "data": {"node_id": "n", "node_type": kind, **more}}


def test_difys_agent_nodes_log_their_calls():
    called = {"tool_call_name": "weather", "tool_call_input": {"weather": "today"}, "tool_response": f"sunny {KEY}"}
    answer = dify(
        log("ROUND 1"),
        log("gpt-4o Thought"),
        log("CALL weather"),
        log("CALL weather", output=called),
        log("ROUND 1", output={"tool_responses": [called]}),
        log("CALL clock", tool_name="clock", tool_call_args={}, output="tool invoke error: no"),
        node("agent"),
    )
    assert answer.tool_calls == [
        ToolCall(name="weather", arguments={"weather": "today"}, result="sunny ••••••"),
        ToolCall(name="clock", arguments={}, result="tool invoke error: no", error="tool invoke error: no"),
    ]
    assert dify(log("ROUND 1"), node("agent")).tool_calls == []
    assert dify(node("agent")).tool_calls is None
    assert dify(log("Step one"), node("agent")).tool_calls is None


def test_dify_without_citations_shows_passages_only_in_its_nodes():
    assert dify().context is None
    assert dify(node("knowledge-retrieval", outputs={"result": []})).context == []
    assert texts(dify(node("knowledge-retrieval", outputs={"result": [{"content": "x"}]}))) == ["x"]


def nexent(*frames):
    typed = [{"type": kind, "tool_name" if kind == "tool" else "content": text} for kind, text in frames]
    calls = read("nexent", sse(*typed, {"type": "final_answer", "content": "a"})).tool_calls
    return calls and [(call.name, call.result, call.error) for call in calls]


def test_a_nexent_log_or_error_goes_to_its_own_step():
    step, sunny = ("step_count", ""), ("execution_logs", "sunny")
    assert nexent(("tool", "search"), ("error", "boom"), ("tool", "get_weather"), sunny) == [
        ("search", None, "boom"),
        ("get_weather", "sunny", None),
    ]
    assert nexent(step, ("tool", "quiet"), step, ("error", "bad code"), step, ("tool", "a"), ("tool", "b"), sunny) == [
        ("quiet", None, None),
        ("a", "sunny", None),
        ("b", "sunny", None),
    ]
    inside = [("agent_new_run", ""), step, ("tool", "get_weather"), sunny, ("agent_finish", "")]
    assert nexent(("agent_new_run", ""), step, ("tool", "forecaster"), *inside, ("execution_logs", "report")) == [
        ("forecaster", "report", None),
        ("get_weather", "sunny", None),
    ]


def test_nexent_tools_without_names_are_unknown():
    assert nexent(("tool", None), ("execution_logs", "found")) is None
    assert nexent(("parse", "mcp_tool()"), ("execution_logs", "found")) is None
    assert nexent(("tool", "sql"), ("tool", None)) == [("sql", None, None)]
    assert nexent(("step_count", "")) == []


def test_a_tencent_workflow_hides_its_tools():
    def calls(**more):
        response = {"Messages": [{"Type": "reply", "Contents": [{"Text": "a"}]}], **more}
        return read("tencent-adp-v2", sse({"Type": "response.completed", "Response": response})).tool_calls

    assert (calls(), calls(Procedures=[{"Workflow": {"WorkflowName": "refund"}}])) == ([], None)
