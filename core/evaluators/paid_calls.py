"""The interfaces through which a judge finds replies that were paid for, and stores new ones."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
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


class PaidCalls(StoredCalls, Protocol):
    async def make(self, asked: Mapping[str, Any], call: Callable[[], Awaitable[Reply]]) -> Reply:
        """Make the call, and store its reply."""
