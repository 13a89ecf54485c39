import asyncio
import json

import pytest
from aiohttp import web

from benchmarks import gsm8k
from core import reports, schedules, tasks
from core.annotation import results
from core.errors import AssayError
from core.reports import history
from tests.support.nights import night, repeat
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, run_task, start_task
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")
COLUMNS = {"variants": [{"column": "old"}, {"column": "new"}], "stop_when_clear": True}


def recorded(count, turns=1, old=lambda number: number % 2, new=lambda number: True):
    def said(case, number, is_right):
        return case["query"] if is_right(number // turns) else "no"

    return [
        case | {"old": said(case, number, old), "new": said(case, number, new)}
        for number, case in enumerate(numbered(count, turns))
    ]


def queries(task):
    return [each.query for each in results.page(task.id, results.ResultFilter(variant=0), limit=5000)]


def number(body):
    return int(last_message(body).split()[0][1:])


@pytest.mark.both_databases
def test_it_stops_says_what_that_saved_and_runs_the_rest_without_asking_twice(tmp_path, chat_server):
    old = chat_server(lambda body: last_message(body) if number(body) % 2 else "no")
    new = chat_server(last_message)
    variants = [chat_agent(old, "old"), chat_agent(new, "new")]
    task = run_task(tmp_path, numbered(300), variants=variants, stop_when_clear=True)
    report = reports.document(task.id)
    [compared] = report["comparisons"]
    assert (report["status"], report["stopped_early"], report["partial"]) == ("completed", True, False)
    assert report["cases"] == compared["pairs"] == len(old.requests) == len(new.requests) < 75
    assert report["calls_saved"] == 2 * report["cases_left"] == 600 - 2 * report["cases"]
    assert f"of 300 cases, which saved about {report['calls_saved']} calls" in report["summary"][-1]
    assert compared["conclusion"] == compared["evaluators"][0]["conclusion"] == "better"
    assert 0 < compared["interval"][0] < 0.5 < compared["interval"][1]
    assert compared["p_value"] == pytest.approx(compared["evaluators"][0]["p_value"])
    assert compared["p_value"] > 2 * 0.5 ** compared["only_variant"]
    # They are drawn from all over the set, and listed in its order.
    numbers = [int(query.split()[0][1:]) for query in queries(task)]
    assert numbers == sorted(numbers) and numbers[-1] > 200
    assert history.tested_agents() == []

    tasks.resume(task.id), tasks.resume(task.id)
    whole = reports.document(tasks.wait(task.id).id)
    assert (whole["stopped_early"], whole["cases"], whole["calls_saved"]) == (False, 300, 0)
    assert len(old.requests) == 300 and whole["variants"][0]["pass_rate"] == 0.5
    # Wilson's would be 44.4% to 55.6%.
    assert whole["variants"][0]["interval"] == pytest.approx([0.41, 0.59], abs=0.01)


def test_equal_variants_run_to_the_end_and_every_variant_must_be_decided(tmp_path):
    cases = [case | {"same": case["old"]} for case in recorded(120)]
    keys = COLUMNS | {"variants": [*COLUMNS["variants"], {"column": "same"}]}
    report = reports.document(run_task(tmp_path, cases, **keys).id)
    better, equal = report["comparisons"]
    assert (report["stopped_early"], report["cases"]) == (False, 120)
    assert (better["conclusion"], better["adjusted_p_value"]) == ("better", 2 * better["p_value"])
    assert (equal["conclusion"], equal["p_value"]) == ("unclear", 1) and equal["interval"][0] < 0 < equal["interval"][1]


@pytest.mark.both_databases
@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_it_keeps_conversations_and_trials_whole(tmp_path, scope):
    cases = [case | {"task": at // 6} for at, case in enumerate(recorded(400, 2, old=lambda number: number % 4 == 0))]
    rule = {"name": "exact", "rules": [{"op": "equals"}], "scope": scope}
    task = run_task(tmp_path, cases[:798], **COLUMNS, trials="task", evaluators=[rule])
    assert task.stopped_early and task.cases == 2 * task.conversations == 6 * task.clusters == len(queries(task))
    assert reports.report(task.id).comparisons[0].difference.conclusion == "better"


def test_quick_answers_count_only_once_the_slow_ones_before_them_have_come(tmp_path, chat_server):
    asked, may_answer = [], []

    async def slow_once(body):
        asked.append(body)
        while body is asked[0] and not may_answer:
            await asyncio.sleep(0.02)
        return last_message(body)

    cases = recorded(200, old=lambda number: False)
    variants = [{"column": "old"}, chat_agent(chat_server(slow_once))]
    task_id = start_task(tmp_path, cases, **COLUMNS | {"variants": variants, "concurrency": 20})
    until(lambda: tasks.progress(task_id).done >= 59)
    partial = reports.document(task_id)
    assert partial["status"] == "running" and partial["comparisons"][0]["conclusion"] == "unclear"
    assert partial["variants"][1]["results"] == partial["comparisons"][0]["pairs"] < 10
    by_set = reports.breakdown(tasks.get(task_id), reports.Basis.MACHINE, reports.Dimension("set"))
    for place, variant in enumerate(partial["variants"]):
        assert [each["scored"] for each in variant["evaluators"].values()] == [variant["results"]]
        assert sum(group.rates[place].results for group in by_set.groups) == variant["results"]

    tasks.pause(task_id), may_answer.append(True), tasks.wait(task_id), tasks.resume(task_id)
    task = tasks.wait(task_id)
    assert task.stopped_early and len(asked) == task.cases == reports.report(task_id).rates[1].passed


def test_failures_that_are_held_back_do_not_stall_it(tmp_path, chat_server):
    server = chat_server(lambda body: web.Response(status=500) if len(server.requests) in range(6, 16) else "no")
    variants = [{"column": "new"}, chat_agent(server)]
    task = run_task(tmp_path, recorded(200), **COLUMNS | {"variants": variants, "concurrency": 1})
    assert task.stopped_early and reports.report(task.id).rates[1].agent_errors == 10


def test_a_pairwise_judge_alone_can_decide_it(tmp_path, chat_server):
    def prefers_an_answer(body):
        prompt = last_message(body)
        return json.dumps({"winner": "a" if prompt.index("RIGHT") < prompt.index("WRONG") else "b"})

    marks, cases = (
        chat_server(prefers_an_answer),
        [{"query": f"q{n}", "old": "WRONG", "new": "RIGHT"} for n in range(99)],
    )
    task = run_task(tmp_path, cases, **COLUMNS, evaluators=[], pairwise={"model": judge(marks)["model"]})
    [chosen] = reports.report(task.id).preferences
    assert (chosen.difference.conclusion, chosen.wins) == ("better", task.cases) and len(marks.requests) < 60


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"gates": {"fail_under": 0.5}}, "a gate"),
        ({"evaluators": [{"rules": [{"op": "equals"}], "must_pass": True}]}, "a gate"),
        ({"variants": [{"column": "new"}]}, "no comparison"),
    ],
)
def test_a_gate_or_a_lone_variant_turns_it_off_and_says_so(tmp_path, keys, why):
    report = reports.document(run_task(tmp_path, recorded(80), **COLUMNS | keys).id)
    [warning] = report["warnings"]
    assert (report["cases"], warning["code"]) == (80, "no_early_stop") and why in warning["message"]


