"""pass^k: the chance that k runs of one conversation all pass."""

from math import comb, fsum

from core.statistics.clusters import Clusters


def pass_k(clusters: Clusters) -> list[float]:
    """List it for k from 1, as the mean of C(passes, k) ÷ C(runs, k) over the conversations with k runs or more."""
    found = []
    for k in range(1, max((shape.size for shape in clusters), default=0) + 1):
        enough = {shape: count for shape, count in clusters.items() if shape.size >= k}
        chances = fsum(count * comb(shape.ups, k) / comb(shape.size, k) for shape, count in enough.items())
        found.append(chances / sum(enough.values()))
    return found
