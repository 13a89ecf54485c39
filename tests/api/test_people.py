from core import caller, people
from core.caller import Caller, Role
from tests.api.replies import column, ok, refusal
from tests.support.reports import spelled


def test_roles_change_at_once_and_a_token_reaches_no_higher_one(client, tokens):
    people.by_provider({"iss": "idp", "sub": "1", "name": "Bo"})
    client.headers.update(tokens[Role.ADMIN])
    ada, bo = (f"/people/{each}/role" for each in column(ok(client.get("/people")), "id"))
    assert refusal(client.delete(ada)) == (422, "own_role")
    assert refusal(client.delete("/people/99/role")) == (404, "not_found")
    ok(client.put(bo, json={"role": "admin"}))
    with caller.acting_as(Caller("Bo")):
        low, high = (
            {"Authorization": f"Bearer {people.create_token('ci', role)}"} for role in (Role.VIEWER, Role.ADMIN)
        )

    own = ok(client.get("/tokens", headers=high))
    assert (column(own, "role"), column(ok(client.get("/tokens", headers=low)), "role")) == (
        ["admin", "viewer"],
        ["viewer"],
    )
    assert refusal(client.delete(f"/tokens/{column(own, 'id')[0]}", headers=low)) == (404, "not_found")
    assert refusal(client.get("/tokens?everyone=true", headers=low)) == (403, "forbidden")
    everyones = client.get("/tokens?everyone=true")
    assert ok(everyones)["total"] == 6 and "assay_" not in everyones.text
    assert refusal(client.post("/tokens", json={"name": "more"})) == (405, "unknown_route")

    ok(client.put(bo, json={"role": "annotator"}))
    assert ok(client.get("/me", headers=high))["role"] == "annotator"
    ok(client.delete(f"/tokens/{column(own, 'id')[0]}", headers=high))
    assert [client.get("/me", headers=each).status_code for each in (high, low)] == [401, 200]
    ok(client.delete(bo))
    assert (client.get("/me", headers=low).status_code, column(ok(client.get("/people?search=bo")), "role")) == (
        401,
        [None],
    )


def test_notices_are_read_by_each_person_and_workers_are_listed(client, tmp_path):
    first, second = (spelled(tmp_path, {"old": "p"}) for _ in range(2))

    def unread(by):
        return [
            query["task"] for query in column(ok(client.get("/notices", params={"unread": True, "by": by})), "query")
        ]

    ok(client.post(f"/notices/{column(ok(client.get('/notices')), 'id')[0]}/read?by=Li"))
    assert (unread("Li"), unread("Bo")) == ([first.id], [second.id, first.id])
    ok(client.post("/notices/read?by=Bo"))
    assert (unread("Li"), unread("Bo")) == ([first.id], [])
    assert refusal(client.post("/notices/99/read")) == (404, "not_found")
    assert [(each["kind"], each["silent"]) for each in ok(client.get("/workers"))] == [("server", False)]
