"""Seeded runs with a known truth. Each conversation has its own difficulty, so its turns go together."""

import math
from collections import Counter

import numpy as np
import pytest

from core import statistics
from core.reports.differences import differences
from core.statistics import Cluster


def chances(generator, rate, shape):
    """Turns of a conversation correlate at 1/3."""
    return generator.beta(2 * rate, 2 * (1 - rate), shape)


def rate_runs(runs, conversations, rate):
    generator = np.random.default_rng([conversations, round(rate * 100)])
    turns = generator.integers(1, 9, (runs, conversations))
    passed = generator.binomial(turns, chances(generator, rate, turns.shape))
    return [Counter(map(Cluster, *run)) for run in zip(turns.tolist(), passed.tolist(), strict=True)]


def paired_runs(runs, conversations, before, after):
    generator = np.random.default_rng([conversations, round(before * 100), round(after * 100)])
    turns = generator.integers(1, 9, (runs, conversations, 1))
    asked, luck = np.arange(8) < turns, generator.random((runs, conversations, 8))
    first, second = (luck < chances(generator, rate, turns.shape) for rate in (before, after))
    counts = (asked, asked & second & ~first, asked & first & ~second)
    return [Counter(map(Cluster, *run)) for run in zip(*(each.sum(2).tolist() for each in counts), strict=True)]


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("rate", [0.5, 0.65, 0.8])
@pytest.mark.parametrize(("conversations", "least", "most"), [(100, 0.93, 0.98), (30, 0.9, 1), (10, 0.9, 1)])
def test_a_rate_s_interval_covers_the_truth(rate, conversations, least, most):
    assert least <= coverage(map(statistics.rate_interval, rate_runs(2000, conversations, rate)), rate) <= most


@pytest.mark.parametrize(("before", "after"), [(0.5, 0.5), (0.65, 0.8), (0.8, 0.8)])
@pytest.mark.parametrize(("conversations", "least", "most"), [(100, 0.93, 0.98), (30, 0.9, 1), (10, 0.9, 1)])
def test_a_difference_s_interval_covers_the_truth(before, after, conversations, least, most):
    intervals = map(statistics.difference_interval, paired_runs(2000, conversations, before, after))
    assert least <= coverage(intervals, after - before) <= most


@pytest.mark.parametrize(("conversations", "before", "after"), [(8, 0.5, 0.8), (12, 0.6, 0.9), (30, 0.8, 0.65)])
def test_an_interval_agrees_with_its_conclusion_and_still_covers_the_truth(conversations, before, after):
    found = [differences([run])[0] for run in paired_runs(600, conversations, before, after)]
    assert {each.conclusion for each in found} > {"unclear"}
    for each in found:
        low, high = each.interval
        assert (low > 0, high < 0) == (each.conclusion == "better", each.conclusion == "worse")
    assert coverage([each.interval for each in found], after - before) >= 0.94


def test_equal_variants_are_seldom_called_different():
    p_values = [statistics.paired_p_value(run) for rate in (0.5, 0.8) for run in paired_runs(500, 100, rate, rate)]
    assert 0.02 <= np.mean(np.array(p_values) <= statistics.ALPHA) <= 0.06


@pytest.mark.parametrize(("difference", "discordant"), [(0.05, 0.2), (0.1, 0.15), (0.2, 0.5)])
def test_the_cases_needed_show_the_difference_four_times_in_five(difference, discordant):
    pairs = math.ceil(statistics.pairs_needed(difference, discordant))
    shares = [(discordant + difference) / 2, (discordant - difference) / 2, 1 - discordant]
    runs = np.random.default_rng(1).multinomial(pairs, shares, 2000).tolist()
    assert 0.77 <= np.mean([statistics.mcnemar(ups, downs) <= statistics.ALPHA for ups, downs, _ in runs]) <= 0.87
    assert statistics.detectable_difference(pairs, discordant) == pytest.approx(difference, rel=0.02)
