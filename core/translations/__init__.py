"""Translates text into the caller's language. The source is English; `zh/*.po` hold the Chinese, one an area."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from core import caller
from core.settings import Language

#: Each in its own words.
LANGUAGE_NAMES: dict[Language, str] = {"zh": "中文", "en": "English"}


class Message(BaseModel, frozen=True):
    """Text that is translated when it is shown, not when it is made, so it can be stored or be a constant."""

    template: str
    values: dict[str, "Message | str | int | float"] = {}

    def __str__(self) -> str:
        return _(self.template, **self.values)


def _(template: str, /, **values: object) -> str:
    """Translate now. `{name}` is filled from the values; with no values, braces are plain text."""
    text = catalogue(caller.current().language).get(template, template)
    return text.format(**values) if values else text


def n_(singular: str, plural: str, n: int, /, **values: object) -> str:
    """Translate a count, which fills `{n}`. Chinese has no plural, so its catalogue lists the plural form alone."""
    english_singular = n == 1 and caller.current().language == "en"
    return _(singular if english_singular else plural, n=f"{n:,}", **values)


def msg(template: str, /, **values: "Message | str | int | float") -> Message:
    return Message(template=template, values=values)


def verbatim(text: str) -> Message:
    """Wrap someone else's words as a Message, untranslated."""
    return Message(template="{text}", values={"text": text})


@cache
def catalogue(language: Language) -> dict[str, str]:
    texts: dict[str, str] = {}
    for path in sorted((Path(__file__).parent / language).glob("*.po")):
        from babel.messages.pofile import read_po

        with path.open("rb") as file:
            texts |= {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id and entry.string}
    return texts
