import json

from tests.support.channels import TOKEN, Service
from tests.support.tasks import chat_agent, numbered, write_task
from tests.support.waiting import until

CASES = [{"query": "q", "reference": "a", "output": "a"}, {"query": "r", "reference": "b", "output": "c"}]


def test_schedules_are_added_listed_and_removed(assay, tmp_path, serve):
    Service(serve).channel()
    assay("run", write_task(tmp_path, CASES))
    added = assay(
        "schedules", "add", "nightly", "--cron", "30 2 * * *", "--timezone", "Asia/Shanghai", "--notify", "Team chat"
    )
    assert added.stdout.startswith("nightly: Every day at 02:30 (Asia/Shanghai)") and added.stdout.count("02:30") == 4
    assert "only while a server or worker is up" in added.stderr
    [listed] = json.loads(assay("schedules", "list", "--json").stdout)["schedules"]
    assert [time[10:] for time in listed["next"]] == ["T18:30:00+00:00"] * 3 and listed["pinned"] == "nightly"

    for arguments, code in ((["--cron", "0 3 * * *"], "already_scheduled"), (["--cron", "nightly"], "invalid_cron")):
        refused = assay("schedules", "add", "nightly", *arguments, "--json")
        assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (2, code)
    assert [assay("schedules", "remove", "nightly").returncode for _twice in range(2)] == [0, 2]
    assert assay("schedules", "list").stdout == "No schedules yet.\n"


def test_a_task_that_runs_python_cannot_be_repeated(assay, tmp_path):
    (tmp_path / "bot.py").write_text("def answer(query):\n    return query\n")
    assay("run", write_task(tmp_path, CASES, variants=[{"name": "bot", "agent": {"python": "bot.py:answer"}}]))
    refused = assay("schedules", "add", "nightly", "--cron", "0 2 * * *")
    assert refused.returncode == 2 and "assay host" in refused.stderr


def test_a_command_waits_for_its_webhook_which_hears_of_a_flags_gate(assay, tmp_path, serve, configure):
    hook = Service(serve, "webhook")
    hook.refusing = True
    configure(HOOK=hook.url)
    running = assay(
        "run", write_task(tmp_path, CASES, notify=[{"webhook_env": "HOOK"}]), "--fail-under", 0.9, wait=False
    )
    until(lambda: hook.attempts)
    hook.refusing = False
    assert running.wait(60) == 1 and sorted(hook.events) == ["completed", "gate_failed"]
    assert hook.bodies[0]["task"] == {"id": 1, "name": "nightly"} and hook.bodies[0]["url"].endswith("/reports?task=1")
    assert hook.bodies[0]["report"]["variants"][0]["pass_rate"] == 0.5


def test_a_dead_webhook_changes_no_outcome_and_a_worker_delivers_later(assay, tmp_path, serve):
    hook = Service(serve, "webhook")
    hook.refusing = True
    done = assay("run", write_task(tmp_path, CASES, notify=[{"webhook": hook.url}]))
    assert done.returncode == 0 and "hasn't arrived" in done.stderr and TOKEN not in done.stderr + done.stdout
    assert len(hook.attempts) > 2
    hook.refusing = False
    assay("worker", wait=False)
    assert until(lambda: hook.events, 150) == ["completed"]


def test_a_pause_and_the_end_after_it_are_both_told(assay, tmp_path, serve, chat_server):
    hook, agent = Service(serve, "webhook"), chat_agent(chat_server(lambda body: "a"))
    path = write_task(
        tmp_path, numbered(9), variants=[agent], token_budget=20, concurrency=1, notify={"webhook": hook.url}
    )
    assert assay("run", path).returncode == 3 and hook.events == ["paused"]
    assert hook.bodies[0]["report"]["reason"]["code"] == "budget_reached"
    assert assay("resume", "nightly", "--token-budget", 0, "--fail-under", 0.5).returncode == 1
    assert hook.events == ["paused", "completed", "gate_failed"]
