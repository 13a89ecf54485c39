"""The exact McNemar test, for independent pairs."""

import math


def mcnemar(ups: int, downs: int) -> float:
    """Return the two-sided chance that fair coins split at least this unevenly."""
    if abs(ups - downs) <= 1:
        return 1.0
    tosses = ups + downs
    # In logarithms, since the binomial coefficients soon overflow a float.
    shared = math.lgamma(tosses + 1) - tosses * math.log(2)
    terms = (shared - math.lgamma(k + 1) - math.lgamma(tosses - k + 1) for k in range(min(ups, downs) + 1))
    return min(1.0, 2 * math.fsum(map(math.exp, terms)))
