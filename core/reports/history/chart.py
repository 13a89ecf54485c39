"""One measure over runs, as SVG. It needs no script, so the page and its download share it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from core.reports import phrases
from core.reports.history.figures import Mean, Series
from core.reports.markup import safe
from core.reports.tables import shown
from core.text import shortened

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 14, 22, 38
#: The width of a label under the axis.
_TICK = 92


class Stop(NamedTuple):
    """A run's place on the axis."""

    task_id: int
    name: str
    time: str
    label: str
    url: str


def with_interval(mean: Mean, series: Series) -> str:
    ends = "–".join(shown(end, series.kind) for end in mean.interval or ())
    return f"{shown(mean.value, series.kind)} ({ends})" if ends else shown(mean.value, series.kind)


def chart(series: Series, stops: Sequence[Stop], marks: Mapping[int, int], width: int, height: int) -> str:
    """Draw a series with its intervals. Runs stand evenly apart. `marks` gives the number of the mark before a run."""
    means = {place: series.means[stop.task_id] for place, stop in enumerate(stops) if stop.task_id in series.means}
    low, high = _range(series, list(means.values()))
    step, floor = (width - _LEFT - _RIGHT) / len(stops), height - _BOTTOM

    def x(place: float) -> float:
        return round(_LEFT + (place + 0.5) * step, 1)

    def y(value: float) -> float:
        return round(floor - (value - low) / (high - low) * (floor - _TOP), 1)

    parts = [
        f'<path class="grid" d="M{_LEFT} {y(value)}H{width - _RIGHT}"/>'
        f'<text x="{_LEFT - 6}" y="{y(value) + 4}" text-anchor="end">{safe(_tick(value, series))}</text>'
        for value in (low, (low + high) / 2, high)
    ]
    parts += [
        f'<path class="mark" d="M{x(place - 0.5)} {_TOP - 6}V{floor}"/>'
        f'<text x="{x(place - 0.5)}" y="{_TOP - 10}" text-anchor="middle">{number}</text>'
        for place, number in marks.items()
    ]
    parts += [
        f'<text x="{min(x(place), width - 40)}" y="{floor + down}" text-anchor="middle" class="{style}">'
        f"{safe(text)}</text>"
        for down, style, texts in (
            (16, "", {place: stop.time[5:] for place, stop in enumerate(stops)}),
            (32, "release", {place: shortened(stop.label, 12) for place, stop in enumerate(stops) if stop.label}),
        )
        for place, text in _spaced(texts, _TICK / step)
    ]
    parts.append(f'<polyline points="{" ".join(f"{x(place)},{y(mean.value)}" for place, mean in means.items())}"/>')
    for place, mean in means.items():
        stop, radius = stops[place], max(2.0, min(4.5, step / 3))
        about = safe(" · ".join(filter(None, [stop.name, stop.label, stop.time, with_interval(mean, series)])))
        ends = mean.interval
        whisker = f'<path class="whisker" d="M{x(place)} {y(ends.low)}V{y(ends.high)}"/>' if ends else ""
        dot = f'<circle cx="{x(place)}" cy="{y(mean.value)}" r="{radius:.1f}"/>'
        parts.append(f'<a href="{safe(stop.url)}" aria-label="{about}"><title>{about}</title>{whisker}{dot}</a>')
    return f'<svg class="chart" viewBox="0 0 {width} {height}" aria-label="{safe(series.name)}">{"".join(parts)}</svg>'


def _range(series: Series, means: Sequence[Mean]) -> tuple[float, float]:
    """Return the ends of the axis: in steps of a fifth for a share or score, and from 0 for an amount."""
    reached = [end for mean in means for end in (mean.value, *(mean.interval or ()))] or [0, 1]
    if series.kind in ("share", "score"):
        low = min(math.floor(min(reached) * 5), 4) / 5
        return low, max(math.ceil(max(reached) * 5 - 1e-9) / 5, low + 0.2)
    unit = 2 * 10 ** math.floor(math.log10(max(reached) / 2)) if max(reached) > 0 else 2
    unit = max(unit, 2) if series.kind == "whole" else unit
    return 0, max(math.ceil(max(reached) / unit), 1) * unit


def _tick(value: float, series: Series) -> str:
    if series.kind == "share":
        return phrases.percent(value).replace(".0", "")
    return f"{value:,.8f}".rstrip("0").rstrip(".")


def _spaced(texts: Mapping[int, str], apart: float) -> list[tuple[int, str]]:
    """Choose labels that don't overlap, from the latest back."""
    chosen: list[tuple[int, str]] = []
    for place, text in reversed(list(texts.items())):
        if not chosen or chosen[-1][0] - place >= apart:
            chosen.append((place, text))
    return chosen
