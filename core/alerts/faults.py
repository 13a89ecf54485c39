"""The faults that a series of runs has been announced to have. Each is told once, and then its end."""

from pydantic import BaseModel
from sqlmodel import Session

from core.alerts.drops import Drop
from core.store.database import take_turns
from core.store.tables.watch import StandingRow
from core.translations import Message, _


class Stoppage(BaseModel, frozen=True):
    code: str
    message: Message


class Standing(BaseModel, frozen=True):
    #: By the variant's name.
    drops: dict[str, Drop] = {}
    #: The cases that have failed since the must-pass gate last passed.
    must_pass: tuple[str, ...] = ()
    #: Why runs pause, fail or can't start.
    stop: Stoppage | None = None
    missed: bool = False
    unscored: bool = False
    #: The latest task that was looked at. An older one that ends again changes nothing.
    latest_id: int = 0

    def __bool__(self) -> bool:
        return bool(self.drops or self.must_pass or self.stop or self.missed or self.unscored)

    @property
    def described(self) -> list[str]:
        said = [_("The pass rate of “{name}” has dropped, and has not come back.", name=name) for name in self.drops]
        said += [_("Something that must pass is failing.")] * bool(self.must_pass)
        said += [_("The run gave no pass rate, since no result was scored.")] * self.unscored
        said += [_("A run was missed, and none has been on time since.")] * self.missed
        return said + ([str(self.stop.message)] if self.stop else [])


def schedule_series(schedule_id: int) -> str:
    return f"schedule {schedule_id}"


def standing_of(session: Session, series: str) -> Standing:
    """Return a series' faults. In a writing transaction, nobody else changes them until it ends."""
    take_turns(session, "standing", series)
    return Standing.model_validate(row.faults) if (row := session.get(StandingRow, series)) else Standing()


def keep_standing(session: Session, series: str, standing: Standing | None) -> None:
    if standing is not None:
        session.merge(StandingRow(series=series, faults=standing.model_dump(mode="json")))
    elif row := session.get(StandingRow, series):
        session.delete(row)
