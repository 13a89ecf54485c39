import asyncio

import yaml
from aiohttp import web
from playwright.sync_api import expect

from core import agents, evaluators, llm, notices, sets, tasks
from core.evaluators import Rule, Rules
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, numbered, start_task, write_task
from tests.support.waiting import until


def more(tab, action, label="More"):
    tab.click(label).page.get_by_role("menuitem", name=action, exact=True).click()
    return tab.idle()


def dialog(tab):
    return tab.page.get_by_role("dialog")


def test_the_wizard_keeps_what_was_entered_and_compares_two_prompts(visit, chat_server):
    agent = chat_server(lambda body: body["messages"][0]["content"])
    marks = chat_server(lambda body: '{"reason": "一样", "winner": "tie"}')
    llm.save_model("裁判", llm.Endpoint(url=marks.url, model="judge"))
    agents.create("客服", agents.Connection(preset="openai-chat", url=agent.url, model="m", prompt="您好"))
    evaluators.create("含关键词", Rules(rules=(Rule(op="contains", value="{{词}}"),)))
    set_id = sets.create("售后", "退换货问题")
    sets.add_cases(
        set_id, [sets.NewCase(f"问题 {n}", cells={"类别": "难" if n % 2 else "易", "关键词": "退款"}) for n in range(8)]
    )
    tasks.save(tasks.TaskDraft(name="已占用"))

    tab = visit("tasks?new=1", language="zh").fill("名称", "已占用").click("下一步").sees("已有名为")
    tab.fill("名称", "周测").fill("并发数", 3).click("下一步").click("下一步").sees("请选择评测集")
    tab.choose("评测集", "售后").click("提交草稿并使用").sees("8 条用例")
    tab.page.get_by_text("只运行部分用例").click()
    tab.choose("按列筛选", "类别").choose("保留这些值", "难").shot("wizard-2-zh").click("下一步").sees(
        "openai-chat"
    ).click("下一步")
    tab.choose("评估器", "含关键词").click("下一步").sees("“词”").choose("词", "列：关键词").shot("wizard-4-zh").click(
        "下一步"
    )
    tab.page.get_by_role("radio", name="对比提示词").click()
    tab.fill("系统提示词", "您好").click("下一步").sees("完全相同").fill("系统提示词", "可以退款")
    tab.page.get_by_text("添加两两对比裁判").click()
    tab.sees("调试").shot("wizard-5-zh").click("下一步").sees("裁判调用次数")

    tab.page.reload()
    tab.sees("客服, 提示词 2").shot("wizard-6-zh").click("1 基本信息")
    expect(tab.page.get_by_role("spinbutton", name="并发数")).to_have_value("3")
    tab.click("存为草稿").sees("草稿").click("编辑", tab.page.locator(".st-key-task-2")).click("5 对比")
    expect(tab.page.get_by_role("textbox", name="系统提示词")).to_have_value("可以退款")
    tab.click("下一步").click("开始")
    tab.page.wait_for_url("**/reports?task=2*")

    assert [(tally.passed, tally.failed) for tally in tasks.tallies(2)] == [(0, 4), (4, 0)]
    assert (tasks.get(2).plan.concurrency, len(agent.requests), len(marks.requests)) == (3, 8, 8)


def test_a_judge_that_always_picks_the_first_answer_shows_as_flipped(visit, chat_server, tmp_path):
    marks = chat_server(lambda body: '{"reason": "It came first.", "winner": "A"}')
    path = write_task(
        tmp_path,
        [{"query": "Hi", "old": "Hello", "new": "Good day"}],
        variants=[{"name": name, "column": name} for name in ("old", "new")],
        evaluators=[],
        pairwise={"model": {"url": marks.url, "model": "judge"}},
    )
    draft, _keyring = tasks.read_task_file(path)
    task_id = tasks.save(draft)
    english, chinese = "Pairwise judge (A is old, B is new): Flipped", "两两对比裁判（A 是 old，B 是 new）：换序后翻转"

    tab = visit(f"tasks?edit={task_id}").click("6 Last check").click("Try three cases").sees(english)
    tab.shot("wizard-flipped").pick("中文").sees(chinese).shot("wizard-flipped-zh").click("开始")
    tab.page.wait_for_url(f"**/reports?task={task_id}*")
    tab.open(f"reports?task={task_id}&tab=results").pick("逐条标注").sees(chinese).shot("results-flipped-zh")
    tab.pick("EN").sees(english).shot("results-flipped")


