"""The two stages of a shard: answering, and then scoring at every endpoint side by side."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from itertools import product

from core.answers import Answer
from core.conversations import UserCheck
from core.evaluators import Preference, Scorer, Subject
from core.llm import CallError
from core.llm.breaker import Breaker
from core.store.tables.results import SIMULATED_USER
from core.tasks.criteria import all_scores
from core.tasks.plan import Plan, PlannedModel
from core.tasks.run.breakers import Breakers
from core.tasks.run.calls import RunCalls, scope_of
from core.tasks.run.clients import Clients
from core.tasks.run.conversation import ConversationRun
from core.tasks.run.lanes import ANSWERS, HERE, Lane, Lanes, lane_of
from core.tasks.run.shared_replies import SharedReplies
from core.tasks.run.work import Conversation, Result, RunKey
from core.tasks.run.writer import Writer
from core.tasks.simulated_user import SimulatedUser
from core.translations import msg
from core.verdicts import Score, ScoreState


class Stages:
    def __init__(self, plan: Plan, clients: Clients, writer: Writer, breakers: Breakers, shared: SharedReplies) -> None:
        self._plan, self._clients, self._writer, self._breakers, self._shared = plan, clients, writer, breakers, shared
        self._scoring, self._deciding = plan.scoring, plan.deciding
        self._scoring_at = {is_last: plan.scoring_at(is_last) for is_last in (False, True)}
        self._lane_of = {index: lane_of(each) for index, each in plan.scorers.items()}
        self._lanes = Lanes(plan, clients.stop)

    @property
    def is_idle(self) -> bool:
        """Say whether all that it was given is done and stored, but for failures that a breaker holds back."""
        return not self._lanes.open_steps and self._writer.is_idle

    async def run(self, read_more: Callable[[], Awaitable[list[Conversation] | None]], concurrency: int) -> None:
        stop, runs = self._clients.stop, (range(1, self._plan.repeats + 1), range(len(self._plan.variants)))
        async with self._lanes.scoring(concurrency):
            async with self._lanes.answering(concurrency):
                while not stop.is_set() and (conversations := await read_more()) is not None:
                    for conversation, repeat, variant in product(conversations, *runs):
                        key = RunKey(conversation.cases[0].place, variant, repeat)
                        await self._lanes.put(ANSWERS, partial(self._converse, conversation, key))
            self._writer.hurry()
        self._breakers.finish()

    async def _converse(self, conversation: Conversation, key: RunKey) -> None:
        await self._writer.room()
        run = ConversationRun(self._plan, self._clients, self._writer, self._breakers, conversation, key)
        failed: list[Result] = []
        async with aclosing(run.results()) as results:
            async for result in results:
                if run.failure.error and result.id is None:
                    failed.append(result)
                    continue
                if result.id is None:
                    self._writer.add_result(result)
                if result.turn.answer and not result.has_verdict:
                    await self._hand_out(result)
                for first, second in self._arrive(conversation, result):
                    await self._lanes.put(lane_of(self._plan.pairwise), partial(self._compare, first, second))
        run.failure.once_released(partial(self._keep_failed, conversation, failed))

    def _keep_failed(self, conversation: Conversation, results: list[Result]) -> None:
        """Record the turn whose call failed and all after it, in one commit."""
        for result in results:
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

    async def _hand_out(self, result: Result) -> None:
        owed: dict[Lane, list[int]] = {}
        for index in self._scoring_at[result.is_last]:
            if index not in result.scores:
                owed.setdefault(self._lane_of[index], []).append(index)
        owed, result.awaits_check = owed or {HERE: []}, True
        for lane in list(owed):
            await self._lanes.put(lane, partial(self._score, result, lane, owed))

    async def _score(self, result: Result, lane: Lane, owed: dict[Lane, list[int]]) -> None:
        """Give a result one lane's scores. The last lane to do so sees to its verdict."""
        await self._writer.room()
        await self._writer.stored(result)
        subject = result.turn.subject
        async with self._lanes.slot(lane):
            for index in owed[lane]:
                if score := await self._score_with(index, result, subject):
                    self._keep(result, index, score)
        del owed[lane]
        if not owed:
            await self._check_user(result)

    def _judge_calls(self, evaluator: int | None, model: PlannedModel, result: Result) -> RunCalls:
        return RunCalls(self._writer, evaluator, result.case.place, scope_of(model.endpoint), None, self._shared)

    async def _score_with(self, index: int, result: Result, subject: Subject) -> Score | None:
        scorer, model = self._clients.scorers[index], self._scoring[index].model
        if model is None and not self._scoring[index].spec.calls_out:
            return await scorer.score(subject)
        failed, breaker = partial(self._keep_error, result, index), self._breakers.judges[index]
        if model is None:
            return await _called(breaker, scorer, subject, failed)
        calls = self._judge_calls(index, model, result)
        return await breaker.call(partial(scorer.score, subject, calls), failed, lambda: calls.answered)

    def _keep(self, result: Result, index: int, score: Score) -> None:
        for evaluator, each in all_scores(self._plan, index, score).items():
            result.scores[evaluator] = (each.state, each.passed)
            self._writer.add_score(result, evaluator, each)
        self._decide(result)

    def _keep_error(self, result: Result, index: int, error: CallError) -> None:
        self._keep(result, index, Score(state=ScoreState.ERROR, error=error.message, detail={"fault": error.code}))

    async def _check_user(self, result: Result) -> None:
        """Check a failed scenario's user. A score that is still held back is an error, so it can't fail the result."""

        def keep(check: UserCheck | None) -> None:
            result.user_check, result.awaits_check = check, False
            self._decide(result)

        user, scores = self._plan.user, result.scores
        if not (user and user.check and any(scores[i][1] is False for i in self._deciding if i in scores)):
            keep(None)
            return
        scope = scope_of(user.model.endpoint, result.key)
        calls = RunCalls(self._writer, SIMULATED_USER, result.case.place, scope, result.judge_replies)
        ask = partial(SimulatedUser(user, result.case, self._clients.user_chat, calls).check, result.turn)
        async with self._lanes.slot(lane_of(user)):
            if check := await self._breakers.check.call(
                ask, lambda error: keep(UserCheck(error=error.message)), lambda: calls.answered
            ):
                keep(check)

    def _decide(self, result: Result) -> None:
        if not result.awaits_check and all(index in result.scores for index in self._scoring_at[result.is_last]):
            self._writer.add_verdict(result)

    async def _compare(self, first: Result, second: Result) -> None:
        def failed(error: CallError) -> None:
            self._writer.add_preference(first, second, Preference(winner=None, error=error.message))

        assert self._clients.pair_judge and self._plan.pairwise
        await self._writer.room()
        await self._writer.stored(first)
        await self._writer.stored(second)
        calls = self._judge_calls(None, self._plan.pairwise.model, first)
        ask = partial(self._clients.pair_judge.compare, first.turn.subject, second.turn.subject, calls)
        async with self._lanes.slot(lane_of(self._plan.pairwise)):
            if preference := await self._breakers.pair_judge.call(ask, failed, lambda: calls.answered):
                self._writer.add_preference(first, second, preference)


async def _called(
    breaker: Breaker, scorer: Scorer, subject: Subject, failed: Callable[[CallError], None]
) -> Score | None:
    """Score with a service or a function. A case that it doesn't apply to says nothing of whether it is up."""
    scores: list[Score] = []

    async def ask() -> Score:
        scores.append(await scorer.score(subject))
        return scores[0]

    return await breaker.call(ask, failed, lambda: scores[0].state is not ScoreState.NOT_APPLICABLE)
