"""Asking a model for the themes of some failures and for the theme of each, and reading what it says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core import caller, prompts
from core.evaluators.json_objects import objects_with
from core.reports.trust.failure_text import Failure
from core.tasks import Plan
from core.text import json_text, shortened

MOST_THEMES = 7
#: The number that the model gives a failure that fits no theme.
OTHER = 0

_OTHER_NAMES = ("other", "others", "其他", "其它")


@dataclass(frozen=True)
class NamedTheme:
    name: str
    description: str
    mend: str


def naming(plan: Plan, failures: Sequence[Failure]) -> str:
    return _filled("themes/name", plan, failures, most=str(MOST_THEMES))


def sorting(plan: Plan, themes: Sequence[NamedTheme], failures: Sequence[Failure]) -> str:
    named = ({"theme": n, "name": each.name, "description": each.description} for n, each in enumerate(themes, 1))
    return _filled("themes/sort", plan, failures, themes="\n".join(map(_line, named)))


def read_themes(reply: str) -> list[NamedTheme]:
    found: dict[str, NamedTheme] = {}
    for item in objects_with(reply, ["name"]):
        name, description, mend = (_text(item.get(key)) for key in ("name", "description", "mend"))
        # A weak model copies the sample's <placeholders>.
        if name and name.casefold() not in _OTHER_NAMES and not name.startswith("<"):
            found.setdefault(
                name.casefold(), NamedTheme(shortened(name, 80), shortened(description, 600), shortened(mend, 600))
            )
    return list(found.values())[:MOST_THEMES]


def read_sorting(reply: str, themes: Sequence[NamedTheme], failures: int) -> dict[int, int]:
    """Read each failure's theme, both numbered from 1. An unknown theme, or two for one failure, is no answer."""
    known = {str(number): number for number in range(len(themes) + 1)} | dict.fromkeys(_OTHER_NAMES, OTHER)
    known = {each.name.casefold(): number for number, each in enumerate(themes, 1)} | known
    items = objects_with(reply, ["failure"])
    said = [(_text(item.get("failure")), _text(item.get("theme")).casefold()) for item in items]
    answers = {n: {known.get(theme) for failure, theme in said if failure == str(n)} for n in range(1, failures + 1)}
    return {
        number: theme for number, given in answers.items() if len(given) == 1 for theme in given if theme is not None
    }


def _text(value: Any) -> str:
    return " ".join(str(value).split()) if isinstance(value, str | int) else ""


def _filled(name: str, plan: Plan, failures: Sequence[Failure], **more: str) -> str:
    language = caller.current().language
    lines = prompts.read("themes/conversations" if plan.by_conversation else "themes/results", language)
    listed = "\n".join(_line({"failure": number} | each.text) for number, each in enumerate(failures, 1))
    return prompts.filled(name, language, lines=lines, failures=listed, **more)


def _line(value: dict[str, Any]) -> str:
    """Write a value as one line of JSON, in which no text can close the prompt's tags."""
    return json_text(value).replace("</", "<\\/")
