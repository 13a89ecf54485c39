"""A result with all that belongs to it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from core.answers import Attachment, Passage, ToolCall, TranscriptTurn
from core.conversations import Ending, UserCheck
from core.store.names import name_key
from core.translations import Message
from core.verdicts import Score, Verdict

#: The source of an annotation whose verdict was given to its whole conversation, and not to that turn.
WHOLE = "conversation"


@dataclass(frozen=True, slots=True)
class Label:
    """What can be said of a result."""

    verdict: Verdict | None = None
    #: Corrected scores on each evaluator's own scale, by the evaluator's index.
    scores: dict[int, float] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    note: str | None = None
    corrected_output: str | None = None

    def __bool__(self) -> bool:
        return bool(self.verdict or self.scores or self.tags or self.note or self.corrected_output)


@dataclass(frozen=True, slots=True)
class Annotation:
    """One person's label from a moment on. An empty label is a withdrawal."""

    id: int
    person: str
    at: datetime
    label: Label
    #: "workbook", "earlier_task", or WHOLE.
    source: str | None = None


@dataclass(frozen=True, slots=True)
class ResultView:
    id: int
    place: int
    conversation: int
    variant: int
    repeat: int
    set_id: int
    case_id: int
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    #: Every custom column of the task's sets, by header.
    columns: dict[str, str | None]
    output: str | None
    error_kind: str | None
    error: Message | None
    latency_ms: float | None
    first_token_ms: float | None
    tokens_in: int | None
    tokens_out: int | None
    tokens: int | None
    #: None while it waits to be scored.
    machine: Verdict | None
    #: What people's verdicts or corrected scores make of it.
    people: Verdict | None
    disputed: bool
    #: By the index of each evaluator in use. Their `detail` is read only for a single case.
    scores: dict[int, Score]
    #: Each person's standing annotation, oldest first.
    annotations: tuple[Annotation, ...]
    #: The id of its latest annotation or withdrawal, or 0.
    revision: int
    assignee: str | None
    #: None where the connection doesn't show them. A scenario has those of all its turns.
    tool_calls: list[ToolCall] | None = None
    context: list[Passage] | None = None
    fields: dict[str, str | None] = field(default_factory=dict)
    reasoning: str | None = None
    truncated: bool | None = None
    #: The request and the raw reply. Read only for a single case.
    exchange: dict[str, Any] | None = None
    #: The state hook's reply, on a conversation's last turn.
    state: Any = None
    #: Of a scenario, even one that ended in an error.
    transcript: list[TranscriptTurn] | None = None
    ended: Ending | None = None
    #: The `error_kind`, if a hook or the simulated user broke. That is no agent error.
    fault: str | None = None
    #: Of a failed scenario whose simulated user was checked.
    user_check: UserCheck | None = None
    attachments: tuple[Attachment, ...] = ()

    @property
    def agent_error(self) -> bool:
        return self.error_kind is not None and self.fault is None

    @property
    def verdict(self) -> Verdict | None:
        """Return the verdict, as corrected by people."""
        return self.people or self.machine

    def label_of(self, person: str) -> Label:
        return next((each.label for each in self.annotations if name_key(each.person) == name_key(person)), Label())
