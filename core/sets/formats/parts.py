"""Finds the picture or file in a part of a message, as each service and framework writes it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from core import attachments
from core.attachments.cells import LONGEST_URL

_HOLDERS = ("image_url", "image", "file", "source", "inline_data", "inlineData", "file_data", "fileData")
_URLS = ("url", "uri", "image_url", "file_url", "file_uri", "fileUri", "file_data")
_BYTES = ("data", "base64", "content", "file_data", "binary_content", "bytes", "raw")
_TYPES = ("media_type", "mime_type", "mimeType", "mediaType")


def holds_file(part: Any) -> bool:
    """Say whether a part that names no type is a file, as Gemini's are."""
    return isinstance(part, Mapping) and any(isinstance(part.get(key), Mapping) for key in _HOLDERS)


def source_of(part: Mapping[str, Any]) -> str | None:
    """Return a part's content as a data URL, or its link as a cell names it. One that has only an id gives None."""
    fields = dict(part)
    for key in (key for key in _HOLDERS if isinstance(part.get(key), Mapping)):
        fields |= part[key]

    def first(*keys: str) -> str:
        return next((value for key in keys if isinstance(value := fields.get(key), str) and value), "")

    url, name, media_type = first(*_URLS), first("filename", "name", "title"), first(*_TYPES)
    if attachments.is_link(url):
        is_image = "image" in f"{part.get('type')} {first('modality')} {media_type}"
        link = attachments.link(url, "image/*" if is_image else None) if len(url) <= LONGEST_URL else None
        return link and attachments.to_line(link)
    if not attachments.is_data_url(url):
        if not (data := first(*_BYTES)):
            return None
        as_text = "text" in (fields.get("type"), fields.get("source_type"))
        url = f"data:,{quote(data, errors='replace')}" if as_text else f"data:;base64,{data}"
        url = data if attachments.is_data_url(data) else url
    return attachments.named_data_url(url, name)
