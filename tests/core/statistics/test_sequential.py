"""Seeded tasks that are looked at after every conversation. Run with -s for the figures."""

from collections import Counter

import numpy as np
import pytest

from core import statistics

pytestmark = pytest.mark.simulation
LOOKS = (15, 30, 60, 120, 250, 500, 1000, 2000)


def conversations(random, count, longest, rates):
    """Each has a difficulty that both variants share, and a variant's turns share its luck. Give sizes and passes."""
    sizes, hardness = random.integers(1, longest + 1, count), random.random(count)
    passes = []
    for rate in rates:
        luck = np.where(random.random(count) < 0.5, hardness, random.random(count))[:, None]
        turns = np.where(random.random((count, longest)) < 0.7, luck, random.random((count, longest)))
        passes.append(((turns < rate) & (np.arange(longest) < sizes[:, None])).sum(1))
    return sizes.tolist(), passes


def gaps(sizes, passes, variant=1):
    return list(zip(sizes, (passes[variant] - passes[0]).tolist(), strict=True))


@pytest.mark.parametrize(("count", "longest", "variants"), [(2000, 1, 2), (500, 8, 2), (500, 3, 5)])
def test_equal_variants_are_called_different_in_at_most_5_percent_of_runs(count, longest, variants):
    random, found = np.random.default_rng(1), []
    for _run in range(1000):
        sizes, passes = conversations(random, count, longest, [0.7] * variants)
        totals = [gaps(sizes, passes, variant) for variant in range(1, variants)]
        # Each look takes in every moment before it, on the side that then leads.
        looks = ([statistics.sequential_p_value(each[:n], longest) for each in totals] for n in LOOKS if n <= count)
        found.append(any(min(statistics.holm(p_values)) <= 0.05 for p_values in looks))
    print(f"{count} conversations of up to {longest} turns, {variants} variants: {np.mean(found):.1%}")
    assert 0 < np.mean(found) <= 0.05


@pytest.mark.parametrize("longest", [1, 6])
def test_a_true_difference_is_found_early_and_the_intervals_at_that_moment_cover_the_truth(longest):
    random, used, covered = np.random.default_rng(2), [], []
    for _run in range(200):
        sizes, passes = conversations(random, 1500, longest, [0.6, 0.75])
        totals = gaps(sizes, passes)
        end = next(
            n for n in range(10, 1501, 10) if n == 1500 or statistics.sequential_p_value(totals[:n], longest) <= 0.05
        )
        difference = statistics.sequential_test(totals[:end], longest).interval
        rate = statistics.confidence_sequence(Counter(zip(sizes[:end], passes[1][:end].tolist(), strict=True)), longest)
        used.append(end)
        covered.append((0 < difference.low <= 0.15 <= difference.high, rate.low <= 0.75 <= rate.high))
    print(f"up to {longest} turns: stops after {np.median(used):.0f}; coverage {np.mean(covered, axis=0)}")
    assert np.median(used) < 300 and np.mean(covered, axis=0).min() >= 0.95


def test_p_is_one_over_the_greatest_wealth():
    wealth = sum((1 + stake) ** 12 for stake in statistics.sequential.STAKES) / 20
    assert statistics.sequential_test([(1, 1)] * 12 + [(1, -1)] * 3, 1).p_value == pytest.approx(1 / wealth)
    assert statistics.confidence_sequence({(1, 1): 40}, 1).high == 1
    assert statistics.confidence_sequence({(1, 0): 1}, 1) == (0, pytest.approx(1, abs=0.02))
