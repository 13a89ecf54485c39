"""`assay serve`."""

import gc
from typing import Annotated

import typer

from cli.output import refusals, say

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a sign-in.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]


def serve(host: Host = "127.0.0.1", port: Port = 8501) -> None:
    """Open the app in a browser. This is what `assay` alone does."""
    with refusals(as_json=False):
        from core import people, runtime
        from core.settings import ROOT
        from core.translations import _

        runtime.check()
    from streamlit.web.cli import main as streamlit

    gc.set_threshold(5_000)
    options = ["--server.address", host, "--server.port", str(port)]
    if not people.is_loopback(host):
        # Streamlit's welcome would ask a service on the internet for this machine's address.
        options += ["--logger.hideWelcomeMessage", "true"]
        say(_("Starting Assay on {host}, port {port}.", host=host, port=port))
    streamlit(["run", str(ROOT / "app.py"), *options], "streamlit")
