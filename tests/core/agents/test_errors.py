"""Errors that come with HTTP 200."""

import pytest
from aiohttp import web

from core import agents
from core.answers import Question
from core.llm import CallError, Fault
from tests.core.agents.asking import read
from tests.core.agents.services import delta, sse

DIFY_FAILED = {"event": "workflow_finished", "data": {"status": "failed", "error": "it failed"}}
ADP_BUSY = {"Messages": [{"Type": "reply", "Contents": [{"Text": "请稍后"}]}], "ExtraInfo": {"ReplyMethod": 7}}
GOOD = {
    "http": sse("ok"),
    "openai-chat": sse(delta("stop", content="ok")),
    "openai-responses": sse({"type": "response.output_text.delta", "delta": "ok"}, {"type": "response.completed"}),
    "dify": sse({"event": "message", "answer": "ok"}, {"event": "message_end"}),
    "tencent-adp-v1": sse({"type": "reply", "payload": {"content": "ok", "is_final": True}}),
    "tencent-adp-v2": sse(
        {"Type": "response.completed", "Response": {"Messages": [{"Type": "reply", "Contents": [{"Text": "ok"}]}]}}
    ),
    "nexent": sse({"type": "final_answer", "content": "ok"}),
    "a2a": sse({"result": {"message": {"parts": [{"text": "ok"}]}}}),
}


def failed(code):
    return sse({"type": "response.failed", "response": {"instructions": "x" * 9000, "error": {"code": code}}})


PASSING = [
    ("dify", sse({"event": "message", "answer": "half"}, {"event": "error", "status": 429}), Fault.rate_limit),
    ("dify", sse(DIFY_FAILED, {"event": "error", "status": 500, "message": "no"}), Fault.server),
    ("openai-responses", failed("rate_limit_exceeded"), Fault.rate_limit),
    ("openai-responses", failed("server_error"), Fault.server),
    ("openai-responses", sse({"type": "error", "code": "server_error"}), Fault.server),
    ("openai-chat", sse(delta(content="half"), {"error": {"code": 429}}), Fault.rate_limit),
    ("openai-chat", sse({"error": {"type": "server_error"}}), Fault.server),
    ("openai-chat", sse(delta("insufficient_system_resource", content="half")), Fault.server),
    ("openai-chat", sse(delta(content="**ERR"), delta("stop", content="OR**: Error code: 429")), Fault.rate_limit),
    ("http", sse(("error", {"type": "error", "error": {"type": "overloaded_error"}})), Fault.server),
    ("tencent-adp-v1", sse({"type": "reply", "payload": {"content": "请稍后", "reply_method": 7}}), Fault.rate_limit),
    ("tencent-adp-v2", sse({"Type": "response.completed", "Response": ADP_BUSY}), Fault.rate_limit),
    ("nexent", sse({"type": "final_answer", "content": "Run Agent Error: Error code: 503"}), Fault.server),
    ("a2a", sse({"error": {"code": -32603, "message": "no"}}), Fault.server),
]


@pytest.mark.parametrize(("name", "reply", "kind"), PASSING)
def test_a_passing_fault_in_a_stream_is_retried(name, reply, kind, monkeypatch):
    monkeypatch.setattr("core.llm.transport.BACK_OFF_SECONDS", 0)
    headers = {"Retry-After": "0"}
    assert (
        read(name, web.Response(text=reply, content_type="text/event-stream", headers=headers), GOOD[name]).output
        == "ok"
    )

    monkeypatch.setattr("core.llm.transport.PATIENCE_SECONDS", 0)
    with pytest.raises(CallError) as caught:
        read(name, reply)
    assert caught.value.kind is kind


def test_a_services_codes_also_count_beside_an_http_status():
    with pytest.raises(CallError) as caught:
        read("fastgpt", web.json_response({"code": 514, "statusText": "unAuthApiKey"}, status=500))
    assert caught.value.kind is Fault.auth


@pytest.mark.parametrize("streamed", [False, True])
def test_dify_clouds_plan_limit_is_a_spent_quota(streamed):
    said = {"status": 429, "code": "rate_limit_error", "message": "Rate Limit Error"}
    with pytest.raises(CallError) as caught:
        read("dify", sse({"event": "error", **said}) if streamed else web.json_response(said, status=429))
    assert caught.value.kind is Fault.quota


