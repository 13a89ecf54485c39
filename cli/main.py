"""The list of commands. Each imports core inside its body, so that `assay --help` answers at once."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cli import backup, generate, host, schedules, serve, sets, tasks, worker
from cli.output import Exit, refuse


class Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """A mistyped flag is bad input like any other, so `--json` gets its error document."""
        try:
            return super().invoke(context)
        except Exception as error:
            if "--json" not in sys.argv or not hasattr(error, "format_message"):
                raise
            refuse("usage", error.format_message(), as_json=True)
            raise typer.Exit(Exit.BAD_INPUT) from None


app = typer.Typer(cls=Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(serve.serve)
app.command()(tasks.run)
app.command()(tasks.resume)
app.command()(tasks.report)
app.command()(host.host)
app.command()(tasks.schema)
app.command()(generate.generate)
app.command()(worker.worker)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(backup.rekey)
app.add_typer(sets.app, name="sets")
app.add_typer(schedules.app, name="schedules")


@app.callback(invoke_without_command=True)
def assay(
    context: typer.Context,
    host: serve.Host = "127.0.0.1",
    port: serve.Port = 8501,
    version: Annotated[bool, typer.Option("--version", help="Print the release.")] = False,
) -> None:
    """How good is your AI agent, did a change make it better, and how far can you trust that answer?"""
    if version:
        from core.settings import RELEASE

        typer.echo(f"assay {RELEASE}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve.serve(host, port)
