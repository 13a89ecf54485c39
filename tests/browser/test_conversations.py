"""Reading conversations as timelines, and giving each one verdict."""

import json

from playwright.sync_api import expect

from core import sets
from core.annotation import results
from tests.support import scenarios
from tests.support.annotations import TWO, said
from tests.support.conversations import CALLS, EXACT, cancellations, recorded
from tests.support.waiting import until

MARKUP = "<b>hi</b> **there** <img src=x>"


def test_a_scripted_conversation_gets_one_verdict_and_a_new_expectation(finished, annotator, serve):
    shop = scenarios.Shop(serve)
    cases = cancellations(3)
    cases[1]["reference"] = "Shall I cancel order 7?"
    task = finished(cases, variants=[shop.agent("old"), shop.agent("new")], evaluators=[CALLS, EXACT])
    first, rival, *_ = runs = results.turn_ids(task.id, results.ids(task.id))
    tab = annotator(task, "Ann").sees("Select all 6")
    expect(tab.cell(first[-1], "query")).to_have_text("hello → cancel → yes")
    tab.shot("conversations-grid")
    tab.cell(first[-1], "place").get_by_text("1").click()

    tab.sees("Your verdict on the whole conversation").sees("1 / 6").shot("conversation")
    expect(tab.page.locator(".assay-timeline .user")).to_have_count(3)
    expect(tab.page.get_by_text("Machine: Unscored")).to_have_count(0)
    tab.page.get_by_text("Tool calls (1): cancel_order").first.click()
    tab.sees("refund of 30 booked").sees("First difference: step 2, argument")
    tab.page.get_by_text("State", exact=True).first.click()
    tab.sees('"order": "cancelled"').shot("conversation-end")
    tab.page.keyboard.press("p")
    tab.sees("2 / 6").sees("“old” 33.3% (1 of 3")
    assert said(task, "Ann", "verdict") == dict.fromkeys(first, "pass")
    tab.page.go_back()
    tab.sees("1 / 6").idle().page.keyboard.press("f")
    tab.sees("2 / 6").idle()
    assert said(task, "Ann", "verdict") == {first[-1]: "fail"}

    tab.click("Use this run as the expectation").sees("The cell is that of turn 3.").shot("expectation")
    set_id, (column,) = task.plan.sets[0].set_id, task.plan.sets[0].columns
    sets.edit_case(set_id, sets.cases(set_id).cases[2].case_id, {column.id: "typed meanwhile"})
    tab.click("Write to the draft").sees("typed meanwhile").sees("has changed in the draft since")
    tab.click("Write to the draft").sees("Written to the draft")
    assert json.loads(sets.cases(set_id).cases[2].text(column.id))[1]["arguments"] == {"id": 7}

    tab.fill("Annotation note", "whole").click("Pass").sees("3 / 6").click("Previous case")
    assert said(task, "Ann", "note") == {rival[-1]: "whole"}
    tab.click("Withdraw my annotation")
    assert said(task, "Ann", "verdict") == {first[-1]: "fail"}

    tab.pick("Grid").pick("By turn").sees("Select all 18").shot("turns-grid")
    expect(tab.cell(first[0], "machine")).to_have_text("–")
    tab.page.reload()
    tab.sees("Select all 18").idle().pick("By conversation").page.get_by_text("Select all 6").click()
    tab.idle().click("Pass").sees("Annotate 6 conversations").click("Save").sees("6 conversations changed.")
    assert said(task, "Ann", "verdict") == {each: "pass" for run in runs for each in run}
    annotator(task, "小王", "&view=case", "zh").sees("你对整段会话的判定").shot("conversation-zh")


def test_where_rates_count_turns_each_has_its_own_verdict(finished, annotator):
    task = finished(recorded(a="ok " * 7 + "bad/" + "ok " * 8, b="ok bad"), variants=TWO)
    turns, _, following, _ = results.turn_ids(task.id, results.ids(task.id))
    tab = annotator(task, "Ann", f"&view=case&f_variant=0&result={turns[-1]}").sees("Your verdict on turn 8")
    expect(tab.page.locator(".st-key-side-own")).to_be_in_viewport()
    tab.shot("turn").page.keyboard.press("f")
    tab.sees("Your verdict on turn 1").idle()
    tab.pick("Grid").pick("By conversation").sees("Select all 2").shot("turn-unit-grid")
    expect(tab.cell(turns[-1], "score:0")).to_have_text("7/8 ✗")
    tab.cell(following[-1], "place").get_by_text("2").click()
    tab.sees("Your verdict on turn 1").sees("2 / 2").idle().page.keyboard.press("p")
    tab.sees("Your verdict on turn 2")
    assert said(task, "Ann", "verdict") == {turns[-1]: "fail", following[0]: "pass"}


def test_a_scenario_shows_its_brief_its_ending_and_whose_mistake_it_was(finished, annotator, serve, chat_server):
    shop = scenarios.Shop(serve)
    player = chat_server(lambda body: "no JSON" if "Cy:" in str(body) else scenarios.play(body))
    briefs = [f"Ann: {MARKUP} | cancel | bye", "小王：你好 | cancel | yes", "Cy: hello"]
    cases = [{"query": brief, "reference": "Order 7 ends cancelled."} for brief in briefs]
    keys = {"user": scenarios.user(player, check=True), "evaluators": [scenarios.CANCELLED]}
    task = finished(cases, variants=[shop.agent("old"), shop.agent("new")], **keys)
    tab = annotator(task, "Ann").sees("Select all 6").shot("scenarios-grid")
    tab.click("More filters").choose("User check", "Flagged").shot("scenarios-filters").sees("Select all 2")
    tab.page.keyboard.press("Escape")
    tab.pick("One at a time").sees("Right outcome").sees("Order 7 ends cancelled.").shot("scenario")
    expect(tab.page.locator(".assay-timeline .agent .said").first).to_have_text(f"You said: {MARKUP}")
    expect(tab.page.locator(".assay-timeline .flagged mark").first).to_have_text("bye")
    tab.sees("How it ended: The user finished").sees("made a mistake in turn 3: Left early")
    expect(tab.page.get_by_role("textbox", name="Corrected answer")).to_have_count(0)
    tab.page.keyboard.press("p")
    until(lambda: said(task, "Ann", "verdict") == {results.ids(task.id)[0]: "pass"})
    tab.sees("2 / 2").idle().page.get_by_text("How it ended").first.scroll_into_view_if_needed()
    tab.shot("scenario-end").click("Clear filters").pick("Which is better?").sees("1 / 2").shot("scenario-pair")
    expect(tab.page.locator(".assay-timeline .user")).to_have_count(6)

    tab = annotator(task, "小王", "&view=case&f_fault=any", "zh")
    tab.sees("这不是智能体的问题").shot("scenario-fault-zh")
