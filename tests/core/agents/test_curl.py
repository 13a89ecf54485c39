import pytest
from aiohttp import web

from core import agents
from core.answers import Question
from core.errors import AssayError
from tests.core.agents.services import KEY, sse

BASH = rf"""curl -sS -X POST "https://bot.example/ask" \
  --header 'Authorization: Bearer {KEY}' \
  -H 'content-type: application/json' \
  -d '{{"lang": "zh", "question": "it'\''s \"100%\" 退!\n", "session_id": "abc"}}' | jq ."""
CHROME = rf"""curl 'https://bot.example/ask' \
  -H 'Authorization: Bearer {KEY}' \
  -H 'content-type: application/json' \
  -H 'sec-ch-ua: "Chromium";v="140"' \
  --data-raw $'{{"lang":"zh","question":"it\'s \\"100%\\" 退\u0021\\n","session_id":"abc"}}' --compressed"""
WINDOWS = (
    rf"""curl ^"https://bot.example/ask^" ^
  -H ^"Authorization: Bearer {KEY}^" ^
  -H ^"content-type: application/json^" ^
  -H ^"sec-ch-ua: ^\^"Chromium^\^";v=^\^"140^\^"^" ^
  --data-raw ^"^{{^\^"lang^\^":^\^"zh^\^",^\^"question^\^":^\^"it's ^\^\^\^"100^%^\^\^\^" ^退^!^\^\n^\^",""".replace(
        "\n", "\r\n"
    )
    + r'^\^"session_id^\^":^\^"abc^\^"^}^"'
)


@pytest.mark.parametrize("command", [BASH, CHROME, WINDOWS])
def test_every_spelling_gives_the_same_connection(command):
    pasted = agents.from_curl(command)
    assert agents.to_task_file(pasted.connection) == {
        "preset": "http",
        "url": "https://bot.example/ask",
        "headers": {"Authorization": "Bearer {{secret}}", "content-type": "application/json"},
        "body": {"lang": "zh", "question": "{{query}}", "session_id": "{{session}}"},
    }
    assert (pasted.keys, pasted.query) == ({"secret": KEY}, 'it\'s "100%" 退!\n')


def test_a_known_service_becomes_its_preset():
    body = """{"model": "m", "temperature": 0, "stream": true,
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]}"""
    pasted = agents.from_curl(
        f"""curl https://a.example/v1/chat/completions -H "Authorization: Bearer $KEY" -d '{body}'"""
    )
    made = pasted.connection
    assert (made.preset, made.model, made.prompt, made.stream) == ("openai-chat", "m", "Be brief.", True)
    assert (made.parameters, made.headers, pasted.keys, pasted.query) == ({"temperature": 0}, {}, {}, "Hi")


def test_keys_in_a_url_a_login_and_cookies_are_moved():
    pasted = agents.from_curl("curl -G 'localhost:9/ask?token=t0ken' --data-urlencode 'q=a b' -u me:pw -b 'sid=1'")
    assert pasted.connection.url == "http://localhost:9/ask?token={{secret_3}}&q={{query}}"
    assert pasted.keys == {"secret": "bWU6cHc=", "secret_2": "sid=1", "secret_3": "t0ken"}
    assert (pasted.connection.method, pasted.query) == ("GET", "a b")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("Invoke-WebRequest -Uri x", "must start with curl"),
        ("curl http://a.example -d '{", "never closed"),
        ("curl http://a.example -d @body.json", "from a file"),
        ("curl -H 'a: b'", "URL must start"),
    ],
)
def test_what_cannot_be_read_says_why(command, words):
    with pytest.raises(AssayError, match=words):
        agents.from_curl(command)


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        ("It can.", {}),
        (
            '{"msg": "success", "data": {"text": "It can.", "chat_id": "c1", "docs": [{"text": "A longer text"}]}}',
            {"answer": "$.data.text", "context": "$.data.docs", "session": "$.data.chat_id"},
        ),
        (
            sse({"type": "think", "t": "Long thought"}, *({"type": "say", "t": t} for t in ("It ", "can.")), "[DONE]"),
            {"answer": "$.t", "event": "say", "end": "[DONE]"},
        ),
        (
            '{"reply": "It", "done": false}\n{"reply": "It can.", "done": true}',
            {"answer": "$.reply", "pieces": "replace", "end": "$.done"},
        ),
    ],
)
def test_the_answer_is_picked_from_a_real_reply(serve, reply, output):
    async def handle(request):
        return web.Response(text=reply)

    connection = agents.from_curl(f"""curl {serve(handle)} -d '{{"q": "Can it?", "chat_id": ""}}'""").connection
    trial = agents.try_agent(connection, Question("Can it?", session="ours"))
    suggested = agents.suggested(trial, connection)

    assert suggested.model_dump(exclude_defaults=True) == output
    assert agents.reread(trial, connection.model_copy(update={"output": suggested})).answer.output == "It can."


@pytest.mark.parametrize(
    "rest",
    [
        '"question": "Hi", "system_prompt": "Be brief."',
        '"query": "Hi", "prompt": "Be brief."',
        '"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]',
    ],
)
def test_the_model_and_the_prompt_are_marked_for_comparing(rest):
    made = agents.from_curl(
        f"""curl https://bot.example/ask -d '{{"config": {{"modelName": "m"}}, {rest}}}'"""
    ).connection
    assert (made.preset, made.model, made.prompt) == ("http", "m", "Be brief.")
    body = str(agents.overridden(made, agents.Override(model="n", prompt="Be kind.")).body_template)
    assert "'n'" in body and "Be kind." in body and "Be brief." not in body
