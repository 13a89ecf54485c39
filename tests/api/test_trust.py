import asyncio
import json
import threading

from core import reports, tasks
from core.annotation import audit
from core.reports import trust
from tests.api.conftest import save_model
from tests.api.replies import column, ok, refusal
from tests.support.reports import label, spelled, talked
from tests.support.servers import last_message
from tests.support.tasks import judge, run_task
from tests.support.waiting import until


def test_a_sample_is_drawn_labelled_blind_and_counted(client, tmp_path):
    task = spelled(tmp_path, {"old": "pf" * 20})
    check, li = f"/tasks/{task.id}/audit", {"by": "Li"}
    assert refusal(client.get(check)) == refusal(client.get(f"{check}/queue")) == (404, "no_sample")
    assert ok(client.get(f"{check}/forecasts")) == [vars(each) for each in audit.forecasts(task.id)]
    assert refusal(client.post(check, json={"conversations": 801})) == (422, "invalid_sample")
    assert ok(client.post(check, json={"conversations": 30}))["results"] == 30

    queue = ok(client.get(f"{check}/queue"))
    assert column(queue, "id") == list(audit.queue(task.id, "verdicts"))
    assert " ".join(queue["items"][0]) == "id query reference columns attachments output transcript state done"
    outside = next(iter({*column(ok(client.get(f"/tasks/{task.id}/results")), "id")} - {*column(queue, "id")}))
    assert refusal(client.patch(f"{check}/queue/{outside}", params=li, json={})) == (404, "result_not_found")
    for result_id in column(queue, "id"):
        assert client.patch(f"{check}/queue/{result_id}", params=li, json={"verdict": "pass"}).content == b""
    assert ok(client.get(f"{check}/queue", params={"done": False}))["total"] == 0
    assert ok(client.get(f"{check}/queue", params={"done": False, "work": "second", "by": "Bo"}))["total"] == 30

    found, report, failed = ok(client.get(check)), reports.document(task.id), column(queue, "output").count("0")
    assert found["verdict"] == report["audit"]["verdict"] | {"unsaid": 0}
    assert found["variants"] == [report["variants"][0]["corrected"] | {"name": "old"}]
    assert (found["labelled"], found["verdict"]["too_strict"], found["verdict"]["both_pass"]) == (
        30,
        failed,
        30 - failed,
    )
    assert ok(client.get(f"/tasks/{task.id}/results", params={"audit": "strict"}))["total"] == failed
    ok(client.patch(f"{check}/queue/{result_id}", params={"by": "Bo"}, json={"verdict": "fail"}))
    assert [(each["shared"], each["same"]) for each in ok(client.get(f"{check}/peers"))] == [(1, 0)]
    assert ok(client.post(check, json={"conversations": 40}))["results"] == 40


def test_a_conversation_of_the_sample_is_shown_and_labelled_whole(client, tmp_path):
    check = f"/tasks/{talked(tmp_path, {'old': 'pf'}).id}/audit"
    ok(client.post(check, json={"conversations": 1}))
    [queued] = ok(client.get(f"{check}/queue"))["items"]
    assert column(queued["transcript"], "output") == ["1", "0"]
    ok(client.patch(f"{check}/queue/{queued['id']}", params={"by": "Li"}, json={"verdict": "pass"}))
    assert ok(client.get(check))["verdict"]["too_strict"] == 1


def test_a_changed_judge_is_tried_committed_and_discarded(client, tmp_path, chat_server):
    released = threading.Event()

    async def grade(body):
        if is_changed := "Be kind" in last_message(body):
            await asyncio.to_thread(released.wait, 60)
        return json.dumps({"reason": "So.", "score": int(is_changed)})

    cases = [{"query": f"q{number}", "reference": "a", "output": "b"} for number in range(8)]
    task, other = run_task(tmp_path, cases, evaluators=[judge(chat_server(grade))]), run_task(tmp_path, cases)
    trials = f"/tasks/{task.id}/judge-trials"
    changed = {"evaluator": "correct", "definition": {"prompt": "Be kind to {{output}}."}}
    assert refusal(client.post(trials, json=changed)) == (422, "no_labels")
    label(task, range(8), verdict="pass")
    assert refusal(client.post(trials, json=changed | {"evaluator": "nobody"})) == (422, "unknown_name")
    assert (
        refusal(client.post(trials, json=changed | {"definition": {"rules": [{"op": "equals"}]}}))[1] == "not_a_judge"
    )

    started = ok(client.post(trials, json=changed))
    trial = f"{trials}/{started['id']}"
    assert started["outcome"] is None
    assert refusal(client.post(trials, json=changed)) == (409, "trial_running")
    assert refusal(client.post(f"{trial}/commit")) == (409, "wrong_status")
    released.set()
    outcome, expected = until(lambda: ok(client.get(trial))["outcome"]), trust.split_outcome(started["id"])
    assert (outcome["shown"]["before"]["agreement"], outcome["shown"]["after"]["agreement"]) == (0, 1)
    assert column(outcome["shown"]["fixed"], "result_id") == [each.result_id for each in expected.shown.fixed]
    assert expected.held_back.fixed and outcome["held_back"] is None
    assert outcome["quoted"] == expected.quoted

    assert refusal(client.delete(f"/tasks/{other.id}/judge-trials/{started['id']}")) == (404, "trial_not_found")
    saved = ok(client.post(f"{trial}/commit"))
    assert "Be kind" in saved["definition"]["prompt"]
    assert column(ok(client.get(trials)), "committed") == [
        {"evaluator_id": saved["id"], "name": "correct", "version": 1}
    ]
    ok(client.delete(trial))
    assert refusal(client.get(trial)) == (404, "trial_not_found")


def test_failures_are_grouped_and_doubtful_references_listed(client, tmp_path, chat_server):
    task = spelled(tmp_path, {"old": "pff", "new": "ppf"}, lambda number: {"topic": "ab"[number > 0], "reference": "1"})
    path = f"/tasks/{task.id}"
    sorted_all = [{"name": "Zero", "mend": "Say 1.", "failure": number, "theme": 1} for number in (1, 2, 3)]
    save_model("Sorter", chat_server(lambda body: json.dumps(sorted_all)))
    before = ok(client.get(f"{path}/themes"))
    assert (before["themes"], before["job"], before["calls_needed"]) == ([], None, 2)
    assert refusal(client.post(f"{path}/themes")) == (404, "not_found")
    assert client.post(f"{path}/themes", json={"model": "Sorter"}).status_code == 202
    [theme] = until(lambda: ok(client.get(f"{path}/themes"))["themes"])
    assert (theme["name"], theme["mend"], theme["count"]) == ("Zero", "Say 1.", 3)
    assert ok(client.post(f"{path}/themes/cancel"))["job"]["tokens"] == 30
    assert ok(client.get(f"{path}/results", params={"theme": theme["id"]}))["total"] == 3
    assert refusal(client.get(f"{path}/results", params={"theme": 99})) == (404, "not_found")

    groups = ok(client.get(f"{path}/failure-groups"))
    assert groups["failures"] == 3 and {"by": "topic", "name": "b", "count": 3} in groups["groups"]
    assert column(groups["groups"], "count") == [each.count for each in trust.failure_groups(tasks.get(task.id))]
    [doubtful] = ok(client.get(f"{path}/references-to-check"))["items"]
    assert (doubtful["query"], doubtful["tries"], doubtful["conversation"]) == ("q2", 2, 2)
    assert ok(client.get(f"{path}/references-to-check", params={"offset": 5}))["total"] == 1
