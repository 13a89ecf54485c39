"""Real workers, each with a folder of its own as on separate machines, on one real PostgreSQL."""

import json
import signal
import time

import pytest
from sqlalchemy import text
from sqlmodel import func, select

from core import jobs, tasks
from core.store import database, facts
from core.store.tables.results import ResultRow, ScoreRow
from tests.support.servers import free_port, last_message
from tests.support.tasks import chat_agent, numbered, start_task
from tests.support.waiting import freeze, until

pytestmark = pytest.mark.postgresql

CASES, CAP = 10_000, 12


@pytest.fixture
def start_worker(assay, configure, tmp_path, workspace):
    configure(ASSAY_SECRET_KEY="the team's key")
    folders = (tmp_path / f"machine-{number}" for number in range(9))

    def start_worker():
        configure(ASSAY_HOME=next(folders))
        process = assay("worker", wait=False)
        configure(ASSAY_HOME=workspace)
        return process

    return start_worker


def count(table):
    with database.reading() as session:
        return session.exec(select(func.count()).select_from(table)).one()


def shards_by_pid():
    return {worker.pid: worker.jobs for worker in jobs.workers() if worker.jobs}


def freeze_holding_the_task(process, agent):
    """Stop it at the worst moment: inside a commit, with the task's row locked.

    And with all its calls at the agent: one that was begun but not yet written would go out when it wakes.
    """
    for _ in range(2000):
        freeze(process)
        time.sleep(0.01)
        all_sent = agent.in_flight == CAP
        time.sleep(0.04)
        with database.writing() as session:
            writing = """SELECT count(*) FROM pg_stat_activity a JOIN pg_locks l USING (pid), workers w
                         WHERE l.relation = 'results'::regclass AND l.mode = 'RowExclusiveLock'
                         AND w.pid = :pid AND a.application_name = w.client"""
            if all_sent and session.execute(text(writing), {"pid": process.pid}).scalar():
                return
        process.send_signal(signal.SIGCONT)
        time.sleep(0.013)
    pytest.fail("it was never caught inside a transaction")


def test_three_workers_survive_a_kill_a_freeze_and_a_restart_of_the_database(
    start_worker, postgres, chat_server, tmp_path
):
    agent = chat_server(last_message, delay=0.5)
    workers = [start_worker() for _ in range(3)]
    killed, frozen, steady = workers
    until(lambda: len(jobs.workers()) == 3)
    task_id = start_task(tmp_path, numbered(CASES), variants=[chat_agent(agent)], concurrency=CAP)
    until(lambda: sum(shards_by_pid().values()) == 3 and agent.in_flight == CAP)

    agent.delay = 0.1
    killed.kill()
    began = time.monotonic()
    until(lambda: killed.pid not in (busy := shards_by_pid()) and sum(busy.values()) == 3)
    assert time.monotonic() - began < 30

    freeze_holding_the_task(frozen, agent)
    began = time.monotonic()
    until(lambda: shards_by_pid() == {steady.pid: 3})
    assert time.monotonic() - began < 30
    # Slow calls, so that one more from the waking worker would be seen beside them.
    agent.delay = 1
    until(lambda: agent.in_flight == CAP)
    frozen.send_signal(signal.SIGCONT)
    until(lambda: len(jobs.workers()) == 2)

    agent.delay = 0.1
    postgres.stop("immediate")
    until(
        lambda: (
            not agent.in_flight
            and (asked := len(agent.requests))
            and not time.sleep(2)
            and asked == len(agent.requests)
        )
    )
    assert len(agent.requests) < CASES
    postgres.start()
    agent.delay = 0
    assert tasks.wait(task_id).status == "completed"

    with database.reading() as session:
        outputs = session.exec(select(ResultRow.output).order_by(ResultRow.place)).all()
    assert outputs == [case["query"] for case in numbered(CASES)]
    assert count(ScoreRow) == tasks.tallies(task_id)[0].passed == CASES
    assert agent.most_in_flight == CAP
    # Asked twice: what the killed and the frozen one had in flight or had yet to commit.
    assert len(agent.requests) - CASES < 150
    print("asked twice", len(agent.requests) - CASES)

    steady.terminate()
    log = steady.communicate()[1]
    events = [json.loads(line) for line in log.splitlines()]
    assert steady.returncode == 0 and "c1 t1" not in log
    assert {"job started", "database away", "database back", "engine stopped"} <= {each["event"] for each in events}
    assert {each["task"] for each in events if each["event"] == "job started"} == {task_id}
    assert [each for each in events if each["logger"].startswith("assay") and each["level"] == "error"] == []


def test_shards_spread_over_workers_and_one_that_leaves_hands_its_shard_on(start_worker, chat_server, tmp_path):
    agent = chat_server(last_message, delay=0.3)
    leaving, staying = start_worker(), start_worker()
    until(lambda: len(jobs.workers()) == 2)
    time.sleep(3)
    task_id = start_task(tmp_path, numbered(400), variants=[chat_agent(agent)], concurrency=5)
    until(lambda: sum(shards_by_pid().values()) == 2 and agent.most_in_flight == 5)
    assert shards_by_pid() == {leaving.pid: 1, staying.pid: 1}

    leaving.terminate()
    assert leaving.wait(60) == 0
    until(lambda: shards_by_pid() == {staying.pid: 2})
    agent.delay = 0
    assert tasks.wait(task_id).status == "completed"
    assert (len(agent.requests), agent.most_in_flight) == (400, 5)


def test_a_worker_with_another_encryption_key_refuses_to_start(assay, configure):
    jobs.admit("server")
    configure(ASSAY_SECRET_KEY="another")
    refused = assay("worker")
    assert refused.returncode == 2 and "another encryption key" in refused.stderr and jobs.workers() == []


def test_a_worker_leaves_when_the_server_is_upgraded_and_then_refuses_to_start(start_worker):
    running = start_worker()
    until(jobs.workers)
    with database.writing() as session:
        facts.put(session, "release", "7.0.0")
        # As if migrations were due, which a refused worker must not run.
        session.execute(text("UPDATE alembic_version SET version_num = '0001'"))
    for process in (running, start_worker()):
        assert "the workspace is run by 7.0.0" in process.communicate(timeout=120)[1] and process.returncode == 2
    assert jobs.workers() == []


def test_an_unreachable_database_is_a_plain_message(assay, configure):
    configure(ASSAY_DATABASE_URL=f"postgresql://assay:planted@127.0.0.1:{free_port()}/assay")
    refused = assay("worker")
    assert refused.returncode == 2 and refused.stderr.startswith("Assay can't connect to the database 127.0.0.1:")
    assert "planted" not in refused.stderr and len(refused.stderr.splitlines()) == 1
