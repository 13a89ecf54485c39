"""What Assay guesses from a command and a first reply holds for the turns and the runs after them."""

import asyncio
import json
import threading
from itertools import count

import pytest
from aiohttp import web

from core import agents
from core.answers import Question
from tests.core.agents.asking import read
from tests.core.agents.services import KEY, sse


def pasted(url, body, header=""):
    return agents.from_curl(f"curl {url} -H '{header}' -d '{json.dumps(body)}'")


def debugged(connection):
    """Two turns as Debug takes them: the connection with its guesses, and the turns."""
    first = agents.try_agent(connection, Question("one", session="ours"))
    connection = connection.model_copy(update={"output": agents.suggested(first, connection)})
    first = agents.reread(first, connection)
    return connection, first, agents.try_agent(connection, first.follow_up("two", {}))


@pytest.mark.parametrize(
    ("field", "example", "first", "reply_header"),
    [
        ("conversation_id", "conv-from-docs", "left out", None),
        ("conversation_id", "conv-from-docs", "left out", "X-Conversation-Id"),
        ("conv_id", "", "", None),
        ("chatSessionId", None, "left out", None),
        ("dialog-id", 0, 0, None),
        ("session_id", "abc", "ours", "X-Session-Id"),
    ],
)
def test_an_id_that_the_agent_hands_out_is_sent_back(serve, field, example, first, reply_header):
    heard, ids = [], count(71)

    async def handle(request):
        heard.append((await request.json()).get(field, "left out"))
        given = heard[-1] if heard[-1] == "s-71" else f"s-{next(ids)}"
        if reply_header:
            return web.json_response({"answer": "Yes"}, headers={reply_header: given})
        return web.json_response({"answer": "Yes", "data": {field: given}})

    _connection, *turns = debugged(pasted(serve(handle), {"q": "Hi", field: example}).connection)
    assert heard == [first, "s-71"]
    link = agents.carried(*turns)
    assert (link.is_linked, str(link.message)) == (True, "It carried the session id that turn 1 returned: s-71")


@pytest.mark.parametrize(
    ("path", "header", "echoed"),
    [("", "X-Session-Id: abc123", False), ("", "X-Session-Id: abc123", True), ("/threads/abc123/ask", "", False)],
)
def test_a_constant_id_becomes_one_for_each_conversation(serve, path, header, echoed):
    heard = []

    async def handle(request):
        heard.append(request.headers.get("X-Session-Id") or request.path.split("/")[2])
        return web.json_response({"answer": "Yes"} | ({"session_id": heard[-1], "chat_id": "m1"} if echoed else {}))

    connection, *turns = debugged(pasted(serve(handle) + path, {"q": "Hi"}, header).connection)
    agents.try_agent(connection, Question("one", session="another"))
    assert heard == ["ours", "ours", "another"]
    assert agents.carried(*turns).is_linked


def test_an_id_that_all_would_share_is_not_taken(serve):
    async def handle(request):
        return web.json_response({"answer": "Yes", "conv_id": (await request.json())["conv_id"] or "default"})

    _connection, first, second = debugged(pasted(serve(handle), {"q": "Hi", "conv_id": ""}).connection)
    assert json.loads(second.exchange["request"]["body"])["conv_id"] == "ours"
    assert "Turn 1 was sent without" in str(agents.carried(first, second).message)


@pytest.mark.parametrize(
    ("body", "headers", "linked", "words"),
    [
        ({"q": "Hi"}, {"X-Session-Id": "s-1"}, False, "didn't carry the session id that turn 1 returned (s-1)"),
        ({"q": "Hi"}, {}, False, "no session id and no earlier turns"),
        ({"q": "Hi", "history": []}, {}, True, "the earlier turns"),
    ],
)
def test_a_turn_says_what_it_carried(serve, body, headers, linked, words):
    async def handle(request):
        return web.json_response({"answer": "Yes"}, headers=headers)

    link = agents.carried(*debugged(pasted(serve(handle), body).connection)[1:])
    assert link.is_linked is linked and words in str(link.message)


