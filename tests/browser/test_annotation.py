import asyncio
import re
import threading

import openpyxl
from playwright.sync_api import expect

from core import annotation, sets, tasks
from core.annotation import results
from core.caller import Caller, acting_as
from tests.core.annotation.workbooks import download
from tests.support.annotations import TWO, answered, completed, said
from tests.support.tasks import chat_agent, numbered, start_task
from tests.support.waiting import until


def row_at(tab, index):
    return int(tab.grid().locator(f'.ag-center-cols-container .ag-row[row-index="{index}"]').get_attribute("row-id"))


def editable(tab, row_id, field):
    cell = tab.cell(row_id, field)
    expect(cell).to_have_class(re.compile("typed|picked"))
    return cell


def type_down(tab, ids, text):
    """Click the first cell, then type and press Enter without a pause, as one does in Excel."""
    editable(tab, ids[0], "my:tags").click()
    typed = {result_id: f"{text} {result_id}" for result_id in ids}
    for each in typed.values():
        tab.page.keyboard.type(each[0])
        tab.page.keyboard.insert_text(each[1:])
        tab.page.keyboard.press("Enter")
    return typed


def test_fifty_quick_edits_by_each_of_two_people_land_on_the_right_rows(finished, annotator):
    task = finished(answered(120))
    ids = results.ids(task.id)
    by_query = [each.id for each in results.page(task.id, sort=("query", False), limit=120)]
    tabs = {"Ann": annotator(task, "Ann"), "小王": annotator(task, "小王", language="zh")}
    typed = {name: {} for name in tabs}

    for name, tab in tabs.items():
        typed[name] |= type_down(tab, ids[:13], f"{name} a")
        tab.grid().locator('.ag-header-cell[col-id="query"]').click()
    for name, tab in tabs.items():
        until(lambda tab=tab: row_at(tab, 2) == by_query[2])
        typed[name] |= type_down(tab, by_query[2:14], f"{name} b")
        tab.page.get_by_role("button", name="Page 2").click()
    for name, tab in tabs.items():
        typed[name] |= type_down(tab, by_query[50:63], f"{name} c")
        tab.page.reload()
    for name, tab in tabs.items():
        typed[name] |= type_down(tab, ids[50:62], f"{name} d")

    for name, tab in tabs.items():
        expect(tab.grid().locator("#saving")).to_be_empty()
        assert said(task, name, "tags") == typed[name]
        expect(tab.cell(ids[61], "my:tags")).to_have_text(f"{name} d {ids[61]}")
        tab.shot(f"results-grid-{name}")


def test_edits_while_the_task_runs(tmp_path, app, chat_server, annotator):
    app.start()
    allowed = threading.Semaphore(8)

    async def reply(body):
        while not allowed.acquire(blocking=False):
            await asyncio.sleep(0.02)
        return "fine"

    task = tasks.get(start_task(tmp_path, numbered(70), variants=[chat_agent(chat_server(reply))], concurrency=1))
    until(lambda: results.count(task.id) == 8)
    tab = annotator(task, "Ann")
    first = results.ids(task.id)[0]
    editable(tab, first, "my:note").click()
    tab.page.keyboard.type("begun before ")
    allowed.release(50)
    tab.sees("Select all 58")
    tab.page.keyboard.type("and ended after\n")
    allowed.release(6)
    ids = results.ids(task.id)[:50]
    expect(tab.cell(ids[9], "query")).to_be_attached()
    typed = type_down(tab, ids, "running")
    allowed.release(6)
    tab.sees("Select all 70")
    expect(tab.grid().locator("#saving")).to_be_empty()
    assert said(task, "Ann", "tags") == typed
    assert said(task, "Ann", "note") == {first: "begun before and ended after"}


def test_no_way_of_editing_or_leaving_loses_an_edit(finished, annotator, app):
    task = finished(answered(8))
    ids = results.ids(task.id)
    tab = annotator(task, "Ann", "&f_annotation=unannotated")
    keyboard, browser = tab.page.keyboard, tab.context.new_cdp_session(tab.page)

    editable(tab, ids[0], "my:verdict").click()
    keyboard.press("Escape")
    keyboard.press("Escape")
    keyboard.type("pff")
    until(lambda: said(task, "Ann", "verdict") == dict(zip(ids, ["pass", "fail", "fail"], strict=False)))

    tab.sees("Pass rate (Corrected by people): “current” 50.0% (4 of 8")

    def compose(pinyin, text):
        for length in range(1, len(pinyin) + 1):
            browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "n", "windowsVirtualKeyCode": 229})
            browser.send("Input.imeSetComposition", {"text": pinyin[:length], "selectionStart": 0, "selectionEnd": 0})
        browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
        browser.send("Input.insertText", {"text": text})

    tab.cell(ids[0], "my:note").click()
    compose("nihao", "你好")
    compose("ma", "吗")
    keyboard.press("Enter")
    keyboard.press("Enter")
    expect(tab.grid().locator(".ag-large-text textarea")).to_be_focused()
    compose("taichang", "太长")
    compose("le", "了")
    tab.cell(ids[2], "query").click()
    tab.cell(ids[2], "my:tags").click()
    keyboard.type("dropped")
    keyboard.press("Escape")
    keyboard.type("kept")
    keyboard.press("Tab")
    keyboard.type("by tab")
    tab.cell(ids[3], "my:note").click()
    notes = dict(zip(ids, ["你好吗", "太长了", "by tab"], strict=False))
    until(lambda: said(task, "Ann", "note") == notes)
    assert said(task, "Ann", "tags") == {ids[2]: "kept"}

    tab.idle()
    app.stop()
    keyboard.type("while the server was away\n")
    app.start()
    notes[ids[3]] = "while the server was away"
    until(lambda: said(task, "Ann", "note") == notes)

    editable(tab.idle(), ids[6], "my:note").click()
    keyboard.type("then left")
    tab.page.get_by_role("link", name="Agents").click()
    until(lambda: said(task, "Ann", "note") == notes | {ids[6]: "then left"})


