import asyncio
import json
import random
from collections import Counter

from aiohttp import web
from sqlmodel import select

from core import tasks
from core.store.database import reading
from core.store.tables.results import PreferenceRow, ResultRow, ScoreRow, TurnRow
from core.verdicts import Scale
from tests.support.scenarios import CANCELLED, Shop, play, user
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, numbered, write_task
from tests.support.waiting import until

KILLS, CONVERSATIONS, TURNS, REPEATS, CONCURRENCY, DELAY = 20, 70, 3, 2, 4, 0.03
# In flight, and awaiting a commit that is a second late.
MOST_LOST = CONCURRENCY + int(CONCURRENCY / DELAY)


def current(table):
    with reading() as session:
        return session.exec(select(table).where(table.superseded_at.is_(None))).all()


def test_kill_9_at_twenty_moments_loses_no_stored_answer_and_doubles_none(assay, tmp_path, chat_server, serve):
    """Every answer is different, so each stored result can be traced to the call that gave it."""
    calls, sessions = [], {}

    def resending(body):
        calls.append(
            ("resends", last_message(body), [m["content"] for m in body["messages"] if m["role"] == "assistant"])
        )
        return str(len(calls) - 1)

    async def holding(request):
        body = await request.json()
        await asyncio.sleep(DELAY)
        earlier = sessions.setdefault(body["sid"], [])
        calls.append(("holds", body["q"], list(earlier)))
        earlier.append(str(len(calls) - 1))
        return web.json_response({"text": earlier[-1]})

    # One server, so that one thread numbers the calls.
    resends = chat_server(resending, delay=DELAY)

    async def either(request):
        return await (holding if request.path == "/hold" else resends.handle)(request)

    url = serve(either)
    resends.url = f"{url}/v1"
    marks = chat_server(lambda body: '{"reason": "r", "score": 1, "winner": "tie"}')
    holds = {"url": f"{url}/hold", "body": {"q": "{{query}}", "sid": "{{session}}"}, "output": {"answer": "$.text"}}
    cases = numbered(CONVERSATIONS, TURNS)
    task_file = write_task(
        tmp_path,
        cases,
        variants=[chat_agent(resends, "resends"), {"name": "holds", "agent": holds}],
        evaluators=[judge(marks)],
        pairwise={"model": {"url": marks.url, "model": "judge"}},
        repeats=REPEATS,
        concurrency=CONCURRENCY,
    )

    moments, kept, lost = random.Random(9), set(), 0
    for kill in range(KILLS):
        moment = len(calls) + moments.randint(1, 45)
        process = assay(*(("resume", "nightly") if kill else ("run", task_file)), wait=False)
        until(lambda: len(calls) >= moment)  # noqa: B023
        process.kill()
        assert process.wait() == -9
        results = current(ResultRow)
        assert kept <= {row.id for row in results}
        whole = Counter((row.place // TURNS, row.variant, row.repeat) for row in results)
        kept = {row.id for row in results if row.variant == 0 or whole[row.place // TURNS, 1, row.repeat] == TURNS}
        lost_before, lost = lost, len(calls) - len(kept)
        assert lost - lost_before <= MOST_LOST + CONCURRENCY * (TURNS - 1)
    assert assay("resume", "nightly").returncode == 0

    results = {(row.place, row.variant, row.repeat): row for row in current(ResultRow)}
    expected = len(cases) * REPEATS
    assert len(results) == len(current(ResultRow)) == len(current(ScoreRow)) == 2 * expected
    assert len(current(PreferenceRow)) == expected
    assert kept <= {row.id for row in results.values()}
    # After the last kill, exactly what wasn't stored was asked for.
    assert len(calls) - 2 * expected in range(lost, lost + CONCURRENCY + 1)
    for (place, variant, repeat), row in results.items():
        earlier = [results[before, variant, repeat].output for before in range(place - place % TURNS, place)]
        assert calls[int(row.output)] == (("resends", "holds")[variant], cases[place]["query"], earlier)
    assert [tally.passed for tally in tasks.tallies(tasks.named("nightly").id)] == [expected] * 2


def test_the_endpoints_saw_what_the_task_reports_across_a_kill_a_pause_and_a_rescoring(assay, tmp_path, chat_server):
    answered, limit = [], [20]

    async def reply(body):
        """Past the limit, calls hang until it is raised. One whose caller is gone by then is never answered."""
        if len(answered) >= (then := limit[0]):
            while limit[0] == then:
                await asyncio.sleep(0.01)
            if then == 20:
                return web.Response(status=499)
        answered.append(last_message(body))
        return '{"reason": "r", "score": 1}'

    def reported():
        report = json.loads(assay("report", "nightly", "--json").stdout)
        return [(used["calls"], used["tokens"]) for used in (report["variants"][0], report["judges"])]

    bot, marks = chat_server(last_message), chat_server(reply)
    cases = [{"query": f"c{n}", "reference": "\n".join(f"- [ ] point {i}" for i in range(6))} for n in range(10)]
    process = assay(
        "run",
        write_task(tmp_path, cases, variants=[chat_agent(bot)], evaluators=[judge(marks)], concurrency=3),
        wait=False,
    )
    until(lambda: len(answered) == 20 and marks.in_flight == 3)
    task = tasks.named("nightly")
    until(lambda: (used := tasks.spending(task.id)).judges.calls == 20 and used.agents.calls == 10)
    process.kill()
    process.wait()

    limit[0] = 40
    process = assay("resume", "nightly", wait=False)
    until(lambda: len(answered) == 40 and marks.in_flight == 3)
    tasks.pause(task.id)
    limit[0] = 1000
    process.wait(120)
    assert reported() == [(10, 150), (len(answered), 15 * len(answered))]

    assert assay("resume", "nightly").returncode == 0
    [before] = task.draft.evaluators
    lenient = before.spec.model_copy(update={"scale": Scale(threshold=0.5)})
    tasks.rescore(task.id, [before.model_copy(update={"name": "lenient", "spec": lenient})])
    assert assay("resume", "nightly").returncode == 0
    assert (len(bot.requests), len(answered), len(set(answered))) == (10, 60, 60)
    assert reported() == [(10, 150), (60, 900)]
    assert tasks.tallies(task.id)[0].passed == 10


def test_kill_9_at_ten_moments_of_scenarios_gives_one_result_each_and_pays_for_no_stored_turn_twice(
    assay, tmp_path, chat_server, serve
):
    """Every message is different, so each call can be traced to its turn."""
    says = [[f"{number}a", f"{number}b", "cancel", f"{number}c", "yes"] for number in range(60)]
    bot, player = chat_server(last_message, delay=DELAY), chat_server(play, delay=DELAY)
    shop = Shop(serve, delay=DELAY)
    task_file = write_task(
        tmp_path,
        [{"query": "Ann: " + " | ".join(lines)} for lines in says],
        variants=[chat_agent(bot), shop.agent()],
        evaluators=[CANCELLED],
        user=user(player),
        concurrency=CONCURRENCY,
    )

    def asked():
        """(place, number) of each call to the agent whose history is resent."""
        return [(int(body["messages"][0]["content"][:-1]), len(body["messages"]) // 2 + 1) for body in [*bot.requests]]

    moments, stored_then, half_done = random.Random(4), [], 0
    for kill in range(10):
        moment = len(bot.requests) + moments.randint(5, 20)
        process = assay(*(("resume", "nightly") if kill else ("run", task_file)), wait=False)
        until(lambda: len(bot.requests) >= moment)  # noqa: B023
        process.kill()
        assert process.wait() == -9
        turns = {(row.place, row.number) for row in current(TurnRow) if row.variant == 0}
        half_done += any((place, 5) not in turns for place, _ in turns)
        stored_then.append((len(bot.requests), turns))
    assert assay("resume", "nightly").returncode == 0

    assert half_done
    assert [turns & set(asked()[calls:]) for calls, turns in stored_then] == [set()] * 10
    results = current(ResultRow)
    assert sorted((row.place, row.variant) for row in results) == [(n, v) for n in range(60) for v in (0, 1)]
    assert all([turn.query for turn in tasks.transcript_of(row)] == says[row.place] for row in results)
    assert len(current(TurnRow)) == 5 * len(results)
    # The shop passes only if an interrupted conversation began again from its setup hook.
    assert tasks.tallies(tasks.named("nightly").id)[1].passed == 60
