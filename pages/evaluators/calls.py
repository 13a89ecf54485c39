"""Expected tool calls beside the actual ones."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from core.evaluators import json_path
from core.text import in_a_line, json_text
from core.translations import _

_STYLE = Path(__file__).with_name("calls.css").read_text(encoding="utf-8")


def draw_difference(detail: Mapping[str, Any]) -> None:
    """Draw a table for each tool rule that failed, from a score's detail. Draw nothing if it has none."""
    entries = detail.get("calls") or []
    for entry in entries:
        step = entry["first"] + 1
        title = _("First difference: step {number}", number=step)
        if entry["argument"]:
            title = _("First difference: step {number}, argument {path}", number=step, path=entry["argument"])
        if len(entries) > 1:
            title = _("Rule {number}: {problem}", number=entry["rule"] + 1, problem=title)
        headers = "".join(f"<th>{escape(header)}</th>" for header in ("", _("Expected call"), _("Actual call")))
        rows = "".join(_row(entry, index) for index in range(len(entry["steps"])))
        table = f"<table><caption>{escape(title)}</caption><tr>{headers}</tr>{rows}</table>"
        st.html(f'<div class="assay-calls">{table}</div><style>{_STYLE}</style>')


def _row(entry: Mapping[str, Any], index: int) -> str:
    step, first = entry["steps"][index], index == entry["first"]
    blanks = {"expected": _("Allowed") if step["same"] else _("Not expected"), "actual": _("Not called")}
    cells = [
        _call(step[side], entry["argument"] if first else None, short=step["same"])
        if step[side]
        else f"<i>{escape(blank)}</i>"
        for side, blank in blanks.items()
    ]
    look, mark = ("same", "✓") if step["same"] else ("first" if first else "differs", "✗")
    return f'<tr class="{look}"><td>{mark} {index + 1}</td><td>{cells[0]}</td><td>{cells[1]}</td></tr>'


def _call(call: Mapping[str, Any], marked: str | None, *, short: bool) -> str:
    name, arguments = f"<b>{escape(call['name'])}</b>", call["arguments"]
    if arguments in (None, {}):
        return name
    if short:
        return f"{name}<div>{escape(in_a_line(json_text(arguments)))}</div>"
    if not isinstance(arguments, dict):
        return f"{name}<div>{_value(arguments, (), marked)}</div>"
    return name + "".join(f"<div>{_value(value, (key,), marked, f'{key}: ')}</div>" for key, value in arguments.items())


def _value(value: Any, steps: tuple[str | int, ...], marked: str | None, label: str = "") -> str:
    """Write a value as JSON in HTML, with the part at the marked path in a <mark>."""
    if isinstance(value, dict):
        parts = (_value(part, (*steps, key), marked, f"{json_text(key)}: ") for key, part in value.items())
        text = f"{{{', '.join(parts)}}}"
    elif isinstance(value, list):
        text = f"[{', '.join(_value(part, (*steps, index), marked) for index, part in enumerate(value))}]"
    else:
        text = escape(json_text(value))
    return f"<mark>{escape(label)}{text}</mark>" if json_path(steps) == marked else escape(label) + text
