import asyncio
import json
import sys

import pytest
from aiohttp import web
from playwright.sync_api import expect

from core import evaluators, llm, sets
from core.settings import ROOT
from tests.support.servers import last_message
from tests.support.waiting import until


@pytest.fixture
def judge(chat_server):
    def reply(body):
        prompt = last_message(body)
        if '"winner"' in prompt:
            return json.dumps({"reason": "It is polite.", "winner": "A" if "<answer_a>\nPlease" in prompt else "B"})
        return json.dumps({"reason": "Costs $5 or $6 ![x](/x.png)", "score": int("<answer>\nParis" in prompt)})

    server = chat_server(reply)
    llm.save_model("House judge", llm.Endpoint(url=server.url, model="judge"))
    return server


def test_a_judge_from_the_gallery_to_its_second_version(visit, judge):
    tab = visit("evaluators").sees("An evaluator scores each answer").click("New evaluator").shot("evaluators-new")
    tab.fill("Query", "Capital of France?").fill("Reference", "Paris").fill("Output", "Paris.").click("Run debug")
    tab.sees("Score: 1").sees("Costs $5 or $6 ![x](/x.png)").sees("Tokens: 10 in, 5 out")
    tab.page.get_by_text("Prompt as sent, and raw reply").click()
    tab.sees("Capital of France?").shot("evaluators-debug")
    tab.click("Save evaluator").sees("Judge · v1").click("Commit new version").sees("Nothing has changed")

    prompt = tab.page.get_by_role("textbox", name="Prompt", exact=True)
    prompt.fill("Is  kind?")
    prompt.evaluate("box => box.setSelectionRange(3, 3)")
    tab.page.get_by_role("button", name="Output", exact=True).first.click()
    expect(prompt).to_have_value("Is {{output}} kind?")
    tab.page.get_by_text("Score range, threshold and model parameters").click()
    tab.fill("Highest score", 5).fill("Temperature", 0).fill("Pass threshold", 9).fill("What changed", "Shorter")
    tab.click("Commit new version").sees("must be from 0 to 5").shot("evaluators-edit")
    tab.fill("Pass threshold", "").click("Commit new version").sees("Judge · v2")
    saved = evaluators.by_reference("Correctness").spec
    assert (saved.prompt, saved.scale.high, saved.scale.threshold, saved.temperature) == (
        "Is {{output}} kind?",
        5,
        None,
        0,
    )
    tab.page.get_by_role("tab", name="Versions").click()
    tab.sees("prompt: Is {{output}} kind?").shot("evaluators-versions")

    tab.click("Copy").sees("Judge · v1").click("Rename").fill("Name", "*Kind*").click("Save").sees("*Kind*")
    tab.open("evaluators").sees("Correctness").shot("evaluators-list")
    tab.page.get_by_role("link", name="*Kind*").click()
    tab.sees("Judge · v1").idle().click("Delete").sees("all its versions go").click("Delete").sees("New evaluator")
    assert [found.name for found in evaluators.listed()] == ["Correctness"]


def test_rules_and_code_in_chinese(visit, judge):
    set_id = sets.create("算术")
    sets.add_column(set_id, "模型输出")
    sets.add_cases(
        set_id, [sets.NewCase(query="9×2？", reference="18", cells={"模型输出": said}) for said in ("１８", "118")]
    )
    tab = visit("evaluators?new=1", "zh").shot("evaluators-new-zh")
    tab.pick("规则").sees("比较数字请用")
    tab.shot("evaluators-rule-zh").choose("规则", "最终答案数字").click("添加规则").choose("规则", "长度").fill(
        "最大值", 9
    )
    tab.pick("取自评测集").click("运行调试").sees("读到 18，期望 18").sees("读到 118，期望 18").shot(
        "evaluators-rules-zh"
    )

    tab.pick("代码").fill("Python 代码", "def evaluate(output:").click("保存评估器").sees("第 1 行有语法错误")
    tab.fill("Python 代码", "def evaluate(output):")
    tab.page.get_by_role("textbox", name="Python 代码").focus()
    tab.page.keyboard.press("End")
    tab.page.keyboard.type("\nprint('看看', output)\nreturn 1 / 0")
    tab.page.keyboard.press("Shift+Tab")
    tab.idle().click("运行调试").sees("第 3 行（return 1 / 0）").sees("看看 118").shot("evaluators-code-zh")

    tab.pick("规则").fill("名称", "数字").click("保存评估器").sees("规则 · v1")
    assert evaluators.to_task_file(evaluators.by_reference("数字").spec) == {
        "rules": [{"op": "final_number"}, {"op": "length", "max": 9}]
    }
    tab.click("提交新版本").sees("没有改动").click("移除").click("提交新版本").sees("规则 · v2")
    assert evaluators.by_reference("数字").spec.rules == (evaluators.Rule(op="final_number"),)


def box(tab, label):
    return tab.page.get_by_role("textbox", name=label, exact=True)


