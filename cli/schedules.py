"""`assay schedules add`, `list` and `remove`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.output import JsonFlag, give, refusals, say

if TYPE_CHECKING:
    from core.schedules import Schedule

app = typer.Typer(help="Run tasks again at set times.", no_args_is_help=True)


@app.command()
def add(
    name: Annotated[str, typer.Argument(metavar="TASK_NAME")],
    cron: Annotated[
        str, typer.Option(metavar="EXPR", help="Minute, hour, day, month and day of the week: '0 2 * * *'.")
    ],
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="Such as Asia/Shanghai.")] = "UTC",
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL", help="Tell this channel, besides the task's. May be repeated."),
    ] = None,
    pin: Annotated[
        str | None,
        typer.Option(metavar="TASK_NAME", help="The release to hold runs against. By default, the first run."),
    ] = None,
    keep_days: Annotated[int | None, typer.Option(metavar="N", help="Thin older runs to one a week.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Repeat a task, on the latest version of its sets."""
    with refusals(as_json):
        from cli.outcome import task_named
        from core import channels, jobs, schedules, tasks
        from core.translations import _

        timetable, task = schedules.read_timetable(cron, timezone), task_named(name)
        own = schedules.ScheduleSettings.of(task.draft, timetable)
        told = (*own.channel_ids, *(channels.named(each).id for each in notify or ()))
        settings = replace(
            own, channel_ids=told, pinned_task_id=tasks.named(pin).id if pin else None, keep_days=keep_days
        )
        schedule = schedules.create(task.id, settings)
        if all(worker.silent or worker.kind == "command" for worker in jobs.workers()):
            say(_("It runs only while a server or worker is up."))
        give(_document(schedule), _text(schedule), as_json)


@app.command("list")
def list_schedules(as_json: JsonFlag = False) -> None:
    """List the schedules, with their next three times."""
    with refusals(as_json):
        from core import schedules
        from core.translations import _

        found = schedules.listed()
        give(
            {"schedules": list(map(_document, found))}, "\n".join(map(_text, found)) or _("No schedules yet."), as_json
        )


@app.command()
def remove(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: JsonFlag = False) -> None:
    """Delete a schedule. Its runs stay."""
    with refusals(as_json):
        from core import schedules
        from core.translations import _

        schedules.delete((found := schedules.named(name)).id)
        give({"removed": found.name}, _("Removed the schedule “{name}”. Its runs stay.", name=found.name), as_json)


def _document(schedule: "Schedule") -> dict[str, Any]:
    timetable = schedule.settings.timetable
    return {
        "name": schedule.name,
        "cron": timetable.cron,
        "timezone": timetable.timezone,
        "next": [moment.isoformat() for moment in schedule.next_times],
        "runs": schedule.runs,
        "latest": schedule.latest and schedule.latest.name,
        "pinned": schedule.pinned and schedule.pinned.name,
    }


def _text(schedule: "Schedule") -> str:
    return f"{schedule.name}: {schedule.settings.timetable.described}\n  {schedule.coming}"
