"""What a command does with a task's results: files, gates, the report and the exit status."""

import shlex
from contextlib import suppress
from pathlib import Path

import typer

from cli.output import Exit, give, say
from core import alerts, hosts, reports, tasks
from core.errors import AssayError
from core.tasks import outbox
from core.translations import _, msg


def task_named(name: str) -> tasks.Task:
    """A task file that is run again gets a number, so its plain name stays with the oldest run."""
    task = tasks.named(name)
    if later := tasks.later_namesake(task):
        say(_("Note: “{name}” is not the latest task of its name. That is “{later}”.", name=task.name, later=later))
    return task


class CommandEnding:
    """What is to be done with the results. It is checked first, so that a typing slip costs no run."""

    def __init__(
        self,
        out: list[Path] | None,
        fail_under: float | None,
        baseline: str | None,
        junit: Path | None,
        as_json: bool,
        against_previous: bool = False,
    ) -> None:
        self._out, self._fail_under, self._junit, self._as_json = out or [], fail_under, junit, as_json
        if fail_under is not None and not 0 <= fail_under <= 1:
            raise AssayError("usage", msg("--fail-under takes a rate from 0 to 1, such as 0.8."))
        for path in self._out:
            reports.check_format(path)
        self.files = [*self._out, *filter(None, [junit])]
        for path in self.files:
            if path.is_dir():
                raise AssayError("file_error", msg("{path} is a folder. Give a file's name.", path=str(path)))
            path.parent.mkdir(parents=True, exist_ok=True)
        self._baseline = None if baseline is None else task_named(baseline)
        if self._baseline:
            reports.check_baseline(self._baseline)
        baseline_keys = {"baseline": self._baseline.name, "baseline_id": self._baseline.id} if self._baseline else {}
        self.gates = tasks.PlannedGates.model_validate(
            {"fail_under": fail_under, "against_previous": against_previous, **baseline_keys}
        ).checked()

    def give(self, task_id: int, gates: list[reports.Gate] | None = None) -> None:
        if not self._as_json:
            give(None, reports.as_text(task_id), as_json=False)
            return
        give(reports.document(task_id, gates or ()), "", as_json=True)

    def finish_run(self, task_id: int) -> None:
        """Finish, and then wait a little for the task's channels, which never change the exit status."""
        try:
            self.finish(task_id)
        finally:
            with suppress(KeyboardInterrupt):
                for warning in alerts.deliver_for(task_id) if outbox.has_news(task_id) else ():
                    say(warning)

    def finish(self, task_id: int, must_be_complete: bool = True) -> None:
        task = tasks.get(task_id)
        asked = self.gates.model_dump(include={"fail_under", "against_previous"})
        gates = reports.check_gates(task_id, baseline_task_id=self.gates.baseline_id, **asked)
        for path in self._out:
            reports.write(task_id, path, gates)
        if self._junit:
            reports.write_junit(task_id, gates, self._junit)
        self.give(task_id, gates)
        # The report's text has them among its notes.
        for found in tasks.task_warnings(task_id, task.plan) if self._as_json and task.frozen_plan else ():
            say(found.message)
        for line in reports.gate_lines(task_id, gates):
            say(line)
        if must_be_complete and not self._as_json:
            say(reports.url_of(task_id))
        if (must_be_complete or gates) and task.status != "completed":
            say(f"{tasks.STATUS_NAMES[task.status]}: {task.reason}" if task.reason else tasks.STATUS_NAMES[task.status])
            if task.status != "cancelled" and not (task.reason and task.reason.code == hosts.NOT_HOSTED):
                say(_("To go on: {command}", command=shlex.join(["assay", "resume", task.name, *self._flags()])))
            raise typer.Exit(Exit.UNFINISHED)
        if task.stopped_early:
            say(_("To run the rest: {command}", command=shlex.join(["assay", "resume", task.name, *self._flags()])))
            if gates:
                raise typer.Exit(Exit.UNFINISHED)
        if not all(gate.passed for gate in gates):
            raise typer.Exit(Exit.GATE_FAILED)

    def _flags(self) -> list[str]:
        given: list[tuple[str, object]] = [("--out", path) for path in self._out]
        given += [("--fail-under", self._fail_under), ("--junit", self._junit)]
        given += [("--baseline", self._baseline and self._baseline.name)]
        words = [word for flag, value in given if value is not None for word in (flag, str(value))]
        return words + ["--against-previous"] * self.gates.against_previous