def test_an_edit_that_never_left_its_grid_is_saved_from_the_next_page(finished, annotator):
    task = finished(answered(2))
    tab, first = annotator(task, "Ann"), results.ids(task.id)[0]
    editable(tab, first, "my:note").click()
    # The grid's messages get no further, as when the page is left at the very moment of an edit.
    tab.page.evaluate("addEventListener('message', (message) => message.stopImmediatePropagation(), true)")
    tab.page.keyboard.type("late\n")
    assert said(task, "Ann", "note") == {}
    tab.page.get_by_role("link", name="Agents").click()
    until(lambda: said(task, "Ann", "note") == {first: "late"})
    until(lambda: tab.page.evaluate(f"sessionStorage['grid:results:{task.id}']") == "[]")


def test_one_case_at_a_time_and_blind_pairs_with_hostile_outputs(finished, annotator, configure):
    configure(ASSAY_MAX_CELL_CHARACTERS=200_000)
    hostile = (
        '=1+1 <img src="http://127.0.0.1:9/a.png"> ![x](http://127.0.0.1:9/b.png) $1 $2 :red[x] \x07\x1b ::JSCODE::'
    )
    cases = [case | {"new": f"The answer is {case['query']}", "topic": hostile} for case in answered(4)]
    cases[0] |= {"query": hostile, "output": hostile + "长" * 100_000}
    task = finished(cases, variants=TWO)
    ids = results.ids(task.id, results.ResultFilter(variant=0))
    with acting_as(Caller("<b>Bo</b>")):
        annotation.annotate(task.id, ids[:1], {"note": hostile, "tags": "![t](http://127.0.0.1:9/c.png)"})
    tab = annotator(task, "Ann", "&f_variant=0")
    expect(tab.cell(ids[0], "output")).to_contain_text(hostile[:90])
    tab.cell(ids[0], "place").click()
    tab.sees("1 / 4").sees(hostile[:90]).shot("results-case-hostile")
    tab.page.get_by_text("Formatted", exact=True).click()
    tab.idle().page.keyboard.press("f")
    tab.sees("2 / 4").idle()
    tab.page.get_by_role("textbox", name="Corrected answer").fill("better")
    tab.page.get_by_role("button", name="Pass").last.click()
    tab.sees("3 / 4").idle().page.keyboard.press("ArrowLeft")
    tab.sees("2 / 4").idle().shot("results-case")
    expect(tab.page.get_by_role("textbox", name="Corrected answer")).to_have_value("better")
    assert said(task, "Ann", "verdict") == {ids[0]: "fail", ids[1]: "pass"}
    tab.click("Add to a set…").fill("Name", "hard cases").click("Add to the draft").sees("1 case added")
    assert [case.reference for case in sets.cases(sets.named("hard cases").id).cases] == ["better"]
    tab.click("Withdraw my annotation")
    until(lambda: said(task, "Ann", "verdict") == {ids[0]: "fail"})

    tab.page.get_by_text("Which is better?").click()
    for number in (1, 2, 3):
        tab.sees(f"{number} / 4").idle()
        left = tab.page.locator(".st-key-results .assay-reading").nth(2).inner_text()
        tab.page.keyboard.press("a" if "The answer" in left else "b")
    tab.sees("3 of 4 annotated").shot("results-compare")
    assert annotation.chosen(task.id) == {(0, 1): annotation.Chosen(3, 0, 0)}


