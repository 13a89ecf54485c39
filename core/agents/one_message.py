"""A whole conversation of one message with a stored agent, from its setup hook to its teardown."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from uuid import uuid4

from core.access import requires
from core.agents.hook_trial import HookTrial, TrialConversation
from core.agents.stored import AgentVersion
from core.agents.trial import AgentTrial, try_agent
from core.answers import Question
from core.caller import Role
from core.errors import AssayError, suggesting
from core.translations import msg


@dataclass(frozen=True)
class MessageTrial:
    #: None if setup failed, so that the message wasn't sent.
    turn: AgentTrial | None
    #: In the order in which they were sent.
    hooks: list[HookTrial]


@requires(Role.ADMIN)
def try_message(agent: AgentVersion, query: str, inputs: Mapping[str, str]) -> MessageTrial:
    """Send one message and wait. An input field that is left out is blank. Teardown runs however it ends."""
    connection, turn = agent.connection, None
    for name in sorted(inputs.keys() - {*connection.inputs}):
        unknown = msg("The agent has no input field “{name}”.", name=name)
        raise AssayError("unknown_input", suggesting(unknown, name, connection.inputs))
    question = Question(query, session=str(uuid4()), inputs={name: inputs.get(name, "") for name in connection.inputs})
    conversation = TrialConversation(question)
    conversation.follow(connection, agent_id=agent.agent_id)
    try:
        if not (connection.setup and conversation.start("setup").result().error):
            turn = try_agent(connection, replace(question, variables=conversation.variables), agent_id=agent.agent_id)
            conversation.question = turn.follow_up(query, question.inputs)
            if connection.state and turn.answer:
                conversation.start("state").result()
    finally:
        conversation.end().result()
    return MessageTrial(turn, list(conversation.trials.values()))
