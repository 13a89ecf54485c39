from openpyxl import load_workbook
from playwright.sync_api import expect

from core import sets
from core.sets import NewCase
from tests.support.spreadsheets import rows, workbook, written
from tests.support.waiting import until


def type_into(tab, case_id, field, text):
    tab.cell(case_id, field).dblclick()
    tab.page.keyboard.press("ControlOrMeta+a")
    tab.page.keyboard.type(text)
    tab.page.keyboard.press("Enter")


def select(tab, row_id):
    tab.grid().locator(f'.ag-row[row-id="{row_id}"] input[type="checkbox"]').check()
    tab.idle()


def test_files_are_previewed_mended_and_imported(visit, tmp_path):
    first = workbook(
        tmp_path / "售后.xlsx",
        退款=[["售后问题集"], ["会话ID", "问题", "回答", "类别"],
              ["s1", "能退吗", "能", "退款"], ["s1", "运费呢", "我们付"],
              [None, None, "没有问题"], [None, "几点上班", "九点"], [None, "几点上班？", "九点"], [None, "不要这行"]],
    )  # fmt: skip
    second = written(tmp_path / "more.csv", "session_id,query\ns1,![x](http://127.0.0.1:1/x.png) $1 $2\n")
    tab = visit("sets", language="zh").shot("sets-empty-zh")
    tab.upload(first, second).sees("第 5 行：问题不能为空").sees("列是正确答案吗").shot("sets-preview-zh")
    assert "问题不能为空" in tab.download("全部错误").read_text(encoding="utf-8-sig")
    tab.sees("s1 → s1-2").page.get_by_text("s1 → s1-2").click()
    tab.sees("导入 6 行有效数据").choose("参考答案", "回答")
    expect(tab.cell(3, "reference")).to_have_text("能")
    select(tab, 8)
    tab.shot("sets-preview-rows-zh").click("排除所选行").sees("导入 5 行有效数据")
    tab.page.get_by_text("1 条疑似重复").click()
    tab.click("排除重复项").click("导入 4 行有效数据").sees("4 条用例").shot("sets-cases-zh")
    assert [row[:4] for row in rows(sets.named("售后").id)] == [
        ("s1", 1, "能退吗", "能"),
        ("s1", 2, "运费呢", "我们付"),
        (None, None, "几点上班", "九点"),
        ("s1-2", 1, "![x](http://127.0.0.1:1/x.png) $1 $2", None),
    ]

    export = tab.click("下载").download("Excel")
    book = load_workbook(export)
    assert (export.name, book.active["C2"].value) == ("售后.xlsx", "问题")
    book.active["C3"] = "可以退吗"
    book.save(export)
    tab.page.keyboard.press("Escape")
    tab.click("导入文件").sees("单个文件不超过").upload(export).sees("文件将替换整个草稿").shot("sets-overwrite-zh")
    tab.click("导入 4 条用例").sees("4 条用例 · v2")
    tab.open("sets?set=1&tab=versions").sees("新增 0 条，修改 1 条，删除 0 条").shot("sets-versions-zh")

    large = written(tmp_path / "large.csv", "query\n" + "\n".join(map(str, range(sets.INLINE_ROWS + 1))))
    tab.open("sets").click("导入文件").sees("单个文件不超过").upload(large).click("导入 5,001 条用例")
    tab.sees("5,001 条用例 · v1").open("sets")
    select(tab, 2)
    tab.shot("sets-list-zh").click("删除所选").sees("5,001 条用例、1 个版本").click("删除").sees("共 1 条")
    tab.cell(1, "name").click()
    tab.sees("4 条用例 · v2")
    tab.click("更多").page.get_by_role("menuitem", name="复制").click()
    tab.sees("副本包含").click("复制").sees("4 条用例 · 尚无版本")
    tab.click("更多").page.get_by_role("menuitem", name="重命名").click()
    tab.fill("名称", "售后").click("保存").sees("已有名为").fill("名称", "副本").click("保存")
    until(lambda: sets.named("副本"))