def test_bulk_changes_splitting_uploading_and_offered_labels(finished, annotator, tmp_path):
    task = finished(answered(6))
    later = completed(tasks.run_again(task.id))
    ids, path = results.ids(task.id), download(task, tmp_path / "results.xlsx")
    tab = annotator(task, "Ann")
    for result_id in ids[:2]:
        tab.grid().locator(f'.ag-row[row-id="{result_id}"] .ag-selection-checkbox').first.click()
    tab.sees("2 selected").idle().click("Pass", tab.page.locator(".st-key-results"))
    until(lambda: said(task, "Ann", "verdict") == dict.fromkeys(ids[:2], "pass"))
    tab.idle().page.get_by_text("Select all 6").click()
    tab.sees("6 selected").click("Split among people…").fill("Names, with commas between", "Ann，Bo").click("Split")
    tab.sees("Team").click("Team").sees("Ann: 1 / 3").shot("results-team").page.keyboard.press("Escape")
    tab.click("More filters").sees("Its outcome").shot("results-filters").choose("Its outcome", "Fail")
    tab.sees("Select all 2").page.keyboard.press("Escape")
    tab.click("Clear filters").sees("Select all 6")

    book = openpyxl.load_workbook(path)
    for row, verdict in ((2, "Fail"), (5, "Fail"), (6, "maybe")):
        book.active.cell(row, 2, verdict)
    book.save(path)
    tab.click("Upload").upload(path).sees("Changes: 1. Conflicts: 1. Can't be used: 1.").shot("results-upload")
    tab.click("Apply 1 change").sees("1 result changed.")
    assert said(task, "Ann", "verdict") == {ids[0]: "pass", ids[1]: "pass", ids[3]: "fail"}

    tab.open(f"reports?task={later.id}&tab=results").click("See the labels").shot("results-offers")
    tab.click("Use the labels of 3 results").sees("3 results changed.")
    assert list(said(later, "Ann", "verdict").values()) == ["pass", "pass", "fail"]


def test_a_stray_click_or_a_quick_key_changes_nothing_that_was_not_meant(finished, annotator):
    task = finished(answered(6))
    ids = results.ids(task.id)
    tab = annotator(task, "Ann")
    editable(tab, ids[0], "my:verdict").click()
    tab.cell(ids[4], "query").click()
    tab.cell(ids[1], "my:verdict").click()
    tab.page.keyboard.press("f")
    until(lambda: said(task, "Ann", "verdict"))
    assert said(task, "Ann", "verdict") == {ids[1]: "fail"}

    tab.idle().cell(ids[2], "place").click()
    tab.sees("3 / 6").idle().page.keyboard.type("fp")
    tab.sees("did nothing").sees("4 / 6").shot("results-early-key").idle()
    assert said(task, "Ann", "verdict") == {ids[1]: "fail", ids[2]: "fail"}
    tab.page.keyboard.press("p")
    tab.sees("5 / 6")
    assert said(task, "Ann", "verdict") == {ids[1]: "fail", ids[2]: "fail", ids[3]: "pass"}


def test_a_click_on_a_tab_saves_the_open_cell_and_opens_the_tab(finished, annotator):
    task = finished(answered(4))
    tab = annotator(task, "小王", language="zh")
    for result_id in results.ids(task.id):
        editable(tab.idle(), result_id, "my:note").click()
        tab.page.keyboard.type("late")
        tab.page.get_by_role("tab").first.click()
        until(lambda result_id=result_id: result_id in said(task, "小王", "note"))
        tab.idle().sees("通过率")
        expect(tab.page).to_have_url(re.compile("tab=overview"))
        tab.page.get_by_role("tab", name="结果").click()
    tab.open(f"reports?task={task.id}&tab=results&f_annotation=unannotated").shot("results-empty-zh")
    assert "No Rows" not in tab.grid().locator("body").inner_text()


def test_no_key_that_ends_an_edit_changes_the_next_cell(finished, annotator):
    task = finished(answered(8))
    ids = results.ids(task.id)
    before = {"verdict": "pass", "tags": "old", "note": "old"}
    with acting_as(Caller("Ann")):
        annotation.annotate(task.id, ids, before)
    tab = annotator(task, "Ann")
    wanted = {field: dict.fromkeys(ids, value) for field, value in before.items()}
    ways = [("tags", "Enter"), ("tags", "Tab"), ("tags", "Shift+Enter"), ("note", "Enter"), ("note", "Shift+Tab")]
    for result_id, (field, key) in zip(ids[1:], ways, strict=False):
        editable(tab, result_id, f"my:{field}").dblclick()
        tab.page.keyboard.press("ControlOrMeta+a")
        tab.page.keyboard.type("new")
        tab.page.keyboard.press(key)
        tab.idle().page.get_by_role("heading").first.click()
        wanted[field][result_id] = "new"
        until(lambda field=field, result_id=result_id: said(task, "Ann", field)[result_id] == "new")
    editable(tab, ids[0], "my:tags").click()
    for key in ("Enter", "Enter", "F2", "Escape", "ArrowDown"):
        tab.page.keyboard.press(key)
        tab.idle()
    tab.page.get_by_role("heading").first.click()
    expect(tab.idle().grid().locator("#saving")).to_be_empty()
    assert {field: said(task, "Ann", field) for field in before} == wanted
