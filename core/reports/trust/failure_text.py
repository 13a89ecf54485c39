"""A failure as a model reads it: short enough that many fit in a prompt, and marked wherever it was shortened."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from core import annotation
from core.annotation import ConversationView, results
from core.annotation.results import ResultView
from core.answers import ToolCall, TranscriptTurn
from core.tasks import Plan, Task
from core.text import json_text, shortened

#: In characters. The start of a text is enough to see a failure's kind.
TEXT = 400
CONVERSATION = 3_000
#: What a conversation's texts are cut to, one after the other, before any turn is left out.
TURN_TEXTS = (TEXT, 200, 100)
CALLS_IN_A_TURN = 8


class Failure(NamedTuple):
    #: Of the result or, for a run of a conversation, of its last.
    id: int
    text: dict[str, Any]


def described(task: Task, result_ids: Sequence[int]) -> list[Failure]:
    """Describe a few of the task's failed units."""
    if not task.plan.by_conversation:
        return [Failure(each.id, _of_result(task.plan, each)) for each in results.get(task.id, result_ids)]
    runs = annotation.conversations(task.id, result_ids)
    return [Failure(run.whole.id, _of_conversation(task.plan, run)) for run in runs]


def _of_result(plan: Plan, result: ResultView) -> dict[str, str]:
    texts = {"query": result.query, "reference": result.reference, "output": result.output}
    texts |= {"evaluators": _reasons(plan, [result]), "notes": _notes([result])}
    return {name: shortened(text or "", TEXT) for name, text in texts.items() if text or name == "output"}


def _of_conversation(plan: Plan, run: ConversationView) -> dict[str, Any]:
    turns, last = run.turns, run.whole
    before = {"brief": last.query, "reference": last.reference} if plan.user else {}
    mistake = last.user_check.mistake if last.user_check else None
    after = {"state": None if last.state is None else json_text(last.state), "ended": last.ended}
    after |= {"user_mistake": mistake, "evaluators": _reasons(plan, turns), "notes": _notes(turns)}
    references = {} if plan.user else {number: turn.reference for number, turn in enumerate(turns, 1)}
    failed = [] if plan.user else [number for number, turn in enumerate(turns, 1) if _failed(plan, turn)]
    return _filled(before) | {"conversation": _fitted(run.transcript, references, failed)} | _filled(after)


def _fitted(
    turns: Sequence[TranscriptTurn], references: dict[int, str | None], failed: Sequence[int]
) -> list[dict[str, Any]]:
    """Shorten the texts until the turns fit. If they never do, keep those that failed, the first and the latest."""
    for characters in TURN_TEXTS:
        shown = {n: _turn(n, turn, references.get(n), characters) for n, turn in enumerate(turns, 1)}
        sizes = {number: len(json_text(turn)) for number, turn in shown.items()}
        if sum(sizes.values()) <= CONVERSATION:
            return list(shown.values())
    kept: set[int] = set()
    room = CONVERSATION
    for number in dict.fromkeys([*failed[:1], len(turns), 1, *failed, *reversed(shown)]):
        room -= sizes[number]
        if room < 0 and kept:
            break
        kept.add(number)
    fitted: list[dict[str, Any]] = []
    for is_kept, numbers in groupby(shown, kept.__contains__):
        stretch = [shown[number] for number in numbers]
        fitted += stretch if is_kept else [{"turns_left_out": len(stretch)}]
    return fitted


def _turn(number: int, turn: TranscriptTurn, reference: str | None, characters: int) -> dict[str, Any]:
    calls = turn.tool_calls or []
    parts = {
        "turn": number,
        "user": shortened(turn.query, characters),
        "tool_calls": [_call(call, characters) for call in calls[:CALLS_IN_A_TURN]],
        "calls_left_out": len(calls[CALLS_IN_A_TURN:]),
        "assistant": shortened(turn.output or "", characters),
        "reference": shortened(reference or "", characters),
    }
    return {name: value for name, value in parts.items() if value or name == "assistant"}


def _call(call: ToolCall, characters: int) -> str:
    asked = shortened(f"{call.name}({'' if call.arguments is None else json_text(call.arguments)})", characters)
    outcome = f"error: {call.error}" if call.error else call.result
    return f"{asked} -> {shortened(outcome, characters // 2)}" if outcome else asked


def _failed(plan: Plan, result: ResultView) -> dict[str, object]:
    """Return the reason of each evaluator that failed the result, by name."""
    return {plan.evaluators[i].name: score.reason for i, score in result.scores.items() if score.passed is False}


def _reasons(plan: Plan, turns: Sequence[ResultView]) -> str:
    reasons = []
    for number, turn in enumerate(turns, 1):
        where = f" (turn {number})" if number < len(turns) else ""
        for name, reason in _failed(plan, turn).items():
            reasons.append(f"{name}{where}: {shortened(str(reason), 250)}" if reason else f"{name}{where}")
    return "; ".join(reasons)


def _notes(turns: Sequence[ResultView]) -> str:
    return "; ".join(each.label.note for turn in turns for each in turn.annotations if each.label.note)


def _filled(texts: dict[str, Any]) -> dict[str, str]:
    return {name: shortened(text, TEXT) for name, text in texts.items() if text}