@pytest.mark.parametrize("status", [200, 404])
def test_a_trial_shows_the_headers_of_the_reply_without_keys(serve, status):
    async def handle(request):
        return web.Response(text="Yes", status=status, headers={"X-Id": "7", "Set-Cookie": "a=b", "X-Echo": KEY})

    connection = agents.Connection(url=serve(handle), headers={"x-api-key": KEY}, body={"q": "{{query}}"})
    shown = agents.try_agent(connection, Question("Hi")).exchange["reply"]["headers"]
    assert [shown[name] for name in ("x-id", "set-cookie", "x-echo")] == ["7", "••••••", "••••••"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"prompt": "Answer briefly and kindly.", "message": "Hi"}, "$.message"),
        ({"prompt": "Answer briefly and kindly.", "userMessage": "Hi"}, "$.userMessage"),
        ({"prompt": "Answer briefly and kindly.", "input": {"text": "Hi"}}, "$.input.text"),
        ({"system_prompt": "Answer briefly and kindly.", "said": "Hi"}, "$.said"),
        ({"system": {"text": "Answer briefly and kindly."}, "prompt": "Hi"}, "$.prompt"),
        ({"message": "You are a shop assistant.", "prompt": "Hi"}, "$.prompt"),
        ({"prompt": "Hi", "input": "", "wechat_id": "w1"}, "$.prompt"),
    ],
)
def test_the_query_does_not_go_into_the_system_prompt(body, field):
    made = pasted("https://bot.example/ask", body)
    variables = {label: value for label, value in agents.request_fields(made.connection).items() if "{{" in value}
    assert (variables, made.query) == ({field: "{{query}}"}, "Hi")


def test_a_guess_can_be_undone():
    made = pasted("https://bot.example/ask?t=1", {"prompt": "Brief", "message": "Hi", "conv_id": ""}, "X-Talk: a1")
    moved = agents.with_variable(made.connection, "query", ["$.prompt"], made.original)
    moved = agents.with_variable(moved, "session", ["header:X-Talk"], made.original)
    assert agents.to_task_file(moved) == {
        "preset": "http",
        "url": "https://bot.example/ask?t=1",
        "headers": {"X-Talk": "{{session}}"},
        "body": {"prompt": "{{query}}", "message": "Hi", "conv_id": ""},
    }
    back = agents.with_variable(moved, "query", ["$.message"], made.original)
    assert agents.with_variable(back, "session", ["$.conv_id"], made.original) == made.connection


def deltas(*parts):
    return sse(*({"text": part} for part in parts))


def growing(*parts):
    return deltas(*("".join(parts[: end + 1]) for end in range(len(parts))))


STREAMS = {
    "pieces": deltas,
    "growing": growing,
    "repeated at the end": lambda *parts: deltas(*parts, "".join(parts)),
    "repeated in an event": lambda *parts: deltas(*parts) + sse(("done", {"text": "".join(parts)})),
    "growing, and repeated": lambda *parts: growing(*parts) + sse({"text": "".join(parts), "done": True}),
}


@pytest.mark.parametrize("form", STREAMS)
@pytest.mark.parametrize("first", [["Paris"], ["Paris", " is", " big"]])
def test_no_answer_is_doubled_whatever_the_first_test_showed(serve, form, first):
    async def handle(request):
        return web.Response(text=STREAMS[form](*first), content_type="text/event-stream")

    connection, trial, _second = debugged(agents.Connection(url=serve(handle), body={"q": "{{query}}"}))
    assert trial.answer.output == "".join(first)
    for later in (["Rome"], ["Paris", " is"], ["巴", "黎"], ["very ", "very ", "big"]):
        assert read("http", STREAMS[form](*later), output=connection.output).output == "".join(later)


@pytest.mark.parametrize(("form", "pieces"), [("pieces", "append"), ("growing", "replace")])
def test_a_longer_reply_settles_what_one_frame_left_open(serve, form, pieces):
    replies = [["Paris"], ["Paris", " is"]]

    async def handle(request):
        return web.Response(text=STREAMS[form](*replies.pop(0)), content_type="text/event-stream")

    connection, _first, second = debugged(agents.Connection(url=serve(handle), body={"q": "{{query}}"}))
    assert (connection.output.pieces, agents.settled_pieces(second, connection.output)) == ("auto", pieces)


@pytest.mark.parametrize("form", STREAMS)
def test_an_unmistakable_repeat_is_not_added_even_with_no_setting(form):
    assert read("http", STREAMS[form]("Paris", " is", " big"), output={"answer": "text"}).output == "Paris is big"


@pytest.mark.parametrize("parts", [["1", "1"], ["ha", "ha", "haha"], ["谢", "谢你的提问"], ["Paris", "Paris"]])
def test_pieces_that_repeat_by_chance_are_kept(parts):
    assert read("http", deltas(*parts), output={"answer": "text"}).output == "".join(parts)


def test_a_trial_can_be_cancelled(serve):
    asked, hung_up = threading.Event(), threading.Event()

    async def handle(request):
        asked.set()
        try:
            while request.transport and not request.transport.is_closing():
                await asyncio.sleep(0.02)
        finally:
            hung_up.set()
        return web.Response()

    call = agents.start_trial(agents.Connection(url=serve(handle), body={"q": "{{query}}"}), Question("Hi"))
    assert asked.wait(60) and call.cancel() and hung_up.wait(60)
