"""Trying hooks out in Debug, and seeing to it that what they set up is torn down."""

import asyncio
import logging
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from core import loop
from core.access import requires
from core.agents import stored
from core.agents.connection import Connection
from core.agents.hook import HookName
from core.agents.hook_client import HookClient
from core.agents.hook_reply import HookReader, HookReply
from core.agents.trial import with_access
from core.answers import Question
from core.caller import Role
from core.errors import AssayError
from core.llm import CallError, Fault
from core.translations import msg

#: After this long without a request, a conversation is torn down, since its tab may have been closed.
IDLE_MINUTES = 15

log = logging.getLogger("assay.agents")


@dataclass(frozen=True)
class HookTrial:
    """One hook that was tried. With no exchange, it wasn't sent."""

    name: HookName
    exchange: dict[str, Any]
    error: CallError | None
    reply: HookReply | None = field(default=None, repr=False)

    @property
    def shown_variables(self) -> dict[str, Any]:
        return self.reply.masker.value(self.reply.variables) if self.reply else {}


class TrialConversation:
    """The hooks of one conversation in Debug. Call `follow` before each request, the agent's own too."""

    def __init__(self, question: Question, idle_seconds: float = IDLE_MINUTES * 60) -> None:
        self.question = question
        #: The last try of each hook.
        self.trials: dict[HookName, HookTrial] = {}
        #: As of the last request. The teardown goes by it, whatever the form says by then.
        self.connection: Connection | None = None
        self.is_over = False
        self._keys: Mapping[str, str] = {}
        self._idle_seconds = idle_seconds
        self._timer: Future[None] | None = None

    @property
    def variables(self) -> dict[str, Any]:
        setup = self.trials.get("setup")
        return setup.reply.variables if setup and setup.reply else {}

    @property
    def needs_teardown(self) -> bool:
        return bool(self.connection and self.connection.teardown and not self.is_over)

    @requires(Role.ADMIN)
    def follow(
        self, connection: Connection, *, agent_id: int | None = None, keys: Mapping[str, str] | None = None
    ) -> None:
        """Go on with this connection. `keys` were just typed, and go before the agent's stored ones."""
        connection, access = with_access(connection, agent_id, keys)
        self.connection, self._keys = connection, access.keys
        self.reread(connection)
        self._stop_timer()
        # A backend that is reset whole may be running a task by then.
        if connection.teardown and not connection.serial:
            self._timer = loop.submit(self._end_when_idle())

    def reread(self, connection: Connection) -> None:
        """Read setup's reply again, with this connection's outputs. Nothing is sent."""
        if (trial := self.trials.get("setup")) and (was := trial.reply):
            reply = HookReader(connection).read("setup", was.text, was.headers, was.masker)
            exchange = reply.masker.value(trial.exchange)
            self.trials["setup"] = HookTrial("setup", exchange, reply.error(exchange), reply)

    @requires(Role.ADMIN)
    def start(self, name: HookName) -> Future[HookTrial]:
        """Start sending a hook, without waiting. A teardown that succeeds ends the conversation."""
        return loop.submit(self._send(name))

    def end(self) -> Future[HookTrial | None]:
        """End the conversation, with its teardown if it still needs one."""
        self._stop_timer()
        return loop.submit(self._end())

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    async def _end_when_idle(self) -> None:
        await asyncio.sleep(self._idle_seconds)
        trial = await asyncio.shield(self._end())
        if trial and trial.error:
            log.warning("A conversation that was left open in Debug could not be torn down: %s", trial.error)

    async def _end(self) -> HookTrial | None:
        is_needed, self.is_over = self.needs_teardown, True
        return await self._send("teardown") if is_needed else None

    async def _send(self, name: HookName) -> HookTrial:
        try:
            reply, exchange = await self._call(name)
            trial = HookTrial(name, exchange, reply.error(exchange), reply)
        except CallError as error:
            trial = HookTrial(name, error.exchange or {}, error)
        except asyncio.CancelledError:
            cancelled = msg("It was cancelled, but the service may have acted on it.")
            self.trials[name] = HookTrial(name, {}, CallError(Fault.connection, cancelled))
            raise
        self.trials[name] = trial
        self.is_over |= name == "teardown" and not trial.error
        return trial

    async def _call(self, name: HookName) -> tuple[HookReply, dict[str, Any]]:
        assert self.connection
        try:
            stored.check_hook(self.connection, name)
        except AssayError as error:
            raise CallError(Fault.request, error.message) from None
        if name != "setup":
            for variable in self.connection.lacking(name, self.variables):
                lacking = msg("It wasn't sent, since it needs “{name}”, which setup didn't give.", name=variable)
                raise CallError(Fault.request, lacking)
        client = HookClient(self.connection, self._keys, None, impatient=True)
        try:
            return await client.send(name, replace(self.question, variables=self.variables))
        finally:
            await client.close()
