"""The two stages of a shard, joined by a bounded queue. Each has the shard's whole concurrency."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

from core.answers import Answer, Question
from core.conversations import Script, Target, Turn, converse, earlier_turn_failed
from core.errors import AssayError, placed
from core.evaluators import Preference, Subject
from core.llm import CallError, Fault, Stopped
from core.llm.breaker import Breaker
from core.llm.runner import running
from core.tasks.plan import Plan
from core.tasks.run.calls import RunCalls
from core.tasks.run.clients import Clients
from core.tasks.run.work import Conversation, Result
from core.tasks.run.writer import Writer
from core.translations import Message, msg
from core.verdicts import Score, ScoreState

#: Answers that may wait to be scored. It covers one commit's worth, since an answer is stored before it is scored.
WAITING_ANSWERS = 600
KEEPS_FAILING = "endpoint_failing"


@dataclass(frozen=True)
class _Asked(Target):
    """A target that wraps a function."""

    function: Callable[[Question], Coroutine[Any, Any, Answer]]

    async def ask(self, question: Question) -> Answer:
        return await self.function(question)


class Stages:
    def __init__(self, plan: Plan, clients: Clients, writer: Writer, outages: int, pause: Callable[[AssayError], None]):
        self._plan, self._clients, self._writer, self._scoring = plan, clients, writer, plan.scoring

        def breaker(name: Message | str) -> Breaker:
            return Breaker(lambda error, in_a_row: pause(_reason(name, error, in_a_row)), clients.stop, outages)

        self._agents = {index: breaker(plan.variants[index].name) for index in plan.connections}
        self._judges = {index: breaker(each.name) for index, each in self._scoring.items() if each.model}
        self._pair_judge = breaker(msg("Pairwise judge"))

    async def run(self, read_more: Callable[[], Awaitable[list[Conversation] | None]], concurrency: int) -> None:
        stop, runs = self._clients.stop, (range(1, self._plan.repeats + 1), range(len(self._plan.variants)))
        async with (
            running(concurrency, WAITING_ANSWERS, stop) as self._to_score,
            running(concurrency, 2 * concurrency + 100, stop) as to_answer,
        ):
            while not stop.is_set() and (conversations := await read_more()) is not None:
                for conversation, repeat, variant in product(conversations, *runs):
                    await to_answer.put(partial(self._converse, conversation, variant, repeat))
        for breaker in (*self._agents.values(), *self._judges.values(), self._pair_judge):
            breaker.finish()

    async def _converse(self, conversation: Conversation, variant: int, repeat: int) -> None:
        """Ask one variant a conversation's turns, in order. Those that are stored are not asked again."""
        await self._writer.room()
        stored, cases = self._resumable(conversation, variant, repeat), conversation.cases
        target, breaker = self._clients.targets[variant], self._agents.get(variant)

        async def paid(question: Question) -> Answer:
            self._writer.check_budget()
            return await target.ask(question)

        async def ask(question: Question) -> Answer:
            number = len(question.history)
            if result := stored.get(cases[number].place):
                if isinstance(result.outcome, AssayError):
                    raise result.outcome
                return result.outcome
            if breaker is None:
                return await target.ask(question)
            failed = partial(self._fail_from, conversation, variant, repeat, number)
            if (answer := await breaker.call(partial(paid, question), failed)) is None:
                raise Stopped
            return answer

        async for turn in converse(Script(cases), _Asked(ask), Question("", session=str(uuid4()))):
            if (result := stored.get(turn.case.place)) is None:
                result = Result(turn, variant, repeat, turn.question.session if breaker else None)
                result.judge_replies = conversation.judge_replies.get(turn.case.place)
                self._writer.add_result(result)
            if turn.answer and not result.has_verdict:
                await self._to_score.put(partial(self._score, result))
            for first, second in self._arrive(conversation, result):
                await self._to_score.put(partial(self._compare, first, second))

    def _resumable(self, conversation: Conversation, variant: int, repeat: int) -> dict[int, Result]:
        """Return the stored turns, by place. Supersede an interrupted conversation whose session the agent held."""
        found = (conversation.stored.get((case.place, variant, repeat)) for case in conversation.cases)
        stored = {result.case.place: result for result in found if result}
        if 0 < len(stored) < len(conversation.cases) and self._plan.variants[variant].holds_session:
            self._writer.supersede(list(stored.values()))
            return {}
        return stored

    def _fail_from(self, conversation: Conversation, variant: int, repeat: int, turn: int, error: CallError) -> None:
        """Record an error for the failed turn and all after it, in one commit."""
        for offset, case in enumerate(conversation.cases[turn:]):
            result = Result(
                Turn(case, Question(case.query), earlier_turn_failed() if offset else error), variant, repeat
            )
            self._writer.add_result(result)
            self._arrive(conversation, result)

    def _arrive(self, conversation: Conversation, result: Result) -> list[tuple[Result, Result]]:
        """Note a result, and return the pairs that it completes and that the pairwise judge has yet to see."""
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
        await self._writer.room()
        await self._writer.stored(result)
        subject = result.turn.subject
        missing = [index for index in self._scoring if index not in result.scores]
        if not missing:
            self._writer.add_verdict(result)
        for index in missing:
            if score := await self._score_with(index, result, subject):
                self._keep(result, index, score)

    async def _score_with(self, index: int, result: Result, subject: Subject) -> Score | None:
        scorer, model = self._clients.scorers[index], self._scoring[index].model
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

        assert self._clients.pair_judge and self._plan.pairwise
        await self._writer.room()
        await self._writer.stored(first)
        await self._writer.stored(second)
        calls = RunCalls(self._writer, None, self._plan.pairwise.model.endpoint, first, second)
        ask = partial(self._clients.pair_judge.compare, first.turn.subject, second.turn.subject, calls)
        if preference := await self._pair_judge.call(ask, failed, lambda: calls.answered):
            self._writer.add_preference(first, second, preference)


def _reason(name: Message | str, error: CallError, in_a_row: int) -> AssayError:
    """Build the error that says why a task pauses."""
    if not in_a_row:
        return AssayError(error.code, placed(name, error.message))
    problem = msg("{count} calls in a row failed. {problem}", count=in_a_row, problem=error.message)
    return AssayError(error.code if error.kind is Fault.unreachable else KEEPS_FAILING, placed(name, problem))
