import tempfile
from pathlib import Path

from tests.support.forms import KeptForm
from tests.support.tasks import run_task


def run_again(tab):
    tab.click("More").page.get_by_role("menuitem", name="Run again").click()
    tab.idle()


def forms():
    with tempfile.TemporaryDirectory() as folder:
        task = run_task(Path(folder), [{"query": "q", "reference": "a", "output": "a"}])
    return [
        KeptForm("tasks?new=1", "Description", saved=""),
        KeptForm(f"tasks?copy={task.id}", "Name", saved="nightly 2"),
        KeptForm(f"tasks?task={task.id}", "Release label", [run_again], saved=""),
    ]
