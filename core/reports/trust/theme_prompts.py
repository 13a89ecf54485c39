"""Asking a model for the themes of some failures and for the theme of each, and reading what it says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core import caller, prompts
from core.annotation.results import ResultView
from core.evaluators.json_objects import objects_with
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


def naming(plan: Plan, failures: Sequence[ResultView]) -> str:
    return prompts.filled(
        "themes/name", caller.current().language, failures=_listed(plan, failures), most=str(MOST_THEMES)
    )


def sorting(plan: Plan, themes: Sequence[NamedTheme], failures: Sequence[ResultView]) -> str:
    named = ({"theme": n, "name": each.name, "description": each.description} for n, each in enumerate(themes, 1))
    listed = "\n".join(map(_line, named))
    return prompts.filled("themes/sort", caller.current().language, themes=listed, failures=_listed(plan, failures))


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


def _listed(plan: Plan, failures: Sequence[ResultView]) -> str:
    return "\n".join(_line({"failure": number} | _described(plan, each)) for number, each in enumerate(failures, 1))


def _described(plan: Plan, result: ResultView) -> dict[str, str]:
    """Describe a failure by the start of each text, which is enough to see its kind."""
    failed = ((plan.evaluators[i].name, score.reason) for i, score in result.scores.items() if score.passed is False)
    reasons = [f"{name}: {shortened(str(reason), 250)}" if reason else name for name, reason in failed]
    notes = [each.label.note for each in result.annotations if each.label.note]
    texts = {"query": result.query, "reference": result.reference, "output": result.output}
    texts |= {"evaluators": "; ".join(reasons), "notes": "; ".join(notes)}
    return {name: shortened(text or "", 400) for name, text in texts.items() if text or name == "output"}


def _line(value: dict[str, Any]) -> str:
    """Write a value as one line of JSON, in which no text can close the prompt's tags."""
    return json_text(value).replace("</", "<\\/")
