"""A label's fields as the text that people type, in a grid, a form or a workbook."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core import limits
from core.annotation.shapes import Annotation, Label
from core.errors import AssayError
from core.store.columns import clean
from core.tasks import Plan
from core.text import folded
from core.translations import Message, msg
from core.verdicts import Verdict, majority

_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "1", "✓", "✔", "√", "通过", "是", "对"), Verdict.PASS),
    **dict.fromkeys(
        ("fail", "failed", "f", "no", "n", "false", "0", "✗", "✘", "×", "不通过", "未通过", "失败", "否", "错"),
        Verdict.FAIL,
    ),
}
_BETWEEN_TAGS = re.compile(r"[,;，；、\r\n]")
_SCORE = "score:"


def score_field(evaluator: int) -> str:
    return f"{_SCORE}{evaluator}"


def field_names(plan: Plan) -> dict[str, Message]:
    """Return the name of every field of a label in this task."""
    scores = {score_field(i): msg("Corrected score: {name}", name=each.name) for i, each in plan.scoring.items()}
    rest = {"tags": msg("Tags"), "note": msg("Annotation note"), "corrected_output": msg("Corrected answer")}
    return {"verdict": msg("Verdict")} | scores | rest


def evaluator_of(field: str) -> int | None:
    return int(field.removeprefix(_SCORE)) if field.startswith(_SCORE) else None


def text_of(label: Label, field: str) -> str | None:
    if (evaluator := evaluator_of(field)) is not None:
        return f"{label.scores[evaluator]:.15g}" if evaluator in label.scores else None
    value = ", ".join(label.tags) if field == "tags" else getattr(label, field)
    return str(value) if value else None


def changed(plan: Plan, label: Label, changes: Mapping[str, str | None]) -> Label:
    """Return the label with these fields set. A blank clears its field."""
    for field, given in changes.items():
        text = clean(given) if given and not given.isspace() else None
        limits.check("max_cell_characters", len(text or ""), msg("Characters in an annotation"))
        if field == "verdict":
            label = replace(label, verdict=_verdict(text) if text else None)
        elif field == "tags":
            label = replace(label, tags=split(text or ""))
        elif field == "note":
            label = replace(label, note=text)
        elif field == "corrected_output":
            label = replace(label, corrected_output=text)
        elif (index := {score_field(i): i for i in plan.scoring}.get(field)) is not None:
            others = {other: score for other, score in label.scores.items() if other != index}
            label = replace(label, scores=others | ({index: _score(plan, index, text)} if text else {}))
        else:
            raise AssayError("unknown_field", msg("This task's annotations have no field “{field}”.", field=field))
    return label


def split(text: str) -> tuple[str, ...]:
    """Split tags or names at commas of either script."""
    return tuple(dict.fromkeys(filter(None, (" ".join(part.split()) for part in _BETWEEN_TAGS.split(text)))))


def combined(annotations: Sequence[Annotation]) -> Label:
    """Merge everyone's labels: the majority's verdict, every tag and note, and the latest score and answer."""
    labels = [each.label for each in annotations]
    if len(labels) < 2:
        return labels[0] if labels else Label()
    noted = [each for each in annotations if each.label.note]
    notes = [f"{each.person}: {each.label.note}" if len(noted) > 1 else str(each.label.note) for each in noted]
    return Label(
        verdict=majority(label.verdict for label in labels if label.verdict),
        scores={index: score for label in labels for index, score in label.scores.items()},
        tags=tuple(dict.fromkeys(tag for label in labels for tag in label.tags)),
        note="\n".join(notes) or None,
        corrected_output=next((label.corrected_output for label in reversed(labels) if label.corrected_output), None),
    )


def verdict_in(text: str) -> Verdict | None:
    return _VERDICTS.get(folded(text))


def _verdict(text: str) -> Verdict:
    if verdict := verdict_in(text):
        return verdict
    raise AssayError("verdict_invalid", msg("“{text}” is not a verdict. Write Pass or Fail.", text=text[:50]))


def _score(plan: Plan, index: int, text: str) -> float:
    evaluator = plan.evaluators[index]
    scale = evaluator.spec.scale
    try:
        number = float(folded(text).replace("。", "."))
    except ValueError:
        number = math.nan
    if scale.low <= number <= scale.high:
        return number
    wrong = msg(
        "“{text}” is not a score for {name}. Write a number from {low} to {high}.",
        text=text[:50],
        name=evaluator.name,
        low=f"{scale.low:g}",
        high=f"{scale.high:g}",
    )
    raise AssayError("score_invalid", wrong)
