"""What many routes share: ids, request bodies, pages of a list, and files."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, model_validator
from starlette.background import BackgroundTask

from core.translations import Message
from core.written import LARGEST, Part

Item = TypeVar("Item")
Stored = TypeVar("Stored")

LONGEST_PAGE = 1_000
A_FILE: dict[int | str, dict[str, Any]] = {200: {"description": "The file", "content": {"*/*": {}}}}

Id = Annotated[int, InPath(ge=-LARGEST, le=LARGEST)]
Search = Annotated[str, Query(max_length=1_000)]

_HALF_A_PAIR = re.compile("[\ud800-\udfff]")


class CaseAttachment(BaseModel):
    name: str
    media_type: str
    sha256: str | None = Field(description="Its content is at /attachments/{sha256}. A link has none.")
    url: str | None = Field(description="Of a link.")


class Body(Part):
    @model_validator(mode="before")
    @classmethod
    def _whole_characters(cls, given: Any) -> Any:
        """JSON can spell half a surrogate pair, which is no text."""
        if not isinstance(given, dict):
            return given
        return json.loads(_HALF_A_PAIR.sub("\ufffd", json.dumps(given, ensure_ascii=False)))


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages.")
    offset: int
    limit: int


@dataclass
class _Window:
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0
    limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = 50

    def page(self, items: list[Item], total: int) -> Page[Item]:
        return Page(items=items, total=total, offset=self.offset, limit=self.limit)

    def cut(self, everything: Sequence[Stored], shown: Callable[[Stored], Item]) -> Page[Item]:
        """For the short lists that core gives whole."""
        return self.page([shown(each) for each in everything[self.offset : self.offset + self.limit]], len(everything))


Window = Annotated[_Window, Depends()]


def text_of(said: Message | str | None) -> str | None:
    return None if said is None else str(said)


def download(name: str, write: Callable[[Path], object]) -> FileResponse:
    """Written to disk first, so that a large one costs no memory and a failure is a refusal, not half a file."""
    folder = TemporaryDirectory()
    path = Path(folder.name) / f"download{Path(name).suffix}"
    try:
        write(path)
    except BaseException:
        folder.cleanup()
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))
