"""Every form keeps what was typed. Each file in forms/ fills a workspace, and lists the forms of one area."""

import sqlite3
from importlib import import_module
from pathlib import Path

import pytest
from playwright.sync_api import expect

from core import llm
from core.store import database

AREAS = sorted(path.stem for path in Path(__file__).with_name("forms").glob("*.py"))
KEPT = "A draft that you haven't saved was kept."
KEY = "sk-planted-0123456789"


def type_into(box, text):
    """The box keeps the focus, so Streamlit itself sends nothing."""
    box.fill(text)
    return text


def leave_dialog(tab):
    if tab.page.get_by_role("dialog").count():
        tab.page.keyboard.press("Escape")
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
        tab.idle()


def to_other_page(tab):
    leave_dialog(tab)
    other = "Agents" if "/reports" in tab.page.url else "Reports"
    tab.page.get_by_test_id("stTopNavLink").filter(has_text=other).click()
    tab.page.wait_for_url(f"**/{other.lower()}")
    tab.idle()


def reload(tab):
    tab.page.reload()
    expect(tab.page.locator(".st-key-bell")).to_be_visible()
    tab.idle()


def menu_and_back(tab):
    to_other_page(tab)
    tab.page.go_back()
    tab.idle()


def forward_and_back(tab):
    """The browser's own buttons, which don't take the focus from the box."""
    for move in (tab.page.go_forward, tab.page.go_back):
        move()
        tab.idle()


def other_language(tab):
    leave_dialog(tab)
    tab.pick("中文").pick("EN")


def found_again(form, tab):
    return form.box(tab) if form.box(tab).is_visible() else form.reach(tab)


@pytest.mark.parametrize("area", AREAS)
def test_every_form_keeps_what_was_typed(area, visit, app, engine):
    forms = import_module(f"tests.browser.forms.{area}").forms()
    tab, typed = visit(), {}
    for number, form in enumerate(forms):
        box = form.reach(tab.open(form.path))
        for disturb in (menu_and_back, forward_and_back, other_language, reload):
            text = type_into(box, f"草稿 {number} {disturb.__name__}")
            disturb(tab)
            expect(box := found_again(form, tab), f"{form}: {disturb.__name__}").to_have_value(text)
        tab.sees(KEPT).shot(f"draft-{area}-{number}")
        typed[number] = type_into(box, f"草稿 {number} restart")

    tab.page.wait_for_function("window.assayForms.size === 0")
    app.stop()
    app.start()
    stranger = visit()
    expect(forms[0].reach(stranger.open(forms[0].path))).not_to_have_value(typed[0])
    for number, form in enumerate(forms):
        expect(form.reach(tab.open(form.path)), f"{form}: restart").to_have_value(typed[number])
        tab.click("Discard draft")
        box = found_again(form, tab)
        expect(box).not_to_have_value(typed[number]) if form.saved is None else expect(box).to_have_value(form.saved)


def test_an_open_form_outlasts_a_restart_and_asks_for_its_key_again(visit, app):
    tab = visit("agents?tab=models").click("Add a model").fill("API key", KEY).fill("Model ID", "small")
    kept = tab.page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    tab.page.wait_for_function("window.assayForms.size === 0")
    app.stop()
    app.start()
    with sqlite3.connect(database.url().database) as raw:
        assert "planted" not in kept and "small" not in str(raw.execute("SELECT * FROM form_drafts").fetchall())

    tab.open("agents?tab=models").click("Add a model").click("Save model").sees("The key that you entered is gone")
    tab.shot("draft-key-gone")
    assert llm.models() == []
    tab.fill("API key", KEY).fill("Base URL", "http://127.0.0.1:9/v1")
    expect(tab.page.get_by_placeholder("Enter the key again")).to_have_value("")
    tab.fill("API key", KEY).click("Save model").sees("Saved “small”")
    [model] = llm.models()
    assert llm.model_access(model.id, model.endpoint).keys == {"secret": KEY}
    expect(tab.click("Add a model").page.get_by_role("textbox", name="Model ID")).to_have_value("")
