"""Moves keys that were typed or pasted into a request out of it, leaving a variable in their place."""

import re
from collections.abc import Callable, Collection
from functools import partial
from itertools import count
from typing import Any, Literal
from urllib.parse import unquote, unquote_plus

from core import placeholders
from core.agents import paths
from core.agents.connection import Connection, read_connection
from core.agents.hook import Hook
from core.llm import MAIN_KEY
from core.llm.addresses import origin
from core.llm.masks import could_be_a_key, holds_a_key, looks_random

_SCHEME = re.compile(r"((?:Bearer|Basic|Token|Api-?Key|AppCode|Key)[ ;]+)?(.*)", re.IGNORECASE | re.DOTALL)
LIKE_A_KEY = re.compile(
    r"(Bearer|APPCODE) \S{8,}|(sk-|app-|pat_|fastgpt-)(?=\S*[\dA-Z])[\w-]{16,}|eyJ[\w-]+\.[\w-]+\.[\w-]+"
)
_ID_NAME = re.compile(r"(?i:(^|[-_.])(uu)?ids?|^(bot|app|agent|user|chat|session)id|model|version)$|[a-z](Id|ID)s?$")
#: In /chats/ID, the word before tells that it is an id.
_COLLECTION = re.compile(r"(?!.*(hook|key|token|secret))[\w-]+s", re.IGNORECASE)

Part = Literal["header", "path", "query", "body"]


def lift_keys(connection: Connection, also: Collection[str] = ()) -> tuple[Connection, dict[str, str]]:
    """Return the connection without literal keys, and those keys by new variable. Values in `also` count as keys."""
    keys: dict[str, str] = {}
    hosts: dict[str, str] = {}
    taken = set(connection.key_names)

    def lifted(host: str, part: Part, name: str, value: str) -> str:
        scheme, key = _SCHEME.findall(value.strip())[0]
        if not key or placeholders.variables(value) or not (key in also or _is_key(part, name, value)):
            return value
        # The main key is the agent's host's. The same key on two hosts gets two names.
        numbers = count(1 if host == origin(connection.url) else 2)
        names = (MAIN_KEY if number == 1 else f"{MAIN_KEY}_{number}" for number in numbers)
        free = (each for each in names if each not in taken and hosts.get(each, host) == host)
        variable = next(each for each in free if keys.get(each, key) == key)
        keys[variable], hosts[variable] = key, host
        return f"{scheme}{{{{{variable}}}}}"

    return read_connection(connection.model_dump() | _rewritten(connection, lifted)), keys


def possible_keys(connection: Connection) -> dict[str, str]:
    """Find long random values that `lift_keys` leaves, with their names. Only a person can tell if they are keys."""
    found: dict[str, str] = {}

    def note(_host: str, part: Part, name: str, value: str) -> str:
        key = _SCHEME.findall(value.strip())[0][1]
        is_id = _COLLECTION.fullmatch(name) if part == "path" else _ID_NAME.search(name)
        if looks_random(key) and not is_id and not _is_key(part, name, value):
            found.setdefault(key, "URL" if part == "path" else name)
        return value

    _rewritten(connection, note)
    return found


def _is_key(part: Part, name: str, value: str) -> bool:
    if part == "path":
        return False
    # In a body, a field named `key` is as often a label.
    is_label = part == "body" and name.lower() in ("key", "auth", "signature") and not re.search(r"\d", value)
    # Azure Functions takes its key as ?code=, where other services take a language or a product.
    is_code = part == "query" and name.lower() == "code" and could_be_a_key(value.replace(" ", "+"))
    return (holds_a_key(name, value) and not is_label) or is_code or bool(LIKE_A_KEY.fullmatch(value))


def _rewritten(connection: Connection, change: Callable[[str, Part, str, str], str]) -> dict[str, Any]:
    """Return the fields of the request and the hooks, with each value passed through `change`, after its host."""
    fields = _rewritten_request(connection, partial(change, origin(connection.url)))
    for name, hook in connection.hooks.items():
        fields[name] = hook.model_dump() | _rewritten_request(hook, partial(change, origin(hook.url)))
    return fields


def _rewritten_request(request: Connection | Hook, change: Callable[[Part, str, str], str]) -> dict[str, Any]:
    def in_query(found: re.Match[str]) -> str:
        value = unquote_plus(found[2])
        return found[0] if (new := change("query", found[1], value)) == value else f"{found[1]}={new}"

    def in_url(url: str) -> str:
        address, mark, query = url.partition("?")
        segments = address.split("/")
        for place in range(3, len(segments)):
            value = unquote(segments[place])
            if (new := change("path", segments[place - 1], value)) != value:
                segments[place] = new
        return "/".join(segments) + re.sub(r"(?<=[?&])([^=&]+)=([^&#]*)", in_query, mark + query)

    def in_json(data: Any) -> Any:
        for place, value in list(paths.walk(data)):
            if place and isinstance(value, str):
                name = next((part for part in reversed(place) if isinstance(part, str)), "")
                if (new := change("body", name, value)) != value:
                    data = paths.replaced(data, place, new)
        return data

    by_rank = sorted(request.headers, key=lambda name: name.lower() != "authorization")
    headers = {name: change("header", name, request.headers[name]) for name in by_rank}
    fields = {
        "headers": {name: headers[name] for name in request.headers},
        "url": in_url(request.url.strip()),
        "body": in_json(request.body),
    }
    return fields | {"parameters": in_json(request.parameters)} if isinstance(request, Connection) else fields
