import json
import threading

import openai
import pytest
from aiohttp import web

from core import agents, llm, loop
from core.answers import Question
from core.errors import AssayError
from core.llm import Access, CallError, ChatClient, Endpoint, Fault, Reply
from tests.support.servers import ChatServer

HELLO = [{"role": "user", "content": "你好"}]


def chat(url, times=1, extra=None, **options):
    async def run():
        async with ChatClient(Endpoint(url=url, model="m", extra=extra or {}), Access()) as client:
            return [await client.chat(HELLO, **options) for _ in range(times)][-1]

    return loop.run(run())


def test_only_what_is_set_is_sent(chat_server):
    server = chat_server(lambda body: "<think>{a}</think>\n\n好")
    assert chat(server.url + "/chat/completions/", extra={"seed": 1}, temperature=0) == Reply(
        "好", "{a}", "stop", 10, 5
    )
    assert server.requests == [{"model": "m", "seed": 1, "temperature": 0, "messages": HELLO}]


def test_refused_parameters_are_adapted_and_remembered(chat_server):
    refusals = {
        "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "temperature": "'temperature' does not support 0 with this model.",
        "response_format": "json_object is unavailable",
    }

    def reply(body):
        words = [words for name, words in refusals.items() if name in body]
        return web.json_response({"error": {"message": words[0]}}, status=400) if words else "ok"

    server = chat_server(reply)
    assert chat(server.url, 2, max_tokens=9, temperature=0, top_p=1, json_reply=True).text == "ok"
    assert server.requests[3:] == [{"model": "m", "max_completion_tokens": 9, "top_p": 1, "messages": HELLO}] * 2


def refusing(chat_server, refusal):
    def reply(body):
        return web.json_response({"error": {"message": words}}, status=400) if (words := refusal(body)) else "ok"

    return chat_server(reply)


@pytest.mark.parametrize(
    ("extra", "refused", "words", "sent"),
    [
        ({"max_tokens": 7}, "max_tokens", "No max_tokens: use max_completion_tokens", {"max_completion_tokens": 7}),
        ({"max_completion_tokens": 7}, "max_completion_tokens", "Unknown: max_completion_tokens", {"max_tokens": 7}),
        ({"temperature": 0, "seed": 1}, "temperature", "temperature is fixed", {"seed": 1}),
        ({"stream": True}, "stream_options", "Extra input: stream_options", {"stream": True}),
    ],
)
def test_a_models_extra_fields_are_adapted_too(chat_server, extra, refused, words, sent):
    server = refusing(chat_server, lambda body: refused in body and words)
    assert chat(server.url, 2, extra).text == "ok"
    assert server.requests[1:] == [{"model": "m", **sent, "messages": HELLO}] * 2


@pytest.mark.parametrize(
    ("extra", "sent"), [({}, (False, None)), ({"enable_thinking": True}, (True, True))], ids=["unset", "asked for"]
)
def test_a_model_that_thinks_only_in_streams(chat_server, extra, sent):
    words = "parameter.enable_thinking must be set to false for non-streaming calls"
    server = refusing(chat_server, lambda body: body.get("enable_thinking", True) and not body.get("stream") and words)
    assert chat(server.url, 1, extra).text == "ok"
    assert [(body.get("enable_thinking"), body.get("stream")) for body in server.requests[1:]] == [sent]


def test_a_refusal_that_no_change_helps_is_an_error(chat_server):
    server = refusing(chat_server, lambda body: "max_tokens or max_completion_tokens: enable_thinking in a stream")
    with pytest.raises(CallError, match="HTTP 400"):
        chat(server.url, max_tokens=5)
    assert len(server.requests) == 5


def test_a_stream_is_asked_for_its_usage_and_its_thinking_is_kept_apart(chat_server):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}], [{"type": "text", "text": "好"}]

    def reply(body):
        frames = [{"choices": [{"delta": {"content": part}, "finish_reason": "stop"}]} for part in parts]
        usage = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}
        frames += [usage] * body["stream_options"]["include_usage"]
        return web.Response(
            text="".join(f"data: {json.dumps(f)}\n\n" for f in frames), content_type="text/event-stream"
        )

    assert chat(chat_server(reply).url, extra={"stream": True}) == Reply("好", "hm", "stop", 3, 4)


def completion(content="ok", finish="stop", **more):
    return web.json_response({"choices": [{"message": {"content": content}, "finish_reason": finish}], **more})


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}, (20, 603, 623)),
        ({"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 0}, (20, 198, 218)),
        ({"input_tokens": 20, "output_tokens": 198}, (20, 198, 218)),
        ({"total_tokens": 623}, (None, None, 623)),
    ],
)
def test_every_token_is_counted(chat_server, usage, counted):
    reply = chat(chat_server(lambda body: completion(usage=usage)).url)
    assert (reply.tokens_in, reply.tokens_out, reply.tokens) == counted


@pytest.mark.parametrize("bad", [("Hal", "insufficient_system_resource"), ("**ERROR**: Error code: 429", "stop")])
def test_an_error_dressed_as_an_answer_is_tried_again(chat_server, bad):
    server = chat_server(lambda body: completion(*bad) if len(server.requests) == 1 else "ok")
    assert chat(server.url).text == "ok"


