"""What evaluators that are functions or services share: their arguments, and the reading of what they return."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from core import attachments
from core.evaluators.variables import Values, is_blank
from core.settings import EXCEL_CELL_CHARACTERS
from core.text import shortened
from core.verdicts import Scale, Score

#: The parameter that takes every column.
ROW = "row"


def arguments(values: Values, required: Iterable[str], optional: Iterable[str]) -> dict[str, Any]:
    """Fill parameters by their names. A required one that the case lacks makes it not applicable."""
    subject = values.subject
    row = {**subject.columns, "query": subject.query, "reference": subject.reference}
    needed = {name: row if name == ROW else values.needed(name) for name in required}
    wanted = {name: row if name == ROW else values.get(name) for name in optional}
    return needed | {name: value for name, value in wanted.items() if value == "" or not is_blank(value)}


def with_content(sent: dict[str, Any], values: Values) -> dict[str, Any]:
    """Give the attachments among arguments their data URLs. Code in the sandbox gets their names alone."""
    if not isinstance(sent.get("attachments"), list):
        return sent
    return sent | {"attachments": [attachments.sent(each) for each in values.attachments]}


def score_of(returned: Any, scale: Scale, detail: dict[str, Any] | None = None) -> Score | None:
    """Read True or False, a number, or a dict with `score` and `reason`. Anything else gives None."""
    score, reason = (returned.get("score"), returned.get("reason")) if isinstance(returned, dict) else (returned, None)
    if isinstance(score, bool):
        score = scale.high if score else scale.low
    if not isinstance(score, int | float | Decimal):
        return None
    reason = None if reason is None else shortened(str(reason), EXCEL_CELL_CHARACTERS)
    return scale.score(float(Decimal(score)), reason=reason, detail=detail or {})
