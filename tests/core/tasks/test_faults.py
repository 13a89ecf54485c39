import asyncio
import sqlite3

import pytest
from aiohttp import web
from sqlalchemy import event

from core import agents, notices, tasks
from core.errors import AssayError
from core.store import database
from tests.support.servers import ChatServer, Loopback, free_port, last_message
from tests.support.tasks import chat_agent, judge, numbered, run_task, write_task
from tests.support.waiting import until


def number(body):
    return int(last_message(body).split()[0][1:])


def test_a_wrong_key_pauses_and_the_mended_agent_goes_on(tmp_path, chat_server, rows, counts):
    server = chat_server(last_message, key="sk-right-0123456789")
    connection = agents.Connection(preset="openai-chat", url=server.url, model="m")
    agent = agents.create("Bot", connection, keys={"secret": "sk-wrong-0123456789"})
    task = run_task(tmp_path, numbered(30), variants=[{"name": "current", "agent": "Bot"}])

    assert (task.status, task.reason.code, rows(task)) == ("paused", "auth", [])
    assert "current: The key was refused" in str(task.reason)
    assert "is paused" in str(notices.recent()[0].message)

    agents.save(agent.agent_id, connection, keys={"secret": server.key})
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (30, 0, 0, 0)


def test_a_judges_exhausted_quota_pauses_and_keeps_the_answers(tmp_path, chat_server, echo, counts):
    empty = {"error": {"code": "insufficient_quota", "message": "You exceeded your current quota"}}
    marks = chat_server(
        lambda body: '{"score": 1}' if len(marks.requests) < 6 else web.json_response(empty, status=429)
    )
    task = run_task(tmp_path, numbered(20), variants=[chat_agent(echo)], evaluators=[judge(marks)])
    assert (task.status, task.reason.code) == ("paused", "quota")

    marks.reply = lambda body: '{"reason": "r", "score": 1}'
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (20, 0, 0, 0)
    assert len(echo.requests) == 20


def test_an_outage_in_mid_run_fails_no_case(tmp_path, chat_server, counts):
    server = chat_server(lambda body: last_message(body) if len(server.requests) <= 30 else web.Response(status=503))
    task = run_task(tmp_path, numbered(200), variants=[chat_agent(server)], concurrency=1)
    assert (task.status, task.reason.code, counts(task)[1]) == ("paused", "endpoint_failing", 0)
    assert len(server.requests) == 50

    server.reply = last_message
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (200, 0, 0, 0)


def test_cases_that_a_judge_skips_do_not_hide_its_outage(tmp_path, chat_server, counts):
    marks = chat_server(lambda body: web.Response(status=404))
    cases = [{"query": f"q{number}", "reference": "a" if number % 2 else None, "output": "a"} for number in range(60)]
    task = run_task(tmp_path, cases, evaluators=[judge(marks)], concurrency=1)
    assert (task.status, len(marks.requests)) == ("paused", 10)

    marks.reply = lambda body: '{"reason": "r", "score": 1}'
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (30, 0, 0, 30)


def test_an_endpoint_that_is_not_up_pauses_even_a_small_task(tmp_path, counts):
    server, port = ChatServer(last_message), free_port()
    server.url = f"http://127.0.0.1:{port}/v1"
    task = run_task(tmp_path, numbered(2), variants=[chat_agent(server)])
    assert (task.status, task.reason.code) == ("paused", "unreachable")

    listening = Loopback(server.handle, port)
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (2, 0, 0, 0)
    listening.close()


@pytest.mark.parametrize("status", [400, 403, 500])
def test_cases_that_fail_faster_than_the_rest_answer_are_no_outage(tmp_path, chat_server, counts, status):
    async def reply(body):
        if number(body) % 2:
            return web.Response(status=status)
        await asyncio.sleep(0.3)
        return last_message(body)

    task = run_task(tmp_path, numbered(200), variants=[chat_agent(chat_server(reply))], concurrency=60)
    assert (task.status, counts(task)) == ("completed", (100, 100, 100, 0))