def test_a_draft_is_edited_committed_restored_and_deleted(visit):
    set_id = sets.create("FAQ", "Refunds and opening hours")
    chat = [NewCase("Can I return it?", "Yes", "s1"), NewCase("Who pays?", "We do", "s1")]
    sets.add_cases(set_id, [*chat, *(NewCase(f"Question {n}", cells={"topic": "hours"}) for n in range(3, 61))])
    sets.commit(set_id, "First")
    tab = visit(f"sets?set={set_id}")

    for case_id in (3, 4, 5):
        type_into(tab, case_id, "c1", f"topic {case_id}")
    until(lambda: [row[4]["topic"] for row in rows(set_id)[2:5]] == ["topic 3", "topic 4", "topic 5"])
    tab.sees("v1, draft changed")
    type_into(tab, 2, "turn", "5")
    tab.sees("needs turn 2 here, not 5").shot("sets-cases-en")
    expect(tab.cell(2, "turn")).to_have_text("2")
    tab.click("Dismiss")
    assert [row[4]["topic"] for row in rows(set_id)[2:7]] == ["topic 3", "topic 4", "topic 5", "hours", "hours"]

    tab.cell(2, "open").click()
    tab.sees("This case").fill("Reference", "Mine\nin two lines").shot("sets-case-en")
    sets.edit_case(set_id, 2, {"reference": "Theirs"})
    tab.click("Save").sees("Someone else changed this cell to “Theirs” first").click("Save")
    expect(tab.cell(2, "reference")).to_contain_text("Mine")

    tab.click("Add cases").fill("Query", "And after that?").fill("Session", "s1").click("Another case")
    expect(tab.page.get_by_role("textbox", name="Query")).to_have_count(2)
    tab.fill("Query", "A lone one").shot("sets-add-en").click("Save").sees("62 cases")
    assert [row[:3] for row in rows(set_id)[-2:]] == [("s1", 3, "And after that?"), (None, None, "A lone one")]

    select(tab, 1)
    tab.click("Delete selected (1)").click("Delete").sees("Turn 1 is not the last of conversation “s1”").click("Cancel")
    tab.fill("Search", "lone").sees("1–1 of 1")
    select(tab, 62)
    tab.click("Delete selected (1)").click("Delete").sees("61 cases")

    tab.page.get_by_role("tab", name="Columns").click()
    tab.click("Add a column").fill("Header", "owner").click("Save")
    expect(tab.cell("c2", "header")).to_have_text("owner")
    type_into(tab, "c1", "header", "subject")
    until(lambda: sets.get(set_id).columns[0].header == "subject")
    tab.shot("sets-columns-en").click("Commit version").sees("1 added, 4 changed, 0 removed")
    tab.fill("Note", "Mended").click("Commit").sees("61 cases · v2")

    tab.page.get_by_role("tab", name="Versions").click()
    tab.sees("Column “topic” renamed “subject”").shot("sets-versions-en")
    tab.page.get_by_role("combobox", name="Version", exact=True).click()
    tab.page.get_by_role("option", name="v1").click()
    tab.idle().click("Restore into the draft").sees("Restore v1?").click("Restore").sees("60 cases")
    assert rows(set_id) == rows(set_id, 1)

    tab.click("More").page.get_by_role("menuitem", name="Delete").click()
    tab.sees("60 cases and 2 versions").click("Delete").sees("Start from a spreadsheet")
    assert sets.listed() == []


def test_the_preview_offers_the_encoding_and_points_out_stray_rows(visit, tmp_path):
    lines = "".join(f"Where is order {number}?,It has been sent,London\n" for number in range(40))
    path = written(tmp_path / "orders.csv", f"问题,答案,city\n{lines}Which shop?,杭州,\n平均分,4.5,\n", "gbk")
    tab = visit("sets").upload(path).sees("GB18030 would give “问题”").shot("sets-encoding-en")
    tab.choose("Encoding", "UTF-8").sees("This isn't UTF-8 text")
    tab.choose("Encoding", "GB18030").sees("row 43 (“平均分”)").shot("sets-stray-rows-en")
    tab.click("Drop this row").click("Import 41 cases").sees("41 cases · v1")
    assert rows(sets.named("orders").id)[-1][2:4] == ("Which shop?", "杭州")


