"""One run of a conversation within a shard: it takes what is stored, and pays only for the rest."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any
from uuid import uuid4

from core.answers import Answer, EarlierTurn, Question
from core.conversations import Case, Target
from core.errors import AssayError
from core.llm import Stopped
from core.store.tables.results import SIMULATED_USER
from core.tasks.plan import Plan
from core.tasks.run.breakers import Breakers, HeldFailure, watched
from core.tasks.run.calls import RunCalls, scope_of
from core.tasks.run.clients import Clients
from core.tasks.run.work import Conversation, PlayedTurn, Result, RunKey
from core.tasks.run.writer import Writer
from core.tasks.serial import exclusive
from core.tasks.simulated_user import Said, SimulatedUser


class ConversationRun(Target):
    """Stands between the driver and a variant's target, and in a scenario between the driver and the user too."""

    def __init__(
        self, plan: Plan, clients: Clients, writer: Writer, breakers: Breakers, conversation: Conversation, key: RunKey
    ) -> None:
        self._plan, self._clients, self._writer, self._breakers = plan, clients, writer, breakers
        self._conversation, self._key, self._variant = conversation, key, key.variant
        self._connection = plan.variants[key.variant].connection
        found = (conversation.stored.get(key._replace(place=case.place)) for case in conversation.cases)
        self._stored = {result.case.place: result for result in found if result}
        self._played = conversation.played.get(key, [])
        self.failure = HeldFailure()

    async def results(self) -> AsyncGenerator[Result, None]:
        """Yield a result for each case, in turn order. Those that have no id yet are the caller's to store."""
        cases, key = self._conversation.cases, self._key
        if len(self._stored) == len(cases):
            for result in self._stored.values():
                yield result
            return
        async with exclusive(self._plan, self._variant):
            if self._clients.stop.is_set():
                raise Stopped
            self._restart_if_held()
            session, player = str(uuid4()), self._player()
            async with aclosing(self._clients.hold(key.variant, cases, session, player, key.repeat, self)) as turns:
                async for turn in turns:
                    place = turn.case.place
                    yield self._stored.get(place) or Result(
                        turn,
                        key.variant,
                        key.repeat,
                        session if self._connection else None,
                        judge_replies=self._conversation.judge_replies.get(place),
                        is_last=place == cases[-1].place,
                    )

    async def ask(self, question: Question) -> Answer:
        number = len(question.history)
        if number < len(self._played):
            return self._played[number].answer
        if not self._plan.user and (result := self._stored.get(self._conversation.cases[number].place)):
            if isinstance(result.outcome, AssayError):
                raise result.outcome
            return result.outcome
        if self._connection is None:
            return await self._target.ask(question)
        answer = await self.failure.call(self._breakers.agents[self._variant], partial(self._paid, question))
        if self._plan.user:
            self._writer.add_turn(PlayedTurn(self._key, number + 1, question.query, self.done, answer))
        return answer

    async def set_up(self, question: Question) -> Mapping[str, Any]:
        if not (self._connection and self._connection.setup):
            return {}
        self._writer.check_budget()
        return await self.failure.call(self._breakers.setup[self._variant], partial(self._target.set_up, question))

    async def read_state(self, question: Question) -> Any:
        if not (self._connection and self._connection.state):
            return None
        return await watched(self._breakers.state[self._variant], self._target.read_state(question))

    async def tear_down(self, question: Question) -> None:
        if self._connection and self._connection.teardown:
            await watched(self._breakers.teardown[self._variant], self._target.tear_down(question))

    @property
    def _target(self) -> Target:
        return self._clients.targets[self._variant]

    @property
    def done(self) -> bool:
        return self._user.done

    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        self._calls.answered = False
        ask = partial(self._user.next_case, history)
        if self._user.is_finished(history):
            return await ask()
        return await self.failure.call(self._breakers.user, ask, lambda: self._calls.answered)

    def _player(self) -> "ConversationRun | None":
        if (user := self._plan.user) is None:
            return None
        conversation, key = self._conversation, self._key
        replies, earlier = conversation.judge_replies.get(key.place), conversation.superseded[key]
        scope = scope_of(user.model.endpoint, key, earlier)
        self._calls = RunCalls(self._writer, SIMULATED_USER, key.place, scope, replies)
        said = [Said(turn.query, turn.done) for turn in self._played]
        self._user = SimulatedUser(user, conversation.cases[0], self._clients.user_chat, self._calls, said)
        return self

    def _restart_if_held(self) -> None:
        """Supersede what is stored of an interrupted conversation, if the agent's side of it is gone."""
        if (self._stored or self._played) and self._plan.variants[self._variant].holds_session:
            self._writer.supersede(list(self._stored.values()), self._played)
            self._stored, self._played = {}, []

    async def _paid(self, question: Question) -> Answer:
        self._writer.check_budget()
        return await self._target.ask(question)
