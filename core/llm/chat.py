"""The one call to a model: OpenAI's chat completions, and its embeddings."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from core import loop
from core.access import requires
from core.batching import batches
from core.caller import Role
from core.llm.endpoint import Access, Endpoint
from core.llm.faults import CallError, Fault, fault_in_answer, fault_of
from core.llm.frames import frames, parsed, split_reasoning
from core.llm.masking import SHORTEST_REAL_KEY, Masker
from core.llm.parameters import Adaptation
from core.llm.transport import Request, Response, Transport, json_text
from core.translations import msg

#: Qwen takes no more than ten texts in a request.
EMBEDDING_BATCH = 10


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str | None = None
    finish_reason: str | None = None
    tokens_in: int | None = None
    #: With the reasoning, which is billed as output.
    tokens_out: int | None = None
    #: The total, which a few services report alone.
    tokens: int | None = field(default=None, compare=False)


class ChatClient:
    def __init__(
        self, endpoint: Endpoint, access: Access, stop: asyncio.Event | None = None, *, impatient: bool = False
    ) -> None:
        self._endpoint, self._access, self._stop, self._impatient = endpoint, access, stop, impatient
        self._chat_url = endpoint.address("/chat/completions")
        self._masker = Masker(access.keys.values(), SHORTEST_REAL_KEY)
        self._headers = endpoint.request_headers(access.keys)
        self._adaptation = Adaptation()

    async def __aenter__(self) -> Self:
        endpoint = (str(self._chat_url), self._endpoint.model)
        timeout = 60 if self._impatient else None
        self._transport = Transport(endpoint, self._access, self._stop, timeout=timeout, impatient=self._impatient)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._transport.close()

    async def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        json_reply: bool = False,
    ) -> Reply:
        """Sends only what is set, and adapts a parameter that the endpoint refuses."""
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
            request = Request("POST", self._chat_url, self._headers, json_text(body))
            try:
                reply = await self._transport.call(request, self._read_chat)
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
        vectors: list[list[float]] = []
        for batch in batches(texts, EMBEDDING_BATCH):
            body = json_text({"model": self._endpoint.model, "input": list(batch)})
            request = Request("POST", self._endpoint.address("/embeddings"), self._headers, body)
            found = await self._transport.call(request, _read_vectors)
            if len(found) != len(batch):
                miscounted = msg(
                    "The model gave {found} vectors for {asked} texts.", found=len(found), asked=len(batch)
                )
                raise CallError(Fault.reply, miscounted)
            vectors += found
        return vectors

    async def _read_chat(self, response: Response) -> Reply:
        """Streams too, since some models answer no other way and are given `stream` as an extra field."""
        texts, thoughts, finish, ended = [], [], None, False
        usage: dict[str, Any] = {}
        try:
            async for frame in frames(response):
                if frame.text in ("", "[DONE]"):
                    ended = ended or bool(frame.text)
                    continue
                _refuse_error(frame.data, response)
                usage = frame.data.get("usage") or usage
                for choice in frame.data["choices"][:1]:
                    message = choice["message"] if frame.form == "whole" else choice.get("delta") or {}
                    content = message.get("content") or message.get("refusal") or ""
                    texts.append(_text(content))
                    thoughts.append(message.get("reasoning_content") or message.get("reasoning") or "")
                    thoughts += [] if isinstance(content, str) else [_text(p.get("thinking", "")) for p in content]
                    finish = choice.get("finish_reason") or finish
                    ended = ended or frame.form == "whole" or bool(finish)
            text, inline = split_reasoning(self._masker.text("".join(texts)))
            reasoning = self._masker.text("".join(thoughts)) or inline
            tokens = _tokens(usage)
        except (AttributeError, KeyError, TypeError):
            ended = False
        if not ended:
            strange = msg(
                "This isn't a whole chat completion. Check the URL. The reply: {said}", said=response.quoted()
            )
            raise CallError(Fault.reply, strange)
        if fault := fault_in_answer(text, finish):
            raise CallError(fault, msg("The reply holds an error: {said}", said=response.quoted()))
        return Reply(text, reasoning, finish, *tokens)


def _text(content: Any) -> str:
    """Content is text, or a list of parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _tokens(usage: Mapping[str, Any]) -> tuple[int | None, int | None, int | None]:
    """In, out and the total. Gemini counts its reasoning in the total alone, so the rest of that is output."""
    sent = count(usage.get("prompt_tokens", usage.get("input_tokens")))
    received, total = (
        count(usage.get("completion_tokens", usage.get("output_tokens"))),
        count(usage.get("total_tokens")),
    )
    if sent is not None and total is not None and total - sent > (received or 0):
        received = total - sent
    return sent, received, total if sent is None or received is None else sent + received


def count(value: Any) -> int | None:
    """A number of tokens, which some services send as text. Anything else is unknown."""
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else None


async def _read_vectors(response: Response) -> list[list[float]]:
    data = parsed(await response.text())
    _refuse_error(data, response)
    try:
        items = sorted(data["data"], key=lambda item: item.get("index", 0))
        return [[float(number) for number in item["embedding"]] for item in items]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CallError(Fault.reply, msg("The reply holds no embeddings: {said}", said=response.quoted())) from None


def _refuse_error(data: Any, response: Response) -> None:
    """Gateways also answer 200 with a code and a message of their own, in place of the completion."""
    if isinstance(data, dict) and (data.get("error") or (data.get("code") and not data.keys() & {"choices", "data"})):
        said = response.quoted(json_text(data.get("error") or data))
        raise CallError(fault_of(200, json_text(data)), msg("The reply holds an error: {said}", said=said))


@requires(Role.ADMIN)
def try_model(endpoint: Endpoint, access: Access) -> Reply:
    """One short call, to test a connection. A model that only embeds gives a reply with no text."""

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
