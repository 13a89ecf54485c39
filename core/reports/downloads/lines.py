"""The results, a line each: as CSV for Excel, and as JSON Lines for programs."""

from collections.abc import Iterable, Sequence
from typing import IO, Any

from pydantic import BaseModel

from core.annotation.results import Annotation, ResultView
from core.answers import TranscriptTurn
from core.conversations import UserCheck
from core.reports.downloads.fields import Fields, milliseconds
from core.reports.downloads.runs import RunVerdicts
from core.sets import sheets
from core.tasks import Plan, Task
from core.verdicts import Score


def write_csv(task: Task, results: Iterable[ResultView], out: IO[bytes]) -> None:
    fields, write = Fields(task), sheets.csv_writer(out)
    write(field.header for field in fields.all)
    for result in results:
        write(fields.row(result))


def write_jsonl(task: Task, results: Iterable[ResultView], out: IO[bytes]) -> None:
    runs = RunVerdicts(task)
    out.writelines(sheets.json_line(_record(task.plan, result, runs)) for result in results)


def records(task: Task, results: Sequence[ResultView]) -> list[dict[str, Any]]:
    """Make the JSON of a few results."""
    runs = RunVerdicts(task, {result.conversation for result in results})
    return [_record(task.plan, result, runs) for result in results]


def _record(plan: Plan, result: ResultView, runs: RunVerdicts) -> dict[str, Any]:
    """Make a result's JSON. Keys are public: add, never rename. "verdict" is the machine's, as in the JSON report."""
    scores = {each.name: score_json(result.scores.get(index)) for index, each in plan.scoring.items()}
    return {
        "session_id": result.session_id,
        "turn": result.turn,
        "query": result.query,
        "reference": result.reference,
        "columns": result.columns,
        "variant": plan.variants[result.variant].name,
        "repeat": result.repeat,
        "output": result.output,
        "error": str(result.error) if result.error else None,
        "latency_ms": milliseconds(result.latency_ms),
        "verdict": result.machine,
        "scores": scores,
        "id": result.id,
        "set": next(planned.name for planned in plan.sets if planned.set_id == result.set_id),
        "error_kind": result.error_kind,
        "first_token_ms": milliseconds(result.first_token_ms),
        "tokens_in": result.tokens_in,
        "tokens_out": result.tokens_out,
        "tokens": result.tokens,
        "corrected_verdict": result.verdict,
        "disputed": result.disputed,
        "annotations": [annotation_json(plan, each) for each in result.annotations],
        "tool_calls": _items(result.tool_calls),
        "context": _items(result.context),
        "fields": None if result.output is None else result.fields,
        "reasoning": result.reasoning,
        "attachments": [each._asdict() for each in result.attachments],
        "state": result.state,
        "transcript": None if result.transcript is None else [turn_json(turn) for turn in result.transcript],
        "ended": result.ended,
        "fault": result.fault,
        "user_check": _user_check(result.user_check) if result.user_check else None,
        "conversation": result.conversation,
        "conversation_verdict": runs.of(result).machine,
        "conversation_corrected_verdict": runs.of(result).corrected,
    }


def _items(items: Sequence[BaseModel] | None) -> list[dict[str, Any]] | None:
    return None if items is None else [item.model_dump() for item in items]


def turn_json(turn: TranscriptTurn) -> dict[str, Any]:
    return turn.model_dump() | {"latency_ms": milliseconds(turn.latency_ms)}


def _user_check(check: UserCheck) -> dict[str, Any]:
    return {"state": check.state} | check.model_dump() | {"error": str(check.error) if check.error else None}


def score_json(score: Score | None) -> dict[str, Any]:
    """Return a score as JSON. A result with an agent error, or one that is still waiting, has no score."""
    if score is None:
        return dict.fromkeys(("score", "raw_score", "reason", "error", "state", "passed"))
    return {
        "score": score.score,
        "raw_score": score.raw_score,
        "reason": None if score.reason is None else str(score.reason),
        "error": str(score.error) if score.error else None,
        "state": score.state,
        "passed": score.passed,
    }


def annotation_json(plan: Plan, annotation: Annotation) -> dict[str, Any]:
    label = annotation.label
    return {
        "by": annotation.person,
        "at": annotation.at.isoformat(timespec="seconds"),
        "verdict": label.verdict,
        "scores": {each.name: label.scores[index] for index, each in plan.scoring.items() if index in label.scores},
        "tags": label.tags,
        "note": label.note,
        "corrected_output": label.corrected_output,
    }
