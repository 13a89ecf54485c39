"""The interfaces through which a judge finds replies that were paid for, and stores new ones."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from core.llm import Reply


@dataclass(frozen=True)
class Exchange:
    """One call to a judge."""

    prompt: str
    reply: str
    tokens_in: int | None
    tokens_out: int | None


class StoredCalls(Protocol):
    """Where a task finds the replies that it has paid for. `asked` is the arguments of `ChatClient.chat`."""

    def replies(self, asked: Mapping[str, Any]) -> Sequence[Reply]: ...

    def is_new(self, asked: Mapping[str, Any]) -> bool:
        """Say whether this question is counted for the first time. One that comes again takes no call."""


class PaidCalls(StoredCalls, Protocol):
    def alone(self, *asked: Mapping[str, Any]) -> AbstractAsyncContextManager[None]:
        """Wait for any other score that is asking the first of these. Inside, `replies` has all the task's to them."""

    async def make(self, asked: Mapping[str, Any], call: Callable[[], Awaitable[Reply]]) -> Reply:
        """Make the call, and store its reply."""
