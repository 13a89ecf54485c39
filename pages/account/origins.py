"""Refuses what another website asks for through somebody's browser. A program sends none of these headers."""

from starlette.requests import HTTPConnection

from core import people
from core.errors import Forbidden
from core.translations import msg


def check_local(connection: HTTPConnection) -> None:
    """Allow only localhost, without sign-in. The Host gives away a site that points its own name at this machine."""
    host = connection.headers.get("host", "localhost")
    name = host.partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # An ASGI server of the user's own choosing may listen where Streamlit's settings don't say.
    listening_at = (connection.scope.get("server") or ("localhost",))[0]
    if not (people.is_loopback(name) and people.is_loopback(listening_at)):
        local = msg("Without a sign-in, Assay answers only at localhost. Set ASSAY_PASSWORD to use another address.")
        raise Forbidden("foreign_host", local)


def check_site(connection: HTTPConnection, *, may_be_linked: bool) -> None:
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        followed = connection.scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
        own = site in ("same-origin", "none") or (followed and may_be_linked)
    else:
        # Browsers send no Sec-Fetch headers over plain HTTP to another machine, and some send none for a websocket.
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not own:
        raise Forbidden("cross_site", msg("Assay takes no requests from other websites."))
