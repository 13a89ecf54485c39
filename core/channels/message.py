"""What is told to a channel, and how other people's text in it is kept from acting."""

import re
from typing import Any

from pydantic import BaseModel

#: Every chat service mentions by an at sign or by angle brackets. Their wide twins read the same, and do nothing.
_HARMLESS = str.maketrans({"@": "＠", "<": "＜", ">": "＞"})
#: A word joiner, unseen, breaks a Markdown link and an address that a client would turn into one.
_LINK = re.compile(r"(?<=\])(?=\()|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class ChannelMessage(BaseModel, frozen=True):
    title: str
    #: The most important first, since a service's limit cuts from the end.
    lines: list[str]
    url: str
    #: What a plain webhook gets.
    document: dict[str, Any] = {}

    def text(self, most_bytes: int, *, link: bool = True) -> str:
        """Return the title, as many lines as fit, and the link, with nothing in them that mentions or formats."""
        ending = f"\n{self.url}" if link else ""
        body = "\n".join(map(inert, [self.title, *self.lines])).encode()
        if len(body) > (room := most_bytes - len(ending.encode())):
            return body[: max(room - len("…".encode()), 0)].decode(errors="ignore") + "…" + ending
        return body.decode() + ending


def inert(line: str) -> str:
    return _LINK.sub("\u2060", _CONTROLS.sub(" ", line).translate(_HARMLESS))
