from playwright.sync_api import expect

from core import people, sets
from core.sets import NewCase
from tests.browser.test_sign_in import inside, sign_in
from tests.support.browser import Tab
from tests.support.spreadsheets import rows
from tests.support.waiting import until

CLIPBOARD = ["clipboard-read", "clipboard-write"]


def filled(name, count):
    set_id = sets.create(name)
    sets.add_cases(set_id, [NewCase(f"Question {n}", "old", cells={"topic": "t"}) for n in range(1, count + 1)])
    return set_id


def paste(tab, target, text):
    tab.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    target.click()
    tab.page.keyboard.press("ControlOrMeta+v")


def texts(set_id):
    return [row[2:4] for row in rows(set_id)]


def test_a_pasted_block_fills_cells_and_nothing_is_skipped_in_silence(visit):
    short, long, empty = filled("Short", 3), filled("Long", 51), sets.create("Empty")
    tab = visit(f"sets?set={short}", permissions=CLIPBOARD)
    paste(tab, tab.cell(2, "query"), '"Hi" he said\t"two\r\n""lines"""\r\n问题\t\r\nnew\t007\r\n"quoted"\tlast\r\n')
    wanted = [("Question 1", "old"), ('"Hi" he said', 'two\n"lines"'), ("问题", None), ("new", "007")]
    expect(tab.cell(5, "reference")).to_have_text("last")
    assert texts(short) == [*wanted, ('"quoted"', "last")]

    paste(tab, tab.cell(1, "reference"), '"one\ncell"\r\n')
    tab.page.keyboard.type("!\n")
    until(lambda: texts(short)[:2] == [("Question 1", "one\ncell!"), wanted[1]])

    paste(tab, tab.cell(5, "c1"), "a\tbeyond\nno query\n")
    tab.sees("outside the columns you can edit").sees("beyond").sees("couldn't be added: 1. query is required")
    assert [row[4] for row in rows(short)[4:]] == [{"topic": "a"}]

    tab.shot("grid-paste-refused").open(f"sets?set={short}&tab=columns")
    paste(tab, tab.cell("c1", "header"), "subject\tWhat about\nextra\trow\n")
    tab.sees("Rows can't be added here")
    assert [(each.header, each.description) for each in sets.get(short).columns] == [("subject", "What about")]

    tab.open(f"sets?set={long}")
    paste(tab, tab.cell(1, "reference"), "".join(f"r{n}\n" for n in range(1, 52)))
    tab.sees("past the end of this page: 1").sees("r51")
    assert [reference for _, reference in texts(long)] == [*(f"r{n}" for n in range(1, 51)), "old"]

    tab.open(f"sets?set={empty}")
    expect(tab.grid().locator('.ag-header-cell[col-id="query"]')).to_be_visible()
    paste(tab, tab.grid().locator(".ag-root-wrapper"), "a\tb\nc\td")
    until(lambda: texts(empty) == [("a", "b"), ("c", "d")])


def test_ten_rows_show_in_the_font_of_the_page_and_commit_takes_the_last_edit(visit):
    set_id = filled("FAQ", 30)
    sets.commit(set_id, "")
    tab = visit(f"sets?set={set_id}")
    expect(tab.cell(10, "query")).to_be_visible()
    tab.shot("grid-ten-rows")
    tenth, frame = tab.cell(10, "query").bounding_box(), tab.page.locator("iframe:visible").bounding_box()
    assert tenth["y"] + tenth["height"] <= min(768, frame["y"] + frame["height"])
    expect(tab.cell(1, "session_id")).to_have_count(0)
    font = "(element) => getComputedStyle(element).fontFamily"
    assert tab.cell(1, "query").evaluate(font) == tab.page.get_by_test_id("stApp").evaluate(font)
    until(lambda: tab.cell(1, "query").evaluate("() => [...document.fonts].some((face) => face.status === 'loaded')"))

    # The longest press outlasts the edit's run, which draws the button anew.
    for number, press_ms in enumerate((0, 80, 2500), 2):
        tab.cell(number, "reference").click()
        tab.page.keyboard.type(f"typed {number}")
        tab.button("Commit version").click(delay=press_ms)
        tab.sees("0 added, 1 changed").click("Commit").sees(f"30 cases · v{number}")
        assert rows(set_id, number)[number - 1][3] == f"typed {number}"


def test_an_edit_that_waits_while_a_sign_in_expires_stays_its_own_persons(browser, app, configure):
    configure(ASSAY_PASSWORD="team words")
    set_id = filled("FAQ", 2)
    tab = Tab(browser, app.start())

    def enter(name):
        tab.page.goto(f"{app.url}/sign-in")
        return inside(sign_in(tab, name, "team words"))

    enter("Ann").open(f"sets?set={set_id}").cell(1, "reference").click()
    tab.page.keyboard.type("Ann's")
    people.sign_out(next(each["value"] for each in tab.context.cookies() if each["name"] == "assay_session"))
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator("#password")).to_be_visible()

    enter("Bo").open(f"sets?set={set_id}").cell(2, "reference").click()
    tab.page.keyboard.type("Bo's\n")
    until(lambda: texts(set_id)[1][1] == "Bo's")
    expect(tab.cell(1, "reference")).to_have_text("old")
    assert texts(set_id)[0][1] == "old"

    enter("Ann")
    until(lambda: texts(set_id)[0][1] == "Ann's")
    tab.context.close()
