import tempfile
from pathlib import Path

from tests.support.forms import KeptForm
from tests.support.tasks import run_task


def more(action):
    def choose(tab):
        tab.click("More").page.get_by_role("menuitem", name=action).click()
        tab.idle()

    return choose


def forms():
    with tempfile.TemporaryDirectory() as folder:
        task = run_task(Path(folder), [{"query": "q", "reference": "a", "output": "a"}])
    return [
        KeptForm("tasks?new=1", "Description", saved=""),
        KeptForm(f"tasks?copy={task.id}", "Name", saved="nightly 2"),
        KeptForm(f"tasks?task={task.id}", "Release label", [more("Run again")], saved=""),
        KeptForm(f"tasks?task={task.id}", "Release label", [more("Label the release")], saved=""),
        KeptForm(f"tasks?task={task.id}", "Time of day", [more("Repeat")], saved="02:00"),
        KeptForm("agents?tab=channels", "Channel name", ["Add a channel"], saved=""),
    ]
