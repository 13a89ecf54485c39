from aiohttp import web

from core import agents, evaluators, llm
from core.caller import Role
from tests.api.replies import column, ok, refusal
from tests.support.servers import last_message

KEY = "sk-a1B2c3D4e5F6g7H8i9J0k1L2"


def test_a_message_goes_between_the_agents_hooks(client, serve):
    seen, broken = [], set()

    async def shop(request):
        seen.append((request.path, await request.json() if request.can_read_body else None))
        return web.json_response({"id": "cart-7", "text": "Hello"}, status=400 if request.path in broken else 200)

    url = serve(shop)
    connection = {
        "url": f"{url}/ask",
        "headers": {"Authorization": f"Bearer {KEY}"},
        "body": {"q": "{{query}}", "cart": "{{cart}}", "tier": "{{tier}}"},
        "output": {"answer": "text"},
        "setup": {"url": f"{url}/setup", "output": {"cart": "id"}},
        "state": {"url": url + "/state/{{cart}}"},
        "teardown": {"url": url + "/end/{{cart}}"},
    }
    debug = f"/agents/{ok(client.post('/agents', json={'name': 'Shop', 'connection': connection}))['id']}/debug"
    reply = client.post(debug, json={"query": "Hi", "inputs": {"tier": "gold"}})
    assert (ok(reply)["answer"]["output"], ok(reply)["hooks"][0]["variables"]) == ("Hello", {"cart": "cart-7"})
    assert [path for path, _body in seen] == ["/setup", "/ask", "/state/cart-7", "/end/cart-7"]
    assert seen[1][1] == {"q": "Hi", "cart": "cart-7", "tier": "gold"} and KEY not in reply.text

    broken.add("/ask")
    failed = ok(client.post(debug, json={"query": "Hi"}))
    assert (failed["answer"], failed["exchange"]["reply"]["status"]) == (None, 400)
    assert column(failed["hooks"], "name") == ["setup", "teardown"]
    broken.add("/setup")
    seen.clear()
    assert ok(client.post(debug, json={"query": "Hi"}))["error"] and "/ask" not in dict(seen)
    assert refusal(client.post(debug, json={"query": "Hi", "inputs": {"tire": "a"}})) == (422, "unknown_input")
    assert refusal(client.post(debug, json={"query": "Hi", "version": 2})) == (404, "version_not_found")


def test_an_agent_is_read_from_curl_copied_and_restored(client, chat_server):
    bot = chat_server(last_message, key=KEY)
    body = '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
    command = f"curl {bot.url}/chat/completions -H 'Authorization: Bearer {KEY}' --json '{body}'"
    reply = client.post("/agents/read-curl", json={"command": command})
    read = ok(reply)
    assert (read["connection"]["preset"], read["key_names"], read["query"]) == ("openai-chat", ["secret"], "Hi")
    assert KEY not in reply.text and bot.requests == []
    assert (
        refusal(client.post("/agents/read-curl", json={"command": f"curl {bot.url} -d @a.json"}))[1] == "invalid_curl"
    )

    made = ok(client.post("/agents", json={"name": "Bot", "connection": read["connection"], "keys": {"secret": KEY}}))
    agents.save(made["id"], agents.latest(made["id"]).connection.model_copy(update={"model": "n"}))
    restored = ok(client.post(f"/agents/{made['id']}/versions/1/restore"))
    assert (restored["version"], restored["connection"]) == (3, made["connection"])
    model = llm.save_model("Plain", llm.Endpoint(url=bot.url, model="m"), key=KEY)
    copy = ok(client.post(f"/agents/{made['id']}/copy"))
    for agent in (copy, ok(client.post("/agents/from-model", json={"name": "On", "model": "Plain"}))):
        assert ok(client.post(f"/agents/{agent['id']}/debug", json={"query": "Hi"}))["answer"]["output"] == "Hi"
    assert ok(client.post(f"/models/{model.id}/test")) == {"text": "Say OK.", "tokens_in": 10, "tokens_out": 5}
    bot.key = "another"
    assert refusal(client.post(f"/models/{model.id}/test")) == (422, "auth")


def test_an_agents_card_is_read(client, serve):
    async def card(request):
        return web.json_response({"name": "Shop", "description": "Sells.", "skills": [{"name": "refund"}]})

    agent = agents.create("Shop", agents.Connection(preset="a2a", url=serve(card)))
    found = ok(client.post(f"/agents/{agent.agent_id}/read-card"))
    assert (found["profile"]["prompt"], column(found["profile"]["skills"], "name")) == ("Sells.", ["refund"])


def test_an_evaluator_scores_typed_values(client, chat_server, tokens, configure):
    client.headers.update(tokens[Role.EDITOR])
    grader = chat_server(lambda body: '{"reason": "Fine.", "score": 1}')
    configure(OPENAI_BASE_URL=grader.url, OPENAI_MODEL="grader")
    exact = evaluators.create("Exact", evaluators.Rules(rules=[evaluators.Rule(op="equals")]))
    copy = ok(client.post(f"/evaluators/{exact.evaluator_id}/copy"))

    def score(**values):
        return client.post(f"/evaluators/{copy['id']}/debug", json={"values": values})

    assert [ok(score(output=text, expected="2"))["score"]["passed"] for text in "23"] == [True, False]
    assert ok(score(output="2"))["score"]["state"] == "not_applicable"
    assert refusal(score(outptu="2")) == (422, "unknown_variable")

    typed = {"definition": {"prompt": "Is {{output}} {{tone}}?"}, "values": {"output": "Hi", "tone": "warm"}}
    found = ok(client.post("/evaluators/debug", json=typed))
    assert found["score"]["reason"] == "Fine." and "Is Hi warm?" in found["calls"][0]["prompt"]
    assert refusal(client.post("/evaluators/debug", json=typed | {"keys": {"secret": KEY}}))[1] == "invalid_evaluator"
    service = {"definition": {"url": grader.url}, "values": {}}
    assert refusal(client.post("/evaluators/debug", json=service)) == (403, "forbidden")

    templates = ok(client.get("/judge-templates", headers={"Accept-Language": "zh"}))
    assert column(templates, "prompt") == [evaluators.from_template(key, "zh").prompt for key in evaluators.TEMPLATES]
    assert column(ok(client.get("/judge-templates?pairwise=true")), "template") == list(evaluators.PAIRWISE_TEMPLATES)
