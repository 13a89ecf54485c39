import logging

import pytest
from aiohttp import web

from core import agents, llm
from core.agents import Connection
from core.answers import Question
from core.caller import Caller, Role, acting_as
from core.errors import AssayError, Forbidden, NotFound
from core.store import database
from core.store.tables.tasks import TaskRow, TaskUseRow
from tests.core.agents.services import KEY


def bot(url="http://one.example/ask", **fields):
    return Connection(url=url, body={"q": "{{query}}"}, **{"headers": {"x-api-key": "{{secret}}"}} | fields)


def test_each_change_is_a_new_version():
    first = agents.create("Support bot", bot(), description="退货 100%")
    second = agents.save(first.agent_id, bot(retries=0), note="no retries")
    agents.save(first.agent_id, bot(retries=0), keys={"secret": KEY}, requests_per_minute=30)

    assert [one.number for one in agents.versions(first.agent_id)] == [2, 1]
    assert agents.by_reference("Support bot@1").connection == agents.version(first.id).connection == bot()
    assert [one.id for one in agents.listed("退货 100%")] == [agents.by_reference("Support bot").id] == [second.id]
    assert agents.listed("_") == []
    assert agents.access(first.agent_id, first.connection) == llm.Access({"secret": KEY}, 30)
    with pytest.raises(NotFound, match="no version 3"):
        agents.by_reference("Support bot@3")
    with pytest.raises(AssayError, match="version 2 while"):
        agents.save(first.agent_id, bot(retries=5), based_on=1)


def test_a_key_stays_with_its_host():
    first = agents.create("Bot", bot(), keys={"secret": KEY})
    moved = bot("http://two.example/ask")
    assert agents.access(first.agent_id, moved).keys == {}
    with pytest.raises(AssayError, match="enter the key again"):
        agents.save(first.agent_id, moved)

    agents.save(first.agent_id, moved, keys={"secret": "second-key"})
    assert agents.access(first.agent_id, first.connection).keys == {"secret": KEY}
    assert agents.access(first.agent_id, moved).keys == {"secret": "second-key"}


def test_a_copy_stands_alone():
    first = agents.create("Bot", bot(), keys={"secret": KEY})
    copy = agents.copy(first.agent_id)
    agents.delete(first.agent_id)
    assert [(one.name, one.number) for one in agents.listed()] == [("Bot 2", 1)]
    assert agents.access(copy.agent_id, copy.connection).keys == {"secret": KEY}


def test_deleting_waits_for_tasks_and_leaves_their_versions():
    agent = agents.create("Bot", bot(), keys={"secret": KEY})
    with database.writing() as session:
        session.add(task := TaskRow(name="Nightly", status="paused", draft={}))
        session.flush()
        session.add(TaskUseRow(task_id=task.id, kind="agents", item_id=agent.agent_id, version=1))
    with pytest.raises(AssayError, match="Nightly"):
        agents.delete(agent.agent_id)
    assert agents.access(agent.agent_id, agent.connection).keys == {"secret": KEY}

    with database.writing() as session:
        session.get(TaskRow, task.id).status = "completed"
    agents.delete(agent.agent_id)
    assert (agents.listed(), agents.version(agent.id).name) == ([], "Bot")


def test_a_stored_model_with_a_prompt_is_an_agent(chat_server):
    server = chat_server(lambda body: body["messages"][0]["content"], key=KEY)
    model = llm.save_model("House", llm.Endpoint(url=server.url, model="m", extra={"seed": 1}), key=KEY)
    agent = agents.create("Terse", agents.on_model(model.id, "Be brief."))

    assert agents.try_agent(agent.connection, Question("hi"), agent_id=agent.agent_id).answer.output == "Be brief."
    assert server.requests[0]["seed"] == 1
    elsewhere = agent.connection.model_copy(update={"url": "http://two.example/v1"})
    assert agents.access(agent.agent_id, elsewhere).keys == {}


@pytest.mark.parametrize(("body", "code"), [({"q": "{{qery}}"}, "unknown_variable"), ({"q": "hi"}, "query_unused")])
def test_a_request_that_cannot_carry_the_query_is_not_saved(body, code):
    with pytest.raises(AssayError) as caught:
        agents.create("Bot", Connection(url="http://one.example", body=body))
    assert (caught.value.code, agents.listed()) == (code, [])


def test_only_an_admin_changes_or_tries_agents():
    with acting_as(Caller(role=Role.EDITOR)):
        with pytest.raises(Forbidden):
            agents.create("Bot", bot())
        with pytest.raises(Forbidden):
            agents.try_agent(bot(), Question("hi"))


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_planted_key_is_found_nowhere(serve, workspace, caplog, status):
    async def echo(request):
        heard = f"{request.headers['x-api-key']} {request.url} {await request.text()}"
        assert heard.count(KEY) == 3
        return web.json_response({"a": heard}, status=status)

    caplog.set_level(logging.DEBUG)
    url, body = f"{serve(echo)}/?token={KEY}", {"q": "{{query}}", "app_key": KEY}
    agent = agents.create("Bot", Connection(url=url, headers={"x-api-key": KEY}, body=body, output={"answer": "a"}))
    model = llm.save_model("House", llm.Endpoint(url="http://one.example", model="m"), key=KEY)
    trial = agents.try_agent(agent.connection, Question("hi"), agent_id=agent.agent_id)

    assert trial.exchange["reply"]["status"] == status
    shown = [agent, model, trial, str(trial.error), agents.access(agent.agent_id, agent.connection), caplog.text]
    assert KEY not in repr([*shown, agents.to_task_file(agent.connection), agents.reply_fields(trial)])
    assert not [file for file in workspace.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_an_old_version_is_restored_with_the_key_of_its_own_host():
    agent_id = agents.create("Bot", bot()).agent_id
    agents.save(agent_id, bot("http://two.example/ask"), keys={"secret": KEY})
    keyless = agents.restore(agent_id, 1, "back")
    assert (keyless.number, keyless.note, keyless.connection) == (3, "back", bot())
    assert agents.access(agent_id, keyless.connection).keys == {}
    assert agents.access(agent_id, agents.restore(agent_id, 2).connection).keys == {"secret": KEY}

    model = llm.save_model("House", llm.Endpoint(url="http://one.example", model="m"))
    agents.save(agent_id, agents.on_model(model.id))
    llm.delete_model(model.id)
    with pytest.raises(NotFound, match="model"):
        agents.restore(agent_id, 5)
