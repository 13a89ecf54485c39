"""Each guide, followed step by step from an empty workspace. `make screenshots` takes their pictures this way."""

import subprocess
import sys
from datetime import timedelta

import openpyxl
import pytest
from sqlmodel import select

from core import agents, caller, evaluators, llm, schedules, sets, tasks
from core.annotation import audit
from core.settings import ROOT
from core.store.database import writing
from core.store.tables.tasks import TaskRow
from core.translations import _, n_
from tests.browser.guides.reader import Reader
from tests.browser.guides.stand_ins import POLICIES, Bot, Model, is_right, logged_questions
from tests.core.trust.labelling import drawn, label_truly
from tests.support.channels import Service
from tests.support.docs import blocks
from tests.support.nights import night
from tests.support.tasks import run_task
from tests.support.waiting import until


@pytest.fixture(params=["zh", "en"])
def reader(request, visit, app, configure):
    configure(ASSAY_PUBLIC_URL=app.url)
    with caller.speaking(request.param):
        yield visit(language=request.param, kind=Reader)


@pytest.fixture
def model(reader, chat_server):
    return llm.save_model("my-model", llm.Endpoint(url=chat_server(Model(reader)).url, model="my-model"))


def imported(reader, count):
    return reader.click(n_("Import {n} case", "Import {n} cases", count))


def reaches_its_report(reader, task_id):
    reader.click("Start").page.wait_for_url(f"**/reports?task={task_id}*")
    return reader.sees("Evaluator errors").idle()


def named(reader):
    return reader.fill("Your name", reader.either("Mia", "小林")).click("Start annotating")


def stored_bot(reader, bot):
    paths = agents.Outputs(answer="$.answer", context="$.passages")
    connection = agents.Connection(url=bot.url, body={"question": "{{query}}"}, output=paths)
    return agents.create(_("Tea shop bot"), connection)


def test_spreadsheet(reader, serve, chat_server):
    cases, bot, judge = reader.either(15, 14), Bot(serve), chat_server(Model(reader), key="sk-0123456789abcdef")
    reader.picture("home").click("New task").fill("Name", _("Tea shop FAQ")).click("Next")
    imported(reader.upload(reader.file("faq.csv")).picture("import"), cases).click("Next")
    (command,) = blocks(f"guides/{reader.language}/spreadsheet.md", "sh")
    reader.fill("curl command", command.replace("https://bot.example.com/ask", bot.url)).click("Fill the form")
    reader.click("Send").sees("Which field is the answer?").picture("agent").click("Save agent").click("Next")
    reader.click("Add a model").fill("Base URL", judge.url).fill("Model ID", "my-model").fill("API key", judge.key)
    reader.click("Save model").picture("evaluator").click("Save evaluator").click("Next").click("Next")
    reaches_its_report(reader.picture("last-check"), 1).picture("report")
    assert reader.clicks <= 20
    assert [(each.passed, each.failed) for each in tasks.tallies(1)] == [(7, cases - 7)]

    named(reader.go("tab", "Results")).picture("results")
    assert openpyxl.load_workbook(reader.download("Excel"))[_("Results")].max_row > cases
    reader.open().click("Try the example").page.wait_for_url("**/reports?task=2*")
    reader.sees("80.0%").picture("comparison")


def test_acting(reader, model):
    reader.click("Example with tools").page.wait_for_url("**/reports?task=1*")
    reader.sees("55.6%").picture("acting-example")
    reader.go("link", "Agents").go("link", "Tea shop order agent").tick("Hooks").picture("hooks", top="Hooks")

    reader.open().click("New task").fill("Name", reader.either("Order scenarios", "订单场景")).click("Next")
    reader.tick("Upload a new set").upload(reader.file("scenarios.csv"))
    imported(reader, 4).click("Next").tick("A model plays the user").picture("simulated-user").click("Next")
    reader.tick("Make a new evaluator").pick(str(evaluators.offer_name("tool_calls"))).picture("tool-calls")
    reaches_its_report(reader.click("Save evaluator").click("Next").click("Next"), 2)
    named(reader.go("tab", "Results")).pick("One at a time").click("Next case").click("Next case").click("Next case")
    reader.sees("cancel_order").picture("transcript")


def test_logs(reader, model):
    turns = reader.either(45, 42)
    reader.go("link", "Sets").upload(reader.file("week.jsonl")).tick("Mask personal data").picture("log-preview")
    imported(reader, turns).picture("log-set").click("Score as it is").click("Save evaluator")
    reaches_its_report(reader.click("Next").click("Next"), 1)
    assert not any("example.com" in case.query or "138" in case.query[:10] for case in sets.cases(1).cases)

    failed = tasks.tallies(1)[0].failed
    named(reader.go("link", f"{_('Not passed')}: {failed}")).tick(_("Select all {n:,}", n=failed)).picture("failures")
    name = reader.either("Regressions", "回归用例")
    reader.click("Add to a set…").fill("Name", name).picture("add-to-set").click("Add to the draft")
    assert 0 < until(lambda: (kept := sets.named(name)) and kept.cases) <= failed


