"""Other people's text, shown as written, and times in the reader's zone."""

import html
import re
from datetime import datetime, timedelta, timezone

import streamlit as st
from markdown_it import MarkdownIt

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds emoji codes, arrows and addresses after escapes are undone. A word joiner breaks them, unseen.
_REWRITTEN = re.compile(r"(?<=:)(?=[\w/+-]+:|//)|(?<=[-<>~])(?=[->=])|(?<=www)(?=\.)|(?<=\w)(?=@\w)")
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference"])
)


def escaped(text: object) -> str:
    """Escape text for anything that Streamlit reads as Markdown: labels, captions, headings, messages, toasts."""
    unbroken = _REWRITTEN.sub("\u2060", str(text))
    return _PUNCTUATION.sub(r"\\\g<0>", unbroken).replace("\n", "  \n")


def formatted(text: str) -> None:
    """Draw an answer with its lists, tables and code, but none of its HTML, images or links."""
    st.html(f'<div class="assay-text">{as_html(text)}</div>')


def as_html(text: str) -> str:
    return str(_markdown.render(text))


def plain(text: str) -> None:
    st.html(f'<div class="assay-text" style="white-space: pre-wrap">{html.escape(text)}</div>')


def zone() -> timezone:
    return timezone(-timedelta(minutes=st.context.timezone_offset or 0))


def when(moment: datetime) -> str:
    return moment.astimezone(zone()).strftime("%Y-%m-%d %H:%M")
