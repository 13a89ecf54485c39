"""The machine's pass rate, corrected by people's verdicts on a random sample: prediction-powered inference."""

from collections.abc import Mapping
from typing import NamedTuple

from core.statistics.clusters import Cluster
from core.statistics.wilson import Interval, wilson

#: With fewer audited conversations, the interval doesn't hold.
FEWEST_AUDITED = 30


class Audited(NamedTuple):
    """One conversation of the sample: its results, and how many of them people and the machine passed."""

    size: int
    people: float
    machine: int


class CorrectedRate(NamedTuple):
    value: float
    interval: Interval


def corrected_rate(audit: Mapping[Audited, float], others: Mapping[Cluster, float]) -> CorrectedRate:
    """Correct the rate. Mappings count conversations by shape; `others` has the machine's passes outside the sample."""
    size, people, machine = (sum(shape[field] * count for shape, count in audit.items()) for field in range(3))
    rest, rest_passed = (sum(shape[field] * count for shape, count in others.items()) for field in range(2))
    whole = size + rest
    y, f, g, overall = people / size, machine / size, rest_passed / (rest or 1), (machine + rest_passed) / whole
    residuals = [
        (n, shape.size, shape.people - y * shape.size, shape.machine - f * shape.size) for shape, n in audit.items()
    ]

    # The machine gets as much weight as it has earned by rising and falling with people's verdicts.
    together = sum(n * of_people * of_machine for n, _, of_people, of_machine in residuals) / size
    spread = sum(n * (shape.machine - overall * shape.size) ** 2 for shape, n in audit.items())
    spread += sum(n * (shape.ups - overall * shape.size) ** 2 for shape, n in others.items())
    weight = _clipped(rest / whole * together * (whole - 1) / spread) if spread else 0.0
    rate = _clipped(y + weight * (g - f))

    variance = sum(
        n * ((of_people - weight * of_machine) * (size - 1) / max(1, size - turns)) ** 2
        for n, turns, of_people, of_machine in residuals
    )
    if rest:
        variance += (weight * size / rest) ** 2 * sum(n * (s.ups - g * s.size) ** 2 for s, n in others.items())
    # The added terms keep the interval open when the sample shows no disagreement.
    length = sum(n * shape.size**2 for shape, n in audit.items()) / size
    trials = size * (size * rate * (1 - rate) + 2 * length) / (variance + 2 * length**2)
    return CorrectedRate(rate, wilson(rate, min(whole, trials)))


def expected_interval(rate: float, wrong: float, audited: int, conversations: int) -> Interval:
    """Predict a sample's interval, if the machine passes `rate` of lone cases and people overrule `wrong` of them."""
    audit = {
        Audited(1, people, machine): audited
        * (rate if machine else 1 - rate)
        * (1 - wrong if people == machine else wrong)
        for people in (0, 1)
        for machine in (0, 1)
    }
    rest = conversations - audited
    return corrected_rate(audit, {Cluster(1, 1): rest * rate, Cluster(1, 0): rest * (1 - rate)}).interval


def _clipped(share: float) -> float:
    return min(1.0, max(0.0, share))
