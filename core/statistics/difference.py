"""The 95% interval of a paired difference between two rates, after Bonett and Price."""

import math
from statistics import NormalDist

from core.statistics.clusters import Clusters, design_effect, total
from core.statistics.wilson import Interval, Z


def difference_interval(clusters: Clusters) -> Interval:
    effect = design_effect(clusters)
    pairs, ups, downs = (count / effect for count in total(clusters))
    reach = Z * math.sqrt(ups + downs + 2 - (ups - downs) ** 2 / (pairs + 2))
    return Interval(max(-1.0, (ups - downs - reach) / (pairs + 2)), min(1.0, (ups - downs + reach) / (pairs + 2)))


def nearer_end(difference: float, p_value: float) -> float:
    """Return the end nearer to 0 of the 95% interval that a test's p-value implies. Below 0.05, it is clear of 0."""
    return difference * (1 - Z / -NormalDist().inv_cdf(p_value / 2))
