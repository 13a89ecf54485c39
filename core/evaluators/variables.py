"""The names that an evaluator may use, and where each one's value comes from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from core import attachments
from core.answers import Attachment
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators import transcripts
from core.text import json_text
from core.translations import Message, msg

BUILT_IN = {
    "query": msg("The question that was asked"),
    "reference": msg("The expected answer"),
    "output": msg("The agent's answer"),
    "history": msg("The earlier turns of the conversation"),
    "context": msg("The passages that the agent retrieved"),
    "tool_calls": msg("The tools that the agent called"),
    "latency_ms": msg("How long the answer took, in milliseconds"),
    "tokens": msg("The tokens that the answer used"),
    "transcript": msg("The whole conversation, with its tool calls and their results"),
    "state": msg("What the agent's state hook replied after the last turn"),
    "attachments": msg("The images and files that the user sent"),
}

#: Built-in variables that give way to a column or an output field of the same name.
REPLACEABLE = ("transcript", "state", "attachments")

ALIASES = {
    "input": "query",
    "reference_output": "reference",
    "expected": "reference",
    "actual_output": "output",
    "actual": "output",
}

#: An evaluator that uses one of these doesn't apply to a result that lacks it.
LACKING = {
    "reference": msg("The case has no reference."),
    "context": msg("The connection doesn't report retrieved passages."),
    "tool_calls": msg("The connection doesn't report tool calls."),
    "latency_ms": msg("No latency was recorded."),
    "tokens": msg("The connection doesn't report token usage."),
    "state": msg("There is no state. The agent's state hook gives it, after a conversation's last turn."),
}

#: What a variable may be mapped to, besides a set's custom columns and an agent's further fields.
CASE_FIELDS = ("query", "reference")
ANSWER_FIELDS = ("output", "reasoning", "context", "tool_calls", "latency_ms", "tokens")

#: Among an agent's output fields, it says that there may be any others.
ANY_FIELD = "*"

#: A pairwise judge has these twice, as `output_a` and `output_b`.
SIDED = {
    f"{name}_{side}": (name, side)
    for name in ("output", "history", "context", "tool_calls", "latency_ms", "tokens", "transcript", "state")
    for side in "ab"
}


@dataclass(frozen=True)
class Source:
    #: "returned" is an output field that a function is trusted to give, since none can be known before it runs.
    kind: Literal["column", "output", "returned"]
    name: str


class NotApplicable(Exception):
    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


def canonical(name: str) -> str:
    return ALIASES.get(name, name)


def canonical_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(canonical, names)))


class Values:
    """A subject's variables, under a mapping."""

    def __init__(self, subject: Subject, mapping: Mapping[str, Source], whole: bool = False) -> None:
        """With `whole`, the subject stands for its conversation."""
        self.subject, self.mapping, self.whole = subject, mapping, whole

    def get(self, name: str) -> Any:
        """Return a variable's value: text, a number, a list of plain dicts, the state's JSON, or None."""
        name = canonical(name)
        own, key = self._place(name)
        value = self._built_in(key) if own is None else own.get(key)
        return "" if value is None and name in ("query", "output") else value

    def needed(self, name: str) -> Any:
        value, name = self.get(name), canonical(name)
        if (source := self.mapping.get(name)) and source.kind == "returned" and not self.is_own(name):
            unknown = msg("“{name}” is neither a column nor among the fields that the function returned.", name=name)
            raise AssayError("unmapped_variable", unknown)
        if name in LACKING and is_blank(value) and not (name in REPLACEABLE and self.is_own(name)):
            raise NotApplicable(blank(name) if name in self.mapping else LACKING[name])
        return value

    def text(self, name: str) -> str:
        """Write a variable as a prompt shows it."""
        match self._place(canonical(name)):
            case None, "transcript":
                return transcripts.written(self.subject.turns)
            case None, "history" if transcripts.is_scenario(self.subject):
                return transcripts.written(self.subject.turns)
            case None, "attachments":
                return attachments.names(self.attachments)
            case None, "state" if not isinstance(state := self.subject.answer.state, str | None):
                return json_text(state)
        return as_text(self.get(name))

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        """List this turn's attachments, or those of all turns where the subject is a whole conversation."""
        if self.whole or transcripts.is_scenario(self.subject):
            return self.subject.all_attachments
        return self.subject.turns[-1].attachments

    def needed_text(self, name: str) -> str:
        self.needed(name)
        return self.text(name)

    def with_reference(self, reference: str) -> "Values":
        mapping = {name: source for name, source in self.mapping.items() if name != "reference"}
        return Values(replace(self.subject, reference=reference), mapping, self.whole)

    def is_own(self, name: str) -> bool:
        """Say whether a variable is filled from a custom column or an agent's further field."""
        own, key = self._place(name)
        return own is not None and key in own

    def _place(self, name: str) -> tuple[Mapping[str, str | None] | None, str]:
        """Return the columns or fields that hold a variable, or None if it is built in, and its name there."""
        columns, fields = self.subject.columns, self.subject.answer.fields
        if source := self.mapping.get(name):
            own = columns if source.kind == "column" else fields
            return own if source.name in own else None, source.name
        if name in REPLACEABLE:
            return next((own for own in (columns, fields) if name in own), None), name
        return None if name in BUILT_IN else fields if name in fields and name not in columns else columns, name

    def _built_in(self, name: str) -> Any:
        subject, answer = self.subject, self.subject.answer
        match name:
            case "query" | "reference":
                return getattr(subject, name)
            case "output" | "reasoning" | "latency_ms":
                return getattr(answer, name)
            case "history":
                return [{"query": query, "output": output} for query, output in subject.history]
            case "context" | "tool_calls":
                items = getattr(answer, name)
                return None if items is None else [item.model_dump() for item in items]
            case "transcript":
                return [turn.model_dump() for turn in subject.turns]
            case "state":
                return answer.state
            case "attachments":
                return [each._asdict() for each in self.attachments]
            case "tokens":
                return answer.total_tokens
        return None


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def blank(name: str) -> Message:
    return msg("“{name}” is blank for this case.", name=name)


def as_text(value: Any) -> str:
    """Write a value as text."""
    match value:
        case None | []:
            return ""
        case float():
            return str(round(value))
        case [{"query": _}, *_]:
            return "\n".join(f"User: {turn['query']}\nAssistant: {turn['output']}" for turn in value)
        case [{"text": _}, *_]:
            return "\n\n".join(f"[{number}] {passage['text']}" for number, passage in enumerate(value, 1))
        case list():
            return json_text([{key: part for key, part in call.items() if part is not None} for call in value])
    return str(value)
