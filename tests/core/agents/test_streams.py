"""Text comes back as it was sent, however it is cut into frames and packets."""

import asyncio
import json
from itertools import pairwise

import pytest
from aiohttp import web
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from core.llm import CallError
from tests.core.agents.asking import converse, read
from tests.core.agents.services import delta, sse

LIKE_JSON = [" [1]", "[2]", " null", "null", " []", "{}", '"yes"', ' "yes"', '{"a":1}', "123", "1.50", "true", "NaN"]
LIKE_FRAMING = ["\n", "\n\n", " ", "  ", "\t", "\u2028", "\x85", "data: ", ": ", "event:", "\\n", "\\", '"', "🙂", "退"]
TOKENS = st.sampled_from(LIKE_JSON + LIKE_FRAMING) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)
CUTS = st.lists(st.integers(0, 2000), max_size=8)
quick = settings(max_examples=60, derandomize=True, deadline=None)


def cut(whole, places):
    ends = sorted({0, len(whole), *(place % len(whole) for place in places)})
    return [whole[start:end] for start, end in pairwise(ends)]


@st.composite
def pieces(draw):
    """A text, in its tokens or cut anywhere."""
    tokens = draw(st.lists(TOKENS, min_size=1, max_size=8))
    return tokens if draw(st.booleans()) else cut("".join(tokens), draw(CUTS))


def heard(body, packets, kind="text/event-stream", **spec):
    async def handle(request):
        response = web.StreamResponse(headers={"Content-Type": kind})
        if request.method == "GET":
            return web.Response(status=404)
        await response.prepare(request)
        for packet in cut(body.encode(), packets):
            await response.write(packet)
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        return response

    return converse(handle, spec)[0].output


def plain(*tokens, event=None):
    named = f"event: {event}\n" if event else ""
    return "".join(named + "".join(f"data: {line}\n" for line in token.split("\n")) + "\n" for token in tokens)


def is_json_stream(tokens):
    """Several tokens that are all JSON strings, or all objects, can't be told from a stream of JSON."""
    try:
        kinds = {type(json.loads(token, strict=False)) for token in tokens}
    except ValueError:
        return False
    return len(set(tokens)) > 1 and kinds in ({str}, {dict})


@quick
@given(pieces(), CUTS, st.sampled_from([None, "token"]), st.sampled_from(["", plain("[DONE]")]))
@example(["See", " [1]", " null", " []", ' "yes"'], [], None, "")
@example(['"yes"'], [], None, "")
@example(['{"a":1}'], [], "token", plain("[DONE]"))
@example(['{"a":1}\n{"a":1}\nand', "\n"], [], None, "")
@example(["Print", " [DONE]", " last"], [], None, plain("[DONE]"))
@example(["退🙂"], list(range(20)), None, "")
def test_a_plain_stream_comes_back_unchanged(tokens, packets, event, end):
    # Server-sent events can't carry a carriage return.
    assume("\r" not in "".join(tokens) and not is_json_stream(tokens))
    assert heard(plain(*tokens, event=event) + end, packets) == "".join(tokens)


@quick
@given(pieces(), CUTS)
@example(['"yes"'], [])
@example(["null"], [])
@example(["[1]"], [])
@example(['{"a":1}'], [])
@example(['{"a":1}\n\n and more\n'], [])
def test_a_plain_body_comes_back_unchanged(tokens, packets):
    text = "".join(tokens)
    assume(not text.lstrip().startswith(("data:", "event:", ":", "\ufeff")) and not is_json_stream(text.split("\n")))
    assert heard(text, packets, "text/plain") == text


def events(*frames):
    return sse(
        *((frame[0], json.dumps(frame[1])) if isinstance(frame, tuple) else json.dumps(frame) for frame in frames)
    )


def a2a_stream(parts):
    updates = [
        {"artifactUpdate": {"artifact": {"artifactId": "a", "parts": [{"text": p}]}, "append": True}} for p in parts
    ]
    done = {"statusUpdate": {"status": {"state": "TASK_STATE_COMPLETED"}}}
    return events(*({"result": result} for result in [*updates, done]))


JSON_STREAMS = {
    "field": (lambda parts: events(*({"t": part} for part in parts)), {"output": {"answer": "t"}}),
    "strings": (lambda parts: events(*parts), {"output": {"answer": "$"}}),
    "lines": (
        lambda parts: "".join(json.dumps({"t": part}) + "\n" for part in parts),
        {"kind": "application/x-ndjson", "output": {"answer": "t"}},
    ),
    "openai-chat": (
        lambda parts: events(*(delta(content=part) for part in parts), delta("stop")),
        {"preset": "openai-chat", "model": "m"},
    ),
    "openai-responses": (
        lambda parts: events(
            *({"type": "response.output_text.delta", "delta": part} for part in parts), {"type": "response.completed"}
        ),
        {"preset": "openai-responses", "model": "m"},
    ),
    "dify": (
        lambda parts: events(*({"event": "message", "answer": part} for part in parts), {"event": "message_end"}),
        {"preset": "dify"},
    ),
    "coze": (
        lambda parts: events(
            *(("conversation.message.delta", {"id": "m", "type": "answer", "content": part}) for part in parts),
            ("conversation.chat.completed", {}),
        ),
        {"preset": "coze", "bot": "1"},
    ),
    "fastgpt": (
        lambda parts: events(*(("answer", delta(content=part)) for part in parts)) + plain("[DONE]"),
        {"preset": "fastgpt"},
    ),
    "a2a": (a2a_stream, {"preset": "a2a"}),
}


@pytest.mark.parametrize("form", JSON_STREAMS)
@settings(quick, max_examples=15)
@given(pieces(), CUTS, CUTS)
@example(LIKE_JSON + LIKE_FRAMING + ["\r\n"], [], [])
@example(["a🙂b"], [2], [])
def test_a_json_stream_comes_back_unchanged(form, tokens, cuts, packets):
    text = "".join(tokens)
    # Cut as JavaScript does, also between the halves of an emoji.
    units = [chr(unit) for unit in memoryview(text.encode("utf-16")).cast("H")[1:]]
    parts = ["".join(part) for part in cut(units, cuts)] if cuts else tokens
    write, spec = JSON_STREAMS[form]
    assert heard(write(parts), packets, **spec) == text


@pytest.mark.parametrize(
    ("stream", "output", "answer"),
    [
        (plain('"Say"', '" \\"hi\\""'), {}, 'Say "hi"'),
        (plain("a") + sse(("sources", [{"text": "x"}]), ("ping", "12:00")) + plain("b"), {}, "ab"),
        (plain("a", '{"sid": "s"}', '{"b":1}'), {"session": "sid"}, 'a{"b":1}'),
        (plain("a", "ab", "ab [1]", "END"), {"pieces": "replace", "end": "END"}, "ab [1]"),
        (plain("a") + sse(("end", "bye")), {"end": "end"}, "a"),
    ],
)
def test_what_is_not_text_stays_out_of_a_plain_answer(stream, output, answer):
    read_answer = read("http", stream, output=output)
    assert read_answer.output == answer
    assert read_answer.first_token_ms is not None


@pytest.mark.parametrize("stream", [sse({"t": "a"}, {"t": "b"}), sse({"code": 404}), sse("[DONE]")])
def test_a_stream_of_json_is_no_plain_answer(stream):
    with pytest.raises(CallError, match=r"No answer was found|holds an error"):
        read("http", stream)
