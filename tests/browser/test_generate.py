import asyncio
import re
import threading

from aiohttp import web
from playwright.sync_api import expect

from core import generation, knowledge, sets
from tests.core.generation.writer import SCENARIO, Writer, generate, model_at, running_out, written
from tests.core.knowledge.documents import as_word, markdown


def cards(tab):
    return tab.page.locator('[class*="st-key-review-card-"]')


def word_file(language):
    return {"name": f"handbook.{language}.docx", "mimeType": "application/zip", "buffer": as_word(markdown(language))}


def test_from_a_failure_to_a_reviewed_set(visit, chat_server):
    def hostile(cases, prompt):
        image = {"query": "![x](http://a.example/x.png) $5 or $6?", "quotation": "<img src='http://a.example/y.png'>"}
        return [cases[0] | image, *cases[1:]] if "Write reasoning" in prompt else cases

    writer, mended, go = Writer(hostile), threading.Event(), threading.Event()

    async def reply(body):
        if not mended.is_set():
            return web.json_response({"error": "wrong key"}, status=401)
        await asyncio.to_thread(go.wait, 120)
        return writer(body)

    model_at(chat_server(reply))
    tab = visit("generate").click("Generate cases").sees("Write a description")
    tab.fill("Description", SCENARIO).fill("Number of cases", 10).fill("Set name", "Bikes").upload(word_file("en"))
    tab.sees("handbook.en.docx").open("generate").sees("Upload these again").shot("generate-gone").upload(
        word_file("en")
    )
    expect(tab.page.get_by_text("Upload these again")).to_have_count(0)
    tab.sees("handbook.en.docx").shot("generate-form").click("Generate cases").sees("The key was refused")
    assert sets.listed() == []

    tab.open("sets").page.locator(".st-key-bell button").first.click()
    tab.page.get_by_text("Generating into").click()
    expect(tab.page.get_by_role("textbox", name="Description")).to_have_value(SCENARIO)
    mended.set()
    tab.sees("handbook.en.docx").shot("generate-again").click("Generate cases").sees("Planning topics")
    tab.shot("generate-running").open("sets")
    [summary] = sets.listed()
    expect(tab.cell(summary.id, "status")).to_contain_text("Generating 2%")
    go.set()
    expect(tab.cell(summary.id, "status")).to_have_text("Ready")
    tab.open(f"sets?set={summary.id}").shot("generate-set").page.get_by_text("Review generated cases").click()

    tab.sees("they may be wrong").sees("The quotation is in the source").shot("generate-review")
    first = cards(tab).first
    first.get_by_role("textbox", name="Reference").fill("Sixteen.")
    tab.click("Accept", first).sees("Unreviewed 9").click("Accept", first).sees("Unreviewed 8")
    assert [case.review for case in written(summary.id)[:3]] == ["edited", "accepted", "unreviewed"]
    assert written(summary.id)[0].case.reference == "Sixteen."
    tab.page.get_by_text("Flagged 1").click()
    tab.idle().sees("The quotation is not in the source").shot("generate-flagged").click("Reject")
    tab.sees("goes from the draft").click("Reject", tab.page.get_by_role("dialog")).sees("Flagged 0")
    tab.click("Commit version").sees("Unreviewed: 7. Flagged: 0.").click("Commit all (9)")
    tab.sees("Version 2 holds your review so far. Unreviewed cases in it: 7.")
    assert generation.unreviewed(sets.by_reference("Bikes").id) == 7
    tab.page.get_by_text("Coverage").click()
    tab.sees("Cases by topic").sees("handbook.en.docx").shot("generate-coverage")
    tab.page.get_by_text("中文").click()
    tab.sees("未审核 7").sees("推理题")
    tab.click("新建任务").click("下一步").sees("Bikes").sees("7 条")


def test_commit_asks_about_typed_corrections_and_can_keep_only_the_accepted(visit, chat_server, engine):
    set_id = generate(chat_server(Writer())).set_id
    tab = visit(f"generate?review={set_id}")
    first, second = (cards(tab).nth(n).get_by_role("textbox", name="Reference") for n in (0, 1))
    first.fill("Mine.")
    tab.pick("Coverage").sees("Cases by topic").pick("All generated 10")
    expect(first).to_have_value("Mine.")

    theirs = written(set_id)[0].case
    sets.edit_case(set_id, theirs.case_id, {"reference": "Theirs."})
    tab.open(f"generate?review={set_id}").sees("Theirs.").shot("generate-conflict").click("Commit version")
    expect(tab.button("Accept my corrections")).to_be_disabled()
    tab.click("Cancel").click("Accept mine instead").sees("Unreviewed 9")

    second.fill("Typed last.")
    tab.click("Commit version").sees("You corrected 1 case").shot("generate-commit-typed")
    assert sets.get(set_id).latest_version == 1
    tab.click("Accept my corrections").sees("Unreviewed: 8. Flagged: 0.").click("Cancel").pick("中文").click("提交版本")
    tab.shot("generate-zh-commit").click("只保留已采纳的（2）").sees("审核结果已提交为版本 2。")
    assert [case.reference for case in sets.cases(set_id, number=2).cases] == ["Mine.", "Typed last."]


