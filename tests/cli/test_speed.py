"""What keeps a run quick and its clock true. The times themselves are in benchmarks/."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from core import reports, tasks
from core.settings import ROOT
from tests.support.browser import App
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, numbered, write_task
from tests.support.waiting import freeze, until

TWO = {"variants": [{"column": "old"}, {"column": "new"}], "stop_when_clear": True}


def test_recorded_cases_load_nothing_that_calls_queues_or_migrates(assay, tmp_path, workspace):
    path = write_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}])
    command = [sys.executable, "-X", "importtime", ROOT / "assay.py", "run", path]
    said = subprocess.run(
        command, env=os.environ | {"ASSAY_HOME": str(tmp_path / "new")}, capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in said.stderr.splitlines()}
    slow = {"aiohttp", "alembic", "dbos", "numpy", "openai", "openpyxl", "streamlit", "core.generation"}
    assert said.returncode == 0 and "sqlmodel" in loaded and not loaded & slow
    assert [each.name for each in (tmp_path / "new").glob("assay.db*")] == ["assay.db"]


def test_a_clock_that_was_held_up_is_told_beside_the_latency(assay, tmp_path, chat_server):
    async def while_frozen(body):
        if len(server.requests) == 2:
            freeze(running)
            asyncio.get_running_loop().call_later(1, running.send_signal, signal.SIGCONT)
        return last_message(body)

    server = chat_server(while_frozen)
    running = assay("run", write_task(tmp_path, numbered(3), variants=[chat_agent(server)], concurrency=1), wait=False)
    assert running.wait(120) == 0
    task = tasks.named("nightly")
    [warning] = reports.document(task.id)["warnings"]
    assert warning["code"] == "clock_held_up" and task.held_up_ms > 900
    assert warning["message"] in reports.sections.speed(reports.report(task.id))[0].notes
    assert warning["message"] in reports.as_text(task.id)


def test_a_flags_gate_runs_every_case_and_resume_runs_the_rest(assay, tmp_path):
    path = write_task(tmp_path, [case | {"old": "no", "new": case["query"]} for case in numbered(90)], **TWO)
    stopped = assay("run", path, "--json")
    assert (stopped.returncode, json.loads(stopped.stdout)["stopped_early"]) == (0, True)
    assert "To run the rest: assay resume nightly" in stopped.stderr
    assert assay("report", "nightly", "--fail-under", 0.5).returncode == 3
    assert assay("run", path, "--baseline", "nightly").returncode == 2
    for arguments in (["resume", "nightly"], ["run", path]):
        whole = assay(*arguments, "--fail-under", 0.5, "--json")
        assert (whole.returncode, json.loads(whole.stdout)["cases"]) == (0, 90)


def test_a_server_runs_tasks_in_a_child_which_is_replaced_if_it_dies_and_ends_with_it(assay, tmp_path, chat_server):
    def children():
        listed = Path(f"/proc/{app.process.pid}/task").glob("*/children")
        return [int(each) for path in listed for each in path.read_text().split()]

    def is_gone(pid):
        return not (path := Path(f"/proc/{pid}/stat")).exists() or ") Z " in path.read_text()

    async def reply(body):
        while len(server.requests) > 5 and not may_answer:
            await asyncio.sleep(0.02)
        return last_message(body)

    server, may_answer, app = chat_server(reply), [], App(tmp_path / "server.log")
    try:
        app.start()
        assert children() == []
        assay("run", write_task(tmp_path, numbered(20), variants=[chat_agent(server)], concurrency=1), "--detach")
        until(lambda: tasks.progress(1).done == 5 and len(server.requests) == 6)
        [first] = children()
        os.kill(first, signal.SIGKILL)
        may_answer.append(True)
        assert reports.report(tasks.wait(1).id).rates[0].passed == 20 and len(server.requests) == 21
        [second] = children()
    finally:
        app.stop()
    until(lambda: is_gone(second))
    assert '"job recovered"' in app.log.read_text() and '"errors"' not in app.log.read_text()