def test_a_search_or_a_page_stays_with_its_own_list(visit):
    bikes, cars = sets.create("Bikes"), sets.create("Cars")
    for set_id in (bikes, cars):
        sets.add_cases(set_id, [NewCase(f"Question {n}") for n in range(1, 121)])
    tab = visit("sets").fill("Search", "Bikes").sees("1–1 of 1")
    search = tab.page.get_by_role("textbox", name="Search")
    tab.cell(bikes, "name").click()
    tab.sees("1–50 of 120")
    expect(search).to_have_value("")
    tab.page.go_back()
    expect(tab.sees("1–1 of 1").page.get_by_role("textbox", name="Search")).to_have_value("Bikes")

    tab.open(f"sets?set={bikes}&search=Question&page=3").sees("101–120 of 120")
    tab.page.get_by_role("button", name="Page 2").click()
    tab.sees("51–100 of 120").pick("中文").pick("EN").page.reload()
    tab.sees("51–100 of 120").fill("Search", "Question 7").sees("1–11 of 11")
    assert "page=" not in tab.page.url
    tab.page.go_back()
    tab.sees("51–100 of 120")
    expect(search).to_have_value("Question")
    tab.page.get_by_role("link", name="All sets").click()
    tab.sees("1–2 of 2").cell(cars, "name").click()
    tab.sees("1–50 of 120").fill("Search", "Question 120").sees("1–1 of 1")
    tab.page.get_by_role("link", name="Agents").click()
    tab.sees("New agent").idle()
    expect(search).to_have_value("")
    assert tab.page.url.endswith("/agents")


def test_an_import_makes_the_harmless_choice_and_says_what_it_guessed(visit, tmp_path):
    mine, other = sets.create("Mine"), sets.create("Other")
    sets.add_cases(mine, [NewCase("Both"), NewCase("Only mine")])
    sets.add_cases(other, [NewCase("Both"), NewCase("Only theirs")])
    sets.export_to(other, None, export := tmp_path / "other.csv")
    tab = visit(f"sets?set={mine}&import=1").upload(export).sees("exported from another set")
    expect(tab.page.get_by_role("radio", name="Append to the set")).to_be_checked()
    tab.sees("Import 1 case").shot("sets-append-en").page.get_by_text("Skip the 1 case that the set already").click()
    tab.sees("Added again").sees("Import 2 cases").pick("中文").shot("sets-append-zh").pick("EN").page.reload()
    tab.sees("Upload again: other.csv").shot("sets-file-gone-en")
    tab.upload(export).click("Import 1 case").sees("3 cases · v1")
    assert [row[2] for row in rows(mine)] == ["Both", "Only mine", "Only theirs"]

    tab.click("Import files").sees("Queries in Excel")
    tab.upload(written(tmp_path / "more.csv", "query,reference\n,lost\nOne,1\n")).sees("Row 2: query is required")
    tab.upload(written(tmp_path / "extra.csv", "query\nThree\nthree?\n")).page.get_by_text("1 likely duplicate").click()
    tab.idle().pick("中文").sees("排除重复项").pick("EN").click("Drop the duplicates")
    tab.upload(written(tmp_path / "more.csv", "query,reference\nTwo,found\nOne,1\n")).sees("replaces the earlier file")
    tab.upload(export).click("other.csv").shot("sets-mended-en").click("Import 3 cases").sees("6 cases · v2")
    assert [row[2] for row in rows(mine)[3:]] == ["Two", "One", "Three"]


def test_a_kept_draft_of_a_case_notices_what_someone_else_changed_since(visit):
    set_id = sets.create("FAQ")
    sets.add_cases(set_id, [NewCase("Hours?", "Nine", "s1")])
    tab = visit(f"sets?set={set_id}", "zh")
    tab.cell(1, "open").click()
    tab.fill("参考答案", "Mine")
    sets.edit_case(set_id, 1, {"query": "Opening hours?", "reference": "Theirs"})
    tab.open(f"sets?set={set_id}").cell(1, "open").click()
    tab.sees("Opening hours?").shot("sets-case-draft-zh").click("保存").sees("“Theirs”").click("保存")
    until(lambda: rows(set_id)[0][2:4] == ("Opening hours?", "Mine"))
    tab.cell(1, "open").click()
    tab.click("添加一轮").fill("问题", "And Sundays?").click("保存").sees("2 条用例")
    assert rows(set_id)[1][:3] == ("s1", 2, "And Sundays?")
