"""Splits a pasted command into words. Nothing is run or expanded."""

import codecs
import re

from core.errors import AssayError
from core.translations import msg

_PIECE = re.compile(
    r"""(?P<space>\s+|[\\^`][ \t]*\n)|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*)'"""
    r"""|"(?P<double>(?:[^"\\]|\\.)*+)"|\\(?P<escaped>.)|(?P<bare>[^\s'"\\$]+|\$)""",
    re.DOTALL,
)
_ANSI_ESCAPE = re.compile(r"(?:\\x[0-9a-fA-F]{2}|\\[0-7]{3})+|\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|\\[nrt\\'\"]")


def words(command: str) -> list[str]:
    """Split a command into words, as bash or the Windows command prompt does."""
    command = command.replace("\r\n", "\n").replace("\xa0", " ").strip().removesuffix("\\")
    if re.match(r'[^"\']*\s\^"', command):
        # Browsers put a caret before every special character. Under the carets, the quoting is bash's.
        command = re.sub(r"\^\n(\n?)|\^(.)", lambda found: found[1] or found[2] or "", command)
    found: list[str] = []
    position, inside_word = 0, False
    while position < len(command):
        if not (piece := _PIECE.match(command, position)):
            raise AssayError("invalid_curl", msg("A quote in the command is never closed. Copy the whole command."))
        position, kind = piece.end(), piece.lastgroup or ""
        text = piece[kind]
        if kind == "bare" and not inside_word and text[0] in "|>;&":
            break
        if kind == "ansi":
            text = _ANSI_ESCAPE.sub(_unescaped, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        elif kind == "double":
            text = re.sub(r'\\([\\"$`])|\\\n', lambda escape: escape[1] or "", text)
        if kind != "space":
            found.append(found.pop() + text if inside_word else text)
        inside_word = kind != "space"
    return found


def _unescaped(escape: re.Match[str]) -> str:
    text = codecs.decode(escape[0], "unicode_escape")
    if escape[0][1] in "uU":
        return text
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text
