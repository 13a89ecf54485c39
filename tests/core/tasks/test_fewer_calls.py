import asyncio
import json

import pytest
from aiohttp import web

from core import reports, tasks
from core.annotation import results
from core.errors import AssayError
from core.tasks.run import shared_replies
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, run_task, start_task
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")
TWO = [{"column": "a"}, {"column": "b"}]


def outputs(task, variant=0):
    found = results.page(task.id, results.ResultFilter(variant=variant), limit=100)
    return [each.error_kind or each.output for each in found]


@pytest.fixture
def fickle(chat_server):
    """A judge that changes its mind with every call."""
    server = chat_server(lambda body: json.dumps({"score": len(server.requests) % 2, "winner": "a"}))
    return server


def test_each_endpoint_gets_the_concurrency_and_judges_that_share_one_share_it(tmp_path, chat_server):
    may_answer = []

    async def reply(body):
        while not may_answer:
            await asyncio.sleep(0.02)
        return '{"score": 1}'

    servers = [chat_server(reply) for _ in range(3)]
    judges = [judge(server, f"j{n}", temperature=n / 10) for n, server in enumerate([*servers, servers[0]])]
    cases = [case | {"output": "a"} for case in numbered(20)]
    task_id = start_task(tmp_path, cases, evaluators=judges, concurrency=4)
    until(lambda: all(server.in_flight == 4 for server in servers))
    may_answer.append(True)
    assert reports.report(tasks.wait(task_id).id).rates[0].passed == 20
    assert [(len(each.requests), each.most_in_flight) for each in servers] == [(40, 4), (20, 4), (20, 4)]


@pytest.mark.both_databases
@pytest.mark.parametrize("recent", [5000, 12])
def test_the_same_request_goes_to_a_judge_once_and_to_an_agent_each_time(
    tmp_path, chat_server, fickle, monkeypatch, recent
):
    monkeypatch.setattr(shared_replies, "RECENT", recent)
    bot, cases = chat_server(last_message), [case | {"a": case["query"]} for case in numbered(30) * 2]
    keys = {"variants": [TWO[0], chat_agent(bot)], "evaluators": [judge(fickle), judge(fickle, "twin")], "repeats": 2}
    report = reports.document(run_task(tmp_path, cases, **keys, concurrency=3).id)
    assert (len(bot.requests), len(fickle.requests), report["judges"]["calls"]) == (120, 30, 30)
    assert report["comparisons"][0]["only_baseline"] == report["comparisons"][0]["only_variant"] == 0
    assert [each["unstable"] for each in report["variants"]] == [0, 0]


def test_a_resume_and_a_rescoring_know_what_another_case_has_asked(tmp_path, fickle):
    cases = [case | {"output": "a"} for case in numbered(6) * 3]
    task = run_task(tmp_path, cases, evaluators=[judge(fickle)], concurrency=1, token_budget=20)
    assert task.status == "paused" and len(fickle.requests) < 6
    tasks.revise(task.id, token_budget=0), tasks.resume(task.id), tasks.wait(task.id)
    assert len(fickle.requests) == 6

    [old] = task.draft.evaluators
    warmer = [old.model_copy(update={"spec": old.spec.model_copy(update={"temperature": 1})})]
    assert tasks.preview_rescore(task.id, warmer).judge_calls == 6
    tasks.rescore(task.id, warmer), tasks.wait(task.id)
    assert len(fickle.requests) == 12


def test_equal_outputs_are_a_tie_with_no_pairwise_call(tmp_path, fickle):
    sides = [("x", "y"), ("same", "same"), ("same", "same"), ("x", "X")]
    cases = [case | {"a": a, "b": b} for case, (a, b) in zip(numbered(2, 2), sides, strict=True)]
    task = run_task(tmp_path, cases, variants=TWO, evaluators=[], pairwise={"model": judge(fickle)["model"]})
    [chosen] = reports.report(task.id).preferences
    assert (chosen.ties, chosen.flipped, len(fickle.requests)) == (4, 2, 4)


@pytest.mark.both_databases
def test_scenarios_that_only_end_alike_are_compared(tmp_path, chat_server, fickle):
    person = chat_server(lambda body: '{"message": "hi"}')
    bot = chat_server(lambda body: body["model"] if len(body["messages"]) == 1 else "bye")
    keys = {"user": {"model": {"url": person.url, "model": "user"}, "max_turns": 2}, "evaluators": []}
    variants = [chat_agent(bot, "old"), chat_agent(bot, "new")]
    run_task(tmp_path, numbered(1), variants=variants, pairwise={"model": judge(fickle)["model"]}, **keys)
    assert len(fickle.requests) == 2