def test_a_stretch_of_cases_that_always_fail_is_got_past(tmp_path, chat_server, counts):
    server = chat_server(lambda body: web.Response(status=500) if number(body) < 15 else last_message(body))
    task = run_task(tmp_path, numbered(30), variants=[chat_agent(server)], concurrency=1)
    assert task.status == "paused"
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (15, 15, 15, 0)


def test_under_429_the_task_slows_down_and_loses_nothing(tmp_path, chat_server, counts):
    def reply(body):
        return (
            web.Response(status=429, headers={"Retry-After": "1"})
            if 10 < len(server.requests) < 20
            else last_message(body)
        )

    server = chat_server(reply)
    task = run_task(tmp_path, numbered(60), variants=[chat_agent(server)], concurrency=10)
    assert counts(task) == (60, 0, 0, 0)
    assert len(server.requests) <= 70


@pytest.mark.parametrize(
    ("status", "words", "headers", "code"),
    [
        (429, '{"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}', {}, "quota"),
        (400, "You have reached your specified API usage limits.", {}, "quota"),
        (400, "API key not valid. Please pass a valid API key.", {}, "auth"),
        (429, "Come back tomorrow.", {"Retry-After": "86400"}, "rate_limit"),
    ],
)
def test_a_limit_that_waiting_cannot_lift_pauses_with_its_cause(
    tmp_path, chat_server, rows, status, words, headers, code
):
    server = chat_server(lambda body: web.Response(status=status, text=words, headers=headers))
    task = run_task(tmp_path, numbered(3), variants=[chat_agent(server)], concurrency=1)
    assert (task.status, task.reason.code, rows(task), len(server.requests)) == ("paused", code, [], 1)
    assert words in str(task.reason)


def test_a_request_too_large_for_the_rate_limit_errs_at_once(tmp_path, chat_server, counts):
    words = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 30601."
    server = chat_server(lambda body: web.Response(status=429, text=words) if number(body) == 7 else last_message(body))
    task = run_task(tmp_path, numbered(20), variants=[chat_agent(server, retries=2)])
    assert (task.status, counts(task), len(server.requests)) == ("completed", (19, 1, 1, 0), 20)


def test_a_budget_pauses_the_task_until_it_is_raised(tmp_path, chat_server, counts):
    server = chat_server(last_message, delay=0.05)
    task = run_task(tmp_path, numbered(100), variants=[chat_agent(server)], token_budget=150, concurrency=1)
    assert (task.status, task.reason.code) == ("paused", "budget_reached")
    assert task.tokens_used == 15 * len(server.requests) == 150
    with pytest.raises(AssayError, match="Raise it"):
        tasks.resume(task.id)

    server.delay = 0
    tasks.revise(task.id, token_budget=0)
    tasks.resume(task.id)
    assert counts(tasks.wait(task.id)) == (100, 0, 0, 0)


def test_a_full_disk_pauses_the_task_and_loses_no_answer(tmp_path, chat_server, counts):
    if not database.is_sqlite():
        pytest.skip("the size of a SQLite file can be capped; a server's disk can't")
    server = chat_server(lambda body: last_message(body) + " " * 9000, delay=0.01)
    draft, keyring = tasks.read_task_file(write_task(tmp_path, numbered(300), variants=[chat_agent(server)]))
    with sqlite3.connect(database.url().database) as probe:
        most = [probe.execute("PRAGMA page_count").fetchone()[0] + 150]
    event.listen(
        database.engine(), "checkout", lambda connection, *_: connection.execute(f"PRAGMA max_page_count={most[0]}")
    )

    task_id = tasks.start(draft, keyring=keyring)
    task = until(lambda: (found := tasks.get(task_id)).status == "paused" and found)
    assert task.reason.code == "disk_full"

    most[0] = 10**8
    tasks.resume(task_id)
    assert counts(tasks.wait(task_id)) == (300, 0, 0, 0)
    assert len(server.requests) == 300
