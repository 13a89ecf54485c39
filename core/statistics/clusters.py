"""Weighs a conversation's turns and repeats, which tend to pass or fail together, for less than lone cases."""

from collections.abc import Mapping
from typing import NamedTuple


class Cluster(NamedTuple):
    """One conversation's values, each of them 1, 0 or -1."""

    size: int
    #: Passes; or, in a comparison, the pairs that only the variant passed.
    ups: int
    #: The pairs that only the baseline passed.
    downs: int = 0


#: How many conversations there are of each shape, which stays small however large the task.
Clusters = Mapping[Cluster, int]


def total(clusters: Clusters) -> Cluster:
    return Cluster(*(sum(shape[field] * count for shape, count in clusters.items()) for field in range(3)))


def design_effect(clusters: Clusters) -> float:
    """Return how many of these values are worth one independent value. It is 1 for lone cases."""
    size, ups, downs = total(clusters)
    if all(shape.size <= 1 for shape in clusters):
        return 1.0
    mean = (ups - downs) / size
    weight = sum(count * shape.size**2 for shape, count in clusters.items()) / size
    between = sum(
        count * ((shape.ups - shape.downs - mean * shape.size) * (size - 1) / max(1, size - shape.size)) ** 2
        for shape, count in clusters.items()
    )
    within = ups + downs - size * mean**2
    # The added terms make a task in which all passes count as its conversations, not as its turns.
    return max(1.0, (between + weight**2 / 2) / (within + weight / 2))
