import asyncio
import datetime
import ssl
from ipaddress import ip_address
from time import monotonic

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core import loop
from core.errors import AssayError
from core.llm import Access, CallError, ChatClient, Endpoint, Fault, Stopped, transport
from core.llm.addresses import check_host
from tests.support.servers import ChatServer, free_port
from tests.support.waiting import until

KEY = "sk-planted/7Qx9LmN2vR4t"
HELLO = [{"role": "user", "content": "hi"}]


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(transport, "BACK_OFF_SECONDS", 0.001)


def client(url, stop=None, **rates):
    return ChatClient(Endpoint(url=url, model="m"), Access({"secret": KEY}, **rates), stop)


async def call(url, stop=None, **rates):
    async with client(url, stop, **rates) as opened:
        return (await opened.chat(HELLO)).text


def failure(url):
    with pytest.raises(CallError) as caught:
        loop.run(call(url))
    return caught.value


def together(*calls):
    async def run():
        return await asyncio.gather(*calls, return_exceptions=True)

    return loop.run(run())


@pytest.mark.parametrize(
    ("status", "words", "kind", "attempts"),
    [
        (400, "bad", Fault.request, 1),
        (404, "", Fault.request, 1),
        (401, "wrong key", Fault.auth, 1),
        (403, "flagged by moderation", Fault.request, 1),
        (402, "Insufficient Balance", Fault.quota, 1),
        (429, "insufficient_quota", Fault.quota, 1),
        (503, "down", Fault.server, 3),
    ],
)
def test_faults_are_told_apart(chat_server, status, words, kind, attempts):
    server = chat_server(lambda body: web.Response(status=status, text=words + KEY + KEY.replace("/", "\\/")))
    error = failure(server.url)
    assert (error.kind, len(server.requests)) == (kind, attempts)
    assert words in str(error)
    assert "7Qx9" not in f"{error} {error.exchange}"


def test_a_broken_connection_is_tried_again(serve):
    attempts = []

    async def handle(request):
        attempts.append(response := web.StreamResponse())
        await response.prepare(request)
        await response.write(b'{"choi')
        request.transport.close()
        return response

    assert (failure(serve(handle)).kind, len(attempts)) == (Fault.connection, 3)
    assert failure(f"http://127.0.0.1:{free_port()}").kind is Fault.unreachable


