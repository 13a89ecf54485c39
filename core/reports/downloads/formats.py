"""The download formats, and the choice of a writer for each."""

from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO

from core.annotation import results
from core.annotation.results import ResultView
from core.errors import AssayError
from core.reports.atomic_write import replacing
from core.reports.downloads.lines import write_csv, write_jsonl
from core.reports.downloads.webpage import write_webpage
from core.reports.gates import Gate
from core.reports.report import report
from core.sets import sheets
from core.tasks import Task
from core.translations import msg

FORMATS = ("xlsx", "csv", "jsonl", "html")

#: Told how many results have been written.
Progress = Callable[[int], object]


def check_format(path: Path) -> str:
    """Return the format that a path's extension names, or refuse an unknown one."""
    return check_extension(path.suffix.lower().lstrip("."), path.name)


def check_extension(extension: str, name: str = "") -> str:
    if extension not in FORMATS:
        unknown = msg("{name} must end in .xlsx, .csv, .jsonl or .html.", name=name or f".{extension}")
        raise AssayError("unsupported_type", unknown)
    return extension


def write(task_id: int, path: Path, gates: Sequence[Gate] = ()) -> None:
    """Write a download to a path. A failure leaves an existing file untouched. Only the web page shows the gates."""
    extension = check_format(path)
    with replacing(path) as out:
        write_to(task_id, extension, out, gates=gates)


def content(task_id: int, extension: str) -> bytes:
    out = BytesIO()
    write_to(task_id, extension, out)
    return out.getvalue()


def file_name(task: Task, extension: str) -> str:
    return sheets.file_name(task.name, extension)


def write_to(
    task_id: int, extension: str, out: IO[bytes], progress: Progress = lambda done: None, gates: Sequence[Gate] = ()
) -> None:
    found = report(task_id)

    def streamed() -> Iterator[ResultView]:
        for done, result in enumerate(results.stream(task_id)):
            progress(done)
            yield result

    match check_extension(extension):
        case "xlsx":
            from core.reports.downloads.workbook import write_workbook

            write_workbook(found, streamed(), out)
        case "csv":
            write_csv(found.task, streamed(), out)
        case "jsonl":
            write_jsonl(found.task, streamed(), out)
        case _:
            write_webpage(found, gates, out)