def test_an_earlier_tasks_outputs_are_compared_pairwise_too_without_asking_again(tmp_path, chat_server, fickle):
    old = chat_server(lambda body: "" if last_message(body) == "c1 t1" else f"old {last_message(body)}")
    released = run_task(tmp_path, numbered(3, 2), name="release-2.3", variants=[chat_agent(old, "old")])
    asked, was = len(old.requests), outputs(released)
    variants = [{"task": "release-2.3"}, chat_agent(chat_server(last_message), "new")]
    task = run_task(tmp_path, numbered(3, 2), variants=variants, pairwise={"model": judge(fickle)["model"]})
    report, before = reports.document(task.id), reports.document(released.id)["variants"][0]
    assert len(old.requests) == asked and outputs(task) == was and was[0] == "old c0 t1"
    earlier = report["variants"][0]
    assert (earlier["name"], earlier["calls"], earlier["cost"]) == ("release-2.3", None, None)
    assert all(earlier[key] == before[key] for key in ("latency_ms", "tokens", "errors", "failed"))
    assert report["comparisons"][0]["only_variant"] == 6 and "old c0 t1" in str(fickle.requests)
    assert [each.outcome.output for each in tasks.try_cases(tasks.copy_of(task.id))][:2] == ["old c0 t1", "c0 t1"]

    tasks.delete(released.id)
    assert "task: release-2.3" in tasks.as_task_file(task.id)
    looser = task.draft.evaluators[0].model_copy(update={"name": "other", "must_pass": True})
    tasks.rescore(task.id, [looser])
    assert tasks.wait(task.id).status == "completed" and outputs(task) == was
    with pytest.raises(AssayError, match="doesn't exist"):
        tasks.run_again(task.id)


def test_only_what_was_asked_alike_is_reused_and_the_rest_is_nobodys_failure(tmp_path, chat_server, serve):
    async def by_city(request):
        return web.json_response({"text": "{q} in {city}".format(**await request.json())})

    agent = {"url": serve(by_city), "body": {"q": "{{query}}", "city": "{{city}}"}, "output": {"answer": "$.text"}}
    talk = [case | {"city": "Rome"} for case in numbered(1, 3)]
    lone = [{"query": "weather", "city": city} for city in ("Oslo", "Lima")]
    run_task(tmp_path, talk + lone, name="first", variants=[{"column": "city"}, {"name": "bot", "agent": agent}])

    talk[1]["query"], lone[0]["city"] = "changed", "Bern"
    cases = [case | {"reference": "x"} for case in talk + lone[::-1]]
    task = run_task(tmp_path, cases, variants=[{"task": "first", "variant": "bot"}], repeats=1)
    lacking = "no_earlier_output"
    assert outputs(task) == ["c0 t1 in Rome", lacking, lacking, "weather in Lima", lacking]
    report = reports.document(task.id)
    assert [report["variants"][0][key] for key in ("failed", "unscored", "agent_errors")] == [2, 3, 0]
    assert report["warnings"][0]["message"].endswith(": 3.") and not tasks.preview_retry(task.id)


def test_an_earlier_scenario_comes_with_its_transcript(tmp_path, chat_server):
    person, bot = chat_server(lambda body: '{"message": "hi"}'), chat_server(lambda body: "hello")
    user = {"model": {"url": person.url, "model": "user"}, "max_turns": 2}
    run_task(tmp_path, numbered(2), name="first", variants=[chat_agent(bot)], user=user)
    task = run_task(tmp_path, numbered(2), variants=[{"task": "first"}], user=user)
    [variant] = reports.document(task.id)["variants"]
    assert (len(person.requests), len(bot.requests)) == (4, 4)
    assert (variant["endings"]["max_turns"], variant["turns"]["mean"]) == (2, 2)
    with pytest.raises(AssayError, match="only one of"):
        run_task(tmp_path, numbered(2), variants=[{"task": "first"}])


@pytest.mark.parametrize(
    ("variants", "said"),
    [
        ([{"task": "frist"}], "Did you mean “first”"),
        ([{"task": "first", "variant": "curent"}], "has no variant"),
        ([{"task": "first", "column": "output"}], "take no agent"),
        ([{"column": "output", "variant": "current"}], "goes with"),
        ([{"task": "first"}, {"name": "again", "task": "first"}], "are the same"),
        ([{"task": "first"}], "none of these cases"),
    ],
)
def test_a_faulty_reuse_is_refused(tmp_path, variants, said):
    run_task(tmp_path, [{"query": "q", "output": "a"}], name="first")
    with pytest.raises(AssayError, match=said):
        run_task(tmp_path, [{"query": "other", "output": "a"}], variants=variants)


def test_a_task_whose_outputs_are_being_reused_cannot_be_deleted(tmp_path, chat_server):
    first = run_task(tmp_path, cases := [case | {"output": "a"} for case in numbered(9)], name="first")
    variants = [{"task": "first"}, chat_agent(chat_server(last_message))]
    paused = run_task(tmp_path, cases, variants=variants, token_budget=10, concurrency=1)
    with pytest.raises(AssayError, match="unfinished task: nightly"):
        tasks.delete(first.id)
    tasks.cancel(paused.id), tasks.delete(first.id)
