"""The docs' examples run. Those of the guides that need a browser are in tests/browser/guides/."""

import json
import shlex
import subprocess
import sys

import jsonschema
import openpyxl
import pytest
import yaml
from aiohttp import web

from core import agents, evaluators, llm, schedules, sets, tasks
from core.agents import presets
from core.answers import Question
from core.evaluators import operators
from core.settings import ROOT
from tests.core.generation.writer import Writer, model_at
from tests.core.knowledge.documents import as_word, markdown
from tests.support.channels import Service
from tests.support.docs import blocks
from tests.support.tasks import write_task

TASK_FILES = [yaml.safe_load(block) for block in blocks("task-file.md", "yaml")]


def run_all(assay, script):
    for command in script.splitlines():
        done = assay(*shlex.split(command, comments=True)[1:])
        assert done.returncode == 0, done.stderr


def write_workbook(path, *rows, title="Sheet"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    book.save(path)


def test_the_guides_have_the_same_code_in_both_languages():
    for kind in ("python", "csv", "yaml", "sh"):
        assert blocks("guides/zh/python.md", kind) == blocks("guides/en/python.md", kind) != []


def test_the_python_guide_passes_a_sound_bot_and_stops_a_broken_one(assay, tmp_path, monkeypatch):
    page = "guides/en/python.md"
    (_first, bot, test), (task, job), (commands,) = (blocks(page, kind) for kind in ("python", "yaml", "sh"))
    for name, text in {
        "bot.py": bot,
        "test_bot.py": test,
        "task.yaml": task,
        "cases.csv": blocks(page, "csv")[0],
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    gate = commands.splitlines()[1]
    assert gate in [step.get("run") for step in yaml.safe_load(job)["steps"]]

    run_all(assay, commands)
    assert (tmp_path / "junit.xml").exists() and (tmp_path / "report.html").exists()
    pytest_ = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    assert subprocess.run(pytest_, cwd=tmp_path, capture_output=True).returncode == 0

    (tmp_path / "bot.py").write_text("def answer(query):\n    return 2\n")
    assert assay(*shlex.split(gate)[1:]).returncode == 1
    assert "20 + 22" in subprocess.run(pytest_, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("example", "calls"),
    # Of agents, judges and the simulated user.
    list(zip(TASK_FILES[:-1], [(2, 2, 0), (0, 0, 0), (2, 0, 0), (1, 4, 0), (15, 0, 16)], strict=True)),
)
def test_each_task_file_makes_a_plan(example, calls, assay, tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "sk-0123456789abcdef")
    for name in ("House judge", "House embeddings"):
        llm.save_model(name, llm.Endpoint(url="http://127.0.0.1:9/v1", model="m"))
    agents.create("Support bot", agents.Connection(preset="openai-chat", url="http://127.0.0.1:9/v1", model="m"))
    evaluators.create("Safety", evaluators.Rules(rules=(evaluators.Rule(op="contains", value="!", negate=True),)))
    case = {
        "query": "q",
        "reference": "a",
        "output": "a",
        "回答": "a",
        "调用记录": "[]",
        "城市": "杭州",
        "标准话术": "您好",
    }
    case |= {"category": "returns", "priority": "P0", "persona": "Hurried", "relevant": "faq-1"}
    case |= {"expected_calls": "cancel_order", "order": "7"}
    if "release-2.3" in str(example):
        assert assay("run", write_task(tmp_path, [case], name="release-2.3")).returncode == 0
    write_workbook(tmp_path / "cases.xlsx", list(case), list(case.values()))
    (tmp_path / "scorer.py").write_text(blocks("evaluators.md", "python")[0], encoding="utf-8")
    agent = {"url": "http://127.0.0.1:9/ask", "body": "{{query}}", "state": {"url": "http://127.0.0.1:9/state"}}
    keys = {"set": "cases.xlsx", "variants": [{"agent": agent}]} | example
    jsonschema.validate(keys, tasks.task_file_schema())

    estimate = tasks.estimate(tasks.read_task_file(write_task(tmp_path, [], **keys))[0])
    assert (estimate.agent_calls, estimate.judge_calls, estimate.user_calls) == calls


def test_the_task_file_with_python_runs(assay, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "bot.py").write_text("def setup(): return {'word': 'hi'}\ndef answer(query, word): return word")
    (tmp_path / "scorers.py").write_text("def evaluate(output): return output == 'hi'")
    assert assay("run", write_task(tmp_path, [{"query": "q"}], **TASK_FILES[-1]), "--fail-under", "1").returncode == 0


def test_the_published_schema_takes_a_released_task_file_and_refuses_a_slip(assay):
    schema = json.loads((ROOT / "docs" / "task.schema.json").read_bytes())
    assert json.loads(assay("schema").stdout) == schema
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(released := yaml.safe_load((ROOT / "tests/compatibility/0.1.0/task.yaml").read_bytes()))
    validator.validate(released | TASK_FILES[-1])
    assert not validator.is_valid(released | {"evaluators": [{"rules": [{"op": "equals", "vaule": "a"}]}]})
    assert not validator.is_valid(released | {"variants": [{"agent": {"ulr": "http://127.0.0.1:9"}}]})


def test_the_set_commands_run(assay, tmp_path):
    write_workbook(tmp_path / "faq.xlsx", ["query", "客户原话"], ["Refund?", "能退款吗"], title="Refunds")
    (tmp_path / "more.csv").write_text("query\nPostage?\n")
    run_all(assay, blocks("sets.md", "sh")[0])

    assert [version.cases for version in sets.versions(sets.named("FAQ").id)] == [1, 2]
    assert "能退款吗" in list(openpyxl.load_workbook(tmp_path / "faq.xlsx").active.values)[-1]


def test_the_log_command_runs(assay, tmp_path):
    log = (ROOT / "docs/guides/en/files/week.jsonl").read_bytes()
    (tmp_path / "week.jsonl").write_bytes(log)
    run_all(assay, blocks("logs.md", "sh")[0])
    assert sets.named("Last week").cases == log.count(b'"feedback": "down"') > 0


def test_the_generate_command_runs(assay, tmp_path, chat_server):
    model_at(chat_server(Writer()))
    (tmp_path / "handbook.docx").write_bytes(as_word(markdown("en")))
    run_all(assay, blocks("generate.md", "sh")[0])
    assert sets.named("Bikes").cases == 50


def test_the_schedule_commands_run(assay, tmp_path, serve):
    Service(serve).channel("Team chat")
    assert assay("run", write_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}])).returncode == 0
    adding, *others = blocks("watch.md", "sh")[0].splitlines()
    run_all(assay, adding)
    assert [schedule.settings.timetable.timezone for schedule in schedules.listed()] == ["Asia/Shanghai"]
    run_all(assay, "\n".join(others))
    assert schedules.listed() == []


