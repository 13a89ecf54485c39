"""A chat with the agent as the form has it now, saved or not."""

import json
import time
from concurrent import futures
from typing import Any

import streamlit as st

from core import agents
from core.answers import Answer
from core.attachments import from_cell
from core.settings import settings
from core.text import json_text, shortened
from core.translations import _, n_
from pages.agents import guesses
from pages.agents.chat import Chat, chat_of
from pages.agents.draft import Draft
from pages.agents.sections import OUTPUT_NAMES
from pages.streamlit_private import DeltaGenerator
from pages.widgets import attachments, refusals
from pages.widgets.exchange import draw_exchange, request_text
from pages.widgets.text import escaped, plain

SHOWN_CHARACTERS = 20_000
SHOWN_STATE_CHARACTERS = 600


def panel(draft: Draft) -> DeltaGenerator:
    """Draw the debug chat, and return the place where `wait` says how long the call has taken."""
    form, chat = draft.form, chat_of(draft)
    with st.container(), refusals.shown():
        chat.follow(draft)
        if chat.advance(draft):
            st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**" + _("Debug") + "**", width="stretch")
        if chat.trials or (chat.conversation and chat.conversation.trials):
            st.button(_("New conversation"), type="tertiary", icon=":material/refresh:", on_click=chat.restart)
    # Outside the box below, which sends its fields only with a message: a hook may be tried without one.
    with st.container():
        for name in draft.inputs:
            # A name that starts with "_" is kept, but is no change to the agent.
            form.field(st.text_input, f"_input.{name}", escaped(name))
    with st.form(form.key("chat"), border=False), st.container(horizontal=True):
        query = form.field(
            st.text_input, "_message", _("Test message"), placeholder=_("Hello"), label_visibility="collapsed"
        )
        sending = st.form_submit_button(_("Send"), icon=":material/send:")
    with st.expander(_("Attach a file"), key=form.key("attach"), type="compact"):
        attached = from_cell(attachments.picker(form, "_attachments"))
    if sending and (not chat.call or chat.step == "end"):
        with refusals.shown():
            chat.send(draft, query.strip() or _("Hello"), attached)
            chat.advance(draft)
    with st.container(horizontal=True, vertical_alignment="center") if chat.call else st.container():
        waiting = st.empty()
        if chat.call and not chat.is_tearing_down:
            st.button(_("Cancel"), key=form.key("cancel"), on_click=chat.cancel)
    with st.container():
        _open_conversation(draft, chat)
    _results(draft, chat)
    return waiting


def wait(draft: Draft, place: DeltaGenerator) -> None:
    """Wait until the reply has come. Each update of the text lets a click, such as on Cancel, end this run."""
    chat = chat_of(draft)
    if call := chat.call:
        most = min(draft["timeout"] or settings().max_reply_seconds, settings().max_reply_seconds)
        while not futures.wait([call], 0.25).done:
            seconds = time.monotonic() - chat.called_at
            if chat.step == "ask":
                text = _("Waiting for the agent: {seconds:.0f} s of at most {most:g}", seconds=seconds, most=most)
            else:
                hook = agents.HOOK_NAMES["teardown" if chat.step == "end" else chat.step]
                text = _("{hook}: waiting for {seconds:.0f} s", hook=hook, seconds=seconds)
            place.caption(text)
        st.rerun()


def _open_conversation(draft: Draft, chat: Chat) -> None:
    """Offer the hooks that come after a turn, and say what will become of what was set up."""
    conversation, connection = chat.conversation, draft.valid_connection(strict=False)
    if chat.call or not conversation or not conversation.connection:
        return
    hooks = connection.hooks if connection and chat.open_conversation(connection) else {}
    labels: dict[agents.HookName, str] = {"state": _("Read the state"), "teardown": _("Tear down")}
    if offered := [name for name in labels if name in hooks]:
        with st.container(horizontal=True):
            for name in offered:
                trying = refusals.guarded(chat.try_hook, draft, name)
                st.button(labels[name], key=draft.form.key(f"debug.{name}"), on_click=trying)
    if conversation.needs_teardown and conversation.connection.serial:
        st.caption(_("This conversation is torn down when you start a new one. Do so before you leave."))
    elif conversation.needs_teardown:
        idle = agents.IDLE_MINUTES
        st.caption(_("This conversation is torn down when you start a new one, or after {n} idle minutes.", n=idle))