@pytest.mark.parametrize(("setting", "kind"), [("ASSAY_MAX_REPLY_MB", "reply"), ("ASSAY_MAX_REPLY_SECONDS", "timeout")])
def test_an_endless_reply_ends_at_a_limit(serve, configure, setting, kind):
    async def handle(request):
        await (response := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(request)
        while request.transport and not request.transport.is_closing():
            await response.write(b": ping" * 2000 + b"\n\n")
            await asyncio.sleep(0.01)
        return response

    configure(**{setting: 0.1})
    error = failure(serve(handle))
    assert error.kind == kind
    assert setting in str(error)


def test_retry_after_holds_every_caller_of_the_endpoint(chat_server):
    times = []

    def reply(body):
        times.append(monotonic())
        return web.Response(status=429, headers={"Retry-After": "1"}) if len(times) == 1 else "ok"

    async def second():
        limiter = transport.limiter_for(((f"{server.url}/chat/completions", "m"), hash(KEY)))
        while not limiter._paused_until:
            await asyncio.sleep(0.01)
        return await call(server.url)

    server = chat_server(reply)
    assert together(call(server.url), second()) == ["ok", "ok"]
    assert min(times[1:]) - times[0] >= 1


def test_a_crowd_slows_down_under_429_and_recovers(chat_server):
    crowded = [True]
    server = chat_server(
        lambda body: web.Response(status=429) if crowded and server.in_flight > 5 else "ok", delay=0.05
    )
    assert together(*(call(server.url) for _ in range(60))) == ["ok"] * 60
    assert len(server.requests) < 180

    crowded.clear()
    server.most_in_flight, server.delay = 0, 0.2
    until(lambda: together(*(call(server.url) for _ in range(40))) and server.most_in_flight > 10)


def test_an_endpoint_that_takes_five_at_once_is_kept_at_five(chat_server):
    open_calls, refused = [], []

    async def reply(body):
        if len(open_calls) >= 5:
            refused.append(len(server.requests))
            return web.Response(status=429, headers={"Retry-After": "2"})
        open_calls.append(body)
        await asyncio.sleep(0.3)
        open_calls.pop()
        return "ok"

    server = chat_server(reply)
    assert together(*(call(server.url) for _ in range(45))) == ["ok"] * 45
    # All but the first five of one rush, and none after it.
    assert len(refused) <= 40 and refused == list(range(refused[0], refused[0] + len(refused)))


def test_a_wait_past_all_patience_is_an_error(chat_server):
    server = chat_server(
        lambda body: web.Response(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    )
    assert failure(server.url).kind is Fault.rate_limit


@pytest.mark.parametrize("rates", [{"requests_per_minute": 600}, {"tokens_per_minute": 9000}])
def test_clients_of_one_endpoint_share_its_rate(chat_server, rates):
    server, start = chat_server(lambda body: "ok"), monotonic()
    assert together(*(call(server.url, **rates) for _ in range(6))) == ["ok"] * 6
    assert monotonic() - start >= 0.49


def test_stopping_finishes_what_is_in_flight_and_sends_no_more(chat_server):
    stop = asyncio.Event()

    async def stopper():
        while not server.requests:
            await asyncio.sleep(0.01)
        stop.set()

    server = chat_server(lambda body: "paid for", delay=0.3)
    first, *rest, _none = together(*(call(server.url, stop, requests_per_minute=1) for _ in range(3)), stopper())
    assert (first, [type(one) for one in rest], len(server.requests)) == ("paid for", [Stopped, Stopped], 1)


def test_two_hundred_calls_are_in_flight_at_once(chat_server):
    async def reply(body):
        while server.most_in_flight < 200:
            await asyncio.sleep(0.05)
        return "ok"

    async def run():
        async with asyncio.timeout(60), client(server.url) as opened:
            return await asyncio.gather(*(opened.chat(HELLO) for _ in range(200)))

    server = chat_server(reply)
    assert len(loop.run(run())) == 200


def test_a_redirect_is_followed_only_on_its_own_host(serve, chat_server):
    other, own = chat_server(lambda body: "elsewhere"), ChatServer(lambda body: "here", key=KEY)

    async def handle(request):
        if request.path == "/moved":
            return await own.handle(request)
        return web.Response(status=307, headers={"Location": other.url if "away" in request.path else "/moved"})

    url = serve(handle)
    assert loop.run(call(url)) == "here"
    assert "another host" in str(failure(f"{url}/away"))
    assert other.requests == []


def test_a_proxy_is_used_as_the_environment_says(chat_server, configure):
    proxy, target = chat_server(lambda body: "by proxy"), chat_server(lambda body: "direct")
    configure(http_proxy=proxy.url.removesuffix("/v1"), no_proxy="")
    assert loop.run(call(target.url)) == "by proxy"
    configure(no_proxy="127.0.0.1")
    assert loop.run(call(target.url)) == "direct"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_named(tmp_path, configure, variable):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=private")
    span = datetime.datetime(2020, 1, 1), datetime.datetime(2100, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file = tmp_path / "authority.pem"
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM) + private)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)

    async def run():
        (app := web.Application()).router.add_post("/chat/completions", ChatServer(lambda body: "ok").handle)
        await (server := TestServer(app)).start_server(ssl=context)
        try:
            with pytest.raises(CallError, match="SSL_CERT_FILE"):
                await call(f"https://127.0.0.1:{server.port}")
            configure(**{variable: file})
            return await call(f"https://127.0.0.1:{server.port}")
        finally:
            await server.close()

    assert loop.run(run()) == "ok"


# The guard is tested on the check alone, which neither sends nor looks up anything.
@pytest.mark.parametrize(
    "host",
    [
        *("169.254.169.254", "169.254.0.23.", "2852039166", "0xa9fea9fe", "0251.0376.0251.0376", "100.100.100.200"),
        *(
            "fe80::1%eth0",
            "[::ffff:169.254.169.254]",
            "64:ff9b::a9fe:a9fe",
            "fd00:ec2::254",
            "Metadata.Google.Internal",
        ),
    ],
)
def test_link_local_and_metadata_hosts_are_refused_unless_allowed(host, configure):
    with pytest.raises(AssayError, match="ASSAY_ALLOW_LINK_LOCAL"):
        check_host(host)
    configure(ASSAY_ALLOW_LINK_LOCAL=1)
    assert check_host(host) is None


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "10.0.0.8", "192.168.1.2", "bot.example", "例子.example"])
def test_private_and_public_hosts_pass(host):
    assert check_host(host) is None
