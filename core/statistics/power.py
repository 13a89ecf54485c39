"""Works out whether a set is big enough: what a paired test can show, four times in five."""

import math
from statistics import NormalDist

from core.statistics.holm import ALPHA

POWER = 0.8


def pairs_needed(difference: float, discordant: float, alpha: float = ALPHA) -> float:
    """Return the independent pairs needed to show a true, non-zero difference if this share of pairs disagree."""
    size, quantile = abs(difference), NormalDist().inv_cdf
    discordant = max(discordant, size)
    spread = quantile(1 - alpha / 2) * math.sqrt(discordant) + quantile(POWER) * math.sqrt(discordant - size**2)
    # Connor's formula, with a continuity correction since the exact test is stricter than the normal one.
    return ((spread + math.sqrt(spread**2 + 4 * size)) / (2 * size)) ** 2


def detectable_difference(pairs: float, discordant: float, alpha: float = ALPHA) -> float | None:
    """Return the smallest difference that so many independent pairs would show, or None if too few to show any."""
    if pairs_needed(1, discordant, alpha) > pairs:
        return None
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if pairs_needed(middle, discordant, alpha) > pairs else (low, middle)
    return high
