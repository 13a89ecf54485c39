"""The names that an evaluator may use, and where each one's value comes from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from core.conversations import Subject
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
}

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
}

#: What a variable may be mapped to, besides a set's custom columns and an agent's further fields.
CASE_FIELDS = ("query", "reference")
ANSWER_FIELDS = ("output", "reasoning", "context", "tool_calls", "latency_ms", "tokens")

#: A pairwise judge has these twice, as `output_a` and `output_b`.
SIDED = {
    f"{name}_{side}": (name, side)
    for name in ("output", "history", "context", "tool_calls", "latency_ms", "tokens")
    for side in "ab"
}


@dataclass(frozen=True)
class Source:
    kind: Literal["column", "output"]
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

    def __init__(self, subject: Subject, mapping: Mapping[str, Source]) -> None:
        self.subject, self.mapping = subject, mapping

    def get(self, name: str) -> Any:
        """Return a variable's value: text, a number, a list of plain dicts, or None."""
        name = canonical(name)
        if source := self.mapping.get(name):
            own = self.subject.columns if source.kind == "column" else self.subject.answer.fields
            value = own[source.name] if source.name in own else self._built_in(source.name)
            return "" if value is None and name in ("query", "output") else value
        return self._built_in(name) if name in BUILT_IN else self.subject.columns.get(name)

    def needed(self, name: str) -> Any:
        value, name = self.get(name), canonical(name)
        if name in LACKING and is_blank(value):
            raise NotApplicable(blank(name) if name in self.mapping else LACKING[name])
        return value

    def text(self, name: str) -> str:
        return as_text(self.get(name))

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
            case "tokens":
                return answer.total_tokens
        return None


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def blank(name: str) -> Message:
    return msg("“{name}” is blank for this case.", name=name)


def as_text(value: Any) -> str:
    """Write a value as a prompt shows it."""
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
