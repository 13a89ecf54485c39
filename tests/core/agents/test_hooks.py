import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web

from core import agents, loop
from core.answers import Question
from core.errors import AssayError
from core.llm import Access, CallError, Stopped
from core.llm.masks import MASK
from tests.core.agents.backend import TOKEN, Backend
from tests.support.waiting import until

FIRST = Question("hi", session="ours", inputs={"seed": '{"orders": [1]}'})


@pytest.fixture
def backend(serve):
    return Backend(serve)


@pytest.fixture
def other(serve):
    return Backend(serve)


def using(settings, act, stop=None):
    connection, keys = agents.from_task_file(settings)
    return with_client(connection, Access(keys), act, stop)


def with_client(connection, access, act, stop=None):
    async def run():
        async with agents.AgentClient(connection, access, stop) as client:
            return await act(client)

    return loop.run(run())


async def whole(client):
    question = replace(FIRST, variables=await client.set_up(FIRST))
    answer = await client.ask(question)
    after = question.answered(answer)
    state = await client.read_state(after)
    await client.tear_down(after)
    return answer, state


def test_setups_outputs_reach_the_agent_and_the_other_hooks(backend):
    answer, state = using(backend.settings(), whole)

    assert backend.sent == ["POST /setup", "POST /ask/41", "GET /state/41", "DELETE /teardown/41"]
    assert [json.loads(request[3]) for request in backend.requests[:2]] == [{"sid": "ours"}, {"q": "hi", "thread": 41}]
    assert [request[2].get("Authorization") for request in backend.requests] == [None, *[f"Bearer {TOKEN}"] * 3]
    assert (answer.output, state) == ("done", {"orders": [{"status": "failed"}]})
    connection, _keys = agents.from_task_file(backend.settings())
    assert connection.inputs == ()
    assert connection.holds_session


def test_an_agent_without_hooks_is_sent_only_its_query(backend):
    plain = {"url": backend.url + "/ask", "body": {"q": "{{query}}"}, "output": {"answer": "$.text"}}
    assert using(plain, whole)[1] is None
    assert backend.sent == ["POST /ask"]


def test_a_preset_takes_setups_outputs(backend):
    backend.replies["ask"] = {"choices": [{"message": {"content": "done"}}]}
    preset = {"preset": "openai-chat", "model": "m", "body": None, "output": {}, "parameters": {"user": "{{thread}}"}}
    using(backend.settings(**preset), whole)

    _method, path, headers, body = backend.requests[1]
    assert (path, headers["Authorization"]) == ("/ask/41/chat/completions", f"Bearer {TOKEN}")
    assert json.loads(body)["user"] == 41


def test_a_hooks_session_is_ours_until_the_agent_names_one(backend):
    backend.replies["ask"] = {"text": "done", "sid": "theirs"}
    state = {"url": backend.url + "/state/{{session}}/{{visitor}}"}
    using(backend.settings(output={"answer": "$.text", "session": "$.sid"}, state=state), whole)

    assert json.loads(backend.requests[0][3]) == {"sid": "ours"}
    assert backend.sent[2] == "POST /state/theirs/ours"


@pytest.mark.parametrize(
    ("body", "sent"), [("{{seed}}", {"orders": [1]}), ('{"seed": {{seed}}}', {"seed": '{"orders": [1]}'})]
)
def test_a_cases_column_seeds_the_state(backend, body, sent):
    settings = backend.settings()
    settings["setup"]["body"] = body
    using(settings, whole)

    _method, _path, headers, text = backend.requests[0]
    assert (headers["Content-Type"], json.loads(text)) == ("application/json", sent)


def test_an_output_may_be_a_header_or_the_whole_text(backend):
    backend.replies["setup"] = lambda: web.Response(text="t-9\n", headers={"X-Pass": TOKEN})
    setup = {"url": backend.url + "/setup", "output": {"thread": "$", "pass": "header:x-pass"}}
    assert using(backend.settings(setup=setup), lambda client: client.set_up(FIRST)) == {"thread": "t-9", "pass": TOKEN}


