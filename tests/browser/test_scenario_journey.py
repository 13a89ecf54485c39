import openpyxl
from playwright.sync_api import expect

from core import agents, evaluators, llm, sets, tasks
from core.evaluators import Rule, Rules
from tests.browser.test_tasks import dialog, more
from tests.support.annotations import completed, said
from tests.support.scenarios import Shop, play, tagged

CANCELLED = Rules(scope="conversation", rules=(Rule(op="tool_calls", value="find_order, cancel_order"),))


def tick(tab, label):
    tab.page.get_by_text(label, exact=True).filter(visible=True).last.click()
    return tab.idle()


def test_from_a_workbook_of_briefs_to_an_annotated_transcript(visit, serve, chat_server, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Brief", "Expected outcome", "Persona"])
    for brief in ("Ann: cancel | yes", "Bo: cancel | bye", "Cy: <b>hello</b> | cancel | no", "Di: cancel | bye"):
        book.active.append([brief, "Order 7 ends cancelled.", "Hurried"])
    book.save(tmp_path / "briefs.xlsx")
    shop, player = Shop(serve), chat_server(play)
    agents.create("Shop", agents.read_connection(shop.agent()["agent"]))
    evaluators.create("Cancelled", CANCELLED)

    tab = visit("tasks?new=1").fill("Name", "Briefs").click("Next").upload(tmp_path / "briefs.xlsx")
    tab.shot("scenario-import").page.get_by_role("button", name="Import 4").click()
    tab.sees("4 scenarios · Columns: Brief, Right outcome, Persona").click("Next").sees(
        "This set holds scenarios"
    ).shot("scenario-wizard-off")
    tick(tab, "A model plays the user").click("Next").sees("Choose the model that plays the user")
    tab.click("Add a model").fill("Base URL", player.url).fill("Model ID", "player").click("Save model")
    tick(tab, "Advanced").fill("Turn limit", 6)
    tick(tab, "Check failed conversations for the user's own mistakes").shot("scenario-wizard-on")
    tab.page.reload()
    tab.sees("Model that plays the user").pick("中文").sees("扮演用户的模型").shot("scenario-wizard-zh").pick("EN")
    tab.click("Next").choose("Evaluators", "Cancelled").click("Next").click("Next").sees("≤ 24").sees("≤ 28")
    tab.click("Try three cases").sees("You said: <b>hello</b>").shot("scenario-trial").click("Start")
    tab.page.wait_for_url("**/reports?task=1*")
    tab.sees("25.0%").shot("scenario-report")
    assert {tagged(body, "manner") for body in player.requests} == {"Hurried"}

    tab.page.get_by_role("tab", name="Results").click()
    tab.fill("Your name", "Tester").click("Start annotating").shot("scenario-results").pick("One at a time")
    tab.sees("Ann: cancel | yes").sees("It is cancelled.").click("Next case")
    tab.sees("Bo: cancel | bye").sees("Left early")
    tab.fill("Annotation note", "The user hung up").shot("scenario-transcript")
    tab.click("Pass").sees("You said: <b>hello</b>")
    task = tasks.get(1)
    assert [list(said(task, "Tester", field).values()) for field in ("verdict", "note")] == [
        ["pass"],
        ["The user hung up"],
    ]

    player.reply = lambda body: play(body).replace("bye", "yes")
    more(tab.open("tasks?task=1"), "Run flagged conversations again").sees("made a mistake: 1").shot("scenario-rerun")
    tab.click("Run again", dialog(tab)).sees("2 passed, 2 failed").shot("scenario-task")
    assert (completed(1).plan.user.max_turns, shop.threads) == (6, {})


def test_the_wizard_warns_of_shared_state_and_puts_no_model_in_a_deleted_ones_place(visit, serve, chat_server):
    url = chat_server(play).url
    _other, model = (llm.save_model(name, llm.Endpoint(url=url, model=name)) for name in ("甲", "乙"))
    agent = agents.create("商店", agents.read_connection(Shop(serve).agent(hooks=())["agent"]))
    sets.add_cases(set_id := sets.create("场景"), [sets.NewCase("王女士：cancel | yes")])
    draft = tasks.TaskDraft(
        name="周测",
        set_version_ids=(sets.commit(set_id).id,),
        variants=(tasks.VariantDraft(name="商店", agent_version_id=agent.id),),
        user=tasks.UserDraft(model_id=model.id),
        repeats=2,
    )
    task_id = tasks.save(draft)

    tab = visit(f"tasks?edit={task_id}", language="zh").click("6 确认").sees("会调用工具").shot("scenario-warning-zh")
    assert tasks.dependents("model", model.id).drafts == ["周测"]
    llm.delete_model(model.id)
    tab.click("3 智能体").sees("已被删除").click("下一步").sees("请选择扮演用户的模型").shot("scenario-deleted-zh")
    tick(tab, "由模型扮演用户").click("6 确认").sees("裁判调用次数")
    expect(tab.page.get_by_text("模拟用户调用")).to_have_count(0)
