import sys

from playwright.sync_api import expect

from core.settings import ROOT

PAGE = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import streamlit as st
import assay, pages.home
from pages.widgets.code import code_box
from pages.widgets.forms import Form

def page():
    with Form("boxes") as form:
        code_box(form, "source", "Source", "def evaluate(output):", language="python", height=260)
        code_box(form, "body", "Body", "", language="json", height=200, placeholder="Nothing yet")
        st.button("Refill", on_click=form.set, args=("body", "[true]"))

pages.home.page = page
assay.main()
"""
BODY = '{\n"问题": "请回答：“{{query}}”。<img src=/x.png>",\n"n": {{turn}}, "stream": false'
# How far the layer's last line is from where the text area has it, when both are scrolled to their ends.
OFFSETS = """async box => {
    box.scrollTo(1e6, 1e6);
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    const line = box.parentElement.querySelector(".assay-code-text > div > :last-child");
    const own = box.getBoundingClientRect();
    const [right, bottom] = [line.lastElementChild.getBoundingClientRect().right, line.getBoundingClientRect().bottom];
    return [own.left + box.clientWidth - right, own.top + box.clientHeight - 8 - bottom];
}"""


def test_the_layer_follows_the_text(app, visit):
    app.command = (sys.executable, "-c", PAGE)
    tab = visit()
    page, keyboard = tab.page, tab.page.keyboard
    source, body = (page.get_by_role("textbox", name=name) for name in ("Source", "Body"))
    layers, numbers = page.locator(".assay-code-text"), page.locator(".assay-code-numbers")
    expect(layers.first.locator(".keyword")).to_have_text(["def"])

    source.press("End")
    keyboard.type("\nif output:  # 有回答\nreturn 1.5")
    typed = "def evaluate(output):\n    if output:  # 有回答\n    return 1.5"
    expect(source).to_have_value(typed)
    for key in ("Home", "Tab", "Control+a", "Tab", "Shift+Tab"):
        keyboard.press(key)
    expect(source).to_have_value(typed := typed.replace("return", "    return"))
    expect(numbers.first).to_have_text("1 2 3")

    # The Enter that ends a composition belongs to the input method.
    keyboard.press("Control+End")
    devtools = tab.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "fen", "selectionStart": 3, "selectionEnd": 3})
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    devtools.send("Input.insertText", {"text": "分"})
    expect(source).to_have_value(typed + "分")
    expect(layers.first).to_be_visible()

    body.press_sequentially(BODY)
    expect(body).to_have_value(BODY.replace("\n", "\n  "))
    expect(layers.last.locator(".variable")).to_have_text(["{{query}}", "{{turn}}"])
    expect(layers.last).to_contain_text("<img src=/x.png>")
    tab.shot("code-light").page.emulate_media(color_scheme="dark")
    tab.shot("code-dark")

    body.fill("1,\n" * 500 + '"键（甲）：“乙”。",\t12, ' * 60 + '"end"')
    assert all(abs(offset) < 2 for offset in body.evaluate(OFFSETS)), body.evaluate(OFFSETS)
    expect(numbers.last).to_contain_text("501")
    tab.click("Refill")
    expect(layers.last).to_have_text("[true]")