def test_a_stopped_task_is_no_baseline_passes_no_gate_and_is_repeated_whole(tmp_path):
    stopped = run_task(tmp_path, recorded(150), **COLUMNS)
    later = run_task(tmp_path, recorded(150), variants=[{"name": "old", "column": "new"}])
    with pytest.raises(AssayError, match="stopped early"):
        reports.check_gates(later.id, baseline_task_id=stopped.id)
    assert "nothing to compare" in reports.check_gates(later.id, against_previous=True)[0].message
    assert [gate.passed for gate in reports.check_gates(stopped.id, fail_under=0)] == [False]

    [between], [within] = reports.compare_tasks(later.id, stopped.id), reports.report(stopped.id).comparisons
    assert between.difference == within.difference

    run = night(schedule := repeat(stopped))
    assert (run.cases, schedules.get(schedule.id).pinned.id) == (150, run.id)


def test_gsm8k_is_decided_with_a_quarter_of_the_calls(tmp_path, data):
    path = gsm8k.flatten(next(data.glob("**/example_model_solutions.jsonl")), tmp_path)
    draft, keyring = tasks.read_task_file(path)
    draft = draft.model_copy(update={"variants": draft.variants[2:], "stop_when_clear": True})
    task = tasks.wait(tasks.start(draft, keyring=keyring))
    [found] = reports.report(task.id).comparisons
    print(task.cases, "of", task.cases + task.cases_left, found.difference)
    assert task.cases <= 1319 / 4 and found.difference.conclusion == "better"
    # Over all the cases it is 742 against 458.
    assert found.difference.interval.low < 284 / 1319 < found.difference.interval.high
