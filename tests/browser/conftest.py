import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.annotations import completed
from tests.support.browser import App, Tab, launch
from tests.support.tasks import start_task


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def app(tables, tmp_path):
    """Started by the first `visit`, on the test's workspace, which the test may fill through core."""
    app = App(tmp_path / "app.log")
    yield app
    app.stop()
    log = app.log.read_text() if app.log.exists() else ""
    assert "Traceback" not in log and '"errors"' not in log, log


@pytest.fixture
def visit(browser, app):
    """visit("sets", language="zh") opens a page in a new person's browser. No page may reach beyond the app."""
    tabs = []

    def visit(path="", language="en", kind=Tab, **options):
        if app.process is None:
            app.start()
        tabs.append(kind(browser, app, language, **options))
        return tabs[-1].open(path)

    yield visit
    for number, tab in enumerate(tabs):
        if not tab.page.is_closed():
            tab.shot(f"last-{app.log.parent.name}-{number}")
        tab.context.close()
        assert [url for url in tab.requested if not url.startswith((app.url, "data:", "blob:"))] == []


@pytest.fixture
def finished(tmp_path, app):
    """The app's own engine runs the task."""
    app.start()
    return lambda cases, **keys: completed(start_task(tmp_path, cases, **keys))


@pytest.fixture
def annotator(visit):
    def annotator(task, name, more="", language="en"):
        tab = visit(f"reports?task={task.id}&tab=results{more}", language)
        label, verb = {"en": ("Your name", "Start annotating"), "zh": ("你的名字", "开始标注")}[language]
        tab.page.get_by_role("textbox", name=label).fill(name)
        tab.click(verb)
        expect(tab.page.get_by_role("button", name=name, exact=True)).to_be_visible()
        return tab.idle()

    return annotator
