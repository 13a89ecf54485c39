import threading
from datetime import timedelta

import pytest
from dbos import DBOS

from core import caller, jobs, sets
from core.caller import Caller, Role
from core.errors import AssayError, NotFound
from core.jobs import kinds, process, records
from core.store.database import writing
from core.store.tables.jobs import JobRow
from core.translations import msg
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture
def submit(monkeypatch):
    """submit(run) defines a kind of job and queues one. Other keywords set its row, as a dead process left it."""

    def submit(run, ended=None, lane="work", keep=False, **left):
        name = f"test-{len(kinds.KINDS)}"
        monkeypatch.setitem(kinds.KINDS, name, jobs.JobKind(name, run, ended, lane, keep))
        with writing() as session:
            job_id = jobs.submit(session, name, 7, {"n": 2})
            session.get(JobRow, job_id).sqlmodel_update(left)
        return job_id

    return submit


def until_stopped(job):
    job.stop.wait(60)
    job.check()


def test_a_job_runs_as_its_caller_and_ends_once(submit):
    endings = []
    with caller.acting_as(Caller("Li", language="zh")):
        job_id = submit(
            lambda job: {"twice": 2 * job.payload["n"], "by": caller.current().name + caller.current().language},
            ended=lambda session, job: endings.append(job.status),
        )
    assert (jobs.wait(job_id).result, endings) == ({"twice": 4, "by": "Lizh"}, ["done"])


def test_a_job_has_no_more_rights_than_its_owner(submit):
    with caller.acting_as(Caller("Li", Role.VIEWER)):
        job_id = submit(lambda job: {"set": sets.create("Mine")})
    assert (jobs.wait(job_id).error.code, sets.listed()) == ("forbidden", [])


def test_a_refusal_is_kept_and_a_crash_is_an_internal_error_without_its_text(submit):
    def refuse(job):
        raise AssayError("no", msg("A name is required."))

    def crash(*_arguments):
        raise ValueError("planted")

    ended = [jobs.wait(each) for each in [submit(refuse), submit(crash), submit(lambda job: None, ended=crash)]]
    assert [(job.status, job.error.code) for job in ended] == [("failed", "no"), *[("failed", "internal_error")] * 2]
    assert "planted" not in str(ended[1].error)


def test_cancelling_stops_a_running_job_and_a_full_lane_holds_up_no_run(submit):
    working = [submit(until_stopped) for _ in range(5)]
    until(lambda: [jobs.get(each).status for each in working].count("running") == 4)
    assert jobs.wait(submit(lambda job: None, lane="runs")).status == "done"
    assert sorted(jobs.get(each).status for each in working) == ["queued", *["running"] * 4]
    with writing() as session:
        for each in working:
            jobs.cancel(session, each)
    assert {jobs.wait(each).status for each in working} == {"cancelled"}


def test_an_attempt_that_was_handed_on_can_write_no_more(submit):
    began, go_on, outcomes = threading.Event(), threading.Event(), []

    def run(job):
        if job.attempt == 1:
            began.set()
            go_on.wait(60)
        try:
            with writing() as session:
                job.finish(session, {"attempt": job.attempt})
        except jobs.Interrupted:
            outcomes.append(job.attempt)
            raise

    job_id = submit(run)
    assert began.wait(60)
    with writing() as session:
        session.get(JobRow, job_id).worker_id = "dead"
    assert jobs.wait(job_id).result == {"attempt": 2}
    go_on.set()
    assert until(lambda: outcomes) == [1] and jobs.get(job_id).result == {"attempt": 2}


def test_a_lost_job_runs_again_until_it_has_crashed_too_often(submit):
    died = {"status": "running", "worker_id": "dead", "dispatched": 1}
    last_chance = died | {"crashes": records.MOST_CRASHES - 1}
    left = {
        "off the queue": ({"dispatched": 1}, "done"),
        "died once": (died, "done"),
        "died while cancelled": (died | {"status": "stopping"}, "cancelled"),
        "keeps dying": (last_chance | {"done": 3}, "failed"),
        "a shard that stored something": (last_chance | {"lane": "runs", "done": 3}, "done"),
        "a shard that stored nothing": (last_chance | {"lane": "runs"}, "failed"),
        "a shard that never ends": (died | {"lane": "runs", "done": 3, "attempt": records.MOST_ATTEMPTS}, "failed"),
    }
    ids = {name: submit(lambda job: None, **row) for name, (row, _) in left.items()}
    assert {name: jobs.wait(ids[name]).status for name in left} == {name: end for name, (_, end) in left.items()}


def test_a_job_must_stop_as_soon_as_the_lease_lapses(submit):
    def run(job):
        before = job.must_stop()
        return {"before": before, "after": until(lambda: process.current().lease.extend(0) or job.must_stop())}

    assert jobs.wait(submit(run)).result == {"before": False, "after": True}


def test_old_jobs_and_the_queue_s_records_are_forgotten(submit):
    old, kept, running = submit(lambda job: None), submit(lambda job: None, keep=True), submit(until_stopped)
    until(lambda: [jobs.get(each).status for each in (old, kept, running)] == ["done", "done", "running"])
    until(lambda: jobs.tidy() or len(DBOS.list_workflows()) == 1)
    assert jobs.get(old).status == "done"

    jobs.tidy(older_than=timedelta(0))
    assert [jobs.get(each).status for each in (kept, running)] == ["done", "running"]
    with pytest.raises(NotFound):
        jobs.get(old)
