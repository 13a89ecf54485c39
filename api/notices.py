"""What the bell shows: news of long work that has ended."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.errors import missing
from api.names import By, named
from api.shapes import Id, Page, Window
from core import notices
from core.translations import msg
from core.written import LARGEST

router = APIRouter(prefix="/notices", tags=["people"])


class Notice(BaseModel):
    id: int
    message: str
    page: str = Field(description="The page that it leads to.")
    query: dict[str, str | int] = Field(description="Of that page's URL, such as a task's id.")
    unread: bool
    created_at: datetime


@router.get("")
def list_notices(window: Window, unread: bool | None = None, by: By = None) -> Page[Notice]:
    """Yours: the unread first, then the newest."""
    with named(by):
        found = [each for each in notices.recent(LARGEST) if unread in (None, each.unread)]
    return window.cut(found, lambda each: Notice.model_validate(vars(each) | {"message": str(each.message)}))


@router.post("/read", status_code=204)
def mark_notices_read(by: By = None) -> None:
    with named(by):
        notices.mark_read()


@router.post("/{notice_id}/read", status_code=204)
def mark_notice_read(notice_id: Id, by: By = None) -> None:
    with named(by):
        if notice_id not in {each.id for each in notices.recent(LARGEST)}:
            raise missing(msg("notice"))
        notices.mark_read(notice_id)