def test_a_name_that_nobody_typed_follows_its_variant(visit, chat_server):
    url = chat_server(last_message).url
    bot = agents.create("Bot", agents.Connection(preset="openai-chat", url=url, model="base"))
    sets.add_cases(set_id := sets.create("FAQ"), [sets.NewCase("Hi", cells={"old": "a", "new": "b", "third": "c"})])
    common = {"set_version_ids": (sets.commit(set_id).id,)}
    models = [
        tasks.VariantDraft(name=name, agent_version_id=bot.id, override=agents.Override(model=model))
        for name, model in (("Bot", None), ("small", "small"), ("Mine", "large"))
    ]
    first = tasks.save(tasks.TaskDraft(name="models", variants=models, **common))
    columns = [tasks.VariantDraft(name=name, column=column) for name, column in (("old", "old"), ("Mine", "new"))]
    second = tasks.save(tasks.TaskDraft(name="columns", variants=columns, **common))

    def change_models(*names):
        for number, name in enumerate(names):
            box = tab.page.get_by_role("textbox", name="Model", exact=True).nth(number)
            box.fill(name)
            box.blur()
            tab.idle()

    tab = visit(f"tasks?copy={first}").click("5 Comparison")
    change_models("tiny", "huge")
    tab.click("Next").sees("Bot, tiny, Mine").sees("Mine · Agent: Bot v1 · Model: huge").shot("wizard-variants")
    # A typed name stays even where it is the model's.
    tab.click("Back").fill("Variant's name", "huge").shot("wizard-names").click("Save as draft")
    tab.open(f"tasks?edit={second + 1}").click("5 Comparison")
    change_models("mini", "vast")
    tab.click("Next").sees("Bot, mini, huge").page.get_by_text("中文").click()
    tab.sees("huge · 智能体：Bot v1 · 模型：vast").shot("wizard-variants-zh").page.get_by_text("EN", exact=True).click()

    tab.idle().open(f"tasks?copy={second}").click("3 Agent").choose("Column with the outputs", "third")
    tab.click("5 Comparison").choose("Column with the outputs", "old").click("Next").sees("third, Mine")
    tab.sees("Mine · Column: old")


def test_a_task_is_paused_resumed_retried_rescored_run_again_and_deleted(visit, chat_server, tmp_path):
    agent = chat_server(
        lambda body: web.Response(status=400) if last_message(body) == "c0 t1" else last_message(body), delay=0.5
    )
    evaluators.create("Has c1", Rules(rules=(Rule(op="contains", value="c1"),)))
    draft, keyring = tasks.read_task_file(
        write_task(tmp_path, numbered(400), variants=[chat_agent(agent)], concurrency=1)
    )
    task_id = tasks.start(draft, keyring=keyring)

    tab = visit("tasks").sees(" left").shot("tasks-live").click("Pause").sees("Paused")
    agent.delay = 0
    tab.click("Resume").sees("Completed").sees("399 passed, 1 failed").sees("Agent: 5,985 tokens")

    agent.reply = last_message
    more(tab, "Retry errors").sees("Answers to ask for again: 1").shot("tasks-retry").click("Retry errors", dialog(tab))
    tab.sees("400 passed, 0 failed").sees("Completed")
    more(tab, "Export as a task file")
    assert yaml.safe_load(tab.download("Download").read_text())["set"] == "cases@1"
    tab.page.keyboard.press("Escape")

    more(tab, "Score with other evaluators").choose("Evaluators", "Has c1").shot("tasks-rescore").click("Start scoring")
    tab.page.wait_for_url("**/reports?task=1*")
    assert (tasks.tallies(task_id)[0].passed, len(agent.requests)) == (111, 401)

    more(tab.open("tasks"), "Run again").fill("Release label", "2.4").click("Start", dialog(tab))
    tab.page.wait_for_url("**/reports?task=2*")
    tab.sees("“nightly”").shot("tasks-run-again")
    more(tab.open("tasks?task=1"), "Copy").click("6 Last check").sees("nightly 3").sees("exact, Has c1")
    more(tab.open("tasks?task=1"), "Delete").sees("goes for good").click("Delete", dialog(tab))
    until(lambda: [task.draft.label for task in tasks.listed()] == ["2.4"])


