import pytest
from aiohttp import web

from core import conversations, reports, tasks
from tests.support.scenarios import CANCELLED, Shop, scripts
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, run_task, start_task
from tests.support.waiting import until


@pytest.fixture
def shop(serve):
    return Shop(serve)


def run(folder, variants, count=2, **keys):
    return run_task(folder, scripts(count, "cancel", "yes"), variants=variants, **{"evaluators": [CANCELLED]} | keys)


@pytest.mark.both_databases
@pytest.mark.parametrize("isolation", [{}, {"hooks": ("state", "teardown"), "serial": True}], ids=["setup", "serial"])
def test_an_agent_with_state_scores_the_same_alone_over_repeats_and_as_a_second_variant(
    tmp_path, serve, counts, isolation
):
    shop = Shop(serve, delay=0.002)
    cases = scripts(20, "cancel", "yes") + [
        {"session_id": f"no{n}", "query": q} for n in range(5) for q in ("cancel", "no")
    ]

    def run(names, **keys):
        variants = [shop.agent(name, **isolation) for name in names]
        return run_task(tmp_path, cases, variants=variants, evaluators=[CANCELLED], concurrency=20, **keys)

    assert counts(run(["new"])) == (20, 5, 0, 0)
    assert counts(run(["new"], repeats=5)) == (100, 25, 0, 0)
    both = run(["old", "new"])
    assert counts(both, 0) == counts(both, 1) == (20, 5, 0, 0)
    assert (shop.count("state"), shop.count("teardown"), shop.threads) == (200, 200, {})


def test_without_hooks_a_repeat_meets_what_the_first_run_left(tmp_path, shop, counts):
    assert counts(run(tmp_path, [shop.agent(hooks=())], count=1, repeats=3, concurrency=1)) == (1, 2, 0, 0)


def test_two_tasks_take_turns_at_one_serial_backend(tmp_path, serve, counts):
    shop = Shop(serve, delay=0.01)
    keys = {"variants": [shop.agent(serial=True)], "evaluators": [CANCELLED], "concurrency": 5}
    started = [start_task(tmp_path, scripts(15, "cancel", "yes"), **keys) for _ in range(2)]
    assert [counts(tasks.wait(each)) for each in started] == [(15, 0, 0, 0)] * 2
    assert shop.most_threads == 1


def test_the_state_is_on_the_last_turn_where_a_conversation_is_scored_once(tmp_path, shop, rows):
    task = run(tmp_path, [shop.agent()], count=1)
    assert [part for part, _ in shop.log] == ["setup", "ask", "ask", "state", "teardown"]
    first, last = rows(task)
    assert (tasks.answer_of(first).state, tasks.answer_of(last).state) == (None, {"order": "cancelled"})
    assert [call.name for call in tasks.answer_of(last).tool_calls] == ["cancel_order"]
    assert tasks.progress(task.id).done == 2


@pytest.mark.both_databases
@pytest.mark.parametrize("hook", ["setup", "state", "teardown"])
def test_a_hook_that_breaks_leaves_it_unscored_until_a_retry_starts_again(tmp_path, shop, rows, counts, hook):
    shop.broken.add(hook)
    task = run(tmp_path, [shop.agent()])
    assert (task.status, counts(task)) == ("completed", (0, 0, 0, 2))
    last = rows(task)[-1]
    assert last.error_kind == conversations.HOOK
    assert f"The {hook} hook failed" in str(tasks.latest_results(task.id)[0].output)
    assert last.output == (None if hook == "setup" else "It is cancelled.")
    assert tasks.spending(task.id).agents.calls == shop.count("ask") == (0 if hook == "setup" else 4)

    shop.broken.clear()
    assert tasks.preview_retry(task.id).results == 4
    tasks.retry_errors(task.id)
    assert counts(tasks.wait(task.id)) == (2, 0, 0, 0)
    assert shop.count("setup") == 4


