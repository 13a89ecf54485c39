"""Trying a connection out, saved or not."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from core import loop
from core.access import requires
from core.agents import stored
from core.agents.card import Card
from core.agents.client import AgentClient
from core.agents.connection import Connection
from core.agents.keys import lift_keys
from core.agents.outputs import Outputs
from core.agents.response import Reader, Reading
from core.agents.tokens import SetupTokens
from core.answers import Answer, Question
from core.caller import Role
from core.conversations import Case, Script, converse
from core.errors import AssayError
from core.llm import Access, CallError, Fault
from core.llm.frames import Frame
from core.llm.masks import MASK, SHORTEST_REAL_KEY, KeyMasker, shortened
from core.translations import msg


@dataclass(frozen=True)
class AgentTrial:
    """One turn: an answer or an error, with all that came back. Keys are masked throughout."""

    question: Question
    output: Outputs
    answer: Answer | None
    error: CallError | None
    exchange: dict[str, Any]
    frames: list[Frame]
    #: As it was sent.
    connection: Connection | None = None

    @property
    def headers(self) -> dict[str, str]:
        """Return the reply's headers, without those that are masked."""
        return {
            name: text for name, text in self.exchange.get("reply", {}).get("headers", {}).items() if MASK not in text
        }

    def follow_up(self, query: str, inputs: Mapping[str, str | None]) -> Question:
        """Make the next turn's question. After an error it takes this one's place."""
        return replace(
            self.question.answered(self.answer) if self.answer else self.question, query=query, inputs=inputs
        )


def try_agent(
    connection: Connection, question: Question, *, agent_id: int | None = None, keys: Mapping[str, str] | None = None
) -> AgentTrial:
    """Ask one question and wait for the outcome. `keys` were just typed, and go before the agent's stored ones."""
    return start_trial(connection, question, agent_id=agent_id, keys=keys).result()


@requires(Role.ADMIN)
def start_trial(
    connection: Connection, question: Question, *, agent_id: int | None = None, keys: Mapping[str, str] | None = None
) -> Future[AgentTrial]:
    """Start asking one question, without waiting. Cancelling the future ends the call."""
    connection, access = _prepared(connection, agent_id, keys)
    connection.check_carries(question.attachments)
    secrets = (*access.keys.values(), *SetupTokens(connection).among(question.variables))
    masker, frames = KeyMasker(secrets, SHORTEST_REAL_KEY), list[Frame]()

    def masked() -> list[Frame]:
        return [frame._replace(data=masker.value(frame.data), text=masker.text(frame.text)) for frame in frames]

    async def ask() -> AgentTrial:
        async with AgentClient(connection, access, watch=frames.append) as client:
            case = Case(question.query, None, {}, attachments=tuple(question.attachments))
            [turn] = [each async for each in converse(Script([case]), client, question)]
        if isinstance(turn.outcome, AssayError) and not isinstance(turn.outcome, CallError):
            raise turn.outcome
        answer, error = turn.answer, turn.outcome if isinstance(turn.outcome, CallError) else None
        exchange = (answer.exchange if answer else error and error.exchange) or {}
        return AgentTrial(
            question, connection.output, answer, error, exchange, await asyncio.to_thread(masked), connection
        )

    return loop.submit(ask())


def reread(trial: AgentTrial, connection: Connection) -> AgentTrial:
    """Read the same reply again with other output fields. Nothing is sent."""
    unread = trial.error is not None and (trial.error.kind in (Fault.connection, Fault.timeout) or not trial.frames)
    if unread or trial.output == connection.output or connection.service.is_function:
        return trial
    raw = trial.exchange["reply"]["body"]
    reading = Reading(Reader(connection, KeyMasker(())), trial.question, lambda text: shortened(text or raw, 450))
    try:
        reading.headers(trial.headers)
        for frame in trial.frames:
            reading.feed(frame)
        answer = reading.answer()
    except CallError as error:
        return replace(trial, output=connection.output, answer=None, error=error)
    earlier = trial.answer or Answer(output="", latency_ms=trial.frames[-1].ms if trial.frames else None)
    kept = {"latency_ms": earlier.latency_ms, "server_session": answer.server_session or earlier.server_session}
    return replace(trial, output=connection.output, answer=answer.model_copy(update=kept), error=None)


@requires(Role.ADMIN)
def read_card(connection: Connection, *, agent_id: int | None = None, keys: Mapping[str, str] | None = None) -> Card:
    """Fetch the A2A card under the connection's URL, or else at the root of its host."""
    connection, access = _prepared(connection, agent_id, keys)

    async def fetch(url: str) -> Card:
        at_url = Connection(preset="a2a", url=url, headers=connection.headers, timeout=30)
        async with AgentClient(at_url, access, watch=lambda _frame: None) as client:
            return await client.card()

    for url in dict.fromkeys((connection.url, "/".join(connection.url.split("/")[:3]))):
        try:
            return loop.run(fetch(url))
        except CallError as error:
            problem = error
    raise CallError(problem.kind, msg("No agent card could be read. {problem}", problem=problem.message))


def with_access(given: Connection, agent_id: int | None, keys: Mapping[str, str] | None) -> tuple[Connection, Access]:
    """Return the connection without literal keys, and its access with those and the keys that were just typed."""
    connection, lifted = lift_keys(given)
    access = stored.access(agent_id, connection)
    return connection, replace(access, keys={**access.keys, **(keys or {}), **lifted})


def _prepared(given: Connection, agent_id: int | None, keys: Mapping[str, str] | None) -> tuple[Connection, Access]:
    stored.check(given)
    return with_access(given, agent_id, keys)
