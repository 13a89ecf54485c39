import json

from aiohttp import web
from openpyxl import load_workbook
from playwright.sync_api import expect

from core import evaluators, llm, sets, tasks
from core.annotation import results
from tests.support.scenarios import tagged
from tests.support.servers import last_message
from tests.support.tasks import run_task

RETURNS = "Returns are free within 30 days."
PASSAGES = json.dumps([{"id": "faq-1", "text": "Shipping takes 3 days."}, {"id": "faq-2", "text": RETURNS}])


def test_from_a_confusion_cell_to_its_cases_and_the_workbook(visit, app, tmp_path):
    pairs = (
        [("Refund", "refund")] * 9
        + [("Refund", "物流")] * 3
        + [("物流", "物流")] * 7
        + [("<b>Other</b>", "Refund")] * 5
    )
    cases = [{"query": f"q{n}", "reference": want, "old": got, "new": want} for n, (want, got) in enumerate(pairs)]
    app.start()
    intent = {"name": "Intent", "rules": [{"op": "label"}]}
    task = run_task(tmp_path, cases, variants=[{"column": "old"}, {"column": "new"}], evaluators=[intent])
    tab = visit(f"reports?task={task.id}").sees("Confusion matrix: Intent · old").sees("0.505")
    cell = tab.page.get_by_role("link", name="物流: 3")
    cell.scroll_into_view_if_needed()
    tab.shot("measures-confusion")
    cell.click()
    tab.sees("1–3 of 3").sees("Expected: refund").sees("Given: 物流").page.reload()
    expect(tab.idle().grid().locator('.ag-row [col-id="query"]')).to_have_text(["q9", "q10", "q11"])
    tab.pick("中文").sees("期望：refund").shot("measures-cases-zh").pick("EN").open(
        f"reports?task={task.id}&tab=comparison"
    )
    tab.sees("Intent (macro-F1)").sees("+0.495").page.get_by_text("Scores against").scroll_into_view_if_needed()
    tab.shot("measures-compared")
    book = load_workbook(tab.download("Excel"))
    rows = [[cell for cell in row if cell is not None] for row in book["Summary"].iter_rows(values_only=True)]
    start = rows.index(["Confusion matrix: Intent · old"])
    assert rows[start + 1 : start + 5] == [
        ["Expected ↓  Given →", "Refund", "物流", "<b>Other</b>"],
        ["Refund", 9, 3, 0],
        ["物流", 0, 7, 0],
        ["<b>Other</b>", 5, 0, 0],
    ]
    old = rows[rows.index(["Accuracy of labels"]) + 2]
    assert (round(old[2], 3), round(old[5], 3)) == (0.667, 0.505)


def judging(body):
    prompt = last_message(body)
    if '"criteria"' in prompt:
        scored = [{"name": name, "reason": "Fine.", "score": 0.9} for name in ("Accuracy", "Clarity", "Tone")]
        return json.dumps({"criteria": scored})
    sentences = [each for each in tagged(body, "answer").split(". ") if each]
    return json.dumps(
        {
            "claims": [
                {"claim": each, "quote": RETURNS * ("free" in each), "supported": "free" in each} for each in sentences
            ]
        }
    )


