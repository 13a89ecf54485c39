"""Dealing the cases that are wanted out to batches. A batch asks for one kind in one form, which a weak model needs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from core.batches import batches
from core.generation.material import CaseTopic, Material, evenly
from core.generation.request import Kind, apportion
from core.knowledge import DocumentPassage

Form = Literal["answer", "checklist", "process", "conversation", "scenario"]

#: With their passages and the reply, this many cases fit a context of 4,096 tokens.
BATCH_CASES = 4
TURNS = 2


class Batch(BaseModel, frozen=True):
    kind: Kind
    form: Form
    #: One for each case or conversation. They may repeat.
    subjects: list[CaseTopic]
    #: Queries that there are already on these subjects.
    avoid: list[str] = []

    @property
    def cases(self) -> int:
        return len(self.subjects) * (TURNS if self.form == "conversation" else 1)


def deal(
    wanted: Mapping[Kind, int], conversations: int, material: Material, written: Sequence[tuple[CaseTopic, str]] = ()
) -> list[Batch]:
    """Plan the batches. `written` has each case's subject and query so far, so a top-up turns to what is uncovered."""
    groups: dict[tuple[Kind, Form], list[CaseTopic]] = defaultdict(list)
    used: frozenset[DocumentPassage] = frozenset(subject.passage for subject, _query in written if subject.passage)
    left = dict(wanted)

    if abilities := material.abilities:
        covered = [subject.topic for subject, _query in written]
        abilities.sort(key=lambda ability: covered.count(ability.topic))
        most = left.get("application", 0)
        count = min(most, max(len(abilities), most // 2)) if material.passages else most
        for number in range(count):
            ability = abilities[number % len(abilities)]
            groups["application", "process" if ability.tool else "checklist"].append(ability)
        left["application"] = most - count

    if unanswerable := left.pop("unanswerable", 0):
        groups["unanswerable", "answer"] = material.spread(unanswerable)

    room = [count // TURNS for count in left.values()]
    slots: list[tuple[float, Kind, Form]] = []
    for (kind, count), talks in zip(left.items(), apportion(min(conversations, sum(room)), room), strict=True):
        lone: Form = "checklist" if kind == "application" else "answer"
        forms: tuple[tuple[Form, int], ...] = (("conversation", talks), (lone, count - talks * TURNS))
        slots += [((step + 0.5) / many, kind, form) for form, many in forms for step in range(many)]
    # Interleaved, so that no kind keeps to one end of a document.
    for (_place, kind, form), subject in zip(sorted(slots), material.spread(len(slots), used), strict=True):
        groups[kind, form].append(subject)
    return _batched(groups, written)


def deal_scenarios(
    wanted: Mapping[Kind, int], material: Material, written: Sequence[tuple[CaseTopic, str]] = ()
) -> list[Batch]:
    """Plan batches of scenarios. Routine ones take the agent's abilities in turn, and the rest spread evenly."""
    groups: dict[tuple[Kind, Form], list[CaseTopic]] = defaultdict(list)
    used = frozenset(subject.passage for subject, _query in written if subject.passage)
    covered = Counter(subject.topic for subject, _query in written)
    abilities = sorted(material.abilities, key=lambda ability: covered[ability.topic])[: wanted.get("routine", 0)]
    left: dict[Kind, int] = {**wanted, "routine": wanted.get("routine", 0) - len(abilities)}
    slots = sorted(((step + 0.5) / many, kind) for kind, many in left.items() for step in range(many))
    for (_place, kind), subject in zip(slots, material.spread(len(slots), used), strict=True):
        groups[kind, "scenario"].append(subject)
    return _batched({("routine", "scenario"): abilities}, written) + _batched(groups, written)


def _batched(
    groups: Mapping[tuple[Kind, Form], list[CaseTopic]], written: Sequence[tuple[CaseTopic, str]]
) -> list[Batch]:
    return [
        Batch(kind=kind, form=form, subjects=part, avoid=_asked_about(part, written))
        for (kind, form), subjects in groups.items()
        for part in _parts(subjects, BATCH_CASES // (TURNS if form == "conversation" else 1))
    ]


def _parts(subjects: list[CaseTopic], size: int) -> list[list[CaseTopic]]:
    """Split subjects into batches. Cases on one subject stay together, as a batch can't see what another writes."""
    first = {subject: number for number, subject in reversed(list(enumerate(subjects)))}
    ordered = sorted(subjects, key=first.__getitem__)
    return [list(part) for part in batches(ordered, size)]


def _asked_about(subjects: list[CaseTopic], written: Sequence[tuple[CaseTopic, str]]) -> list[str]:
    queries = [query[:200] for subject, query in written if subject in subjects]
    return evenly(queries, 12) if len(queries) > 12 else queries
