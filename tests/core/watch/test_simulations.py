"""Seeded nights of a noisy agent, through the rule that the product uses. Run with -s for the figures."""

from collections import Counter

import numpy as np
import pytest

from core.alerts import follow_drop
from core.reports.differences import differences
from core.statistics import Cluster

#: Each gives every conversation's chance to pass a turn, with a mean of 0.8.
AGENTS = {
    "every case is noisy": lambda random, count: np.full(count, 0.8),
    "most cases are steady": lambda random, count: random.beta(0.8, 0.2, count),
}


def run(random, chances, turns):
    """One night. Turns of a conversation share that night's luck."""
    luck = np.where(
        random.random((len(chances), turns)) < 0.5,
        random.random((len(chances), 1)),
        random.random((len(chances), turns)),
    )
    return luck < chances[:, None]


def told(nights):
    """Return, for each night after the pinned first, whether a drop was announced, and whether an end was."""
    standing, found = None, []
    for night in range(1, len(nights)):

        def compare(other, ours=nights[night]):
            theirs = nights[other - 1]
            shapes = zip((ours & ~theirs).sum(1).tolist(), (~ours & theirs).sum(1).tolist(), strict=True)
            return differences([Counter(Cluster(ours.shape[1], *shape) for shape in shapes)])[0]

        news = follow_drop(standing, night + 1, night, 1, compare)
        standing = news.standing
        found.append((bool(news.fell_below), bool(news.back_at)))
    return np.array(found)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(("conversations", "turns", "pinned_runs"), [(200, 1, 300), (50, 4, 60)])
def test_an_unchanged_agent_raises_an_alert_on_at_most_one_night_in_a_hundred(agent, conversations, turns, pinned_runs):
    random, nights = np.random.default_rng(1), []
    for _pinned in range(pinned_runs):
        chances = AGENTS[agent](random, conversations)
        nights.append(told([run(random, chances, turns) for _night in range(31)]))
    alerts, ends = np.concatenate(nights).mean(0)
    print(f"{agent}, {conversations} × {turns}: alerts on {alerts:.2%} of nights, ends on {ends:.2%}")
    assert 0 < alerts <= 0.01


@pytest.mark.parametrize("agent", AGENTS)
def test_a_drop_of_20_points_on_200_cases_is_told_on_its_first_night_and_seldom_again(agent):
    random, found = np.random.default_rng(2), []
    for _pinned in range(300):
        chances = AGENTS[agent](random, 200)
        found.append(told([run(random, chances * share, 1) for share in [1] * 3 + [0.75] * 11]))
    first, (again, ended) = np.array(found)[:, 2, 0].mean(), np.array(found)[:, 3:].mean((0, 1))
    print(f"{agent}: told at once in {first:.1%}; on later nights told again on {again:.2%}, ended on {ended:.2%}")
    assert first >= 0.8 and again <= 0.02 and ended <= 0.01
