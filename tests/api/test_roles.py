"""Every route, with no credentials and with each role."""

import asyncio
import threading

import pytest

from core import caller, llm, people, reports, sets, tasks
from core.annotation import results
from core.caller import Caller, Role
from tests.core.knowledge.test_bases import KEY, services

TASK = {"name": "Next", "set": "FAQ", "variants": [{"agent": "Bot"}], "evaluators": ["Exact"]}
# Routes that find nothing to act on here, so they refuse even a caller who has the role.
NOTHING_TO_DO = (
    "expectations",
    "retry-errors",
    "rerun-flagged",
    "{generation_id}/resume",
    "accept",
    "keep-accepted",
    "read-card",
)
# The reads that need more than a viewer, or a parameter.
READS = {
    "/people": (Role.ADMIN, {}),
    "/tasks/{task_id}/estimate": (Role.EDITOR, {}),
    "/tasks/{task_id}/task-file": (Role.EDITOR, {}),
    "/tasks/{task_id}/retry-errors/preview": (Role.EDITOR, {}),
    "/tasks/{task_id}/audit/forecasts": (Role.ANNOTATOR, {}),
    "/tasks/{task_id}/offered-labels": (Role.ANNOTATOR, {}),
    "/tasks/{task_id}/breakdown": (Role.VIEWER, {"params": {"by": "column:topic"}}),
    "/tasks/{task_id}/comparison": (Role.VIEWER, {"params": {"against": "First"}}),
}


