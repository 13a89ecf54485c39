"""Single sign-on, by the routes and the [auth] secrets of Streamlit's `st.login`.

The call itself needs a websocket, which nobody gets before signing in. So the sign-in screen leads to the address
that it would, and what Streamlit has verified becomes a session like any other, which the server can end.
"""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from http.cookies import SimpleCookie
from typing import Any

from streamlit import auth_util
from streamlit.errors import StreamlitAPIException
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.user_info import generate_login_redirect_url
from streamlit.web.server.starlette.starlette_server_config import SESSION_COOKIE_NAME, USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from core.errors import AssayError
from core.translations import msg, verbatim

DEFAULT = "default"
#: Holds what Streamlit remembers between the two steps.
COOKIE = SESSION_COOKIE_NAME


@cache
def names() -> tuple[str, ...]:
    """List the providers, read once so that a secrets file that goes missing doesn't open a running server."""
    section = auth_util.get_secrets_auth_section()
    named = [name for name, keys in section.items() if isinstance(keys, Mapping) and "client_id" in keys]
    return (DEFAULT, *named) if "client_id" in section or (section and not named) else tuple(named)


def check() -> None:
    try:
        for name in names():
            auth_util.validate_auth_credentials(name)
        if names() and not auth_util.get_validated_redirect_uri():
            raise AssayError("bad_setting", msg("In secrets.toml, redirect_uri must end in /oauth2callback."))
    except StreamlitAPIException as error:
        raise AssayError("bad_setting", verbatim(" ".join(str(error).split()))) from None


def origin() -> str:
    """Return the origin that the provider sends people back to, and so where they must set out from."""
    return auth_util.get_origin_from_redirect_uri() or ""


def login_url(name: str) -> str:
    return generate_login_redirect_url(name)


def claims_in(set_cookie_headers: Iterable[str]) -> dict[str, Any] | None:
    """Read the identity claims from the cookies that Streamlit's callback route set."""
    jar = SimpleCookie()
    for header in set_cookie_headers:
        jar.load(header)
    signed = _get_signed_cookie_with_chunks({name: each.value for name, each in jar.items()}, USER_COOKIE_NAME)
    return json.loads(signed) if signed else None


def redirect_frame(url: str) -> bytes:
    """Build the websocket message that sends an open tab to this address."""
    redirect = ForwardMsg()
    redirect.auth_redirect.url = url
    return bytes(redirect.SerializeToString())
