"""The sign-in screen. It is plain HTML, so that nothing of the app runs for a stranger and password managers work."""

from collections.abc import Awaitable, Callable
from html import escape
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message

from core import caller, people
from core.errors import AssayError
from core.translations import _, msg
from pages.account import visits
from pages.streamlit_private import single_sign_on
from pages.widgets import visitor

SIGN_IN = "sign-in"
TO_PROVIDER = "sign-in/provider"
LONGEST_FORM = 16_384
YEAR = 365 * 86_400

_NEXT = "assay_next"
_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


async def _sign_in(request: Request) -> Response:
    target = _own(request.query_params.get("next", ""))
    if (language := request.query_params.get("language")) in ("en", "zh"):
        switched = RedirectResponse(_url(SIGN_IN, next=target), 303)
        switched.set_cookie(visitor.LANGUAGE, language, max_age=YEAR)
        return switched
    if request.method != "POST":
        return _screen(target, unquote(request.cookies.get(visitor.NAME, "")))
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LONGEST_FORM:
            return Response(status_code=413)
    form = dict(parse_qsl(body.decode(errors="replace")))
    name, address = form.get("name", ""), request.client.host if request.client else ""
    try:
        secret = await to_thread.run_sync(people.by_password, name, form.get("password", ""), address)
    except AssayError as error:
        return _screen(target, name, error)
    response = await _admit(request, secret, target)
    response.set_cookie(visitor.NAME, quote(name.strip(), safe=""), max_age=YEAR)
    return response


async def _to_provider(request: Request) -> Response:
    if (name := request.query_params.get("name", "")) not in single_sign_on.names():
        return RedirectResponse(_url(SIGN_IN), 303)
    response = RedirectResponse(single_sign_on.login_url(name), 303)
    response.set_cookie(_NEXT, quote(request.query_params.get("next", ""), safe=""), max_age=3600, httponly=True)
    return response


ROUTES: dict[str, Callable[[Request], Awaitable[Response]]] = {SIGN_IN: _sign_in, TO_PROVIDER: _to_provider}


async def back_from_provider(request: Request, streamlit: ASGIApp) -> Response:
    """Finish single sign-on. Streamlit's own identity cookies are withheld, since they could not be revoked."""
    cookies: list[str] = []

    async def keep(message: Message) -> None:
        cookies.extend(Headers(raw=message.get("headers", [])).getlist("set-cookie"))

    await streamlit(request.scope, request.receive, keep)
    target = _own(unquote(request.cookies.get(_NEXT, "")))
    try:
        if (claims := single_sign_on.claims_in(cookies)) is None:
            raise AssayError("provider_failed", msg("Single sign-on didn't go through. Try again, or ask an admin."))
        response = await _admit(request, await to_thread.run_sync(people.by_provider, claims), target)
    except AssayError as error:
        response = _screen(target, "", error)
    response.delete_cookie(_NEXT)
    response.delete_cookie(single_sign_on.COOKIE)
    return response


async def _admit(request: Request, secret: str, target: str) -> Response:
    if earlier := request.cookies.get(visits.SESSION):
        await to_thread.run_sync(people.sign_out, earlier)
    response = RedirectResponse(target, 303)
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        visits.SESSION, secret, people.SESSION_DAYS * 86_400, path=visits.path(""), secure=secure, httponly=True
    )
    return response


def _own(target: str) -> str:
    """Return the target if it is this server's path, else home. Browsers read a backslash as a slash, and drop tabs."""
    own = target.startswith("/") and not target.startswith(("//", "/\\")) and target.isprintable()
    return target if own else visits.path("")


def _url(place: str, **query: str) -> str:
    return f"{visits.path(place)}?{urlencode(query)}"


def _screen(target: str, name: str, error: AssayError | None = None) -> Response:
    language = caller.current().language
    other, other_name = ("en", "English") if language == "zh" else ("zh", "中文")
    ways = [_provider_link(each, target) for each in single_sign_on.names()]
    ways += [_password_form(target, name)] if people.passwords() else []
    page = f"""<!doctype html>
<html lang="{language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{_("Sign in")} · Assay</title><link rel="icon" href="data:,"><style>{_STYLE}</style></head>
<body><a class="language" href="{escape(_url(SIGN_IN, next=target, language=other))}">{other_name}</a>
<main><h1>Assay</h1><p>{_("Sign in to your team's workspace.")}</p>
{f'<p role="alert">{escape(str(error))}</p>' if error else ""}{"".join(ways)}</main></body></html>"""
    status = 200 if error is None else 429 if error.code == "too_many_attempts" else 403
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def _provider_link(name: str, target: str) -> str:
    label = _("Use single sign-on") if name == single_sign_on.DEFAULT else _("Sign in with {name}", name=name.title())
    address = single_sign_on.origin() + _url(TO_PROVIDER, name=name, next=target)
    return f'<a class="button" href="{escape(address)}">{escape(label)}</a>'


def _password_form(target: str, name: str) -> str:
    return f"""<form method="post" action="{escape(_url(SIGN_IN, next=target))}">
<label for="name">{_("Your name")}</label>
<input id="name" name="name" value="{escape(name)}" autocomplete="username" required {"" if name else "autofocus"}>
<small>{_("Your annotations and versions carry it, so give the same name each time.")}</small>
<label for="password">{_("Password")}</label>
<input id="password" name="password" type="password" autocomplete="current-password" required autofocus>
<button class="button">{_("Sign in")}</button></form>"""
