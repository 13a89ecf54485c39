"""A shard's one writer, which commits in groups from a thread of its own."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import bindparam, insert, update
from sqlmodel import Session, col, select

from core import jobs
from core.answers import Answer
from core.conversations import CLEAR
from core.errors import AssayError
from core.evaluators import Preference
from core.llm import Stopped
from core.store import database, reserve
from core.store.tables.results import JudgeCallRow, PreferenceRow, ResultRow, ScoreRow, TurnRow, VerdictRow
from core.store.tables.tasks import TaskCaseRow, TaskRow
from core.tasks.plan import Plan
from core.tasks.run.calls import JudgeCall
from core.tasks.run.lanes import scoring_lanes
from core.tasks.run.rows import (
    call_row,
    paid_answer,
    preference_row,
    result_row,
    score_row,
    tokens_of,
    turn_row,
    verdict_row,
)
from core.tasks.run.work import PlayedTurn, Result
from core.tasks.scheduler import budget_reached
from core.tasks.superseded import supersede, supersede_turns
from core.tasks.verdicts import apply_annotations
from core.verdicts import Score, ScoreState, machine_verdict

COMMIT_SECONDS = 0.1
#: A group this large is committed without waiting.
LARGE_GROUP = 200


@dataclass
class _Group:
    superseded: list[int] = field(default_factory=list)
    superseded_turns: list[int] = field(default_factory=list)
    turns: list[PlayedTurn] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    scores: list[tuple[Result, int, Score]] = field(default_factory=list)
    decided: list[Result] = field(default_factory=list)
    preferences: list[tuple[Result, Result, Preference]] = field(default_factory=list)
    calls: list[JudgeCall] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))


class Writer:
    """Collects a shard's rows and commits them. Its methods are called on the loop, and only the async ones wait."""

    def __init__(self, job: jobs.Running, task: TaskRow, plan: Plan, pause: Callable[[AssayError], None]) -> None:
        self._job, self._plan, self._pause = job, plan, pause
        #: The task's budget and use at the last commit, and this shard's use since.
        self._budget, self._used, self._used_since = task.token_budget, task.tokens_used, 0
        self._deciding = list(plan.deciding)
        self._group = _Group()
        self._hurry, self._committed = asyncio.Event(), asyncio.Event()
        self._closing = self._committing = False
        self._most_unstored = job.payload["concurrency"] * max(1, len(scoring_lanes(plan)) - 1)
        self._commits = self._unstored_calls = 0
        self._clock = time.monotonic()

    def supersede(self, results: Sequence[Result], turns: Sequence[PlayedTurn]) -> None:
        self._group.superseded += [result.id for result in results if result.id]
        self._group.superseded_turns += [turn.id for turn in turns if turn.id]

    def add_turn(self, turn: PlayedTurn) -> None:
        self._group.turns.append(turn)
        self._used_since += tokens_of(turn.answer)

    def add_result(self, result: Result) -> None:
        self._group.results.append(result)
        # A recorded answer's tokens were spent before this task.
        called = self._plan.variants[result.variant].connection is not None
        if called and not result.turn.is_scenario and (answer := paid_answer(result)):
            self._used_since += tokens_of(answer)
        if len(self._group.results) >= LARGE_GROUP:
            self._hurry.set()

    def add_score(self, result: Result, evaluator: int, score: Score) -> None:
        self._group.scores.append((result, evaluator, score))

    def add_verdict(self, result: Result) -> None:
        self._group.decided.append(result)

    def add_preference(self, first: Result, second: Result, preference: Preference) -> None:
        self._group.preferences.append((first, second, preference))

    def add_call(self, call: JudgeCall) -> None:
        self._group.calls.append(call)
        self._unstored_calls += 1
        self._used_since += tokens_of(call.reply)
        # Early, so that the judges seldom have to wait for it.
        if 2 * len(self._group.calls) > self._most_unstored:
            self.hurry()

    def hurry(self) -> None:
        self._hurry.set()

    @property
    def is_idle(self) -> bool:
        return not (self._group or self._committing)

    def check_budget(self) -> None:
        """Pause before a call that the budget doesn't cover. Work that costs nothing is never held back."""
        if self._budget is not None and self._used + self._used_since >= self._budget:
            self._pause(budget_reached(self._budget))
            raise Stopped

    async def before_call(self) -> None:
        """Hold a judge back until few enough of its replies await their commit, since a crash loses those."""
        while self._unstored_calls >= self._most_unstored:
            await self._commit_now()
        self.check_budget()

    async def stored(self, result: Result) -> None:
        while result.id is None:
            self._committed.clear()
            await self._committed.wait()

    async def room(self) -> None:
        """Hold the shard back while the database is behind, so that memory stays bounded."""
        while len(self._group) > 10 * LARGE_GROUP:
            await self._commit_now()

    async def _commit_now(self) -> None:
        self._hurry.set()
        self._committed.clear()
        await self._committed.wait()

    def close(self) -> None:
        self._closing = True
        self._hurry.set()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while not self._closing or self._group:
            timer = loop.call_later(0 if self._closing else COMMIT_SECONDS, self._hurry.set)
            await self._hurry.wait()
            timer.cancel()
            self._hurry.clear()
            if self._group:
                group, self._group = self._group, _Group()
                tokens, self._committing = self._used_since, True
                ids, task = await asyncio.to_thread(self._commit_patiently, group, tokens, loop)
                self._budget, self._used = task.token_budget, task.tokens_used
                self._used_since -= tokens
                self._unstored_calls -= len(group.calls)
                for result, result_id in zip(group.results, ids, strict=True):
                    result.id = result_id
                self._committing = False
                self._committed.set()

    def _commit_patiently(
        self, group: _Group, tokens: int, loop: asyncio.AbstractEventLoop
    ) -> tuple[list[int], TaskRow]:
        """Commit a group, waiting while the database is away or the disk is full, as its answers were paid for."""

        def commit() -> tuple[list[int], TaskRow]:
            try:
                with database.writing() as session:
                    task = self._account(session, tokens)
                    ids = self._write(session, task, group)
            except Exception as error:
                if database.is_full(error):
                    reserve.release()
                    loop.call_soon_threadsafe(self._pause, reserve.disk_full())
                raise
            self._commits += 1
            self._clock = time.monotonic()
            return ids, task

        return database.patiently(commit, self._job.abandon)

    def _account(self, session: Session, tokens: int) -> TaskRow:
        task = session.get(TaskRow, self._job.subject_id, with_for_update={"key_share": True})
        job = self._job.hold(session)
        if task is None or job.done != self._commits:
            # The last try committed after all, and only the word of it was lost. A fresh attempt reads what is stored.
            raise jobs.Interrupted
        job.done += 1
        task.tokens_used += tokens
        task.seconds += (time.monotonic() - self._clock) / self._job.payload["shards"]
        return task

    def _write(self, session: Session, task: TaskRow, group: _Group) -> list[int]:
        connection = session.connection()
        supersede(session, group.superseded)
        supersede_turns(session, group.superseded_turns)
        ids: list[int] = []
        rows = [result_row(task.id, result) for result in group.results]
        if rows:
            keyed = (col(ResultRow.place), col(ResultRow.variant), col(ResultRow.repeat), col(ResultRow.id))
            given = {tuple(row[:3]): row[3] for row in connection.execute(insert(ResultRow).returning(*keyed), rows)}
            ids = [given[row["place"], row["variant"], row["repeat"]] for row in rows]
            clusters = self._clusters(session, task, group.results)
            fresh = [verdict_row(task.id, *each) for each in zip(group.results, ids, clusters, strict=True)]
            connection.execute(insert(VerdictRow), fresh)
        new_ids = dict(zip(group.results, ids, strict=True))

        def id_of(result: Result) -> int:
            return result.id or new_ids[result]

        scores = [score_row(task.id, id_of(result), result, index, score) for result, index, score in group.scores]
        preferences = [preference_row(task.id, id_of(a), id_of(b), a, b, p) for a, b, p in group.preferences]
        calls = [call_row(task.id, call) for call in group.calls]
        turns = [turn_row(task.id, turn) for turn in group.turns]
        for table, values in (
            (ScoreRow, scores),
            (PreferenceRow, preferences),
            (JudgeCallRow, calls),
            (TurnRow, turns),
        ):
            if values:
                connection.execute(insert(table), values)
        answers = [
            *(turn.answer for turn in group.turns),
            *(paid_answer(r) for r in group.results if not self._plan.user),
        ]
        if doubts := [answer.doubt_ms for answer in answers if answer and answer.doubt_ms]:
            task.held_up, task.held_up_ms = task.held_up + len(doubts), max(task.held_up_ms, *doubts)
        self._decide(session, {id_of(result): result for result in group.decided})
        return ids

    def _clusters(self, session: Session, task: TaskRow, results: Sequence[Result]) -> list[int]:
        if self._plan.trials is None:
            return [result.case.conversation for result in results]
        places = [result.case.place for result in results]
        cases = select(TaskCaseRow.place, TaskCaseRow.cluster).where(TaskCaseRow.task_id == task.id)
        found = dict(session.exec(cases.where(col(TaskCaseRow.place).in_(set(places)))).all())
        return [found[place] for place in places]

    def _decide(self, session: Session, results: dict[int, Result]) -> None:
        if not results:
            return
        verdicts = []
        for result_id, result in sorted(results.items()):
            scores = [result.scores[index] for index in self._deciding if index in result.scores]
            erred = any(state is ScoreState.ERROR for state, _ in scores)
            machine = machine_verdict(not isinstance(result.outcome, Answer), scores)
            check = result.user_check
            verdicts.append(
                {"id": result_id, "machine": machine.value, "evaluator_error": erred}
                | {"user_check": check and check.state}
                | {"user_check_detail": check.model_dump(mode="json") if check and check.state != CLEAR else None}
            )
        session.connection().execute(update(VerdictRow).where(col(VerdictRow.result_id) == bindparam("id")), verdicts)
        annotated = select(VerdictRow.result_id).where(
            col(VerdictRow.result_id).in_(results), col(VerdictRow.annotated)
        )
        apply_annotations(session, self._plan, session.exec(annotated).all())
