"""Sends an agent's hooks, and reads their replies."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from core.agents import paths
from core.agents.connection import Connection
from core.agents.hook import HookName
from core.agents.outputs import HEADER
from core.agents.request import HookSender
from core.agents.tokens import Tokens, keys_in
from core.agents.values import is_error
from core.agents.variables import variables_in
from core.answers import Question
from core.llm import Access, CallError, Fault
from core.llm.frames import parsed
from core.llm.masks import SHORTEST_REAL_KEY, Masker
from core.llm.transport import Response, Transport
from core.translations import Message, msg

#: For a teardown and its retries together, since a pause or a cancel waits for it.
TEARDOWN_SECONDS = 30


@dataclass(frozen=True)
class HookReply:
    #: Parsed JSON, or else the text. Keys and tokens are masked.
    data: Any
    exchange: dict[str, Any]
    #: Setup's outputs, as they came.
    variables: dict[str, Any] = field(default_factory=dict, repr=False)
    #: Why the reply won't do. The outputs that it did have still serve the teardown.
    error: CallError | None = None


class HookClient:
    """Make it on the loop. Hooks stand outside the agent's rate limit, but wait out a 429 as its calls do."""

    def __init__(
        self, connection: Connection, keys: Mapping[str, str], stop: asyncio.Event | None, *, impatient: bool = False
    ) -> None:
        self._connection, self._tokens = connection, Tokens(connection)
        self._masker = Masker(keys.values(), SHORTEST_REAL_KEY)
        self._senders = {name: HookSender(connection, hook, keys) for name, hook in connection.hooks.items()}
        self._transports = {
            name: Transport(
                (name, sender.address),
                Access(keys),
                None if name == "teardown" else stop,
                timeout=connection.timeout,
                retries=connection.retries,
                impatient=impatient,
                patience=TEARDOWN_SECONDS if name == "teardown" else None,
            )
            for name, sender in self._senders.items()
        }

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    async def send(self, name: HookName, question: Question) -> HookReply:
        """Send a hook that the connection has. Raises CallError if it is refused, or Stopped."""
        request = replace(self._senders[name].request(question), secrets=self._tokens.among(question.variables))

        async def read(response: Response) -> HookReply:
            return self._read(name, response, await response.text(), request.secrets)

        try:
            async with asyncio.timeout(TEARDOWN_SECONDS if name == "teardown" else None):
                return await self._transports[name].call(request, read)
        except TimeoutError:
            late = msg("The reply didn't end within {seconds} s.", seconds=TEARDOWN_SECONDS)
            raise CallError(Fault.timeout, late) from None

    def _read(self, name: HookName, response: Response, text: str, secrets: tuple[str, ...]) -> HookReply:
        data, outputs = parsed(text), self._connection.hooks[name].output
        found = {variable: _find(path, data, response) for variable, path in outputs.items()}
        # With a blank in its URL, a teardown would ask to delete the whole collection.
        in_urls = variables_in([self._connection.url, *(hook.url for hook in self._connection.hooks.values())])
        variables = {
            variable: value
            for variable, value in found.items()
            if value is not None and not (value == "" and variable in in_urls)
        }
        if name == "setup":
            secrets = (*self._tokens.among(variables), *keys_in(data))
            response.hide(secrets)
        problem: Message | None = None
        if name != "state" and _says_it_failed(data):
            problem = msg("The reply holds an error: {said}", said=response.quoted())
        elif path := next((path for variable, path in outputs.items() if variable not in variables), None):
            problem = msg("The path {path} finds nothing in the reply: {said}", path=path, said=response.quoted())
        elif name == "state" and not text.strip():
            problem = msg("The reply is empty, so the state is unknown.")
        exchange = response.exchange()
        error = CallError(Fault.reply, problem, exchange) if problem else None
        return HookReply(self._masker.including(secrets).value(data), exchange, variables, error)


def _find(path: str, data: Any, response: Response) -> Any:
    """Return the value at a path, a list if there are several, or None."""
    if path.startswith(HEADER):
        return response.header(path.removeprefix(HEADER).strip()) or None
    found = paths.compiled(path).find((data.strip() or None) if isinstance(data, str) else data)
    return found[0] if len(found) == 1 else found or None


def _says_it_failed(data: Any) -> bool:
    """Look only for the plainest signs, since a reply may echo a seeded record whose status is "failed"."""
    if not isinstance(data, dict):
        return False
    return data.get("ok") is False or data.get("success") is False or is_error(data.get("error"))
