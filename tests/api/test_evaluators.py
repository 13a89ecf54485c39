import pytest

RULES = [
    {"op": "tool_f1", "arguments": "partial", "allow_extra": True, "only": ["a"], "ignore": ["b"], "skip_failed": True},
    {"op": "tool_calls", "arguments": True},
    {"op": "is_json", "of": "{{state}}"},
]


@pytest.mark.parametrize(
    "definition", [{"rules": RULES, "scope": "conversation"}, {"template": "handed_over_rightly", "policy": "Ask."}]
)
def test_a_definition_for_whole_conversations_comes_back_as_it_went(client, definition):
    made = client.post("/evaluators", json={"name": "Whole", "definition": definition}).json()
    stored = made["definition"]
    assert (stored["scope"], stored["policy"]) == ("conversation", definition.get("policy"))
    for given, rule in zip(definition.get("rules", []), stored["rules"] or [], strict=True):
        assert rule | given == rule
    assert "no_changes" in client.post(f"/evaluators/{made['id']}/versions", json={"definition": stored}).text
