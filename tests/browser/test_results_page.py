"""The Results tab keeps what was typed, gives each key to the result in view, and shows enough to work in."""

import re
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from core import annotation
from core.annotation import results
from core.caller import Caller, acting_as
from core.store import database
from tests.browser.test_drafts import KEPT, reload
from tests.support.annotations import TWO, answered, said
from tests.support.waiting import until

#: Keeps the last request that the page sent, and gives a way to send it again.
TAP = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (frame) {
    const copy = frame.slice();
    if (new TextDecoder().decode(copy).includes("result=")) window.lastRequest = () => send.call(this, copy);
    send.call(this, frame);
  };
}"""


def box(tab, label):
    return tab.page.get_by_role("textbox", name=label, exact=True)


def test_the_reading_view_keeps_what_one_person_typed_for_one_result(finished, annotator, app):
    task = finished(answered(5))
    ids = results.ids(task.id)
    tab = annotator(task, "lee", "&view=case")
    box(tab, "Tags").fill("slow，rude")
    tab.page.keyboard.press("Escape")
    until(lambda: said(task, "lee", "tags") == {ids[0]: "slow, rude"})
    tab.idle().page.keyboard.press("p")
    box(tab.sees("2 / 5").idle(), "Tags").fill("wrong")
    tab.page.locator(f".st-key-key-F-{ids[1]} button:visible").click()
    tab.sees("3 / 5").idle().click("rude")
    expect(box(tab, "Tags")).to_have_value("rude")
    assert said(task, "lee", "tags") == {ids[0]: "slow, rude", ids[1]: "wrong", ids[2]: "rude"}

    box(tab, "Annotation note").fill("before Back")
    tab.page.go_back()
    expect(box(tab.sees("2 / 5").idle(), "Annotation note")).to_have_value("")
    tab.page.go_forward()
    expect(box(tab.sees("3 / 5").idle(), "Annotation note")).to_have_value("before Back")

    box(tab, "Annotation note").fill("before the restart")
    tab.page.wait_for_function("window.assayForms.size === 0")
    app.stop()
    app.start()
    reload(tab)
    expect(box(tab.sees(KEPT).shot("results-kept"), "Annotation note")).to_have_value("before the restart")
    tab.pick("中文").shot("results-kept-zh").pick("EN")
    for name, new, note in (("lee", "Bo", ""), ("Bo", "LEE", "before the restart")):
        if not box(tab, "Your name").is_visible():
            tab.click(name)
        tab.fill("Your name", new).click("Change name")
        expect(box(tab, "Annotation note")).to_have_value(note)
    tab.page.keyboard.press("Escape")
    assert said(task, "lee", "note").get(ids[2]) != "before the restart"
    tab.click("Save the draft")
    expect(tab.page.get_by_text(KEPT)).to_have_count(0)
    assert (said(task, "lee", "note"), said(task, "Bo", "note")) == ({ids[2]: "before the restart"}, {})

    # A verdict saves what the boxes hold, which must not be older than what another tab saved.
    with acting_as(Caller("Lee")):
        annotation.annotate(task.id, ids[2:3], {"note": "from elsewhere"})
    for typed in ("7", ""):
        tab.page.get_by_role("textbox", name="Corrected score").fill(typed)
        tab.page.keyboard.press("Escape")
        expect(tab.idle().page.get_by_text("Not saved")).to_have_count(len(typed))
    tab.page.keyboard.press("f")
    tab.sees("4 / 5")
    assert said(task, "lee", "note") == {ids[2]: "from elsewhere"}


def test_a_key_moves_on_whatever_request_follows_it(finished, annotator):
    task = finished(answered(5))
    ids = results.ids(task.id)
    tab = annotator(task, "Ann", "&view=case")
    tab.page.evaluate(TAP)

    # A request that names the result before arrives after the move.
    tab.pick("Plain text").page.evaluate("() => { window.late = window.lastRequest; }")
    tab.page.keyboard.press("p")
    tab.sees("2 / 5").idle().page.evaluate("late()")
    tab.idle().page.keyboard.press("f")
    until(lambda: len(said(task, "Ann", "verdict")) == 2 or said(task, "Ann", "verdict")[ids[0]] == "fail")
    assert said(task, "Ann", "verdict") == {ids[0]: "pass", ids[1]: "fail"}

    # Another request stops the key's run while that waits for the database.
    tab.sees("3 / 5").idle()
    with closing(sqlite3.connect(database.url().database, timeout=60)) as busy:
        busy.execute("BEGIN IMMEDIATE")
        tab.page.keyboard.press("p")
        expect(tab.page.locator('[data-test-script-state="running"]')).to_be_attached()
        tab.page.wait_for_timeout(1000)
        tab.page.get_by_role("radio", name="Formatted").click()
        tab.page.wait_for_timeout(1000)
    tab.sees("4 / 5").idle().page.keyboard.press("f")
    tab.sees("5 / 5")
    assert said(task, "Ann", "verdict") == dict(zip(ids, ["pass", "fail", "pass", "fail"], strict=False))
    tab.idle().page.go_back()
    tab.sees("4 / 5")


def assert_in_view(tab, task, fields):
    for result_id in (ids := results.ids(task.id))[0], ids[9]:
        for field in fields:
            expect(tab.cell(result_id, field)).to_be_in_viewport(ratio=0.98)
    frame = tab.page.locator('iframe[title*="agGrid"]:visible')
    expect(frame).to_be_in_viewport(ratio=1)
    assert frame.evaluate("(frame) => frame.closest('[data-testid=stMain]').scrollTop") == 0


def test_ten_rows_are_in_view_and_each_task_has_its_own_filters(finished, annotator, visit):
    rules = [{"name": name, "rules": [{"op": "equals"}]} for name in ("Correctness", "回答完整", "tone")]
    cases = [case | {"new": "答案很长，" * 30} for case in answered(60)]
    wide = finished(cases, name="Support bot, new prompt against old", variants=TWO, evaluators=rules)
    narrow = finished(cases, name="Other", evaluators=rules[:2])
    fields = ["output", "machine", "my:verdict", "verdict", "score:0", "score:1"]

    tab = visit(f"reports?task={wide.id}&tab=results", "zh")
    assert_in_view(tab.shot("results-unnamed-zh"), wide, [*fields, "score:2"])
    assert_in_view(tab.pick("EN").shot("results-unnamed"), wide, [*fields, "score:2"])
    tab = annotator(wide, "Ann", "&f_agent_error=0")
    tab.page.get_by_text("Select all 120").click()
    assert_in_view(tab.idle().shot("results-wide"), wide, [*fields, "score:2"])
    assert_in_view(tab.pick("中文").shot("results-wide-zh"), wide, [*fields, "score:2"])

    tab.pick("EN").choose("Verdict", "Fail").page.get_by_role("button", name="Page 2").click()
    tab.sees("51–80 of 80").page.get_by_test_id("stTopNavLink").filter(has_text="Reports").click()
    tab.idle().page.locator(f".st-key-report-{narrow.id} button").click()
    tab.idle().page.get_by_role("tab", name="Results").click()
    assert_in_view(tab.sees("1–50 of 60").shot("results-narrow"), narrow, fields)
    expect(tab.page).not_to_have_url(re.compile("f_|page="))
    expect(tab.page.get_by_role("checkbox", name="Select all")).not_to_be_checked()
    assert_in_view(tab.pick("中文").shot("results-narrow-zh"), narrow, fields)
