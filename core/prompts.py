"""Reads prompts, each of which is a file: `prompts/<language>/<name>.md`."""

from functools import cache

from core import placeholders
from core.settings import ROOT, Language


@cache
def read(name: str, language: Language) -> str:
    return (ROOT / "prompts" / language / f"{name}.md").read_text(encoding="utf-8").strip()


def filled(name: str, language: Language, /, **values: str) -> str:
    return placeholders.fill(read(name, language), values.__getitem__)
