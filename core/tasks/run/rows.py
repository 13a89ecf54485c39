"""A shard's results, scores, preferences and judge calls as table rows."""

from typing import Any

from core.answers import Answer
from core.conversations.stored import ANSWER_COLUMNS
from core.evaluators import Preference
from core.llm import Reply
from core.store.columns import now
from core.tasks.run.calls import JudgeCall
from core.tasks.run.work import Result
from core.translations import Message
from core.verdicts import Score, Verdict

#: No call uses this many, and a larger number would overflow the column.
MOST_TOKENS = 2**31 - 1


def result_row(task_id: int, result: Result) -> dict[str, Any]:
    row = {"task_id": task_id, "place": result.case.place, "variant": result.variant, "repeat": result.repeat}
    outcome, session = result.outcome, {"session": result.session} if result.session else {}
    if not isinstance(outcome, Answer):
        exchange = getattr(outcome, "exchange", None)
        failure = {"error_kind": outcome.code, "error": outcome.message.model_dump()}
        detail = session | ({"exchange": exchange} if exchange else {})
        return row | dict.fromkeys(ANSWER_COLUMNS) | failure | {"detail": detail, "created_at": now()}
    detail = outcome.model_dump(exclude_defaults=True, exclude=set(ANSWER_COLUMNS)) | session
    timing = {"latency_ms": outcome.latency_ms, "first_token_ms": outcome.first_token_ms}
    answer = {"output": outcome.output, "error_kind": None, "error": None, "detail": detail, "created_at": now()}
    return row | timing | _usage(outcome) | {"tokens": _count(outcome.total_tokens)} | answer


def verdict_row(task_id: int, result: Result, result_id: int) -> dict[str, Any]:
    erred = not isinstance(result.outcome, Answer)
    return {
        "result_id": result_id,
        "task_id": task_id,
        "place": result.case.place,
        "variant": result.variant,
        "repeat": result.repeat,
        "conversation": result.case.conversation,
        "agent_error": erred,
        "machine": Verdict.FAIL.value if erred else None,
    }


def score_row(task_id: int, result_id: int, result: Result, evaluator: int, score: Score) -> dict[str, Any]:
    row = {"task_id": task_id, "result_id": result_id, "variant": result.variant, "evaluator": evaluator}
    figures = {"state": score.state.value, "score": score.score, "raw_score": score.raw_score, "passed": score.passed}
    return row | figures | _account_of(score)


def preference_row(
    task_id: int, first_id: int, second_id: int, first: Result, second: Result, preference: Preference
) -> dict[str, Any]:
    row = {"task_id": task_id, "place": first.case.place, "repeat": first.repeat}
    sides = {
        "first_variant": first.variant,
        "second_variant": second.variant,
        "first_id": first_id,
        "second_id": second_id,
    }
    return row | sides | {"winner": preference.winner, "flipped": preference.flipped} | _account_of(preference)


def call_row(task_id: int, call: JudgeCall) -> dict[str, Any]:
    row, reply = {"task_id": task_id, "place": call.place, "evaluator": call.evaluator, "calls": 1}, call.reply
    said = {
        "question": call.question,
        "reply": reply.text,
        "finish_reason": reply.finish_reason and str(reply.finish_reason),
    }
    return row | said | _usage(reply) | {"tokens": _count(reply.tokens)}


def tokens_of(source: Answer | Reply) -> int:
    """Return the tokens that an answer or reply takes from a budget."""
    return _count(source.tokens) or (_count(source.tokens_in) or 0) + (_count(source.tokens_out) or 0)


def _account_of(judged: Score | Preference) -> dict[str, Any]:
    reason = judged.reason.model_dump() if isinstance(judged.reason, Message) else judged.reason
    error = judged.error.model_dump() if judged.error else None
    return {"reason": reason, "error": error, "detail": judged.detail} | _usage(judged)


def _usage(source: Answer | Reply | Score | Preference) -> dict[str, int | None]:
    return {"tokens_in": _count(source.tokens_in), "tokens_out": _count(source.tokens_out)}


def _count(tokens: int | None) -> int | None:
    return tokens if tokens is not None and 0 <= tokens <= MOST_TOKENS else None