def test_suggested_evaluators_and_gates_from_the_wizard_to_marked_claims(visit, chat_server):
    llm.save_model("Judge", llm.Endpoint(url=chat_server(judging).url, model="m"))
    answers = ["Returns are free [2]. We <i>pay</i> you 50 dollars.", "Returns are free [2].", "Returns are free [1]."]
    set_id = sets.create("FAQ")
    rows = [
        {"actual_output": answer, "context": PASSAGES, "relevant": "faq-2" if n < 2 else "faq-9", "priority": f"P{n}"}
        for n, answer in enumerate(answers)
    ]
    sets.add_cases(set_id, [sets.NewCase(f"Returns {n}?", cells=cells) for n, cells in enumerate(rows)])
    tab = visit(f"tasks?new=1&recorded={sets.commit(set_id).id}&step=4").sees("Suggested").pick("MRR@5")
    tab.sees("1 ÷ the rank").fill("Within the first k passages", 3).shot("measures-offers").page.reload()
    tab.idle().click("Save evaluator").sees("Suggested for this set and agent: Relevance, Recall@5")
    tab.page.get_by_text("Make a new evaluator").click()
    tab.idle().pick("Supported claims").click("Save evaluator").click("6 Last check")
    tab.page.get_by_text("Gates: what a run must meet").click()
    tab.idle().fill("Least pass rate (%)", 30).choose("Not worse than", "The previous run")
    tab.choose("Cases that must pass, by column", "priority").click("Start").sees("Choose the values that mark a case")
    tab.choose("With these values", "P0").choose("Evaluators that must pass", "MRR@3").page.reload()
    tab.idle().pick("中文").sees("门禁以机器判定为准").shot("measures-gates-zh").pick("EN")
    # What came back from a draft can still be cleared.
    expect(tab.page.get_by_test_id("stSelectbox").get_by_role("button", name="Clear")).to_have_count(2)
    tab.click("Start")
    tab.page.wait_for_url("**/reports?task=1*")
    assert tasks.get(1).draft.gates == tasks.TaskGates(fail_under=0.3, against_previous=True)
    tab.sees("GATE FAILED (must-pass)").sees("meets the required 30%").sees("nothing to compare with")
    tab.sees("Retrieved, but answered wrongly").shot("measures-report").pick("中文").shot("measures-report-zh").pick(
        "EN"
    )
    tab.page.get_by_role("link", name="See all that had to pass").click()
    tab.sees("1–2 of 2").fill("Your name", "Li").click("Start annotating").pick("One at a time")
    expect(tab.page.locator("mark.assay-unsupported")).to_have_text(["We <i>pay</i> you 50 dollars"])
    tab.sees("no passage supports it").shot("measures-claims")


def test_criteria_and_meaning_from_their_forms(visit, chat_server, serve, tmp_path):
    async def embed(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"index": i, "embedding": [len(text), 4]} for i, text in enumerate(texts)]})

    llm.save_model("A judge", llm.Endpoint(url=chat_server(judging).url, model="m"))
    llm.save_model("Vectors", llm.Endpoint(url=serve(embed), model="e"))
    tab = visit("evaluators?new=1").pick("中文").sees("回答质量").pick("EN")
    tab.pick("Similar meaning").choose("Embedding model", "Vectors")
    tab.fill("Reference", "abc").fill("Output", "abcd").click("Run debug").sees("Cosine: 0.990").shot(
        "measures-meaning"
    )
    tab.click("Save evaluator").sees("Embedding · v1").open("evaluators?new=1").pick("Several criteria")
    tab.page.locator('[class*="criteria-1-remove"] button').filter(visible=True).click()
    tab.idle().click("Add a criterion").fill("Criterion", "Tone").fill("Weight", 0.5).fill("Output", "Hello")
    tab.click("Run debug").sees("Tone 0.9: Fine.").shot("measures-criteria").click("Save evaluator").sees("Judge · v1")
    tab.click("Commit new version").sees("Nothing has changed")
    saved = evaluators.by_reference("Several criteria").spec.criteria
    assert [(each.name, each.weight) for each in saved] == [("Accuracy", 2), ("Clarity", 1), ("Tone", 0.5)]

    task = run_task(tmp_path, [{"query": "Hi", "output": "Hello"}], evaluators=["Several criteria"])
    tab.open(f"reports?task={task.id}&tab=results").fill("Your name", "Li").click("Start annotating")
    box = tab.pick("One at a time").page.get_by_role("textbox", name="Several criteria · Accuracy")
    box.fill("0")
    box.blur()
    tab.sees("People: Fail").shot("measures-corrected")
    assert results.page(task.id)[0].people == "fail"


def test_a_gate_whose_baseline_was_deleted_says_so_and_can_be_mended_in_a_copy(visit, app, tmp_path):
    app.start()
    cases = [{"query": "Hi", "reference": "Hello", "output": "Hello"}]
    release = run_task(tmp_path, cases, name="release")
    task = run_task(tmp_path, cases, gates={"baseline": "release"})
    tasks.delete(release.id)
    tab = visit(f"reports?task={task.id}").sees("The baseline has been deleted")
    for page in ("tasks", "reports"):
        tab.open(page).sees("Gate failed: baseline").shot(f"gate-{page}")
    tab.open(f"tasks?copy={task.id}").click("6 Last check").click("Start").sees("Gates: There is no task")
    tab.page.get_by_test_id("stSelectbox").get_by_role("button", name="Clear").click()
    tab.idle().click("Start").page.wait_for_url("**/reports?task=*")
    assert tasks.named("nightly 2").draft.gates is None
