"""`assay sets import` and `assay sets export`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.output import JsonFlag, give, refusals, say

app = typer.Typer(help="Import and export sets.", no_args_is_help=True)


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="A table, a log, or another tool's file.")],
    name: Annotated[str, typer.Option(help="The set. It is created if it doesn't exist.")],
    append: Annotated[bool, typer.Option("--append", help="Add to the set's cases.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the set's cases.")] = False,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read only this sheet. May be repeated.")
    ] = None,
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="ROLE=HEADER", help="The column of query, reference, session_id or turn."),
    ] = None,
    skip_invalid: Annotated[bool, typer.Option("--skip-invalid", help="Import the valid rows only.")] = False,
    rename_sessions: Annotated[
        bool, typer.Option("--rename-sessions", help="Rename a session whose id is already used.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the text files, such as gb18030. By default it is detected.")
    ] = None,
    mask: Annotated[
        bool, typer.Option("--mask", help="Replace phone numbers, e-mail addresses, card and ID numbers.")
    ] = False,
    as_table: Annotated[bool, typer.Option("--as-table", help="Read a known format as a plain table.")] = False,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Keep conversations from this day on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Keep conversations up to this day.")] = None,
    feedback: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="Keep conversations with it, such as down. May be repeated."),
    ] = None,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Keep this many conversations, at random.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sample.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Import files into a set, and commit a version."""
    with refusals(as_json):
        from core import sets
        from core.errors import AssayError, validated
        from core.translations import msg, n_

        if append and overwrite:
            raise AssayError("usage", msg("Give either --append or --overwrite, not both."))
        wanted = {"since": since, "until": until, "feedback": feedback or (), "sample": sample, "seed": seed}
        options = sets.ImportOptions(
            sheets=tuple(sheet or ()),
            mapping=sets.read_mapping(mapping or (), "usage"),
            skip_invalid=skip_invalid,
            rename_sessions=rename_sessions,
            encoding=encoding,
            mask=mask,
            as_table=as_table,
            selection=validated(sets.Selection, wanted, "usage"),
        )
        mode: sets.Mode | None = "append" if append else "overwrite" if overwrite else None
        try:
            imported = sets.import_files(files, name, mode, options)
        except sets.ImportRefused as refused:
            raise refused.in_full() from None
        for line in (*imported.remarks, *(fault.located for fault in imported.skipped)):
            say(line)
        version = imported.version
        document = {
            "name": version.set_name,
            "version": version.number,
            "cases": version.cases,
            "columns": [column.header for column in version.columns],
            "formats": imported.formats,
            "evaluators": imported.evaluators,
            "skipped": [
                {"file": f.file, "sheet": f.sheet or None, "row": f.row, "code": f.code, "message": str(f.message)}
                for f in imported.skipped
            ],
            "warnings": [{"code": remark.code, "message": str(remark)} for remark in imported.remarks],
        }
        size = n_("{n} case", "{n} cases", version.cases)
        give(document, f"{version.set_name}@{version.number}: {size}", as_json)


@app.command()
def export(
    reference: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", help="Without a version, the draft.")],
    out: Annotated[Path, typer.Argument(help="A path that ends in .xlsx, .csv or .jsonl.")],
    as_json: JsonFlag = False,
) -> None:
    """Write a set to a file."""
    with refusals(as_json):
        from core import sets
        from core.translations import n_

        set_id, number = sets.locate(reference)
        cases = sets.export_to(set_id, number, out)
        document = {"name": sets.get(set_id).name, "version": number, "cases": cases, "file": str(out)}
        give(document, f"{out}: {n_('{n} case', '{n} cases', cases)}", as_json)
