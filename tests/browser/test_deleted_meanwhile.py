"""A colleague deletes something between the moment that a page lists it and the moment that it reads it."""

import sys

import pytest
from playwright.sync_api import expect

from core.settings import ROOT
from tests.support.tasks import run_task

#: The command, in which the task numbered 2 is deleted just before this function of core first reads it.
RACING = """
import runpy, sys
sys.path.insert(0, {root!r})
from core import reports, tasks

def racing(task_id, *more, read={function}):
    if task_id == 2:
        tasks.delete(task_id)
    return read(task_id, *more)

{function} = racing
runpy.run_path({root!r} + "/assay.py", run_name="__main__")
"""


@pytest.mark.parametrize(("page", "function"), [("tasks", "tasks.spending"), ("reports", "reports.report")])
def test_a_list_is_drawn_whole_without_it(app, visit, engine, tmp_path, page, function):
    for name in ("oldest", "doomed", "newest"):
        run_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}], name=name)
    app.command = [sys.executable, "-c", RACING.format(root=str(ROOT), function=function)]
    tab = visit(page).sees("oldest").sees("newest").idle().shot(f"deleted-{page}")
    expect(tab.page.get_by_role("main")).not_to_contain_text("doomed")
    expect(tab.page.get_by_test_id("stAlert")).to_have_count(0)
