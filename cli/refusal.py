"""Tells the errors that a user can mend from faults of Assay's own."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    def __init__(self, code: str, message: str, *, may_pass: bool = False) -> None:
        super().__init__(code, message)
        #: `may_pass` says that the input was good, and the same command may work later.
        self.code, self.message, self.may_pass = code, message, may_pass


@contextmanager
def refused() -> Iterator[None]:
    """Turn a bad setting, bad input, a full disk and the like into a Refusal."""
    from pydantic import ValidationError

    from core.errors import AssayError
    from core.settings import settings

    try:
        settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]).upper()
        variable = name if name.startswith(("ASSAY", "MAX_EVAL")) else f"ASSAY_{name}"
        raise Refusal("bad_setting", f"{variable}: {first['msg']}") from None
    try:
        yield
    except AssayError as error:
        raise Refusal(error.code, str(error)) from None
    except OSError as error:
        raise Refusal("file_error", f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
    except Exception as error:
        from core.task_runner import refusal_for

        if (refusal := refusal_for(error)) is None:
            raise
        raise Refusal(refusal.code, str(refusal), may_pass=True) from None