def further_changes(ids, service_url, workbook):
    """As `changes`, for the routes that need the task, the set and the agent as `judged` leaves them."""
    task, base, mine = "/tasks/{task_id}", "/knowledge-bases/{base_id}", results.ids(ids["task_id"])
    upload, typed = {"files": {"file": ("a.xlsx", workbook)}}, {"values": {"output": "a", "reference": "a"}}
    connection = {"name": "Theirs", "service": "dify", "url": service_url, "dataset": "d1", "key": KEY}
    judge, rescore = (
        {"evaluator": "Relevant", "definition": {"template": "depth"}},
        {"evaluators": ["Relevant", "Exact"]},
    )
    return {
        ("post", "/notices/{notice_id}/read"): (Role.VIEWER, {}),
        ("post", "/notices/read"): (Role.VIEWER, {}),
        ("put", "/people/{person_id}/role"): (Role.ADMIN, {"json": {"role": "viewer"}}),
        ("delete", "/people/{person_id}/role"): (Role.ADMIN, {}),
        ("delete", "/tokens/{token_id}"): (Role.VIEWER, {}),
        ("post", "/knowledge-bases"): (Role.EDITOR, {"json": {"name": "New"}}),
        ("post", "/knowledge-bases/connect"): (Role.ADMIN, {"json": connection}),
        ("patch", base): (Role.EDITOR, {"json": {"description": "New"}}),
        ("post", f"{base}/documents"): (Role.EDITOR, {"json": {"documents": [{"name": "b.txt", "content": "SGk="}]}}),
        ("post", f"{base}/search"): (Role.EDITOR, {"json": {"query": "fee"}}),
        ("delete", base + "/documents/{document_id}"): (Role.EDITOR, {}),
        ("delete", base): (Role.EDITOR, {}),
        ("post", "/agents/read-curl"): (Role.ADMIN, {"json": {"command": f"curl {service_url} -d question=hi"}}),
        ("post", "/agents/from-model"): (Role.ADMIN, {"json": {"name": "Plain", "model": "Writer"}}),
        ("post", "/agents/{agent_id}/read-card"): (Role.ADMIN, {}),
        ("post", "/agents/{agent_id}/debug"): (Role.ADMIN, {"json": {"query": "hi"}}),
        ("post", "/agents/{agent_id}/copy"): (Role.ADMIN, {}),
        ("post", "/agents/{agent_id}/versions/{version}/restore"): (Role.ADMIN, {}),
        ("post", "/models/{model_id}/test"): (Role.ADMIN, {}),
        ("post", "/evaluators/debug"): (Role.EDITOR, {"json": typed | {"definition": {"rules": [{"op": "equals"}]}}}),
        ("post", "/evaluators/{evaluator_id}/debug"): (Role.EDITOR, {"json": typed}),
        ("post", "/evaluators/{evaluator_id}/copy"): (Role.EDITOR, {}),
        ("post", "/sets/import/preview"): (
            Role.EDITOR,
            {"data": {"name": "Up"}, "files": {"file": ("a.csv", b"query\nhi\n")}},
        ),
        ("post", "/sets/{set_id}/copy"): (Role.EDITOR, {"json": {"name": "Copy"}}),
        ("post", "/sets/{set_id}/columns"): (Role.EDITOR, {"json": {"header": "level"}}),
        ("patch", "/sets/{set_id}/columns/{column_id}"): (Role.EDITOR, {"json": {"description": "New"}}),
        ("delete", "/sets/{set_id}/columns/{column_id}"): (Role.EDITOR, {}),
        ("post", "/sets/{set_id}/review/{case_id}/accept"): (Role.EDITOR, {}),
        ("post", "/sets/{set_id}/review/keep-accepted"): (Role.EDITOR, {}),
        ("post", f"{task}/annotations/import/preview"): (Role.ANNOTATOR, upload),
        ("post", f"{task}/annotations/import"): (Role.ANNOTATOR, upload),
        ("patch", f"{task}/annotations"): (Role.ANNOTATOR, {"json": {"results": mine, "add_tags": ["seen"]}}),
        ("post", f"{task}/offered-labels/accept"): (Role.ANNOTATOR, {}),
        ("put", f"{task}/choices"): (Role.ANNOTATOR, {"json": {"a": mine[0], "b": mine[1], "better": "a"}}),
        ("post", f"{task}/shares"): (Role.ANNOTATOR, {"json": {"people": ["Li"]}}),
        ("delete", f"{task}/shares"): (Role.ANNOTATOR, {"params": {"person": "Li"}}),
        ("post", f"{task}/audit"): (Role.ANNOTATOR, {"json": {"conversations": 30}}),
        ("patch", task + "/audit/queue/{result_id}"): (Role.ANNOTATOR, {"json": {"verdict": "fail"}}),
        ("post", task + "/judge-trials/{trial_id}/commit"): (Role.EDITOR, {}),
        ("delete", task + "/judge-trials/{trial_id}"): (Role.EDITOR, {}),
        ("post", f"{task}/judge-trials"): (Role.EDITOR, {"json": judge}),
        ("post", f"{task}/themes"): (Role.EDITOR, {"json": {"model": "Grader"}}),
        ("post", f"{task}/themes/cancel"): (Role.EDITOR, {}),
        ("put", f"{task}/label"): (Role.EDITOR, {"json": {"label": "2.4"}}),
        ("post", f"{task}/try-cases"): (Role.EDITOR, {}),
        ("post", f"{task}/copy"): (Role.EDITOR, {}),
        ("post", f"{task}/run-again"): (Role.EDITOR, {}),
        ("post", f"{task}/rescore/preview"): (Role.EDITOR, {"json": rescore}),
        ("post", f"{task}/rescore"): (Role.EDITOR, {"json": rescore}),
        ("post", "/sets/{set_id}/review/{case_id}/reject"): (Role.EDITOR, {}),
    }