def test_words_in_a_passage_dont_decide_what_an_error_is():
    nodes = [{"quoteList": [{"q": "余额不足怎么办"}]}, {"errorText": "boom"}]
    with pytest.raises(CallError, match="boom") as caught:
        read("fastgpt", sse(("flowResponses", nodes)))
    assert caught.value.kind is Fault.reply


def test_an_error_as_the_answers_text_is_no_answer():
    with pytest.raises(CallError, match="no such chat"):
        read("openai-chat", {"choices": [{"message": {"content": "**ERROR**: no such chat"}, "finish_reason": "stop"}]})
    quoted = "It printed **ERROR**: twice."
    assert read("openai-chat", {"choices": [{"message": {"content": quoted}}]}).output == quoted


@pytest.mark.parametrize("sign", [{"error": "boom"}, {"errMsg": "boom"}, {"success": False}, {"status": "failed"}])
def test_a_blank_answer_beside_a_sign_of_failure_is_an_error(sign):
    with pytest.raises(CallError, match="holds an error"):
        read("http", {"answer": ""} | sign, output={"answer": "answer"})


def tried(serve, *replies):
    """The connection with the paths guessed from the first reply, and a trial of it for each further one."""
    waiting = list(replies)

    async def handle(request):
        reply = waiting.pop(0)
        return (
            web.Response(text=reply, content_type="text/event-stream")
            if isinstance(reply, str)
            else web.json_response(reply)
        )

    connection = agents.Connection(url=serve(handle), body={"q": "{{query}}"})
    output = agents.suggested(agents.try_agent(connection, Question("hi")), connection)
    connection = connection.model_copy(update={"output": output})
    return output, [agents.try_agent(connection, Question("hi")) for _reply in replies[1:]]


@pytest.mark.parametrize(
    ("good", "bad", "path"),
    [
        ({"answer": "Yes", "error": None}, {"answer": "", "error": "overloaded"}, "$.error"),
        ({"answer": "Yes", "error": ""}, {"answer": "Sorry", "error": {"message": "overloaded"}}, "$.error"),
        (
            {"data": {"text": "Yes", "err_msg": None}},
            {"data": {"text": "-", "err_msg": "overloaded"}},
            "$.data.err_msg",
        ),
        ({"code": 0, "errmsg": "ok", "text": "Yes"}, {"code": 17, "errmsg": "overloaded", "text": "-"}, "$.code"),
    ],
)
def test_the_error_path_is_guessed_from_a_good_reply(serve, good, bad, path):
    output, (again, failing) = tried(serve, good, good, bad)
    assert (output.error, again.answer.output, failing.answer) == (path, "Yes", None)
    assert "overloaded" in str(failing.error)


def test_a_reply_is_read_again_without_a_wrong_error_path(serve):
    output, [trial] = tried(serve, {"code": 0, "text": "Yes"}, {"code": 503, "text": "Room 503"})
    assert trial.error.kind is Fault.server
    mended = agents.Connection(url="http://localhost", output=output.model_copy(update={"error": ""}))
    assert agents.reread(trial, mended).answer.output == "Room 503"


@pytest.mark.parametrize(
    "reply",
    [{"answer": "Yes", "calls": [{"error": None}]}, {"answer": "Yes", "code": 10000}, {"answer": "Yes", "code": ""}],
)
def test_a_field_that_may_not_be_the_replys_error_is_not_guessed(serve, reply):
    output, _trials = tried(serve, reply)
    assert (output.answer, output.error) == ("$.answer", "")


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": "", "error": "overloaded"},
        {"error": {"message": "overloaded"}},
        {"code": 1002, "msg": "overloaded"},
        {"success": False, "result": "overloaded"},
        {"status": "error", "text": "overloaded"},
        sse(("error", {"text": "overloaded"})),
    ],
)
def test_no_path_is_guessed_from_an_error(serve, reply):
    assert tried(serve, reply)[0] == agents.Outputs()


@pytest.mark.parametrize(("stream", "path", "answer"), [(sse('"B"'), "$", "B"), (sse("See", " [1]"), "", "See [1]")])
def test_a_stream_of_json_strings_is_told_from_plain_text(serve, stream, path, answer):
    output, [trial] = tried(serve, stream, stream)
    assert (output.answer, trial.answer.output) == (path, answer)
