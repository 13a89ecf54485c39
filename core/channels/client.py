"""Sends one message to one address, once."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from yarl import URL

from core.channels.kinds import KINDS
from core.channels.mail import MailSettings, send_mail
from core.channels.message import ChannelMessage
from core.errors import AssayError
from core.llm import Access, CallError, Fault
from core.llm.addresses import parse_url
from core.llm.exchange import Request, Response
from core.llm.masks import SHORTEST_REAL_KEY
from core.llm.transport import Transport
from core.text import in_a_line, json_text
from core.translations import msg

SECONDS = 10


@dataclass(frozen=True)
class Address:
    kind: str
    #: "url", and "secret" for a signing secret or a mail server's password.
    keys: Mapping[str, str] = field(repr=False)
    mail: MailSettings | None = None


async def send(address: Address, message: ChannelMessage, delivery_id: int | None = None) -> None:
    """Raise an AssayError, with no key in it, unless the service says that it took the message."""
    kind, secret = KINDS[address.kind], address.keys.get("secret", "")
    if address.mail:
        await asyncio.to_thread(send_mail, address.mail, secret, message, SECONDS)
        return
    if not (kind.request and (stored := address.keys.get("url"))):
        raise AssayError("key_required", msg("Its URL is gone. Enter it again."))
    # As it was given, since a signature in it may cover its spelling.
    given = URL(stored, encoded=True) if stored.isascii() and " " not in stored else parse_url(stored)
    url, body = kind.request(message, given, secret)
    headers = {"Content-Type": "application/json; charset=utf-8"}
    headers |= {"X-Assay-Delivery": str(delivery_id)} if delivery_id else {}
    pieces = (*url.parts, *url.query.values(), url.path, url.raw_path_qs)
    secrets = (secret, *(piece for piece in pieces if len(piece) >= SHORTEST_REAL_KEY))

    async def read(response: Response) -> None:
        if not kind.accepted(await response.text()):
            raise CallError(Fault.reply, msg("The service refused the message: {said}", said=response.quoted()))

    transport = Transport("channels", Access(), timeout=SECONDS, impatient=True)
    try:
        await transport.call(Request("POST", url, headers, json_text(body), secrets), read)
    except CallError as error:
        # The transport's own words for a status are about models and their keys.
        if (reply := (error.exchange or {}).get("reply", {})).get("status", 200) >= 400:
            said = in_a_line(reply["body"], 300) or "∅"
            raise AssayError(
                error.code, msg("The server answered HTTP {status}: {said}", status=reply["status"], said=said)
            ) from None
        raise
    finally:
        await transport.close()
