"""Reads any supported file into sheets."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from io import SEEK_END
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from core import limits
from core.attachments import Spool
from core.encodings import Decoding, codec, decode, decode_json
from core.errors import AssayError, within
from core.sets.sheets import plain, records
from core.sets.sheets.folders import Folder, Listing, LocalFolder, Neighbour, UploadedFolder, ZipFolder
from core.sets.sheets.sheet import DecodedText, Record, Sheet
from core.translations import msg

_JSON, _YAML, _TRACES = ("jsonl", "json", "ndjson"), ("yaml", "yml"), ("pb", "binpb")
EXTENSIONS = ("xlsx", "xlsm", "xls", "csv", "tsv", *_JSON, "zip", "parquet", *_YAML, *_TRACES)

#: A file of these types is in a zip to be attached, so one that no cell names is worth a warning.
_ATTACHED = ("png", "jpg", "jpeg", "webp", "gif", "pdf", "doc", "docx", "ppt", "pptx")
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
# What the zip, XML and workbook libraries raise on bytes that aren't what they claim to be.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, NotImplementedError),
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError, AssertionError),
)


class Upload(NamedTuple):
    name: str
    content: IO[bytes]


def read(
    files: Sequence[Upload],
    *,
    only: Collection[str] = (),
    known_headers: Callable[[list[str]], int] = lambda cells: 0,
    progress: Callable[[float], None] = lambda share: None,
    encodings: Mapping[str | None, str] | None = None,
    exact: bool = False,
    tabulate: Callable[[str, Iterator[Record]], Sheet] = records.table,
    spool: Spool | None = None,
    attach: Callable[[Sheet, Folder], None] = lambda sheet, folder: None,
    folders: Sequence[Path] = (),
) -> list[Sheet]:
    """Read every sheet of every file, in order. An unreadable file gives one sheet, which has the refusal.

    `tabulate` makes the sheet of a file of records, from its name and its records. `spool` takes pictures, and
    `attach` is given each sheet with the files beside it: those in its entry of `folders`, or else the other uploads.
    A file that it reads gives no sheet.
    """
    sheets: list[tuple[str, Sheet]] = []

    def report(share: float) -> None:
        progress((done + share) / len(files))

    for name in (encodings or {}).values():
        codec(name)
    reading = DecodedText(only, known_headers, report, encodings or {}, exact, 0, spool, attach, tabulate=tabulate)
    uploaded = Listing({file.name: Neighbour(check_size(file), partial(_whole, file.content)) for file in files})
    for done, file in enumerate(files):
        folder = LocalFolder(folders[done]) if folders else UploadedFolder(uploaded)
        sheets += [(file.name, sheet) for sheet in _guarded(file, reading, folder)]
    return [sheet for name, sheet in sheets if name not in uploaded.used] or [sheet for _name, sheet in sheets]


def _whole(content: IO[bytes]) -> bytes:
    content.seek(0)
    return content.read()


def check_size(file: Upload) -> int:
    size = file.content.seek(0, SEEK_END)
    file.content.seek(0)
    with within(file.name):
        limits.check("max_upload_mb", size / 2**20, msg("Megabytes in a file"))
    return size


def _guarded(file: Upload, reading: DecodedText, folder: Folder) -> list[Sheet]:
    try:
        file.content.seek(0)
        sheets = _by_type(file, reading)
        for sheet in (sheet for sheet in sheets if sheet.file == file.name):
            sheet.spool = reading.spool
            reading.attach(sheet, folder)
        return sheets
    except AssayError as error:
        return [Sheet(file.name, refusal=error)]


def _by_type(file: Upload, reading: DecodedText) -> list[Sheet]:
    extension = _extension(file.name)
    if extension not in EXTENSIONS:
        types = ", ".join(f".{known}" for known in EXTENSIONS)
        raise AssayError("unsupported_type", msg("This type of file can't be imported. Use {types}.", types=types))
    start = file.content.read(4)
    file.content.seek(0)
    if not start:
        raise AssayError("no_rows", msg("The file is empty."))
    if start not in (_ZIP, _OLE) and extension in ("csv", "tsv", *_JSON, *_YAML):
        return [_text_sheet(file, extension, reading)]
    if extension in _TRACES:
        from core.sets.sheets.otlp import trace_records

        return [reading.tabulate(file.name, trace_records(file.content))]

    from core.sets.sheets import workbooks

    # A workbook is known by its content, since people change a file's extension in the hope of converting it.
    try:
        if extension == "parquet":
            size, rows = records.parquet_records(file.content)
            reading.unpack(size)
            return [reading.tabulate(file.name, rows)]
        if start == _OLE:
            return workbooks.read_xls(file.name, file.content.read(), reading)
        with zipfile.ZipFile(file.content) as archive:
            if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
                raise workbooks.protected()
            if extension == "zip" and "[Content_Types].xml" not in archive.namelist():
                return _members(file.name, archive, reading)
            reading.unpack(sum(member.file_size for member in archive.infolist()))
            workbooks.check_not_strict(archive)
        return workbooks.read_xlsx(file.name, file.content, reading)
    except _DAMAGE:
        raise workbooks.damaged() from None


def _text_sheet(file: Upload, extension: str, reading: DecodedText) -> Sheet:
    """Read a text file into a sheet. A refused one has its decoding too, since another encoding may mend it."""
    chosen = reading.encodings.get(file.name) or reading.encodings.get(None)
    decoding = Decoding(chosen or "")
    try:
        if extension in _JSON:
            size = check_size(file)
            stream, decoding = decode_json(file.content, chosen)
            try:
                found = records.json_records(stream, by_line=extension != "json")
                sheet = reading.tabulate(file.name, _with_progress(found, file.content, size, reading))
            finally:
                # Or it would close the upload.
                stream.detach()
        else:
            text, decoding = decode(file.content.read(), chosen)
            if extension in _YAML:
                from core.sets.sheets.yaml_records import yaml_records

                sheet = reading.tabulate(file.name, yaml_records(text))
            else:
                sheet = plain.delimited(file.name, text, reading)
    except AssayError as error:
        sheet = Sheet(file.name, refusal=error)
    sheet.decoding = decoding
    return sheet


def _with_progress(found: Iterator[Record], content: IO[bytes], size: int, reading: DecodedText) -> Iterator[Record]:
    told = 0
    for record in found:
        if (percent := content.tell() * 100 // size) > told + 4:
            reading.progress((told := percent) / 100)
        yield record


def _members(name: str, archive: zipfile.ZipFile, reading: DecodedText) -> list[Sheet]:
    def unpacked(member: zipfile.ZipInfo) -> bytes:
        reading.unpack(member.file_size)
        return archive.read(member)

    every = {}
    for member in archive.infolist():
        path = PurePosixPath(_member_name(member).replace("\\", "/"))
        if not any(part.startswith(("__MACOSX", ".", "~$")) for part in path.parts) and not member.is_dir():
            every[path] = member
    listing = Listing({str(path): Neighbour(each.file_size, partial(unpacked, each)) for path, each in every.items()})
    members = {path: each for path, each in every.items() if _extension(path.name) in set(EXTENSIONS) - {"zip"}}
    # Beside spreadsheets, a settings file is no table.
    members = {path: member for path, member in members.items() if _extension(path.name) not in _YAML} or members
    # Beside an index, the other files are its attachments.
    members = {path: member for path, member in members.items() if path.name.lower() == "index.csv"} or members
    if not members:
        raise AssayError("no_rows", msg("The zip holds no spreadsheet."))
    reading.unpack(sum(member.file_size for member in members.values()))
    read: dict[PurePosixPath, list[Sheet]] = {}
    # From the top down, so that a workbook which a cell names is seldom read as one first.
    for path in (path for path in sorted(members, key=lambda path: len(path.parts)) if str(path) not in listing.used):
        with archive.open(members[path]) as packed, TemporaryFile() as content:
            copyfileobj(packed, content)
            read[path] = _guarded(Upload(f"{name}/{path}", content), reading, ZipFolder(listing, str(path.parent)))
    tables = [path for path in sorted(read) if str(path) not in listing.used] or sorted(read)
    sheets = [sheet for path in tables for sheet in read[path]]
    unused = (path for path in sorted(every) if str(path) not in listing.used and _extension(path.name) in _ATTACHED)
    if first := next((sheet for sheet in sheets if sheet.rows), None):
        first.unused_files = list(map(str, unused))
    return sheets


def _member_name(member: zipfile.ZipInfo) -> str:
    """Decode a zip member's name. Windows writes names in the local code page, which the zip doesn't record."""
    if member.flag_bits & _UTF8_NAMES or member.filename.isascii():
        return member.filename
    try:
        return decode(member.filename.encode("cp437"))[0]
    except (AssayError, UnicodeError):
        return member.filename


def _extension(name: str) -> str:
    return PurePosixPath(name).suffix.lower().lstrip(".")
