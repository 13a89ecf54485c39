"""All that a task's judges have replied, so that no question is paid for twice. Only hashes stay in memory."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

from sqlmodel import col, select

from core.llm import Reply
from core.store import database
from core.store.tables.results import JudgeCallRow
from core.tasks.run.work import reply_of

#: More than can await their commit.
RECENT = 5_000


class SharedReplies:
    def __init__(self, task_id: int, has_other_shards: bool) -> None:
        """This reads the database, so call it off the loop."""
        self._task_id, self._has_other_shards = task_id, has_other_shards
        self._recent: OrderedDict[str, list[Reply]] = OrderedDict()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        with database.reading() as session:
            asked = select(JudgeCallRow.question).where(JudgeCallRow.task_id == task_id)
            self._known = set(map(hash, session.exec(asked.execution_options(yield_per=10_000))))

    def lock(self, question: str) -> asyncio.Lock:
        return self._locks.setdefault(question, asyncio.Lock())

    def keep(self, question: str, reply: Reply) -> None:
        self._known.add(hash(question))
        self._recent[question] = [*self._recent.pop(question, ()), reply]
        if len(self._recent) > RECENT:
            self._recent.popitem(last=False)

    async def find(self, questions: Sequence[str]) -> dict[str, list[Reply]]:
        """Return the replies to these questions."""
        found = {each: self._recent[each] for each in questions if each in self._recent}
        older = [
            each for each in questions if each not in found and (self._has_other_shards or hash(each) in self._known)
        ]
        return found | await asyncio.to_thread(database.patiently, partial(self._read, older)) if older else found

    def _read(self, questions: Sequence[str]) -> dict[str, list[Reply]]:
        rows = select(JudgeCallRow).where(
            JudgeCallRow.task_id == self._task_id, col(JudgeCallRow.question).in_(questions)
        )
        found: dict[str, list[Reply]] = {}
        with database.reading() as session:
            for call in session.exec(rows.order_by(col(JudgeCallRow.id))):
                found.setdefault(call.question or "", []).append(reply_of(call))
        return found
