"""What the endpoints saw is what the task reports, and nothing is paid for twice."""

import asyncio
import json
from collections import Counter

import pytest
from aiohttp import web

from core import evaluators, llm, reports, tasks
from core.errors import AssayError
from core.evaluators import Rule, Rules
from core.verdicts import Scale
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, run_task, start_task
from tests.support.waiting import until

GOOD = '{"reason": "r", "score": 1, "winner": "tie"}'
TOKENS_A_CALL = 15
RULE = tasks.EvaluatorDraft(name="c0", spec=Rules(rules=(Rule(op="contains", value="c0"),)))


def checklists(count, items=6):
    lines = "\n".join(f"- [ ] point {number}" for number in range(items))
    return [{"query": f"c{n}", "reference": lines, "output": f"a{n}", "other": f"b{n}"} for n in range(count)]


def asked_twice(server):
    return [prompt for prompt, times in Counter(map(json.dumps, server.requests)).items() if times > 1]


def reported(task):
    used = tasks.spending(task.id).judges
    return used.calls, used.tokens


def seen(server):
    return len(server.requests), len(server.requests) * TOKENS_A_CALL


def stored_judge(server, name="Marks", **prices):
    model = llm.save_model(f"{name} model", llm.Endpoint(url=server.url, model="m", **prices))
    return model, evaluators.create(name, evaluators.from_template("correctness", "en", model_id=model.id))


def rescored(task, drafts, calls):
    """The task after a re-scoring for which the preview gave this many calls."""
    assert tasks.preview_rescore(task.id, drafts).judge_calls == calls
    tasks.rescore(task.id, drafts)
    return tasks.wait(task.id)


@pytest.mark.both_databases
@pytest.mark.parametrize("kind", ["checklists", "pairs"])
def test_a_pause_in_the_midst_of_a_score_pays_for_nothing_twice(tmp_path, chat_server, kind):
    going = []

    async def reply(body):
        while len(marks.requests) > 2 and not going:
            await asyncio.sleep(0.01)
        return GOOD

    marks = chat_server(reply)
    keys = {"evaluators": [judge(marks)]}
    if kind == "pairs":
        variants = [{"column": "output"}, {"column": "other"}]
        keys = {"variants": variants, "pairwise": {"model": {"url": marks.url, "model": "judge"}}}
    task_id = start_task(tmp_path, checklists(10), concurrency=3, **keys)
    until(lambda: marks.in_flight == 3)
    tasks.pause(task_id)
    going.append(True)
    assert reported(task := tasks.wait(task_id)) == seen(marks)

    tasks.resume(task_id)
    assert tasks.wait(task_id).status == "completed"
    assert (len(marks.requests), asked_twice(marks)) == ({"checklists": 60, "pairs": 20}[kind], [])
    assert reported(task) == seen(marks)
    assert tasks.get(task_id).tokens_used == seen(marks)[1]


def test_a_budget_stops_a_checklist_midway_and_its_items_are_kept(tmp_path, chat_server, counts):
    marks = chat_server(lambda body: GOOD)
    task = run_task(tmp_path, checklists(2), evaluators=[judge(marks)], token_budget=60, concurrency=1)
    assert (task.status, reported(task), seen(marks)) == ("paused", (4, 60), (4, 60))

    tasks.revise(task.id, token_budget=12 * TOKENS_A_CALL - 1)
    tasks.resume(task.id)
    # The last call crosses the budget, and nothing is left to pause for.
    assert (tasks.wait(task.id).status, counts(task), len(marks.requests)) == ("completed", (2, 0, 0, 0), 12)
    assert rescored(task, [*task.draft.evaluators, RULE], 0).status == "completed"


def test_a_retry_asks_only_for_the_replies_that_failed_or_were_unusable(tmp_path, chat_server, counts):
    def reply(body):
        prompt = last_message(body)
        if "point 2" in prompt and "a0" in prompt:
            return web.Response(status=400)
        return "Hm." if "point 4" in prompt and "a1" in prompt else GOOD

    marks = chat_server(reply)
    task = run_task(tmp_path, checklists(3), evaluators=[judge(marks)])
    assert (counts(task), len(marks.requests), reported(task)[0]) == ((1, 0, 0, 2), 3 + 6 + 6, 2 + 6 + 6)

    marks.reply = lambda body: GOOD
    marks.requests.clear()
    tasks.retry_errors(task.id)
    assert (counts(tasks.wait(task.id)), len(marks.requests)) == ((3, 0, 0, 0), 4 + 2)


def test_repeats_and_variants_with_one_output_are_paid_for_once(tmp_path, chat_server, echo):
    marks = chat_server(lambda body: GOOD)
    variants = [chat_agent(echo, "one"), chat_agent(echo, "two")]
    task = run_task(tmp_path, numbered(3), variants=variants, evaluators=[judge(marks)], repeats=2)
    assert reported(task) == seen(marks) == (3, 45)
    assert tasks.spending(task.id).agents.calls == len(echo.requests) == 12


