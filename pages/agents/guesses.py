"""Controls that show and change what Assay guessed from a command or a reply."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import streamlit as st

from core import agents
from core.text import shortened
from core.translations import _
from pages.agents.draft import Draft
from pages.agents.sections import OUTPUT_NAMES, PIECES_NAMES
from pages.widgets import refusals


def in_request(draft: Draft) -> None:
    """Draw the choices of where the query and the session id go, once a command has been pasted."""
    connection, original = draft.valid_connection(), draft.form.get("_original")
    if not original or connection is None or connection.preset != "http":
        return
    fields = agents.request_fields(connection)
    constants = {label: value for label, value in fields.items() if "{{" not in str(value)}

    def choices(variable: str) -> tuple[list[str], list[str]]:
        chosen = [label for label, value in fields.items() if value == "{{" + variable + "}}"]
        return [label for label in fields if label in constants or label in chosen], chosen

    def move(variable: Literal["query", "session"], labels: list[str]) -> None:
        before = draft.connection()
        draft.change(before, agents.with_variable(before, variable, labels, original))
        draft.set(_original=original | {label: constants[label] for label in labels if label in constants})

    with st.container(horizontal=True):
        options, chosen = choices("query")
        if chosen:
            names = {label: label for label in options}
            choice(draft, "query", _("The query goes in"), names, chosen[0], lambda label: move("query", [label]))
        options, chosen = choices("session")
        st.session_state[key := draft.form.key("pick.sessions")] = chosen
        st.multiselect(
            _("The session id goes in"),
            options,
            key=key,
            placeholder=_("No field"),
            select_all=False,
            on_change=refusals.guarded(lambda: move("session", st.session_state[key])),
        )


def in_reply(draft: Draft, connection: agents.Connection, trial: agents.AgentTrial | None) -> None:
    """Draw the choices of where the answer and the rest are. Before a reply, ask only who makes the session id."""
    found = agents.reply_fields(trial) if trial else []
    with_paths = [field for field in found if field.path]
    if with_paths:
        _answer(draft, found)
    with st.container(horizontal=True):
        if "session" in connection.variables:
            _session(draft, connection, trial)
        if found and trial and trial.frames[-1].form != "whole":
            names = {name: str(label) for name, label in PIECES_NAMES.items()}
            _output(draft, "pieces", _("Frames"), names)
    if with_paths:
        with st.expander(_("Pick other fields"), key=draft.form.key("others")):
            names = {"": _("Not marked")} | {field.path: shown(field) for field in with_paths}
            for name in [name for name in OUTPUT_NAMES if name not in ("answer", "session")]:
                _output(draft, name, str(OUTPUT_NAMES[name]), names)


def _answer(draft: Draft, found: list[agents.ReplyField]) -> None:
    fields = {f"{field.event} {field.path}".strip() or "—": field for field in found}
    current = f"{draft['output.event']} {draft['output.answer']}".strip() or "—"

    def pick(option: str) -> None:
        if option in fields:
            draft.set(**{f"output.{part}": value for part, value in fields[option].as_answer.items()})

    names = {option: shown(field, option) for option, field in fields.items()}
    choice(draft, "answer", _("Which field is the answer?"), names, current, pick)


def _session(draft: Draft, connection: agents.Connection, trial: agents.AgentTrial | None) -> None:
    found = [*agents.session_ids(trial), *agents.reply_fields(trial), *agents.header_fields(trial)] if trial else []
    paths = [draft["output.session"], *(field.path for field in found), agents.session_path(connection)]
    names = {path: _("The agent's reply: {path}", path=path) for path in paths if path}
    _output(draft, "session", _("The session id comes from"), {"": _("Assay, one for each conversation")} | names)


def _output(draft: Draft, name: str, label: str, names: Mapping[str, str]) -> None:
    full = f"output.{name}"
    choice(draft, name, label, names, draft[full], lambda value: draft.form.set(full, value))


def choice(
    draft: Draft, name: str, label: str, names: Mapping[str, str], current: str, pick: Callable[[Any], None]
) -> None:
    """Draw a select box that shows a value of the form, and changes it."""
    options = {**names, current: names.get(current, current)}
    # The browser holds a choice by its text, which changes with each reply's samples.
    key = draft.form.key(f"pick.{name}.{hash(tuple(options.values()))}")
    st.session_state[key] = current
    changed = refusals.guarded(lambda: pick(st.session_state[key]))
    st.selectbox(label, options, format_func=options.__getitem__, key=key, on_change=changed)


def shown(field: agents.ReplyField, option: str = "") -> str:
    return f"{shortened(' '.join(field.sample.split()), 36)}  ({option or field.path})"
