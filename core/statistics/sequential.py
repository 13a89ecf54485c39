"""Tests and intervals that stay valid however often they are looked at, by betting on each conversation in turn.

A bettor stakes a fixed share of their wealth on each conversation lying above a supposed mean, and another on its
lying below. If that mean is right the game is fair, and by Ville's inequality wealth ever grows k-fold with a chance of
at most 1 ÷ k. The first wealth is spread evenly over both sides and over several shares, since the best isn't known.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from core.statistics.holm import ALPHA
from core.statistics.means import Tested
from core.statistics.wilson import Interval

#: Small ones find a small difference among many cases, and large ones a large difference among few.
STAKES = (0.005, 0.015, 0.04, 0.08, 0.15, 0.25, 0.4, 0.55, 0.7, 0.85)

#: A conversation: how many values it has, and their sum.
Total = tuple[int, float]


def sequential_test(totals: Sequence[Total], most: int) -> Tested:
    """Test paired differences from -1 to 1, in the order of their conversations. None has more than `most` values.

    p is 1 ÷ the greatest wealth so far, on the side where the difference lies.
    """
    value, (p_value, peak) = _mean(Counter(totals)), _peak(totals, most)
    now, then = (confidence_sequence(Counter(each), most, low=-1) for each in (totals, totals[:peak] or totals))
    # Every interval so far holds at once, so the one that decided it still does.
    low, high = max(now.low, then.low), min(now.high, then.high)
    return Tested(value, Interval(min(low, value), max(high, value)), p_value)


def sequential_p_value(totals: Sequence[Total], most: int) -> float:
    return _peak(totals, most)[0]


def confidence_sequence(totals: Mapping[Total, int], most: int, low: float = 0) -> Interval:
    """Return the 95% interval of the mean of values from `low` to 1: the means that no bettor has got rich against."""
    import numpy as np

    (sizes, sums), counts = np.array(list(totals), dtype=float).T, np.array(list(totals.values()), dtype=float)
    mean = _mean(totals)

    def end(bound: float) -> float:
        ruled_out, possible = bound, mean
        for _ in range(30 if abs(mean - bound) > 1e-9 else 0):
            supposed = (ruled_out + possible) / 2
            # The loss of a conversation at the bound, of the greatest size, is the whole stake.
            gains = (sums - supposed * sizes) / (most * (supposed - bound))
            if _log_wealth(counts @ np.log1p(np.outer(gains, STAKES))) >= -math.log(ALPHA):
                ruled_out = supposed
            else:
                possible = supposed
        return ruled_out

    return Interval(end(low), end(1))


def _peak(totals: Sequence[Total], most: int) -> tuple[float, int]:
    """Return the p-value, and after how many conversations the wealth was greatest."""
    import numpy as np

    sums = np.array([total for _size, total in totals], dtype=float)
    if not (side := np.sign(sums.sum())):
        return 1.0, 0
    moving = np.flatnonzero(sums)
    wealth = _log_wealth(np.log1p(np.outer(side * sums[moving] / most, STAKES)).cumsum(axis=0))
    best = int(wealth.argmax())
    return math.exp(-min(max(wealth[best], 0), 700)), int(moving[best]) + 1


def _log_wealth(by_stake: Any) -> Any:
    import numpy as np

    return np.logaddexp.reduce(by_stake, axis=-1) - math.log(2 * len(STAKES))


def _mean(totals: Mapping[Total, int]) -> float:
    total = math.fsum(count * total for (_size, total), count in totals.items())
    return total / sum(count * size for (size, _total), count in totals.items())