def test_rag(reader, model, serve):
    stored_bot(reader, Bot(serve))
    about = reader.either(
        "Customers ask a tea shop about returns, shipping and tea.", "顾客向茶叶店咨询退货、配送和泡茶。"
    )
    name = reader.either("Handbook questions", "手册问答")
    reader.go("link", "Generate").fill("Description", about).fill("Number of cases", 10).fill("Set name", name)
    reader.upload(reader.file("handbook.txt")).picture("generate").click("Generate cases")
    reader.sees("The quotation is in the source").picture("review")

    reader.click("New task").fill("Name", name).click("Next").click("Next").click("Next")
    reader.click("Save evaluator").tick("Make a new evaluator").pick(str(evaluators.offer_name("recall"))).picture(
        "recall"
    )
    reader.click("Save evaluator").tick("Make a new evaluator").pick("Supported claims").click("Save evaluator")
    reaches_its_report(reader.click("Next").click("Next"), 1).sees("Not retrieved")
    reader.picture("retrieval", top="Evaluators")


def test_judge(reader, model, tmp_path):
    judge = evaluators.from_template("relevance", reader.language).model_copy(update={"model_id": model.id})
    relevance = evaluators.create(_("Relevance"), judge).name
    scored = {
        "set": str(reader.file("week.jsonl")),
        "variants": [{"name": _("Tea shop bot"), "column": "actual_output"}],
    }
    task = run_task(tmp_path, [], name=reader.either("Last week", "上周日志"), evaluators=[relevance], **scored)
    reader.open(f"reports?task={task.id}").click("Check the judge").picture("sample")
    named(reader.click(n_("Label {n} result", "Label {n} results", 30))).picture("blind")
    *others, last = drawn(task)
    label_truly(task, others, reader.either("Mia", "小林"), lambda result: is_right(result.query, result.output))
    reader.page.reload()
    reader.idle().click("Next unannotated").sees(last.query)
    reader.click("Pass" if is_right(last.query, last.output) else "Fail").click("See the figures")
    reader.sees("Estimated from a sample").picture("agreement")
    assert audit.audit(task.id).variants[0].estimate.value < tasks.tallies(task.id)[0].passed / task.cases
    reader.pick("Improve a judge").fill("Prompt", POLICIES + evaluators.by_reference(_("Relevance")).spec.prompt)
    reader.click(n_("Try it on {n} labelled result", "Try it on {n} labelled results", 30))
    reader.sees("Held back").picture("improve").click(_("Commit as version {number}", number=2))
    reader.click("Re-score this task with it").click("Start scoring")
    until(lambda: tasks.get(task.id).status == "completed" and tasks.tallies(task.id)[0].passed == 21)
    assert [each.number for each in tasks.get(task.id).plan.scoring.values()] == [2]


def test_watch(reader, model, serve, tmp_path):
    stored_bot(reader, bot := Bot(serve, version=2))
    chat, name = Service(serve, "feishu"), reader.either("Nightly", "每晚回归")
    correctness = {"name": _("Correctness"), "template": "correctness", "model": model.name}
    keys = {"name": name, "label": "1.0", "variants": [{"agent": _("Tea shop bot")}], "evaluators": [correctness]}
    run_task(tmp_path, logged_questions(reader), set_name="faq", **keys)
    reader.go("link", "Tasks").click("More").go("menuitem", "Repeat…").picture("repeat").click("Add a channel")
    reader.fill("Channel name", reader.either("Team chat", "值班群")).fill("Webhook URL", chat.url).picture("channel")
    reader.click("Save channel").click("Send a test")
    until(lambda: chat.texts)
    reader.click("Save schedule")

    (schedule,) = until(schedules.listed)
    for bot.version in (2, 2, 2, 1):
        night(schedule)
    (alert,) = until(lambda: chat.texts[1:])
    assert alert.startswith(blocks(f"guides/{reader.language}/watch.md", "text")[0])
    with writing() as session:
        for row in session.exec(select(TaskRow)):
            earlier = timedelta(days=5 - row.id)
            row.started_at, row.finished_at = row.started_at - earlier, row.finished_at - earlier
    reader.open("tasks?tab=schedules").picture("schedules").page.goto(alert.split("\n")[-1])
    reader.click("Over time").sees("Newly failing").picture("history")


def test_python(reader, tmp_path):
    script = blocks(f"guides/{reader.language}/python.md", "python")[0]
    (tmp_path / "try_it.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "-c", f"import sys, runpy; sys.path.append({str(ROOT)!r}); runpy.run_path('try_it.py')"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    reader.page.goto(printed.split()[-1])
    reader.sees("Evaluator errors").picture("python-report")
