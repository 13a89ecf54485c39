"""The agents, evaluators, pairwise judge and simulated user of one plan, ready to be called."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Self

from core.conversations import Case, Target, Turn, hold
from core.conversations.lifecycle import Player
from core.errors import NotFound
from core.evaluators import PairJudge, Scorer
from core.llm import ChatClient
from core.tasks.keys import Keyring
from core.tasks.plan import Plan, PlannedEvaluator, PlannedModel
from core.tasks.reuse import EarlierOutputs
from core.tasks.variants import shard_access


class Clients:
    def __init__(self, plan: Plan, keyring: Keyring, stop: asyncio.Event | None = None, shards: int = 1) -> None:
        """Build the clients. This reads the current keys and limits from the database, so call it off the loop."""
        #: Once it is set, no new call is sent.
        self.stop = stop or asyncio.Event()
        self._chats: list[ChatClient] = []

        def chat(model: PlannedModel) -> ChatClient:
            access = shard_access(lambda: keyring.model_access(model), shards)
            self._chats.append(ChatClient(model.endpoint, access, self.stop))
            return self._chats[-1]

        def scorer(each: PlannedEvaluator) -> Scorer:
            access = shard_access(lambda: keyring.service_access(each), shards)
            return Scorer(
                each.spec, each.mapping, chat(each.model) if each.model else None, access=access, stop=self.stop
            )

        self._earlier = {index: EarlierOutputs(plan, variant) for index, variant in plan.reused.items()}
        self.targets = {
            index: variant.target(keyring.keys, self.stop, shards)
            for index, variant in enumerate(plan.variants)
            if index not in self._earlier
        }
        self.scorers = {index: scorer(each) for index, each in plan.scorers.items()}
        pairwise = plan.pairwise
        self.pair_judge = (
            PairJudge(pairwise.spec, pairwise.mapping, chat(pairwise.model), skips_equal=True) if pairwise else None
        )
        #: None too if its model has been deleted, when a re-scoring's check has only the stored replies.
        self.user_chat: ChatClient | None = None
        if plan.user:
            with suppress(NotFound):
                keyring.model_access(plan.user.model)
                self.user_chat = chat(plan.user.model)

    def hold(
        self,
        variant: int,
        cases: Sequence[Case],
        session: str,
        player: Player | None,
        repeat: int = 1,
        through: Target | None = None,
    ) -> AsyncGenerator[Turn, None]:
        """Hold a conversation with a variant, or read the one that an earlier task held."""
        if earlier := self._earlier.get(variant):
            return earlier.turns(cases, repeat)
        return hold(cases, through or self.targets[variant], session, player)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            clients: list[AbstractAsyncContextManager[object]] = [
                *self._chats,
                *self.targets.values(),
                *self.scorers.values(),
            ]
            for client in clients:
                await stack.enter_async_context(client)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._stack.aclose()