def test_a_new_name_or_price_costs_no_call(tmp_path, chat_server, counts):
    marks = chat_server(lambda body: GOOD)
    model, marker = stored_judge(marks)
    task = run_task(tmp_path, checklists(3), evaluators=["Marks"])
    evaluators.rename(marker.evaluator_id, "Correct", "")
    priced = model.endpoint.model_copy(update={"price_in": 1e6, "price_out": 0})
    llm.save_model("Renamed", priced, model_id=model.id)

    task = rescored(task, [*task.draft.evaluators, RULE], 0)
    assert [each.name for each in task.plan.evaluators] == ["Correct", "c0"]
    assert (reported(task), tasks.spending(task.id).judges.cost) == (seen(marks), pytest.approx(18 * 10))
    assert len(marks.requests) == 18


def test_a_new_threshold_costs_no_call_and_a_new_prompt_or_model_does(tmp_path, chat_server, echo, counts):
    # Each first reply is unusable, so what is found again is the second try.
    marks = chat_server(lambda body: '{"score": 0.6}' if len(marks.requests) % 2 == 0 else "Hm.")
    model, marker = stored_judge(marks)
    task = run_task(tmp_path, numbered(2, turns=2), variants=[chat_agent(echo)], evaluators=["Marks"], concurrency=1)
    assert (counts(task), len(marks.requests)) == ((4, 0, 0, 0), 8)

    def version(**changes):
        new = evaluators.commit(marker.evaluator_id, marker.spec.model_copy(update=changes))
        return [tasks.EvaluatorDraft(version_id=new.id)]

    assert (counts(rescored(task, version(scale=Scale(threshold=0.9)), 0)), len(marks.requests)) == ((0, 4, 0, 0), 8)
    marks.reply = lambda body: GOOD
    drafts = version(prompt=marker.spec.prompt + "\n{{history}}")
    assert (counts(rescored(task, drafts, 4)), len(marks.requests)) == ((4, 0, 0, 0), 12)
    llm.save_model("Marks model", llm.Endpoint(url=marks.url, model="larger"), model_id=model.id)
    assert reported(rescored(task, drafts, 4)) == seen(marks) == (16, 240)


def test_a_deleted_evaluator_stays_in_a_rescoring_marked_as_deleted(tmp_path, chat_server, echo, counts):
    marks = chat_server(lambda body: '{"score": 0}' if "c3" in last_message(body) else GOOD)
    model, marker = stored_judge(marks)
    task = run_task(tmp_path, numbered(4), variants=[chat_agent(echo)], evaluators=["Marks"])
    evaluators.delete(marker.evaluator_id)
    llm.delete_model(model.id)
    lenient = Rules(rules=(Rule(op="contains", value="c"),))

    task = rescored(task, [*task.draft.evaluators, tasks.EvaluatorDraft(name="any", spec=lenient)], 0)
    assert (counts(task), [each.deleted for each in task.plan.scoring.values()]) == ((3, 1, 0, 0), [True, False])
    shown = reports.document(task.id)["variants"][0]["evaluators"]
    assert {name: each["deleted"] for name, each in shown.items()} == {"Marks": True, "any": False}

    namesake = tasks.EvaluatorDraft(version_id=evaluators.create("Marks", lenient).id)
    task = rescored(task, [task.draft.evaluators[0], namesake], 0)
    assert (counts(task), [each.name for each in task.plan.scoring.values()]) == (
        (3, 1, 0, 0),
        ["Marks (deleted)", "Marks"],
    )
    assert tasks.preview_rescore(task.id, [namesake]).removed == ["Marks (deleted)"]
    with pytest.raises(AssayError, match="at least one"):
        tasks.rescore(task.id, [])


def test_a_try_on_three_cases_says_what_it_used(tmp_path, chat_server, echo):
    marks = chat_server(lambda body: GOOD)
    task = run_task(tmp_path, numbered(5), variants=[chat_agent(echo)], evaluators=[judge(marks)])
    tried = tasks.try_cases(task.draft, task.id)
    assert sum((each.usage for each in tried), tasks.Usage()).tokens == 6 * TOKENS_A_CALL


def test_a_try_on_three_cases_asks_the_pairwise_judge_too(tmp_path, chat_server):
    marks = chat_server(lambda body: GOOD)
    keys = {
        "variants": [{"column": "output"}, {"column": "other"}],
        "pairwise": {"model": {"url": marks.url, "model": "m"}},
    }
    task = run_task(tmp_path, checklists(4), **keys)
    marks.requests.clear()
    tried = tasks.try_cases(task.draft, task.id)
    assert [{name: p.winner for name, p in each.preferences.items()} for each in tried] == [{}, {"output": "tie"}] * 3
    assert (len(marks.requests), sum(each.usage.tokens for each in tried[1::2])) == (6, 6 * TOKENS_A_CALL)
