"""Many calls to one model from a job's thread, which stores each outcome as it arrives."""

from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from sqlmodel import Session

from core import jobs, loop
from core.jobs.tokens import Tokens, add_tokens
from core.llm import Access, CallError, ChatClient, Endpoint, Fault, Reply
from core.store.database import writing

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_FAILURES_IN_A_ROW = 5


class CountingClient(ChatClient):
    """A client that counts the tokens of every reply, usable or not, towards its job."""

    def __init__(self, job_id: int, endpoint: Endpoint, access: Access) -> None:
        super().__init__(endpoint, access)
        self._job_id, self._unstored = job_id, deque[Tokens]()

    async def chat(self, *arguments: Any, **options: Any) -> Reply:
        reply = await super().chat(*arguments, **options)
        self._unstored.append(Tokens.of_call(reply.tokens))
        return reply

    def store_tokens(self, session: Session) -> None:
        # The loop's thread may append meanwhile.
        counts = [self._unstored.popleft() for _ in range(len(self._unstored))]
        add_tokens(session, self._job_id, sum(counts, Tokens()))


@contextmanager
def connected(job: jobs.Running, endpoint: Endpoint, access: Access) -> Iterator[CountingClient]:
    chat = loop.run(CountingClient(job.id, endpoint, access).__aenter__())
    try:
        yield chat
    finally:
        loop.run(chat.__aexit__())
        with writing() as session:
            chat.store_tokens(session)


def outcomes(
    job: jobs.Running, items: Iterable[Item], call: Callable[[Item], Coroutine[Any, Any, Outcome]], at_once: int
) -> Iterator[tuple[Item, Outcome | CallError]]:
    """In the order in which they end. A call that fails alone gives its error; a model that is down ends the job."""
    waiting, failures = iter(items), 0
    flying: dict[Future[Outcome], Item] = {}
    try:
        while True:
            job.check()
            for item in islice(waiting, at_once - len(flying)):
                flying[loop.submit(call(item))] = item
            if not flying:
                return
            for ended in wait(flying, timeout=0.2, return_when=FIRST_COMPLETED).done:
                outcome: Outcome | CallError
                try:
                    outcome, failures = ended.result(), 0
                except CallError as error:
                    outcome, failures = error, failures + 1
                    if error.kind.lasting or error.kind is Fault.unreachable or failures >= _MOST_FAILURES_IN_A_ROW:
                        raise
                yield flying.pop(ended), outcome
    finally:
        for unwanted in flying:
            unwanted.cancel()
