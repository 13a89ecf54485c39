"""Says whether a turn in Debug carried what the turn before it returned."""

from dataclasses import dataclass

from core.agents.request import Sender
from core.agents.suggestions import is_good_reply, session_ids
from core.agents.tokens import SetupTokens
from core.agents.trial import AgentTrial
from core.llm import Fault
from core.text import shortened
from core.translations import Message, msg


@dataclass(frozen=True)
class Carried:
    #: Whether the agent had a way to know the earlier turn.
    is_linked: bool
    message: Message


def may_refuse_session(trial: AgentTrial) -> bool:
    """Say whether a first turn may have been refused for its session id, or for having none."""
    has_choice = trial.connection and not trial.connection.service.rules and "session" in trial.connection.variables
    is_refusal = trial.error and "reply" in trial.exchange and trial.error.kind in (Fault.request, Fault.reply)
    return bool(has_choice and is_refusal and not trial.question.history and not is_good_reply(trial))


def carried(earlier: AgentTrial, later: AgentTrial) -> Carried | None:
    """Describe what the later turn's request held of the earlier turn. Return None if it wasn't sent."""
    if later.connection is None or earlier.answer is None or not later.exchange:
        return None
    connection, turn = later.connection, len(later.question.history)
    sent = Sender(connection, {}).session(later.question)
    # An id counts even where the form doesn't read it, since that is the mistake to show.
    unread = [] if connection.service.rules else [field.sample for field in session_ids(earlier)]
    returned = [str(each) for each in (earlier.answer.server_session, *unread) if each is not None]
    if sent is not None and str(sent) in returned:
        text = msg("It carried the session id that turn {n} returned: {id}", n=turn, id=shortened(str(sent), 60))
        return Carried(True, text)
    if connection.resends_history:
        return Carried(True, msg("It carried the earlier turns."))
    tokens, variables = SetupTokens(connection).among(later.question.variables), later.question.variables
    if ids := [name for name in connection.sent_variables if name in variables and variables[name] not in tokens]:
        return Carried(True, msg("It carried what setup returned: {names}", names=", ".join(ids)))
    if returned:
        missed = msg(
            "It didn't carry the session id that turn {n} returned ({id}), so the agent may have started afresh.",
            n=turn,
            id=shortened(returned[0], 60),
        )
        return Carried(False, missed)
    if sent is not None and earlier.connection and sent != Sender(earlier.connection, {}).session(earlier.question):
        return Carried(False, msg("Turn {n} was sent without this session id. Start a new conversation.", n=turn))
    if sent is not None:
        return Carried(True, msg("It carried Assay's own session id. Turn {n} returned none.", n=turn))
    return Carried(False, msg("It carried no session id and no earlier turns, so the agent can't know what was said."))
