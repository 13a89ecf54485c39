"""The sign-in check before every route, which says who is calling. What isn't listed as open needs a sign-in."""

import logging
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from core import caller, people
from core.caller import Caller, Role
from core.errors import AssayError
from core.settings import Language, settings
from core.translations import msg
from pages.account import origins, screen, visits
from pages.streamlit_private import single_sign_on
from pages.widgets import keystrokes, visitor

log = logging.getLogger("assay.pages")

#: The last two are the steps of single sign-on.
OPEN = ("api/v1/health", "_stcore/health", "favicon.png", "auth/login", "oauth2callback")
#: Streamlit's own scripts and fonts.
OPEN_FOLDER = "static/"
#: These get an error, where a page gets the sign-in screen.
NOT_PAGES = ("api/", "_stcore/", "media/", "component/", keystrokes.PLACE)
API_PAGE = "api/v1/docs"


class SignInGate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Threads of its own, so that slow downloads never keep a click waiting.
        self._threads = CapacityLimiter(8)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        place = scope["path"].removeprefix(visits.path("")).removeprefix("/")
        is_page = place == API_PAGE or not place.startswith(NOT_PAGES)
        language = _language(connection, is_page)
        try:
            if not visits.need_sign_in():
                origins.check_local(connection)
            origins.check_site(connection, may_be_linked=is_page)
        except AssayError as error:
            return await _refuse(error, 403, language, scope, receive, send)
        if scope["type"] == "websocket":
            return await self._websocket(connection, receive, send)
        with caller.acting_as(Caller(role=Role.VIEWER, language=language)):
            return await self._http(Request(scope, receive), place, is_page, send)

    async def _http(self, request: Request, place: str, is_page: bool, send: Send) -> None:
        language, scope, receive = caller.current().language, request.scope, request.receive
        app: ASGIApp = self._app
        if not visits.need_sign_in():
            identity = people.Identity("", Role.ADMIN)
            app = RedirectResponse(visits.path(""), 303) if place in screen.ROUTES else app
        elif place in screen.ROUTES:
            return await (await screen.ROUTES[place](request))(scope, receive, send)
        elif place == "oauth2callback" and single_sign_on.names():
            return await (await screen.back_from_provider(request, app))(scope, receive, send)
        elif place in OPEN or place.startswith(OPEN_FOLDER):
            return await app(scope, receive, send)
        elif found := await self._identify(request, place):
            identity = found
        elif is_page and request.method in ("GET", "HEAD"):
            return await _to_sign_in(scope)(scope, receive, send)
        else:
            unknown = AssayError("unauthorized", msg("Sign in, or send a valid token as “Authorization: Bearer”."))
            return await _refuse(unknown, 401, language, scope, receive, send)
        with caller.acting_as(Caller(identity.name, identity.role, language)):
            return await app(scope, receive, send)

    async def _identify(self, request: Request, place: str) -> people.Identity | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if place.startswith("api/") and scheme.lower() == "bearer":
            return await self._look_up(people.holding, token.strip())
        return await self._look_up(people.in_session, request.cookies.get(visits.SESSION, ""))

    async def _look_up(self, find: Callable[[str], people.Identity | None], secret: str) -> people.Identity | None:
        return await to_thread.run_sync(find, secret, limiter=self._threads) if secret else None

    async def _websocket(self, connection: HTTPConnection, receive: Receive, send: Send) -> None:
        """Check the session at each message, since every click, callback, fragment and download begins as one."""
        if not visits.need_sign_in():
            return await self._app(connection.scope, receive, send)
        secret = connection.cookies.get(visits.SESSION, "")
        if not await self._is_present(secret):
            return await send({"type": "websocket.close", "code": 1008})

        async def receive_while_present() -> Message:
            message = await receive()
            if message["type"] != "websocket.receive" or await self._is_present(secret):
                return message
            redirect = single_sign_on.redirect_frame(visits.path(screen.SIGN_IN))
            with suppress(OSError, WebSocketDisconnect):
                await send({"type": "websocket.send", "bytes": redirect})
            return {"type": "websocket.disconnect", "code": 1008}

        return await self._app(connection.scope, receive_while_present, send)

    async def _is_present(self, secret: str) -> bool:
        try:
            identity = await self._look_up(people.in_session, secret)
        except Exception:
            # While the database is away nobody's role can change, and an open tab keeps what was typed into it.
            log.warning("a session could not be checked", exc_info=True)
            return secret in visits.present
        if identity:
            visits.present[secret] = identity
        else:
            visits.present.pop(secret, None)
        return identity is not None


def _language(connection: HTTPConnection, is_page: bool) -> Language:
    """Choose the language: by the switch and ASSAY_LANGUAGE for a page, by Accept-Language first for a program."""
    chosen = [connection.cookies.get(visitor.LANGUAGE), settings().language] if is_page else []
    asked = sorted(connection.headers.get("accept-language", "").lower().split(","), key=_weight, reverse=True)
    wanted = [*chosen, *(entry.strip()[:2] for entry in asked if _weight(entry)), settings().language]
    return "zh" if next((each for each in wanted if each in ("en", "zh")), None) == "zh" else "en"


def _weight(entry: str) -> float:
    try:
        return float(entry.partition("q=")[2] or 1)
    except ValueError:
        return 0


def _to_sign_in(scope: Scope) -> Response:
    wanted = scope["path"] + (f"?{query}" if (query := scope["query_string"].decode("latin-1")) else "")
    return RedirectResponse(f"{visits.path(screen.SIGN_IN)}?{urlencode({'next': wanted})}", 303)


async def _refuse(
    error: AssayError, status: int, language: Language, scope: Scope, receive: Receive, send: Send
) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close", "code": 1008})
    with caller.speaking(language):
        document = {"error": {"code": error.code, "message": str(error)}}
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return await JSONResponse(document, status, challenge)(scope, receive, send)
