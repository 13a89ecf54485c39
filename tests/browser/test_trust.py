import openpyxl
import pytest
from playwright.sync_api import expect

from core import evaluators, llm, tasks
from core.annotation import audit, results
from core.reports import trust
from tests.core.trust.labelling import drawn, label_truly
from tests.core.trust.models import PROMPT, answers, is_right, judging, theming
from tests.support.tasks import start_task
from tests.support.waiting import until


@pytest.fixture
def task(tmp_path, app, chat_server):
    """Its judge passes 80%, and people 60%. The app's own engine runs it."""
    app.start()
    good = {"name": "good", "prompt": PROMPT, "model": {"url": chat_server(judging).url, "model": "judge"}}
    task_id = start_task(tmp_path, answers(120), evaluators=[good], concurrency=20)
    until(lambda: tasks.get(task_id).status == "completed")
    return tasks.get(task_id)


def test_from_checking_the_judge_to_the_estimate_in_the_workbook(task, visit):
    tab = visit(f"reports?task={task.id}").click("Check the judge").sees("100 conversations").shot("trust-sizes")
    tab.click("Label 30 results").page.get_by_role("textbox", name="Your name").fill("Li")
    sample = drawn(task)
    label_truly(task, sample[2:-2], "Wang", is_right)
    tab.click("Start annotating").shot("trust-blind")
    for number, result in enumerate(sample[:2] + sample[-2:], 26):
        tab.sees(f"{number} of 30 annotated").sees(f"Query #{result.place + 1}")
        tab.page.wait_for_selector('[data-test-script-state="notRunning"]')
        shown = tab.page.locator("body").inner_text()
        assert not [told for told in ("Machine:", "It will do", "It falls short") if told in shown]
        tab.page.locator(f".st-key-key-{'P' if is_right(result) else 'F'}-{result.id} button:visible").click()
    tab.sees("The whole sample is labelled.").click("See the figures")

    estimate, rude = audit.audit(task.id).variants[0].estimate, sum(each.output == "rude" for each in sample)
    assert estimate.interval.low < 0.6 < estimate.interval.high
    tab.sees(f"{estimate.value:.1%}").sees(f"{1 - rude / 30:.1%}").shot("trust-audit")
    tab.page.get_by_role("link", name=f"Disagreements: {rude}").first.click()
    tab.sees(f"1–{rude} of {rude}").shot("trust-disagreements")

    tab.open(f"reports?task={task.id}").sees(f"{estimate.value:.1%}").shot("trust-opening")
    assert "80.0%" not in tab.page.locator(".st-key-figures-opening .report").inner_text()
    tab.page.get_by_text("Other rates").click()
    tab.sees("Corrected by people").pick("中文").sees("门禁始终以它为准").shot("trust-opening-zh").pick("EN")
    rows = list(openpyxl.load_workbook(tab.download("Excel"))["Summary"].values)
    header = next(number for number, row in enumerate(rows) if "Machine pass rate" in row)
    assert rows[header][2] == "Estimated from a sample"
    assert rows[header + 1][1:6] == pytest.approx((0.8, estimate.value, *estimate.interval, 30))


def test_improving_a_judge_then_finding_themes(task, visit, chat_server):
    label_truly(task, results.page(task.id, limit=40), truth=is_right)
    llm.save_model("Another", llm.Endpoint(url=chat_server(theming).url, model="another"), key=None)
    llm.save_model("Reader", llm.Endpoint(url=chat_server(theming).url, model="reader"), key=None)
    tab = visit(f"reports?task={task.id}&tab=trust&part=improve")
    tab.fill("Prompt", f"Mind the tone. {PROMPT}").shot("trust-editor").click("Try it on 40 labelled results")
    tab.sees("On the labels that were held back").sees("Tokens used: 600.").shot("trust-trial")
    found = trust.split_outcome(trust.trials(task.id, 0)[0].id)
    tab.sees(f"went from {found.held_back.before.value:.1%} to 100.0%.")
    tab.page.get_by_text("中文").click()
    tab.sees("在留出的标注上").shot("trust-trial-zh").page.get_by_text("EN", exact=True).click()
    tab.idle().page.get_by_text(f"Now agrees ({8 - len(found.held_back.fixed)})").click()
    tab.sees("It falls short.").pick("中文").sees("It falls short.").pick("EN")
    tab.shot("trust-moved").click("Save as a new evaluator").sees("Committed as version 1")
    assert evaluators.by_reference("good").spec.prompt.startswith("Mind the tone.")
    tab.click("Re-score this task with it").sees("New scores take the place of the old for: good.")
    tab.page.get_by_role("dialog").get_by_role("button", name="Close").click()
    tab.idle()

    tab.page.get_by_role("tab", name="Why it fails").click()
    tab.sees("32 failures").sees("Where it fails").shot("trust-groups").choose("Model", "Reader").click(
        "Find the themes"
    )
    tab.sees("Ask for a polite tone.").sees("Tokens used: 75.").shot("trust-themes")
    tab.open(f"reports?task={task.id}&tab=failures").page.get_by_text("Group again").click()
    tab.pick("中文").sees("归纳失败原因").pick("EN")
    expect(tab.page.get_by_role("combobox", name="Model")).to_have_value("Reader")
    tab.click("See 8 failures").sees("1–8 of 8")
    expect(tab.button("Theme: Rude tone")).to_be_visible()
