"""The 95% interval of a rate."""

import math
from typing import NamedTuple

from core.statistics.clusters import Clusters, design_effect, total

Z = 1.959964


class Interval(NamedTuple):
    low: float
    high: float


def wilson(rate: float, trials: float) -> Interval:
    centre = rate + Z**2 / (2 * trials)
    reach = Z * math.sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    scale = 1 + Z**2 / trials
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    return Interval(0.0 if rate == 0 else (centre - reach) / scale, 1.0 if rate == 1 else (centre + reach) / scale)


def rate_interval(clusters: Clusters) -> Interval:
    """Return the 95% interval of the pass rate. There must be at least one value."""
    size, passed, _ = total(clusters)
    return wilson(passed / size, size / design_effect(clusters))
