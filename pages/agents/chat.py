"""What Debug holds from run to run: its turns, the conversation that they belong to, and the calls still to come."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from uuid import uuid4

import streamlit as st

from core import agents
from core.answers import Attachment, Question
from core.attachments import from_cell
from core.llm.addresses import origin
from core.translations import _
from pages.agents.draft import Draft
from pages.widgets import refusals

#: The settings that a reply doesn't depend on.
_NOT_SENT = {"output", "marks", "profile", "timeout", "retries", "price_in", "price_out"}
_NOT_SENT |= {"state", "teardown", "serial", "tool_error"}

#: `end` is the teardown of the conversation before this one.
Step = agents.HookName | Literal["ask", "end"]


@dataclass
class Chat:
    #: Changes when the form is discarded.
    form_key: str
    trials: list[agents.AgentTrial] = field(default_factory=list)
    #: The form's fingerprint when they were sent.
    sent_as: int | None = None
    has_guessed: bool = False
    conversation: agents.TrialConversation | None = None
    #: The teardown of the conversation before.
    ended: agents.HookTrial | None = None
    #: The hook that the person last asked for.
    tried: agents.HookName | None = None
    call: Future[Any] | None = None
    step: Step = "ask"
    called_at: float = 0
    #: One at a time, since a teardown must be over before the next setup.
    _queue: list[tuple[Step, Callable[[], Future[Any]]]] = field(default_factory=list)
    #: The form's teardown and keys, when the conversation last took them.
    _followed: int | None = None

    @property
    def is_tearing_down(self) -> bool:
        return self.call is not None and self.step in ("teardown", "end")

    def is_current(self, draft: Draft) -> bool:
        return bool(self.trials) and self.sent_as == _fingerprint(draft)

    def open_conversation(self, connection: agents.Connection | None) -> agents.TrialConversation | None:
        """Return the conversation, unless it is over, or was set up otherwise than this connection would."""
        conversation = self.conversation
        if conversation and conversation.connection and connection and not conversation.is_over:
            return conversation if _setting(conversation.connection) == _setting(connection) else None
        return None

    def cancel(self) -> None:
        """Stop waiting for the agent or a hook. A teardown goes on."""
        self._queue = []
        if self.call and not self.is_tearing_down:
            self.call.cancel()
            self.call = None

    def restart(self) -> None:
        self.cancel()
        conversation, self.conversation, self.trials, self.tried = self.conversation, None, [], None
        if self.is_tearing_down:
            self.step = "end"
        elif conversation:
            self.ended = None
            self._begin("end", conversation.end())

    def send(self, draft: Draft, query: str, attached: tuple[Attachment, ...] = ()) -> None:
        connection, keys, inputs = draft.connection(), draft.required_keys(), typed_inputs(draft)
        agents.check(connection)
        connection.check_carries(attached)
        conversation = self.open_conversation(connection)
        if conversation and self.is_current(draft):
            question = agents.reread(self.trials[-1], connection).follow_up(query, inputs)
        else:
            if self.trials or not conversation or not _is_set_up_for(conversation, connection, query, inputs):
                conversation = self._new_conversation(connection, query, inputs)
            question = conversation.question = replace(conversation.question, query=query, inputs=inputs)
        conversation.follow(connection, agent_id=draft.agent_id, keys=keys)
        # The pattern is applied as a turn is drawn, so that a change to it shows at once.
        unmarked = connection.model_copy(update={"tool_error": None})

        def ask() -> Future[agents.AgentTrial]:
            asked = replace(question, variables=conversation.variables, attachments=attached)
            return agents.start_trial(unmarked, asked, agent_id=draft.agent_id, keys=keys)

        conversation.trials.pop("state", None)
        self._queue.append(("ask", ask))
        self.sent_as, self.tried = _fingerprint(draft), None

    def try_hook(self, draft: Draft, name: agents.HookName) -> None:
        """Send a hook within the open conversation. Setup, or a hook with no conversation to act on, starts one."""
        connection, keys = draft.connection(strict=False), draft.required_keys()
        for hook in connection.hooks.keys() & {"setup", name}:
            agents.check_hook(connection, hook)
        conversation = self.open_conversation(connection)
        if name == "setup" or not conversation:
            query = draft.form.get("_message", "").strip() or _("Hello")
            conversation = self._new_conversation(connection, query, typed_inputs(draft))
        conversation.follow(connection, agent_id=draft.agent_id, keys=keys)
        if name != "setup":
            self._queue.append((name, lambda: conversation.start(name)))
        self.tried = name

    def advance(self, draft: Draft) -> bool:
        """Take the outcome of a call that has ended, and start the next. Say whether the form must be drawn again."""
        call, has_ended = self.call, False
        if call and call.done():
            self.call, has_ended = None, True
            self._receive(draft, call.result())
        if not self.call and self._queue:
            step, start = self._queue.pop(0)
            self._begin(step, start())
        return has_ended

    def follow(self, draft: Draft) -> None:
        """Read the replies again as the form now says, and take its teardown if that is for the same service."""
        connection = draft.valid_connection(strict=False)
        if connection and self.is_current(draft):
            self.trials = [agents.reread(trial, connection) for trial in self.trials]
        if not connection or not (conversation := self.open_conversation(connection)):
            return
        if self.trials:
            last = self.trials[-1]
            conversation.question = last.follow_up(last.question.query, last.question.inputs)
        conversation.reread(connection)
        was, now = conversation.connection and conversation.connection.teardown, connection.teardown
        written = hash((connection.model_dump_json(), *sorted(draft.keys.items())))
        if now and written != self._followed and (not was or origin(was.url) == origin(now.url)):
            conversation.follow(connection, agent_id=draft.agent_id, keys=draft.keys)
            self._followed = written

    def _new_conversation(
        self, connection: agents.Connection, query: str, inputs: dict[str, str]
    ) -> agents.TrialConversation:
        self.restart()
        conversation = self.conversation = agents.TrialConversation(
            Question(query, session=str(uuid4()), inputs=inputs)
        )
        if connection.setup:
            self._queue.append(("setup", lambda: conversation.start("setup")))
        return conversation

    def _begin(self, step: Step, call: Future[Any]) -> None:
        self.step, self.call, self.called_at = step, call, time.monotonic()

    def _receive(self, draft: Draft, outcome: Any) -> None:
        if self.step == "ask":
            self._receive_turn(draft, outcome)
        elif self.step == "end":
            self.ended = outcome
        elif outcome.error:
            self._queue = []

    def _receive_turn(self, draft: Draft, trial: agents.AgentTrial) -> None:
        self.trials.append(trial)
        if trial.frames and draft.form.get("_message", "").strip() == trial.question.query:
            draft.set(_message="")
        if trial.frames and from_cell(draft.form.get("_attachments")) == trial.question.attachments:
            draft.set(_attachments="")
        connection = draft.valid_connection()
        if connection is None or connection.preset != "http" or self.sent_as != _fingerprint(draft):
            return
        output = connection.output
        if not output.answer and (trial.error or not self.has_guessed):
            output = agents.suggested(trial, connection)
            self.has_guessed = agents.is_good_reply(trial)
        else:
            output = output.model_copy(update={"pieces": agents.settled_pieces(trial, output)})
        draft.change(connection, connection.model_copy(update={"output": output}))
        self.sent_as = _fingerprint(draft)


def chat_of(draft: Draft) -> Chat:
    chat: Chat = st.session_state.setdefault(f"debug:{draft.form.name}", Chat(draft.form.key("chat")))
    if chat.form_key != draft.form.key("chat"):
        chat.form_key = draft.form.key("chat")
        _reset(chat)
    if chat.sent_as is None:
        chat.sent_as = _fingerprint(draft)
    return chat


def forget(draft: Draft) -> None:
    _reset(chat_of(draft))


def typed_inputs(draft: Draft) -> dict[str, str]:
    return {name: draft.form.get(f"_input.{name}", "") for name in draft.inputs}


@contextmanager
def kept_through_save(draft: Draft) -> Iterator[None]:
    """Keep a saved agent's chat, with what was typed into it, while the form is cleared inside this block.

    A new agent's form goes with its chat, so its conversation is torn down.
    """
    chat = chat_of(draft)
    is_current = chat.sent_as == _fingerprint(draft)
    typed = {
        name: draft.form.get(name, "")
        for name in ("_message", "_attachments", *(f"_input.{name}" for name in draft.inputs))
    }
    yield
    if draft.base:
        draft.set(**typed)
        chat.form_key = draft.form.key("chat")
        if is_current:
            # The keys are stored now, so the next run has another fingerprint for the same request.
            chat.sent_as = None
        return
    chat.restart()
    call, chat.call = chat.call, None
    if call and (teardown := call.result()) and teardown.error:
        failed = _("Debug's conversation wasn't torn down. {problem}", problem=teardown.error.message)
        refusals.toast_next(failed, icon=":material/error:")


def _reset(chat: Chat) -> None:
    chat.restart()
    chat.sent_as, chat.has_guessed = None, False


def _fingerprint(draft: Draft) -> int:
    """Hash all that decides what the agent is sent."""
    connection = draft.valid_connection()
    request = connection and (connection.model_dump_json(exclude=_NOT_SENT), bool(connection.output.session))
    return hash((request, *sorted(draft.keys.items())))


def _setting(connection: agents.Connection) -> object:
    """Return what decides where and how a conversation is set up."""
    setup = connection.setup and agents.lift_keys(connection)[0].setup
    return origin(connection.url), setup and setup.model_dump(exclude={"output"})


def _is_set_up_for(
    conversation: agents.TrialConversation, connection: agents.Connection, query: str, inputs: dict[str, str]
) -> bool:
    """Say whether a setup that was tried by itself can serve this first turn."""
    setup, question = conversation.trials.get("setup"), conversation.question
    if not setup or setup.error or not connection.setup or question.inputs != inputs:
        return False
    return question.query == query or {"query", "input", "messages"}.isdisjoint(connection.setup.variables)
