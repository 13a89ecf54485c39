"""Calls a function in its host. When a host dies, it finds out which call was the cause."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal
from weakref import WeakKeyDictionary

from yarl import URL

from core.answers import Attachment
from core.conversations import HOOK
from core.errors import AssayError, placed
from core.hosts.function import Function
from core.hosts.process import HostAddress, HostProcess
from core.hosts.registry import CallersHost, NotHosted, host_of
from core.llm import MAIN_KEY, Access, CallError, Fault
from core.llm.exchange import Request, Response
from core.llm.frames import parsed
from core.llm.transport import Transport
from core.settings import settings
from core.text import json_text
from core.translations import msg, verbatim

Route = Literal["ask", "hook", "score"]
Replied = tuple[dict[str, Any], dict[str, Any]]

#: How long after a function's time limit its host must have answered.
GRACE_SECONDS = 3

_DIED = msg("The Python process died during this call.")
_LOST = msg("Another call ended or blocked the Python process, and this conversation's state was lost with it.")


class _HeldUp(CallError):
    """Another call blocked the host's loop."""


class _Traffic:
    """The calls to one host. Those that were under way when it died go again one at a time."""

    def __init__(self) -> None:
        self._gate, self._quiet = asyncio.Lock(), asyncio.Event()
        self._under_way = self._begun = 0
        #: By session: which start of the host has its state.
        self.starts: dict[str, int] = {}

    @asynccontextmanager
    async def turn(self, alone: bool) -> AsyncIterator[Callable[[], bool]]:
        """Wait for a turn. What is yielded says whether the call has had the host to itself."""
        await self._gate.acquire()
        if not alone:
            self._gate.release()
        try:
            while alone and self._under_way:
                self._quiet.clear()
                await self._quiet.wait()
            first, self._begun = not self._under_way, (number := self._begun + 1)
            self._under_way += 1
            try:
                yield lambda: first and self._begun == number
            finally:
                self._under_way -= 1
                self._quiet.set()
        finally:
            if alone:
                self._gate.release()


_traffic: WeakKeyDictionary[HostProcess | CallersHost, _Traffic] = WeakKeyDictionary()


class FunctionClient:
    """Make it on the loop. `function` is one that this process hosts, or else the URL of an `assay host`."""

    def __init__(
        self,
        function: Function | str,
        access: Access,
        stop: asyncio.Event | None = None,
        *,
        timeout: float | None = None,
        retries: int = 0,
        impatient: bool = False,
    ) -> None:
        self._function, self._token = function, access.keys.get(MAIN_KEY, "").strip()
        self._seconds = min(timeout or settings().max_reply_seconds, settings().max_reply_seconds)
        self._transport = Transport(
            function if isinstance(function, str) else function.target,
            access,
            stop,
            timeout=self._seconds,
            retries=retries if isinstance(function, str) else 0,
            impatient=impatient,
            grace=GRACE_SECONDS,
            direct=True,
        )

    async def close(self) -> None:
        await self._transport.close()

    async def call(
        self,
        route: Route,
        values: Mapping[str, Any],
        session: str | None = None,
        attachments: tuple[Attachment, ...] = (),
    ) -> Replied:
        """Return the host's reply and the exchange. Raises CallError or Stopped.

        Give the `session` of a conversation whose state is in the host. If that is lost, the error isn't the agent's.
        """
        body = json_text(values)
        if isinstance(function := self._function, str):
            base = URL(function.strip().rstrip("/").removesuffix("/ask"))
            return await self._send(base / route, self._token, body, attachments)
        host = host_of(function, route == "score")
        traffic = _traffic.get(host) or _traffic.setdefault(host, _Traffic())
        stateless = session is None or session not in traffic.starts
        for alone in (False, True):
            async with traffic.turn(alone) as was_alone:
                address = host.address if isinstance(host, CallersHost) else await _started(host, function)
                if session and stateless:
                    traffic.starts[session] = address.start
                if session and traffic.starts[session] != address.start:
                    break
                url = URL.build(scheme="http", host="127.0.0.1", port=address.port, path=f"/{route}")
                try:
                    return await self._send(url.with_query(function=function.target), address.token, body, attachments)
                except CallError as error:
                    if not await _is_shared_fault(error, host, address):
                        raise
                    if was_alone():
                        broken = error.kind in (Fault.connection, Fault.unreachable)
                        raise CallError(Fault.connection, _DIED, error.exchange) if broken else error from None
            if not stateless:
                break
        raise AssayError(HOOK, _LOST)

    async def _send(self, url: URL, token: str, body: str, attachments: tuple[Attachment, ...]) -> Replied:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        request = Request("POST", url.update_query(seconds=f"{self._seconds:g}"), headers, body, (token,), attachments)

        async def read(response: Response) -> Replied:
            if not isinstance(reply := parsed(await response.text()), dict):
                raise CallError(Fault.reply, msg("No answer was found in the reply: {said}", said=response.quoted()))
            if error := reply.get("error"):
                raise self._failure(error if isinstance(error, dict) else {"message": error})
            return reply, response.exchange()

        return await self._transport.call(request, read)

    def _failure(self, error: Mapping[str, Any]) -> CallError:
        if error.get("kind") == "held_up":
            return _HeldUp(Fault.server, msg("Another call blocked the function's event loop."))
        if error.get("kind") == "timeout":
            late = msg("The function didn't return within {seconds} s.", seconds=f"{self._seconds:g}")
            where = msg("{problem} It was here:\n{where}", problem=late, where=str(error.get("where")))
            return CallError(Fault.timeout, where if error.get("where") else late)
        return CallError(Fault.exception, verbatim(str(error.get("message"))))


async def _started(host: HostProcess, function: Function) -> HostAddress:
    try:
        return host.ready(function.target) or (await asyncio.to_thread(host.load, function.target))[0]
    except AssayError as error:
        raise NotHosted(placed(function.name, error.message), error.code) from None


async def _is_shared_fault(error: CallError, host: HostProcess | CallersHost, address: HostAddress) -> bool:
    """Say whether the whole host failed, as any call in it may have caused. One that no longer answers is ended."""
    silent = error.kind is Fault.timeout and "reply" not in (error.exchange or {})
    if isinstance(host, HostProcess) and (silent or error.kind in (Fault.connection, Fault.unreachable)):
        return await asyncio.to_thread(host.ended, address, by_force=silent)
    if error.kind is Fault.unreachable:
        raise NotHosted(error.message)
    return isinstance(error, _HeldUp)
