"""Sends an agent's hooks."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from core.agents.connection import Connection
from core.agents.hook import HookName
from core.agents.hook_reply import HookReader, HookReply
from core.agents.python import values_for
from core.agents.request import HookSender
from core.answers import Question
from core.hosts import FunctionClient
from core.llm import Access, CallError, Fault
from core.llm.exchange import Response
from core.llm.masks import SHORTEST_REAL_KEY, KeyMasker
from core.llm.transport import Transport
from core.text import json_text
from core.translations import msg

#: For a teardown and its retries together, since a pause or a cancel waits for it.
TEARDOWN_SECONDS = 30


class HookClient:
    """Make it on the loop. Hooks stand outside the agent's rate limit.

    Only setup heeds `stop`: a pause must neither waste a last answer nor leave a conversation's data behind.
    """

    def __init__(
        self, connection: Connection, keys: Mapping[str, str], stop: asyncio.Event | None, *, impatient: bool = False
    ) -> None:
        self._reader = HookReader(connection)
        self._masker = KeyMasker(keys.values(), SHORTEST_REAL_KEY)
        self._connection, hooks = connection, connection.hooks.items()
        self._senders = {name: HookSender(connection, hook, keys) for name, hook in hooks if not hook.python}
        self._functions = {
            name: FunctionClient(hook.python, Access(), stop if name == "setup" else None, timeout=connection.timeout)
            for name, hook in hooks
            if hook.python
        }
        self._transports = {
            name: Transport(
                (name, sender.address),
                Access(keys),
                stop if name == "setup" else None,
                timeout=connection.timeout,
                retries=connection.retries,
                impatient=impatient,
                patience=None if name == "setup" else TEARDOWN_SECONDS,
            )
            for name, sender in self._senders.items()
        }

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()
        for function in self._functions.values():
            await function.close()

    async def send(self, name: HookName, question: Question) -> tuple[HookReply, dict[str, Any]]:
        """Send a hook that the connection has, and return its reply and the exchange. Raises CallError or Stopped."""
        try:
            async with asyncio.timeout(TEARDOWN_SECONDS if name == "teardown" else None):
                return await (self._call if name in self._functions else self._request)(name, question)
        except TimeoutError:
            late = msg("The reply didn't end within {seconds} s.", seconds=TEARDOWN_SECONDS)
            raise CallError(Fault.timeout, late) from None

    async def _call(self, name: HookName, question: Question) -> tuple[HookReply, dict[str, Any]]:
        """Call a function. Unless setup's outputs are named, they are all that it returns."""
        # What was made outside the process must be cleaned up even if the process was started again.
        session = None if name == "teardown" else question.session
        returned, exchange = await self._functions[name].call(
            "hook", values_for(question, {}), session, question.all_attachments
        )
        reply = self._reader.read(name, json_text(value := returned["value"]), {}, self._masker)
        if name != "setup" or self._connection.setup_outputs or value is None:
            return reply, exchange
        if not isinstance(value, dict):
            return replace(reply, problem=msg("It must return a dict of variables, or nothing.")), exchange
        return replace(reply, variables=value), exchange

    async def _request(self, name: HookName, question: Question) -> tuple[HookReply, dict[str, Any]]:
        tokens = self._reader.tokens.among(question.variables)
        request = replace(self._senders[name].request(question), secrets=tokens)

        async def read(response: Response) -> tuple[HookReply, dict[str, Any]]:
            reply = self._reader.read(name, await response.text(), response.headers, self._masker.including(tokens))
            response.hide(reply.tokens)
            return reply, response.exchange()

        return await self._transports[name].call(request, read)
