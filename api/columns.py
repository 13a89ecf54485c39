"""A set's custom columns. Changes go to its draft."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.shapes import Body, Id
from core import sets
from core.sets.columns import find

router = APIRouter(prefix="/sets/{set_id}/columns", tags=["sets"])


class Column(BaseModel):
    id: str = Field(description="It lasts through a renaming.")
    header: str
    description: str

    @staticmethod
    def of(found: sets.Column) -> "Column":
        return Column(**found.model_dump())


class NewColumn(Body):
    header: str
    description: str = ""


class ColumnChange(Body):
    """What is left out stays as it is."""

    header: str | None = None
    description: str | None = None


@router.get("")
def list_columns(set_id: Id) -> list[Column]:
    return [Column.of(each) for each in sets.get(set_id).columns]


@router.post("", status_code=201)
def add_column(set_id: Id, given: NewColumn) -> Column:
    return Column.of(sets.add_column(set_id, given.header, given.description))


@router.patch("/{column_id}")
def change_column(set_id: Id, column_id: str, given: ColumnChange) -> Column:
    sets.change_column(set_id, column_id, header=given.header, description=given.description)
    return Column.of(find(sets.get(set_id).columns, column_id))


@router.delete("/{column_id}", status_code=204)
def remove_column(set_id: Id, column_id: str) -> None:
    """With all its cells. Committed versions don't change."""
    sets.remove_column(set_id, column_id)
