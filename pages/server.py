"""What runs around the pages: the job engine's lifetime, the gate, and the headers of every response."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core import caller, people, runtime
from core.errors import AssayError
from pages import manual
from pages.account import visits
from pages.account.gate import SignInGate
from pages.streamlit_private import config, left_pages, single_sign_on
from pages.widgets import attachments, keystrokes

# Should other people's text ever get past the escaping, it still can't make the browser fetch an image.
POLICY = "img-src 'self' data: blob:; frame-ancestors 'self'"


def refuse_if_exposed() -> None:
    """End the process, with a plain message, before the first request is read."""
    try:
        single_sign_on.check()
        people.check_start(config.get_option("server.address") or "0.0.0.0", has_provider=bool(single_sign_on.names()))
    except AssayError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def routes(api: ASGIApp) -> list[BaseRoute]:
    return [
        Mount(visits.path("api/v1"), api),
        Route(visits.path(keystrokes.PLACE), keystrokes.receive, methods=["POST"]),
        Route(visits.path(attachments.PLACE + "/{sha256}"), attachments.serve),
        Route(visits.path(manual.PLACE), manual.serve),
        Route(visits.path(manual.PLACE + "/{name:path}"), manual.serve),
    ]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    engine = ExitStack()
    # Off the server's loop, which DBOS would otherwise adopt.
    await asyncio.to_thread(engine.enter_context, runtime.started("server", runs_apart=True))
    caller.find_with(visits.find_caller)
    left_pages.patch_runner()
    try:
        yield
    finally:
        await asyncio.to_thread(engine.close)


def _with_policy(app: ASGIApp) -> ASGIApp:
    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", POLICY)
            await send(message)

        await app(scope, receive, send_with_policy)

    return respond


MIDDLEWARE = [Middleware(_with_policy), Middleware(SignInGate)]
