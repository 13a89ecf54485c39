"""An A2A agent's card: where it listens, and what it says of itself."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from core.agents import paths
from core.agents.connection import Ability, Profile
from core.agents.presets.a2a import Interface
from core.agents.values import as_text, objects
from core.llm import CallError, Fault
from core.llm.exchange import Request, Response
from core.llm.frames import parsed
from core.llm.transport import Transport
from core.translations import msg

CARD_PATH = "/.well-known/agent-card.json"


@dataclass(frozen=True)
class Card:
    name: str
    profile: Profile
    #: Of its JSON-RPC interface. The card's host is not followed: it is often an inner one, and the key isn't for it.
    path: str | None
    #: All its JSON-RPC interfaces, those of version 1.0 first.
    interfaces: tuple[Interface, ...] = ()


async def fetch_card(transport: Transport, like: Request) -> Card:
    """Fetch the card under the address of a request, with that request's headers."""
    path = like.url.path if like.url.path.endswith(".json") else like.url.path.rstrip("/") + CARD_PATH
    request = replace(like, method="GET", url=like.url.with_path(path, keep_query=True), body=None)
    return await transport.call(request, _read)


async def find_interface(transport: Transport, like: Request) -> Interface | None:
    """Look up how to speak to the agent at a request's address. None if a passing fault hid its card.

    With no card under it, the address is the endpoint itself, which the card at the host's root may describe.
    """
    own = like.url.path.rstrip("/")
    for base in dict.fromkeys((own, "")):
        try:
            card = await fetch_card(transport, replace(like, url=like.url.with_path(base or "/", keep_query=True)))
        except CallError as error:
            if base == own and error.kind in (Fault.unreachable, Fault.timeout):
                raise
            if base == own and error.kind in (Fault.server, Fault.connection):
                return None
            continue
        fitting = (one for one in card.interfaces if base == own or (one.path or "").rstrip("/") == own)
        return next(fitting, Interface())
    return Interface()


async def _read(response: Response) -> Card:
    card: Any = parsed(response.masked(await response.text()))
    if not isinstance(card, dict) or not isinstance(card.get("name"), str):
        raise CallError(Fault.reply, msg("This isn't an A2A agent card: {said}", said=response.quoted()))
    skills = tuple(
        Ability(name=str(skill["name"]), description=str(skill.get("description") or ""))
        for skill in paths.compiled("skills[?@.name]").find(card)
    )
    profile, interfaces = Profile(prompt=str(card.get("description") or ""), skills=skills), _interfaces(card)
    return Card(card["name"], profile, interfaces[0].path if interfaces else None, interfaces)


def _interfaces(card: dict[str, Any]) -> tuple[Interface, ...]:
    listed = objects(card.get("supportedInterfaces"))
    if not listed:
        # A card of version 0.3 names its main interface at the top.
        main = {"url": card.get("url"), "transport": card.get("preferredTransport") or "JSONRPC"}
        version = {"protocolVersion": card.get("protocolVersion") or "0.3"}
        listed = [one | version for one in (main, *objects(card.get("additionalInterfaces")))]
    found = (
        Interface(
            urlsplit(as_text(one["url"])).path or "/",
            as_text(one.get("tenant")),
            as_text(one.get("protocolVersion")).startswith("0."),
        )
        for one in listed
        if one.get("url") and as_text(one.get("protocolBinding") or one.get("transport")).upper() == "JSONRPC"
    )
    return tuple(sorted(found, key=lambda interface: interface.is_old))
