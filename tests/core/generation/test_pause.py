import asyncio
import threading

import pytest
from aiohttp import web

from core import generation, llm, notices, sets
from core.errors import AssayError
from tests.core.generation.writer import Writer, begin, generate, model_at, queries, running_out
from tests.core.knowledge.documents import handbook
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")


def resumed(paused, *more):
    generation.resume(paused.id, *more)
    return generation.wait(paused.id)


@pytest.mark.both_databases
def test_a_spent_quota_pauses_and_resuming_pays_for_nothing_twice(chat_server):
    reply = running_out(Writer(), 3)
    paused = generate(chat_server(reply), [handbook()])
    assert (paused.status, paused.error.code, paused.tokens.total) == ("paused", "quota", 3 * 15)
    assert (generation.paused()[0].id, queries(paused.set_id)) == (paused.id, [])
    [notice] = notices.recent()
    assert notice.query == {"job": paused.id} and "quota or balance is used up" in str(notice.message)
    assert resumed(paused).status == "paused"
    reply.left = 100
    ended = resumed(paused)
    assert (ended.status, ended.generated, ended.warnings, ended.error) == ("completed", 10, [], None)
    # The plan and five batches.
    assert (len(reply.paid), len(set(reply.paid)), ended.tokens.total) == (6, 6, 6 * 15)
    assert (generation.paused(), sets.get(ended.set_id).status.state) == ([], "ready")
    with pytest.raises(AssayError, match="Only a paused"):
        generation.resume(ended.id)


def test_replies_in_flight_when_the_key_is_refused_are_kept(chat_server):
    writer, go = Writer(), threading.Event()

    async def reply(body):
        if len(server.requests) == 6:
            return web.json_response({"error": "revoked"}, status=401)
        while len(server.requests) > 1 and not go.is_set():
            await asyncio.sleep(0.02)
        return writer(body)

    server = chat_server(reply)
    started = begin(server, concurrency=5)
    until(lambda: len(server.requests) == 6 and server.in_flight == 4)
    go.set()
    paused = generation.wait(started)
    assert (paused.status, paused.error.code, paused.tokens.total) == ("paused", "auth", 5 * 15)
    assert (resumed(paused).generated, len(server.requests)) == (10, 7)


@pytest.mark.parametrize("answered", [2, 5], ids=["early", "at the last batch"])
def test_an_outage_pauses_and_uses_up_no_top_up(chat_server, answered):
    writer = Writer()

    def reply(body):
        failing = len(server.requests) > answered
        return web.Response(status=503, headers={"Retry-After": "0"}) if failing else writer(body)

    server = chat_server(reply)
    paused = generate(server, concurrency=1)
    assert (paused.status, paused.error.code) == ("paused", "server")
    server.reply, server.requests = writer, []
    ended = resumed(paused)
    assert (ended.generated, ended.warnings, len(server.requests)) == (10, [], 6 - answered)


def test_it_goes_on_with_another_model_when_its_own_is_deleted(chat_server):
    writer = Writer()
    paused = generate(chat_server(running_out(writer, 3)))
    llm.delete_model(paused.request.model_id)
    with pytest.raises(AssayError):
        generation.resume(paused.id)
    other = chat_server(writer)
    assert (resumed(paused, model_at(other)).generated, len(other.requests)) == (10, 3)


def test_cancelling_a_paused_one_or_deleting_its_set_ends_it(chat_server):
    paused = generate(chat_server(running_out(Writer(), 3)))
    generation.cancel(paused.id)
    assert (generation.get(paused.id).status, sets.listed(), generation.paused()) == ("cancelled", [], [])
    paused = generate(chat_server(running_out(Writer(), 3)))
    sets.delete(paused.set_id)
    assert generation.paused() == []
    with pytest.raises(AssayError):
        generation.resume(paused.id)


def test_a_failed_generation_leaves_an_intact_set_ready(chat_server):
    set_id = sets.create("Old")
    sets.add_cases(set_id, [sets.NewCase("Why?")])
    assert generate(chat_server(running_out(Writer(), 0)), set_id=set_id).status == "failed"
    assert sets.get(set_id).status == sets.Status()
