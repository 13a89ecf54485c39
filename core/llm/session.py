"""The HTTP session of a transport. aiohttp is slow to load, so only a process that calls something imports this."""

import socket

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.resolver import ThreadedResolver

from core.llm.addresses import check_host
from core.settings import RELEASE

CONNECT_SECONDS = 15


class GuardedResolver(ThreadedResolver):
    """Checks the very addresses that will be connected to, so a name can't lead past the guard."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for result in found:
            check_host(result["host"])
        return found


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # Idle connections are dropped before the 5 s after which common servers drop them.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, resolver=GuardedResolver()),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        headers={"User-Agent": f"assay/{RELEASE}"},
    )
