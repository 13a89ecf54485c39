"""How far two raters agree, beyond what their habits alone would bring about."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

Answer = TypeVar("Answer", bound=Hashable)


def kappa(table: Mapping[tuple[Answer, Answer], int]) -> float | None:
    """Return Cohen's kappa from the count of each pair of answers. None when both only ever gave one and the same."""
    first: Counter[Answer] = Counter()
    second: Counter[Answer] = Counter()
    for (one, other), count in table.items():
        first[one] += count
        second[other] += count
    size, same = first.total(), sum(count for (one, other), count in table.items() if one == other)
    chance = sum(count * second[answer] for answer, count in first.items())
    return None if chance == size**2 else (size * same - chance) / (size**2 - chance)
