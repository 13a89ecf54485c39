"""A chat with the agent as the form has it now, saved or not."""

import json
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import streamlit as st

from core import agents
from core.answers import Answer, Question
from core.settings import settings
from core.text import shortened
from core.translations import _, n_
from pages.agents import guesses
from pages.agents.draft import Draft
from pages.agents.sections import OUTPUT_NAMES
from pages.streamlit_private import DeltaGenerator
from pages.widgets import refusals
from pages.widgets.text import escaped, plain

SHOWN_CHARACTERS = 20_000
#: The settings that a reply doesn't depend on.
_NOT_SENT = {"output", "marks", "profile", "timeout", "retries", "price_in", "price_out"}


@dataclass
class _Chat:
    #: Changes when the form is discarded.
    form_key: str
    trials: list[agents.AgentTrial] = field(default_factory=list)
    #: The form's fingerprint when they were sent.
    sent_as: int | None = None
    call: futures.Future[agents.AgentTrial] | None = None
    called_at: float = 0
    has_guessed: bool = False

    def cancel(self) -> None:
        if self.call:
            self.call.cancel()
        self.call = None

    def restart(self) -> None:
        self.cancel()
        self.trials = []


def panel(draft: Draft) -> DeltaGenerator:
    """Draw the debug chat, and return the place where `wait` says how long the call has taken."""
    form, chat = draft.form, _chat(draft)
    if chat.sent_as is None:
        chat.sent_as = _fingerprint(draft)
    if chat.call and chat.call.done():
        call, chat.call = chat.call, None
        _receive(draft, chat, call.result())
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**" + _("Debug") + "**", width="stretch")
        if chat.trials:
            st.button(_("New conversation"), type="tertiary", icon=":material/refresh:", on_click=chat.restart)
    with st.form(form.key("chat"), border=False):
        # A name that starts with "_" is kept, but is no change to the agent.
        inputs = {name: form.field(st.text_input, f"_input.{name}", escaped(name)) for name in draft.inputs}
        with st.container(horizontal=True):
            query = form.field(
                st.text_input, "_message", _("Test message"), placeholder=_("Hello"), label_visibility="collapsed"
            )
            sending = st.form_submit_button(_("Send"), icon=":material/send:")
    if sending and not chat.call:
        with refusals.shown():
            _send(draft, chat, query.strip() or _("Hello"), inputs)
    with st.container(horizontal=True, vertical_alignment="center") if chat.call else st.container():
        waiting = st.empty()
        if chat.call:
            st.button(_("Cancel"), key=form.key("cancel"), on_click=chat.cancel)
    _results(draft, chat)
    return waiting


def wait(draft: Draft, place: DeltaGenerator) -> None:
    """Wait until the reply has come. Each update of the text lets a click, such as on Cancel, end this run."""
    chat = _chat(draft)
    if call := chat.call:
        most = min(draft["timeout"] or settings().max_reply_seconds, settings().max_reply_seconds)
        while not futures.wait([call], 0.25).done:
            seconds = time.monotonic() - chat.called_at
            place.caption(_("Waiting for the agent: {seconds:.0f} s of at most {most:g}", seconds=seconds, most=most))
        st.rerun()


def forget(draft: Draft) -> None:
    _chat(draft).cancel()
    del st.session_state[_name(draft)]


@contextmanager
def kept_through_save(draft: Draft) -> Iterator[None]:
    """Keep a saved agent's chat, with what was typed into it, while the form is cleared inside this block."""
    chat = _chat(draft)
    is_current = chat.sent_as == _fingerprint(draft)
    typed = {name: draft.form.get(name, "") for name in ("_message", *(f"_input.{name}" for name in draft.inputs))}
    yield
    if draft.base:
        draft.set(**typed)
        chat.form_key = draft.form.key("chat")
        if is_current:
            # The keys are stored now, so the next run has another fingerprint for the same request.
            chat.sent_as = None


def _name(draft: Draft) -> str:
    return f"debug:{draft.form.name}"


def _chat(draft: Draft) -> _Chat:
    chat: _Chat | None = st.session_state.get(_name(draft))
    if chat is None or chat.form_key != draft.form.key("chat"):
        if chat:
            chat.cancel()
        chat = st.session_state[_name(draft)] = _Chat(draft.form.key("chat"))
    return chat


