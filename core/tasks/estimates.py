"""Estimates a draft's calls, tokens and cost, before a run is paid for."""

from dataclasses import dataclass, field, replace

from core import evaluators
from core.access import requires
from core.attachments import IMAGE_TOKENS
from core.caller import Role
from core.conversations import Case, Ending, Turn, replay, scenario_turn
from core.evaluators import rough_tokens
from core.store.database import reading
from core.tasks.draft import TaskDraft
from core.tasks.lifecycle import keyring_for
from core.tasks.plan import Plan, PlannedUser
from core.tasks.planner import make_plan
from core.tasks.progress import Usage, priced
from core.tasks.selection import cases_of, read_some, sizes
from core.tasks.simulated_user import SimulatedUser
from core.tasks.variants import PlannedVariant

SAMPLED_CONVERSATIONS = 40
#: The guess at a simulated user's reply, and at its check's.
USUAL_MESSAGE = "word " * 30


@dataclass(frozen=True)
class Estimate:
    """For scenarios it is what they take if each runs to its turn limit, and fails."""

    plan: Plan
    cases: int
    conversations: int
    agent_calls: int
    #: A checklist takes a call for each item, and an unusable reply one more.
    judge_calls: int
    agents: Usage
    judges: Usage
    #: The simulated user's, with its check's.
    user_calls: int = 0
    user: Usage = field(default_factory=Usage)
    #: The conversations, with the trials of one case counted once.
    clusters: int = 0


@requires(Role.EDITOR)
def estimate(draft: TaskDraft, task_id: int | None = None) -> Estimate:
    """Estimate calls, tokens and cost, scaling tokens up from a spread of the cases. Refuse what `start` would."""
    plan = make_plan(draft, keyring_for(draft, task_id))
    selected = cases_of(plan)
    conversations, clusters = sizes(selected)
    spread = set(range(0, conversations, -(-conversations // SAMPLED_CONVERSATIONS)))
    with reading() as session:
        sampled = read_some(session, plan, selected, spread)
    runs, held = len(selected) * plan.repeats, conversations * plan.repeats
    by_turn, by_conversation = runs / sum(map(len, sampled)), held / len(sampled)
    agents, judges, user = Usage(), Usage(), Usage()
    for index, variant in enumerate(plan.variants):
        asked = [_likely_turns(plan, variant, cases) for cases in sampled]
        ends = [
            _likely_scenario(cases[0], turns) if plan.user else turns[-1]
            for cases, turns in zip(sampled, asked, strict=True)
        ]
        results = ends if plan.user else [turn for turns in asked for turn in turns]
        if connection := plan.connections.get(index):
            pairs = [_agent_tokens(connection.prompt or "", turn) for turns in asked for turn in turns]
            agents += priced(*_scaled(pairs, by_turn), connection)
        if plan.user:
            pairs = [pair for turn in ends for pair in _user_tokens(plan.user, turn)]
            user += priced(*_scaled(pairs, by_turn), plan.user.model.endpoint)
        pairwise = [plan.pairwise for _, second in plan.pairs if second == index]
        for each in (*plan.scoring.values(), *pairwise):
            if each and each.model:
                whole = getattr(each.spec, "scope", None) == "conversation"
                subjects = [turn.subject for turn in (ends if whole else results)]
                pairs = [evaluators.estimated_tokens(each.spec, subject, each.mapping) for subject in subjects]
                judges += priced(*_scaled(pairs, by_conversation if whole else by_turn), each.model.endpoint)
    scores = sum(held if each.spec.scope == "conversation" else runs for each in plan.scoring.values() if each.model)
    judge_calls = scores * len(plan.variants) + 2 * runs * len(plan.pairs)
    agent_calls = runs * len(plan.connections) * (plan.user.max_turns if plan.user else 1)
    user_calls = agent_calls + runs * len(plan.variants) * plan.user.check if plan.user else 0
    calls = (agent_calls, judge_calls, agents, judges, user_calls, user)
    return Estimate(plan, len(selected), conversations, *calls, clusters)


def _likely_turns(plan: Plan, variant: PlannedVariant, cases: list[Case]) -> list[Turn]:
    if plan.user:
        first = replace(cases[0], query=USUAL_MESSAGE, reference=None)
        cases = [first, *[replace(first, attachments=())] * (plan.user.max_turns - 1)]
    return list(replay((case, variant.likely_answer(case)) for case in cases))


def _likely_scenario(case: Case, turns: list[Turn]) -> Turn:
    return scenario_turn(case, turns[-1].outcome, turns[-1].transcript, Ending.MAX_TURNS)


def _agent_tokens(prompt: str, turn: Turn) -> tuple[int, int]:
    history = "".join(map("".join, turn.question.history))
    files = IMAGE_TOKENS * len(turn.question.all_attachments)
    return rough_tokens(f"{prompt}{turn.case.query}{history}") + files, rough_tokens(turn.subject.answer.output)


def _user_tokens(planned: PlannedUser, played: Turn) -> list[tuple[int, int]]:
    user, history = SimulatedUser(planned, played.case, None), played.question.history
    prompts = [user.prompt(history[:length]) for length in range(len(history))]
    prompts += [user.check_prompt(played)] if planned.check else []
    return [(rough_tokens(prompt), rough_tokens(USUAL_MESSAGE)) for prompt in prompts]


def _scaled(pairs: list[tuple[int, int]], scale: float) -> tuple[int, int]:
    return round(sum(pair[0] for pair in pairs) * scale), round(sum(pair[1] for pair in pairs) * scale)
