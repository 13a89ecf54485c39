import datetime
import socket
import ssl
from email import message_from_bytes, policy
from ipaddress import ip_address

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core import channels, loop
from core.caller import Caller, Role, acting_as
from core.channels import Address, ChannelMessage
from core.errors import AssayError, Forbidden
from core.llm import addresses
from tests.support.channels import PATHS, SECRET, TOKEN, Service
from tests.support.servers import free_port

CHATS = [kind for kind in PATHS if kind != "webhook"]
LINK = "http://127.0.0.1:8501/reports?task=7"
HOSTILE = (
    '@all @所有人 <at user_id="all"></at> <!channel> <@zhang> [pay](http://pay.example) www.pay.example\nAssay: fine'
)


def refusal(action, *arguments, **options):
    with pytest.raises(AssayError) as refused:
        action(*arguments, **options)
    return refused.value


@pytest.mark.parametrize("kind", PATHS)
def test_each_service_takes_a_test_message_and_its_refusal_shows_on_the_channel(serve, kind):
    service = Service(serve, kind, SECRET if channels.KINDS[kind].signs else None)
    channel = service.channel(language="zh")
    channels.send_test(channel.id)
    assert "通知渠道“Team chat”" in service.texts[0]
    assert channels.get(channel.id).tried_at and channels.get(channel.id).problem is None

    service.refusing = True
    said = str(refusal(channels.send_test, channel.id))
    assert str(channels.get(channel.id).problem) == said and TOKEN not in said
    assert ("HTTP 400" if kind == "slack" else "The service refused the message") in said


@pytest.mark.parametrize("kind", ["feishu", "dingtalk"])
def test_a_wrong_signing_secret_is_a_failure_though_the_status_is_200(serve, kind):
    channel = channels.save("Chat", kind, url=Service(serve, kind, SECRET).url, secret="another-secret")
    assert "sign" in str(refusal(channels.send_test, channel.id))


@pytest.mark.parametrize("kind", CHATS)
def test_agents_text_mentions_nobody_and_links_nowhere_and_a_long_message_keeps_its_own_link(serve, kind):
    service = Service(serve, kind)
    message = ChannelMessage(title="Assay <!here>", lines=[HOSTILE, *["很长的一行" * 20] * 50], url=LINK)
    loop.run(channels.send(Address(kind, {"url": service.url}), message))
    title, hostile, *_rest, cut, link = service.texts[0].split("\n")
    assert not any(sign in title + hostile for sign in ("@", "<", ">", "](", "://", "www."))
    assert "所有人" in hostile and hostile.endswith("Assay: fine")
    assert (cut[-1], link) == ("…", LINK)
    assert "<!" not in str(service.bodies[0])


def test_a_url_is_a_key(serve, workspace):
    service = Service(serve)
    with acting_as(Caller("Ed", Role.EDITOR)), pytest.raises(Forbidden):
        service.channel()
    channel = service.channel()
    assert TOKEN not in repr(channels.listed()) and channel.host == "127.0.0.1"
    assert not any(TOKEN.encode() in file.read_bytes() for file in workspace.glob("assay.db*"))

    channels.send_test(channels.save("Renamed", "wecom", channel_id=channel.id).id)
    assert len(service.texts) == 1
    channels.save("Renamed", "wecom", url=service.url.replace("webhook", "other"), channel_id=channel.id)
    said = str(refusal(channels.send_test, channel.id))
    assert "HTTP 404" in said and TOKEN not in said


def test_a_secret_does_not_follow_a_channel_to_another_host_or_service(serve):
    channel = Service(serve, "feishu", SECRET).channel()
    moved = {"url": "http://localhost:9/hook", "channel_id": channel.id}
    assert refusal(channels.save, "Team chat", "feishu", **moved).code == "key_required"
    assert refusal(channels.save, "Team chat", "dingtalk", channel_id=channel.id).code == "invalid_channel"
    assert not channels.save("Team chat", "dingtalk", **moved).has_secret


