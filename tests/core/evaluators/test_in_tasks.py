"""Evaluators of whole conversations, in real runs and on their results."""

import json
import zipfile

import pytest

from core import evaluators, llm, tasks
from core.errors import AssayError
from core.settings import ROOT
from tests.support.scenarios import Shop, briefs, play, scripts, tagged, user
from tests.support.tasks import judge, run_task

CANCELLED = {"op": "json_field", "of": "{{state}}", "path": "order", "value": "cancelled"}
CONVERSATION = """\
User: cancel
Tool call: find_order {"id": 7}
Assistant: Shall I cancel order 7?
User: yes
Tool call: cancel_order {"id": 7}
Tool result: refund of 30 booked
Assistant: It is cancelled."""


@pytest.mark.both_databases
def test_scenarios_are_judged_whole_and_serve_as_samples(engine, tmp_path, serve, chat_server, spec):
    shop, scorer = Shop(serve), chat_server(lambda _: '{"reason": "r", "score": 1}')
    comparer = chat_server(lambda _: '{"reason": "r", "winner": "tie"}')
    task = run_task(
        tmp_path,
        briefs(1),
        variants=[shop.agent("old"), shop.agent("new")],
        user=user(chat_server(play)),
        evaluators=[judge(scorer, template="goal_reached"), {"name": "state", "rules": [CANCELLED]}],
        pairwise={"model": {"url": comparer.url, "model": "judge"}},
    )
    assert [tally.passed for tally in tasks.tallies(task.id)] == [1, 1]
    shown = [tagged(scorer.requests[0], tag) for tag in ("brief_or_last_message", "transcript", "final_state")]
    assert shown == ["Person 0: cancel | yes", CONVERSATION, json.dumps({"order": "cancelled"})]
    assert comparer.requests == []

    [pair] = evaluators.task_sample(task.id, sides=2, last_turns=True).cases
    model = llm.save_model("Judge", task.plan.pairwise.model.endpoint)
    evaluators.debug_pairs(task.plan.pairwise.spec.model_copy(update={"model_id": model.id}), [pair])
    assert [tagged(comparer.requests[0], f"earlier_turns_{side}") for side in "ab"] == [CONVERSATION] * 2
    assert "two whole conversations" in comparer.requests[0]["messages"][0]["content"]
    rules = spec(rules=[CANCELLED, {"op": "tool_calls", "value": "find_order, cancel_order"}], scope="conversation")
    assert [trial.outcome.passed for trial in evaluators.debug(rules, pair)] == [True, True]


@pytest.mark.both_databases
def test_a_scripts_last_turn_is_a_sample_unless_its_state_hook_broke(engine, tmp_path, serve):
    shop = Shop(serve)
    keys = {"variants": [shop.agent()], "evaluators": [{"name": "state", "rules": [CANCELLED]}]}
    task = run_task(tmp_path, scripts(1, "cancel", "yes"), **keys)
    [(case,)] = evaluators.task_sample(task.id, last_turns=True).cases
    assert (case.answer.state, len(case.whole().answer.tool_calls)) == ({"order": "cancelled"}, 2)
    shop.broken.add("state")
    broken = run_task(tmp_path, scripts(1, "cancel", "yes"), **keys)
    assert [case.query for (case,) in evaluators.task_sample(broken.id).cases] == ["cancel"]


def test_a_judge_stored_by_the_first_release_is_unchanged_when_saved_again(workspace, spec):
    zipfile.ZipFile(ROOT / "tests/compatibility/0.1.0/workspace.zip").extractall(workspace)
    stored = evaluators.by_reference("Correct")
    for again in (spec(**evaluators.to_task_file(stored.spec)), evaluators.from_template("correctness", "zh")):
        with pytest.raises(AssayError, match="Nothing has changed"):
            evaluators.commit(stored.evaluator_id, again.model_copy(update={"model_id": stored.spec.model_id}))
