import tempfile
from pathlib import Path

from core.annotation import results
from tests.support.forms import KeptForm
from tests.support.tasks import numbered, run_task


def named(tab):
    if tab.button("Start annotating").is_visible():
        tab.fill("Your name", "Ann").click("Start annotating")


def select_all(tab):
    if not tab.page.get_by_role("checkbox", name="Select all").is_checked():
        tab.page.get_by_text("Select all").click()
        tab.idle()


def forms():
    with tempfile.TemporaryDirectory() as folder:
        task = run_task(Path(folder), [case | {"output": "x"} for case in numbered(3)])
    grid = f"reports?task={task.id}&tab=results"
    return [
        KeptForm(f"{grid}&view=case&result={results.ids(task.id)[0]}", "Annotation note", [named]),
        KeptForm(grid, "Annotation note", [select_all, "Annotate…"], saved=""),
        KeptForm(grid, "Name", [select_all, "Add to a set…"], saved=""),
        KeptForm(grid, "Names, with commas between", [select_all, "Split among people…"], saved=""),
        KeptForm(grid, "Your name", ["Ann"], saved=""),
    ]
