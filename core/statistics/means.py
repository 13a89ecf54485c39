"""Means, and paired differences between means, where values come in conversations."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from core.statistics.clusters import Cluster
from core.statistics.difference import difference_interval
from core.statistics.sign_flip import flip_test, paired_p_value
from core.statistics.student import student
from core.statistics.wilson import Interval, Z, rate_interval, wilson

#: Each conversation's values. None of them is empty.
Grouped = Sequence[Sequence[float]]


class Tested(NamedTuple):
    """A paired difference."""

    value: float
    #: None if one conversation is all there is, and nothing bounds it.
    interval: Interval | None
    p_value: float


def mean(groups: Grouped) -> float:
    return math.fsum(map(math.fsum, groups)) / sum(map(len, groups))


def jackknife(left_out: Sequence[float]) -> float:
    """Return an estimate's standard error, from its values with each conversation left out in turn."""
    count = len(left_out)
    centre = math.fsum(left_out) / count
    return math.sqrt((count - 1) / count * math.fsum((value - centre) ** 2 for value in left_out))


def share_interval(value: float, error: float, conversations: int) -> Interval:
    """Return Wilson's interval for a figure from 0 to 1, on as many trials as would have this standard error."""
    if error < 1e-9 or not 0 < value < 1:
        return wilson(value, conversations)
    return wilson(value, value * (1 - value) * (Z / student(conversations - 1) / error) ** 2)


def gap_interval(value: float, error: float, conversations: int) -> Interval:
    """Return the interval of a difference between two figures from 0 to 1."""
    if error < 1e-9:
        # All differ alike. So large a share of unseen conversations may still differ by anything.
        unseen = wilson(0, conversations).high
        return Interval(value - unseen * (1 + value), value + unseen * (1 - value))
    reach = student(conversations - 1) * error
    return Interval(max(value - reach, -1.0), min(value + reach, 1.0))


def score_interval(groups: Grouped) -> Interval:
    """Return the 95% interval of a mean score. For scores of 0 and 1 it is that of a pass rate."""
    if _only(groups, {0, 1}):
        return rate_interval(_counted(groups))
    return share_interval(mean(groups), _error(groups), len(groups))


def score_difference(groups: Grouped) -> Tested:
    """Test the differences between paired scores. Those of scores of 0 and 1 are tested as pass rates are."""
    value = mean(groups)
    if _only(groups, {-1, 0, 1}):
        return Tested(value, difference_interval(clusters := _counted(groups)), paired_p_value(clusters))
    return Tested(value, gap_interval(value, _error(groups), len(groups)), flip_test(list(map(math.fsum, groups))))


def amount_difference(groups: Grouped) -> Tested:
    """Test the differences between paired amounts that have no bound, such as times and costs."""
    return Tested(mean(groups), amount_interval(groups), flip_test(list(map(math.fsum, groups))))


def amount_interval(groups: Grouped) -> Interval | None:
    """Return the 95% interval of a mean amount. One conversation gives none."""
    if len(groups) < 2:
        return None
    value, reach = mean(groups), student(len(groups) - 1) * _error(groups)
    return Interval(value - reach, value + reach)


def _error(groups: Grouped) -> float:
    total, size = math.fsum(map(math.fsum, groups)), sum(map(len, groups))
    return jackknife([(total - math.fsum(each)) / (size - len(each)) for each in groups]) if len(groups) > 1 else 0.0


def _only(groups: Grouped, allowed: set[int]) -> bool:
    return all(allowed.issuperset(each) for each in groups)


def _counted(groups: Grouped) -> Counter[Cluster]:
    return Counter(Cluster(len(each), each.count(1), each.count(-1)) for each in groups)
