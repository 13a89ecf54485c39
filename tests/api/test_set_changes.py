from core import generation, sets
from tests.api.conftest import save_model
from tests.api.replies import column, ok, refusal
from tests.core.generation.writer import Writer


def test_columns_change_in_the_draft_and_show_in_the_difference(client):
    set_id = sets.create("FAQ")
    sets.add_cases(set_id, [sets.NewCase("one", cells={"topic": "a"}), sets.NewCase("two")])
    faq = f"/sets/{set_id}"
    assert client.get(f"{faq}/difference").status_code == 404
    sets.commit(set_id)
    assert ok(client.post(f"{faq}/columns", json={"header": " level "})) == {
        "id": "c2",
        "header": "level",
        "description": "",
    }
    assert ok(client.patch(f"{faq}/columns/c1", json={"header": "theme"}))["header"] == "theme"
    assert refusal(client.patch(f"{faq}/columns/c2", json={"header": "Theme"}))[1] == "header_taken"
    ok(client.delete(f"{faq}/columns/c2"))
    assert refusal(client.delete(f"{faq}/columns/c2")) == (404, "column_not_found")
    assert column(ok(client.get(f"{faq}/columns")), "header") == ["theme"]

    sets.edit_case(set_id, 1, {"c1": "b"})
    sets.delete_cases(set_id, [2])
    found = ok(client.get(f"{faq}/difference"))
    assert [found[key] for key in ("total", "added", "changed", "removed")] == [2, 0, 1, 1]
    changed, removed = found["items"]
    assert (changed["before"]["columns"], changed["after"]["columns"]) == ({"topic": "a"}, {"theme": "b"})
    assert (removed["before"]["query"], removed["after"]) == ("two", None)
    assert ok(client.get(f"{faq}/difference", params={"before": 1, "after": 1}))["total"] == 0
    assert client.get(f"{faq}/difference", params={"after": 2}).status_code == 404

    copy = ok(client.post(f"{faq}/copy", json={"name": "Copy"}))
    assert (copy["cases"], copy["columns"], copy["version"]) == (1, ["theme"], None)
    assert refusal(client.post(f"{faq}/copy", json={"name": "Copy"})) == (409, "name_taken")


def test_a_preview_says_what_the_import_does_and_stores_nothing(client):
    def send(route, **form):
        files = {"file": ("a.csv", b"ask,answer,topic\nhi,1,a\n,2,b\nHi!,3,c\n")}
        return client.post(route, data={"name": "FAQ", "map": "query=ask"} | form, files=files)

    found, refused = ok(send("/sets/import/preview")), send("/sets/import").json()["error"]
    assert (found["faults"], found["refusal"]) == (refused.pop("faults"), refused)
    assert (found["cases"], len(found["duplicates"]), sets.listed()) == (2, 1, [])
    assert found["sheets"][0]["roles"] == {"query": "ask", "reference": "answer"}
    assert found["first_cases"][0] == {
        "session_id": None,
        "turn": None,
        "query": "hi",
        "reference": "1",
        "columns": {"topic": "a"},
    }
    assert ok(send("/sets/import", skip_invalid=True))["cases"] == 2
    again = ok(send("/sets/import/preview", skip_invalid=True, mode="append"))
    assert (again["refusal"], again["cases"], again["already_in_set"]) == (None, 2, 2)
    assert ok(send("/sets/import/preview", skip_invalid=True, mode="append", skip_existing=True))["cases"] == 0


def test_generated_cases_are_accepted_edited_and_rejected(client, chat_server):
    model_id = save_model("Writer", chat_server(Writer())).id
    asked = generation.GenerationRequest(scenario="Bikes", count=4, conversations=0, model_id=model_id, name="Bikes")
    generation.wait(started := generation.start(asked))
    bikes = f"/sets/{(set_id := sets.named('Bikes').id)}"
    assert ok(client.get(f"{bikes}/generation"))["id"] == started
    assert refusal(client.get(f"/sets/{sets.create('Empty')}/generation")) == (404, "not_found")
    assert ok(client.get(f"{bikes}/coverage")) == vars(generation.coverage(set_id))
    assert refusal(client.post(f"{bikes}/review/keep-accepted")) == (422, "set_empty")

    first, second, third, _fourth = column(ok(client.get(f"{bikes}/review")), "case")
    ok(client.post(f"{bikes}/review/{first['id']}/accept"))
    seen, accept = {key: second[key] for key in ("query", "reference")}, f"{bikes}/review/{second['id']}/accept"
    assert ok(client.post(accept, json={"reference": "Mine", "seen": seen}))["reference"] == "Mine"
    assert refusal(client.post(accept, json={"reference": "Yours", "seen": seen})) == (409, "edit_conflict")
    assert ok(client.post(f"{bikes}/review/{third['id']}/reject")) == {"deleted": 1}
    assert refusal(client.post(f"{bikes}/review/{third['id']}/accept")) == (404, "case_not_found")
    assert ok(client.get(f"{bikes}/review/counts")) == {"unreviewed": 1, "flagged": 0, "all": 3, "not_accepted": 1}
    assert ok(client.post(f"{bikes}/review/keep-accepted")) == {"deleted": 1}
    assert column(ok(client.get(f"{bikes}/review", params={"show": "all"})), "review") == ["accepted", "edited"]
