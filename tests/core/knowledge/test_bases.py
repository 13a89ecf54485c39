from dataclasses import replace
from time import monotonic

import pytest
from aiohttp import web

from core import knowledge, llm, notices
from core.errors import AssayError
from core.knowledge.services import SERVICES
from tests.core.knowledge.documents import found_in_top_three, handbook
from tests.support.waiting import until

KEY = "dataset-7Qx9LmN2vR4tPlanted"


def texts(base_id, query):
    return [hit.passage.text for hit in knowledge.search(base_id, query).hits]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_keywords_find_the_right_passage(language):
    base_id = knowledge.create("Both", [handbook("en"), handbook("zh")])
    assert len(found_in_top_three(base_id, language)) >= 18


def test_a_poor_best_match_has_a_poor_score():
    base_id = knowledge.create("Bikes", [handbook()])
    good = [hit.score for hit in knowledge.search(base_id, "student discount").hits]
    poor = [hit.score for hit in knowledge.search(base_id, "student zebra violin opera").hits]
    assert 0 < poor[0] < 0.6 < good[0] <= 1
    assert texts(base_id, "zebra") == texts(base_id, " ") == texts(base_id, "?") == []


def test_documents_are_added_replaced_and_removed():
    base_id = knowledge.create("Fees")
    assert texts(base_id, "fee") == []
    knowledge.add_documents(base_id, [knowledge.read("a.txt", b"The fee is 5."), handbook("zh")])
    assert texts(base_id, "fee") == ["The fee is 5."]
    knowledge.add_documents(base_id, [knowledge.read("a.txt", b"The fee is 6.")])
    assert texts(base_id, "fee") == ["The fee is 6."]
    knowledge.remove_documents(base_id, [knowledge.documents(base_id)[0].id])
    assert texts(base_id, "fee") == []
    assert (knowledge.get(base_id).documents, knowledge.get(base_id).passages) == (1, 24)
    knowledge.delete_base(base_id)
    assert knowledge.listed() == []


def test_past_the_limit_nothing_is_added_or_replaced(configure):
    configure(ASSAY_MAX_PASSAGES=10)
    base_id = knowledge.create("Fees", [knowledge.read("a.txt", b"The fee is 5.")])
    with pytest.raises(AssayError, match="ASSAY_MAX_PASSAGES"):
        knowledge.add_documents(base_id, [knowledge.read("a.txt", b"The fee is 6."), handbook()])
    assert texts(base_id, "fee") == ["The fee is 5."]


def test_embeddings_join_in_and_their_failure_leaves_keywords(engine, serve):
    state = {"up": False}

    async def embed(request):
        if not state["up"]:
            return web.json_response({"error": "wrong key"}, status=401)
        inputs = (await request.json())["input"]
        vectors = [[3, 0] if "Student" in text or "university" in text else [0, 2] for text in inputs]
        return web.json_response({"data": [{"embedding": vector} for vector in vectors]})

    def settled():
        return until(lambda: not (now := knowledge.embedding_state(base_id)).running and now)

    model = llm.save_model("vectors", llm.Endpoint(url=serve(embed), model="v1"))
    base_id = knowledge.create("Bikes", [handbook()], embedding_model_id=model.id)
    assert "key was refused" in str(settled().problem)
    assert "could not be embedded" in str(notices.recent()[0].message)
    found = knowledge.search(base_id, "theft")
    assert "keywords alone" in str(found.warning)
    assert found.hits[0].passage.heading.endswith("Theft")

    state["up"] = True
    knowledge.change(base_id, "Bikes", "", model.id)
    assert settled() == knowledge.Embedding(24, 24, False, None)
    [hit] = knowledge.search(base_id, "university").hits
    assert (hit.passage.heading.endswith("Student discount"), hit.score) == (True, 0.5)

    llm.save_model("vectors", llm.Endpoint(url=model.endpoint.url, model="v2"), model_id=model.id)
    assert "Not all of its passages" in str(knowledge.search(base_id, "theft").warning)


async def services(request):
    body = await request.json()
    allowed = request.headers["Authorization"] == f"Bearer {KEY}"
    if request.path == "/api/v1/retrieval":
        if not allowed or body["dataset_ids"] != ["d1"]:
            return web.json_response({"code": 102, "message": "You don't own the dataset."})
        chunks = [{"content": body["question"][:4], "similarity": 0.8, "document_keyword": "a.pdf"}]
        return web.json_response({"code": 0, "data": {"chunks": chunks}})
    if not allowed or request.path != "/v1/datasets/d1/retrieve" or len(body["query"]) > 250:
        return web.json_response({"message": "refused"}, status=400)
    segment = {"content": body["query"][:4], "document": {"name": "a.pdf"}}
    return web.json_response({"records": [{"score": 0.8, "segment": segment}]})


@pytest.mark.parametrize(
    ("service", "ending"), [("dify", ""), ("dify", "/v1/"), ("ragflow", "/"), ("ragflow", "/api/v1")]
)
def test_a_service_is_searched(serve, workspace, service, ending):
    url = serve(services) + ending
    for dataset, key in (("d2", KEY), ("d1", "wrong")):
        with pytest.raises(AssayError, match=r"refused|own the dataset"):
            knowledge.connect("Theirs", service, url, dataset, key)
    assert knowledge.listed() == []

    base_id = knowledge.connect("Theirs", service, url, "d1", KEY)
    knowledge.connect("Renamed", service, url, "d1", "", base_id=base_id)
    assert knowledge.search(base_id, '退"货\n' * 100).hits == [
        knowledge.Hit(knowledge.DocumentPassage("a.pdf", "", '退"货'), 0.8)
    ]
    assert all(KEY.encode() not in path.read_bytes() for path in workspace.glob("assay.db*"))
    with pytest.raises(AssayError, match="enter the key again"):
        knowledge.connect("Renamed", service, serve(services), "d1", "", base_id=base_id)
    with pytest.raises(AssayError, match="Change them there"):
        knowledge.add_documents(base_id, [handbook()])


def test_searches_past_difys_limit_are_paced_and_retried(serve, monkeypatch):
    times = []

    async def limited(request):
        times.append(monotonic())
        if len(times) == 3:
            words = "Sorry, you have reached the knowledge base request rate limit of your subscription."
            return web.json_response({"code": "forbidden", "message": words, "status": 403}, status=403)
        return await services(request)

    monkeypatch.setitem(SERVICES, "dify", replace(SERVICES["dify"], pace=0.5))
    base_id = knowledge.connect("Theirs", "dify", serve(limited), "d1", KEY)
    assert [len(knowledge.search(base_id, "退货").hits) for _ in range(3)] == [1, 1, 1]
    assert len(times) == 5
    assert times[4] - times[2] >= 1
