"""The types for an agent's questions and answers, which agents, evaluators and tasks share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel, Field


class Attachment(NamedTuple):
    """An image or file that belongs to a case. It names stored content, or else a remote URL."""

    name: str
    media_type: str
    sha256: str | None = None
    url: str | None = None

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class EarlierTurn(NamedTuple):
    query: str
    output: str


@dataclass(frozen=True)
class Question:
    query: str
    history: Sequence[EarlierTurn] = ()
    #: Our own id for this conversation, fresh for each variant, repeat and attempt.
    session: str = ""
    #: The id that the agent gave in its last answer, for agents that hand out their own.
    server_session: str | int | None = None
    #: The agent's declared input fields, by field name.
    inputs: Mapping[str, str | None] = field(default_factory=dict)
    #: The case's query, reference and custom columns, by header.
    row: Mapping[str, str | None] = field(default_factory=dict)
    #: What the setup hook returned for this conversation, by name.
    variables: Mapping[str, Any] = field(default_factory=dict)
    attachments: Sequence[Attachment] = ()
    #: Those of earlier turns, by their place in the history.
    earlier_attachments: Mapping[int, Sequence[Attachment]] = field(default_factory=dict)

    @property
    def attachments_by_turn(self) -> list[Sequence[Attachment]]:
        """List each earlier turn's attachments, and last its own."""
        return [*(self.earlier_attachments.get(place, ()) for place in range(len(self.history))), self.attachments]

    @property
    def all_attachments(self) -> tuple[Attachment, ...]:
        return tuple(each for some in (*self.earlier_attachments.values(), self.attachments) for each in some)

    def answered(self, answer: "Answer | None") -> "Question":
        """Start the next question, with this turn in its history. A turn that failed is there with no text."""
        history = (*self.history, EarlierTurn(self.query, answer.output if answer else ""))
        earlier = {**self.earlier_attachments, **({len(self.history): self.attachments} if self.attachments else {})}
        session = answer.server_session if answer else None
        return Question("", history, self.session, session, variables=self.variables, earlier_attachments=earlier)


class ToolCall(BaseModel, frozen=True):
    name: str
    arguments: Any = None
    result: str | None = None
    error: str | None = None


class Passage(BaseModel, frozen=True):
    text: str
    source: str | None = None
    score: float | None = None
    #: The knowledge base's own name for it. It is written only where there is one.
    id: str | None = Field(default=None, exclude_if=lambda given: given is None)


class Answer(BaseModel, frozen=True):
    """None means that the reply doesn't show the thing; an empty list, that it shows that there was none."""

    output: str
    reasoning: str | None = None
    context: list[Passage] | None = None
    tool_calls: list[ToolCall] | None = None
    #: Further named output fields.
    fields: dict[str, str | None] = {}
    tokens_in: int | None = None
    tokens_out: int | None = None
    #: The total. Some services report nothing else.
    tokens: int | None = None
    truncated: bool | None = None
    server_session: str | int | None = None
    latency_ms: float | None = None
    first_token_ms: float | None = None
    #: How much too long the latency may be, if the clock was held up. The task keeps count, and the answer doesn't.
    doubt_ms: float | None = Field(default=None, exclude=True)
    #: The request as sent and the raw reply, with keys masked.
    exchange: dict[str, Any] | None = None
    #: The state hook's reply, on a conversation's last answer.
    state: Any = None

    @property
    def total_tokens(self) -> int | None:
        """Return the total tokens as reported, or else the sum of input and output if both are known."""
        if self.tokens is None and self.tokens_in is not None and self.tokens_out is not None:
            return self.tokens_in + self.tokens_out
        return self.tokens


class TranscriptTurn(BaseModel, frozen=True):
    """One turn of a conversation as it went."""

    query: str
    #: None if no answer came.
    output: str | None = None
    tool_calls: list[ToolCall] | None = None
    context: list[Passage] | None = None
    latency_ms: float | None = None
    #: Not a part of the public JSON.
    tokens: int | None = Field(default=None, exclude=True)
    #: They are stored with the case, and not with a transcript.
    attachments: tuple[Attachment, ...] = Field(default=(), exclude=True)

    @staticmethod
    def of(query: str, answer: Answer | None, attachments: tuple[Attachment, ...] = ()) -> "TranscriptTurn":
        if answer is None:
            return TranscriptTurn(query=query, attachments=attachments)
        shown = {name: getattr(answer, name) for name in ("output", "tool_calls", "context", "latency_ms")}
        return TranscriptTurn(query=query, tokens=answer.total_tokens, attachments=attachments, **shown)
