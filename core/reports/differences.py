"""The difference between paired verdicts: how large it is, whether it is clear, and what it would take to be."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from core import statistics
from core.statistics import ALPHA, Cluster, Clusters, Interval
from core.tasks.pairs import totals

Conclusion = Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Difference:
    """Variant minus baseline. With no pairs there are no figures."""

    pairs: int = 0
    #: Broken and fixed.
    only_baseline: int = 0
    only_variant: int = 0
    value: float | None = None
    #: It reaches 0 if the conclusion is unclear, and only then.
    interval: Interval | None = None
    p_value: float | None = None
    #: By Holm's correction, for all the variants that were compared together.
    adjusted_p_value: float | None = None
    conclusion: Conclusion = "unclear"
    #: The smallest true difference that these cases would show four times in five. None if they are too few for any.
    detectable: float | None = None
    #: About how many cases it would take to show the observed difference as often. None if that is 0, or clear.
    cases_needed: int | None = None
    #: The test allows for looking again and again, and so has neither of those two figures.
    is_sequential: bool = False


def differences(comparisons: Sequence[Clusters], repeats: int = 1) -> list[Difference]:
    """Test several comparisons together, since each makes a lucky "better" likelier."""
    tested = {index: statistics.paired_p_value(each) for index, each in enumerate(comparisons) if each}
    adjusted = dict(zip(tested, statistics.holm(list(tested.values())), strict=True))
    return [
        _difference(each, tested[index], adjusted[index], ALPHA / len(tested), repeats) if each else Difference()
        for index, each in enumerate(comparisons)
    ]


def sequential_differences(comparisons: Sequence[Sequence[Cluster]], most: int) -> list[Difference]:
    """The same for a task that is looked at as it runs. Its clusters are in order, and have at most `most` pairs."""
    tested = {index: statistics.sequential_test(totals(each), most) for index, each in enumerate(comparisons) if each}
    adjusted = dict(zip(tested, statistics.holm([each.p_value for each in tested.values()]), strict=True))

    def difference(index: int) -> Difference:
        (value, interval, p_value), (pairs, fixed, broken) = (
            tested[index],
            statistics.total(Counter(comparisons[index])),
        )
        conclusion = _conclusion(value, adjusted[index])
        interval = interval and agreeing(interval, conclusion != "unclear", value, p_value)
        return Difference(
            pairs, broken, fixed, value, interval, p_value, adjusted[index], conclusion, is_sequential=True
        )

    return [difference(index) if each else Difference() for index, each in enumerate(comparisons)]


def _conclusion(value: float, adjusted_p_value: float) -> Conclusion:
    return "unclear" if adjusted_p_value > ALPHA else "better" if value > 0 else "worse"


def _difference(clusters: Clusters, p_value: float, adjusted: float, alpha: float, repeats: int) -> Difference:
    pairs, fixed, broken = statistics.total(clusters)
    value, discordant, effect = (fixed - broken) / pairs, (fixed + broken) / pairs, statistics.design_effect(clusters)
    conclusion, needed = _conclusion(value, adjusted), None
    if conclusion == "unclear" and value:
        needed = _rounded_up(max(statistics.pairs_needed(value, discordant, alpha) * effect, pairs + 1) / repeats)
    detectable = statistics.detectable_difference(pairs / effect, discordant, alpha)
    interval = agreeing(statistics.difference_interval(clusters), conclusion != "unclear", value, p_value)
    return Difference(pairs, broken, fixed, value, interval, p_value, adjusted, conclusion, detectable, needed)


def agreeing(interval: Interval, clear: bool, value: float, p_value: float) -> Interval:
    """Move the end of an interval that contradicts the conclusion, which the test alone decides."""
    if not clear:
        return Interval(min(interval.low, 0.0), max(interval.high, 0.0))
    if not interval.low <= 0 <= interval.high:
        return interval
    end = statistics.nearer_end(value, p_value)
    return Interval(end, interval.high) if value > 0 else Interval(interval.low, end)


def _rounded_up(number: float) -> int:
    """Round up to two significant digits, since the number is an estimate."""
    step: int = 10 ** max(0, int(math.log10(number)) - 1)
    return math.ceil(number / step) * step
