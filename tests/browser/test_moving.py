"""Moving between pages, and leaving them."""

import signal
import threading

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg

from core import sets
from tests.support.tasks import start_task
from tests.support.waiting import freeze, until


class SlowLine:
    """Between a tab and the app. It holds back the first request of a timer, the bell's, until the page is left."""

    def __init__(self, tab, behind_the_click):
        self.behind_the_click, self.held = behind_the_click, None
        tab.page.route_web_socket("**/_stcore/stream", self.connect)

    def connect(self, browser):
        self.server = browser.connect_to_server()
        browser.on_message(self.carry)

    def carry(self, message):
        request = BackMsg.FromString(message)
        if request.rerun_script.is_auto_rerun and not self.held:
            self.held = message
            return
        self.server.send(message)
        if self.held and self.behind_the_click and not request.rerun_script.fragment_id:
            self.behind_the_click = False
            self.release()

    def release(self):
        self.server.send(self.held)


@pytest.mark.parametrize("arrives", ["with the click", "after the move"])
def test_a_late_timer_neither_blanks_nor_undoes_a_move(visit, arrives):
    set_id = sets.create("Refunds")
    tab = visit()
    line = SlowLine(tab, behind_the_click=arrives == "with the click")
    tab.open(f"sets?set={set_id}&tab=tasks")
    until(lambda: tab.idle() and line.held)

    tab.click("New task").sees("Concurrency").idle()
    if arrives == "after the move":
        line.release()

    tab.page.wait_for_timeout(1500)
    assert "Concurrency" in tab.page.inner_text("body")
    assert tab.page.url.startswith(f"{tab.app.url}/tasks")


def test_each_click_counts_when_the_app_is_slow_to_start_a_run(visit, app):
    tab = visit("tasks?new=1").sees("Concurrency").idle()
    freeze(app.process)
    threading.Timer(2, app.process.send_signal, [signal.SIGCONT]).start()
    tab.click("Next")
    assert "step=2" in tab.page.url
    tab.click("Next").sees("Choose a set.")


def test_the_open_pages_menu_item_leads_to_its_start(visit):
    sets.create("Refunds")
    tab = visit("sets?set=1").sees("Commit version")
    tab.page.get_by_test_id("stTopNavLink").filter(has_text="Sets").click()
    tab.sees("New empty set").idle()
    assert tab.page.url == f"{tab.app.url}/sets"
    tab.page.go_back()
    tab.sees("Commit version")


def test_rescoring_leads_to_a_new_evaluator(visit, tmp_path):
    start_task(tmp_path, [{"query": "1 + 1?", "reference": "2", "output": "2"}])
    tab = visit("tasks").sees("Completed").idle().click("More")
    tab.page.get_by_role("menuitem", name="Score with other evaluators").click()
    tab.page.get_by_role("link", name="Make a new evaluator").click()
    tab.sees("Save evaluator").shot("rescore-new-evaluator")
    assert tab.page.get_by_role("dialog").count() == 0


def test_back_before_the_next_page_has_been_drawn_stays_back(visit, finished):
    finished([{"query": "q", "reference": "a", "output": "a"}])
    tab = visit("tasks")
    # The first report loads the charts, which takes a moment.
    tab.button("Report").click()
    tab.page.wait_for_url("**/reports?task=1")
    tab.page.go_back()
    tab.idle().idle().sees("Machine pass rate")
    assert tab.page.url == f"{tab.app.url}/tasks"