@pytest.mark.parametrize(
    ("reply", "said", "torn_down"),
    [
        ({"id": 41, "auth": {"value": TOKEN}}, "$.user finds nothing", ["DELETE /teardown/41"]),
        ({"id": 41}, "$.auth.value finds nothing", []),
        ({"auth": {"value": TOKEN}}, "$.id finds nothing", []),
        ({"id": "", "auth": {"value": TOKEN}}, "$.id finds nothing", []),
        ({"access_token": TOKEN}, "$.id finds nothing", []),
        ({"ok": False}, "holds an error", []),
        (lambda: web.Response(status=500), "HTTP 500", []),
    ],
)
def test_after_a_failed_setup_only_what_it_made_is_torn_down(backend, reply, said, torn_down):
    backend.replies["setup"] = reply

    async def act(client):
        with pytest.raises(CallError) as raised:
            await client.set_up(FIRST)
        await client.tear_down(FIRST)
        return raised.value

    settings = backend.settings()
    settings["setup"]["output"]["user"] = "$.user"
    error = using(settings, act)
    assert said in str(error)
    assert TOKEN not in f"{error} {error.exchange}"
    assert backend.sent[1:] == torn_down


def test_state_is_text_unless_it_is_json_and_is_never_empty(backend):
    backend.replies["state"] = lambda: web.Response(text="2 orders")
    assert using(backend.settings(), whole)[1] == "2 orders"
    backend.replies["state"] = lambda: web.Response(status=204)
    with pytest.raises(CallError, match="state is unknown"):
        using(backend.settings(), whole)


def test_state_and_teardown_are_sent_after_a_stop(backend):
    (stop := asyncio.Event()).set()
    question = replace(FIRST, variables={"thread": 41, "pass": TOKEN})

    async def act(client):
        with pytest.raises(Stopped):
            await client.set_up(question)
        await client.read_state(question)
        await client.tear_down(question)

    using(backend.settings(), act, stop)
    assert backend.sent == ["GET /state/41", "DELETE /teardown/41"]


def test_teardown_does_not_wait_out_a_long_rate_limit(backend):
    backend.replies["teardown"] = lambda: web.Response(status=429, headers={"Retry-After": "120"})
    with pytest.raises(CallError, match="Too many requests"):
        using(backend.settings(), whole)


def test_a_token_is_masked_wherever_it_is_echoed_and_an_id_is_not(backend):
    backend.replies["setup"]["id"] = "order-20931"
    backend.replies |= {"ask": {"text": f"order-20931 {TOKEN}"}, "state": {"seen": TOKEN}}
    answer, state = using(backend.settings(), whole)
    assert (answer.output, state) == (f"order-20931 {MASK}", {"seen": MASK})
    assert TOKEN not in answer.model_dump_json()

    for step in ("teardown", "state", "ask"):
        backend.replies[step] = lambda: web.Response(status=400, text=f"{TOKEN} has expired")
        with pytest.raises(CallError, match="has expired") as raised:
            using(backend.settings(), whole)
        assert TOKEN not in f"{raised.value} {raised.value.exchange}"


def with_two_hosts(backend, other):
    settings = backend.settings(headers={"X-Api-Key": "agent-key-1234"})
    settings["setup"] |= {"url": other.url + "/setup", "body": {"client_secret": "login-key-5678"}}
    return agents.read_connection(settings)


def test_each_key_goes_to_its_own_host_alone(backend, other):
    saved = agents.copy(agents.create("Shop", with_two_hosts(backend, other)).agent_id)
    assert "-key-" not in saved.connection.model_dump_json().replace("X-Api-Key", "")
    with_client(saved.connection, agents.access(saved.agent_id, saved.connection), whole)

    assert "login-key-5678" in str(other.requests)
    assert "agent-key" not in str(other.requests)
    assert [request[2]["X-Api-Key"] for request in backend.requests] == ["agent-key-1234"] * 3
    assert "login-key" not in str(backend.requests)