def _fingerprint(draft: Draft) -> int:
    """Hash all that decides what is sent."""
    connection = draft.valid_connection()
    request = connection and (connection.model_dump_json(exclude=_NOT_SENT), bool(connection.output.session))
    return hash((request, *sorted(draft.keys.items())))


def _send(draft: Draft, chat: _Chat, query: str, inputs: dict[str, str]) -> None:
    connection, keys = draft.connection(), draft.required_keys()
    trials = chat.trials if chat.sent_as == _fingerprint(draft) else []
    question = Question(query, session=str(uuid4()), inputs=inputs)
    if trials:
        question = agents.reread(trials[-1], connection).follow_up(query, inputs)
    chat.call = agents.start_trial(connection, question, agent_id=draft.agent_id, keys=keys)
    chat.trials, chat.sent_as, chat.called_at = trials, _fingerprint(draft), time.monotonic()


def _receive(draft: Draft, chat: _Chat, trial: agents.AgentTrial) -> None:
    chat.trials.append(trial)
    if trial.frames and draft.form.get("_message", "").strip() == trial.question.query:
        draft.set(_message="")
    connection = draft.valid_connection()
    if connection is None or connection.preset != "http" or chat.sent_as != _fingerprint(draft):
        return
    output = connection.output
    if not output.answer and (trial.error or not chat.has_guessed):
        output = agents.suggested(trial, connection)
        chat.has_guessed = agents.is_good_reply(trial)
    else:
        output = output.model_copy(update={"pieces": agents.settled_pieces(trial, output)})
    draft.change(connection, connection.model_copy(update={"output": output}))
    chat.sent_as = _fingerprint(draft)


def _results(draft: Draft, chat: _Chat) -> None:
    connection = draft.valid_connection()
    is_current = bool(chat.trials) and chat.sent_as == _fingerprint(draft)
    with st.container():
        if connection and connection.preset == "http":
            guesses.in_reply(draft, connection, chat.trials[-1] if is_current else None)
    if connection and is_current:
        chat.trials = [agents.reread(trial, connection) for trial in chat.trials]
        for number, trial in reversed(list(enumerate(chat.trials))):
            earlier = next((each for each in reversed(chat.trials[:number]) if each.answer), None)
            _turn(trial, earlier if trial.question.history else None, f"debug:{trial.question.session}:{number}")
    elif chat.call:
        return
    elif chat.trials:
        st.info(_("The form has changed since the last reply. Send a message to try it as it is now."))
    elif draft["preset"] == "http" and draft["url"] and not draft["output.answer"]:
        st.info(_("Next, send a test message, so that Assay can find the answer in the reply."))
    else:
        st.caption(
            _("Send a message to see the request, the reply and what Assay reads from it. No need to save first.")
        )


def _turn(trial: agents.AgentTrial, earlier: agents.AgentTrial | None, key: str) -> None:
    with st.container(border=True, gap="xsmall"):
        st.caption(escaped(_("Turn {n}: {query}", n=len(trial.question.history) + 1, query=trial.question.query)))
        if trial.error:
            refusals.show(trial.error)
        if agents.may_refuse_session(trial):
            st.caption(_("If it is the session id that the agent refuses, change where that comes from, above."))
        if answer := trial.answer:
            plain(shortened(answer.output, SHOWN_CHARACTERS))
            st.caption(" · ".join(_facts(answer)))
        if earlier and (link := agents.carried(earlier, trial)):
            if link.is_linked:
                st.caption(f":material/link: {escaped(link.message)}")
            else:
                st.warning(escaped(link.message), icon=":material/link_off:")
        if not trial.exchange:
            return
        with st.expander(_("Request and reply"), key=key):
            request, reply, extracted = st.tabs([_("Request"), _("Raw reply"), _("Extracted")], key=f"{key}:tabs")
            sent = trial.exchange["request"]
            request.code(_as_http(f"{sent['method']} {sent['url']}", sent), language=None, wrap_lines=True)
            if got := trial.exchange.get("reply"):
                reply.code(_as_http(f"HTTP {got['status']}", got), None, wrap_lines=True, height=300)
            if answer:
                extracted.code(_extracted(answer), language="json", wrap_lines=True)


def _as_http(first_line: str, part: dict[str, Any]) -> str:
    return "\n".join([first_line, *(f"{name}: {value}" for name, value in part["headers"].items()), "", part["body"]])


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
