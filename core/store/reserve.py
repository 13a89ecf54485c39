"""Reserves a little disk space, so that the last answers and the pause can still be written on a full disk."""

from contextlib import suppress
from pathlib import Path

from core.errors import AssayError
from core.settings import settings
from core.translations import msg

RESERVED_BYTES = 4 * 2**20


def hold() -> None:
    with suppress(OSError):
        if not _path().exists():
            _path().write_bytes(b"\xff" * RESERVED_BYTES)
        return
    release()


def release() -> None:
    _path().unlink(missing_ok=True)


def disk_full() -> AssayError:
    return AssayError("disk_full", msg("The disk is full. Free some space, then try again."))


def _path() -> Path:
    return settings().home / "reserved-space"
