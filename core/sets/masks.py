"""Masks the personal data in sheets, before any of it is stored."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from core import personal_data
from core.answers import Attachment
from core.attachments.cells import tidy_name
from core.errors import AssayError
from core.sets.sheets import Sheet
from core.store import secrets

#: How many rows of a sheet are looked at to say whether masking is worth offering.
_SAMPLE = 200


def mask(read: Sequence[Sheet]) -> None:
    """Mask the sheets in place. Stand-ins come from the workspace's key, so trying all numbers finds none."""
    for sheet in read:
        if sheet.masked is not None:
            continue
        masker = personal_data.Masker(secrets.signature("personal data").encode())
        masked = lru_cache(1000)(masker.masked)
        for row in sheet.rows:
            row.cells[:] = map(masked, row.cells)
        sheet.keys = sheet.keys and list(map(masked, sheet.keys))
        # These quote cells.
        sheet.long_numbers = {row: masked(text) for row, text in sheet.long_numbers.items()}
        for listed in sheet.attached.values():
            listed[:] = (each._replace(found=_renamed(each.found, masked)) for each in listed)
        sheet.masked = dict(masker.counts)


def _renamed(found: Attachment | AssayError, masked: Callable[[str], str]) -> Attachment | AssayError:
    """Mask an attachment's name. Its content stays as it is, and so does a link, which would break."""
    return found._replace(name=tidy_name(masked(found.name))) if isinstance(found, Attachment) else found


def shows_personal_data(read: Sequence[Sheet]) -> bool:
    """Say whether the first rows of some sheet hold personal data."""
    cells = {cell[:2000] for sheet in read for row in sheet.rows[:_SAMPLE] for cell in row.cells}
    return any(map(personal_data.find, cells))
