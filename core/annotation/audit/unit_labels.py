"""Each person's label of a turn, or of a whole run of a conversation, from the annotations of results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlmodel import Session

from core.annotation import loader, turn_labels
from core.annotation.shapes import WHOLE, Annotation, Label
from core.batches import batches
from core.verdicts import Verdict


class UnitLabels(NamedTuple):
    by_person: dict[str, Label]
    ends_failed_run: bool = False


def of_turns(session: Session, result_ids: Sequence[int]) -> dict[int, UnitLabels]:
    """Return the labels of one batch of results, by id. A Fail that was given to a whole conversation is left out."""

    def of_turn(annotations: Sequence[Annotation]) -> UnitLabels:
        labels = {each.person: each.label for each in annotations}
        whole = [each.person for each in annotations if each.source == WHOLE and each.label.verdict is Verdict.FAIL]
        return UnitLabels(labels | {person: replace(labels[person], verdict=None) for person in whole}, bool(whole))

    said = loader.annotations(session, result_ids)
    return {result_id: of_turn(said[result_id]) for result_id in result_ids}


def of_runs(session: Session, task_id: int, last_ids: Sequence[int]) -> dict[int, UnitLabels]:
    """Return the labels of one batch of runs, by the id of each one's last result, whose corrected scores they have."""
    runs = loader.runs(session, task_id, last_ids)
    found: dict[int, UnitLabels] = {}
    said = {
        result_id: {each.person: each.label for each in annotations}
        for some in batches([result_id for run in runs for result_id in run], loader.BATCH)
        for result_id, annotations in loader.annotations(session, some).items()
    }
    for run in runs:
        turns, labels = [said.get(result_id, {}) for result_id in run], {}
        for person in {person for turn in turns for person in turn}:
            own = [turn.get(person, Label()) for turn in turns]
            labels[person] = Label(turn_labels.verdict_of([label.verdict for label in own]), own[-1].scores)
        found |= dict.fromkeys(run, UnitLabels(labels))
    return {result_id: found.get(result_id, UnitLabels({})) for result_id in last_ids}
