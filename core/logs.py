"""The log: one JSON object a line on standard error, with ids and never with keys or case text.

Assay's own messages are constants, with ids in `extra`. An exception's message, or a library's, may quote anything,
so an exception is logged as its types and frames, and a library's record as the place that it came from.
"""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

from core.settings import settings

#: The only keys of `extra` that are logged.
FIELDS = (
    "task",
    "schedule",
    "job",
    "kind",
    "subject",
    "attempt",
    "status",
    "code",
    "shards",
    "worker",
    "release",
    "method",
    "path",
)
#: These libraries keep what they quote in a message's arguments, so the template can be shown.
_TEMPLATED = ("uvicorn", "streamlit")

log = logging.getLogger("assay")


def setup(*, quiet: bool = False) -> None:
    """Set up logging. `quiet` is for a command, whose progress bar has the terminal."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for logger in list(logging.root.manager.loggerDict.values()):
        if isinstance(logger, logging.Logger) and logger.handlers:
            logger.handlers, logger.propagate = [], True
    # DBOS adds a handler of its own if it finds none.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
    log.setLevel((settings().log_level or ("error" if quiet else "info")).upper())
    logging.setLogRecordFactory(_record)
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: log.error("thread crashed", exc_info=failure.exc_value)
    sys.excepthook = lambda _type, error, _frames: log.critical("process crashed", exc_info=error)


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _line(record, record.getMessage()) if _is_ours(record) else record.getMessage()


def _record(*arguments: Any, **options: Any) -> logging.LogRecord:
    """Make a log record. A library's is formatted at once, since the library may add its own handler later."""
    record = logging.LogRecord(*arguments, **options)
    if record.name and not _is_ours(record):
        record.msg, record.args, record.exc_info = _line(record, _foreign_message(record)), None, None
    return record


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "assay"


def _foreign_message(record: logging.LogRecord) -> str:
    if settings().log_details:
        return record.getMessage()
    place = f"{record.filename}:{record.lineno}"
    if record.name.startswith(_TEMPLATED) and record.args and isinstance(record.args, tuple):
        return f"{place}: {record.msg}"
    return place


def _line(record: logging.LogRecord, event: str) -> str:
    entry: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "event": event,
    }
    entry |= {name: value for name in FIELDS if (value := getattr(record, name, None)) is not None}
    if record.exc_info and record.exc_info[1]:
        entry["errors"] = [_described(error) for error in _causes(record.exc_info[1])]
    return json.dumps(entry, default=str)


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        others = (each.__cause__ or each.__context__, *(each.exceptions if isinstance(each, ExceptionGroup) else ()))
        found += [other for other in others if other is not None and other not in found and len(found) < 10]
    return found


def _described(error: BaseException) -> dict[str, object]:
    frames = traceback.walk_tb(error.__traceback__)
    described: dict[str, object] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "frames": [f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}" for frame, line in frames],
    }
    described |= {name: code for name in ("errno", "sqlstate", "sqlite_errorname") if (code := getattr(error, name, 0))}
    return described | {"message": str(error)} if settings().log_details else described
