"""A result, or a run of a conversation, as a row of the grid."""

from collections.abc import Sequence

from core import annotation, tasks
from core.annotation import ConversationView
from core.annotation.results import ResultView
from core.conversations import ENDING_NAMES, MISTAKE_NAMES
from core.tasks import Task
from core.text import shortened
from core.translations import _
from core.verdicts import Score, ScoreState
from pages.reports.results import person, unit, words
from pages.widgets import attachments

#: Of a text that is only read here. The case has all of it.
SHOWN_CHARACTERS = 600
#: Stands before the fields of the reader's own annotation.
MINE = "my:"
#: In place of the verdict of a turn that is scored only with its conversation.
LEFT_TO_THE_WHOLE = "whole"


def of_result(task: Task, result: ResultView) -> dict[str, object]:
    row = _row(task, result)
    if unit.left_to_the_whole(task, result):
        row["machine"] = LEFT_TO_THE_WHOLE
        row["verdict"] = row["verdict"] if result.people or result.disputed else LEFT_TO_THE_WHOLE
    if result.transcript is not None:
        mistake = result.user_check and result.user_check.mistake
        ended = f"⚑ {MISTAKE_NAMES[mistake]}" if mistake else result.ended and str(ENDING_NAMES[result.ended])
        row |= {"ended": ended, "turn": sum(turn.output is not None for turn in result.transcript)}
    return row


def of_run(task: Task, run: ConversationView) -> dict[str, object]:
    turns = run.turns
    latencies = [turn.latency_ms for turn in turns if turn.latency_ms is not None]
    row = _row(task, run.whole) | {
        "id": max(turn.id for turn in turns),
        "place": run.whole.conversation + 1,
        "turn": len(turns),
        "query": _brief(" → ".join(turn.query for turn in turns)),
        "attachments": attachments.items([each for turn in turns for each in turn.attachments]),
        "output": _output(next((turn for turn in turns if turn.error_kind), turns[-1])),
        "latency_ms": round(sum(latencies)) if len(latencies) == len(turns) else None,
        "assignee": ", ".join(dict.fromkeys(turn.assignee for turn in turns if turn.assignee)),
    }
    for index in task.plan.scoring:
        scores = [turn.scores[index] for turn in turns if index in turn.scores]
        if scores and not unit.of_whole(task, index):
            row[annotation.score_field(index)] = _passed_turns(scores)
    for header in task.plan.headers:
        cells = dict.fromkeys(text for turn in turns if (text := turn.columns.get(header)))
        row[f"column:{header}"] = shortened(" · ".join(cells), 200)
    return row


def _passed_turns(scores: Sequence[Score]) -> str:
    outcomes = [bool(score.passed) for score in scores if score.state is ScoreState.SCORED]
    if all(outcomes) and any(score.state is ScoreState.ERROR for score in scores):
        return _("Error")
    return f"{sum(outcomes)}/{len(outcomes)} {'✓' if all(outcomes) else '✗'}" if outcomes else _("Not applicable")


def _brief(text: str | None) -> str | None:
    return text and shortened(text, SHOWN_CHARACTERS)


def _output(result: ResultView) -> str | None:
    error = result.error_kind and f"⚠ {tasks.ERROR_NAMES.get(result.error_kind, '')}: {result.error}"
    return _brief(error or result.output)


def _row(task: Task, result: ResultView) -> dict[str, object]:
    mine = result.label_of(person.name())
    others = [words.annotation(task, each) for each in result.annotations if each.person != person.name()]
    return {
        "id": result.id,
        "place": result.place + 1,
        "variant": task.plan.variants[result.variant].name,
        "repeat": result.repeat,
        "session_id": result.session_id,
        "turn": result.turn,
        "query": _brief(result.query),
        "attachments": attachments.items(result.attachments),
        "reference": _brief(result.reference),
        "output": _output(result),
        "machine": result.machine or "",
        "verdict": _("{verdict} (disputed)", verdict=words.verdict(result.verdict))
        if result.disputed
        else result.verdict or "",
        "others": _brief("\n".join(others)),
        "latency_ms": None if result.latency_ms is None else round(result.latency_ms),
        "assignee": result.assignee,
        **{annotation.score_field(index): words.score(score) for index, score in result.scores.items()},
        **{MINE + field: annotation.text_of(mine, field) for field in annotation.field_names(task.plan)},
        **{f"column:{header}": text and shortened(text, 200) for header, text in result.columns.items()},
    }
