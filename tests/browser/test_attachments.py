from base64 import b64encode
from io import BytesIO

from PIL import Image, ImageDraw
from playwright.sync_api import expect

from core import agents, sets
from tests.support.pictures import GREEN, PDF, RED, data_url, embedded_by_wps, held, images_in


def screenshot(colour):
    picture = Image.new("RGB", (900, 600), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 900, 120), colour)
    draw.text((60, 240), f"Payment failed: {colour}", "black", font_size=64)
    picture.save(out := BytesIO(), "PNG")
    return out.getvalue()


SHOTS = {screenshot(colour): colour for colour in ("red", "green", "blue")}


def reply(body):
    return " ".join(SHOTS.get(each, "another") for each in images_in(body["messages"][-1])) or "nothing"


def enlarged(tab):
    return tab.page.locator("#assay-enlarged[open] img")


def paste(box, data):
    box.evaluate(
        """(box, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "image.png"));
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        }""",
        b64encode(data).decode(),
    )


def test_from_a_workbook_to_the_picture_beside_its_answer(visit, finished, chat_server, tmp_path):
    rows = [["问题", "截图", "答案"], *(["What went wrong?", None, colour] for colour in SHOTS.values())]
    pictures = [(f"B{row}", data) for row, data in enumerate(SHOTS, 2)]
    tab = visit("sets?import=1").upload(embedded_by_wps(tmp_path / "Shots.xlsx", rows, [*pictures, ("B9", RED)]))
    tab.sees("Row 9: a picture here belongs to no case")
    expect(tab.grid().locator(".attachments img")).to_have_count(3)
    tab.shot("attachments-preview").click("Import the 3 valid rows")
    tab.cell(2, "attachments").locator("img").click()
    expect(enlarged(tab)).to_have_js_property("naturalWidth", 900)
    tab.shot("attachments-enlarged").page.keyboard.press("Escape")
    expect(enlarged(tab)).to_have_count(0)
    tab.shot("attachments-set")

    task = finished(
        [],
        set="Shots@1",
        variants=[{"name": "bot", "agent": {"preset": "openai-chat", "url": chat_server(reply).url, "model": "m"}}],
    )
    tab.open(f"reports?task={task.id}&tab=results")
    row = tab.grid().locator(".ag-row").filter(has_text="green").filter(has=tab.grid().locator("img"))
    expect(row.locator('[col-id="output"]')).to_have_text("green")
    thumbnail = Image.open(BytesIO(tab.page.request.get(tab.app.url + row.locator("img").get_attribute("src")).body()))
    assert thumbnail.width == 320 and max(red_green_blue := thumbnail.getpixel((20, 20))) == red_green_blue[1]
    tab.shot("attachments-results").grid().locator('[col-id="place"]').get_by_text("2", exact=True).click()
    tab.page.locator(".assay-attachments button").click()
    assert SHOTS[tab.page.request.get(tab.app.url + enlarged(tab).get_attribute("src")).body()] == "green"
    tab.page.keyboard.press("ArrowRight")
    enlarged(tab).click()
    tab.idle().sees("Query #2").shot("attachments-case")


def test_a_cases_editor_takes_an_upload_and_a_paste_and_keeps_them_through_a_reload(visit, tmp_path):
    set_id = sets.create("FAQ")
    sets.add_cases(
        set_id, [sets.NewCase("q", session_id="s"), sets.NewCase("r", session_id="s", attachments=data_url(RED))]
    )
    for name, data in {"bill.pdf": PDF, "tool.exe": b"MZ\0\0"}.items():
        (tmp_path / name).write_bytes(data)
    tab = visit(f"sets?set={set_id}", "zh")
    tab.cell(1, "open").click()
    tab.sees("附件：上传文件").upload(tmp_path / "bill.pdf", tmp_path / "tool.exe").sees("tool.exe：文件为空")
    paste(tab.page.get_by_role("textbox", name="问题"), GREEN)
    expect(tab.page.locator('.assay-attachments [title="image.png"]')).to_be_visible()
    tab.page.reload()
    tab.cell(1, "open").click()
    tab.page.get_by_role("dialog").locator(".assay-attachments button").first.click()
    enlarged(tab).click()
    expect(enlarged(tab)).to_have_count(0)
    tab.sees("bill.pdf").shot("attachments-editor").click("保存")
    expect(tab.cell(1, "attachments").locator("img")).to_have_count(1)
    assert held(set_id) == {"q": [PDF, GREEN], "r": [RED]}
    saved = tab.page.request.get(tab.app.url + tab.cell(1, "attachments").locator("a").get_attribute("href"))
    assert saved.body() == PDF and saved.headers["content-disposition"].startswith("attachment")
    tab.cell(1, "open").click()
    tab.page.get_by_role("button", name="移除").first.click()
    tab.idle().click("保存")
    expect(tab.cell(1, "attachments").locator("a")).to_have_count(0)
    assert held(set_id)["q"] == [GREEN]


def test_debug_takes_a_file(visit, chat_server, tmp_path):
    connection = agents.Connection(preset="openai-chat", url=(server := chat_server(reply)).url, model="m")
    (path := tmp_path / "shot.png").write_bytes(next(iter(SHOTS)))
    tab = visit(f"agents?agent={agents.create('Bot', connection).agent_id}")
    tab.page.get_by_text("Attach a file").click()
    tab.upload(path).sees("Remove").click("Send").sees("Turn 1: Hello").shot("attachments-debug")
    tab.click("Send").sees("Turn 2: Hello")
    assert [len(images_in(message)) for message in server.requests[-1]["messages"]] == [1, 0, 0]
