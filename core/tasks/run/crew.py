"""The agents, evaluators and pairwise judge of one plan, ready to be called."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self, TypeVar

from core.agents import AgentClient
from core.answers import Answer, EarlierTurn, Question
from core.errors import AssayError, NotFound
from core.evaluators import PairJudge, Scorer, Subject
from core.llm import Access, ChatClient
from core.tasks.keys import Keyring
from core.tasks.plan import Plan, PlannedModel
from core.tasks.selection import Case
from core.translations import msg

T = TypeVar("T")

#: The kinds of a result's error, beside the faults of a call.
BLANK = "blank"
EARLIER_TURN = "earlier_turn"
ERROR_NAMES = {BLANK: msg("No output in the column"), EARLIER_TURN: msg("An earlier turn failed")}


class Crew:
    def __init__(self, plan: Plan, keyring: Keyring, stop: asyncio.Event | None = None, shards: int = 1) -> None:
        """Reads today's keys and limits from the database, so make it off the loop."""
        self._plan, self._stack = plan, AsyncExitStack()
        self._agent_access = {i: _access(keyring.agent_access, v) for i, v in enumerate(plan.variants) if v.connection}
        self._judge_access = {i: _access(keyring.model_access, e.model) for i, e in plan.scoring.items() if e.model}
        self._pair_access = _access(keyring.model_access, plan.pairwise.model) if plan.pairwise else Access()
        self._shards = shards
        self._agents: dict[int, AgentClient] = {}
        self.scorers: dict[int, Scorer] = {}
        self.pair_judge: PairJudge | None = None
        #: Once it is set, no new call is sent.
        self.stop = stop or asyncio.Event()

    async def __aenter__(self) -> Self:
        plan = self._plan
        async with AsyncExitStack() as stack:

            async def chat(model: PlannedModel, access: Access) -> ChatClient:
                return await stack.enter_async_context(ChatClient(model.endpoint, self._share(access), self.stop))

            for index, variant in enumerate(plan.variants):
                if variant.connection:
                    client = AgentClient(variant.connection, self._share(self._agent_access[index]), self.stop)
                    self._agents[index] = await stack.enter_async_context(client)
            for index, each in plan.scoring.items():
                judge = await chat(each.model, self._judge_access[index]) if each.model else None
                self.scorers[index] = await stack.enter_async_context(Scorer(each.spec, each.mapping, judge))
            if pairwise := plan.pairwise:
                judge = await chat(pairwise.model, self._pair_access)
                self.pair_judge = PairJudge(pairwise.spec, pairwise.mapping, judge)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._stack.aclose()

    def _share(self, access: Access) -> Access:
        """Each process has a limiter of its own, so a task's shards divide the rates between them."""
        rates = (access.requests_per_minute, access.tokens_per_minute)
        requests, tokens = (rate and max(1, rate // self._shards) for rate in rates)
        return replace(access, requests_per_minute=requests, tokens_per_minute=tokens)

    async def ask(
        self, variant: int, case: Case, history: Sequence[EarlierTurn], session: str, last: Answer | None
    ) -> Answer:
        inputs = {field: case.value(header) for field, header in self._plan.variants[variant].inputs.items()}
        question = Question(case.query, history, session, last.server_session if last else None, inputs)
        return await self._agents[variant].ask(question)


def _access(look_up: Callable[[T], Access], callee: T) -> Access:
    """Stored outputs can be scored after an agent or model is deleted, as long as it needs no call."""
    try:
        return look_up(callee)
    except NotFound:
        return Access()


def recorded(case: Case, column: str) -> Answer | AssayError:
    if (output := case.columns[column]) is None:
        return AssayError(BLANK, msg("The column “{name}” is blank for this case.", name=column))
    return Answer(output=output)


def earlier_turn_failed() -> AssayError:
    return AssayError(EARLIER_TURN, msg("Not asked, because an earlier turn of this conversation failed."))


def subject_of(case: Case, history: Sequence[EarlierTurn], answer: Answer) -> Subject:
    return Subject(case.query, case.reference, case.columns, history, answer)
