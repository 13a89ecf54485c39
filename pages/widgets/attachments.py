"""Attachments on a page: thumbnails that a click enlarges, the picker of a form, and the route that serves them."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from html import escape
from secrets import token_hex
from urllib.parse import quote

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from core import attachments
from core.answers import Attachment
from core.attachments import Spool
from core.errors import AssayError, NotFound
from core.translations import _
from pages.account import visits
from pages.widgets import refusals
from pages.widgets.forms import Form

PLACE = "attachments"


def serve(request: Request) -> Response:
    asked = request.query_params
    try:
        content, headers = attachments.served(
            request.path_params["sha256"], asked.get("name", ""), small="small" in asked
        )
    except NotFound as error:
        return PlainTextResponse(str(error), 404)
    return Response(content, headers=headers)


def items(attached: Sequence[Attachment], spool: Spool | None = None) -> list[dict[str, str]]:
    """Describe attachments to the browser. One that is still in a preview's spool has only its thumbnail."""
    found, place = [], _place()
    for each in attached:
        item = {"name": each.name, "url": each.url or f"{place}/{each.sha256}?name={quote(each.name)}"}
        if spool and each.sha256 and each.sha256 in spool:
            small = spool.thumbnail(each.sha256)
            item["url"] = item["thumbnail"] = f"data:image/jpeg;base64,{b64encode(small).decode()}" if small else ""
        elif each.sha256 and each.is_image:
            item["thumbnail"] = f"{place}/{each.sha256}?small"
        found.append(item)
    return found


@cache
def _place() -> str:
    return visits.path(PLACE)


def as_html(attached: Sequence[Attachment], spool: Spool | None = None) -> str:
    def one(item: dict[str, str]) -> str:
        name, url = escape(item["name"]), escape(item["url"])
        if small := item.get("thumbnail"):
            image = f'<img src="{escape(small)}" alt="{name}" loading="lazy">'
            return f'<button type="button" data-assay-enlarge="{url}" title="{name}">{image}</button>'
        return (
            f'<a href="{url}" target="_blank" rel="noopener noreferrer">{name}</a>' if url else f"<span>{name}</span>"
        )

    return f'<div class="assay-attachments">{"".join(map(one, items(attached, spool)))}</div>' if attached else ""


def show(attached: Sequence[Attachment]) -> None:
    if attached:
        st.html(as_html(attached))


def picker(form: Form, name: str, cell: str = "", *, disabled: bool = False) -> str:
    """Draw a form's attachments with a box to upload or paste more, and return them as a cell.

    An upload is stored at once, so that the draft, which has only its name, outlasts a reload.
    """
    form.default(name, cell)
    state, refused = f"{form.key(name)}:uploader", []
    for file in st.session_state.get(key := st.session_state.setdefault(state, f"{state}:{token_hex(4)}")) or ():
        try:
            held = attachments.from_cell(form[name])
            attachments.check_count(len(held) + 1)
            form.set(name, attachments.to_cell([*held, attachments.upload(file.name, file.getvalue())]))
        except AssayError as error:
            refused.append(error)
        # Only a new key empties an uploader.
        key = st.session_state[state] = f"{state}:{token_hex(4)}"
    attached = attachments.from_cell(form[name])
    with st.container(key=f"assay-attach-{form.key(name)}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
            for place in range(len(attached)):
                with st.container(width="content", gap=None):
                    st.html(as_html(attached[place : place + 1]), width="content")
                    if not disabled:
                        _remove_button(form, name, attached, place)
        for refusal in refused:
            refusals.show(refusal)
        if not disabled:
            st.file_uploader(_("Attachments: upload, or paste a picture"), accept_multiple_files=True, key=key)
    return str(form[name])


def _remove_button(form: Form, name: str, attached: Sequence[Attachment], place: int) -> None:
    st.button(
        _("Remove"),
        key=form.key(f"{name}:{place}"),
        icon=":material/close:",
        type="tertiary",
        on_click=form.set,
        args=(name, attachments.to_cell([*attached[:place], *attached[place + 1 :]])),
    )
