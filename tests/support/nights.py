"""A schedule whose nights a test steps through. They lie ahead, so the engine's own clock starts none of them."""

from datetime import UTC, datetime
from unittest.mock import patch

from sqlmodel import select

from core import schedules, tasks
from core.schedules import ScheduleSettings, Timetable, starter
from core.store.database import reading
from core.store.tables.watch import DeliveryRow, RunEventRow
from tests.support.tasks import chat_agent, numbered, run_task
from tests.support.waiting import until

MONDAY = datetime(2131, 1, 1, tzinfo=UTC)


def repeat(task, cron="0 2 * * *", zone="UTC", since=MONDAY, **settings):
    with patch("core.schedules.timetable.now", return_value=since):
        return schedules.create(task.id, ScheduleSettings(Timetable(cron, zone), **settings))


def settled():
    """Wait until every event is reviewed, and every message has arrived."""

    def is_quiet():
        with reading() as session:
            return not any(session.exec(select(table.id)).first() for table in (RunEventRow, DeliveryRow))

    until(is_quiet)


def night(schedule, moment=None):
    """Let the next time come, or this one, and return the latest run when it has stopped."""
    starter.start_due(moment or schedules.get(schedule.id).next_at)
    return tasks.wait(schedules.get(schedule.id).latest.id)


class Bot:
    """An agent that echoes its query, but for the cases whose numbers are in `wrong`."""

    def __init__(self, chat_server, count=40):
        self.wrong, self.says, self.cases = set(), "no", numbered(count)
        self.server = chat_server(self._reply)

    def _reply(self, body):
        query = body["messages"][-1]["content"]
        return self.says if int(query.split()[0][1:]) in self.wrong else query

    def run(self, folder, **keys):
        return run_task(folder, self.cases, **{"variants": [chat_agent(self.server)], "concurrency": 20} | keys)
