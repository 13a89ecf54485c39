"""One HTTP call with its limits, retries and redirects, for models and agents alike."""

import asyncio
import random
import ssl
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from io import BytesIO
from time import monotonic, time
from typing import TYPE_CHECKING, TypeVar

from yarl import URL

from core import attachments, limits, loop
from core.errors import AssayError
from core.llm import addresses
from core.llm.endpoint import MAIN_KEY, Access
from core.llm.exchange import Request, Response
from core.llm.faults import CallError, Codes, Fault, fault_of, refusal
from core.llm.limiter import limiter_for, unless_stopped
from core.llm.masks import KeyMasker
from core.settings import settings
from core.translations import msg

if TYPE_CHECKING:
    import aiohttp

T = TypeVar("T")

RETRIES = 2
BACK_OFF_SECONDS = 0.5
#: How long one call waits out 429s.
PATIENCE_SECONDS = 300
MOST_REDIRECTS = 5


class Transport:
    """Sends HTTP calls. Make it on the loop. `impatient` is for someone at a screen: one attempt, whatever comes.

    Only then does an exchange keep the reply's headers.
    `codes` are the service's own error codes, and `pace` the seconds to keep between requests after a rate limit.
    `patience` is how long one call waits out 429s, if not the usual time. `grace` is added to the time limit, for a
    server that keeps the limit itself, and `direct` passes by any proxy.
    """

    def __init__(
        self,
        endpoint: Hashable,
        access: Access,
        stop: asyncio.Event | None = None,
        *,
        timeout: float | None = None,
        retries: int = RETRIES,
        impatient: bool = False,
        codes: Codes | None = None,
        pace: float = 0,
        patience: float | None = None,
        grace: float = 0,
        direct: bool = False,
    ) -> None:
        self._grace, self._direct = grace, direct
        self._access, self._stop, self._codes, self._pace = access, stop, codes, pace
        self._seconds = min(timeout or settings().max_reply_seconds, settings().max_reply_seconds)
        self._retries, self._patience = (0, 0) if impatient else (retries, patience or PATIENCE_SECONDS)
        self._masker, self._impatient = KeyMasker(access.keys.values()), impatient
        # Services count by account, so another key at the same address is another endpoint.
        self._limiter = limiter_for((endpoint, hash(access.keys.get(MAIN_KEY))))
        self._routes: dict[tuple[str, str | None, int | None], tuple[str | None, ssl.SSLContext | bool]] = {}

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        """Open the HTTP session, which belongs to the loop that makes the attempts."""
        from core.llm.session import open_session

        return open_session()

    async def close(self) -> None:
        await self._session.close()

    async def call(self, request: Request, read: Callable[[Response], Awaitable[T]]) -> T:
        """Return what `read` makes of the first successful reply. A CallError from `read` is treated like any other."""
        return await self.with_retries(request, lambda response: self.attempt(request, response, read))

    async def with_retries(self, request: Request, attempt: Callable[[Response], Awaitable[T]]) -> T:
        """Wait for the limiter before each attempt, and make another after a fault that may pass."""
        failures, give_up_at = 0, None
        while True:
            await loop.turn()
            await self._limiter.enter(self._access, self._estimate(request), self._stop)
            entered_at, response = monotonic(), Response(request, self._masker, shows_headers=self._impatient)
            try:
                result = await attempt(response)
                self._limiter.succeeded()
                return result
            except CallError as error:
                error.exchange = response.exchange()
                if not _is_worth_retrying(error, response):
                    raise
                asked = _retry_after(response)
                if error.kind is Fault.rate_limit:
                    give_up_at = give_up_at or monotonic() + self._patience
                    if monotonic() + (asked or 0) >= give_up_at:
                        raise
                    self._limiter.slow_down(entered_at, asked, self._pace)
                    self.settle(request, 0)
                    continue
                if (failures := failures + 1) > self._retries:
                    raise
            finally:
                self._limiter.leave()
            async with unless_stopped(self._stop):
                back_off = BACK_OFF_SECONDS * 2 ** (failures - 1) * random.uniform(0.5, 1.5)
                await asyncio.sleep(min(max(back_off, asked or 0), 60))

    def settle(self, request: Request, tokens: int | None) -> None:
        """Tell the limiter what a request really used."""
        if tokens is not None:
            self._limiter.settle(self._access, tokens - self._estimate(request))

    def _estimate(self, request: Request) -> int:
        return len(request.body or "") // 3 + attachments.IMAGE_TOKENS * len(request.attachments)

    async def attempt(self, request: Request, response: Response, read: Callable[[Response], Awaitable[T]]) -> T:
        import aiohttp

        host = f"{request.url.host}:{request.url.port}"
        try:
            async with asyncio.timeout(self._seconds + self._grace), await self._open(request, response) as reply:
                response.open(reply)
                if not response.refused:
                    return await read(response)
                said = await response.text()
                kind = fault_of(reply.status, said, retry_after=_retry_after(response) is not None, codes=self._codes)
                raise CallError(kind, refusal(kind, reply.status, response.quoted()))
        except CallError:
            raise
        except AssayError as error:
            raise CallError(Fault.request, error.message) from None
        except aiohttp.ClientConnectorCertificateError:
            untrusted = msg(
                "The certificate of {host} isn't trusted. For a private authority, set SSL_CERT_FILE.", host=host
            )
            raise CallError(Fault.unreachable, untrusted) from None
        except aiohttp.ClientHttpProxyError as error:
            refused = msg("The proxy refused to reach {host} (HTTP {status}).", host=host, status=error.status)
            raise CallError(Fault.unreachable, refused) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            detail = response.quoted(str(getattr(error, "os_error", "")) or type(error).__name__)
            down = msg(
                "{host} can't be reached. Check the URL, and that it is up. ({detail})", host=host, detail=detail
            )
            raise CallError(Fault.unreachable, down) from None
        except TimeoutError:
            late = msg("The reply didn't end within {seconds} s.", seconds=f"{self._seconds:g}")
            if self._seconds == settings().max_reply_seconds:
                late = limits.refusal("max_reply_seconds", msg("Seconds for a reply")).message
            raise CallError(Fault.timeout, late) from None
        except ValueError as error:
            unsendable = msg("The request can't be sent: {detail}", detail=response.quoted(str(error)))
            raise CallError(Fault.request, unsendable) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            broken = msg("The connection broke before the reply ended. What came back: {said}", said=response.quoted())
            raise CallError(Fault.connection, broken) from None
        finally:
            response.watch.stop()
            response.close()

    async def _open(self, request: Request, response: Response) -> "aiohttp.ClientResponse":
        for hop in range(MOST_REDIRECTS):
            url = request.url
            place = (url.scheme, url.host, url.port)
            if place not in self._routes:
                addresses.check_host(url.host or "")
                self._routes[place] = await asyncio.to_thread(addresses.route, url, self._direct)
            proxy, trust = self._routes[place]
            body, session = await _content(request), self._session
            if hop == 0:
                response.watch.start()
            reply = await session.request(
                request.method, url, headers=request.headers, data=body, proxy=proxy, ssl=trust, allow_redirects=False
            )
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            reply.release()
            target = url.join(URL(reply.headers["Location"]))
            # A key may be in the body or the URL as well as in a header, so no part of a request goes elsewhere.
            upgraded = url.is_default_port() and (target.scheme, target.host, target.port) == ("https", url.host, 443)
            if (target.scheme, target.host, target.port) != place and not upgraded:
                elsewhere = msg(
                    "The server redirects to another host, {url}. If you trust it, use that URL.",
                    url=response.quoted(str(target.with_query(None))),
                )
                raise CallError(Fault.request, elsewhere)
            request = replace(request, url=target)
            if reply.status == 303:
                request = replace(request, method="GET", body=None)
        raise CallError(Fault.request, msg("The server keeps redirecting. Check the URL."))


async def _content(request: Request) -> bytes | BytesIO | None:
    body = None if request.body is None else request.body.encode(errors="replace")
    if not (body and request.attachments):
        return body
    # As a stream it is written in pieces, between which other calls go on.
    return BytesIO(await asyncio.to_thread(attachments.filled, body, request.attachments))


def _is_worth_retrying(error: CallError, response: Response) -> bool:
    """Say whether to retry. A refusal's `X-Should-Retry` header decides, as in OpenAI's and Anthropic's clients."""
    advice = response.header("X-Should-Retry").lower() if response.refused else ""
    if error.kind.lasting or advice == "false":
        return False
    return error.kind.passing or advice == "true"


def _retry_after(response: Response) -> float | None:
    """Return the seconds that the server asks us to wait."""
    for name, in_a_second in (("Retry-After-Ms", 1000), ("Retry-After", 1)):
        if (asked := response.header(name)).replace(".", "", 1).isdecimal():
            return float(asked) / in_a_second
    try:
        return max(0, parsedate_to_datetime(response.header("Retry-After")).timestamp() - time())
    except ValueError:
        return None
