"""One verdict for a conversation, and a run as the expectation."""

from core import sets
from core.annotation import results
from tests.support import scenarios
from tests.support.conversations import CALLS, ORDER_8, cancellations
from tests.support.tasks import run_task


def test_a_conversation_is_annotated_whole_and_its_calls_become_the_expectation(client, tmp_path, serve):
    task = run_task(tmp_path, cancellations(1), variants=[scenarios.Shop(serve).agent()], evaluators=[CALLS])
    address, whole = f"/tasks/{task.id}/results/{results.ids(task.id)[0]}", {"by": "Ann", "conversation": True}
    assert client.patch(f"{address}/annotation", params=whole, json={"verdict": "pass"}).is_success
    assert [each.people for each in results.page(task.id)] == ["pass"] * 3
    assert client.delete(f"{address}/annotation", params=whole).is_success
    assert [each.people for each in results.page(task.id)] == [None] * 3

    (found,) = client.get(f"{address}/expectations").json()
    assert (found["evaluator"], found["column"], found["old"], found["changed"]) == (
        "calls",
        "expected_calls",
        ORDER_8,
        False,
    )
    (column,) = task.plan.sets[0].columns
    sets.edit_case(found["set_id"], found["case_id"], {column.id: "none"})
    assert client.post(f"{address}/expectations", json={"evaluator": "calls"}).status_code == 409
    assert client.post(f"{address}/expectations", json={"evaluator": "other"}).json()["error"]["code"] == "unknown_name"
    (found,) = client.get(f"{address}/expectations", params={"evaluator": "calls"}).json()
    written = client.post(f"{address}/expectations", json={"evaluator": "calls", "stamp": found["stamp"]}).json()
    assert (written["old"], written["new"]) == ("none", ORDER_8.replace("8", "7"))
    assert sets.cases(found["set_id"]).cases[-1].text(column.id) == written["new"]
