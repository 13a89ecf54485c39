"""Estimates a draft's calls, tokens and cost, and tries it on a few cases, before a run is paid for."""

import asyncio
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any
from uuid import uuid4

from core import evaluators, loop
from core.access import requires
from core.answers import Answer, Question
from core.caller import Role
from core.conversations import Case, Script, Turn, converse, replay
from core.errors import AssayError
from core.evaluators import Preference, rough_tokens
from core.llm import CallError
from core.store.database import reading
from core.tasks.draft import TaskDraft
from core.tasks.lifecycle import keyring_for
from core.tasks.plan import Plan, PlannedModel
from core.tasks.planner import make_plan
from core.tasks.progress import Priced, Usage, priced
from core.tasks.run.clients import Clients
from core.tasks.selection import read_some, select_cases
from core.verdicts import Score, ScoreState, Verdict, machine_verdict

SAMPLED_CONVERSATIONS = 40
TRIED_CASES = 3


@dataclass(frozen=True)
class Estimate:
    plan: Plan
    cases: int
    conversations: int
    agent_calls: int
    #: A checklist takes a call for each item, and an unusable reply one more.
    judge_calls: int
    agents: Usage
    judges: Usage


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


def estimate(draft: TaskDraft, task_id: int | None = None) -> Estimate:
    """Estimate calls, tokens and cost, scaling tokens up from a spread of the cases. Refuse what `start` would."""
    plan = make_plan(draft, keyring_for(draft, task_id))
    selected = select_cases(plan.sets, plan.filter, plan.sample)
    conversations = max(number for _, number in selected) + 1
    spread = set(range(0, conversations, -(-conversations // SAMPLED_CONVERSATIONS)))
    with reading() as session:
        sampled = read_some(session, plan, selected, spread)
    runs = len(selected) * plan.repeats
    scale = runs / sum(map(len, sampled))
    agents, judges = Usage(), Usage()
    for index, variant in enumerate(plan.variants):
        subjects = [
            turn.subject
            for cases in sampled
            for turn in replay((case, Answer(output=variant.likely_output(case))) for case in cases)
        ]
        if connection := plan.connections.get(index):
            sent = (f"{connection.prompt or ''}{s.query}{''.join(map(''.join, s.history))}" for s in subjects)
            pairs = [
                (rough_tokens(text), rough_tokens(s.answer.output)) for text, s in zip(sent, subjects, strict=True)
            ]
            agents += priced(*_scaled(pairs, scale), connection)
        judging: list[tuple[Any, dict[str, evaluators.Source], PlannedModel]]
        judging = [(each.spec, each.mapping, each.model) for each in plan.scoring.values() if each.model]
        if pairwise := plan.pairwise:
            judging += [
                (pairwise.spec, pairwise.mapping, pairwise.model) for _, second in plan.pairs if second == index
            ]
        for spec, mapping, model in judging:
            pairs = [evaluators.estimated_tokens(spec, subject, mapping) for subject in subjects]
            judges += priced(*_scaled(pairs, scale), model.endpoint)
    judges_a_case = sum(each.model is not None for each in plan.scoring.values()) * len(plan.variants)
    agent_calls = runs * len(plan.connections)
    return Estimate(
        plan, len(selected), conversations, agent_calls, runs * (judges_a_case + 2 * len(plan.pairs)), agents, judges
    )


@requires(Role.EDITOR)
def try_cases(draft: TaskDraft, task_id: int | None = None) -> list[Tried]:
    """Run and score the first three cases with every variant, one call at a time for each. Nothing is stored."""
    keyring = keyring_for(draft, task_id)
    plan = make_plan(draft, keyring)
    with reading() as session:
        first = read_some(session, plan, select_cases(plan.sets, plan.filter, plan.sample), set(range(TRIED_CASES)))
    cases = [case for conversation in first for case in conversation][:TRIED_CASES]
    return loop.run(_try(plan, Clients(plan, keyring), cases))


def _scaled(pairs: list[tuple[int, int]], scale: float) -> tuple[int, int]:
    return round(sum(pair[0] for pair in pairs) * scale), round(sum(pair[1] for pair in pairs) * scale)


async def _try(plan: Plan, clients: Clients, cases: list[Case]) -> list[Tried]:
    async def run(index: int) -> list[tuple[Turn, Tried]]:
        found = []
        for _number, turns in groupby(cases, lambda case: case.conversation):
            async for turn in converse(Script(turns), clients.targets[index], Question("", session=str(uuid4()))):
                found.append((turn, await _scored(plan, clients, index, turn)))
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


async def _scored(plan: Plan, clients: Clients, variant: int, turn: Turn) -> Tried:
    scores = await _score(clients, turn.subject) if turn.answer else {}
    verdict = machine_verdict(
        not turn.answer, [(scores[i].state, scores[i].passed) for i in plan.deciding if i in scores]
    )
    named = {plan.evaluators[i].name: score for i, score in scores.items()}
    usage = _usage(plan, variant, turn.outcome, scores)
    return Tried(turn.case, plan.variants[variant].name, turn.outcome, named, verdict, usage)


async def _compared(plan: Plan, clients: Clients, against: int, first: Turn, second: Turn, tried: Tried) -> Tried:
    """Add the pairwise judge's choice to what was tried of the second turn."""
    assert plan.pairwise and clients.pair_judge
    try:
        preference = await clients.pair_judge.compare(first.subject, second.subject)
        tried = replace(tried, usage=(tried.usage or Usage()) + _used(preference, plan.pairwise.model.endpoint))
    except CallError as error:
        preference = Preference(winner=None, error=error.message)
    return replace(tried, preferences=tried.preferences | {plan.variants[against].name: preference})


def _used(source: Answer | Score | Preference, prices: Priced, total: int | None = None) -> Usage:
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


async def _score(clients: Clients, subject: evaluators.Subject) -> dict[int, Score]:
    scores = {}
    for index, scorer in clients.scorers.items():
        try:
            scores[index] = await scorer.score(subject)
        except CallError as error:
            scores[index] = Score(state=ScoreState.ERROR, error=error.message)
    return scores
