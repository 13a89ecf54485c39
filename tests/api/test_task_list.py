from threading import current_thread

from sqlalchemy import event

from core import tasks
from core.store import database


def test_a_list_of_tasks_takes_the_same_queries_however_long_it_is(client, filled):
    def note(_connection, _cursor, statement, *_rest):
        # The engine's chores ask too, from threads of their own.
        statements.extend([statement] * current_thread().name.startswith("AnyIO"))

    for _task in range(6):
        tasks.start(filled.draft, rename=True)
    counts = []
    for limit in (1, 7):
        statements = []
        event.listen(database.engine(), "before_cursor_execute", note)
        listed = client.get("/tasks", params={"limit": limit}).json()["items"]
        event.remove(database.engine(), "before_cursor_execute", note)
        counts.append(len(statements))
    assert counts[0] == counts[1] > 0
    assert listed[-1]["progress"] == {"done": 2, "total": 2, "seconds_left": None}
