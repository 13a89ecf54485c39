"""How a cell names attachments, one a line: `shot.png [image/png sha256:…]`, or `URL [image/png link]`."""

import mimetypes
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from core import limits
from core.answers import Attachment
from core.errors import AssayError
from core.translations import msg

#: The id of the column that holds them. Any other column is text, whatever its header.
COLUMN = "attachments"
LONGEST_NAME, LONGEST_URL = 120, 2000

_LINE = re.compile(r"(.+) \[([\w.+*/-]{1,100}) (?:sha256:([0-9a-f]{64})|link)\]", re.ASCII)
_LINK = re.compile(r"https?://[^\s/?#]+([^?#]*).*", re.IGNORECASE)
_NOT_IN_NAMES = re.compile('[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"<>]')


def tidy_name(name: str) -> str:
    """Return the last part of a path, without what would break a line, a header or a JSON string."""
    last = _NOT_IN_NAMES.sub("_", re.split(r"[/\\]", name)[-1]).strip()
    return last if len(last) <= LONGEST_NAME else f"{last[: LONGEST_NAME - 21]}…{last[-20:]}"


def is_link(text: str) -> bool:
    return bool(_LINK.fullmatch(text))


def link(url: str, media_type: str | None = None) -> Attachment:
    """Make the attachment for a remote URL. It is never fetched, so its type is only what its name suggests."""
    if not (found := _LINK.fullmatch(url)) or len(url) > LONGEST_URL:
        raise AssayError("invalid_link", msg("a link must be a URL of at most {n:,} characters", n=LONGEST_URL))
    name = tidy_name(unquote(found[1])) or "link"
    guessed = mimetypes.guess_type(name)[0] or media_type or "application/octet-stream"
    return Attachment(name, guessed, url=re.sub(r"\s", "%20", url))


def to_line(attachment: Attachment) -> str:
    if attachment.url:
        return f"{attachment.url} [{attachment.media_type} link]"
    return f"{attachment.name} [{attachment.media_type} sha256:{attachment.sha256}]"


def from_line(line: str) -> Attachment | None:
    if len(line) > 2 * LONGEST_URL or not (found := _LINE.fullmatch(line)):
        return None
    if found[3]:
        return Attachment(tidy_name(found[1]) or "file", found[2], found[3])
    return link(found[1], found[2]) if is_link(found[1]) else None


def to_cell(attachments: Iterable[Attachment]) -> str:
    return "\n".join(map(to_line, attachments))


def from_cell(cell: str | None) -> tuple[Attachment, ...]:
    return tuple(filter(None, map(from_line, cell.split("\n")))) if cell else ()


def in_cells(cells: Mapping[str, str]) -> tuple[Attachment, ...]:
    """Return a case's attachments, from its cells by column id."""
    return from_cell(cells.get(COLUMN))


def names(attachments: Iterable[Attachment]) -> str:
    return "\n".join(each.url or each.name for each in attachments)


def contents(attachments: Iterable[Attachment]) -> tuple[str, ...]:
    """Return what tells them from others, whatever they are named."""
    return tuple(each.sha256 or each.url or "" for each in attachments)


def check_count(count: int) -> None:
    limits.check("max_attachments", count, msg("Attachments of a case"))
