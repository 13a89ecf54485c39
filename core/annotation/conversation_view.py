"""One run of a conversation: the results of its turns, and the verdicts on the whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select as select_columns

from core import tasks
from core.annotation import loader, turn_labels
from core.annotation.conditions import Scope, among
from core.annotation.results import scope_of
from core.annotation.shapes import Annotation, Label, ResultView
from core.answers import TranscriptTurn
from core.batches import batches
from core.store.database import reading
from core.verdicts import Verdict


@dataclass(frozen=True)
class ConversationView:
    #: In order. A scenario or a lone case has one.
    turns: list[ResultView]
    #: Its last turn, with the verdicts of the whole, and each person's verdict on the whole in their annotation.
    whole: ResultView

    @property
    def transcript(self) -> list[TranscriptTurn]:
        if self.whole.transcript is not None:
            return self.whole.transcript
        return [TranscriptTurn(**{name: getattr(turn, name) for name in _SHOWN}) for turn in self.turns]


_SHOWN = ("query", "output", "tool_calls", "context", "latency_ms", "attachments")


def conversations(task_id: int, result_ids: Sequence[int]) -> list[ConversationView]:
    """Read the run that each of these few results is in, in their order."""
    with reading() as session:
        by_turn = {turn.id: run for run in load(scope_of(session, task_id), result_ids) for turn in run.turns}
    return [by_turn[result_id] for result_id in result_ids if result_id in by_turn]


def load(scope: Scope, result_ids: Sequence[int], *, detail: bool = False) -> list[ConversationView]:
    """Load the runs that these few results are in, by conversation, variant and repeat."""
    ids = loader.runs(scope.session, scope.task_id, result_ids)
    views = {
        each.id: each
        for some in batches([result_id for run in ids for result_id in run], loader.BATCH)
        for each in loader.views(scope.session, scope.plan, some, detail=detail)
    }
    runs = [turns for run in ids if (turns := [views[each] for each in run if each in views])]
    verdicts = _verdicts(scope, [turns[0] for turns in runs if turns[0].session_id and not scope.plan.user])
    return [
        ConversationView(turns, replace(turns[-1], annotations=_annotations(turns), **verdicts.get(_run(turns[0]), {})))
        for turns in runs
    ]


def _run(result: ResultView) -> tuple[int, int, int]:
    return result.conversation, result.variant, result.repeat


def _verdicts(scope: Scope, results: Sequence[ResultView]) -> dict[tuple[int, ...], dict[str, Any]]:
    """Read the verdicts of these results' runs from the same query as reports do."""
    if not results:
        return {}
    run = tasks.conversation_runs(scope.task_id)
    rows = select_columns(run.machine, run.people, run.disputed, run.conversation, run.variant, run.repeat)
    rows = rows.where(among(run.conversation, {each.conversation for each in results}))
    return {
        tuple(key): {"machine": machine and Verdict(machine), "people": people and Verdict(people), "disputed": tied}
        for machine, people, tied, *key in scope.session.connection().execute(rows)
    }


def _annotations(turns: Sequence[ResultView]) -> tuple[Annotation, ...]:
    said = [{each.person: each for each in turn.annotations} for turn in turns]
    latest = {person: each for of_turn in said for person, each in of_turn.items()}
    found = []
    for person, each in latest.items():
        verdict = turn_labels.verdict_of([turn[person].label.verdict if person in turn else None for turn in said])
        if label := replace(each.label if person in said[-1] else Label(), verdict=verdict):
            found.append(replace(each, label=label))
    return tuple(sorted(found, key=lambda each: each.id))
