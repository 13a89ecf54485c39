from pytest import approx

from core import reports, tasks
from tests.api.replies import column, ok, refusal
from tests.support.nights import Bot
from tests.support.reports import label, spelled


def test_the_pass_rate_is_broken_down_worst_first(client, tmp_path):
    task = spelled(tmp_path, {"old": "ppff", "new": "pppf"}, lambda number: {"topic": "aabb"[number]})
    path, by = f"/tasks/{task.id}", {"by": "column:topic"}
    assert ok(client.get(f"{path}/dimensions")) == [by | {"kind": "column", "name": "topic", "is_category": True}]
    label(task, [2], verdict="pass")

    def rates(**more):
        groups = ok(client.get(f"{path}/breakdown", params=by | more))["items"]
        return [(each["value"], *(rate["pass_rate"] for rate in each["variants"].values())) for each in groups]

    assert rates() == [("b", 0, 0.5), ("a", 1, 1)]
    assert rates(basis="people", limit=1) == [("b", 0.5, 0.5)]
    assert ok(client.get(f"{path}/breakdown", params=by | {"offset": 9}))["total"] == 2
    assert refusal(client.get(f"{path}/breakdown", params={"by": "column:level"})) == (422, "unknown_name")
    assert ok(client.get(f"{path}/results", params={"column": "topic", "value": "b", "verdict": "fail"}))["total"] == 3
    assert refusal(client.get(f"{path}/results", params={"column": "level"})) == (422, "unknown_name")
    assert refusal(client.get(f"{path}/results", params={"value": "b"})) == (422, "invalid_request")


def test_runs_are_compared_and_followed_over_time(client, tmp_path, chat_server):
    bot = Bot(chat_server, 10)
    first = bot.run(tmp_path, label="1.0")
    bot.wrong = set(range(7))
    second = tasks.wait(tasks.run_again(first.id))

    compared = ok(client.get(f"/tasks/{second.id}/comparison"))
    [variant], [expected] = compared["variants"], reports.compare_tasks(second.id, first.id)
    assert (compared["against"], compared["shared"], variant["only_baseline"]) == (first.name, 10, 7)
    assert (variant["pass_rate"], variant["baseline_pass_rate"], variant["conclusion"]) == (0.3, 1, "worse")
    assert (variant["p_value"], variant["interval"]) == (approx(2 / 2**7), list(expected.difference.interval))
    assert variant["measures"][0]["name"] == "exact" and compared["summary"]
    against = {"against": second.name}
    assert ok(client.get(f"/tasks/{first.id}/comparison", params=against))["variants"][0]["conclusion"] == "better"
    assert refusal(client.get(f"/tasks/{first.id}/comparison")) == (422, "invalid_request")
    assert refusal(client.get(f"/tasks/{first.id}/comparison", params=against | {"variant": "x"}))[1] == "unknown_name"

    points = ok(client.get(f"/sets/{first.plan.sets[0].set_id}/trend"))["points"]
    assert [(each["label"], each["variants"]["bot"]["pass_rate"]) for each in points] == [("1.0", 1), (None, 0.3)]
    assert refusal(client.get("/sets/99/trend")) == (404, "not_found")

    [agent] = ok(client.get("/histories"))["items"]
    assert ok(client.get("/histories", params={"search": "nobody"}))["total"] == 0
    found = ok(client.get(path := f"/histories/{agent['key']}"))
    assert (column(found["runs"], "task_id"), column(found["releases"], "label")) == ([first.id, second.id], ["1.0"])
    assert column(found["series"][0]["values"], "value") == [1, 0.3]
    assert sorted(found["changes"][0]["broken"]) == sorted(column(found["cases"], "result_id"))
    assert column(found["cases"], "is_newly_failing") == [True] * 7
    assert "UTC+0800" in client.get(f"{path}/download", params={"timezone": "Asia/Shanghai"}).text
    assert refusal(client.get(f"{path}/download", params={"timezone": "Mars"})) == (422, "invalid_timezone")
    assert refusal(client.get(path, params={"line": "x"})) == refusal(client.get("/histories/x")) == (404, "not_found")
