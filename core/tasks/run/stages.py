"""The two stages of a shard, joined by a bounded queue. Each has the shard's whole concurrency."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from uuid import uuid4

from core.answers import Answer, EarlierTurn
from core.errors import AssayError
from core.evaluators import Preference, Subject
from core.llm import CallError, Stopped
from core.tasks.plan import Plan
from core.tasks.run.breaker import Breaker
from core.tasks.run.calls import RunCalls
from core.tasks.run.crew import Crew, earlier_turn_failed, recorded, subject_of
from core.tasks.run.work import Conversation, Result
from core.tasks.run.writer import Writer
from core.tasks.selection import Case
from core.translations import msg
from core.verdicts import Score, ScoreState

Step = Callable[[], Awaitable[None]]

#: Answers that may wait to be scored. It covers one commit's worth, since an answer is stored before it is scored.
WAITING_ANSWERS = 600


class Stages:
    def __init__(self, plan: Plan, crew: Crew, writer: Writer, outages: int, pause: Callable[[AssayError], None]):
        self._plan, self._crew, self._writer, self._scoring = plan, crew, writer, plan.scoring
        breaker = partial(Breaker, outages=outages, pause=pause, stop=crew.stop)
        self._agents = [breaker(variant.name) for variant in plan.variants]
        self._judges = {index: breaker(each.name) for index, each in self._scoring.items() if each.model}
        self._pair_judge = breaker(msg("Pairwise judge"))
        self._to_score: asyncio.Queue[Step | None] = asyncio.Queue(WAITING_ANSWERS)

    async def run(self, read_more: Callable[[], Awaitable[list[Conversation] | None]], concurrency: int) -> None:
        to_answer: asyncio.Queue[Step | None] = asyncio.Queue(2 * concurrency + 100)
        async with asyncio.TaskGroup() as scoring:
            for _ in range(concurrency):
                scoring.create_task(self._work(self._to_score))
            async with asyncio.TaskGroup() as answering:
                for _ in range(concurrency):
                    answering.create_task(self._work(to_answer))
                while not self._crew.stop.is_set() and (conversations := await read_more()) is not None:
                    for conversation in conversations:
                        for repeat in range(1, self._plan.repeats + 1):
                            for variant in range(len(self._plan.variants)):
                                await to_answer.put(partial(self._converse, conversation, variant, repeat))
                for _ in range(concurrency):
                    await to_answer.put(None)
            for _ in range(concurrency):
                await self._to_score.put(None)
        for breaker in (*self._agents, *self._judges.values(), self._pair_judge):
            if not self._crew.stop.is_set():
                breaker.finish()

    async def _work(self, steps: asyncio.Queue[Step | None]) -> None:
        while step := await steps.get():
            if not self._crew.stop.is_set():
                with suppress(Stopped):
                    await step()
                await self._writer.room()
                # Rules and columns never wait, and must not hold up the clocks of calls in flight.
                await asyncio.sleep(0)

    async def _converse(self, conversation: Conversation, variant: int, repeat: int) -> None:
        """One variant's turns, in order, with its own earlier answers as the history."""
        planned = self._plan.variants[variant]
        stored = self._resumable(conversation, variant, repeat)
        history: tuple[EarlierTurn, ...] = ()
        session, last = str(uuid4()), None
        for turn, case in enumerate(conversation.cases):
            result = stored.get(case.place)
            if result is None:
                outcome: Answer | AssayError | None
                if planned.column is not None:
                    outcome = recorded(case, planned.column)
                else:
                    failed = partial(self._fail_from, conversation, variant, repeat, turn)
                    ask = partial(self._ask, variant, case, history, session, last)
                    if (outcome := await self._agents[variant].call(ask, failed)) is None:
                        return
                result = Result(case, variant, repeat, outcome, session=session if planned.connection else None)
                self._writer.add_result(result)
            history = conversation.admit(result, history)
            last = result.outcome if isinstance(result.outcome, Answer) else None
            if last is not None and not result.has_verdict:
                await self._to_score.put(partial(self._score, result))
            for first, second in self._arrive(conversation, result):
                await self._to_score.put(partial(self._compare, first, second))

    async def _ask(
        self, variant: int, case: Case, history: Sequence[EarlierTurn], session: str, last: Answer | None
    ) -> Answer:
        self._writer.check_budget()
        return await self._crew.ask(variant, case, history, session, last)

    def _resumable(self, conversation: Conversation, variant: int, repeat: int) -> dict[int, Result]:
        """The stored turns, by place. If the agent holds the session of an interrupted conversation, that is gone."""
        found = (conversation.stored.get((case.place, variant, repeat)) for case in conversation.cases)
        stored = {result.case.place: result for result in found if result}
        connection = self._plan.variants[variant].connection
        if connection and 0 < len(stored) < len(conversation.cases) and connection.holds_session:
            self._writer.supersede(list(stored.values()))
            return {}
        return stored

    def _fail_from(self, conversation: Conversation, variant: int, repeat: int, turn: int, error: CallError) -> None:
        """The failed turn and all after it go into one commit."""
        for offset, case in enumerate(conversation.cases[turn:]):
            result = Result(case, variant, repeat, earlier_turn_failed() if offset else error)
            self._writer.add_result(result)
            self._arrive(conversation, result)

    def _arrive(self, conversation: Conversation, result: Result) -> list[tuple[Result, Result]]:
        """The pairs that this result completes and that the pairwise judge has yet to see."""
        if not self._plan.pairs:
            return []
        present = conversation.arrived.setdefault((result.case.place, result.repeat), {})
        present[result.variant] = result
        ready = []
        for pair in self._plan.pairs:
            if result.variant in pair and pair[0] in present and pair[1] in present:
                first, second = present[pair[0]], present[pair[1]]
                if (first.id, second.id) in conversation.compared:
                    continue
                if isinstance(first.outcome, Answer) and isinstance(second.outcome, Answer):
                    ready.append((first, second))
                else:
                    lacking = msg("One side has no output, so there is nothing to compare.")
                    self._writer.add_preference(first, second, Preference(winner=None, error=lacking))
        return ready

    async def _score(self, result: Result) -> None:
        await self._writer.stored(result)
        subject = _subject(result)
        missing = [index for index in self._scoring if index not in result.scores]
        if not missing:
            self._writer.add_verdict(result)
        for index in missing:
            if score := await self._score_with(index, result, subject):
                self._keep(result, index, score)

    async def _score_with(self, index: int, result: Result, subject: Subject) -> Score | None:
        scorer, model = self._crew.scorers[index], self._scoring[index].model
        if model is None:
            return await scorer.score(subject)
        calls = RunCalls(self._writer, index, model.endpoint, result)
        failed = partial(self._keep_error, result, index)
        return await self._judges[index].call(partial(scorer.score, subject, calls), failed, lambda: calls.answered)

    def _keep(self, result: Result, index: int, score: Score) -> None:
        result.scores[index] = (score.state, score.passed)
        self._writer.add_score(result, index, score)
        if result.scores.keys() >= self._scoring.keys():
            self._writer.add_verdict(result)

    def _keep_error(self, result: Result, index: int, error: CallError) -> None:
        self._keep(result, index, Score(state=ScoreState.ERROR, error=error.message, detail={"fault": error.code}))

    async def _compare(self, first: Result, second: Result) -> None:
        def failed(error: CallError) -> None:
            self._writer.add_preference(first, second, Preference(winner=None, error=error.message))

        assert self._crew.pair_judge and self._plan.pairwise
        await self._writer.stored(first)
        await self._writer.stored(second)
        calls = RunCalls(self._writer, None, self._plan.pairwise.model.endpoint, first, second)
        ask = partial(self._crew.pair_judge.compare, _subject(first), _subject(second), calls)
        if preference := await self._pair_judge.call(ask, failed, lambda: calls.answered):
            self._writer.add_preference(first, second, preference)


def _subject(result: Result) -> Subject:
    assert isinstance(result.outcome, Answer)
    return subject_of(result.case, result.history, result.outcome)
