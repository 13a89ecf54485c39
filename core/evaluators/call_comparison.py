"""Comparing the tools that an agent called with those that a case expects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from core.evaluators import structured
from core.evaluators.bipartite import maximum_matching, ordered_matching
from core.evaluators.calls import Call
from core.evaluators.text import TextComparison
from core.text import json_text, shortened
from core.translations import Message, msg


@dataclass(frozen=True)
class CallOptions:
    text: TextComparison
    arguments: bool | Literal["partial"] = False
    ordered: bool = False
    allow_extra: bool = False
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    skip_failed: bool = False

    def covers(self, call: Call) -> bool:
        """Say whether `only` and `ignore` leave this call's tool in."""
        name, form = self.text.form(call.name), self.text.form
        return (not self.only or name in map(form, self.only)) and name not in map(form, self.ignore)

    def counts(self, made: Call) -> bool:
        return self.covers(made) and not (self.skip_failed and made.error is not None)

    def differences(self, expected: Call, made: Call) -> Iterator[structured.Mismatch]:
        """Yield where the arguments differ. A call that is expected without any takes all."""
        if self.arguments and expected.arguments is not None:
            given = {} if made.arguments is None else made.arguments
            yield from structured.mismatches(expected.arguments, given, self.text, partial=self.arguments == "partial")


class CallStep(NamedTuple):
    expected: Call | None
    actual: Call | None
    #: Also true of a further call that is allowed.
    same: bool


def steps_detail(steps: list[CallStep], argument: str | None = None) -> dict[str, Any] | None:
    """Return the steps as a score keeps them, or None if none differs."""

    def shown(call: Call | None) -> dict[str, Any] | None:
        return None if call is None else {"name": call.name, "arguments": call.arguments}

    if (first := next((index for index, step in enumerate(steps) if not step.same), None)) is None:
        return None
    rows = [{"expected": shown(step.expected), "actual": shown(step.actual), "same": step.same} for step in steps]
    return {"steps": rows, "first": first, "argument": argument}


class CallComparison:
    """Pairs of calls are kept as an expected call's index to a made one's."""

    def __init__(self, expected: Iterable[Call], made: Iterable[Call], options: CallOptions) -> None:
        self.expected, self.made = list(filter(options.covers, expected)), list(filter(options.counts, made))
        self._options = options
        by_name = defaultdict(list)
        for index, call in enumerate(self.made):
            by_name[options.text.form(call.name)].append(index)
        self._namesakes = [by_name[options.text.form(call.name)] for call in self.expected]
        self._fits = [
            [index for index in namesakes if not any(options.differences(wanted, self.made[index]))]
            for wanted, namesakes in zip(self.expected, self._namesakes, strict=True)
        ]
        self._in_any_order = maximum_matching(self._fits)
        self._pairs = self._pair_in_order() if options.ordered else self._pair_in_any_order()
        self.matched = sum(made in self._fits[wanted] for wanted, made in self._pairs.items())

    @property
    def _counted(self) -> int:
        """Count the calls that were made, without those that are allowed as extra."""
        return self.matched if self._options.allow_extra else len(self.made)

    @property
    def holds(self) -> bool:
        return self.matched == len(self.expected) == self._counted

    @property
    def f1(self) -> float:
        total = len(self.expected) + self._counted
        return 2 * self.matched / total if total else 1.0

    def finding(self) -> Message:
        if self.holds:
            return msg("The calls are as expected.")
        if len(self._in_any_order) < len(self.expected):
            wanted = next(index for index in range(len(self.expected)) if index not in self._in_any_order)
            if (nearest := self._nearest(wanted, set(self._in_any_order.values()))) is None:
                return msg("A call to {name} is missing.", name=self.expected[wanted].name)
            return self._other_arguments(self.expected[wanted], self.made[nearest])
        if len(self.made) > len(self.expected) and not self._options.allow_extra:
            taken = set(self._in_any_order.values())
            extra = next(call for index, call in enumerate(self.made) if index not in taken)
            return msg("A call to {name} was not expected.", name=extra.name)
        return msg("The calls came in another order: {names}", names=" → ".join(call.name for call in self.made))

    def detail(self) -> dict[str, Any] | None:
        """Return expected beside actual, with the first step and argument that differ. None if nothing does."""
        if self.holds:
            return None
        wanted, made, _ = next(step for step in self._steps if not step.same)
        mismatch = None
        if wanted and made and self._options.text.form(wanted.name) == self._options.text.form(made.name):
            mismatch = next(self._options.differences(wanted, made), None)
        return steps_detail(self._steps, mismatch.path if mismatch else None)

    def _other_arguments(self, wanted: Call, made: Call) -> Message:
        path, *values = next(self._options.differences(wanted, made))
        expected, actual = ("–" if value is structured.ABSENT else shortened(json_text(value)) for value in values)
        return msg(
            "{finding} {path}: expected {expected}, got {actual}.",
            finding=msg("{name} was called with other arguments.", name=wanted.name),
            path=path,
            expected=expected,
            actual=actual,
        )

    def _distance(self, wanted: int, made: int) -> int:
        return sum(1 for _ in self._options.differences(self.expected[wanted], self.made[made]))

    def _nearest(self, wanted: int, taken: set[int]) -> int | None:
        """Find the spare call to the same tool that has the fewest other arguments."""
        spare = (index for index in self._namesakes[wanted] if index not in taken)
        return min(spare, key=lambda index: self._distance(wanted, index), default=None)

    def _pair_in_any_order(self) -> dict[int, int]:
        """Pair the calls that fit, and then each that is left with its nearest namesake."""
        pairs, taken = dict(self._in_any_order), set(self._in_any_order.values())
        for wanted in range(len(self.expected)):
            if wanted not in pairs and (nearest := self._nearest(wanted, taken)) is not None:
                pairs[wanted] = nearest
                taken.add(nearest)
        return pairs

    def _pair_in_order(self) -> dict[int, int]:
        """Pair calls of one name, in order. One pair that fits outweighs any number that don't."""
        fitting = len(self.expected) + 1
        weights = [
            dict.fromkeys(namesakes, 1) | dict.fromkeys(fits, fitting)
            for namesakes, fits in zip(self._namesakes, self._fits, strict=True)
        ]
        return ordered_matching(weights, len(self.made))

    @cached_property
    def _steps(self) -> list[CallStep]:
        """List the steps in the order of the calls made. A missing call follows the one that is expected before it."""
        missing_after: dict[int, list[Call]] = defaultdict(list)
        before = -1
        for index, call in enumerate(self.expected):
            if index in self._pairs:
                before = self._pairs[index]
            else:
                missing_after[before].append(call)
        wanted_by = {made: wanted for wanted, made in self._pairs.items()}
        steps, missing = [], missing_after[-1]
        for index, call in enumerate(self.made):
            if (wanted := wanted_by.get(index)) is not None:
                steps += [CallStep(each, None, False) for each in missing]
                steps.append(CallStep(self.expected[wanted], call, index in self._fits[wanted]))
                missing = missing_after[index]
            elif self._options.allow_extra:
                steps.append(CallStep(None, call, True))
            else:
                steps.append(CallStep(missing.pop(0) if missing else None, call, False))
        return steps + [CallStep(each, None, False) for each in missing]
