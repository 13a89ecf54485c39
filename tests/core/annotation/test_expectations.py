"""Using a run's tool calls as what its case expects."""

import json

import pytest

from core import annotation, sets
from core.annotation import results
from core.caller import Caller, Role, acting_as
from core.errors import AssayError
from tests.support import scenarios
from tests.support.conversations import CALLS, EXACT, ORDER_8, cancellations
from tests.support.tasks import run_task

pytestmark = pytest.mark.usefixtures("engine")

MADE = json.loads(ORDER_8.replace("8", "7"))


@pytest.fixture
def shop(serve):
    return scenarios.Shop(serve)


def cells(task):
    set_id = task.plan.sets[0].set_id
    column = next(each for each in task.plan.sets[0].columns if each.header == "expected_calls")
    return [case.text(column.id) for case in sets.cases(set_id).cases]


def refusal(*arguments):
    with pytest.raises(AssayError) as refused:
        annotation.use_as_expectation(*arguments)
    return refused.value.code


def test_all_turns_calls_go_to_the_last_turns_cell_and_then_pass(tmp_path, shop):
    of_turn = CALLS | {"name": "of turn", "scope": "turn"}
    task = run_task(tmp_path, cancellations(1), variants=[shop.agent()], evaluators=[CALLS, of_turn, EXACT])
    first, second, last = results.ids(task.id)
    assert annotation.expecting(task.plan) == {0: "expected_calls", 1: "expected_calls"}
    found = annotation.preview_expectation(task.id, first, 0)
    assert (found.turn, found.old, json.loads(found.new), found.changed) == (3, ORDER_8, MADE, False)
    assert cells(task) == [None, None, ORDER_8]
    with acting_as(Caller("Ann", Role.ANNOTATOR)):
        assert refusal(task.id, last, 0) == "forbidden"
    assert [refusal(task.id, last, 2), refusal(task.id, last + 1, 0)] == ["no_expectation", "result_not_found"]

    for _twice in range(2):
        annotation.use_as_expectation(task.id, last, 0)
    annotation.use_as_expectation(task.id, first, 1)
    annotation.use_as_expectation(task.id, second, 1)
    assert [json.loads(cell) for cell in cells(task)] == [[], MADE[:1], MADE]
    sets.commit(found.set_id)
    again = run_task(tmp_path, [], set=found.set_name, variants=[shop.agent()], evaluators=[CALLS])
    assert results.page(again.id)[-1].machine == "pass"


def test_a_draft_that_has_changed_is_never_overwritten_unseen(tmp_path, shop):
    task = run_task(tmp_path, cancellations(4), variants=[shop.agent()], evaluators=[CALLS])
    edited, reworded, longer, deleted = (run[-1] for run in results.turn_ids(task.id, results.ids(task.id)))
    before = annotation.preview_expectation(task.id, edited, 0)
    set_id, field = before.set_id, before.field
    sets.change_column(set_id, field, header="wanted")
    sets.edit_case(set_id, before.case_id, {field: "find_order"})
    assert refusal(task.id, edited, 0) == refusal(task.id, edited, 0, before.stamp) == "edit_conflict"
    now = annotation.preview_expectation(task.id, edited, 0)
    assert (now.header, now.old, now.changed) == ("wanted", "find_order", True)
    annotation.use_as_expectation(task.id, edited, 0, now.stamp)
    assert json.loads(cells(task)[2]) == MADE

    cases = sets.cases(set_id).cases
    sets.edit_case(set_id, cases[3].case_id, {"query": "another opening"})
    sets.add_cases(set_id, [sets.NewCase("thanks", session_id="s2")])
    sets.delete_cases(set_id, [cases[-1].case_id])
    codes = [refusal(task.id, each, 0) for each in (reworded, longer, deleted)]
    assert codes == ["edit_conflict", "edit_conflict", "case_not_found"]
    sets.remove_column(set_id, field)
    assert refusal(task.id, edited, 0) == "column_not_found"
    sets.delete(set_id)
    with pytest.raises(AssayError, match="has been deleted"):
        annotation.preview_expectation(task.id, edited, 0)


def test_a_scenario_recorded_calls_and_calls_that_are_unknown(tmp_path, shop, chat_server):
    briefs = [case | {"expected_calls": "find_order"} for case in scenarios.briefs(1)]
    player = scenarios.user(chat_server(scenarios.play))
    task = run_task(tmp_path, briefs, variants=[shop.agent()], evaluators=[CALLS | {"scope": "turn"}], user=player)
    assert json.loads(annotation.use_as_expectation(task.id, *results.ids(task.id), 0).new) == MADE

    logged = [{"query": "q", "output": "a", "expected_calls": "x", "log": log} for log in ("search, book", None)]
    mapped = CALLS | {"map": {"tool_calls": "log"}}
    task = run_task(tmp_path, logged, set_name="logged", evaluators=[mapped])
    known, unknown = results.ids(task.id)
    annotation.use_as_expectation(task.id, known, 0)
    assert refusal(task.id, unknown, 0) == "calls_unknown"
    assert cells(task) == ['[{"name": "search"}, {"name": "book"}]', "x"]
