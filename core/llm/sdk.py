"""One attempt at a model call, through the OpenAI SDK. It takes a second to import, so only a model's client does.

The SDK's own connections, retries and settings are not used. Its requests go through our transport, which has the
address guard, the size limit and the model's own headers, and which reads the loose streams that some services send.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletionChunk

from core.llm.exchange import Request, Response
from core.llm.faults import CallError, Fault, fault_in_answer, fault_of
from core.llm.frames import frames, split_reasoning
from core.llm.masks import KeyMasker
from core.llm.reply import Reply, count
from core.llm.transport import Transport
from core.text import json_text
from core.translations import Message, msg

_STREAM = "text/event-stream"
_NOT_WHOLE = msg("This isn't a whole chat completion. Check the URL. The reply: {said}")
_NO_VECTORS = msg("The reply holds no embeddings: {said}")

_attempt: ContextVar[tuple[Request, Response]] = ContextVar("attempt")


class _Failed(openai.OpenAIError):
    """Carries a CallError through the SDK, which lets only its own errors pass unchanged."""


class _Guarded(httpx2.AsyncBaseTransport):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        ours, response = _attempt.get()
        try:
            return await self._transport.attempt(replace(ours, body=request.content.decode()), response, _well_formed)
        except CallError as error:
            raise _Failed from error


class Sdk:
    def __init__(self, transport: Transport, masker: KeyMasker) -> None:
        http = httpx2.AsyncClient(transport=_Guarded(transport), trust_env=False)
        # The transport sends the model's own key, to the model's own address.
        self._client = openai.AsyncOpenAI(api_key="-", base_url="http://model.invalid", max_retries=0, http_client=http)
        self._chat, self._masker = self._client.chat.completions.with_raw_response, masker

    async def chat(self, request: Request, response: Response) -> Reply:
        """Get a chat completion, whole or streamed: some models only stream, and others ignore being asked to."""
        with _attempting(request, response, _NOT_WHOLE) as body:
            raw = await self._chat.create(model=body.pop("model"), messages=body.pop("messages"), extra_body=body)
            if raw.headers["Content-Type"] == _STREAM:
                stream = openai.AsyncStream(
                    cast_to=ChatCompletionChunk, response=raw.http_response, client=self._client
                )
                parts: list[Any] = [chunk async for chunk in stream]
                said = [(choice.delta, choice.finish_reason) for part in parts for choice in part.choices[:1]]
                ended = raw.content.endswith(b"[DONE]\n\n") or any(finish for _, finish in said)
            else:
                parts = [raw.parse()]
                said = [(parts[0].choices[0].message, parts[0].choices[0].finish_reason)]
                ended = said[0][0] is not None
            if not ended:
                raise ValueError
            reply = self._reply(said, next((part.usage for part in reversed(parts) if part.usage), ()))
        if fault := fault_in_answer(reply.text, reply.finish_reason):
            raise CallError(fault, msg("The reply holds an error: {said}", said=response.quoted()))
        return reply

    async def embed(self, request: Request, response: Response) -> tuple[list[list[float]], int | None]:
        with _attempting(request, response, _NO_VECTORS) as body:
            # The SDK would ask for base64, which not every service has.
            plain = {"encoding_format": openai.omit}
            found = await self._client.embeddings.create(**body, encoding_format="float", extra_body=plain)
            items, usage = sorted(found.data, key=lambda item: item.index or 0), dict(found.usage or ())
            tokens = count(usage.get("total_tokens") or usage.get("prompt_tokens"))
            return [list(map(float, item.embedding)) for item in items], tokens

    def _reply(self, said: list[tuple[Any, Any]], usage: Any) -> Reply:
        texts, thoughts, finish = [], [], None
        for message, reason in said:
            fields = dict(message or ())
            content = fields.get("content") or fields.get("refusal") or ""
            texts.append(_text(content))
            thoughts.append(fields.get("reasoning_content") or fields.get("reasoning") or "")
            thoughts += [] if isinstance(content, str) else [_text(part.get("thinking", "")) for part in content]
            finish = reason or finish
        text, inline = split_reasoning(self._masker.text("".join(texts)))
        tokens = _tokens({name: value for name, value in usage if value is not None})
        return Reply(text, self._masker.text("".join(thoughts)) or inline, finish, *tokens)


@contextmanager
def _attempting(request: Request, response: Response, strange: Message) -> Iterator[dict[str, Any]]:
    """Give the request's fields, and turn whatever goes wrong inside into a CallError."""
    _attempt.set((request, response))
    try:
        yield json.loads((request.body or "").encode(errors="replace"))
    except _Failed as failed:
        assert failed.__cause__
        raise failed.__cause__ from None
    except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
        raise CallError(Fault.reply, Message(template=strange.template, values={"said": response.quoted()})) from None


async def _well_formed(response: Response) -> httpx2.Response:
    """Rewrite the reply as the SDK expects it: one JSON document, or an event for each."""
    documents, streamed = [], False
    async for frame in frames(response):
        _refuse_error(frame.data, response)
        documents += [frame.text if frame.text == "[DONE]" else json.dumps(frame.data)] if frame.text else []
        streamed = frame.form != "whole"
    text = "".join(f"data: {document}\n\n" if streamed else document for document in documents)
    return httpx2.Response(200, headers={"Content-Type": _STREAM if streamed else "application/json"}, content=text)


def _text(content: Any) -> str:
    """Return the text of a message's content, which is text or a list of parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _tokens(usage: Mapping[str, Any]) -> tuple[int | None, int | None, int | None]:
    """Return tokens in, out and in total. Gemini counts reasoning in the total alone, so the rest of it is output."""
    sent = count(usage.get("prompt_tokens", usage.get("input_tokens")))
    received, total = (
        count(usage.get("completion_tokens", usage.get("output_tokens"))),
        count(usage.get("total_tokens")),
    )
    if sent is not None and total is not None and total - sent > (received or 0):
        received = total - sent
    return sent, received, total if sent is None or received is None else sent + received


def _refuse_error(data: Any, response: Response) -> None:
    """Raise if a reply holds an error. Gateways also answer 200 with their own code and message, and no completion."""
    if isinstance(data, dict) and (data.get("error") or (data.get("code") and not data.keys() & {"choices", "data"})):
        said = response.quoted(json_text(data.get("error") or data))
        raise CallError(fault_of(200, json_text(data)), msg("The reply holds an error: {said}", said=said))