@pytest.mark.parametrize("hook", ["setup", "state", "teardown"])
def test_a_hook_that_keeps_failing_pauses_the_task(tmp_path, shop, hook):
    shop.broken.add(hook)
    task = run(tmp_path, [shop.agent()], count=60, concurrency=2)
    assert task.status == "paused"
    assert f"The {hook} hook failed" in str(task.reason)
    assert shop.count("setup") < 30


def test_teardown_follows_an_agents_error_which_stays_the_agents(tmp_path, shop, counts):
    shop.broken.add("yes")
    assert counts(run(tmp_path, [shop.agent()])) == (0, 2, 2, 0)
    assert (shop.count("state"), shop.count("teardown"), shop.threads) == (0, 2, {})


@pytest.mark.parametrize("stop", [tasks.pause, tasks.cancel])
def test_teardown_follows_a_pause_or_a_cancel(tmp_path, serve, counts, stop):
    shop = Shop(serve, delay=0.05)
    cases = scripts(40, "hello", "cancel", "yes", "thanks")
    task_id = start_task(tmp_path, cases, variants=[shop.agent()], evaluators=[CANCELLED], concurrency=4)
    until(lambda: shop.count("ask") >= 6)
    stop(task_id)
    assert tasks.wait(task_id).status != "completed"
    assert (shop.threads, shop.count("teardown")) == ({}, shop.count("setup"))
    if stop is tasks.pause:
        tasks.resume(task_id)
        assert counts(tasks.wait(task_id)) == (40, 0, 0, 0)


def test_a_rescoring_sees_the_whole_conversation_and_leaves_a_broken_hook_unscored(tmp_path, shop, counts):
    exact = {"name": "short", "rules": [{"op": "contains", "value": "cancel"}]}
    whole = run(tmp_path, [shop.agent()]).draft.evaluators
    task = run(tmp_path, [shop.agent()], evaluators=[exact])
    shop.broken.add("state")
    broken = run(tmp_path, [shop.agent()], evaluators=[exact])
    assert (counts(task), counts(broken)) == ((4, 0, 0, 0), (2, 0, 0, 2))
    calls = len(shop.log)
    for each in (task, broken):
        tasks.rescore(each.id, whole)
    assert (counts(tasks.wait(task.id)), counts(tasks.wait(broken.id))) == ((2, 0, 0, 0), (0, 0, 0, 2))
    assert len(shop.log) == calls


def test_the_trial_holds_whole_conversations_between_their_hooks(tmp_path, shop):
    task = run(tmp_path, [shop.agent()], count=3)
    shop.log.clear()
    tried = tasks.try_cases(tasks.copy_of(task.id))
    assert [[score.passed for score in each.scores.values()] for each in tried] == [[], [True]] * 2
    assert (shop.count("setup"), shop.count("teardown")) == (2, 2)


@pytest.mark.both_databases
def test_repeats_or_variants_of_an_agent_with_tools_and_no_setup_are_warned_of(tmp_path, shop, chat_server):
    call = {"id": "1", "type": "function", "function": {"name": "cancel_order", "arguments": "{}"}}
    reply = {"choices": [{"finish_reason": "stop", "message": {"content": "Done.", "tool_calls": [call]}}]}
    acting, talking = chat_server(lambda body: web.json_response(reply)), chat_server(last_message)

    def warned(*variants, **keys):
        task = run(tmp_path, list(variants), evaluators=[], **keys)
        in_text = "has no setup hook" in reports.as_text(task.id)
        assert in_text == ("shared_state" in [each["code"] for each in reports.document(task.id)["warnings"]])
        return bool(tasks.state_warning(task.plan)), in_text

    assert warned(shop.agent(hooks=()), repeats=2) == warned(shop.agent("a", hooks=()), shop.agent("b")) == (True, True)
    assert warned(shop.agent(hooks=())) == warned(shop.agent(), repeats=2) == (False, False)
    assert warned(chat_agent(talking), repeats=2) == (False, False)
    assert warned(chat_agent(acting), repeats=2) == (False, True)
