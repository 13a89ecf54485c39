"""Text as people type it."""

import unicodedata


def folded(text: str) -> str:
    """Without its letter case, the width of its characters, or white space at either end."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def shortened(text: str, characters: int = 80) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def in_a_line(text: str, characters: int = 80) -> str:
    return shortened(" ".join(text.split()), characters)
