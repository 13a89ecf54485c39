"""One person's labels of the turns of a conversation, and how a verdict on the whole is kept among them.

Pass is stored on every turn, since any turn that the machine failed would fail the whole. Fail is stored on the last.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from core.annotation.shapes import WHOLE, Annotation, Label
from core.verdicts import Verdict


class TurnLabel(NamedTuple):
    label: Label
    #: Its verdict was given to the whole conversation.
    whole: bool = False

    def with_verdict(self, verdict: Verdict | None) -> "TurnLabel":
        """Return it with its share of a verdict on the whole."""
        return TurnLabel(replace(self.label, verdict=verdict), verdict is not None)


#: By result, in turn order.
TurnLabels = dict[int, TurnLabel]


def own(standing: Sequence[Annotation], person: str) -> TurnLabel:
    theirs = next((each for each in standing if each.person == person), None)
    return TurnLabel(theirs.label, theirs.source == WHOLE) if theirs else TurnLabel(Label())


def of_whole(old: TurnLabels, label: Label, judged: bool) -> TurnLabels:
    """Give the conversation a label. `judged` says that its verdict is set or cleared, not just carried along."""
    *earlier, last = old
    if not judged or not earlier:
        return old | {last: old[last]._replace(label=label)}
    new = {last: TurnLabel(label).with_verdict(label.verdict)}
    for each in earlier:
        # A turn that they failed by itself says where the conversation went wrong.
        agrees = label.verdict is old[each].label.verdict is Verdict.FAIL and not old[each].whole
        new[each] = old[each] if agrees else old[each].with_verdict(_share(label.verdict))
    return new


def of_turns(old: TurnLabels, typed: Mapping[int, Label], judged: Collection[int]) -> TurnLabels:
    """Give single turns labels. Another verdict on the last turn takes back one that was given to the whole."""
    new = old | {each: TurnLabel(label, old[each].whole and each not in judged) for each, label in typed.items()}
    last = list(old)[-1]
    if old[last].whole and new[last].label.verdict is not old[last].label.verdict:
        new |= {each: turn.with_verdict(None) for each, turn in new.items() if turn.whole}
    return new


def verdict_of(verdicts: Sequence[Verdict | None]) -> Verdict | None:
    """Return a person's verdict on a conversation, from theirs on each of its turns."""
    return Verdict.FAIL if Verdict.FAIL in verdicts else Verdict.PASS if all(verdicts) else None


def _share(verdict: Verdict | None) -> Verdict | None:
    return verdict if verdict is Verdict.PASS else None
