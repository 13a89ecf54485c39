"""Writes a multipart form, with markers in place of its files' bytes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from uuid import uuid4

from core import attachments
from core.answers import Attachment
from core.llm.exchange import Request

MULTIPART = "multipart/form-data"


def as_multipart(request: Request, fields: Iterable[tuple[str, str | Attachment]]) -> Request:
    """Return the request with these fields as its body. A link goes as text."""
    boundary, parts = uuid4().hex, []
    for name, value in fields:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(name)}"'
        if isinstance(value, Attachment) and not value.url:
            head += f'; filename="{attachments.file_name(value)}"\r\nContent-Type: {value.media_type}'
            value = attachments.bytes_of(value)
        parts.append(f"{head}\r\n\r\n{value if isinstance(value, str) else value.url}\r\n")
    headers: Mapping[str, str] = {key: text for key, text in request.headers.items() if key.lower() != "content-type"}
    typed = {**headers, "Content-Type": f"{MULTIPART}; boundary={boundary}"}
    return replace(request, headers=typed, body=f"{''.join(parts)}--{boundary}--\r\n")


def _quoted(name: str) -> str:
    return name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
