"""`assay generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cli.output import Exit, JsonFlag, give, progress_bar, refusals, say

if TYPE_CHECKING:
    from core.generation import GenerationProgress


def generate(
    scenario: Annotated[str, typer.Option(help="The description: who uses the agent, and for what.")],
    count: Annotated[int, typer.Option(help="How many cases.")],
    into: Annotated[str, typer.Option(help="The set to append to. It is created if it doesn't exist.")],
    mode: Annotated[
        Literal["questions", "scenarios"],
        typer.Option(help="Questions with their answers, or briefs for a simulated user with their right outcomes."),
    ] = "questions",
    model: Annotated[str | None, typer.Option(help="A stored model. By default, OPENAI_MODEL or the only one.")] = None,
    doc: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A .docx, .pdf, .md or .txt file. May be repeated.")
    ] = None,
    bases: Annotated[
        list[str] | None, typer.Option("--knowledge", metavar="NAME", help="A knowledge base. May be repeated.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="A stored agent, whose profile the cases cover.")] = None,
    language: Annotated[Literal["en", "zh"] | None, typer.Option(help="By default, the description's.")] = None,
    conversations: Annotated[int, typer.Option(help="The percentage of cases that are turns of conversations.")] = 20,
    concurrency: Annotated[int | None, typer.Option(help="Calls to the model at once.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Generate cases into a set, and commit a version. Run it again to resume one that paused."""
    with refusals(as_json):
        from core import generation, knowledge, llm, runtime
        from core.translations import _

        request = generation.GenerationRequest(
            scenario=scenario,
            mode=mode,
            count=count,
            model_id=llm.model_named(model).id if model else _only_model(),
            language=language,
            conversations=conversations,
            concurrency=concurrency,
            **generation.request_fields(into, bases or (), agent),
        )
        request.check()
        documents = [knowledge.read(path.name, path.read_bytes()) for path in doc or ()]
        with runtime.started("command"):
            ended = _followed(generation.start_here(request, documents))
        warnings = [str(warning) for warning in ended.warnings]
        for line in [*warnings, *filter(None, [ended.error])]:
            say(line)
        document: dict[str, object] = {
            "name": ended.set_name,
            "status": ended.status,
            "requested": count,
            "generated": ended.generated,
            "warnings": warnings,
            "tokens": ended.tokens.total,
        }
        if ended.error:
            document["error"] = {"code": ended.error.code, "message": str(ended.error)}
        say(ended.tokens)
        if ended.status == "paused":
            say(_("The generation is paused, and what was paid for is kept. Run the same command to resume it."))
        if ended.status != "completed":
            give(document, _("Nothing was added to “{name}”.", name=ended.set_name), as_json)
            raise typer.Exit(Exit.UNFINISHED)
        say(_("A model wrote these cases, and they may be wrong. Review them before you rely on them."))
        summary = _("{name}: {n} of {count} cases generated", name=ended.set_name, n=ended.generated, count=count)
        give(document, summary, as_json)


def _only_model() -> int:
    from core import llm
    from core.errors import AssayError
    from core.translations import msg

    models = llm.models()
    if llm.default_model() or len(models) == 1:
        return models[0].id
    raise AssayError("model_required", msg("Name a stored model with --model, or set OPENAI_MODEL."))


def _followed(generation_id: int) -> "GenerationProgress":
    """Ctrl-C cancels it."""
    from core import generation

    with progress_bar() as bar:
        line = bar.add_task("", total=100)
        try:
            return generation.wait(
                generation_id,
                lambda now: bar.update(line, description=str(now.stage or ""), completed=round(100 * now.share_done)),
            )
        except KeyboardInterrupt:
            generation.cancel(generation_id)
            return generation.wait(generation_id)
