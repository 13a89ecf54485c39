"""An agent or a hook that is a Python function: what it is sent, and how its reply is read."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from assay.host.functions import OF_AN_AGENT
from core import attachments
from core.agents.connection import Connection
from core.agents.request import chat_history
from core.agents.variables import is_free
from core.answers import Answer, Question
from core.errors import AssayError, from_validation
from core.llm import CallError, Fault
from core.translations import msg


def settings_of(connection: Connection) -> dict[str, Any]:
    named = {"model": connection.model, "prompt": connection.prompt}
    return {name: value for name, value in named.items() if value is not None} | connection.parameters


def values_for(question: Question, settings: Mapping[str, Any]) -> dict[str, Any]:
    sent = partial(attachments.sent, with_text=True)
    return {
        "query": question.query,
        "history": chat_history(question, sent),
        **({"attachments": list(map(sent, question.attachments))} if question.attachments else {}),
        "session": question.session,
        "row": dict(question.row),
        "variables": {**question.inputs, **question.variables},
        "settings": dict(settings),
    }


def answer_in(reply: Mapping[str, Any], exchange: dict[str, Any]) -> Answer:
    own = {key: value for key, value in reply.items() if key not in ("state", "server_session")}
    try:
        answer = Answer.model_validate(own | {"exchange": exchange})
    except ValidationError as error:
        raise CallError(Fault.exception, from_validation(error, "").message, exchange) from None
    return answer.model_copy(update={"tokens": answer.total_tokens})


def with_function_inputs(connection: Connection, mapped: Collection[str]) -> Connection:
    """Make input fields of the parameters that a column must fill, so that a wrong name is found before any call."""
    if not (function := connection.python):
        return connection
    for name in (name for name in settings_of(connection) if not function.takes(name)):
        unused = msg("The function has no parameter “{name}” for the task to set.", name=name)
        raise AssayError("not_overridable", unused)
    known = {*OF_AN_AGENT, function.first, *connection.setup_outputs, *settings_of(connection)}
    # What such a setup returns is known only once it has run.
    open_ended = connection.setup and connection.setup.python and not connection.setup.output
    wanted = [name for name in function.required if name not in known and not open_ended]
    names = dict.fromkeys([*connection.inputs, *wanted, *filter(function.takes, mapped)])
    return connection.model_copy(update={"inputs": tuple(filter(is_free, names))})