def _results(draft: Draft, chat: Chat) -> None:
    """Draw what has happened, the latest first."""
    connection, is_current = draft.valid_connection(), chat.is_current(draft)
    hooks = dict(chat.conversation.trials) if chat.conversation else {}
    with st.container():
        if connection and connection.preset == "http":
            guesses.in_reply(draft, connection, chat.trials[-1] if is_current else None)
    for name in ("teardown", "state"):
        if name in hooks:
            _hook(hooks[name], str(agents.HOOK_NAMES[name]), is_open=chat.tried == name)
    if connection and is_current:
        for number, trial in reversed(list(enumerate(chat.trials))):
            earlier = next((each for each in reversed(chat.trials[:number]) if each.answer), None)
            key = f"debug:{trial.question.session}:{number}"
            _turn(connection, trial, earlier if trial.question.history else None, key)
    elif not chat.call and (chat.trials or not hooks):
        _next_step(draft, chat)
    if "setup" in hooks:
        _hook(hooks["setup"], str(agents.HOOK_NAMES["setup"]), is_open=chat.tried == "setup")
    if chat.ended and (chat.ended.error or not chat.trials):
        _hook(chat.ended, _("Teardown of the conversation before"), is_open=False)


def _next_step(draft: Draft, chat: Chat) -> None:
    if chat.trials:
        st.info(_("The form has changed since the last reply. Send a message to try it as it is now."))
    elif draft["preset"] == "http" and draft["url"] and not draft["output.answer"]:
        st.info(_("Next, send a test message, so that Assay can find the answer in the reply."))
    else:
        st.caption(
            _("Send a message to see the request, the reply and what Assay reads from it. No need to save first.")
        )


def _hook(trial: agents.HookTrial, title: str, *, is_open: bool) -> None:
    with st.container(border=True, gap="xsmall"):
        status = trial.exchange.get("reply", {}).get("status")
        st.caption(f":material/webhook: {title}" + (f" · HTTP {status}" if status else ""))
        if trial.error:
            refusals.show(trial.error)
        for name, value in trial.shown_variables.items():
            plain(shortened(f"{{{{{name}}}}} = {json_text(value)}", 200))
        if trial.name == "state" and trial.reply and not trial.error and not is_open:
            plain(shortened(json_text(trial.reply.data), SHOWN_STATE_CHARACTERS))
        if trial.exchange:
            with st.expander(_("Request and reply"), is_open):
                st.code(request_text(trial.exchange), language=None, wrap_lines=True)
                if got := trial.exchange.get("reply"):
                    height: Any = 240 if len(got["body"]) > SHOWN_STATE_CHARACTERS else "content"
                    st.code(got["body"] or "∅", language=None, wrap_lines=True, height=height)


def _turn(connection: agents.Connection, trial: agents.AgentTrial, earlier: agents.AgentTrial | None, key: str) -> None:
    with st.container(border=True, gap="xsmall"):
        st.caption(escaped(_("Turn {n}: {query}", n=len(trial.question.history) + 1, query=trial.question.query)))
        attachments.show(trial.question.attachments)
        if trial.error:
            refusals.show(trial.error)
        if agents.may_refuse_session(trial):
            st.caption(_("If it is the session id that the agent refuses, change where that comes from, above."))
        if answer := trial.answer:
            with refusals.shown():
                answer = agents.with_tool_errors(answer, connection.tool_error)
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
            draw_exchange(trial.exchange, request, reply)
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
        if failed := sum(call.error is not None for call in answer.tool_calls):
            facts.append(n_("{n} failed call", "{n} failed calls", failed))
    return facts + [_("Cut off by the service")] * bool(answer.truncated)


def _extracted(answer: Answer) -> str:
    values: dict[str, Any] = answer.model_dump(exclude_none=True)
    values |= {"answer": answer.output, "session": answer.server_session}
    named = {str(label): values[name] for name, label in OUTPUT_NAMES.items() if values.get(name) is not None}
    return shortened(json.dumps(named | answer.fields, ensure_ascii=False, indent=2), SHOWN_CHARACTERS)
