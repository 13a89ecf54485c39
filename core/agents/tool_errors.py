"""Tells failed tool calls by their results, for a service that reports a failure as an ordinary text."""

from core import patterns
from core.answers import Answer, ToolCall
from core.errors import within
from core.translations import msg

_SETTING = msg("A failed tool call's result")


def check_tool_error(pattern: str) -> None:
    with within(_SETTING):
        patterns.compiled(pattern)


def with_tool_errors(answer: Answer, pattern: str | None) -> Answer:
    """Give each call whose result matches that result as its error. It may take a second, so call it from a thread."""
    if not pattern or not answer.tool_calls:
        return answer

    def marked(call: ToolCall) -> ToolCall:
        if call.error or not call.result or patterns.search(patterns.compiled(pattern), call.result, pattern) is None:
            return call
        return call.model_copy(update={"error": call.result})

    with within(_SETTING):
        return answer.model_copy(update={"tool_calls": [marked(call) for call in answer.tool_calls]})