def test_a_paused_generation_is_resumed_and_its_flags_say_why(visit, chat_server):
    def spoil(cases, prompt):
        if "Write unanswerable" in prompt:
            return [case | {"reference": "It costs 12 euros."} for case in cases]
        return [case | {"turns": case["turns"][:1] * 2} if "turns" in case else case for case in cases]

    model_at(chat_server(reply := running_out(Writer(spoil), 3)))
    tab = visit("generate").fill("Description", SCENARIO).fill("Number of cases", 10).fill("Set name", "Bikes")
    tab.click("Generate cases").sees("The quota or balance is used up").sees("Tokens used: 45.").shot("generate-paused")
    expect(tab.open("sets").cell(sets.listed()[0].id, "status")).to_contain_text("Generation paused: resume it")
    tab.open("generate").page.get_by_text("has paused. Resume it.").click()
    tab.sees("What the model has written is kept").page.get_by_text("中文").click()
    tab.sees("生成已暂停").shot("generate-zh-paused")
    reply.left = 100
    tab.click("继续").sees("未审核 10").sees("Token 用量：90。").page.get_by_text("存疑 2").click()
    tab.sees("参考答案似乎编造了答案").sees("重复了上一轮的问题").shot("generate-zh-flags")


def test_a_knowledge_base_in_chinese_and_a_cancelled_generation(visit, chat_server):
    server = chat_server(Writer(topics=["年假", "报销", "加班"]), delay=600)
    model_at(server)
    tab = visit("generate", "zh").fill("描述", "员工咨询人事制度")
    tab.page.get_by_role("tab", name="知识库").click()
    tab.sees("还没有知识库").click("新建知识库").fill("名称", "员工手册").upload(word_file("zh"))
    tab.sees("handbook.zh.docx").shot("generate-zh-new-base").click("创建")
    tab.fill("检索测试", "想辞职得提前多久说？").sees("正式员工辞职须提前三十天").sees(re.compile(r"得分 0\.\d\d"))
    tab.upload({"name": "坏.pdf", "mimeType": "application/pdf", "buffer": b"x"}).click("加入知识库").sees("文件已损坏")
    tab.page.get_by_role("button", name=re.compile("坏.pdf")).last.click()
    tab.idle().upload(word_file("en")).click("加入知识库")
    expect(tab.cell(2, "name")).to_have_text("handbook.en.docx")
    tab.shot("generate-zh-base").grid().locator('.ag-row[row-id="2"] input[type="checkbox"]').click()
    tab.idle().click("移除所选").sees("移除 1 个文档").click("删除", tab.page.get_by_role("dialog"))
    expect(tab.cell(2, "name")).to_have_count(0)
    assert [base.documents for base in knowledge.listed()] == [1]
    tab.click("全部知识库").shot("generate-zh-bases")

    tab.page.get_by_role("tab", name="生成用例").click()
    tab.idle().fill("评测集名称", "人事问答").choose("知识库", "员工手册").page.get_by_text("高级").last.click()
    tab.shot("generate-zh-form").click("生成用例").sees("规划主题").click("取消生成").sees("生成已取消")
    assert sets.listed() == []
    server.delay = 0
    tab.page.get_by_text("返回表单").click()
    expect(tab.page.get_by_role("textbox", name="描述")).to_have_value("员工咨询人事制度")
    tab.idle().click("生成用例").sees("未审核 20").sees("引文已在原文中核实").shot("generate-zh-review")


def test_a_connected_knowledge_base_and_cancelling_from_the_set(visit, chat_server, serve):
    async def dify(request):
        return web.json_response({"records": [{"score": 0.8, "segment": {"content": "Rides cost $2 or $3."}}]})

    model_at(chat_server(Writer(), delay=600))
    set_id = sets.create("Old")
    tab = visit("generate?tab=knowledge").click("Connect Dify or RAGFlow").fill("Name", "Theirs")
    tab.fill("Base URL", serve(dify)).fill("Dataset ID", "d1").click("Test and save").sees("Give the service's API key")
    tab.fill("API key", "dataset-key").shot("generate-connect").click("Test and save").sees("kept in Dify")
    tab.fill("Try a search", "price").sees("Rides cost $2 or $3.").sees("Score 0.80")

    tab.open("generate").fill("Description", SCENARIO).page.get_by_text("An existing set").click()
    tab.idle().choose("Set", "Old").click("Generate cases").sees("Planning topics")
    tab.open(f"sets?set={set_id}").click("Cancel generation").sees("The generation was cancelled")
    assert (sets.get(set_id).cases, sets.get(set_id).status.state) == (0, "ready")


def test_scenarios_are_written_reviewed_and_have_a_template(visit, chat_server):
    def telling(cases, prompt):
        return [cases[0] | {"goal": "The assistant will say no."}, *cases[1:]] if "Write refusal" in prompt else cases

    model_at(chat_server(Writer(telling)))
    tab = visit("generate").pick("Scenarios for a simulated user").fill("Description", SCENARIO)
    tab.fill("Number of cases", 10).fill("Set name", "Briefs").open("generate").page.get_by_text("Advanced").click()
    tab.sees("To refuse (%)").shot("scenarios-form").click("Generate cases").sees("may be made up")
    tab.page.get_by_text("Flagged 1").click()
    tab.idle().sees("The brief seems to give away the outcome").shot("scenarios-review")
    tab.fill("Brief", "You want your deposit back for ride R1042.").click("Accept")
    expect(tab.page.get_by_text("The brief seems to give away the outcome")).to_have_count(0)

    tab = visit("generate", "zh").pick("场景（由模拟用户对话）").shot("scenarios-form-zh")
    tab.open(f"generate?review={sets.named('Briefs').id}").sees("场景说明").shot("scenarios-review-zh")
    template = tab.open("sets").click("模板").shot("scenarios-template-zh").download("场景（由模拟用户对话）")
    tab.open("sets?import=1").upload(template).shot("scenarios-import-zh").click("导入 3 条用例").sees("3 个场景")
    tab.shot("scenarios-set-zh")
