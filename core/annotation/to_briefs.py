"""Having a model turn results' conversations into scenarios, told by what evaluators and people said of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlmodel import Session

from core import limits, sets, tasks
from core.access import requires
from core.annotation import labels, loader, picked
from core.annotation.picked import Picked
from core.annotation.shapes import ResultView
from core.answers import TranscriptTurn
from core.attachments import from_cell
from core.caller import Role
from core.errors import AssayError
from core.generation import brief_job, lifecycle, retold
from core.generation.notes import Notes
from core.generation.retold import Retold
from core.sets import draft
from core.store.database import reading
from core.text import folded, in_a_line
from core.translations import msg
from core.verdicts import Verdict


@requires(Role.EDITOR)
def draft_briefs(
    task_id: int, result_ids: Sequence[int], target: int | str, model_id: int, *, keep_duplicates: bool = False
) -> int:
    """Start a generation that drafts a scenario from each conversation that these results are in, and give its id.

    `target` is a set's id, or a new set's name.
    """
    task = tasks.get(task_id)
    plan = task.plan
    if plan.user:
        raise AssayError("already_scenarios", msg("These are scenarios already. Add them as they are."))
    notes = [column.header for each in plan.sets for column in each.columns if column.generated]
    without = [*picked.recorded_columns(plan), *plan.output_columns, *notes]
    with reading() as session:
        row = None if isinstance(target, str) else sets.SETS.get(session, target)
        if row:
            lifecycle.check_takes_briefs(row)
        kept = chosen = picked.pick(session, task_id, result_ids, True, without)
        if not keep_duplicates:
            held = Notes.among(draft.columns_of(row) if row else ())
            kept = picked.distinct(
                session,
                plan,
                _one_a_case(plan, chosen),
                row,
                lambda case: retold.queries_in(held.read(case, "passage")),
            )
        if not kept:
            raise brief_job.nothing_new(len(chosen))
        limits.check("max_generated_cases", len(kept), msg("Cases from one generation"))
        told = [_retold(session, task, each) for each in kept]
    return lifecycle.start_briefs(task_id, told, target, model_id, None if keep_duplicates else len(chosen) - len(kept))


def _one_a_case(plan: tasks.Plan, chosen: Sequence[Picked]) -> list[Picked]:
    """Keep one of each case's trials. However they are worded, they are one scenario."""
    trials: dict[object, list[Picked]] = defaultdict(list)
    for number, each in enumerate(chosen):
        values = ((case.cells.get(plan.trials or "") or "").strip() for case in each.cases)
        trials[next(filter(None, values), number)].append(each)
    return [max(alike, key=lambda each: each.worth) for alike in trials.values()]


def _retold(session: Session, task: tasks.Task, conversation: Picked) -> Retold:
    assert conversation.telling
    [ids] = loader.runs(session, task.id, [-conversation.telling[2]])
    run, cases = loader.views(session, task.plan, ids), conversation.cases
    turns = [
        TranscriptTurn(query=each.query, output=each.output, tool_calls=each.tool_calls, attachments=each.attachments)
        for each in run
    ]
    turns += [TranscriptTurn(query=case.query, attachments=from_cell(case.attachments)) for case in cases[len(run) :]]
    first = run[0]
    connection = task.plan.connections.get(first.variant)
    logged = next((text for header, text in first.columns.items() if folded(header) == "system_prompt"), None)
    instructions = (connection.profile.prompt or connection.prompt) if connection else logged
    # What differs between turns says nothing of the whole.
    cells = {
        header: text for header, text in cases[0].cells.items() if text and all(c.cells[header] == text for c in cases)
    }
    name = first.session_id or f"#{first.place + 1}"
    return Retold.of(task.name, name, turns, instructions or "", "\n".join(_review(task.plan, run, cases)), cells)


def _review(plan: tasks.Plan, run: Sequence[ResultView], cases: Sequence[sets.NewCase]) -> Iterator[str]:
    """Write what is known of how the agent did, what people said first. Like a transcript's, its labels are English."""
    failed = [each for each in run if each.verdict == Verdict.FAIL]
    if deciding := failed or [each for each in run if each.verdict == Verdict.PASS]:
        by = "people" if any(each.people for each in deciding) else "automatic checks"
        yield f"Verdict, by {by}: {'fail' if failed else 'pass'}"
    else:
        yield "Verdict: unknown"
    for number, result in enumerate(run, 1):
        label = labels.combined(result.annotations)
        feedback = next((text for header, text in result.columns.items() if folded(header) == "feedback"), None)
        said = {"a reviewer's note": label.note, "tags": ", ".join(label.tags), "the user's feedback": feedback}
        yield from (f"Turn {number}, {what}: {in_a_line(text, 2000)}" for what, text in said.items() if text)
    for number, case in enumerate(cases, 1):
        if case.reference:
            yield f"Turn {number}, the right answer: {in_a_line(case.reference, 2000)}"
    for result in failed:
        for index, score in result.scores.items():
            if score.passed is False:
                reason = in_a_line(str(score.reason or ""), 600)
                yield f"Turn {result.turn or 1}, failed the check “{plan.evaluators[index].name}”: {reason}"
