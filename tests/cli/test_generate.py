import asyncio
import json
import signal
import subprocess
import sys

import pytest
import yaml
from aiohttp import web

from core import generation, knowledge, runtime, sets
from core.settings import ROOT
from tests.core.generation.writer import SCENARIO, Writer, is_planning, model_at, queries, running_out
from tests.core.knowledge.documents import as_word, markdown
from tests.support.tasks import chat_agent
from tests.support.waiting import until

COMMAND = ["generate", "--scenario", SCENARIO, "--count", "10", "--into", "Bikes", "--json"]


def test_a_generated_set_can_be_run_at_once(assay, chat_server, configure, tmp_path):
    configure(OPENAI_BASE_URL=chat_server(Writer()).url, OPENAI_MODEL="writer")
    (tmp_path / "a.docx").write_bytes(as_word(markdown("en")))
    done = assay(*COMMAND, "--doc", "a.docx")
    expected = {"name": "Bikes", "status": "completed", "requested": 10, "generated": 10, "warnings": []}
    assert (done.returncode, json.loads(done.stdout)) == (0, expected | {"tokens": 90})

    variants = [chat_agent(chat_server(lambda body: "No idea"))]
    task = {
        "name": "t",
        "set": "Bikes",
        "variants": variants,
        "evaluators": [{"name": "e", "rules": [{"op": "equals"}]}],
    }
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    assert json.loads(assay("run", "task.yaml", "--json").stdout)["variants"][0]["failed"] == 10


def test_scenarios_are_a_mode(assay, chat_server):
    model_at(chat_server(Writer()))
    refused = assay(*COMMAND, "--mode", "scenarios", "--conversations", "50")
    assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (2, "invalid_share")
    assert json.loads(assay(*COMMAND, "--mode", "scenarios").stdout)["generated"] == 10
    assert sets.named("Bikes").scenarios


def test_bad_input_and_failure(assay, chat_server):
    model_at(chat_server(Writer(), key="another"))
    missing = assay(*COMMAND, "--doc", "gone.pdf")
    assert (missing.returncode, json.loads(missing.stdout)["error"]["code"]) == (2, "file_error")
    failed = assay(*COMMAND)
    document = json.loads(failed.stdout)
    assert (failed.returncode, document["status"], document["error"]["code"]) == (3, "failed", "auth")
    assert sets.listed() == []


def test_the_same_command_resumes_after_a_spent_quota(assay, chat_server):
    model_at(chat_server(reply := running_out(Writer(), 3)))
    paused = assay(*COMMAND)
    document = json.loads(paused.stdout)
    assert (paused.returncode, document["status"], document["error"]["code"]) == (3, "paused", "quota")
    reply.left = 100
    done = assay(*COMMAND)
    assert (done.returncode, json.loads(done.stdout)["generated"], len(reply.paid)) == (0, 10, 6)


def test_ctrl_c_cancels(assay, chat_server):
    model_at(server := chat_server(Writer(), delay=600))
    # Tests that run in a shell's background ignore Ctrl-C, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = assay(*COMMAND, wait=False)
    until(lambda: server.requests)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=60)[0])["status"] == "cancelled"
    assert (process.returncode, sets.listed()) == (3, [])


def test_killed_at_every_stage_it_leaves_no_partial_set_and_carries_on(assay, chat_server, serve, tmp_path):
    held, stall, answered = [], set(), []
    writer = Writer(lambda cases, prompt: cases[1:] if len(answered) == 3 else cases)

    async def reach(stage):
        if stage in stall:
            held.append(stage)
            await asyncio.sleep(600)

    async def model(body):
        await reach("planning" if is_planning(body) else {2: "writing", 6: "topping up"}.get(len(answered)))
        answered.append(body)
        return writer(body)

    async def dify(request):
        await reach("retrieval")
        segment = {"content": f"The rule on {(await request.json())['query']} is simple."}
        return web.json_response({"records": [{"score": 0.5, "segment": segment}]})

    model_at(chat_server(model))
    knowledge.connect("Theirs", "dify", serve(dify), "d", "key")
    set_id = sets.create("Bikes")
    sets.add_cases(set_id, [sets.NewCase("Old?")])
    before = sets.get(set_id).revision
    command = [*COMMAND, "--knowledge", "Theirs", "--concurrency", "1"]

    for stage in ("planning", "retrieval", "writing", "topping up"):
        stall.clear()
        stall.add(stage)
        process = assay(*command, wait=False)
        until(lambda: stall <= set(held) or (process.poll() is not None and pytest.fail(process.stderr.read())))  # noqa: B023
        process.kill()
        process.wait()
        assert (sets.get(set_id).revision, queries(set_id)) == (before, ["Old?"])

    # Within the last transaction, once the cases are written and before it commits.
    stall.clear()
    dying = (
        "import os, sys, assay; from core import jobs; "
        "jobs.Running.finish = lambda *_: os.kill(os.getpid(), 9); sys.argv = sys.argv[1:]; assay.main()"
    )
    killed = subprocess.run(
        [sys.executable, "-c", dying, "assay", *command], cwd=ROOT, capture_output=True, timeout=240
    )
    assert killed.returncode == -signal.SIGKILL
    assert (sets.get(set_id).revision, sets.get(set_id).columns, queries(set_id)) == (before, (), ["Old?"])

    with runtime.started("server"):
        assert generation.wait(generation.latest(set_id).id).generated == 10
    assert (len(set(queries(set_id))), sets.get(set_id).status.state) == (11, "ready")
    # The plan, five batches and one top-up, each paid for once.
    assert len(answered) == 7