def test_no_edit_sends_a_stored_key_to_another_host(backend, other):
    saved = agents.create("Shop", with_two_hosts(backend, other))
    settings = saved.connection.model_dump()
    moved = agents.read_connection(settings | {"setup": settings["setup"] | {"url": backend.url + "/setup"}})
    borrowing = settings | {"setup": settings["setup"] | {"body": {"key": "{{secret}}"}}}

    with pytest.raises(AssayError, match="enter the key again"):
        agents.save(saved.agent_id, moved)
    assert dict(agents.access(saved.agent_id, moved).keys) == {"secret": "agent-key-1234"}
    with pytest.raises(AssayError, match="Give this host its own"):
        agents.read_connection(borrowing)
    assert "secret" not in agents.access(saved.agent_id, agents.read_connection(borrowing | {"headers": {}})).keys


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("state", {"url": "http://127.0.0.1:1/{{thraed}}"}, "State hook: “thraed” is no known variable.*thread"),
        ("state", {"url": "127.0.0.1"}, "State hook: The URL must start"),
        ("state", {"output": {"a": "$.a"}}, "State hook: Only the setup hook has outputs"),
        ("state", {"method": "FETCH"}, "state.method is not valid"),
        ("teardown", {"headers": {"a b": "c"}}, "Teardown hook: A header's name"),
        ("setup", {"output": {"session": "$.id"}}, "“session” is built in"),
        ("setup", {"output": {"secret_2": "$.id"}}, "“secret_2” is built in"),
        ("setup", {"output": {"seed": "$.id"}}, "“seed” is an input field"),
        ("setup", {"output": {"thread": ""}}, "Give the path to “thread”"),
        ("setup", {"output": {"thread": "$.["}}, "isn't a path"),
        ("setup", {"body": {"id": "{{thread}}"}}, "comes from its own reply"),
    ],
)
def test_a_wrong_hook_is_refused_by_name(backend, name, change, said):
    settings = backend.settings(inputs=["seed"])
    settings[name] |= change
    with pytest.raises(AssayError, match=said):
        agents.create("Shop", agents.read_connection(settings))


def test_hooks_come_back_from_a_task_file(backend):
    connection, _keys = agents.from_task_file(backend.settings(serial=True))
    assert agents.from_task_file(agents.to_task_file(connection)) == (connection, {})


def tried(settings, **options):
    conversation = agents.TrialConversation(FIRST, **options)
    conversation.follow(agents.read_connection(settings))
    return conversation


def test_setup_is_tried_first_and_its_outputs_are_picked_afterwards(backend):
    backend.replies["setup"] = {"note": "new", "id": 41, "session": "s", "auth": {"token": TOKEN}}
    settings = backend.settings()
    settings["setup"]["output"] = {}
    conversation = tried(settings)
    fields = agents.setup_fields(conversation.start("setup").result())

    assert "Authorization" not in backend.requests[0][2]
    assert [(field.name, field.path, field.sample) for field in fields] == [
        ("id", "$.id", "41"),
        ("token", "$.auth.token", MASK),
        ("note", "$.note", "new"),
        ("setup_session", "$.session", "s"),
    ]
    assert "“thread” is no known variable" in str(conversation.start("teardown").result().error)

    settings["setup"]["output"] = {"thread": "$.id", "pass": "$.auth.token"}
    conversation.follow(agents.read_connection(settings))
    assert conversation.trials["setup"].shown_variables == {"thread": 41, "pass": MASK}
    assert conversation.end().result().error is None
    assert conversation.end().result() is None
    assert backend.sent == ["POST /setup", "DELETE /teardown/41"]


def test_a_conversation_that_is_left_open_in_debug_is_torn_down(backend):
    settings = backend.settings(headers={}, teardown={"url": backend.url + "/teardown/{{session}}"})
    shared, own = tried(settings | {"serial": True}, idle_seconds=0), tried(settings, idle_seconds=0)
    until(lambda: "teardown" in own.trials)

    assert backend.sent == ["POST /teardown/ours"]
    assert (own.needs_teardown, shared.needs_teardown) == (False, True)


def test_a_connection_stored_before_there_were_hooks_is_unchanged(backend):
    plain = {"url": backend.url, "body": "{{query}}"}
    saved = agents.create("Old", agents.read_connection(plain))
    new_keys = {"setup": True, "state": True, "teardown": True, "serial": True, "tool_error": True}
    released = saved.connection.model_dump(mode="json", exclude=new_keys | {"output": {"omits_empty"}})

    assert agents.save(saved.agent_id, agents.read_connection(released)).number == 1
    assert agents.to_task_file(saved.connection) == {"preset": "http"} | plain
