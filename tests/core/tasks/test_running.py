import asyncio
import json
import threading
from collections import Counter

import pytest
from aiohttp import web
from sqlmodel import select

from core import notices, sets, tasks
from core.errors import AssayError
from core.store.database import reading
from core.store.tables.results import PreferenceRow
from core.tasks.keys import Keyring
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, run_task, start_task
from tests.support.waiting import until

FULL_MARKS = '{"reason": "fine", "score": 1}'


def test_a_verdict_follows_the_definition(tmp_path, chat_server, counts):
    marks = chat_server(lambda body: "I refuse." if "mute" in json.dumps(body) else FULL_MARKS)
    cases = [
        {"query": "right", "reference": "a", "output": "a"},
        {"query": "wrong", "reference": "a", "output": "b"},
        {"query": "mute, right", "reference": "a", "output": "a"},
        {"query": "mute, wrong", "reference": "a", "output": "b"},
        {"query": "nothing applies", "reference": None, "output": "a"},
        {"query": "no output", "reference": "a", "output": None},
    ]
    never = {"name": "never", "rules": [{"op": "length", "min": 99}], "report_only": True}
    task = run_task(tmp_path, cases, evaluators=[{"name": "exact", "rules": [{"op": "equals"}]}, judge(marks), never])

    assert task.status == "completed"
    assert counts(task) == (1, 3, 1, 2)
    assert [str(notice.message) for notice in notices.recent()] == ["“nightly” has finished."]


def test_agent_errors_alone_make_no_rate(tmp_path):
    task = run_task(tmp_path, [{"query": "a", "output": "x"}, {"query": "b", "output": None}], evaluators=[])
    assert tasks.tallies(task.id)[0].pass_rate is None


def test_each_stage_has_the_tasks_concurrency_and_no_more(tmp_path, chat_server):
    def gathered(say):
        everyone = asyncio.Event()

        async def reply(body):
            if server.in_flight == 6:
                everyone.set()
            await everyone.wait()
            return say(body)

        server = chat_server(reply, delay=0.01)
        return server

    agent, marks = gathered(lambda body: body["model"]), gathered(lambda _body: FULL_MARKS)
    evaluators = [judge(marks), judge(marks, "relevant", template="relevance")]
    run_task(
        tmp_path,
        numbered(60),
        variants=[chat_agent(agent), chat_agent(agent, "other")],
        evaluators=evaluators,
        concurrency=6,
    )

    assert (agent.most_in_flight, marks.most_in_flight) == (6, 6)
    assert (len(agent.requests), len(marks.requests)) == (120, 240)


def test_a_slow_judge_does_not_idle_the_agent(tmp_path, chat_server, echo, rows):
    release = threading.Event()

    async def held(body):
        await asyncio.to_thread(release.wait)
        return FULL_MARKS

    task = tasks.get(
        start_task(
            tmp_path, numbered(30), variants=[chat_agent(echo)], evaluators=[judge(chat_server(held))], concurrency=2
        )
    )
    try:
        until(lambda: len(rows(task)) == 30)
        assert tasks.progress(task.id).done == 0
    finally:
        release.set()
    assert tasks.wait(task.id).status == "completed"


def test_mt_bench_conversations_never_share_a_history(tmp_path, data, chat_server, rows):
    questions = [json.loads(line) for line in (data / "mt_bench" / "question.jsonl").read_text().splitlines()]
    cases = [{"session_id": str(q["question_id"]), "query": turn} for q in questions for turn in q["turns"]]
    given = {}

    def reply(body):
        answer = f"answer {len(given)}"
        given[answer] = (body["model"], last_message(body))
        return answer

    server = chat_server(reply, delay=0.002)
    task = run_task(
        tmp_path,
        cases,
        variants=[chat_agent(server, "a"), chat_agent(server, "b")],
        evaluators=[],
        repeats=2,
        concurrency=30,
    )

    turns = {tuple(turn.strip() for turn in question["turns"]) for question in questions}
    second_turns = [body for body in server.requests if len(body["messages"]) > 1]
    assert (task.conversations, len(rows(task)), len(server.requests), len(second_turns)) == (80, 640, 640, 320)
    for body in second_turns:
        first, answer, second = (message["content"] for message in body["messages"])
        assert (first.strip(), second.strip()) in turns
        assert given[answer] == (body["model"], first)
    assert len({body["messages"][1]["content"] for body in second_turns}) == 320


