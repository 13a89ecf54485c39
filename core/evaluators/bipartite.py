"""Pairing the items of two lists, as many as possible. `fits[left]` lists the right items that suit a left one."""

from collections import deque
from collections.abc import Mapping, Sequence


def maximum_matching(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """Return a largest set of pairs, as left to right. An item gives up its partner if it can take another."""
    right_of: dict[int, int] = {}
    left_of: dict[int, int] = {}
    for start in range(len(fits)):
        reached_from: dict[int, int] = {}
        waiting, free = deque([start]), None
        while waiting and free is None:
            left = waiting.popleft()
            for right in fits[left]:
                if right not in reached_from:
                    reached_from[right] = left
                    if right not in left_of:
                        free = right
                        break
                    waiting.append(left_of[right])
        while free is not None:
            left = left_of[free] = reached_from[free]
            right_of[left], free = free, right_of.get(left)
    return right_of


def ordered_matching(weights: Sequence[Mapping[int, int]], rights: int) -> dict[int, int]:
    """Return the heaviest set of pairs that keeps the order of both lists, with its pairs as early as they can be."""
    best = [[0] * (rights + 1) for _ in range(len(weights) + 1)]
    for left in reversed(range(len(weights))):
        for right in reversed(range(rights)):
            paired = weights[left].get(right, 0) + best[left + 1][right + 1]
            best[left][right] = max(paired, best[left + 1][right], best[left][right + 1])
    pairs, left, right = {}, 0, 0
    while best[left][right]:
        if right in weights[left] and best[left][right] == weights[left][right] + best[left + 1][right + 1]:
            pairs[left] = right
            left, right = left + 1, right + 1
        elif best[left][right] == best[left][right + 1]:
            right += 1
        else:
            left += 1
    return pairs
