"""Finds and fills `{{name}}` variables. A template is filled in once, and values are never scanned again."""

import re
from collections.abc import Callable

VARIABLE = re.compile(r"\{\{\s*([^{}\s][^{}\n]*?)\s*\}\}")


def variables(template: str) -> list[str]:
    """List a template's variable names, in order of first use."""
    return list(dict.fromkeys(VARIABLE.findall(template)))


def fill(template: str, value_of: Callable[[str], str]) -> str:
    return VARIABLE.sub(lambda found: value_of(found[1]), template)
