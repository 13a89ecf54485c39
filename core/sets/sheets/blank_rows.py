"""Leaves long stretches of empty rows out of a sheet's XML. A formatted column can make a million of them.

python-calamine reads such a sheet more slowly than this, and doesn't give a cell's number format.
"""

import re
from collections.abc import Callable
from typing import IO

BLOCK_BYTES = 2**18
_ROW = b'<row r="'
#: The beginnings of a value, an inline string, a formula, and a comment or CDATA.
_CONTENT = re.compile(rb"<[vif!]")
_EMPTY_CELL = re.compile(rb"<c [^>]*/>")


class WithoutBlankRows:
    """A file for an XML parser. Only whole rows that give their numbers are left out, so the rest keep theirs."""

    def __init__(self, part: IO[bytes], on_block: Callable[[], None], keep_heights: bool) -> None:
        self._part, self._on_block, self._keep_heights = part, on_block, keep_heights

    def read(self, _size: int = -1) -> bytes:
        block = self._part.read(BLOCK_BYTES)
        self._on_block()
        first, last = block.find(_ROW), block.rfind(_ROW)
        if first == last or _CONTENT.search(block, first, last):
            return block
        needed = self._keep_heights and any(mark in block for mark in (b' ht="', b' hidden="'))
        return block[:first] + (_EMPTY_CELL.sub(b"", block[first:last]) if needed else b"") + block[last:]
