from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from core import jobs
from core.annotation import results
from core.evaluators import Judge
from core.reports import trust
from tests.core.trust.labelling import label_truly
from tests.core.trust.models import PROMPT, answers, is_right, judging
from tests.support.forms import KeptForm
from tests.support.servers import ChatServer, Loopback
from tests.support.tasks import run_task


def forms():
    with closing(Loopback(ChatServer(judging).handle)) as server, TemporaryDirectory() as folder:
        judge = {"name": "good", "prompt": PROMPT, "model": {"url": f"{server.url}/v1", "model": "judge"}}
        task = run_task(Path(folder), answers(10), evaluators=[judge])
        label_truly(task, results.page(task.id), truth=is_right)
        trust.start_trial(task.id, 0, Judge(prompt=f"Mind the tone. {PROMPT}"))
        jobs.wait(trust.trials(task.id, 0)[0].job.id)
    return [KeptForm(f"reports?task={task.id}&tab=trust&part=improve", "What changed", saved="")]