def test_turns_run_in_turn_order_with_a_fresh_session_each_time(tmp_path, serve):
    heard = {}

    async def handle(request):
        body = await request.json()
        heard.setdefault(body["sid"], []).append((body["q"], body["city"]))
        return web.json_response({"text": "ok"})

    agent = {
        "preset": "http",
        "url": serve(handle),
        "body": {"q": "{{query}}", "sid": "{{session}}", "city": "{{city}}"},
        "output": {"answer": "$.text"},
    }
    cases = [{"session_id": "s", "turn": turn, "query": f"t{turn}", "城市": "杭州"} for turn in (3, 1, 2)]
    run_task(tmp_path, cases, variants=[{"name": "a", "agent": agent, "inputs": {"city": "城市"}}], repeats=3)

    assert list(heard.values()) == [[("t1", "杭州"), ("t2", "杭州"), ("t3", "杭州")]] * 3


def test_a_failed_turn_fails_the_later_ones_without_asking(tmp_path, chat_server, rows, counts):
    server = chat_server(lambda body: web.Response(status=400) if last_message(body) == "c0 t2" else last_message(body))
    task = run_task(tmp_path, numbered(2, turns=3), variants=[chat_agent(server)])

    assert [row.error_kind for row in rows(task)] == [None, "request", "earlier_turn", None, None, None]
    assert counts(task) == (4, 2, 2, 0)
    assert len(server.requests) == 5


def test_text_that_a_database_refuses_does_not_sink_the_run(tmp_path, chat_server, rows):
    reply = (
        '{"choices": [{"message": {"content": "a\\u0000b\\ud800"}}], "usage": {"total_tokens": 99999999999999999999}}'
    )
    server = chat_server(lambda body: web.Response(text=reply, content_type="application/json"))
    task = run_task(tmp_path, numbered(3), variants=[chat_agent(server)])
    assert [(row.output, row.tokens) for row in rows(task)] == [("a\ufffdb\ufffd", None)] * 3


@pytest.mark.parametrize(("judge_name", "expected"), [("GPT-4", (55, 40, 5)), ("ChatGPT", (44, 27, 29))])
def test_llmbar_replayed(tmp_path, data, chat_server, judge_name, expected):
    pairs = json.loads((data / "llmbar" / f"{judge_name}_Vanilla.result.json").read_text())

    def replay(body):
        number, _, side = last_message(body).split()[0].partition(":")
        swapped = side == "2"
        winner = pairs[int(number)]["results"][0][f"swap = {swapped}"]["winner"]
        return json.dumps({"reason": "replayed", "winner": "A" if winner == side else "B"})

    cases = [
        {"query": f"{n} {p['input']}", "one": f"{n}:1 {p['output_1']}", "two": f"{n}:2 {p['output_2']}"}
        for n, p in enumerate(pairs)
    ]
    pairwise = {"model": {"url": chat_server(replay).url, "model": "judge"}, "prompt": "{{output_a}}\n{{output_b}}"}
    task = run_task(tmp_path, cases, variants=[{"column": "one"}, {"column": "two"}], evaluators=[], pairwise=pairwise)

    from core import reports

    outcome = reports.document(task.id)["comparisons"][0]["pairwise"]
    assert (outcome["wins"], outcome["losses"], outcome["flipped"]) == expected
    assert (outcome["ties"], outcome["errors"]) == (expected[2], 0)


@pytest.mark.parametrize(("every_pair", "pairs"), [(False, [(0, 1), (0, 2)]), (True, [(0, 1), (0, 2), (1, 2)])])
def test_pairs_are_against_the_baseline_or_all(tmp_path, chat_server, every_pair, pairs):
    server = chat_server(lambda body: '{"reason": "r", "winner": "tie"}')
    cases = [{"query": "q", "a": "1", "b": "2", "c": "3"}, {"query": "r", "a": None, "b": "2", "c": "3"}]
    pairwise = {"model": {"url": server.url, "model": "judge"}, "every_pair": every_pair}
    run_task(tmp_path, cases, variants=[{"column": name} for name in "abc"], pairwise=pairwise)

    with reading() as session:
        stored = Counter(
            (p.place, p.first_variant, p.second_variant, p.winner) for p in session.exec(select(PreferenceRow))
        )
    assert stored == Counter(
        [(0, *pair, "tie") for pair in pairs] + [(1, *pair, "tie" if pair[0] else None) for pair in pairs]
    )


