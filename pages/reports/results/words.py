"""Verdicts, scores and labels as plain text."""

from core.annotation import Annotation, Label, field_names, text_of
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES, Score, ScoreState, Verdict


def verdict(given: Verdict | None) -> str:
    return str(VERDICT_NAMES[given]) if given else _("Scoring…")


def score(given: Score) -> str:
    if given.state is ScoreState.SCORED:
        return f"{given.raw_score:.6g} {'✓' if given.passed else '✗'}"
    return _("Error") if given.state is ScoreState.ERROR else _("Not applicable")


def label(task: Task, given: Label) -> str:
    parts = [verdict(given.verdict)] if given.verdict else []
    for field, name in field_names(task.plan).items():
        if field != "verdict" and (text := text_of(given, field)):
            parts.append(text if field == "note" else _("{label}: {value}", label=name, value=text))
    return " · ".join(parts) if given else _("Withdrawn")


def annotation(task: Task, given: Annotation) -> str:
    return _("{label}: {value}", label=given.person, value=label(task, given.label))
