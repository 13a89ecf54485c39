"""Tries a draft on a few cases, before a run is paid for."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from uuid import uuid4

from core import evaluators, loop
from core.access import requires
from core.answers import Answer, TranscriptTurn
from core.caller import Role
from core.conversations import FAULT_NAMES, Case, Ending, Turn
from core.errors import AssayError
from core.evaluators import Exchange, Preference
from core.llm import CallError
from core.store.database import reading
from core.tasks.draft import TaskDraft
from core.tasks.lifecycle import keyring_for
from core.tasks.plan import Plan
from core.tasks.planner import make_plan
from core.tasks.progress import Priced, Usage, priced
from core.tasks.run.clients import Clients
from core.tasks.selection import cases_of, read_some
from core.tasks.serial import exclusive
from core.tasks.simulated_user import SimulatedUser
from core.verdicts import Score, ScoreState, Verdict, machine_verdict

TRIED_CASES = 3


@dataclass(frozen=True)
class Tried:
    case: Case
    variant: str
    outcome: Answer | AssayError
    #: By the evaluator's name.
    scores: dict[str, Score]
    verdict: Verdict
    #: What the answer and its scores took. None if nothing was called.
    usage: Usage | None = None
    #: The pairwise judge's, by the name of the earlier variant that this one was set against.
    preferences: dict[str, Preference] = field(default_factory=dict)
    #: Of a scenario.
    transcript: Sequence[TranscriptTurn] | None = None
    ended: Ending | None = None
    #: Nothing scored this turn, and an evaluator will score its conversation at the last.
    awaits_end: bool = False


@requires(Role.EDITOR)
def try_cases(draft: TaskDraft, task_id: int | None = None) -> list[Tried]:
    """Run and score the first three cases with every variant, one call at a time for each. Nothing is stored.

    Where an evaluator or the state hook needs a conversation's end, the last of them is held to its end.
    """
    keyring = keyring_for(draft, task_id)
    plan = make_plan(draft.model_copy(update={"stop_when_clear": False}), keyring)
    with reading() as session:
        first = read_some(session, plan, cases_of(plan), set(range(TRIED_CASES)))
    whole = plan.scoring_at(True) != plan.scoring_at(False) or any(each.state for each in plan.connections.values())
    conversations: list[list[Case]] = []
    for cases in first:
        if (room := TRIED_CASES - sum(map(len, conversations))) > 0:
            conversations.append(cases if whole else cases[:room])
    return loop.run(_try(plan, Clients(plan, keyring), conversations))


async def _try(plan: Plan, clients: Clients, conversations: list[list[Case]]) -> list[Tried]:
    async def run(index: int) -> list[tuple[Turn, Tried]]:
        found = []
        for cases in conversations:
            player = (
                SimulatedUser(plan.user, cases[0], clients.user_chat)
                if plan.user and index not in plan.reused
                else None
            )
            async with (
                exclusive(plan, index),
                aclosing(clients.hold(index, cases, str(uuid4()), player)) as held,
            ):
                turns = [turn async for turn in held]
            found += [(turn, await _scored(plan, clients, index, turn, turn is turns[-1])) for turn in turns]
            if player and plan.user:
                turn, tried = found.pop()
                playing = (_used(exchange, plan.user.model.endpoint) for exchange in player.exchanges)
                found.append((turn, replace(tried, usage=sum(playing, tried.usage or Usage()))))
        return found

    tried: list[Tried] = []
    async with clients:
        for of_case in zip(*await asyncio.gather(*map(run, range(len(plan.variants)))), strict=True):
            turns, results = [turn for turn, _ in of_case], [result for _, result in of_case]
            for first, second in plan.pairs:
                if turns[first].answer and turns[second].answer:
                    results[second] = await _compared(
                        plan, clients, first, turns[first], turns[second], results[second]
                    )
            tried += results
    return tried


async def _scored(plan: Plan, clients: Clients, variant: int, turn: Turn, is_last: bool) -> Tried:
    scores = await _score(clients, turn.subject, plan.scoring_at(is_last)) if turn.answer else {}
    erred = isinstance(turn.outcome, AssayError) and turn.outcome.code not in FAULT_NAMES
    verdict = machine_verdict(erred, [(scores[i].state, scores[i].passed) for i in plan.deciding if i in scores])
    named = {plan.evaluators[i].name: score for i, score in scores.items()}
    usage = _usage(plan, variant, turn.outcome, scores)
    tried = Tried(turn.case, plan.variants[variant].name, turn.outcome, named, verdict, usage)
    if turn.is_scenario:
        return replace(tried, transcript=turn.transcript, ended=turn.ended)
    return replace(tried, awaits_end=bool(turn.answer and not scores and not is_last and plan.scoring))


async def _compared(plan: Plan, clients: Clients, against: int, first: Turn, second: Turn, tried: Tried) -> Tried:
    """Add the pairwise judge's choice to what was tried of the second turn."""
    assert plan.pairwise and clients.pair_judge
    try:
        preference = await clients.pair_judge.compare(first.subject, second.subject)
        tried = replace(tried, usage=(tried.usage or Usage()) + _used(preference, plan.pairwise.model.endpoint))
    except CallError as error:
        preference = Preference(winner=None, error=error.message)
    return replace(tried, preferences=tried.preferences | {plan.variants[against].name: preference})


def _used(source: Answer | Score | Preference | Exchange, prices: Priced, total: int | None = None) -> Usage:
    if source.tokens_in is None or source.tokens_out is None:
        return Usage(unreported=1) if total is None else Usage(total, unpriced=True)
    split = priced(source.tokens_in, source.tokens_out, prices)
    return replace(split, tokens=total, unpriced=True) if total and total != split.tokens else split


def _usage(plan: Plan, variant: int, outcome: Answer | AssayError, scores: dict[int, Score]) -> Usage | None:
    judges = ((score, plan.evaluators[index].model) for index, score in scores.items() if score.detail.get("replies"))
    parts = [_used(score, model.endpoint) for score, model in judges if model]
    if (connection := plan.connections.get(variant)) and isinstance(outcome, Answer):
        parts.append(_used(outcome, connection, outcome.total_tokens))
    return sum(parts, Usage()) if parts else None


async def _score(clients: Clients, subject: evaluators.Subject, indexes: Sequence[int]) -> dict[int, Score]:
    scores = {}
    for index in indexes:
        try:
            scores[index] = await clients.scorers[index].score(subject)
        except CallError as error:
            scores[index] = Score(state=ScoreState.ERROR, error=error.message)
    return scores
