"""Which results to show. A new condition is a field here and a function in conditions.py."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from core.conversations import Ending
from core.store.catalogue import LARGEST_ID
from core.tasks import Unit
from core.translations import Message, msg
from core.verdicts import Verdict

#: Stands before each field's name in a URL, apart from the page's own keys.
PREFIX = "f_"

Number = Annotated[int, Field(ge=0, le=LARGEST_ID)]

RetrievalCause = Literal["not_retrieved", "partly_retrieved", "answered_wrongly", "ranked_low"]
RETRIEVAL_CAUSES: dict[RetrievalCause, Message] = {
    "not_retrieved": msg("Not retrieved"),
    "partly_retrieved": msg("Partly retrieved"),
    "answered_wrongly": msg("Retrieved, but answered wrongly"),
    "ranked_low": msg("Retrieved, but ranked low or among noise"),
}


class ResultFilter(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Every field that is set must hold. Variants and evaluators are indexes into the plan."""

    #: What is listed. Left out, `core` lists results, and the page lists what the task's rates count.
    unit: Unit | None = None

    variant: Number | None = None
    #: Whose verdicts `verdict`, `unstable` and `change` read.
    basis: Literal["corrected", "machine"] = "corrected"
    verdict: Verdict | None = None

    #: Without an evaluator, the outcome and range may be any evaluator's.
    evaluator: Number | None = None
    outcome: Literal["passed", "failed", "error", "not_applicable"] | None = None
    #: On the normalised score. `score_from` and `score_to` are inclusive; a histogram's bar ends at `score_below`.
    score_from: float | None = None
    score_to: float | None = None
    score_below: float | None = None

    #: What a `label` rule expected, and what it was given, in the form in which they were compared.
    expected: str | None = None
    given: str | None = None
    #: A failure, by whether the relevant passages had come.
    retrieval: RetrievalCause | None = None
    #: It keeps the must-pass gate from passing.
    must_pass: bool = False

    agent_error: bool | None = None
    error_kind: str | None = None
    #: A hook or the simulated user broke, which is no agent error.
    fault: Literal["any", "hook", "user_error", "no_earlier_output"] | None = None
    #: How a scenario ended, and what the check of its simulated user found.
    ended: Ending | None = None
    user_check: Literal["clear", "flagged", "error"] | None = None

    #: A custom column's header. With no `value`, its blank cells.
    column: str | None = None
    value: str | None = None
    set_id: Number | None = None
    #: A lone case is turn 1.
    turn: Number | None = None
    conversation: Number | None = None

    annotation: Literal["annotated", "unannotated", "mine", "not_mine", "disputed", "overruled", "assigned"] | None = (
        None
    )
    assignee: str | None = None
    tag: str | None = None
    #: In the query, reference, output, session, a column or a note, or said in a scenario.
    text: str | None = None

    #: The case both passed and failed among this variant's repeats.
    unstable: bool = False
    #: Against the same case and repeat of the variant `versus`: in the task `against`, or else in this one.
    change: Literal["fixed", "broken"] | None = None
    #: The pairwise judge's outcome for this result against `versus`. A flipped pair is a tie too.
    pairwise: Literal["win", "loss", "tie", "flipped", "error"] | None = None
    versus: Number = 0
    against: Number | None = None

    #: The audit's random sample, or a cell of its confusion table: for `evaluator`, or else for the verdict.
    audit: Literal["sample", "disagreed", "lenient", "strict", "both_pass", "both_fail", "disputed"] | None = None
    #: The id of a theme of failures.
    theme: Number | None = None

    def but(self, **changes: Any) -> Self:
        return self.model_validate(self.model_dump() | changes)

    def to_query(self) -> dict[str, str]:
        given = self.model_dump(mode="json", exclude_defaults=True)
        return {PREFIX + name: str(int(value) if isinstance(value, bool) else value) for name, value in given.items()}

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> Self:
        """Read a filter from a URL's query. Other keys, and values that make no sense, are ignored."""
        found = cls()
        for name in cls.model_fields:
            if text := query.get(PREFIX + name):
                with suppress(ValidationError):
                    found = found.but(**{name: text})
        return found
