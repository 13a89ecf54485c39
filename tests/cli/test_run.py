import csv
import json
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import openpyxl
import pytest

from benchmarks import gsm8k
from core import runtime, tasks
from core.settings import RELEASE, ROOT
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, start_task, write_task
from tests.support.waiting import until


def scored(right, wrong):
    return [{"query": f"q{n}", "reference": "a", "output": "a" if n < right else "b"} for n in range(right + wrong)]


def test_gsm8k_from_a_sheet_to_a_report(assay, data, tmp_path):
    task_file = gsm8k.flatten(data / "gsm8k" / "example_model_solutions.jsonl", tmp_path / "gsm8k")
    outs = [argument for suffix in ("xlsx", "csv", "jsonl", "html") for argument in ("--out", f"out/results.{suffix}")]
    done = assay("run", task_file, "--json", *outs)
    report = json.loads(done.stdout)

    assert (done.returncode, report["name"], report["status"]) == (0, "gsm8k", "completed")
    assert [(variant["passed"], variant["results"]) for variant in report["variants"]] == [
        (n, 1319) for n in (286, 515, 458, 742)
    ]
    assert report["variants"][3]["interval"] == pytest.approx([0.5356, 0.5891], abs=5e-5)
    assert "5276/5276" in done.stderr
    lines = [json.loads(line) for line in (tmp_path / "out/results.jsonl").read_bytes().splitlines()]
    assert sum(line["verdict"] == "pass" for line in lines) == 286 + 515 + 458 + 742
    with (tmp_path / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.reader(file))) == 1 + 5276
    assert len(openpyxl.load_workbook(tmp_path / "out/results.xlsx", read_only=True).sheetnames) >= 4
    assert json.loads(assay("report", "gsm8k", "--json").stdout) == report


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["run", "missing.yaml"], "file_error"),
        (["run", "task.yaml", "--fail-under", "80"], "usage"),
        (["run", "task.yaml", "--no-such-flag"], "usage"),
        (["run", "task.yaml", "--baseline", "nobody"], "not_found"),
        (["run", "task.yaml", "--out", "./cases.jsonl"], "file_error"),
        (["run", "task.yaml", "--junit", "task.yaml"], "file_error"),
        (["resume", "nobody"], "not_found"),
    ],
)
def test_bad_input_exits_with_2_before_anything_runs(assay, tmp_path, arguments, code):
    write_task(tmp_path, scored(1, 0))
    done = assay(*arguments, "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"], tasks.listed()) == (2, code, [])
    assert "Traceback" not in done.stderr


def test_gates_exit_with_1_and_say_why(assay, tmp_path):
    assert assay("run", write_task(tmp_path, scored(18, 2)), "--fail-under", "0.9").returncode == 0
    done = assay("run", write_task(tmp_path, scored(6, 14)), "--baseline", "nightly", "--junit", "junit.xml", "--json")
    report = json.loads(done.stdout)

    assert (done.returncode, report["name"], [gate["passed"] for gate in report["gates"]]) == (1, "nightly 2", [False])
    assert "worse" in done.stderr and "<failure" in (tmp_path / "junit.xml").read_text()


def test_a_regression_names_the_cases_that_broke(assay, tmp_path):
    assert assay("run", write_task(tmp_path, scored(18, 2)), "--name", "release").returncode == 0
    outs = ["--junit", "junit.xml", "--out", "report.html", "--out", "results.jsonl", "--json"]
    done = assay("run", write_task(tmp_path, scored(6, 14)), "--baseline", "release", *outs)
    queries = {(line := json.loads(text))["id"]: line["query"] for text in (tmp_path / "results.jsonl").open()}

    [gate] = json.loads(done.stdout)["gates"]
    assert [queries[result_id] for result_id in gate["broken"]] == [f"q{n}" for n in range(6, 18)]
    for shown in (done.stderr, (tmp_path / "report.html").read_text()):
        assert "GATE FAILED (baseline)" in shown and "More that broke: 2." in shown
        assert re.findall(r"Broken: (\w+) → b", shown) == [f"q{n}" for n in range(6, 16)]
    failures = ElementTree.parse(tmp_path / "junit.xml").getroot()[1].iter("failure")
    assert [each.get("message").startswith("Broken") for each in failures] == [True] * 12 + [False] * 2


def test_what_could_make_a_green_gate_mislead_is_said(assay, tmp_path):
    cases = [{"query": "q", "refrence": "1", "old": "1", "new": "2"}]
    rules = [{"name": "exact", "rules": [{"op": "equals"}]}, {"name": "short", "rules": [{"op": "length", "max": 9}]}]
    path = write_task(tmp_path, cases, variants=[{"column": "old"}, {"column": "new"}], evaluators=rules)
    said = assay("run", path, "--fail-under", "0.8").stderr
    assert "Did you mean “reference”?" in said and "“exact” applied to no result" in said
    assert "“old” is the first variant, so no gate applies to it" in said

    assay("run", path)
    assert "That is “nightly 2”" in assay("report", "nightly").stderr
    assert assay("report", "nightly 2").stderr == ""


