"""`assay run`, `assay resume` and `assay report`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.output import JsonFlag, give, refusals, say

Name = Annotated[str, typer.Argument(metavar="TASK_NAME")]
Out = Annotated[
    list[Path] | None,
    typer.Option("--out", metavar="FILE", help="Write .xlsx, .csv, .jsonl or .html. May be repeated."),
]
FailUnder = Annotated[
    float | None, typer.Option(metavar="RATE", help="Exit with 1 if the pass rate is below this, from 0 to 1.")
]
Baseline = Annotated[
    str | None, typer.Option(metavar="TASK_NAME", help="Exit with 1 if the results are worse than this task's.")
]
AgainstPrevious = Annotated[
    bool, typer.Option("--against-previous", help="As --baseline, with the last run of this name that failed no gate.")
]
JUnit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the gates and results as JUnit XML.")]


def run(
    task_file: Annotated[Path, typer.Argument(metavar="TASK.yaml")],
    out: Out = None,
    fail_under: FailUnder = None,
    baseline: Baseline = None,
    junit: JUnit = None,
    name: Annotated[str | None, typer.Option(help="The task's name, in place of the file's.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Only queue it, for a server or worker to run.")] = False,
    as_json: JsonFlag = False,
    against_previous: AgainstPrevious = False,
) -> None:
    """Run a task file, and wait for its report."""
    with refusals(as_json):
        from cli.interruption import Interruption
        from cli.outcome import CommandEnding
        from core import hosts, task_runner, tasks
        from core.errors import AssayError
        from core.tasks.keys import Keyring
        from core.translations import _, msg

        if detach and (out or junit or baseline or against_previous or fail_under is not None):
            raise AssayError("usage", msg("--detach doesn't wait for results, so it takes no --out, --junit or gate."))
        ending = CommandEnding(out, fail_under, baseline, junit, as_json, against_previous)

        def read() -> tuple[tasks.TaskDraft, Keyring]:
            draft, keyring = tasks.read_task_file(task_file, outputs=ending.files, remark=say)
            return draft if name is None else draft.model_copy(update={"name": name}), keyring

        if detach:
            draft, keyring = read()
            task_id = tasks.start(draft, keyring=keyring, rename=True)
            say(_("Queued. It runs when a server or worker is up."))
            ending.give(task_id)
            return
        with hosts.hosting():
            draft, keyring = read()
            with Interruption() as interruption, task_runner.started():
                task_id = tasks.start(draft, keyring=keyring, rename=True, flags=ending.gates)
                interruption.wait(task_id)
        ending.finish_run(task_id)


def resume(
    name: Name,
    out: Out = None,
    fail_under: FailUnder = None,
    baseline: Baseline = None,
    junit: JUnit = None,
    token_budget: Annotated[
        int | None, typer.Option(min=0, help="A new budget for the whole task. 0 lifts it.")
    ] = None,
    retry_errors: Annotated[
        bool, typer.Option("--retry-errors", help="Also ask again where there were errors.")
    ] = False,
    as_json: JsonFlag = False,
    rerun_flagged: Annotated[
        bool, typer.Option("--rerun-flagged", help="Also play again where the simulated user made a mistake.")
    ] = False,
    against_previous: AgainstPrevious = False,
) -> None:
    """Go on with a task that is paused, stopped early, or whose process died."""
    with refusals(as_json):
        from cli.interruption import Interruption
        from cli.outcome import CommandEnding, task_named
        from cli.wait import go_on
        from core import hosts, task_runner, tasks

        ending = CommandEnding(out, fail_under, baseline, junit, as_json, against_previous)
        task = task_named(name)
        with hosts.hosting(), Interruption() as interruption, task_runner.started():
            tasks.revise(task.id, token_budget=token_budget, reread_keys=True)
            tasks.keep_flags(task.id, ending.gates)
            go_on(task, retry_errors)
            interruption.wait(task.id)
            if rerun_flagged and tasks.get(task.id).status == "completed" and tasks.flagged(task.id):
                tasks.rerun_flagged(task.id)
                interruption.wait(task.id)
        ending.finish_run(task.id)


def report(
    name: Name,
    out: Out = None,
    fail_under: FailUnder = None,
    baseline: Baseline = None,
    junit: JUnit = None,
    as_json: JsonFlag = False,
    against_previous: AgainstPrevious = False,
) -> None:
    """Print a task's report, as far as it has got."""
    with refusals(as_json):
        from cli.outcome import CommandEnding, task_named

        ending = CommandEnding(out, fail_under, baseline, junit, as_json, against_previous)
        task = task_named(name)
        # Reading a partial report is no failure, but a gate must never pass on one.
        ending.finish(task.id, must_be_complete=task.status in ("paused", "cancelled", "failed"))


def schema() -> None:
    """Print the task file's JSON Schema, with which an editor completes and checks it."""
    from core import tasks

    give(tasks.task_file_schema(), "", as_json=True)