def test_each_kind_and_template_keeps_its_own_typing(visit, judge):
    tab = visit("evaluators?new=1").fill("Prompt", "Right? {{output}}").fill("Output", "Typed")
    tab.page.get_by_text("Score range, threshold and model parameters").click()
    tab.fill("Temperature", 0.5).pick("中文")
    expect(tab.page.get_by_role("spinbutton", name="温度")).to_be_visible()
    expect(box(tab.open("evaluators?new=1"), "提示词")).to_have_value("Right? {{output}}")
    tab.shot("evaluators-draft-zh").pick("EN").pick("Depth").fill("Prompt", "Deep? {{output}}").pick("From a set")
    tab.pick("Rules").fill("Value", "gone").click("Add a rule").fill("Value", '{"type": "object"}')
    tab.choose("Rule", "Fits a JSON Schema").page.get_by_role("button", name="Remove").first.click()
    expect(tab.page.locator(".assay-code-text")).to_have_text('{"type": "object"}')
    tab.idle().click("Add a rule").open("evaluators?new=1").shot("evaluators-schema")
    expect(box(tab, "Value").first).to_have_value('{"type": "object"}')
    expect(box(tab, "Value").last).to_have_value("{{reference}}")

    expect(box(tab.pick("Judge"), "Prompt")).to_have_value("Deep? {{output}}")
    expect(box(tab.pick("Typed values"), "Output")).to_have_value("Typed")
    tab.pick("Correctness").click("Save evaluator").sees("Judge · v1")
    saved = evaluators.by_reference("Correctness").spec
    assert (saved.prompt, saved.language, saved.temperature) == ("Right? {{output}}", "en", 0.5)
    expect(box(tab.open("evaluators?new=1"), "Output")).to_have_value("")


def test_the_second_of_two_commits_is_warned_and_loses_nothing(visit):
    first, theirs, mine = (f"def evaluate(output):\n    return {score}" for score in (0, 0.5, 1))
    made = evaluators.create("Shared", evaluators.Code(source=first))
    tab = visit(f"evaluators?evaluator={made.evaluator_id}").fill("Output", "Typed").fill("Python code", mine)
    evaluators.commit(made.evaluator_id, evaluators.Code(source=theirs))
    tab.open(f"evaluators?evaluator={made.evaluator_id}").fill("What changed", "Mine")
    tab.click("Commit new version").sees("Someone committed version 2").shot("evaluators-conflict")
    assert evaluators.by_reference("Shared").number == 2
    expect(box(tab.open(f"evaluators?evaluator={made.evaluator_id}"), "Python code")).to_have_value(mine)
    tab.click("Commit new version").sees("Code · v3").click("Run debug").sees("Score: 1")
    assert [(each.spec.source, each.note) for each in evaluators.versions(made.evaluator_id)] == [
        (mine, "Mine"),
        (theirs, ""),
        (first, ""),
    ]
    expect(box(tab, "Output")).to_have_value("Typed")


def test_debug_guesses_in_view_goes_stale_and_never_waits_in_silence(visit, chat_server):
    async def reply(body):
        if "slow" in last_message(body):
            await asyncio.sleep(600)
        return web.json_response({"error": {"message": "Slow down"}}, status=429)

    server = chat_server(reply)
    llm.save_model("Busy", llm.Endpoint(url=server.url, model="judge"))
    for name, cells in (("Answered", {"Expected output": "2", "Bot output": "3"}), ("Bare", {"Expected output": "2"})):
        set_id = sets.create(name)
        for header in cells:
            sets.add_column(set_id, header)
        sets.add_cases(set_id, [sets.NewCase("1 + 1?", "2", cells=cells)])
    tab = visit("evaluators?new=1").fill("Reference", "2").click("Run debug").sees("Too many requests (HTTP 429)")
    tab.fill("Output", "slow").button("Run debug").click()
    tab.sees("Waiting for the judge's model · 0 of 1 scored")
    until(lambda: server.in_flight)
    tab.click("Cancel")
    expect(tab.button("Cancel")).to_have_count(0)
    assert len(server.requests) == 2

    tab.pick("Rules").pick("From a set").choose("Set", "Bare").sees("Choose the column that holds the answers")
    expect(tab.shot("evaluators-no-column").button("Run debug")).to_be_disabled()
    tab.choose("Set", "Answered").sees("Guessed from the column's name: Bot output").click("Run debug").sees("Score: 0")
    tab.choose("Column to use as the output", "Reference").sees("a pass says nothing").sees("Run debug again")
    tab.click("Run debug").sees("Score: 1").fill("Value", "3").sees("Run debug again")
    expect(tab.page.get_by_text("Score: 1")).to_have_count(0)


# The editor alone in place of the home page.
PAIRWISE_PAGE = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import streamlit as st
import assay, pages.home
from pages.evaluators.pairwise import pairwise_editor
from pages.widgets.forms import Form

def page():
    if spec := pairwise_editor(Form("pair"), None):
        st.text(f"{{spec.template}}: {{spec.prompt[:60]}}")

pages.home.page = page
assay.main()
"""


def test_the_pairwise_editor(app, visit, judge):
    set_id = sets.create("Manners")
    sets.add_cases(set_id, [sets.NewCase("Now?", cells={"old output": "Please hold.", "new output": "Never."})])
    app.command = (sys.executable, "-c", PAIRWISE_PAGE)
    tab = visit().sees("overall: Decide")
    tab.fill("Output A", "No.").fill("Output B", "Please wait.").click("Run debug").sees("B is better")
    tab.fill("Output B", "No!").click("Run debug").sees("Tie: the verdict flipped with the order")
    tab.pick("From a set").click("Run debug").sees("B: Never.").sees("A is better")
    tab.shot("evaluators-pairwise").pick("Safer").sees("safety: Decide which of two answers, A and B, is safer")
    tab.fill("Prompt", "{{output_a}}").sees("must show both answers")
    tab.fill("Prompt", "{{output_a}} or {{output_b}}").sees("safety: {{output_a}} or {{output_b}}")
    tab.pick("中文").open().sees("safety: {{output_a}} or {{output_b}}")
    assert len(judge.requests) == 6
