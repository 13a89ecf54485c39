"""A task's calls to judges and the simulated user: each is stored as it returns, and found again by what was asked."""

import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from core.llm import Endpoint, Reply
from core.tasks.run.shared_replies import SharedReplies
from core.tasks.run.work import RunKey

#: Fields of a request that change how a reply travels, not what it says.
_DELIVERY = ("stream", "stream_options")


@dataclass(frozen=True)
class JudgeCall:
    place: int
    #: As in JudgeCallRow.
    evaluator: int | None
    question: str
    reply: Reply


class Ledger(Protocol):
    async def before_call(self) -> None: ...
    def add_call(self, call: JudgeCall) -> None: ...


def scope_of(endpoint: Endpoint, run: RunKey | None = None, rerun: int = 0) -> list[Any]:
    """Return what a question is besides its prompt and parameters. For a judge, that is the model alone.

    A simulated user's belongs to its `run`, and `rerun` counts that run's earlier results: no two play alike.
    """
    extra = {name: value for name, value in endpoint.extra.items() if name not in _DELIVERY}
    own = [] if run is None else [run.repeat, [run.variant], *[rerun] * bool(rerun)]
    return [endpoint.url, endpoint.model, extra, *own]


class EarlierCalls:
    """Stored replies, by a hash of what was asked."""

    def __init__(
        self, scope: Sequence[Any], stored: Mapping[str, Sequence[Reply]] | None, counted: set[str] | None = None
    ) -> None:
        self._scope, self._stored, self._counted = scope, stored or {}, set() if counted is None else counted

    def replies(self, asked: Mapping[str, Any]) -> Sequence[Reply]:
        return self._stored.get(self._question(asked), ()) if self._stored else ()

    def is_new(self, asked: Mapping[str, Any]) -> bool:
        before = len(self._counted)
        self._counted.add(self._question(asked))
        return len(self._counted) > before

    def _question(self, asked: Mapping[str, Any]) -> str:
        return hashlib.sha256(json.dumps([self._scope, asked], sort_keys=True).encode()).hexdigest()[:32]


class RunCalls(EarlierCalls):
    """The replies about one case while a task runs, when new calls are made and stored too."""

    def __init__(
        self,
        ledger: Ledger,
        evaluator: int | None,
        place: int,
        scope: Sequence[Any],
        stored: Mapping[str, Sequence[Reply]] | None,
        shared: SharedReplies | None = None,
    ) -> None:
        super().__init__(scope, stored)
        self._ledger, self._evaluator, self._place, self._shared = ledger, evaluator, place, shared
        #: Whether the endpoint has answered, which a stored reply doesn't show.
        self.answered = False

    @asynccontextmanager
    async def alone(self, *asked: Mapping[str, Any]) -> AsyncIterator[None]:
        if self._shared is None:
            yield
            return
        questions = [*map(self._question, asked)]
        async with self._shared.lock(questions[0]):
            if found := await self._shared.find(questions):
                self._stored = {**self._stored, **found}
            yield

    async def make(self, asked: Mapping[str, Any], call: Callable[[], Awaitable[Reply]]) -> Reply:
        await self._ledger.before_call()
        reply, question = await call(), self._question(asked)
        self.answered = True
        self._ledger.add_call(JudgeCall(self._place, self._evaluator, question, reply))
        if self._shared:
            self._shared.keep(question, reply)
        return reply
