"""Adding results' cases to a set, with people's corrected answers as their references."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from sqlmodel import Session, select

from core import sets
from core.access import requires
from core.annotation import labels, loader, results
from core.annotation.shapes import ResultView
from core.batches import batches
from core.caller import Role
from core.errors import AssayError
from core.sets.draft import in_draft
from core.store.database import reading, writing
from core.store.tables.sets import CaseRow
from core.translations import msg


@dataclass(frozen=True)
class Harvest:
    set_id: int
    cases: int
    #: Of those: how many have a corrected answer as their reference, and how many came as earlier turns.
    corrected: int
    earlier_turns: int


@requires(Role.EDITOR)
def add_to_set(task_id: int, result_ids: Sequence[int], target: int | str) -> Harvest:
    """Add each result's case once, whatever its variants and repeats. `target` is a set's id, or a new set's name."""
    cases: dict[int, tuple[int, sets.NewCase]] = {}
    picked: set[int] = set()
    # By place: whether it corrects a result that was itself selected, its id, and its text. The highest wins.
    corrections: dict[int, list[tuple[bool, int, str]]] = defaultdict(list)
    with reading() as session:
        # A scenario's reference is the right outcome, which no answer stands for.
        scenarios = loader.plan_of(session, task_id).user is not None
        for result, selected in _with_earlier_turns(session, task_id, result_ids):
            case = sets.NewCase(result.query, result.reference, result.session_id, result.turn, result.columns)
            cases[result.place] = (result.conversation, case)
            picked.update([result.place] if selected else [])
            if not scenarios and (text := labels.combined(result.annotations).corrected_output):
                corrections[result.place].append((selected, result.revision, text))
    if not cases:
        raise AssayError("no_cases", msg("No result is selected."))
    with writing() as session:
        set_id = sets.create_in(session, target).id if isinstance(target, str) else target
        sets.SETS.get(session, set_id, lock=True)
        taken = set(session.exec(select(CaseRow.session_id).where(in_draft(set_id)).distinct()))
        names: dict[int, str] = {}
        added = []
        for place in sorted(cases, key=lambda place: (cases[place][0], cases[place][1].turn or 0)):
            conversation, case = cases[place]
            if case.session_id and conversation not in names:
                names[conversation] = _free(case.session_id, taken)
            reference = max(corrections[place])[2] if place in corrections else case.reference
            added.append(replace(case, session_id=names.get(conversation), reference=reference))
        sets.append_to(session, set_id, added)
    return Harvest(set_id, len(added), len(corrections), len(added) - len(picked))


def _with_earlier_turns(session: Session, task_id: int, ids: Sequence[int]) -> Iterator[tuple[ResultView, bool]]:
    plan, earlier = loader.plan_of(session, task_id), set[int]()
    for some in batches(ids, loader.BATCH):
        selected = loader.views(session, plan, results.own(session, task_id, some))
        earlier.update(*loader.threads(session, task_id, selected).values())
        yield from ((result, True) for result in selected)
    for some in batches(sorted(earlier.difference(ids)), loader.BATCH):
        yield from ((result, False) for result in loader.views(session, plan, some))


def _free(name: str, taken: set[str | None]) -> str:
    """Pick an unused session id. Under one that the set already has, the turns would join another conversation."""
    candidates = (name if number == 1 else f"{name}-{number}" for number in count(1))
    free = next(each for each in candidates if each not in taken)
    taken.add(free)
    return free
