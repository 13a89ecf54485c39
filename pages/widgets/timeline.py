"""A conversation as a chat: the user's messages on the right, and the answers, after their tool calls, on the left."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from core.answers import Attachment, Passage, ToolCall, TranscriptTurn
from core.attachments import Spool
from core.conversations import MISTAKE_NAMES, UserCheck
from core.text import in_a_line, json_text
from core.translations import _
from pages.widgets import attachments

#: How many tools a closed fold names.
NAMED_TOOLS = 4


def draw(turns: Sequence[TranscriptTurn], check: UserCheck | None = None) -> None:
    """Draw a whole conversation. `check` marks the turn in which the simulated user made a mistake."""
    style()
    show(*(query(number, turn.query, check, turn.attachments) + answer(turn) for number, turn in enumerate(turns, 1)))


def show(*messages: str) -> None:
    """Draw what `query` and `answer` return, for a page that puts more between them and calls `style` once."""
    st.html(f'<div class="assay-text assay-timeline">{"".join(messages)}</div>')


def style() -> None:
    st.html(Path(__file__).with_suffix(".css"))


def query(
    number: int,
    text: str,
    check: UserCheck | None = None,
    attached: Sequence[Attachment] = (),
    spool: Spool | None = None,
) -> str:
    """Return the HTML of the user's message. A preview's attachments are in its `spool`."""
    who, body, kind = f"{_('User')} · {_('Turn {turn}', turn=number)}", escape(text), "user"
    if check and check.mistake and check.turn == number:
        who, kind = f"⚑ {MISTAKE_NAMES[check.mistake]} · {who}", "user flagged"
        before, quote, after = text.partition(check.quote) if check.quote else (text, "", "")
        body = f"{escape(before)}<mark>{escape(quote)}</mark>{escape(after)}" if quote else body
    return _message(kind, who, f'<div class="said">{body}</div>{attachments.as_html(attached, spool)}')


def answer(turn: TranscriptTurn, name: str = "", markup: str | None = None) -> str:
    """Return the HTML of the agent's part of a turn. `markup` is HTML to show in place of its output as plain text."""
    who = [name or _("Agent"), *([] if turn.latency_ms is None else [f"{turn.latency_ms:,.0f} ms"])]
    if turn.output and turn.output.strip():
        said = f'<div class="said">{escape(turn.output) if markup is None else markup}</div>'
    else:
        nothing = _("No answer came.") if turn.output is None else _("The output is empty.")
        said = f'<div class="said nothing">{escape(nothing)}</div>'
    return _message("agent", " · ".join(who), _calls(turn.tool_calls or ()) + _passages(turn.context or ()) + said)


def aside(title: str, markup: str) -> str:
    """Return the HTML of something that neither side said, such as a reference."""
    return _message("aside", title, f'<div class="said">{markup}</div>')


def call_text(call: ToolCall) -> str:
    arguments = "" if call.arguments is None else json_text(call.arguments)
    outcome = f"\n⚠ {call.error}" if call.error else "" if call.result is None else f"\n→ {call.result}"
    return f"{call.name}({arguments}){outcome}"


def passage_heading(number: int, passage: Passage) -> str:
    score = None if passage.score is None else f"({passage.score:.3g})"
    return " ".join(filter(None, (f"{number}.", *dict.fromkeys((passage.source, passage.id)), score)))


def _message(kind: str, who: str, body: str) -> str:
    return f'<div class="message {kind}"><div class="who">{escape(who)}</div>{body}</div>'


def _calls(calls: Sequence[ToolCall]) -> str:
    names = [in_a_line(call.name, 40) for call in calls[:NAMED_TOOLS]] + ["…"] * (len(calls) > NAMED_TOOLS)
    summary = _("{label}: {value}", label=f"{_('Tool calls')} ({len(calls)})", value=", ".join(names))
    if failed := sum(bool(call.error) for call in calls):
        summary += " · ⚠ " + _("Failed calls: {n}", n=failed)
    return _fold("calls", summary, [call_text(call) for call in calls])


def _passages(passages: Sequence[Passage]) -> str:
    texts = [f"{passage_heading(number, each)}\n{each.text}" for number, each in enumerate(passages, 1)]
    return _fold("passages", f"{_('Passages')} ({len(passages)})", texts)


def _fold(kind: str, summary: str, texts: Sequence[str]) -> str:
    items = "".join(f"<div>{escape(text)}</div>" for text in texts)
    return f'<details class="{kind}"><summary>{escape(summary)}</summary>{items}</details>' if texts else ""
