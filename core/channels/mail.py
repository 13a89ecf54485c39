"""Sends a message by SMTP, under the address guard."""

import re
import smtplib
import socket
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any, Literal

from pydantic import BaseModel, Field

from core import limits
from core.channels.kinds import MOST_BYTES
from core.channels.message import ChannelMessage
from core.errors import AssayError, validated
from core.llm import addresses
from core.llm.masks import KeyMasker
from core.text import in_a_line
from core.translations import msg

Security = Literal["starttls", "tls", "none"]

_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,253}", re.ASCII)
_PORTS: dict[Security, int] = {"starttls": 587, "tls": 465, "none": 25}


class MailSettings(BaseModel, frozen=True, extra="forbid"):
    host: str
    port: int = Field(ge=1, le=65_535)
    security: Security
    user: str = ""
    sender: str
    recipients: tuple[str, ...]


class PartlySent(AssayError):
    """Some recipients were refused. Sending again would repeat the message to the others."""


def read_mail_settings(
    host: str, port: int | None, security: Security, user: str, sender: str, recipients: str
) -> MailSettings:
    """Read settings as they are typed. By default the port follows the security, and the sender is the user."""
    host, sender = host.strip().lower(), sender.strip() or user.strip()
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", host):
        raise AssayError("invalid_channel", msg("Give the mail server's name alone, such as smtp.example.com."))
    listed = tuple(dict.fromkeys(filter(None, re.split(r"[\s,;，；、]+", recipients))))
    if not (sender and listed):
        raise AssayError("invalid_channel", msg("Give a sender and at least one recipient."))
    limits.check("max_mail_recipients", len(listed), msg("Recipients of an e-mail"))
    for address in (sender, *listed):
        if not _ADDRESS.fullmatch(address):
            raise AssayError("invalid_channel", msg("“{text}” is not an e-mail address.", text=in_a_line(address)))
    fields = {"host": host, "port": port or _PORTS[security], "security": security, "user": user.strip()}
    return validated(MailSettings, fields | {"sender": sender, "recipients": listed}, "invalid_channel")


def send_mail(mail: MailSettings, password: str, message: ChannelMessage, seconds: float) -> None:
    letter = EmailMessage()
    letter["Subject"], letter["Date"] = in_a_line(message.title, 200), formatdate(usegmt=True)
    letter["From"], letter["To"] = mail.sender, ", ".join(mail.recipients)
    letter["Message-ID"], letter["Auto-Submitted"] = make_msgid(domain=mail.sender.partition("@")[2]), "auto-generated"
    letter.set_content(message.text(MOST_BYTES), cte="base64")
    addresses.check_host(mail.host)
    options: dict[str, Any] = {"timeout": seconds} | (
        {"context": addresses.trusted()} if mail.security == "tls" else {}
    )
    try:
        with (_TlsSmtp if mail.security == "tls" else _Smtp)(mail.host, mail.port, **options) as server:
            if mail.security == "starttls":
                server.starttls(context=addresses.trusted())
            if password:
                server.login(mail.user or mail.sender, password)
            refused = server.send_message(letter)
    except (OSError, UnicodeError) as error:
        said = in_a_line(KeyMasker([password]).text(str(error)) or type(error).__name__, 300)
        failed = msg("The mail wasn't sent through {host}: {said}", host=f"{mail.host}:{mail.port}", said=said)
        raise AssayError("mail_failed", failed) from None
    if refused:
        raise PartlySent(
            "mail_failed", msg("The mail server refused these recipients: {names}.", names=", ".join(refused))
        )


class _Smtp(smtplib.SMTP):
    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        """Connect to the very addresses that were checked, so that a name can't lead past the guard."""
        *others, last = found = [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        for address in found:
            addresses.check_host(address)
        for address in others:
            try:
                return socket.create_connection((address, port), timeout)
            except OSError:
                continue
        return socket.create_connection((last, port), timeout)


class _TlsSmtp(smtplib.SMTP_SSL, _Smtp):
    pass
