import pytest

from core import agents, llm
from core.agents import Connection

RANDOM = "Zq8rT2mXv9LpK4wNb7YcH3sJ"
URL = "http://bot.example/ask"


def bot(url=URL, headers=None, **fields):
    return Connection(url=url, headers=headers or {}, body={"q": "{{query}}", **fields})


@pytest.mark.parametrize(
    "connection",
    [
        bot(f"{URL}?lang=zh&code={RANDOM}"),
        bot(f"{URL}?sk={RANDOM}"),
        bot(headers={"AppCode": RANDOM}),
        bot(headers={"X-Ca-AppCode": RANDOM}),
        bot(headers={"Authorization": f"APPCODE {RANDOM}"}),
        bot(sk=RANDOM),
        bot(userKey=RANDOM),
        bot(login={"tenantKey": RANDOM}),
        bot(access_code=RANDOM),
    ],
)
def test_a_key_is_moved_out_and_not_offered(connection):
    agent = agents.create("Bot", connection)
    assert RANDOM not in agent.connection.model_dump_json()
    assert agents.access(agent.agent_id, agent.connection).keys == {"secret": RANDOM}
    assert agents.possible_keys(connection) == {}


def test_a_pasted_function_key_keeps_its_padding():
    pasted = agents.from_curl(f"curl '{URL}?code={RANDOM}%2F_a==' -d '{{\"q\": \"Hi\"}}'")
    assert (pasted.connection.url, pasted.keys) == (URL + "?code={{secret}}", {"secret": f"{RANDOM}/_a=="})


def test_ordinary_values_are_neither_moved_nor_offered():
    connection = bot(
        "http://bot.example/api/v1/chats/0b7c3e1a9f2d4c6e8a1b3d5f7e9c2a4b/ask?code=zh&code=ORDER-2024-000123",
        {"Idempotency-Key": "once", "X-Request-Id": RANDOM},
        bot_id="7351234567890123456",
        appId=RANDOM,
        dataset_ids=[RANDOM],
        max_tokens="2048",
        model="Qwen2.5-72B-Instruct-GPTQ-Int4",
        flow="CustomerServiceAssistant",
        sk="Ahoj",
        sortKey="created_at_descending",
        workflowKey="after_sales_v2",
        code="print(1)",
        picture=f"https://cdn.example/{RANDOM}.png",
    )
    assert agents.lift_keys(connection) == (connection, {})
    assert agents.possible_keys(connection) == {}


@pytest.mark.parametrize(
    ("connection", "name"),
    [
        (bot(headers={"X-Tenant": RANDOM}), "X-Tenant"),
        (bot(f"{URL}?t={RANDOM}"), "t"),
        (bot(f"http://bot.example/webhooks/{RANDOM}/chat"), "URL"),
        (bot(grants=[RANDOM], again=RANDOM), "grants"),
    ],
)
def test_any_other_random_value_is_offered_and_moved_only_if_taken(connection, name):
    assert agents.possible_keys(connection) == {RANDOM: name}
    assert agents.lift_keys(connection) == (connection, {})
    taken, keys = agents.lift_keys(connection, [RANDOM])
    assert keys == {"secret": RANDOM} and RANDOM not in taken.model_dump_json()


def test_a_model_that_holds_such_names_still_loads():
    endpoint = llm.Endpoint(url=f"{URL}?code={RANDOM}", model="m", extra={"sk": RANDOM, "userKey": RANDOM})
    llm.save_model("House", endpoint)
    assert llm.model_named("House").endpoint == endpoint
