"""Against servers that others wrote."""

import os
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from a2a.compat.v0_3.conversions import to_compat_agent_card
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from core import agents, llm, loop, reports, tasks
from core.answers import Question
from tests.core.agents.asking import talk
from tests.support.servers import free_port
from tests.support.tasks import run_task
from tests.support.waiting import until

LOCAL_MODEL = os.environ.get("ASSAY_TEST_MODEL_URL")


class Counting(AgentExecutor):
    def __init__(self):
        self.heard = {}
        self.is_broke = True

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        self.heard.setdefault(context.context_id, []).append(text)
        if text == "briefly":
            await event_queue.enqueue_event(new_text_message("a message", context_id=context.context_id))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work(task.new_agent_message([new_text_part("working")]))
        if text == "fail":
            await task.failed(task.new_agent_message([new_text_part("boom")]))
        elif text == "tenant":
            await task.complete(task.new_agent_message([new_text_part(context.call_context.tenant)]))
        elif text == "plan":
            await task.add_artifact([new_text_part("A draft")])
            await task.requires_input(task.new_agent_message([new_text_part("Where to?")]))
        elif text == "Rome" and self.is_broke:
            self.is_broke = False
            await task.failed(task.new_agent_message([new_text_part("Insufficient balance")]))
        elif text in ("Paris", "Rome"):
            await task.add_artifact([new_text_part("Booked" if context.current_task else "Booked what?")])
            await task.complete()
        elif text == "ask":
            await task.requires_input(task.new_agent_message([new_text_part("Which order?")]))
        else:
            await task.add_artifact([new_text_part("听到：")], artifact_id="a")
            await task.add_artifact([new_text_part("+".join(self.heard[context.context_id]))], "a", append=True)
            await task.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@contextmanager
def serving(version, has_card=True):
    """Of version 0.3, it is the SDK's own adapter, behind a door that knows no newer method."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    tenant = "acme" if version == "1.0" else ""
    interface = AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version=version, tenant=tenant)
    card = AgentCard(
        name="Counter",
        description="Repeats what it heard",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
        skills=[AgentSkill(id="repeat", name="Repeat", description="Says it again")],
    )
    handler = DefaultRequestHandler(agent_executor=Counting(), task_store=InMemoryTaskStore(), agent_card=card)
    [rpc] = create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=version == "0.3")
    cards = create_agent_card_routes(card)

    async def old_rpc(request):
        if "/" not in (body := await request.json())["method"]:
            error = {"code": -32601, "message": "Method not found"}
            return JSONResponse({"jsonrpc": "2.0", "id": body["id"], "error": error})
        return await rpc.endpoint(request)

    async def old_card(request):
        return JSONResponse(to_compat_agent_card(card).model_dump(mode="json", exclude_none=True))

    if version == "0.3":
        cards = [Route("/.well-known/agent-card.json", old_card)]
    routes = [rpc if version == "1.0" else Route("/rpc", old_rpc, methods=["POST"]), *cards * has_card]
    server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), host="127.0.0.1", port=port, log_config=None))
    threading.Thread(target=server.run, daemon=True).start()
    until(lambda: server.started)
    yield url
    server.should_exit = True


@pytest.fixture(scope="module", params=["1.0", "0.3"])
def a2a_url(request):
    with serving(request.param) as url:
        yield url


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_goes_to_the_task_that_asked(a2a_url, stream):
    answers = loop.run(talk({"preset": "a2a", "url": a2a_url, "stream": stream}, ["plan", "plan", "Paris", "Paris"]))
    assert [one.output for one in answers[::2]] == ["A draft\n\nWhere to?", "Booked"]
    assert answers[1].output.endswith("Where to?")
    assert answers[3].output == "Booked what?"


def test_a_resumed_task_answers_the_agents_question(a2a_url, tmp_path, engine):
    turns = [("plan", "A draft\n\nWhere to?"), ("Rome", "Booked")]
    cases = [{"session_id": "s", "query": query, "reference": reference} for query, reference in turns]
    task = run_task(tmp_path, cases, variants=[{"name": "a", "agent": {"preset": "a2a", "url": a2a_url}}])
    assert task.status == "paused"
    tasks.resume(task.id)
    tasks.wait(task.id)
    [rate] = reports.report(task.id).rates
    assert (rate.passed, rate.failed) == (2, 0)


def test_debug_goes_on_with_a_waiting_task(a2a_url):
    connection = agents.Connection(preset="a2a", url=a2a_url)
    first = agents.try_agent(connection, Question("plan"))
    assert agents.try_agent(connection, first.follow_up("Paris", {})).answer.output == "Booked"


@pytest.mark.parametrize("path", ["", "/rpc"])
def test_the_tenant_on_the_card_is_sent(path):
    with serving("1.0") as url:
        [answer] = loop.run(talk({"preset": "a2a", "url": url + path}, ["tenant"]))
    assert answer.output == "acme"


@pytest.mark.parametrize("stream", [False, True])
def test_an_old_server_is_spoken_to_without_a_card(stream):
    with serving("0.3", has_card=False) as url:
        answers = loop.run(talk({"preset": "a2a", "url": url + "/rpc", "stream": stream}, ["plan", "Paris"]))
    assert answers[-1].output == "Booked"


@pytest.mark.parametrize("path", ["", "/rpc"])
@pytest.mark.parametrize("stream", [False, True])
def test_a2a_against_the_official_sdk(a2a_url, stream, path):
    settings = {"preset": "a2a", "url": a2a_url + path, "stream": stream}
    answers = loop.run(talk(settings, ["一", "briefly", "ask", "四"]))
    assert [one.output for one in answers] == ["听到：一", "a message", "Which order?", "听到：一+briefly+ask+四"]
    with pytest.raises(llm.CallError, match="boom"):
        loop.run(talk(settings, ["fail"]))


@pytest.mark.parametrize("path", ["", "/rpc"])
def test_a_card_gives_the_profile(a2a_url, path):
    card = agents.read_card(agents.Connection(preset="a2a", url=a2a_url + path))
    assert (card.name, card.profile.prompt) == ("Counter", "Repeats what it heard")
    assert card.profile.skills == (agents.Ability(name="Repeat", description="Says it again"),)


@pytest.mark.skipif(not LOCAL_MODEL, reason="set ASSAY_TEST_MODEL_URL to a real endpoint with a model named local")
def test_a_real_model_says_the_same_streamed_or_not():
    settings = {"preset": "openai-chat", "url": LOCAL_MODEL, "model": "local"}
    settings["parameters"] = {"temperature": 0, "max_tokens": 10}
    queries = ["My name is Ada. Say hi.", "What is my name?"]
    whole, streamed = (loop.run(talk(settings | {"stream": stream}, queries)) for stream in (False, True))

    assert [(one.output, one.tokens) for one in whole] == [(one.output, one.tokens) for one in streamed]
    assert "Ada" in whole[1].output
    assert 0 < streamed[0].first_token_ms < streamed[0].latency_ms
    assert llm.try_model(llm.Endpoint(url=LOCAL_MODEL, model="local"), llm.Access()).tokens_out
