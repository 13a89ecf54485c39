"""A task's calls to judges and the simulated user: each is stored as it returns, and found again by what was asked."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from core.llm import Endpoint, Reply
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


class EarlierCalls:
    """The stored replies about one result, or one pair of results.

    A question is the model's address and name, the parameters and the prompt. It belongs to its case, variant and
    repeat: each of those is judged for itself, even where two of them gave the same output.
    """

    def __init__(
        self, endpoint: Endpoint, about: Sequence[RunKey], stored: Mapping[str, Sequence[Reply]] | None, rerun: int = 0
    ) -> None:
        """`rerun` counts a scenario's earlier results: one that is run again must not be played the same way."""
        self._place, self._stored = about[0].place, stored
        extra = {name: value for name, value in endpoint.extra.items() if name not in _DELIVERY}
        self._scope = [endpoint.url, endpoint.model, extra, about[0].repeat, [key.variant for key in about]]
        self._scope += [rerun] if rerun else []

    def replies(self, asked: Mapping[str, Any]) -> Sequence[Reply]:
        return self._stored.get(self._question(asked), ()) if self._stored else ()

    def _question(self, asked: Mapping[str, Any]) -> str:
        return hashlib.sha256(json.dumps([self._scope, asked], sort_keys=True).encode()).hexdigest()[:32]


class RunCalls(EarlierCalls):
    """The stored replies while a task runs, when new calls are made and stored too."""

    def __init__(
        self,
        ledger: Ledger,
        evaluator: int | None,
        endpoint: Endpoint,
        about: Sequence[RunKey],
        stored: Mapping[str, Sequence[Reply]] | None,
        rerun: int = 0,
    ) -> None:
        super().__init__(endpoint, about, stored, rerun)
        self._ledger, self._evaluator = ledger, evaluator
        #: Whether the endpoint has answered, which a stored reply doesn't show.
        self.answered = False

    async def make(self, asked: Mapping[str, Any], call: Callable[[], Awaitable[Reply]]) -> Reply:
        await self._ledger.before_call()
        reply = await call()
        self.answered = True
        self._ledger.add_call(JudgeCall(self._place, self._evaluator, self._question(asked), reply))
        return reply
