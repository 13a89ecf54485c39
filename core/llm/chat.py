"""The one client for calling a model: OpenAI's chat completions, and its embeddings."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from core import loop
from core.access import requires
from core.answers import Attachment
from core.batches import batches
from core.caller import Role
from core.llm.endpoint import Access, Endpoint
from core.llm.exchange import Request, Response
from core.llm.faults import CallError, Fault
from core.llm.masks import SHORTEST_REAL_KEY, KeyMasker
from core.llm.parameters import Adaptation
from core.llm.reply import Reply
from core.llm.transport import Transport
from core.text import json_text
from core.translations import msg

if TYPE_CHECKING:
    from core.llm.sdk import Sdk

T = TypeVar("T")

#: Qwen takes no more than ten texts in a request.
EMBEDDING_BATCH = 10


class ChatClient:
    def __init__(
        self, endpoint: Endpoint, access: Access, stop: asyncio.Event | None = None, *, impatient: bool = False
    ) -> None:
        self._endpoint, self._access, self._stop, self._impatient = endpoint, access, stop, impatient
        self._chat_url = endpoint.address("/chat/completions")
        self._masker = KeyMasker(access.keys.values(), SHORTEST_REAL_KEY)
        self._headers = endpoint.request_headers(access.keys)
        self._adaptation = Adaptation()

    async def __aenter__(self) -> Self:
        endpoint = (str(self._chat_url), self._endpoint.model)
        timeout = 60 if self._impatient else None
        self._transport = Transport(endpoint, self._access, self._stop, timeout=timeout, impatient=self._impatient)
        self._sdk = await asyncio.to_thread(self._open_sdk)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await loop.aside(self._transport.close())

    async def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        json_reply: bool = False,
        attachments: Sequence[Attachment] = (),
    ) -> Reply:
        """Ask for a chat completion. Send only what is set, and adapt a parameter that the endpoint refuses.

        `attachments` are those that the messages name by markers.
        """
        asked = {
            "max_tokens": max_tokens,
            "temperature": temperature,
            "top_p": top_p,
            "response_format": {"type": "json_object"} if json_reply else None,
        }
        adaptation = self._adaptation
        while True:
            parameters = adaptation.apply(self._endpoint.extra, asked)
            body = {"model": self._endpoint.model, **parameters, "messages": list(messages)}
            request = Request("POST", self._chat_url, self._headers, json_text(body), attachments=tuple(attachments))
            try:
                reply = await self._call(request, self._sdk.chat)
            except CallError as error:
                changed = adaptation.after(error, parameters)
                if changed is None or changed == adaptation:
                    raise
                adaptation = changed
                continue
            # Only a change that helped is remembered: a refusal may name a parameter in passing.
            self._adaptation = adaptation
            self._transport.settle(request, reply.tokens)
            return reply

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [vector for batch in batches(texts, EMBEDDING_BATCH) for vector in (await self.embed_batch(batch))[0]]

    async def embed_batch(self, texts: Sequence[str]) -> tuple[list[list[float]], int | None]:
        """Embed texts in one request. Return their vectors, and the tokens if those are reported."""
        body = json_text({"model": self._endpoint.model, "input": list(texts)})
        request = Request("POST", self._endpoint.address("/embeddings"), self._headers, body)
        found, tokens = await self._call(request, self._sdk.embed)
        self._transport.settle(request, tokens)
        if len(found) != len(texts):
            miscounted = msg("The model gave {found} vectors for {asked} texts.", found=len(found), asked=len(texts))
            raise CallError(Fault.reply, miscounted)
        return found, tokens

    def _open_sdk(self) -> "Sdk":
        from core.llm.sdk import Sdk

        return Sdk(self._transport, self._masker)

    async def _call(self, request: Request, attempt: Callable[[Request, Response], Coroutine[Any, Any, T]]) -> T:
        return await self._transport.with_retries(request, lambda response: loop.aside(attempt(request, response)))


@requires(Role.ADMIN)
def try_model(endpoint: Endpoint, access: Access) -> Reply:
    """Test a connection with one short call. A model that only embeds gives a reply with no text."""

    async def call() -> Reply:
        async with ChatClient(endpoint, access, impatient=True) as client:
            try:
                return await client.chat([{"role": "user", "content": "Say OK."}], max_tokens=16)
            except CallError as error:
                if error.kind not in (Fault.request, Fault.server):
                    raise
                try:
                    await client.embed(["OK"])
                except CallError:
                    raise error from None
                return Reply("", finish_reason="embedding")

    return loop.run(call())
