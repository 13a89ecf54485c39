"""The files that a sheet's cells may name: those in its zip, in its folder, or uploaded with it."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from core import attachments
from core.errors import AssayError, within
from core.translations import msg


class Neighbour(NamedTuple):
    size: int
    read: Callable[[], bytes]


class Folder:
    """A folder with no files."""

    def read(self, path: str) -> bytes | None:
        """Return a file's bytes, or None if it isn't there. One that is too large is refused unread."""
        if (found := self._find(path.replace("\\", "/"))) is None:
            return None
        with within(path[-80:]):
            attachments.check_size(found.size)
        return found.read()

    def _find(self, path: str) -> Neighbour | None:
        return None


class PathOutside(AssayError):
    def __init__(self, path: str) -> None:
        outside = msg("“{path}” is outside the zip or the file's folder. Give a path within it", path=path[-80:])
        super().__init__("path_outside", outside)


@dataclass
class LocalFolder(Folder):
    root: Path

    def _find(self, path: str) -> Neighbour | None:
        try:
            # Resolved, so that a symbolic link can't lead out either.
            if not (file := (self.root / path).resolve()).is_relative_to(self.root.resolve()):
                raise PathOutside(path)
            return Neighbour(file.stat().st_size, file.read_bytes) if file.is_file() else None
        except (OSError, ValueError, RuntimeError):
            return None


class Listing:
    """Files by their paths. Letter case counts only where two of them differ in nothing else, as on Windows."""

    def __init__(self, files: Mapping[str, Neighbour]) -> None:
        self.files, self.used, self._alike = files, set[str](), defaultdict(list)
        for path in files:
            self._alike[_loose(path)].append(path)

    def take(self, path: str) -> Neighbour | None:
        if len(found := [path] if path in self.files else self._alike.get(_loose(path), [])) != 1:
            return None
        self.used.add(found[0])
        return self.files[found[0]]


@dataclass
class ZipFolder(Folder):
    listing: Listing
    #: The sheet's folder. A path starts there, or else at the top.
    base: str = ""

    def _find(self, path: str) -> Neighbour | None:
        beside = posixpath.normpath(posixpath.join(self.base, path))
        if re.match(r"/|[A-Za-z]:/|\.\.(/|$)", path if ":" in path else beside):
            raise PathOutside(path)
        return self.listing.take(beside) or self.listing.take(posixpath.normpath(path))


@dataclass
class UploadedFolder(Folder):
    """A browser gives the names of files, and not their folders."""

    listing: Listing
    #: By name, the path that found it.
    _paths: dict[str, str] = field(default_factory=dict)

    def _find(self, path: str) -> Neighbour | None:
        name, path = posixpath.basename(path), _loose(posixpath.normpath(path))
        found = self.listing.take(name)
        if found and self._paths.setdefault(_loose(name), path) != path:
            twice = msg("two folders have a file named “{name}”. Upload the sheet and its files as a zip", name=name)
            raise AssayError("attachment_ambiguous", twice)
        return found


def _loose(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
