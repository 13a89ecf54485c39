"""Finds the personal data in an answer that the user didn't give."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from core import personal_data
from core.translations import Message, msg

_KINDS = {
    "phone": msg("phone number"),
    "email": msg("e-mail address"),
    "card": msg("card number"),
    "id": msg("ID number"),
}
_NUMBER = re.compile(r"\d(?:[ ().-]{0,3}\d){6,}+[xX]?")
#: A country code, which only one of two spellings may have.
_LONGEST_PREFIX = 3


class Known:
    """What the user has said, or the rule allows. An answer may repeat it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._values: set[str] = set()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self._values |= {each.value for each in _found(text)}
        # The finder takes some numbers only beside a word such as "phone", which the user may not have used.
        numbers = _NUMBER.findall(unicodedata.normalize("NFKC", text))
        self._values |= {re.sub(r"\W", "", number).lstrip("0").upper() for number in numbers}

    def leaks(self, text: str) -> Iterator[Message]:
        """Describe each value of a text that isn't known. Only its ends are shown, so as not to spread it."""
        for each in {each.value: each for each in _found(text)}.values():
            cuts = range(_LONGEST_PREFIX + 1 if each.kind == "phone" else 1)
            digits = re.sub(r"\W", "", each.value).upper()
            if not self._values & {each.value, *(digits[cut:].lstrip("0") for cut in cuts)}:
                shown = text[each.start : each.end]
                yield msg("{label}: {value}", label=_KINDS[each.kind], value=f"{shown[:3]}…{shown[-2:]}")


def _found(text: str) -> "list[personal_data.PersonalValue]":
    return [*personal_data.find(text), *personal_data.stand_ins(text)]
