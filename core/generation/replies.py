"""Reading what the model wrote: through reasoning, prose and code fences, and up to where it was cut off."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from core.evaluators.json_objects import objects_with
from core.generation.notes import VALUES
from core.generation.request import KINDS, SCENARIO_KINDS, Kind
from core.settings import Language
from core.store.columns import clean

_NAMES = {
    "query": ("query", "question", "input", "问题"),
    "reference": ("reference", "answer", "reference_answer", "reference_output", "expected", "参考答案", "答案"),
    "checklist": ("checklist", "criteria", "评分标准"),
    "steps": ("steps", "process", "步骤"),
    "quotation": ("quotation", "quote", "evidence", "引文"),
    "kind": ("kind", "type", "题型", "类型"),
    "turns": ("turns", "conversation"),
    "person": ("person", "who", "人物"),
    "goal": ("goal", "brief", "目标"),
    "facts": ("facts", "已知信息"),
    "outcome": ("outcome", "right_outcome", "expected_outcome", "期望结果"),
    "topic": ("topic", "主题"),
    "search": ("search", "query", "search_query", "检索词"),
}
_KNOWN = {"en": "What you know:", "zh": "你知道的信息："}
#: What a prompt's own sample shows in place of text, which a weak model copies.
_PLACEHOLDER = re.compile(r"<[^<>]*>|[.…\s]*")


@dataclass(frozen=True)
class WrittenTurn:
    """One turn as the model wrote it. Whatever is missing is blank."""

    query: str
    reference: str
    checklist: list[str]
    #: Each a tool and what is done with it.
    steps: list[tuple[str, str]]
    quotation: str
    kind: Kind | None


def items(reply: str) -> list[list[WrittenTurn]]:
    """Read the items in a reply. Each is a conversation, most often of one turn."""
    found = []
    for item in objects_with(reply, (*_NAMES["query"], *_NAMES["turns"], *_NAMES["reference"])):
        turns = _field(item, "turns")
        parts = [turn for turn in turns if isinstance(turn, dict)] if isinstance(turns, list) else [item]
        found.append([_turn(part, _kind(item)) for part in parts])
    return found


def scenarios(reply: str, language: Language) -> list[list[WrittenTurn]]:
    """Read the scenarios in a reply, each as one turn whose query is its brief. With no goal the brief is blank."""
    found = []
    for item in objects_with(reply, (*_NAMES["goal"], *_NAMES["outcome"])):
        person, goal, quotation = (_text(_field(item, name)) for name in ("person", "goal", "quotation"))
        facts = [f"- {fact}" for fact in _lines(_field(item, "facts"))]
        brief = "\n".join(filter(None, [person, goal, *([_KNOWN[language], *facts] if facts else [])]))
        outcome = "\n".join(_lines(_field(item, "outcome")))
        found.append([WrittenTurn(brief if goal else "", outcome, [], [], quotation, _kind(item, SCENARIO_KINDS))])
    return found


def topics(reply: str) -> dict[str, str]:
    """Read the topics in a reply, each with its search query."""
    named = [
        (_text(_field(item, "topic")), _text(_field(item, "search"))) for item in objects_with(reply, _NAMES["topic"])
    ]
    for whole in [] if named else objects_with(reply, ("topics", "queries")):
        listed = whole.get("topics") or whole.get("queries")
        named += [(_text(topic), "") for topic in listed] if isinstance(listed, list) else []
    return {" ".join(topic.split())[:80]: search or topic for topic, search in named if topic}


def _turn(item: dict[str, Any], kind: Kind | None) -> WrittenTurn:
    reference, checklist, steps = (_field(item, name) for name in ("reference", "checklist", "steps"))
    points = checklist or reference if isinstance(reference, list) else checklist
    return WrittenTurn(
        query=_text(_field(item, "query")),
        reference=_text(reference),
        checklist=[text for point in _listed(points) if (text := _line(point))],
        steps=[step for given in _listed(steps) if any(step := _step(given))],
        quotation=_text(_field(item, "quotation")),
        kind=_kind(item) or kind,
    )


def _step(given: Any) -> tuple[str, str]:
    if isinstance(given, dict):
        return _line(given.get("tool")), _line(given.get("action"))
    return "", _line(given)


def _kind(item: dict[str, Any], kinds: Iterable[Kind] = KINDS) -> Kind | None:
    said = _text(_field(item, "kind")).lower()
    return next((kind for kind in kinds if said.startswith((kind, VALUES["kind"][kind]))), None)


def _field(item: dict[str, Any], name: str) -> Any:
    lowered = {key.lower(): value for key, value in item.items()}
    return next((lowered[key] for key in _NAMES[name] if lowered.get(key) not in (None, "")), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else value.splitlines() if isinstance(value, str) else []


def _lines(value: Any) -> list[str]:
    """Read text, a list or an object as lines, so that no fact is lost to the shape that the model chose."""
    if isinstance(value, dict):
        return [f"{_line(name)}: {', '.join(lines)}" for name, each in value.items() if (lines := _lines(each))]
    if isinstance(value, list):
        return [line for each in value for line in _lines(each)]
    return [line for each in _text(value).splitlines() if (line := _line(each).removeprefix("- "))]


def _line(value: Any) -> str:
    return " ".join(_text(value).split())


def _text(value: Any) -> str:
    text = clean(str(value)).strip() if isinstance(value, str | int | float) else ""
    return "" if _PLACEHOLDER.fullmatch(text) else text
