"""Makes a job's calls to one model, many at once, storing each as it ends and counting their tokens."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

from sqlmodel import Session

from core import jobs, loop
from core.jobs.tokens import Tokens, add_tokens
from core.llm import Access, CallError, ChatClient, Endpoint, Reply
from core.llm.breaker import Breaker
from core.llm.runner import running
from core.store.database import writing

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class ModelCalls(ChatClient):
    """A client for a job's thread, which enters it with a plain `with`."""

    def __init__(self, job: jobs.Running, endpoint: Endpoint, access: Access, at_once: int) -> None:
        self._job, self._at_once, self._stopping, self._unstored = job, at_once, asyncio.Event(), deque[Tokens]()
        super().__init__(endpoint, access, self._stopping)

    def __enter__(self) -> Self:
        return loop.run(self.__aenter__())

    def __exit__(self, *_exception: object) -> None:
        loop.run(self.__aexit__())
        if self._unstored:
            with writing() as session:
                self.store_tokens(session)

    async def chat(self, *arguments: Any, **options: Any) -> Reply:
        reply = await super().chat(*arguments, **options)
        self._unstored.append(Tokens.of_call(reply.tokens))
        return reply

    async def ask(self, prompt: str) -> Reply:
        """Ask for a reply in JSON."""
        return await self.chat([{"role": "user", "content": prompt}], json_reply=True)

    def store_tokens(self, session: Session) -> None:
        """Add the tokens of the replies so far, usable or not, to the job's count."""
        # The loop's thread may append meanwhile.
        counts = [self._unstored.popleft() for _ in range(len(self._unstored))]
        add_tokens(session, self._job.id, sum(counts, Tokens()))

    def each(
        self,
        items: Iterable[Item],
        call: Callable[[Item], Awaitable[Outcome]],
        store: Callable[[Item, Outcome | CallError], object],
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        """Call for every item, and `store` each outcome or error of its own, one at a time and off the loop.

        If the model can't go on, its error is raised once the calls in flight are stored, since they are paid for.
        """
        waiting, ended = iter(items), deque[tuple[Item, Outcome | CallError]]()
        causes: list[CallError] = []

        def give_up(error: CallError, _in_a_row: int) -> None:
            causes.append(error)
            self._stopping.set()

        breaker, storing = Breaker(give_up, self._stopping), asyncio.Lock()

        async def store_ended() -> None:
            async with storing:
                while ended:
                    await asyncio.to_thread(store, *ended.popleft())

        async def step(item: Item) -> None:
            if (outcome := await breaker.call(partial(call, item), lambda e: ended.append((item, e)))) is not None:
                ended.append((item, outcome))
            await store_ended()

        async def run() -> None:
            async with running(self._at_once, self._at_once, self._stopping) as steps:
                while not self._stopping.is_set() and (some := await asyncio.to_thread(list, islice(waiting, 1))):
                    await steps.put(partial(step, *some))
            breaker.finish()
            await store_ended()

        loop.run(run(), meanwhile or self._job.check)
        if causes:
            raise causes[0]