def test_a_gate_never_passes_because_the_judge_was_down(assay, tmp_path, chat_server):
    marks = chat_server(lambda body: '{"reason": "r", "score": 1}' if "q0" in last_message(body) else "Busy.")
    done = assay("run", write_task(tmp_path, scored(4, 0), evaluators=[judge(marks)]), "--fail-under", "0.5", "--json")
    assert (done.returncode, json.loads(done.stdout)["variants"][0]["pass_rate"]) == (1, 1)


def test_a_wrong_key_exits_with_3_and_resume_reads_the_mended_one(assay, tmp_path, chat_server, configure):
    server = chat_server(last_message, key="sk-right-0123456789")
    configure(BOT_KEY="sk-wrong-0123456789")
    done = assay(
        "run", write_task(tmp_path, numbered(9), variants=[chat_agent(server, api_key_env="BOT_KEY")]), "--json"
    )
    assert (done.returncode, json.loads(done.stdout)["status"]) == (3, "paused")
    assert "The key was refused" in done.stderr and "sk-wrong" not in done.stderr + done.stdout

    configure(BOT_KEY=server.key)
    done = assay("resume", "nightly", "--json")
    assert (done.returncode, json.loads(done.stdout)["variants"][0]["passed"]) == (0, 9)


def test_ctrl_c_pauses_and_says_how_to_resume(assay, tmp_path, chat_server):
    server = chat_server(last_message, delay=0.3)
    path = write_task(tmp_path, numbered(200), name="my task", variants=[chat_agent(server)])
    running = assay("run", path, "--fail-under", "0.5", wait=False)
    until(lambda: len(server.requests) > 6)
    running.send_signal(signal.SIGINT)
    _, said = running.communicate(timeout=60)
    assert (running.returncode, tasks.named("my task").status) == (3, "paused")
    assert "assay resume 'my task' --fail-under 0.5" in said and "Traceback" not in said
    refused = assay("run", path, "--baseline", "my task", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (2, "baseline_unfinished")

    server.delay = 0
    assert assay("resume", "my task").returncode == 0
    assert len(server.requests) == 200


def test_a_detached_task_runs_when_a_server_starts(assay, tmp_path):
    done = assay("run", write_task(tmp_path, scored(2, 1)), "--detach", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "queued")
    with runtime.started("server"):
        assert tasks.wait(tasks.named("nightly").id).status == "completed"


def test_a_command_and_a_server_leave_each_others_tasks_alone_until_one_dies(assay, engine, tmp_path, chat_server):
    ours, theirs = (chat_server(last_message, delay=0.1) for _ in range(2))
    served = start_task(
        tmp_path, numbered(900), name="served", set_name="many", variants=[chat_agent(ours)], concurrency=1
    )
    assert assay("run", write_task(tmp_path, scored(3, 0))).returncode == 0
    running = assay(
        "run",
        write_task(tmp_path, numbered(60), name="orphan", variants=[chat_agent(theirs)], concurrency=1),
        wait=False,
    )
    until(lambda: len(theirs.requests) > 15)
    assert (ours.most_in_flight, theirs.most_in_flight, tasks.get(served).status) == (1, 1, "running")

    running.kill()
    ours.delay = theirs.delay = 0
    assert [tasks.wait(task_id).status for task_id in (served, tasks.named("orphan").id)] == ["completed"] * 2
    assert len(ours.requests) == 900


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "assay.py", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "resume" in done.stdout and not loaded & {"streamlit", "pandas", "scipy", "sqlalchemy"}


@pytest.mark.parametrize("judged", [False, True])
def test_only_a_task_with_a_model_imports_the_sdk(assay, configure, chat_server, tmp_path, judged):
    server = chat_server(lambda body: '{"score": 1}')
    write_task(
        tmp_path, numbered(1), variants=[chat_agent(server)], **({"evaluators": [judge(server)]} if judged else {})
    )
    configure(PYTHONPROFILEIMPORTTIME=1)
    _, imports = (process := assay("run", "task.yaml", wait=False)).communicate(timeout=240)
    assert (process.returncode, " openai\n" in imports) == (0, judged)


def test_the_command_names_its_release_and_the_reports_address(assay, configure, tmp_path):
    configure(ASSAY_PUBLIC_URL="https://assay.example.com")
    assert assay("--version").stdout == f"assay {RELEASE}\n"
    done = assay("run", write_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}]))
    assert "https://assay.example.com/reports?task=1" in done.stderr