def test_pause_at_concurrency_one_and_resume_twice(tmp_path, chat_server, rows):
    slow = chat_server(last_message, delay=0.05)
    task_id = start_task(tmp_path, numbered(40, turns=3), variants=[chat_agent(slow)], concurrency=1)
    until(lambda: len(slow.requests) >= 4)
    tasks.pause(task_id)
    task = tasks.wait(task_id)

    assert task.status == "paused"
    assert len(rows(task)) == len(slow.requests) < 120
    with pytest.raises(AssayError, match="nightly"):
        sets.delete(task.plan.sets[0].set_id)

    slow.delay = 0
    tasks.resume(task_id)
    tasks.resume(task_id)
    assert tasks.wait(task_id).status == "completed"
    assert (
        [row.output for row in rows(task)]
        == [last_message(body) for body in slow.requests]
        == [c["query"] for c in numbered(40, 3)]
    )
    assert [len(body["messages"]) for body in slow.requests] == [1, 3, 5] * 40


def test_resuming_at_once_does_not_ask_again_for_a_call_in_flight(tmp_path, chat_server):
    slow = chat_server(last_message, delay=1.5)
    task_id = start_task(tmp_path, numbered(2), variants=[chat_agent(slow)], concurrency=1)
    until(lambda: slow.requests)
    tasks.pause(task_id)
    tasks.resume(task_id)
    assert tasks.wait(task_id).status == "completed"
    assert (len(slow.requests), slow.most_in_flight) == (2, 1)


def test_tasks_past_the_limit_queue_and_can_be_paused_or_cancelled(tmp_path, chat_server, echo, configure):
    configure(ASSAY_MAX_RUNNING_TASKS=1)
    slow = chat_server(last_message, delay=0.3)
    long = start_task(tmp_path, numbered(999), variants=[chat_agent(slow)], concurrency=1)
    paused, waiting = (start_task(tmp_path, numbered(2), variants=[chat_agent(echo)]) for _ in range(2))
    until(lambda: len(slow.requests) > 2)
    assert [tasks.get(id_).status for id_ in (long, paused, waiting)] == ["running", "queued", "queued"]

    tasks.pause(paused)
    tasks.cancel(long)
    assert [tasks.wait(id_).status for id_ in (long, paused, waiting)] == ["cancelled", "paused", "completed"]
    with pytest.raises(AssayError) as refused:
        tasks.resume(long)
    assert refused.value.code == "wrong_status"


def test_a_long_task_does_not_starve_a_short_one(tmp_path, chat_server):
    server = chat_server(last_message, delay=0.05)
    long = start_task(tmp_path, numbered(9000), set_name="long", variants=[chat_agent(server)])
    assert run_task(tmp_path, numbered(5), variants=[chat_agent(server)]).status == "completed"
    assert tasks.get(long).status == "running"

    tasks.delete(long)
    assert [task.name for task in tasks.listed()] == ["nightly 2"]


def test_spending_keeps_agents_and_judges_apart(tmp_path, chat_server, echo):
    marks = chat_server(lambda body: FULL_MARKS)
    silent = chat_server(lambda body: web.json_response({"choices": [{"message": {"content": "a"}}]}))
    variants = [chat_agent(echo, price_in=1000, price_out=2000), chat_agent(silent, "silent")]
    spending = tasks.spending(run_task(tmp_path, numbered(4), variants=variants, evaluators=[judge(marks)]).id)

    assert spending.variants == {0: tasks.Usage(60, pytest.approx(0.08)), 1: tasks.Usage(None, None, unreported=4)}
    assert spending.judges == tasks.Usage(120, None, unpriced=True)


def test_a_cost_that_leaves_some_tokens_out_says_so(tmp_path, chat_server):
    bare = {"choices": [{"message": {"content": "a"}}], "usage": {"total_tokens": 100}}
    server = chat_server(lambda body: web.json_response(bare) if last_message(body) == "c0 t1" else "a")
    task = run_task(tmp_path, numbered(2), variants=[chat_agent(server, price_in=1000, price_out=2000)])
    assert tasks.spending(task.id).agents == tasks.Usage(115, pytest.approx(0.02), unpriced=True)


def test_an_inline_agents_rate_limit_is_among_those_that_shards_divide(tmp_path, echo):
    task = run_task(tmp_path, numbered(1), variants=[chat_agent(echo, requests_per_minute=600)])
    assert task.plan.variants[0].access(Keyring().keys).requests_per_minute == 600
