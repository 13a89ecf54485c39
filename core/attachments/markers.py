"""A request's body names its attachments with markers, which give way to the content only as it is sent.

So what is stored, shown, hashed or counted as tokens never holds the bytes.
"""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from assay.host.attachments import content_of
from core.answers import Attachment
from core.attachments import content, stored
from core.encodings import decode
from core.text import json_text

#: A guess at what an attachment costs a model. Services count from about 250 to 1,600 for a screenshot.
IMAGE_TOKENS = 1000

_MARKER = re.compile(rb"<(base64|text|bytes) of [^<>]{1,1500}, sha256:([0-9a-f]{64})>")


def base64_of(attachment: Attachment) -> str:
    return _marker("base64", attachment)


def text_of(attachment: Attachment) -> str:
    """Stand for a text file's text, inside a JSON string."""
    return _marker("text", attachment)


def bytes_of(attachment: Attachment) -> str:
    return _marker("bytes", attachment)


def data_url_of(attachment: Attachment) -> str | None:
    return None if attachment.url else f"data:{attachment.media_type};base64,{base64_of(attachment)}"


def sent(attachment: Attachment, *, with_text: bool = False) -> dict[str, Any]:
    """Describe an attachment to an HTTP service or a function."""
    found = {"name": attachment.name, "media_type": attachment.media_type, "data_url": data_url_of(attachment)}
    if attachment.url:
        return found | {"url": attachment.url}
    return found | ({"text": text_of(attachment)} if with_text and attachment.media_type == content.TEXT else {})


def for_a_model(attachments: Iterable[Attachment]) -> list[dict[str, Any]]:
    return [sent(each._replace(name=content.file_name(each)), with_text=True) for each in attachments]


def chat_content(text: str, attachments: Iterable[Attachment]) -> str | list[dict[str, Any]]:
    """Return a message's content for OpenAI's chat completions."""
    return content_of(text, for_a_model(attachments))


def filled(body: bytes, attachments: Iterable[Attachment]) -> bytes:
    """Put these attachments' content in place of their markers. It reads the database, so call it off the loop."""
    known = {each.sha256: each for each in attachments}

    def replacement(marker: re.Match[bytes]) -> bytes:
        if (attachment := known.get(marker[2].decode())) is None:
            return marker[0]
        data = stored.read(attachment)
        if marker[1] == b"text":
            return json_text(decode(data)[0])[1:-1].encode(errors="replace")
        return b64encode(data) if marker[1] == b"base64" else data

    return _MARKER.sub(replacement, body)


def _marker(form: str, attachment: Attachment) -> str:
    return f"<{form} of {attachment.name}, sha256:{attachment.sha256}>"