def changes(url):
    """Each route that changes something: the least role, and a sound request. In an order in which they can run."""
    rules = {"definition": {"rules": [{"op": "contains"}]}}
    annotation = "/tasks/{task_id}/results/{result_id}/annotation"
    return {
        ("patch", annotation): (Role.ANNOTATOR, {"json": {"verdict": "fail"}}),
        ("delete", annotation): (Role.ANNOTATOR, {}),
        ("post", "/tasks/{task_id}/results/{result_id}/expectations"): (Role.EDITOR, {"json": {"evaluator": "Exact"}}),
        ("post", "/sets"): (Role.EDITOR, {"json": {"name": "New"}}),
        ("post", "/sets/import"): (Role.EDITOR, {"data": {"name": "Up"}, "files": {"file": ("a.csv", b"query\nhi\n")}}),
        ("patch", "/sets/{set_id}"): (Role.EDITOR, {"json": {"description": "New"}}),
        ("post", "/sets/{set_id}/cases"): (Role.EDITOR, {"json": {"cases": [{"query": "three"}]}}),
        ("patch", "/sets/{set_id}/cases/{case_id}"): (Role.EDITOR, {"json": {"reference": "1"}}),
        ("delete", "/sets/{set_id}/cases"): (Role.EDITOR, {"params": {"id": 2}}),
        ("post", "/sets/{set_id}/versions"): (Role.EDITOR, {}),
        ("post", "/sets/{set_id}/versions/{version}/restore"): (Role.EDITOR, {}),
        ("post", "/generations"): (
            Role.EDITOR,
            {"json": {"scenario": "Tea", "count": 1, "into": "Tea", "model": "Writer"}},
        ),
        ("post", "/generations/{generation_id}/resume"): (Role.EDITOR, {}),
        ("post", "/generations/{generation_id}/cancel"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/add-to-set"): (Role.EDITOR, {"json": {"results": [1], "into": "Kept"}}),
        ("post", "/tasks/{task_id}/draft-briefs"): (
            Role.EDITOR,
            {"json": {"results": [1], "into": "Briefs", "model": "Writer"}},
        ),
        ("post", "/agents"): (Role.ADMIN, {"json": {"name": "New", "connection": {"url": url, "body": "{{query}}"}}}),
        ("patch", "/agents/{agent_id}"): (Role.ADMIN, {"json": {"keys": {"secret": "new"}}}),
        ("post", "/models"): (Role.ADMIN, {"json": {"name": "New", "url": url, "model": "new"}}),
        ("patch", "/models/{model_id}"): (Role.ADMIN, {"json": {"key": "new"}}),
        ("post", "/evaluators"): (Role.EDITOR, {"json": {"name": "New"} | rules}),
        ("patch", "/evaluators/{evaluator_id}"): (Role.EDITOR, {"json": {"description": "New"}}),
        ("post", "/evaluators/{evaluator_id}/versions"): (Role.EDITOR, {"json": rules}),
        ("post", "/channels"): (Role.ADMIN, {"json": {"name": "New", "kind": "slack", "url": url}}),
        ("patch", "/channels/{channel_id}"): (Role.ADMIN, {"json": {"every_run": True}}),
        ("post", "/channels/{channel_id}/test"): (Role.ADMIN, {}),
        ("delete", "/channels/{channel_id}"): (Role.ADMIN, {}),
        ("patch", "/schedules/{schedule_id}"): (Role.EDITOR, {"json": {"keep_days": 9}}),
        ("post", "/schedules/{schedule_id}/pause"): (Role.EDITOR, {}),
        ("post", "/schedules/{schedule_id}/resume"): (Role.EDITOR, {}),
        ("delete", "/schedules/{schedule_id}"): (Role.EDITOR, {}),
        ("post", "/schedules"): (Role.EDITOR, {"json": {"task": "First", "cron": "0 2 29 2 *"}}),
        ("post", "/tasks"): (Role.EDITOR, {"json": TASK}),
        ("put", "/tasks/{task_id}"): (Role.EDITOR, {"json": TASK | {"name": "Other"}}),
        ("post", "/tasks/{task_id}/start"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/pause"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/resume"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/cancel"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/retry-errors"): (Role.EDITOR, {}),
        ("post", "/tasks/{task_id}/rerun-flagged"): (Role.EDITOR, {}),
        ("delete", "/tasks/{task_id}"): (Role.EDITOR, {}),
        ("delete", "/evaluators/{evaluator_id}"): (Role.EDITOR, {}),
        ("delete", "/agents/{agent_id}"): (Role.ADMIN, {}),
        ("delete", "/models/{model_id}"): (Role.ADMIN, {}),
        ("delete", "/sets/{set_id}"): (Role.EDITOR, {}),
    }


def test_every_route_with_no_credentials_and_with_each_role(client, filled, judged, tokens, serve, tmp_path):
    paths = client.get("/openapi.json", headers=tokens[Role.VIEWER]).json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods} - {("get", "/health")}
    reads = {route: READS.get(route[1], (Role.VIEWER, {})) for route in routes if route[0] == "get"}
    reports.write(filled.ids["task_id"], workbook := tmp_path / "results.xlsx")
    further, others = further_changes(filled.ids, serve(services), workbook.read_bytes()), changes(filled.bot.url)
    assert (reads | further | others).keys() == routes
    assert client.get("/health").json()["status"] == "ok"
    assert [client.get(path).status_code for path in ("/openapi.json", "/docs", "/nothing")] == [401, 303, 401]

    def check(method, path, least, request):
        address = path.format(**ids)
        for headers in ({}, {"Authorization": "Bearer assay_unknown"}, {"Cookie": "assay_session=unknown"}):
            refused = client.request(method, address, headers=headers, **request)
            assert (refused.status_code, refused.json()["error"]["code"]) == (401, "unauthorized"), path
        for role in Role:
            reply = client.request(method, address, headers=tokens[role], **request)
            if role < least:
                assert (reply.status_code, reply.json()["error"]["code"]) == (403, "forbidden"), (path, role)
            elif method == "get" or (role is least and not path.endswith(NOTHING_TO_DO)):
                assert reply.is_success, (method, path, role, reply.text)
            else:
                assert reply.status_code not in (401, 403, 500), (method, path, role)

    people.by_password("Bo", "team words", "test")
    with caller.acting_as(Caller("Ada")):
        people.create_token("spare", Role.VIEWER)
        ids = filled.ids | {"token_id": people.tokens()[0].id, "person_id": people.listed("Bo")[0].id}
    for route, expected in reads.items():
        ids["set_id"] = sets.named("Bikes" if route[1].endswith("/generation") else "FAQ").id
        check(*route, *expected)
    ids["set_id"] = filled.ids["set_id"]
    ids["model_id"] = llm.model_named("Grader").id
    for route, expected in further.items():
        check(*route, *expected)
    for task in tasks.listed():
        tasks.wait(task.id)
    sets.restore(ids["set_id"], 1)

    # A task that stays under way, so that it can be paused, resumed and cancelled.
    released, ids["model_id"] = threading.Event(), filled.ids["model_id"]
    filled.bot.reply = lambda body: asyncio.to_thread(lambda: str(released.wait(120)))
    ids |= {"task_id": (first := tasks.named("First").id), "result_id": results.ids(first)[0]}
    for (method, path), expected in others.items():
        if method == "put":
            ids["task_id"] = tasks.save(filled.draft.model_copy(update={"name": "Draft"}))
        check(method, path, *expected)
    released.set()


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "http://other.test"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Origin": "http://127.0.0.1:1"}, "cross_site"),
        ({"Sec-Fetch-Site": "same-site"}, "cross_site"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, "cross_site"),
        ({"Host": "other.test", "Origin": "http://other.test", "Sec-Fetch-Site": "same-origin"}, "foreign_host"),
        ({"Host": "127.0.0.1.other.test"}, "foreign_host"),
    ],
)
def test_without_sign_in_another_website_is_refused_and_a_program_is_not(client, url, headers, code):
    for reply in (client.get("/sets", headers=headers), client.post("/sets", json={"name": "No"}, headers=headers)):
        assert (reply.status_code, reply.json()["error"]["code"]) == (403, code)
    assert client.post("/sets", json={"name": "Yes"}).status_code == 201
    for own in ({"Origin": url}, {"Sec-Fetch-Site": "same-origin"}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        assert [each["name"] for each in client.get("/sets", headers=own).json()["items"]] == ["Yes"]


def test_the_sign_in_form_leads_only_to_this_server_and_limits_guesses(client, url, tokens):
    def sign_in(password, target="/", **headers):
        form = {"name": "<b>Bo", "password": password}
        return client.post(f"{url}/sign-in", params={"next": target}, data=form, headers=headers)

    for target in ("//other.test", "/\\other.test", "/\t/other.test", "http://other.test"):
        assert sign_in("team words", target).headers["location"] == "/"
    admitted = sign_in("team words", "/sets?set=1")
    assert admitted.headers["location"] == "/sets?set=1"
    assert "HttpOnly" in admitted.headers["set-cookie"]
    assert client.get(
        "/me", headers={"Host": "assay.test", "Cookie": f"assay_session={admitted.cookies['assay_session']}"}
    ).json() == {"name": "<b>Bo", "role": "editor"}
    assert client.post("/sets", json={"name": "No"}, headers={"Origin": "http://other.test"}).status_code == 403
    assert sign_in("team words", Origin="http://other.test").status_code == 403
    assert "<b>" not in sign_in("wrong").text
    assert [sign_in("wrong").status_code for _ in range(10)] == [403] * 9 + [429]
    assert sign_in("admin words").status_code == 429
    assert (
        "Secure"
        in sign_in("team words", **{"X-Forwarded-For": "::1", "X-Forwarded-Proto": "https"}).headers["set-cookie"]
    )
