"""An error is the same fault as a status, in the body of a 200, and in a frame."""

import json
from time import monotonic

import pytest
from aiohttp import web

from core import loop
from core.llm import Access, CallError, ChatClient, Endpoint, Fault, transport
from core.llm.faults import fault_of


def error(message, **more):
    return {"error": {"message": message, **more}}


TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 30601. Reduce the input."
FAULTS = [
    (429, error("Rate limit reached: Limit 30000, Used 29000, Requested 1601.", code="rate_limit_exceeded"), "passing"),
    (429, error("Slow down", code=429), "passing"),
    (429, {"error": {"type": "rate_limit_error", "message": "This would exceed your rate limit."}}, "passing"),
    (429, error("Allocated quota exceeded, see #token-limit", code="insufficient_quota", status=429), "passing"),
    (403, error("You have reached the knowledge base request rate limit of your subscription."), "passing"),
    (400, error("请求过于频繁，请稍后再试", code=400), "passing"),
    (500, error("Sorry", type="server_error"), "passing"),
    (529, error("Overloaded", type="overloaded_error"), "passing"),
    (503, error("The model is busy.", status="UNAVAILABLE"), "passing"),
    (502, error("Error code: 502 - upstream"), "passing"),
    (408, error("Too slow", code=408), "passing"),
    (409, error("Locked", code="409"), "passing"),
    (429, error(TOO_LARGE, code="rate_limit_exceeded"), "case"),
    (429, error("Rate limit on tokens: Limit 6000, Used 0, Requested ~7000", code=429), "case"),
    (400, error("The context is too long", code=400), "case"),
    (422, error("Wrong field", code=422, input={"q": "余额不足怎么办？ What is the rate limit?"}), "case"),
    (
        429,
        error("Over the cap", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        "quota",
    ),
    (400, error("You have reached your specified API usage limits.", type="invalid_request_error"), "quota"),
    (429, error("You exceeded your current quota", code="insufficient_quota"), "quota"),
    (429, error("Workflow execution quota limit reached", code=429), "quota"),
    (429, error("See rate-limits", code=429, details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "quota"),
    (400, error("API key not valid. Please pass a valid API key.", code=400, status="INVALID_ARGUMENT"), "auth"),
    (401, error("Who are you?", code=401), "auth"),
]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(transport, "BACK_OFF_SECONDS", 0.001)
    monkeypatch.setattr("core.llm.limiter.FIRST_PAUSE_SECONDS", 0.001)


def ask(url):
    async def run():
        async with ChatClient(Endpoint(url=url, model="m"), Access()) as client:
            return (await client.chat([{"role": "user", "content": "hi"}])).text

    return loop.run(run())


def failing_once(chat_server, response):
    server = chat_server(lambda body: response if len(server.requests) == 1 else "ok")
    return server


@pytest.mark.parametrize("way", ["status", "body", "frame"])
@pytest.mark.parametrize(("status", "body", "reach"), FAULTS)
def test_a_fault_is_the_same_however_it_comes(chat_server, way, status, body, reach):
    stream = f'data: {{"choices": [{{"delta": {{"content": "Hal"}}}}]}}\n\ndata: {json.dumps(body)}\n\n'
    response = web.json_response(body, status=status if way == "status" else 200)
    server = failing_once(
        chat_server, web.Response(text=stream, content_type="text/event-stream") if way == "frame" else response
    )
    if reach == "passing":
        assert (ask(server.url), len(server.requests)) == ("ok", 2)
        return
    with pytest.raises(CallError) as caught:
        ask(server.url)
    assert (caught.value.kind if caught.value.lasting else "case", len(server.requests)) == (reach, 1)


def test_a_services_own_code_wins():
    said = '{"status": 429, "code": "rate_limit_error", "message": "Rate Limit Error"}'
    assert [fault_of(status, said, codes={"rate_limit_error": Fault.quota}) for status in (200, 429)] == ["quota"] * 2
    assert fault_of(500, '{"code": 500, "statusText": "noPoints"}', codes={"noPoints": Fault.quota}) is Fault.quota
    assert fault_of(200, '{"Error": {"Code": 460011}}', codes={460011: Fault.rate_limit}) is Fault.rate_limit


def test_the_server_may_say_whether_to_retry(chat_server):
    assert ask(failing_once(chat_server, web.Response(status=400, headers={"x-should-retry": "true"})).url) == "ok"
    with pytest.raises(CallError, match="HTTP 500"):
        ask(failing_once(chat_server, web.Response(status=500, headers={"x-should-retry": "false"})).url)


def test_a_wait_in_milliseconds_is_kept_and_beats_one_in_seconds(chat_server):
    headers = {"retry-after-ms": "300", "Retry-After": "100000"}
    server, start = failing_once(chat_server, web.Response(status=429, headers=headers)), monotonic()
    assert ask(server.url) == "ok"
    assert monotonic() - start >= 0.3


@pytest.mark.parametrize(
    ("no_proxy", "said"),
    [("10.0.0.0/8, 127.0.0.0/8", "direct"), ("example.com,127.0.0.1/32", "direct"), ("10.0.0.0/8", "by proxy")],
)
def test_no_proxy_takes_ranges(chat_server, configure, no_proxy, said):
    proxy, target = chat_server(lambda body: "by proxy"), chat_server(lambda body: "direct")
    configure(http_proxy=proxy.url.removesuffix("/v1"), no_proxy=no_proxy)
    assert ask(target.url) == said


def test_a_socks_proxy_is_refused_by_name(chat_server, configure):
    proxy, target = chat_server(lambda body: "by proxy"), chat_server(lambda body: "direct")
    configure(http_proxy="", no_proxy="", all_proxy=proxy.url.replace("http://", "socks5://me:hidden@"))
    with pytest.raises(CallError, match="ALL_PROXY names a socks5 proxy") as caught:
        ask(target.url)
    assert (caught.value.kind, proxy.requests, "hidden" in str(caught.value)) == (Fault.unreachable, [], False)
    configure(no_proxy="127.0.0.1")
    assert ask(target.url) == "direct"
