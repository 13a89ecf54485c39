from datetime import timedelta

from playwright.sync_api import expect

from core import agents, channels, schedules, tasks
from tests.support.channels import SECRET, TOKEN, Service
from tests.support.nights import Bot, night, repeat, settled
from tests.support.waiting import until


def more(tab, action, menu="More"):
    tab.click(menu).page.get_by_role("menuitem", name=action, exact=True).click()
    return tab.idle()


def stored_bot(chat_server):
    bot = Bot(chat_server)
    bot.connection = agents.Connection(preset="openai-chat", url=bot.server.url, model="m", price_in=2, price_out=8)
    bot.agent_id = agents.create("Shop bot", bot.connection).agent_id
    return bot


def test_from_repeat_to_a_received_alert_and_its_link(app, visit, tmp_path, chat_server, serve, configure):
    configure(ASSAY_PUBLIC_URL=app.url)
    app.start()
    bot, chat = stored_bot(chat_server), Service(serve, "feishu", SECRET)
    bot.run(tmp_path, variants=[{"agent": "Shop bot"}], label="1.0")
    tab = more(visit("tasks", timezone_id="Asia/Shanghai"), "Repeat…")
    tab.fill("Time of day", "25:00").sees("24-hour clock").fill("Time of day", "3：15").sees("03:15 ·").shot("repeat")
    tab.click("Add a channel").fill("Channel name", "Team chat")
    for label, key in (("Webhook URL", chat.url), ("Signing secret", SECRET)):
        tab.page.get_by_label(label).fill(key)
        tab.page.get_by_label(label).blur()
    tab.idle().shot("repeat-channel").click("Save channel").click("Save schedule")
    tab.sees("Every day at 03:15 (Asia/Shanghai)").sees("Channels: Team chat").shot("schedules")

    # The server's own clock starts the run.
    bot.wrong = set(range(12))
    tab.click("Edit").choose("How often", "Cron expression").fill("Cron expression", "* * * * *").click("Save schedule")
    [alert] = until(lambda: chat.texts, 150)
    tab.sees("has dropped, and has not come back").click("Pause").sees("Paused").shot("schedules-drop")
    assert "−30.0 points" in alert and "Broken: c0 t1 → no" in alert

    tab.page.goto(alert.split("\n")[-1])
    tab.sees("is worse than “nightly”: −30.0 points").shot("alert-link")
    tab.click("Over time").sees("Newly failing (12)")
    assert TOKEN not in tab.open("agents?tab=channels").sees("Last delivered on").page.content()


def test_a_channel_is_tested_shows_its_refusal_and_is_deleted_from_under_a_schedule(
    app, visit, tmp_path, chat_server, serve
):
    app.start()
    chat = Service(serve)
    schedule = repeat(Bot(chat_server, 2).run(tmp_path), "0 9 * * 1,5", channel_ids=(chat.channel("值班群").id,))
    tab = visit("agents?tab=channels", "zh").click("发送测试").sees("已发送")
    chat.refusing = True
    tab.click("发送测试").sees("未送达").shot("channels-zh")
    tab.click("添加通知渠道").choose("服务", "邮件").shot("channel-mail-zh").click("保存通知渠道").sees(
        "只填写邮件服务器"
    )
    tab.open("tasks?tab=schedules").sees("每周一 / 周五 09:00").sees("93000").shot("schedules-zh")
    tab.click("编辑").click("发送测试").sees("值班群：").shot("repeat-refused-zh")
    chat.refusing = False
    tab.click("发送测试").sees("已发送").page.get_by_text("高级").click()
    tab.shot("repeat-zh")

    other = visit("agents?tab=channels").click("Delete").sees("These schedules will go on without it: nightly.")
    other.click("Delete").sees("No channels yet")
    tab.fill("时间", "10:00").click("保存定时任务").sees("每周一 / 周五 10:00")
    assert channels.listed() == [] and schedules.get(schedule.id).settings.channel_ids == ()
    tab.click("删除").click("删除").sees("还没有定时任务")
    assert tasks.count() == 1


def test_an_agents_page_leads_to_its_runs_and_cases_and_downloads(app, visit, tmp_path, chat_server):
    app.start()
    bot = stored_bot(chat_server)
    first = bot.run(tmp_path, variants=[{"agent": "Shop bot"}], label="1.0")
    schedule = repeat(first, latest_versions=True)
    for number, wrong in enumerate(([1], [], [1, 2], [2], [1, 2, *range(30, 40)])):
        if number == 3:
            agents.save(bot.agent_id, bot.connection.model_copy(update={"model": "m2"}), name="Shop bot")
        bot.wrong = set(wrong)
        last = night(schedule, schedules.get(schedule.id).next_at + timedelta(seconds=1))
    settled()
    tab = more(visit(f"tasks?task={last.id}"), "Label the release").fill("Release label", "2.0").click("Save")
    tab.open("reports").page.get_by_role("tab", name="By agent").click()
    tab.idle().shot("agents-list").page.get_by_role("link", name="Shop bot").click()
    tab.sees("is worse than “nightly (1.0)”").sees("The agent: v1 → v2.").sees("Flipping from run to run (1)").shot(
        "history"
    )

    tab.page.locator("svg.chart circle").first.click()
    expect(tab.page.get_by_role("heading", name="nightly", exact=True)).to_be_visible()
    tab.idle().page.go_back()
    tab.sees("Newly failing (11)").page.get_by_role("link", name="c30 t1").click()
    tab.sees("Your name").sees("c30 t1").page.go_back()
    page = tab.sees("Newly failing (11)").idle().download("Download as a web page")
    assert page.name == "Shop bot.html" and "Newly failing (11)" in page.read_text("utf-8")

    chinese = visit(f"reports?agent={bot.agent_id}", "zh").sees("新近失败")
    chinese.page.set_viewport_size({"width": 1366, "height": 1900})
    chinese.shot("history-zh")
    schedules.delete(schedule.id)
    for task in tasks.listed():
        tasks.delete(task.id)
    tab.page.reload()
    tab.sees("This agent has no completed run.")
