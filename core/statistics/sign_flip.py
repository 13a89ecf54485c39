"""The test of a paired difference where pairs come in conversations."""

from collections import Counter

from core.statistics.clusters import Clusters, total
from core.statistics.mcnemar import mcnemar

DRAWS = 20_000


def paired_p_value(clusters: Clusters) -> float:
    if all(shape.size <= 1 for shape in clusters):
        _, ups, downs = total(clusters)
        return mcnemar(ups, downs)
    return sign_flip(clusters)


def sign_flip(clusters: Clusters, seed: int = 0) -> float:
    """Return how often the total is as far from 0 when each conversation's sides are swapped at random. Never 0."""
    _, ups, downs = total(clusters)
    if ups == downs:
        return 1.0
    import numpy as np

    leads: Counter[int] = Counter()
    for shape, count in clusters.items():
        if shape.ups != shape.downs:
            leads[abs(shape.ups - shape.downs)] += count
    generator, totals = np.random.default_rng(seed), np.zeros(DRAWS, dtype=np.int64)
    # Conversations with the same lead are flipped in one draw. Sorted, so that the order of rows changes nothing.
    for lead, count in sorted(leads.items()):
        totals += lead * (2 * generator.binomial(count, 0.5, DRAWS) - count)
    return (1 + int(np.count_nonzero(np.abs(totals) >= abs(ups - downs)))) / (1 + DRAWS)
