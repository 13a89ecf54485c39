"""A chat with the agent as the form has it now, saved or not."""

import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

import streamlit as st
from streamlit.errors import StreamlitAPIException

from core import agents
from core.answers import Answer, Question
from core.errors import AssayError
from core.text import shortened
from core.translations import _, n_
from pages.agents.draft import Draft, output_values
from pages.agents.sections import OUTPUT_NAMES
from pages.widgets import refusals
from pages.widgets.text import escaped, plain

SHOWN_CHARACTERS = 20_000


def panel(draft: Draft) -> None:
    def send() -> None:
        query = st.session_state[draft.key("message")].strip() or _("Hello")
        inputs = {name: st.session_state.get(draft.key(f"input.{name}"), "") for name in draft.inputs}
        draft.values["sending"] = (query, inputs)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**" + _("Debug") + "**", width="stretch")
        if draft.trials:
            st.button(_("New conversation"), type="tertiary", icon=":material/refresh:", on_click=draft.trials.clear)
    with st.form(draft.key("chat"), border=False):
        for name in draft.inputs:
            st.text_input(escaped(name), key=draft.key(f"input.{name}"))
        with st.container(horizontal=True):
            draft.bind(
                st.text_input, "message", _("Test message"), placeholder=_("Hello"), label_visibility="collapsed"
            )
            st.form_submit_button(_("Send"), icon=":material/send:", on_click=send)
    if sending := draft.values.pop("sending", None):
        with refusals.shown(), st.spinner(_("Calling…")):
            _send(draft, *sending)
            rerun()
    if not draft.trials and draft["preset"] == "http" and draft["url"] and not draft["output.answer"]:
        st.info(_("Next, send a test message, so that Assay can find the answer in the reply."))
        return
    if not draft.trials:
        st.caption(
            _("Send a message to see the request, the reply and what Assay reads from it. No need to save first.")
        )
        return
    with suppress(AssayError):
        draft.trials[-1] = agents.reread(draft.trials[-1], draft.connection())
    if draft["preset"] == "http":
        _pickers(draft)
    for number, trial in reversed(list(enumerate(draft.trials))):
        _turn(trial, number)


def rerun() -> None:
    """Within a dialog, only the dialog: a whole rerun would close it."""
    with suppress(StreamlitAPIException):
        st.rerun(scope="fragment")
    st.rerun()


def _send(draft: Draft, query: str, inputs: dict[str, str]) -> None:
    connection = draft.connection()
    question = Question(query, session=str(uuid4()), inputs=inputs)
    if draft.trials:
        question = draft.trials[-1].follow_up(query, inputs)
    keys = {} if connection.model_id else draft.keys
    trial = agents.try_agent(connection, question, agent_id=draft.agent_id, keys=keys)
    is_first_reply = not any(map(agents.is_good_reply, draft.trials))
    draft.trials.append(trial)
    if connection.preset == "http" and not connection.output.answer and is_first_reply:
        draft.set(**output_values(agents.suggested(trial, connection)))
    if trial.frames:
        draft.set(message="")


def _pickers(draft: Draft) -> None:
    found = agents.reply_fields(draft.trials[-1])
    if not any(field.path for field in found):
        return
    _picker(draft, "answer", _("Which field is the answer?"), found)
    with st.expander(_("Pick other fields")):
        for name, label in list(OUTPUT_NAMES.items())[1:]:
            _picker(draft, name, str(label), [field for field in found if field.path])


def _picker(draft: Draft, name: str, label: str, found: list[agents.ReplyField]) -> None:
    choices = {f"{field.event} {field.path}".strip() or "—": field for field in found}
    current = (
        choice
        for choice, field in choices.items()
        if field.path == draft[f"output.{name}"] and (name != "answer" or field.event == draft["output.event"])
    )
    key = f"{draft.key(f'pick.{name}')}:{len(draft.trials)}"
    st.session_state[key] = next(current, None)

    def pick() -> None:
        field = choices.get(st.session_state[key])
        changes = field.as_answer if field and name == "answer" else {name: field.path if field else ""}
        draft.set(**{f"output.{part}": value for part, value in changes.items()})

    def shown(choice: str) -> str:
        return f"{shortened(' '.join(choices[choice].sample.split()), 36)}  ({choice})"

    st.selectbox(label, choices, None, shown, key=key, on_change=pick, placeholder=_("Not marked"))


def _turn(trial: agents.Trial, number: int) -> None:
    with st.container(border=True, gap="xsmall"):
        st.caption(escaped(_("Turn {n}: {query}", n=len(trial.question.history) + 1, query=trial.question.query)))
        if trial.error:
            refusals.show(trial.error)
        if answer := trial.answer:
            plain(shortened(answer.output, SHOWN_CHARACTERS))
            st.caption(" · ".join(_facts(answer)))
        if not trial.exchange:
            return
        with st.expander(_("Request and reply"), key=f"debug:{trial.question.session}:{number}"):
            request, reply, extracted = st.tabs([_("Request"), _("Raw reply"), _("Extracted")])
            sent = trial.exchange["request"]
            head = [f"{sent['method']} {sent['url']}", *(f"{name}: {value}" for name, value in sent["headers"].items())]
            request.code("\n".join([*head, "", sent["body"]]), language=None, wrap_lines=True)
            if got := trial.exchange.get("reply"):
                reply.code(
                    f"HTTP {got['status']} {got['content_type']}\n\n{got['body']}", None, wrap_lines=True, height=300
                )
            if answer:
                extracted.code(_extracted(answer), language="json", wrap_lines=True)


def _facts(answer: Answer) -> list[str]:
    facts = []
    if answer.first_token_ms is not None:
        facts.append(_("First token {ms:,.0f} ms", ms=answer.first_token_ms))
    if answer.latency_ms is not None:
        facts.append(_("Total {ms:,.0f} ms", ms=answer.latency_ms))
    if answer.tokens is not None:
        facts.append(n_("{n} token", "{n} tokens", answer.tokens))
    if answer.context:
        facts.append(n_("{n} passage", "{n} passages", len(answer.context)))
    if answer.tool_calls:
        facts.append(n_("{n} tool call", "{n} tool calls", len(answer.tool_calls)))
    return facts + [_("Cut off by the service")] * bool(answer.truncated)


def _extracted(answer: Answer) -> str:
    values: dict[str, Any] = answer.model_dump(exclude_none=True)
    values |= {"answer": answer.output, "session": answer.server_session}
    named = {str(label): values[name] for name, label in OUTPUT_NAMES.items() if values.get(name) is not None}
    return shortened(json.dumps(named | answer.fields, ensure_ascii=False, indent=2), SHOWN_CHARACTERS)
