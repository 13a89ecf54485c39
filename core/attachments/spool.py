"""Attachments that have been read and checked, but not stored yet."""

import hashlib
import threading
import weakref
from functools import cached_property
from io import SEEK_END
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from core.answers import Attachment
from core.attachments import cells, content
from core.errors import within
from core.translations import msg


class _Entry(NamedTuple):
    media_type: str
    start: int
    size: int
    thumbnail_size: int


class Spool:
    """Holds content in one temporary file, so that a preview takes little memory and leaves nothing behind."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()

    def __contains__(self, sha256: object) -> bool:
        return sha256 in self._entries

    def add(self, name: str, data: bytes) -> Attachment:
        """Check a file and hold it. One with no name is named after its content."""
        name, sha256 = cells.tidy_name(name), hashlib.sha256(data).hexdigest()
        if sha256 not in self._entries:
            with within(name or msg("Attachment")):
                content.check_size(len(data))
                media_type = content.media_type_of(data)
                small = content.thumbnail_of(data) if media_type.startswith("image/") else b""
            with self._lock:
                self._entries[sha256] = _Entry(media_type, self._file.seek(0, SEEK_END), len(data), len(small))
                self._file.writelines((data, small))
        found = Attachment(name or sha256[:8], self._entries[sha256].media_type, sha256)
        return found if name else found._replace(name=content.file_name(found))

    def take(self, text: str) -> Attachment | None:
        """Return the attachment of a data URL, a remote URL or a stored cell's line. Any other text gives None."""
        if content.is_data_url(text):
            return self.add(*content.from_data_url(text))
        return cells.from_line(text) or (cells.link(text) if cells.is_link(text) else None)

    def media_type(self, sha256: str) -> str:
        return self._entries[sha256].media_type

    def read(self, sha256: str) -> bytes:
        entry = self._entries[sha256]
        return self._read(entry.start, entry.size)

    def thumbnail(self, sha256: str) -> bytes | None:
        entry = self._entries[sha256]
        return self._read(entry.start + entry.size, entry.thumbnail_size) or None

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
