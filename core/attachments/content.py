"""Tells an attachment's type from its bytes, holds it to the limits, and makes its thumbnail."""

import re
import warnings
from base64 import b64decode, b64encode
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, unquote_to_bytes
from zipfile import BadZipFile, ZipFile

from core import limits
from core.answers import Attachment
from core.attachments.cells import tidy_name
from core.encodings import decode
from core.errors import AssayError
from core.translations import msg

PDF, TEXT = "application/pdf", "text/plain"
#: Pixels along the longer side.
THUMBNAIL = 320

_OFFICE = "application/vnd.openxmlformats-officedocument."
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
#: By a part that each has, in a zip or in the older container.
_ZIPPED = {
    "word/document.xml": f"{_OFFICE}wordprocessingml.document",
    "xl/workbook.xml": f"{_OFFICE}spreadsheetml.sheet",
    "ppt/presentation.xml": f"{_OFFICE}presentationml.presentation",
}
_OLDER = {
    "WordDocument": "application/msword",
    "PowerPoint Document": "application/vnd.ms-powerpoint",
    "Workbook": "application/vnd.ms-excel",
}
#: The usual one stands first. Text has none under which a browser or a shell would run it.
_EXTENSIONS = {
    **dict(zip(_IMAGES, [("png",), ("jpg", "jpeg"), ("gif",), ("webp",)], strict=True)),
    **dict(zip(_ZIPPED.values(), [("docx",), ("xlsx",), ("pptx",)], strict=True)),
    **dict(zip(_OLDER.values(), [("doc",), ("ppt",), ("xls",)], strict=True)),
    PDF: ("pdf",),
    TEXT: ("txt", "md", "csv", "tsv", "json", "jsonl", "log", "yaml", "yml"),
}
_DATA_URL = re.compile(r"data:(?:[\w.+-]+/[\w.+-]+)?((?:;[^;,]{0,1500}){0,5}),", re.IGNORECASE)
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def check_size(size: int) -> None:
    limits.check("max_attachment_mb", size / 2**20, msg("Megabytes in an attachment"))


def media_type_of(data: bytes) -> str:
    if image := next((kind for kind, start in _IMAGES.items() if re.match(start, data, re.DOTALL)), None):
        return image
    if data.startswith(b"%PDF-"):
        return PDF
    found = []
    if data.startswith(b"PK\x03\x04"):
        with suppress(BadZipFile, NotImplementedError, ValueError), ZipFile(BytesIO(data)) as archive:
            found = [kind for part, kind in _ZIPPED.items() if part in archive.namelist()]
    elif data.startswith(b"\xd0\xcf\x11\xe0"):
        found = [kind for stream, kind in _OLDER.items() if f"{stream}\0".encode("utf-16-le") in data]
    elif data:
        with suppress(AssayError):
            found = [] if _NOT_TEXT.search(decode(data)[0]) else [TEXT]
    if not found:
        other = msg("it is empty, or is no PNG, JPEG, WebP, GIF, PDF, Office or text file")
        raise AssayError("unsupported_attachment", other)
    return found[0]


def thumbnail_of(data: bytes) -> bytes:
    """Return a small JPEG of an image. Its size is checked from its header, before it is decoded."""
    from PIL import Image, ImageOps

    too_large = limits.refusal("max_image_pixels", msg("Pixels in an image"))
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        limits.check("max_image_pixels", image.width * image.height, msg("Pixels in an image"))
        # A palette's colours can't be averaged.
        small = image if image.mode in ("RGB", "RGBA", "L", "CMYK") else image.convert("RGBA")
        small.thumbnail((THUMBNAIL, THUMBNAIL))
        upright = ImageOps.exif_transpose(small).convert("RGBA")
        out = BytesIO()
        Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB").save(out, "JPEG")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise AssayError("attachment_damaged", msg("the image is damaged")) from None
    return out.getvalue()


def file_name(attachment: Attachment) -> str:
    """Return its name with an extension that fits its content, since services and systems go by that."""
    fitting = _EXTENSIONS.get(attachment.media_type)
    if not fitting or PurePosixPath(attachment.name).suffix.lower()[1:] in fitting:
        return attachment.name
    return f"{attachment.name}.{fitting[0]}"


def is_data_url(text: str) -> bool:
    return bool(_DATA_URL.match(text))


def from_data_url(url: str) -> tuple[str, bytes]:
    """Return a data URL's name, if it gives one as `;name=`, and its bytes."""
    start = _DATA_URL.match(url)
    assert start
    parameters = {key.lower(): value for key, _, value in (each.partition("=") for each in start[1].split(";"))}
    name, payload = unquote(parameters.get("name") or parameters.get("filename") or ""), url[start.end() :]
    if "base64" not in parameters:
        check_size(len(payload) - 2 * payload.count("%"))
        return name, unquote_to_bytes(payload.encode(errors="replace"))
    payload = "".join(unquote(payload).split()).rstrip("=").replace("-", "+").replace("_", "/")
    check_size(len(payload) * 3 // 4)
    try:
        return name, b64decode(payload + "=" * (-len(payload) % 4), validate=True)
    except ValueError:
        raise AssayError("attachment_damaged", msg("a data URL is cut off, or is not valid Base64")) from None


def to_data_url(attachment: Attachment, data: bytes) -> str:
    return named_data_url(f"data:{attachment.media_type};base64,{b64encode(data).decode()}", attachment.name)


def named_data_url(url: str, name: str) -> str:
    """Put a name into a data URL. Any other text stays as it is."""
    if not (name and (start := _DATA_URL.match(url))):
        return url
    return f"{url[: start.start(1)]};name={quote(tidy_name(name), safe='')}{url[start.start(1) :]}"
