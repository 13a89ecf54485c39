"""Read a JSON object out of a model's reply. One that is nearly valid is repaired; one that was cut off never is."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

_CLOSING_QUOTES = {'"': '"”', "'": "'’", "“": '”“"', "”": '”"', "‘": "’'", "’": "’", "＂": "＂"}
_QUOTE = f"[{''.join(_CLOSING_QUOTES)}]"
_KEY = rf"(?:{_QUOTE}[\w -]{{1,40}}{_QUOTE}|[^\W\d]\w{{0,40}}) ?[:：]"
#: Where an object may start.
OPENING = re.compile(rf"[{{｛](?=\s*(?:{_QUOTE}|{_KEY}))")

_PUNCTUATION = dict(zip("{}[],:｛｝［］，：", "{}[],:" * 2, strict=True))
_GAP = re.compile(r"(?:\s|//[^\n]*)*")
_BARE_KEY = re.compile(r"\w+")
_BARE_VALUE = re.compile(rf"(?:(?![,，]\s*(?:{_QUOTE}|{_KEY}|[}}｝]|//)|//| {_QUOTE}\w+{_QUOTE}:)[^\n{{}}｛｝\[\]])+")
_BARE_ITEM = re.compile(r"[^\n,，{}｛｝\[\]]+")
_LITERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?|true|false|null|True|False|None")
# A quotation mark ends a text only where the object goes on as it should. Any other is part of the text.
_AFTER_KEY = re.compile(r"\s*[:：]")
_AFTER_VALUE = re.compile(rf"\s*(?:[,，]\s*)?(?://[^\n]{{0,200}}\s*)?(?:[}}｝]|(?<=[\s,，]){_KEY})")
_AFTER_ITEM = re.compile(rf"\s*(?:(?:[,，]\s*)?[\]］]|[,，]\s*(?:{_QUOTE}|[{{\[0-9]))")
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})|\\(\')|[\\"]')
#: A longer or deeper object is read only if it is valid.
_LONGEST, _DEEPEST = 20_000, 6
_THINKING = re.compile(r"\A.*</think(?:ing)?>|\A\s*<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)
# Each attempt may read to the end of the reply.
_MOST_ATTEMPTS = 2000

Hook = Callable[[list[tuple[str, Any]]], Any]


def objects_with(reply: str, keys: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield the outermost whole objects that have one of the keys, after any thinking."""
    text, end = _THINKING.sub("", reply, count=1), 0
    for attempt, opening in enumerate(OPENING.finditer(text)):
        if attempt > _MOST_ATTEMPTS:
            return
        whole = object_at(text, opening.start()) if opening.start() >= end else None
        if whole and any(name.lower() in keys for name in whole[0]):
            found, end = whole
            yield found


def object_at(text: str, start: int, hook: Hook = dict) -> tuple[Any, int] | None:
    """Parse the whole object at `start`, and return it and where it ends. `hook` makes each object from its pairs."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=hook)
    try:
        return decoder.raw_decode(text, start)
    except (ValueError, RecursionError):
        outline = _outline(text[start : start + _LONGEST])
    if outline is None:
        return None
    from json_repair import repair_json

    skeleton, texts, length = outline
    try:
        repaired = re.sub(r'"s([0-9]+)"', lambda found: texts[int(found[1])], repair_json(skeleton))
        return (decoder.decode(repaired), start + length) if repaired.startswith("{") else None
    except ValueError:
        return None


def _outline(text: str) -> tuple[str, list[str], int] | None:
    """Return the object with numbered stand-ins for its texts, those as JSON, and its length. None unless it closes.

    Left to itself, json-repair would close what is open, and would make a number of `4 or 5`.
    """
    parts: list[str] = []
    texts: list[str] = []
    within: list[str] = []
    place = 0
    while place < len(text) and len(within) <= _DEEPEST:
        if mark := _PUNCTUATION.get(text[place]):
            if mark in "{[":
                within.append(mark)
            elif mark in "}]" and within.pop() + mark not in ("{}", "[]"):
                return None
            parts.append(mark)
            place += 1
            if not within:
                return " ".join(parts), texts, place
        else:
            role = "item" if within[-1] == "[" else "value" if parts[-1] == ":" else "key"
            if (word := _word(text, place, role)) is None:
                return None
            written, place = word
            if written.startswith('"'):
                texts.append(written)
            parts.append(f'"s{len(texts) - 1}"' if written.startswith('"') else written)
        place = gap.end() if (gap := _GAP.match(text, place)) else place
    return None


def _word(text: str, start: int, role: str) -> tuple[str, int] | None:
    """Read a key, value or item, and return it as JSON with where it ends."""
    bare, after = {
        "key": (_BARE_KEY, _AFTER_KEY),
        "value": (_BARE_VALUE, _AFTER_VALUE),
        "item": (_BARE_ITEM, _AFTER_ITEM),
    }[role]
    if text[start] not in _CLOSING_QUOTES:
        if not (found := bare.match(text, start)) or (role == "key" and not after.match(text, found.end())):
            return None
        word = found[0].strip()
        return (word if _LITERAL.fullmatch(word) else json.dumps(word)), found.end()
    for mark in re.compile(rf"\\.|([{_CLOSING_QUOTES[text[start]]}])", re.DOTALL).finditer(text, start + 1):
        if mark[1] and after.match(text, mark.end()):
            inside = text[start + 1 : mark.start()]
            # It ends inside an object that it quotes, so what follows isn't the outer one's.
            if re.search(rf"[{{｛]\s*{_KEY}[^{{}}｛｝]*\Z", inside):
                return None
            escaped = _ESCAPE.sub(lambda found: found[0] if found[1] else found[2] or f"\\{found[0]}", inside)
            return f'"{escaped}"', mark.end()
        if mark[1] and role == "key":
            return None
    return None