@pytest.mark.parametrize(
    ("headers", "key", "wanted"),
    [
        ({"api-key": "{{secret}}"}, "key-0123456789", {"api-key": "key-0123456789", "Authorization": None}),
        ({"AppCode": "a1b20123456789c3d4"}, None, {"AppCode": "a1b20123456789c3d4"}),
        ({"api-key": "key-0123456789", "X-Team": 7}, None, {"api-key": "key-0123456789", "X-Team": "7"}),
        (
            {"X-Gateway-Token": "Bearer gate-0123456789"},
            "key-0123456789",
            {"X-Gateway-Token": "Bearer gate-0123456789", "Authorization": "Bearer key-0123456789"},
        ),
    ],
)
def test_a_model_takes_headers_and_stores_no_key_in_them(serve, headers, key, wanted):
    heard = []

    async def handle(request):
        heard.append(request)
        return await ChatServer(lambda body: "ok").handle(request)

    url = serve(handle) + "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    endpoint, keys = llm.read_endpoint({"url": url, "model": "m", "headers": headers}, "invalid_model")
    model = llm.save_model("Azure", endpoint, key=key, header_keys=keys)
    assert "0123456789" not in repr(llm.model(model.id))
    assert llm.try_model(endpoint, llm.model_access(model.id, endpoint)).text == "ok"
    assert {name: heard[0].headers.get(name) for name in wanted} == wanted
    assert str(heard[0].url) == url

    bot = agents.create("Bot", agents.on_model(model.id))
    assert agents.try_agent(bot.connection, Question("Hi"), agent_id=bot.agent_id).answer.output == "ok"
    assert all(heard[1].headers.get(name) == value for name, value in wanted.items() if value)

    bare = Endpoint(url=url, model="m")
    llm.save_model("Azure", bare, model_id=model.id)
    assert llm.model_access(model.id, bare).keys == ({"secret": key} if key else {})


def test_a_model_that_only_streams(chat_server):
    choices = [{"delta": {"reasoning_content": "hm"}}, {"delta": {"content": "好"}, "finish_reason": "length"}]
    text = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
    server = chat_server(lambda body: web.Response(text=text, content_type="text/event-stream"))
    assert chat(server.url) == Reply("好", "hm", "length", None, None)


@pytest.mark.parametrize("body", ["<html>Sign in</html>", "", "[]", '{"choices": []}', '{"error": "boom"}'])
def test_what_is_no_completion_is_an_error(chat_server, body):
    with pytest.raises(CallError) as caught:
        chat(chat_server(lambda _body: web.Response(text=body)).url)
    assert caught.value.kind is Fault.reply


def test_embeddings_keep_their_order(serve):
    async def handle(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"index": n, "embedding": [int(t)]} for n, t in enumerate(texts)][::-1]})

    async def run():
        async with ChatClient(Endpoint(url=serve(handle), model="m"), Access()) as client:
            return await client.embed([str(number) for number in range(25)])

    assert loop.run(run()) == [[number] for number in range(25)]


def test_a_models_key_stays_with_its_host():
    here, there = (Endpoint(url=f"https://{host}.example/v1", model="m") for host in ("one", "two"))
    model = llm.save_model("House", here, key=" key-one\n", requests_per_minute=60)
    assert llm.model_access(model.id, here) == Access({"secret": "key-one"}, 60)
    assert llm.model_access(model.id, there).keys == {}
    with pytest.raises(AssayError, match="enter the key again"):
        llm.save_model("House", there, model_id=model.id)

    assert llm.save_model("Judge", here, model_id=model.id).has_key
    assert not llm.save_model("Judge", here, model_id=model.id, key="").has_key
    llm.delete_model(llm.model_named("Judge").id)
    assert llm.models() == []


def test_the_environment_gives_a_default_model(configure):
    assert llm.default_model() is None
    configure(OPENAI_BASE_URL="https://one.example/v1", OPENAI_API_KEY="key-one", OPENAI_MODEL="m")
    [model] = llm.models()
    assert model == llm.default_model() == llm.model(model.id) == llm.model_named("m")
    assert llm.model_access(model.id, model.endpoint).keys == {"secret": "key-one"}
    assert llm.model_access(model.id, Endpoint(url="https://two.example/v1", model="m")).keys == {}


@pytest.mark.parametrize("url", ["https://a.example/v1?api-key=hidden", "https://me:hidden@a.example/v1"])
def test_an_endpoint_holds_no_key(url):
    with pytest.raises(AssayError) as caught:
        Endpoint(url=url, model="m")
    assert "hidden" not in str(caught.value)


def test_the_sdk_sends_nothing_of_its_own_and_stays_off_the_agents_loop(serve, configure, monkeypatch):
    heard, threads, send = [], [], openai.AsyncOpenAI.request

    async def handle(request):
        heard.append((dict(request.headers), await request.json()))
        return completion(data=[{"embedding": [1]}])

    def noting(*arguments, **options):
        threads.append(threading.current_thread().name)
        return send(*arguments, **options)

    async def run():
        async with ChatClient(Endpoint(url=serve(handle), model="m"), Access()) as client:
            return (await client.chat([{"role": "user", "content": "\ud800"}])).text, await client.embed(["a"])

    monkeypatch.setattr(openai.AsyncOpenAI, "request", noting)
    configure(OPENAI_API_KEY="planted", OPENAI_ORG_ID="planted", OPENAI_BASE_URL="http://127.0.0.1:9/planted")
    assert loop.run(run()) == ("ok", [[1.0]])
    assert "planted" not in str(heard) and "Authorization" not in heard[0][0]
    assert (heard[1][1], threads) == ({"model": "m", "input": ["a"]}, ["models"] * 2)
