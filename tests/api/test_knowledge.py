import base64

from aiohttp import web

from core import knowledge, llm
from core.caller import Role
from tests.api.replies import column, ok, refusal
from tests.core.knowledge.test_bases import KEY, services
from tests.support.waiting import until


def document(name, text):
    return {"name": name, "content": base64.b64encode(text.encode()).decode()}


def test_a_base_is_filled_searched_embedded_and_deleted(client, serve):
    async def embed(request):
        return web.json_response({"data": [{"embedding": [1, 0]} for _ in (await request.json())["input"]]})

    made = ok(client.post("/knowledge-bases", json={"name": "Fees", "documents": [document("a.txt", "A fee of 5.")]}))
    base = f"/knowledge-bases/{made['id']}"
    assert (made["service"], made["documents"], made["url"], made["embedding"]) == ("local", 1, None, None)
    more = [document("a.txt", "A fee of 6."), document("b.md", "# 退款\n三天内退款。")]
    assert ok(client.post(f"{base}/documents", json={"documents": more}))["documents"] == 2
    [hit] = knowledge.search(made["id"], "fee").hits
    assert ok(client.post(f"{base}/search", json={"query": "fee"})) == {
        "passages": [{"document": "a.txt", "heading": "", "text": "A fee of 6.", "score": hit.score}],
        "warning": None,
    }
    ok(client.delete(gone := f"{base}/documents/{column(ok(client.get(f'{base}/documents')), 'id')[0]}"))
    assert column(ok(client.get(f"{base}/documents")), "name") == ["b.md"]
    assert refusal(client.delete(gone)) == (404, "not_found")
    unreadable = {"documents": [document("c.txt", "Hi"), document("c.exe", "Hi")]}
    assert refusal(client.post(f"{base}/documents", json=unreadable)) == (422, "unsupported_type")
    assert refusal(client.patch(base, json={"dataset": "d1"})) == (409, "not_connected")
    assert refusal(client.patch(base, json={"embedding_model": "Vectors"})) == (404, "not_found")

    llm.save_model("Vectors", llm.Endpoint(url=serve(embed), model="v1"))
    ok(client.patch(base, json={"embedding_model": "Vectors"}))
    until(lambda: ok(client.get(base))["embedding"]["done"] == 1)
    renamed = ok(client.patch(base, json={"name": "Costs"}))
    assert (renamed["name"], renamed["documents"], renamed["embedding"]["total"]) == ("Costs", 1, 1)
    assert ok(client.patch(base, json={"embedding_model": None}))["embedding"] is None
    ok(client.delete(base))
    assert ok(client.get("/knowledge-bases"))["total"] == 0


def test_a_connections_key_never_comes_out_or_follows_it_to_another_host(client, serve, tokens):
    client.headers.update(tokens[Role.ADMIN])
    given = {"name": "Theirs", "service": "ragflow", "url": serve(services), "dataset": "d1", "key": KEY}
    assert client.post("/knowledge-bases/connect", json=given | {"dataset": "d2"}).status_code == 422
    made = client.post("/knowledge-bases/connect", json=given)
    base = f"/knowledge-bases/{ok(made)['id']}"
    changed = client.patch(base, json={"service": "dify"})
    assert (ok(changed)["service"], ok(changed)["documents"]) == ("dify", None)
    assert KEY not in made.text + changed.text + client.get("/knowledge-bases").text
    assert column(ok(client.post(f"{base}/search", json={"query": "退货"}))["passages"], "text") == ["退货"]
    assert refusal(client.patch(base, json={"url": serve(services)}))[1] == "key_required"
    assert refusal(client.patch(base, json={"name": "Mine"}, headers=tokens[Role.EDITOR])) == (403, "forbidden")
    assert refusal(client.patch(base, json={"embedding_model": None})) == (409, "not_local")
    assert refusal(client.post(f"{base}/documents", json={"documents": [document("a.txt", "Hi")]})) == (
        409,
        "not_local",
    )
