"""Tasks of scripted conversations and of scenarios, to read and annotate."""

from tests.support import scenarios

#: Scores each turn.
EXACT = {"name": "exact", "rules": [{"op": "equals"}]}
#: Scores the whole, by its last answer.
ENDS_WELL = {"name": "ends well", "scope": "conversation", "rules": [{"op": "contains", "value": "done"}]}
CALLS = {
    "name": "calls",
    "scope": "conversation",
    "rules": [{"op": "tool_calls", "value": "{{expected_calls}}", "arguments": True}],
}
ORDER_8 = '[{"name": "find_order", "arguments": {"id": 7}}, {"name": "cancel_order", "arguments": {"id": 8}}]'


def recorded(**sessions):
    """a="ok bad done/ok ok done" has the old outputs of three turns, then the new. "bad" alone misses its reference."""
    cases = []
    for name, outputs in sessions.items():
        old, _, new = outputs.partition("/")
        for turn, pair in enumerate(zip(old.split(), (new or old).split(), strict=True), 1):
            reference = next((each for each in pair if each != "bad"), "ok")
            cells = {"output": pair[0], "new": pair[1], "topic": name if turn == 1 and name != "a" else None}
            cases.append({"session_id": name, "query": f"{name}{turn}", "reference": reference} | cells)
    return cases


def cancellations(count):
    """Conversations for a Shop, whose last turn expects the wrong order to be cancelled."""
    cases = scenarios.scripts(count, "hello", "cancel", "yes")
    return [case | {"expected_calls": ORDER_8 if case["query"] == "yes" else None} for case in cases]
