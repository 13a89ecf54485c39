"""One request, and the reply to one attempt at it."""

import asyncio
import codecs
from collections import deque
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING, Any

from yarl import URL

from core import limits, loop
from core.answers import Attachment
from core.llm.faults import CallError, Fault
from core.llm.masks import MASK, KeyMasker, holds_a_key, shortened
from core.llm.stopwatch import Stopwatch
from core.settings import settings
from core.translations import msg

if TYPE_CHECKING:
    import aiohttp

#: Bytes of a request's body, and of a reply, that an exchange keeps.
KEPT_REQUEST, KEPT_REPLY = 6_000, 14_000
#: A stream is parsed this often, in pieces of at most this many characters, and for this long at a time.
PARSE_SECONDS, LONGEST_PIECE, SLICE_SECONDS = 0.25, 4_096, 0.001
#: When this much arrives at once, more may be waiting behind it.
BACKLOG_BYTES = 2**15


@dataclass(frozen=True)
class Request:
    method: str
    url: URL
    headers: dict[str, str]
    body: str | None = None
    #: Masked like the keys, in this call alone.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    #: Those that the body names by markers.
    attachments: tuple[Attachment, ...] = ()


class Response:
    """One attempt's reply, read within the size limit and remembered for the exchange."""

    def __init__(self, request: Request, masker: KeyMasker, *, shows_headers: bool = False) -> None:
        self._request, self._masker, self._shows_headers = request, masker.including(request.secrets), shows_headers
        self._pieces: list[str] = []
        self._reply: aiohttp.ClientResponse | None = None
        self.watch = Stopwatch()
        #: What has arrived and isn't parsed yet, each with its time.
        self._arrived: deque[tuple[float, str]] = deque()
        self._receiver: asyncio.Task[None] | None = None
        self._read_ms = 0.0

    def open(self, reply: "aiohttp.ClientResponse") -> None:
        self._reply = reply

    def close(self) -> None:
        if self._receiver and not self._receiver.cancel() and not self._receiver.cancelled():
            # The reader may have given up for a reason of its own.
            self._receiver.exception()

    @property
    def refused(self) -> bool:
        return self._reply is not None and self._reply.status >= 300

    @property
    def content_type(self) -> str:
        return self.header("Content-Type").partition(";")[0].strip().lower()

    @property
    def headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self._reply.headers.items()} if self._reply else {}

    def hide(self, secrets: Collection[str]) -> None:
        """Mask these too, from now on."""
        self._masker = self._masker.including(secrets)

    def masked(self, text: str) -> str:
        return self._masker.text(text)

    def header(self, name: str) -> str:
        return self._reply.headers.get(name, "") if self._reply else ""

    def elapsed_ms(self) -> float:
        """Return when the piece that is being read arrived or, after the last, when the reply ended."""
        return self._read_ms

    async def pieces(self) -> AsyncIterator[str]:
        """Yield a stream's text. It is timed as it arrives, and read later, when that holds up no other call."""
        self._receiver = receiver = asyncio.create_task(self._receive())
        while not receiver.done() or self._arrived:
            if not self._arrived:
                await asyncio.wait([receiver], timeout=PARSE_SECONDS)
            await loop.spare_turn()
            until = monotonic() + SLICE_SECONDS
            while self._arrived and monotonic() < until:
                self._read_ms, piece = self._arrived.popleft()
                yield piece
        receiver.result()
        self._read_ms = self.watch.total_ms

    async def text(self) -> str:
        await self._receive()
        self._read_ms = self.watch.total_ms
        return "".join(self._pieces)

    async def _receive(self) -> None:
        assert self._reply
        decoder, room = _decoder(self._reply.charset), settings().max_reply_mb * 2**20
        while chunk := await self._reply.content.readany():
            if (room := room - len(chunk)) < 0:
                raise CallError(Fault.reply, limits.refusal("max_reply_mb", msg("Megabytes in a reply")).message)
            ms = self.watch.elapsed_ms()
            if len(chunk) >= BACKLOG_BYTES:
                self.watch.note_backlog()
            self._pieces.append(piece := decoder.decode(chunk))
            for start in range(0, len(piece) if self._receiver else 0, LONGEST_PIECE):
                self._arrived.append((ms, piece[start : start + LONGEST_PIECE]))
        self.watch.stop()

    def quoted(self, text: str | None = None) -> str:
        """Return the text, or else all that came back, masked and shortened for a message."""
        return shortened(self._masker.text("".join(self._pieces) if text is None else text).strip(), 450) or "∅"

    def exchange(self) -> dict[str, Any]:
        request, mask = self._request, self._masker.text
        headers = {name: _shown_header(name, mask(value)) for name, value in request.headers.items()}
        query = [(name, MASK if holds_a_key(name, value) else mask(value)) for name, value in request.url.query.items()]
        url = mask(str(request.url.with_query(None))) + ("?" if query else "") + "&".join(map("=".join, query))
        sent = {"method": request.method, "url": shortened(url, 2000), "headers": headers}
        exchange: dict[str, Any] = {"request": sent | {"body": _kept(mask(request.body or ""), KEPT_REQUEST)}}
        if self._reply:
            body = _kept(mask("".join(self._pieces)), KEPT_REPLY)
            exchange["reply"] = {"status": self._reply.status, "content_type": mask(self.content_type), "body": body}
            if self._shows_headers:
                exchange["reply"]["headers"] = {
                    mask(name): _shown_header(name, mask(value)) for name, value in self.headers.items()
                }
        return exchange


def _kept(text: str, most_bytes: int) -> str:
    characters = len(text[:most_bytes].encode(errors="replace")[:most_bytes].decode(errors="ignore"))
    return shortened(text, characters)


def _shown_header(name: str, value: str) -> str:
    return MASK if holds_a_key(name, value) and MASK not in value else shortened(value, 500)


def _decoder(charset: str | None) -> codecs.IncrementalDecoder:
    try:
        b"a".decode(charset or "utf-8", "replace")
    except LookupError:
        charset = None
    name = codecs.lookup(charset or "utf-8").name
    return codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)("replace")