def test_the_backup_commands_run(assay, configure, tmp_path):
    sets.create("FAQ")
    backup, restore = next(block for block in blocks("team.md", "sh") if block.startswith("assay backup")).splitlines()
    assert assay(*shlex.split(backup, comments=True)[1:]).returncode == 0
    configure(ASSAY_HOME=tmp_path / "other")
    assert assay(*shlex.split(restore, comments=True)[1:]).returncode == 0
    assert assay("sets", "export", "FAQ", "faq.csv").returncode == 0


def test_an_operator_is_one_function(request):
    request.addfinalizer(lambda: evaluators.OPERATORS.pop("one_line"))
    exec(blocks("architecture.md", "python")[0], dict(vars(operators)))
    subjects = [evaluators.typed_subject({"output": text}) for text in ("a", "a\nb")]
    tried = evaluators.debug(evaluators.Rules(rules=[evaluators.Rule(op="one_line")]), subjects)
    assert [trial.outcome.passed for trial in tried] == [True, False]


def test_a_preset_is_one_entry(request, serve):
    async def acme(call):
        return web.json_response({"reply": {"text": f"{call.path}: {(await call.json())['question']}"}})

    request.addfinalizer(lambda: agents.PRESETS.pop("acme"))
    exec(blocks("architecture.md", "python")[1], dict(vars(presets)))
    tried = agents.try_agent(agents.Connection(preset="acme", url=serve(acme)), Question("Hello"))
    assert tried.answer.output == "/ask: Hello"