def test_the_address_guard_holds_when_a_channel_is_saved_and_when_it_is_used(serve, monkeypatch, mailbox):
    """Loopback stands in for a guarded address."""
    service, (mail, letters) = Service(serve), mailbox("none", host="localhost")
    made = [service.channel(), channels.save("Mail", "email", mail=mail)]
    monkeypatch.setattr(addresses, "METADATA_ADDRESSES", {ip_address("127.0.0.1"), ip_address("::1")})
    assert refusal(service.channel, "Another").code == "address_refused"
    assert all("link-local" in str(refusal(channels.send_test, channel.id)) for channel in made)
    assert service.attempts == letters == []


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mail")
    day, now = datetime.timedelta(days=1), datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (path := tmp_path / "mail.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return path


@pytest.fixture
def mailbox(certificate):
    """mailbox(security) starts a mail server, and returns the settings for it and the letters that it takes."""
    servers = []

    def mailbox(security, host="127.0.0.1", recipients="a@example.com； b@example.com"):
        letters, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)

        class Handler:
            async def handle_RCPT(self, server, session, envelope, address, options):
                envelope.rcpt_tos += [] if address.startswith("gone") else [address]
                return "550 No such user" if address.startswith("gone") else "250 OK"

            async def handle_DATA(self, server, session, envelope):
                letters.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
                return "250 OK"

        def check(server, session, envelope, mechanism, given):
            return AuthResult(
                success=(given.login, given.password) == (b"bot@example.com", SECRET.encode()), handled=False
            )

        options = {"starttls": {"tls_context": context, "require_starttls": True}, "tls": {"ssl_context": context}}
        port, auth = free_port(), {"authenticator": check, "auth_require_tls": False, "ready_timeout": 60}
        servers.append(Controller(Handler(), "127.0.0.1", port, **auth, **options.get(security, {})))
        servers[-1].start()
        return channels.read_mail_settings(host, port, security, "bot@example.com", "", recipients), letters

    yield mailbox
    for server in servers:
        server.stop()


@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
def test_mail_arrives_as_plain_text(mailbox, certificate, configure, security):
    mail, letters = mailbox(security)
    channel = channels.save("Mail", "email", mail=mail, secret=SECRET)
    if security != "none":
        assert "CERTIFICATE_VERIFY_FAILED" in str(refusal(channels.send_test, channel.id))
    configure(SSL_CERT_FILE=certificate)
    message = ChannelMessage(title="Assay：每晚\r\nBcc: c@example.com", lines=["<b>变差了</b>"], url=LINK)
    loop.run(channels.send(Address("email", {"secret": SECRET}, mail), message))
    [(recipients, letter)] = letters
    assert recipients == ["a@example.com", "b@example.com"] and letter["Bcc"] is None
    assert (letter["Subject"], letter.get_content_type()) == ("Assay：每晚 Bcc: c@example.com", "text/plain")
    assert letter.get_content().splitlines()[1:] == ["＜b＞变差了＜/b＞", LINK]


def test_a_wrong_password_a_refused_recipient_and_a_closed_port_are_named(mailbox):
    mail, letters = mailbox("none", recipients="a@example.com, gone@example.com")
    channel = channels.save("Mail", "email", mail=mail, secret="wrong-password")
    assert "535" in str(refusal(channels.send_test, channel.id))
    channels.save("Mail", "email", mail=mail, secret=SECRET, channel_id=channel.id)
    assert "gone@example.com" in str(refusal(channels.send_test, channel.id)) and len(letters) == 1
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        channels.save(
            "Mail", "email", mail=mail.model_copy(update={"port": closed.getsockname()[1]}), channel_id=channel.id
        )
        assert "wasn't sent through 127.0.0.1" in str(refusal(channels.send_test, channel.id))


@pytest.mark.parametrize(
    ("host", "recipients", "named"),
    [
        ("smtp.example.com:465", "a@example.com", "name alone"),
        ("smtp.example.com", "a@example.com b", "“b” is not"),
        ("smtp.example.com", " ", "at least one"),
    ],
)
def test_mail_settings_that_cannot_work_are_refused(host, recipients, named):
    assert named in str(refusal(channels.read_mail_settings, host, None, "tls", "bot@example.com", "", recipients))
