"""Serves the example agents on loopback, in every process that may run a task which calls them."""

import threading
from contextlib import suppress

from sqlmodel import col, select
from yarl import URL

from core import loop
from core.store.database import reading
from core.store.tables.agents import AgentVersionRow

#: A header of the examples' connections, by which they are found again whatever they are renamed to.
MARK = "X-Assay-Example"

_ports: set[int] = set()
_lock = threading.Lock()


def serve(port: int = 0) -> int:
    """Serve the example agents on this port, or on any that is free, and return the port."""
    with _lock:
        if port not in _ports:
            port = loop.run(_listen(port))
            _ports.add(port)
        return port


def stored_ports() -> set[int]:
    spec = col(AgentVersionRow.spec)
    with reading() as session:
        urls = session.exec(select(spec["url"].as_string()).where(spec[("headers", MARK)].as_string().is_not(None)))
        return {url.port for url in map(URL, urls) if url.host == "127.0.0.1" and url.port}


def keep_serving() -> None:
    """Serve the example agents on the ports that their saved URLs name, which never change, unless they are taken."""
    for port in stored_ports() - _ports:
        with suppress(OSError):
            serve(port)


def served_here() -> set[int]:
    return set(_ports)


async def _listen(port: int) -> int:
    from aiohttp import web

    from core.sample import faq_agent, shop_agent

    application = faq_agent.application()
    application.add_subapp("/shop", shop_agent.application())
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
    except OSError:
        await runner.cleanup()
        raise
    return int(runner.addresses[0][1])
