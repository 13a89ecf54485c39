"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO

from core.errors import AssayError
from core.translations import msg


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the path's place once it is complete. A missing folder is made."""
    target = path.resolve()
    unfinished = target.with_name(f".assay-{token_hex(6)}.part")
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
            with path.open("wb") as out:
                yield out
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as out:
            yield out
        unfinished.replace(target)
    except OSError as error:
        unwritten = msg("{path} can't be written: {reason}.", path=str(path), reason=error.strerror or "")
        raise AssayError("file_not_written", unwritten) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
