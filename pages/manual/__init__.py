"""The manual in the app: each page's link to its guide, and the route that serves `docs/` with no internet."""

from collections.abc import Mapping

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response

from core import caller
from core.translations import _
from pages.account import visits
from pages.manual import documents, webpage

PLACE = "manual"

#: A guide and its numbered step, or 0 for its top: by a page, or by a page with one item of its query.
GUIDES = {
    "home": ("spreadsheet", 0),
    "sets": ("spreadsheet", 1),
    "generate": ("rag", 1),
    "agents": ("spreadsheet", 3),
    "agents?tab=channels": ("watch", 2),
    "evaluators": ("spreadsheet", 4),
    "tasks": ("spreadsheet", 2),
    "tasks?step=3": ("spreadsheet", 3),
    "tasks?step=4": ("spreadsheet", 4),
    "tasks?step=5": ("spreadsheet", 5),
    "tasks?step=6": ("spreadsheet", 5),
    "tasks?tab=schedules": ("watch", 0),
    "reports": ("spreadsheet", 6),
    "reports?tab=results": ("spreadsheet", 7),
    "reports?tab=trust": ("judge", 0),
    "reports?tab=agents": ("watch", 4),
    "reports?agent": ("watch", 4),
    "account": ("python", 0),
}


def guide_for(page: str, query: Mapping[str, str]) -> tuple[str, int]:
    places = (f"{page}?{item}" for name, value in query.items() for item in (f"{name}={value}", name))
    return GUIDES[next((place for place in places if place in GUIDES), page)]


def link(page: str) -> None:
    """Draw the link to the open page's guide. It opens in a tab of its own, so that the work stays in view."""
    guide, step = guide_for(page, st.query_params.to_dict())
    name = f"guides/{caller.current().language}/{guide}.md"
    section = f"#{documents.read(name).steps[step]}" if step else ""
    st.link_button(_("Guide"), _address(name) + section, icon=":material/help:", type="tertiary")


def serve(request: Request) -> Response:
    """Serve a file of `docs/` under its own name, so that the links between pages need no change."""
    name, language = request.path_params.get("name", ""), caller.current().language
    if not name:
        return RedirectResponse(_address(documents.INDEXES[language]), 303)
    if name not in documents.files():
        return HTMLResponse(webpage.missing(_address("")), 404)
    if name.endswith(".md"):
        return HTMLResponse(webpage.page(name, _address("")))
    return FileResponse(documents.FOLDER / name, filename=None if name.endswith(".png") else name.rpartition("/")[2])


def _address(name: str) -> str:
    return f"{visits.path(PLACE)}/{name}"
