"""Before spending: an estimate of a draft's calls, tokens and cost, and a try on a few cases."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID, uuid4

from core import evaluators, loop
from core.access import requires
from core.answers import Answer, EarlierTurn
from core.caller import Role
from core.errors import AssayError
from core.evaluators import Preference, rough_tokens
from core.llm import CallError
from core.store.database import reading
from core.tasks.draft import TaskDraft
from core.tasks.lifecycle import keyring_for
from core.tasks.plan import Plan, PlannedModel
from core.tasks.planning import make_plan
from core.tasks.progress import Priced, Usage, priced
from core.tasks.run.crew import Crew, earlier_turn_failed, recorded, subject_of
from core.tasks.selection import Case, read_some, select_cases
from core.verdicts import Score, ScoreState, Verdict, machine_verdict

SAMPLED_CONVERSATIONS = 40
#: The guess at an answer's length, unless its reference is longer.
USUAL_ANSWER = "word " * 120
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
    """Also refuses what `start` would. Tokens are scaled up from a spread of the cases."""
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
        subjects = [subject for cases in sampled for subject in _imagined(cases, variant.column)]
        if connection := variant.connection:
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
    agent_calls = runs * sum(variant.connection is not None for variant in plan.variants)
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
    tried = loop.run(_try(plan, Crew(plan, keyring), cases))
    return [each for by_case in zip(*tried, strict=True) for each in by_case]


def _imagined(cases: list[Case], column: str | None) -> list[evaluators.Subject]:
    subjects: list[evaluators.Subject] = []
    for case in cases:
        output = (case.columns[column] or "") if column else max(USUAL_ANSWER, case.reference or "", key=rough_tokens)
        history = [EarlierTurn(earlier.query, earlier.answer.output) for earlier in subjects]
        subjects.append(subject_of(case, history, Answer(output=output)))
    return subjects


def _scaled(pairs: list[tuple[int, int]], scale: float) -> tuple[int, int]:
    return round(sum(pair[0] for pair in pairs) * scale), round(sum(pair[1] for pair in pairs) * scale)


async def _try(plan: Plan, crew: Crew, cases: list[Case]) -> list[list[Tried]]:
    async with crew:
        tried = await asyncio.gather(*(_try_variant(plan, crew, index, cases) for index in range(len(plan.variants))))
        for first, second in plan.pairs:
            for turn in range(len(cases)):
                tried[second][turn] = await _compared(plan, crew, tried[first][: turn + 1], tried[second][: turn + 1])
        return tried


async def _compared(plan: Plan, crew: Crew, firsts: list[Tried], seconds: list[Tried]) -> Tried:
    """The last of the seconds, with the pairwise judge's choice between it and the last of the firsts."""
    assert plan.pairwise and crew.pair_judge
    first, second = firsts[-1], seconds[-1]
    if not (isinstance(first.outcome, Answer) and isinstance(second.outcome, Answer)):
        return second
    a = subject_of(first.case, _history(firsts[:-1], first.case), first.outcome)
    b = subject_of(second.case, _history(seconds[:-1], second.case), second.outcome)
    try:
        preference = await crew.pair_judge.compare(a, b)
    except CallError as error:
        return replace(
            second, preferences=second.preferences | {first.variant: Preference(winner=None, error=error.message)}
        )
    usage = (second.usage or Usage()) + _used(preference, plan.pairwise.model.endpoint)
    return replace(second, preferences=second.preferences | {first.variant: preference}, usage=usage)


def _history(tried: list[Tried], case: Case) -> list[EarlierTurn]:
    earlier = (each for each in tried if each.case.conversation == case.conversation)
    return [EarlierTurn(e.case.query, e.outcome.output if isinstance(e.outcome, Answer) else "") for e in earlier]


async def _try_variant(plan: Plan, crew: Crew, index: int, cases: list[Case]) -> list[Tried]:
    variant, run = plan.variants[index], uuid4().hex[:24]
    tried: list[Tried] = []
    for case in cases:
        earlier = [each for each in tried if each.case.conversation == case.conversation]
        answers = [each.outcome if isinstance(each.outcome, Answer) else None for each in earlier]
        history = _history(tried, case)
        outcome: Answer | AssayError
        if variant.column is not None:
            outcome = recorded(case, variant.column)
        elif None in answers:
            outcome = earlier_turn_failed()
        else:
            session = str(UUID(f"{run}{case.conversation:08x}"))
            try:
                outcome = await crew.ask(index, case, history, session, answers[-1] if answers else None)
            except CallError as error:
                outcome = error
        scores = await _score(crew, subject_of(case, history, outcome)) if isinstance(outcome, Answer) else {}
        deciding = [(scores[i].state, scores[i].passed) for i in plan.deciding if i in scores]
        named = {plan.evaluators[i].name: score for i, score in scores.items()}
        verdict = machine_verdict(not isinstance(outcome, Answer), deciding)
        tried.append(Tried(case, variant.name, outcome, named, verdict, _usage(plan, index, outcome, scores)))
    return tried


def _used(source: Answer | Score | Preference, prices: Priced, total: int | None = None) -> Usage:
    if source.tokens_in is None or source.tokens_out is None:
        return Usage(unreported=1) if total is None else Usage(total, unpriced=True)
    split = priced(source.tokens_in, source.tokens_out, prices)
    return replace(split, tokens=total, unpriced=True) if total and total != split.tokens else split


def _usage(plan: Plan, variant: int, outcome: Answer | AssayError, scores: dict[int, Score]) -> Usage | None:
    judges = ((score, plan.evaluators[index].model) for index, score in scores.items() if score.detail.get("replies"))
    parts = [_used(score, model.endpoint) for score, model in judges if model]
    if (connection := plan.variants[variant].connection) and isinstance(outcome, Answer):
        parts.append(_used(outcome, connection, outcome.total_tokens))
    return sum(parts, Usage()) if parts else None


async def _score(crew: Crew, subject: evaluators.Subject) -> dict[int, Score]:
    scores = {}
    for index, scorer in crew.scorers.items():
        try:
            scores[index] = await scorer.score(subject)
        except CallError as error:
            scores[index] = Score(state=ScoreState.ERROR, error=error.message)
    return scores
