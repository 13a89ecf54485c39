from core import tasks
from tests.api.replies import column, ok, refusal
from tests.support.reports import spelled


def test_a_copy_is_estimated_and_tried_before_it_starts(client, filled):
    first = f"/tasks/{filled.ids['task_id']}"
    copy = ok(client.post(f"{first}/copy"))
    assert (copy["name"], copy["status"]) == ("First 2", "draft")
    asked, estimate = len(filled.bot.requests), ok(client.get(f"/tasks/{copy['id']}/estimate"))
    assert [estimate[key] for key in ("cases", "agent_calls", "judge_calls", "warnings")] == [2, 2, 0, []]
    assert estimate["agents"]["tokens"] == tasks.estimate(filled.draft).agents.tokens > 0
    assert len(filled.bot.requests) == asked
    tried = ok(client.post(f"/tasks/{copy['id']}/try-cases"))
    assert [(each["answer"]["output"], each["verdict"]) for each in tried] == [("one", "pass"), ("two", "fail")]
    assert (tried[0]["scores"]["Exact"]["score"], tried[0]["usage"]["tokens"]) == (1, 15)
    assert refusal(client.post(f"/tasks/{copy['id']}/run-again")) == (409, "not_started")
    assert ok(client.get(f"/dependents/agent/{filled.ids['agent_id']}"))["drafts"] == ["First 2"]
    assert refusal(client.get("/dependents/agent/99")) == (404, "not_found")

    assert ok(client.put(f"{first}/label", json={"label": "2.4"}))["label"] == "2.4"
    assert client.get(f"{first}/task-file").text == tasks.as_task_file(filled.ids["task_id"])
    again = ok(client.post(f"{first}/run-again", json={"label": "2.5"}))
    assert (again["label"], tasks.wait(again["id"]).draft.previous_task_id) == ("2.5", filled.ids["task_id"])


def test_outputs_are_scored_again_without_asking_the_agent(client, judged):
    task_id, asked = tasks.named("First").id, len(judged.bot.requests)
    first, wanted = (
        f"/tasks/{task_id}",
        {"evaluators": ["Relevant", {"name": "o", "rules": [{"op": "contains", "value": "o"}]}]},
    )
    assert ok(client.post(f"{first}/rescore/preview", json=wanted)) == {
        "judge_calls": 2,
        "exact": True,
        "removed": ["Exact"],
    }
    assert ok(client.post(f"{first}/rescore", json=wanted))["evaluators"] == ["Relevant", "o"]
    tasks.wait(task_id)
    scores = column(ok(client.get(f"{first}/results")), "scores")
    assert [(each["Relevant"]["passed"], each["o"]["passed"]) for each in scores] == [(False, True)] * 2
    assert len(judged.bot.requests) == asked
    assert refusal(client.post(f"{first}/rescore", json=wanted)) == (422, "nothing_to_rescore")
    for entry, code in (
        ("Nobody", "not_found"),
        ({"python": "a.py:f"}, "unknown_key"),
        ({"code": "a.py"}, "unknown_key"),
        ({"url": judged.bot.url}, "invalid_evaluator"),
    ):
        assert refusal(client.post(f"{first}/rescore", json={"evaluators": [entry]}))[1] == code


def test_a_retry_is_previewed(client, tmp_path):
    found = ok(client.get(f"/tasks/{spelled(tmp_path, {'old': 'pee'}).id}/retry-errors/preview"))
    assert found == {"results": 0, "scores": 2, "preferences": 0, "checks": 0, "annotated": 0, "flagged": 0}
