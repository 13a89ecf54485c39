"""The client that sends questions to an agent."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

from core import loop
from core.agents import paths, python
from core.agents.card import Card, fetch_card, find_interface
from core.agents.carrier import FileUpload
from core.agents.connection import Connection
from core.agents.hook import HookName
from core.agents.hook_client import HookClient
from core.agents.hook_reply import HookReply
from core.agents.multipart import as_multipart
from core.agents.presets import a2a
from core.agents.request import Sender
from core.agents.response import Reader, Reading
from core.agents.tokens import SetupTokens
from core.agents.tool_errors import with_tool_errors
from core.answers import Answer, Attachment, Question
from core.conversations import HOOK, Target
from core.errors import AssayError
from core.hosts import FunctionClient
from core.llm import Access, CallError, Fault
from core.llm.exchange import Request, Response
from core.llm.faults import fault_of
from core.llm.frames import Frame, frames, parsed
from core.llm.masks import SHORTEST_REAL_KEY, KeyMasker
from core.llm.transport import Transport
from core.text import json_text
from core.translations import msg


class AgentClient(Target):
    def __init__(
        self,
        connection: Connection,
        access: Access,
        stop: asyncio.Event | None = None,
        *,
        watch: Callable[[Frame], None] | None = None,
    ) -> None:
        """Set up the client. `watch` is for debugging: it is given the reply's frames, and nothing is tried twice."""
        self._connection, self._stop, self._watch = connection, stop, watch
        self._access = replace(access, requests_per_minute=access.requests_per_minute or connection.requests_per_minute)
        self._sender = Sender(connection, access.keys)
        self._reader = Reader(connection, KeyMasker(access.keys.values(), SHORTEST_REAL_KEY))
        self._is_a2a = connection.service.has_card
        self._interface: a2a.Interface | None = None
        self._needs_session = self._sender.server_names_session and connection.sends_session and not self._is_a2a
        self._tokens = SetupTokens(connection)
        #: By session: the outputs of a setup that lacked others, for its teardown.
        self._partial: dict[str, Mapping[str, Any]] = {}

    async def __aenter__(self) -> Self:
        connection = self._connection
        self._transport = Transport(
            (self._sender.address, connection.model),
            self._access,
            self._stop,
            timeout=connection.timeout,
            retries=connection.retries,
            impatient=self._watch is not None,
            codes=connection.service.faults,
        )
        self._function = connection.service.is_function and FunctionClient(
            connection.python or connection.url,
            self._access,
            self._stop,
            timeout=connection.timeout,
            retries=connection.retries,
            impatient=self._watch is not None,
        )
        self._hooks = HookClient(connection, self._access.keys, self._stop, impatient=self._watch is not None)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._transport.close()
        await self._hooks.close()
        if self._function:
            await self._function.close()

    async def set_up(self, question: Question) -> Mapping[str, Any]:
        """Send the setup hook, if there is one, and return its outputs. Raises CallError or Stopped."""
        return (await self._hook("setup", question)).variables if self._connection.setup else {}

    async def read_state(self, question: Question) -> Any:
        """Return the state hook's reply, parsed if it is JSON, even after a stop. Raises CallError."""
        return (await self._hook("state", question)).data if self._connection.state else None

    async def tear_down(self, question: Question) -> None:
        """Send the teardown hook even after a stop, unless it needs an output that setup never gave."""
        variables = {**self._partial.pop(question.session, {}), **question.variables}
        if self._connection.teardown and not self._connection.lacking("teardown", variables):
            await self._hook("teardown", replace(question, variables=variables))

    async def _hook(self, name: HookName, question: Question) -> HookReply:
        reply, exchange = await self._hooks.send(name, question)
        if error := reply.error(exchange):
            if reply.variables and self._connection.teardown:
                self._partial[question.session] = reply.variables
            raise error
        return reply

    async def ask(self, question: Question) -> Answer:
        """Send a question and return the agent's answer. Raises CallError or Stopped."""
        if self._needs_session and question.history and question.server_session is None:
            raise CallError(Fault.reply, msg("The agent gave no session id, so the conversation can't go on."))
        try:
            self._connection.check_carries(question.attachments)
        except AssayError as error:
            raise CallError(Fault.request, error.message) from None
        seen: list[Frame] = []
        try:
            if self._function:
                answer, earlier = await self._ask_function(self._function, question), None
            elif self._is_a2a:
                answer, earlier = await self._ask_a2a(question, seen), a2a.context_of(question.server_session)
            else:
                answer, earlier = await self._ask_plainly(question, seen), question.server_session
        finally:
            if self._watch:
                for frame in seen:
                    self._watch(frame)
        if self._connection.tool_error and answer.tool_calls:
            answer = await self._with_tool_errors(answer)
        return answer if answer.server_session is not None else answer.model_copy(update={"server_session": earlier})

    async def card(self) -> Card:
        return await fetch_card(self._transport, self._sender.request(Question("")))

    async def _with_tool_errors(self, answer: Answer) -> Answer:
        try:
            return await asyncio.to_thread(with_tool_errors, answer, self._connection.tool_error)
        except AssayError as error:
            # A slow pattern is no more the agent's fault than a broken hook is.
            raise AssayError(HOOK, error.message) from None

    def _request(self, question: Question) -> Request:
        request = replace(self._sender.request(question), secrets=self._tokens.among(question.variables))
        return adapt(request, question) if (adapt := self._connection.service.adapt) else request

    async def _with_attachments(self, request: Request, question: Question) -> Request:
        if not (question.all_attachments and (carrier := self._connection.service.carrier)):
            return request
        body, stored = json.loads(request.body or ""), [each for each in question.attachments if not each.url]
        ids = {each: await self._upload(request, carrier.upload, each) for each in stored if carrier.upload}
        carrier.attach(body, question, ids)
        return replace(request, body=json_text(body), attachments=() if carrier.upload else question.all_attachments)

    async def _upload(self, like: Request, upload: FileUpload, attachment: Attachment) -> str:
        """Upload a file to the service that the request is for, and return its id."""
        service = self._connection.service
        # A gateway may stand in for the version, which is the first part of a path.
        own, wanted = service.path.split("/")[1:], upload.path.split("/")[1:]
        shared = own[0] == wanted[0]
        url = like.url.with_path("/".join([*like.url.path.split("/")[: shared - len(own)], *wanted[shared:]]))
        request = replace(like, url=url, attachments=(attachment,))

        async def read(response: Response) -> str:
            if (found := paths.at(parsed(text := await response.text()), upload.id_at)) is None:
                failed = msg("The upload of “{name}” gave no id: {said}", name=attachment.name, said=response.quoted())
                raise CallError(fault_of(200, text, codes=service.faults), failed)
            return str(found)

        return await self._transport.call(as_multipart(request, [*upload.fields.items(), ("file", attachment)]), read)

    async def _ask_plainly(self, question: Question, seen: list[Frame]) -> Answer:
        request = await self._with_attachments(self._request(question), question)
        opening = self._connection.service.opening
        try:
            return await self._send(request, question, seen)
        except CallError as error:
            if question.history or not (first := opening and opening(request, error)):
                raise
        await self._transport.call(first, Response.text)
        return await self._send(request, question, seen)

    async def _ask_function(self, function: FunctionClient, question: Question) -> Answer:
        connection = self._connection
        values = python.values_for(question, python.settings_of(connection))
        holds_state = connection.holds_session or bool(connection.setup and connection.setup.python)
        session = question.session if holds_state else None
        return python.answer_in(*await function.call("ask", values, session, question.all_attachments))

    async def _ask_a2a(self, question: Question, seen: list[Frame]) -> Answer:
        """Speak as the agent's card says. A server that doesn't understand is asked again in the other version."""
        if self._interface is None:
            like = self._request(Question("", variables=question.variables))
            found = await find_interface(self._transport, like)
            if found and self._interface is None:
                self._interface, self._sender.path = found, found.path or self._sender.path
        request = await self._with_attachments(self._request(question), question)
        interface = self._interface or a2a.Interface()
        try:
            return await self._send(a2a.adapted(request, interface), question, seen)
        except CallError as error:
            if not a2a.is_other_version(error):
                raise
            refusal = error
        other = replace(interface, is_old=not interface.is_old)
        try:
            answer = await self._send(a2a.adapted(request, other), question, seen)
        except CallError as error:
            raise (refusal if a2a.is_other_version(error) else error) from None
        self._interface = other
        return answer

    async def _send(self, request: Request, question: Question, seen: list[Frame]) -> Answer:
        """Send a request and read the answer. If someone watches, `seen` is left holding the last reply's frames."""

        async def read(response: Response) -> Answer:
            reading = Reading(self._reader, question, response.quoted, request.secrets)
            reading.headers(response.headers)
            seen.clear()
            async for frame in frames(response):
                if self._watch:
                    seen.append(frame)
                reading.feed(frame)
            timed = {"latency_ms": response.watch.total_ms, "doubt_ms": response.watch.doubt_ms}
            await loop.spare_turn()
            return reading.answer().model_copy(update=timed | {"exchange": response.exchange()})

        answer = await self._transport.call(request, read)
        self._transport.settle(request, answer.tokens)
        return answer
