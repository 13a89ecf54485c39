"""Tells which of setup's outputs are tokens, to be masked like keys. An id is not: an answer may rightly name it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from core import placeholders
from core.agents import paths
from core.agents.connection import Connection
from core.agents.keys import LIKE_A_KEY
from core.llm.masks import SHORTEST_REAL_KEY, holds_a_key


class SetupTokens:
    def __init__(self, connection: Connection) -> None:
        outputs = connection.setup.output if connection.setup else {}
        #: What each output is called: by the user, by the reply, and by each field that sends it.
        self._names = {name: {name, *re.findall(r"[\w-]+", path)[-1:]} for name, path in outputs.items()}
        requests = [(connection.url, connection.header_templates, connection.body_template)]
        requests += [(hook.url, hook.headers, hook.body) for hook in connection.hooks.values()]
        fields = [[dict(parse_qsl(url.partition("?")[2])), headers, body] for url, headers, body in requests]
        for field, template in _texts(fields):
            for name in self._names.keys() & placeholders.variables(template):
                self._names[name].add(field)

    def among(self, variables: Mapping[str, Any]) -> tuple[str, ...]:
        """List the tokens among a conversation's variables."""
        tokens = []
        for name, value in variables.items():
            if not isinstance(value, str):
                tokens += keys_in(value)
            elif LIKE_A_KEY.fullmatch(value) or any(holds_a_key(each, value) for each in self._names.get(name, ())):
                tokens.append(value)
        return tuple(tokens)


def keys_in(data: Any) -> list[str]:
    """List the texts in a reply that are named or shaped like keys, whether or not an output reads them."""
    long_enough = ((name, text) for name, text in _texts(data) if len(text) >= SHORTEST_REAL_KEY)
    return [text for name, text in long_enough if holds_a_key(name, text) or LIKE_A_KEY.fullmatch(text)]


def _texts(data: Any) -> list[tuple[str, str]]:
    return [(str(place[-1]) if place else "", value) for place, value in paths.walk(data) if isinstance(value, str)]
