"""Tells a stream whose frames are pieces of the answer from one whose last frame holds all of it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

Pieces = Literal["append", "replace", "auto"]

#: A text with this many different characters isn't repeated by chance, as "ha" or "00" may be.
_UNMISTAKABLE = 5


def counted(texts: Sequence[str], pieces: Pieces) -> list[str]:
    """Return those of a stream's texts that make up the answer."""
    kept = [text for text in texts if text]
    if pieces == "append":
        is_whole = len(set(_repeated(kept))) >= _UNMISTAKABLE and len(set(kept)) > 2
    else:
        is_whole = pieces == "replace" or bool(_repeated(kept))
    return kept[-1:] if is_whole else kept


def guess_pieces(texts: Sequence[str]) -> Pieces:
    """Guess whether a stream's texts append or replace. Return `auto` where it could be of either kind."""
    texts = [text for text in texts if text]
    if len(set(texts)) < 2:
        return "auto"
    repeated = _repeated(texts)
    return "append" if not repeated else "replace" if len(set(repeated)) > 1 else "auto"


def _repeated(texts: Sequence[str]) -> str:
    """Return what the last text repeats: the one before if each extends the last, or else all before it together."""
    if len(texts) < 2:
        return ""
    if all(later.startswith(earlier) for earlier, later in pairwise(texts)):
        return texts[-2]
    before = "".join(texts[:-1])
    # Servers tidy the white space of the whole answer.
    return before.strip() if "".join(before.split()) == "".join(texts[-1].split()) else ""
