import asyncio
import json
import threading

import openpyxl
from playwright.sync_api import expect

from benchmarks import gsm8k
from core import tasks
from tests.support.servers import last_message


def test_the_example_reaches_a_report_in_one_click(visit):
    tab = visit(language="zh").shot("home-zh")
    tab.click("试试示例")
    tab.page.wait_for_url("**/reports?task=1*")
    tab.sees("示例：客服机器人 v1 对比 v2").sees("80.0%").sees("“v2”优于“v1”").shot("example-zh")
    tab.page.go_back()
    tab.sees("机器判定通过率").shot("tasks-zh")
    tab.open().click("试试示例").page.wait_for_url("**/reports?task=1*")
    tab.page.get_by_role("link", name="新失败: 3").click()
    tab.page.wait_for_url("**f_change=broken**")
    assert tasks.count() == 1


def test_the_shop_example_takes_one_click_and_runs_again_after_a_restart(visit, app):
    tab = visit().shot("home").click("Example with tools")
    tab.page.wait_for_url("**/reports?task=1*")
    tab.sees("55.6%").sees("is worse than").shot("shop")
    tab.page.close()

    app.stop()
    tasks.delete(1)
    app.start()
    tab = visit(language="zh").click("调用工具的示例")
    tab.page.wait_for_url("**/reports?task=2*")
    tab.sees("示例：订单智能体 v1 对比 v2").sees("55.6%").shot("shop-zh")
    tab.open().shot("home-again-zh").click("调用工具的示例").page.wait_for_url("**/reports?task=2*")


def test_from_a_spreadsheet_to_a_downloaded_report_with_a_crash_between(visit, app, chat_server, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Question", "Answer"], *([f"What is {n} + {n}?", 2 * n] for n in range(1, 11))]:
        book.active.append(row)
    book.save(tmp_path / "sums.xlsx")
    go_on = threading.Event()

    async def add(body):
        n = int(last_message(body).split()[2])
        while n > 4 and not go_on.is_set():
            await asyncio.sleep(0.05)
        return f"It is {2 * n}." if n <= 8 else "No idea."

    agent = chat_server(add)
    marks = chat_server(
        lambda body: json.dumps({"reason": "Compared.", "score": int("No idea" not in last_message(body))})
    )

    tab = visit().click("New task").fill("Name", "Sums").shot("wizard-1").click("Next")
    tab.upload(tmp_path / "sums.xlsx").click("Import 10 cases").sees("10 cases · Columns").shot("wizard-2").click(
        "Next"
    )
    tab.shot("wizard-3-new").choose("Service", "OpenAI-compatible chat").fill("Base URL", agent.url).fill(
        "Model ID", "adder"
    )
    tab.click("Save agent").sees("openai-chat ·").shot("wizard-3").click("Next")
    tab.shot("wizard-4-new").click("Add a model").fill("Base URL", marks.url).fill("Model ID", "judge").click(
        "Save model"
    ).click("Save evaluator")
    tab.sees("{{reference}}").shot("wizard-4").click("Next").sees("No comparison").click("Next")
    tab.click("Try three cases").sees("It is 6.").shot("wizard-6").click("Start").sees("4 of 10 done").shot(
        "task-running"
    )
    tab.page.close()

    app.stop()
    app.start()
    tab = visit("tasks").sees("4 of 10 done").sees("Running")
    go_on.set()
    tab.sees("Completed").shot("task-completed").click("Report").sees("80.0% (8 of 10)").sees("49.0%").sees("94.3%")
    asked = [int(last_message(body).split()[2]) for body in agent.requests[3:]]
    assert [asked.count(n) for n in range(1, 5)] == [1] * 4

    tab.page.get_by_role("tab", name="Results").click()
    tab.fill("Your name", "Tester").click("Start annotating")
    tab.grid().locator(".ag-row").filter(has_text="What is 1 + 1?").locator('[col-id$="verdict"]').first.click()
    tab.grid().get_by_role("option", name="Fail").click()
    tab.sees("70.0% (7 of 10").shot("verdict-changed")

    cells = [cell for sheet in openpyxl.load_workbook(tab.download("Excel")) for row in sheet.values for cell in row]
    assert 0.8 in cells and 0.7 in cells and cells.count("No idea.") == 2


def test_the_report_page_shows_what_the_command_printed(visit, assay, data, tmp_path):
    assert assay("run", gsm8k.flatten(data / "gsm8k" / "example_model_solutions.jsonl", tmp_path)).returncode == 0
    tab = visit(f"reports?task={tasks.named('gsm8k').id}").sees("286 of 1,319").shot("gsm8k")
    for passed in (286, 515, 458, 742):
        expect(tab.page.get_by_text(str(passed), exact=True).first).to_be_visible()
