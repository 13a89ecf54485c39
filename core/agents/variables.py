"""The variables that a request may hold."""

from collections.abc import Iterable
from typing import Any

from core import placeholders
from core.agents import paths
from core.llm.endpoint import KEY_VARIABLE

#: `input` is another name for `query`.
VARIABLES = ("query", "messages", "history", "session", "visitor", "uuid", "input", "attachments")
#: An input field or a setup's output may have this name, and then wins.
ATTACHMENTS = "attachments"


def variables_in(template: Any) -> list[str]:
    texts = (value for _place, value in paths.walk(template) if isinstance(value, str))
    return list(dict.fromkeys(name for text in texts for name in placeholders.variables(text)))


def unknown_among(names: Iterable[str], declared: tuple[str, ...]) -> list[str]:
    return [name for name in names if name not in (*VARIABLES, *declared) and not KEY_VARIABLE.fullmatch(name)]


def is_free(name: str) -> bool:
    """Say whether a name can stand in double braces, and is neither a built-in variable's nor a key's."""
    return placeholders.variables("{{" + name + "}}") == [name] and (
        name == ATTACHMENTS or bool(unknown_among([name], ()))
    )