def test_the_wizard_warns_of_what_is_unsaved_and_can_be_left(visit, chat_server):
    server = chat_server(lambda body: "fine")
    agents.create("Old", agents.Connection(url=server.url, body={"q": "{{query}}"}, output={"answer": "$.a"}))
    evaluators.create("Same", Rules(rules=(Rule(op="equals"),)))
    sets.add_cases(set_id := sets.create("FAQ"), [sets.NewCase("Hello", "fine")])
    sets.commit(set_id)

    tab = visit(f"tasks?new=1&set={set_id}").click("Next").click("Next")
    tab.page.get_by_text("Connect a new agent").click()
    tab.fill("URL", server.url).click("Next").sees("needs “Save agent” first. To go on").shot("wizard-unsaved")
    tab.click("Next").choose("Evaluators", "Same").page.get_by_text("Make a new evaluator").click()
    tab.idle().click("Add a model").click("Save evaluator").sees("needs “Save model” first").shot("wizard-new-model")
    tab.click("Next").sees("needs “Save evaluator” first").click("Next")
    tab.page.get_by_role("radio", name="Other prompts").click()
    tab.sees("mark it under “Advanced”").shot("wizard-unmarked").page.get_by_role("radio", name="No comparison").click()

    tab.idle().page.get_by_role("link", name="Sets").click()
    tab.sees("New empty set").idle().page.get_by_role("link", name="Tasks").click()
    tab.page.get_by_role("link", name="Go on setting up").click()
    tab.sees("Choose something to compare").click("Next").sees("Same")
    last_step = tab.page.url
    tab.click("Start").page.wait_for_url("**/reports?task=1*")
    tab.idle().page.go_back()
    tab.sees("All tasks").idle()
    assert "/tasks?task=1" in tab.page.url
    tab.page.go_back()
    tab.sees("Release label").idle()
    assert tab.page.url == last_step
    tab.page.go_back()
    assert "step=5" in tab.idle().page.url
    tab.open("tasks?edit=1").sees("has started, so it can't be edited").shot("wizard-started")


def test_a_copy_says_what_was_deleted_and_picks_no_stand_in(visit, chat_server, tmp_path):
    connection = agents.Connection(preset="openai-chat", url=chat_server(last_message).url, model="m")
    gone, _other = (agents.create(name, connection) for name in ("Old bot", "Other bot"))
    rule = evaluators.create("Same", Rules(rules=(Rule(op="equals"),)))
    tab = visit()
    task_id = start_task(tmp_path, numbered(2), variants=[{"agent": "Old bot"}], evaluators=["Same"])
    until(lambda: tasks.get(task_id).status == "completed")
    agents.delete(gone.agent_id)
    evaluators.delete(rule.evaluator_id)

    more(tab.open("tasks"), "Score with other evaluators").sees("Same (deleted)").sees("Judge calls to make: 0")
    tab.shot("rescore-deleted").open(f"tasks?copy={task_id}").sees("Evaluator: Same; Agent: Old bot")
    tab.click("6 Last check").sees("Choose an agent or a column").shot("wizard-deleted")
    expect(tab.page.get_by_role("combobox", name="Agent", exact=True)).to_have_value("")
    tab.pick("中文").sees("智能体：Old bot").shot("wizard-deleted-zh")


def test_a_running_task_shows_its_results_and_its_end_closes_no_dialog(visit, chat_server, tmp_path):
    held = [True]

    async def reply(body):
        while held and last_message(body) == "c3 t1":
            await asyncio.sleep(0.05)
        return "wrong" if last_message(body) == "c1 t1" else last_message(body)

    agent, tab = chat_server(reply), visit()
    first = start_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}], set_name="one", name="first")
    second = start_task(tmp_path, numbered(4), variants=[chat_agent(agent), chat_agent(agent, "new")], name="second")
    tab.open(f"tasks?task={second}").sees("6 of 8 done: 4 cases × 2 variants").sees("Latest results").shot("task-live")
    expect(tab.page.get_by_test_id("stDataFrame")).to_contain_text("wrong")
    tab.pick("中文").sees("最新结果").shot("task-live-zh").pick("EN")

    tab.open("tasks").click("More", tab.page.locator(f".st-key-task-{first}"))
    tab.page.get_by_role("menuitem", name="Run again").click()
    (label := tab.idle().page.get_by_role("textbox", name="Release label")).fill("2.4")
    held.clear()
    # The bell rings on the same timer that would redraw the page.
    expect(tab.page.locator(".st-key-bell")).to_contain_text("2")
    tab.idle().page.keyboard.type(".1")
    expect(label).to_have_value("2.4.1")
    tab.page.keyboard.press("Escape")
    expect(tab.page.locator(f".st-key-task-{second}")).to_contain_text("Completed")

    tasks.delete(first)
    assert [notice.query for notice in notices.recent()] == [{"task": second}]
    expect(tab.page.locator(f".st-key-task-{first}")).to_have_count(0)
    assert len(tab.open("tasks").traffic.timers) == 1
    tab.page.locator(".st-key-bell button").first.click()
    tab.page.get_by_role("button", name="has finished").click()
    tab.page.wait_for_url("**/reports?task=*")
    expect(tab.idle().page.get_by_test_id("stPopoverBody")).to_have_count(0)
