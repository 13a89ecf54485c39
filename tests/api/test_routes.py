import base64
import io
import json

from openpyxl import load_workbook

from core import reports, tasks
from core.caller import Role
from tests.api.replies import ok, refusal
from tests.core.generation.writer import Writer, running_out
from tests.support.logs import week
from tests.support.servers import last_message
from tests.support.waiting import until

KEY = "sk-a1B2c3D4e5F6g7H8i9J0k1L2"


def upload(client, text, **form):
    return client.post("/sets/import", data={"name": "常见问题"} | form, files={"file": ("a.csv", text.encode())})


def test_an_import_takes_an_encoding(client):
    def send(**form):
        files = {"file": ("a.csv", "query\n杭州\n".encode("gbk"))}
        return client.post("/sets/import", data={"name": "FAQ", "mode": "overwrite"} | form, files=files)

    assert "“杭州”" in ok(send())["warnings"][0]
    assert ok(send(encoding="gbk"))["warnings"] == []
    assert ok(client.get("/sets/1/cases"))["items"][0]["query"] == "杭州"
    assert refusal(send(encoding="klingon"))[1] == "unknown_encoding"


def test_a_log_is_narrowed_and_masked_or_read_as_a_table(client, tmp_path):
    def send(**form):
        files = {"file": ("week.jsonl", week(tmp_path).read_bytes())}
        return client.post("/sets/import", data={"name": "Week", "mode": "overwrite"} | form, files=files)

    assert ok(send(mask=True, feedback="down", since="2026-12-02", until="2026-12-05"))["formats"] == ["openai"]
    cases = ok(client.get("/sets/1/cases"))["items"]
    assert [case["session_id"] for case in cases] == ["s8", "s8", "s4", "s4"]
    assert "[phone-" in cases[0]["query"] and "example.com" not in json.dumps(cases)
    assert ok(send(sample=3, seed=5))["cases"] == 6
    table = ok(send(as_table=True, map=["query=messages", "session_id="]))
    assert (table["cases"], table["formats"]) == (14, [])
    assert refusal(send(feedback="sideways"))[1] == "unknown_feedback"


def test_a_set_is_imported_searched_edited_committed_and_exported(client):
    made = ok(upload(client, "ask,answer,topic\n你好,007,a\nbye,NA,\nthird,,b\n", map="query=ask"))
    assert made == {
        "id": 1,
        "name": "常见问题",
        "version": 1,
        "cases": 3,
        "columns": ["topic"],
        "skipped": [],
        "warnings": [],
        "formats": [],
        "evaluators": [],
    }
    assert refusal(upload(client, "query\nx\n")) == (409, "name_taken")
    faulty = upload(client, "query,answer\n,a\nfine,b\n,c\n", mode="append").json()["error"]
    assert (faulty["code"], [fault["row"] for fault in faulty["faults"]]) == ("query_required", [2, 4])

    page = ok(client.get("/sets/1/cases", params={"offset": 1, "limit": 1}))
    second = {"id": 2, "session_id": None, "turn": None, "query": "bye", "reference": "NA", "columns": {"topic": None}}
    second["attachments"] = []
    assert page == {"items": [second], "total": 3, "offset": 1, "limit": 1}
    assert [case["reference"] for case in ok(client.get("/sets/1/cases?search=你好"))["items"]] == ["007"]
    changed = ok(client.patch("/sets/1/cases/2", json={"reference": None, "columns": {"topic": "=1+1"}}))
    assert changed == second | {"reference": None, "columns": {"topic": "=1+1"}}
    turns = [{"query": text, "session_id": "s"} for text in ("first", "half \ud800")]
    added = client.post(
        "/sets/1/cases", content=json.dumps({"cases": turns}), headers={"Content-Type": "application/json"}
    )
    assert ok(added) == {"ids": [4, 5]}
    assert refusal(client.delete("/sets/1/cases?id=4")) == (422, "turn_not_last")
    assert ok(client.delete("/sets/1/cases?id=1&id=3")) == {"deleted": 2}
    assert ok(client.post("/sets/1/versions", json={"note": "tidied"}))["version"] == 2

    def exported(**more):
        lines = client.get("/sets/1/export", params={"format": "jsonl"} | more).text.splitlines()
        return [json.loads(line)["query"] for line in lines]

    assert (exported(), exported(version=1)) == (["bye", "first", "half \ufffd"], ["你好", "bye", "third"])
    assert ok(client.post("/sets/1/versions/1/restore"))["uncommitted"]
    template = client.get("/sets/template", headers={"Accept-Language": "zh-CN"})
    assert load_workbook(io.BytesIO(template.content)).active["C2"].value == "问题"
    assert load_workbook(io.BytesIO(client.get("/sets/template?scenarios=true").content)).active["A2"].value == "brief"
    ok(client.delete("/sets/1"))
    assert refusal(client.get("/sets/1/versions")) == (404, "not_found")


def test_a_task_is_built_run_annotated_and_reported(client, chat_server, tokens):
    client.headers.update(tokens[Role.ADMIN])
    bot = chat_server(last_message, key=KEY)
    judge = chat_server(lambda body: '{"reason": "fine", "score": 1, "winner": "tie"}', key=KEY)
    ok(upload(client, "query,answer,old\none,one,1\ntwo,2,3\n"))
    connection = {
        "preset": "openai-chat",
        "url": bot.url,
        "model": "bot",
        "headers": {"Authorization": f"Bearer {KEY}"},
    }
    agent = ok(client.post("/agents", json={"name": "Bot", "connection": connection}))
    assert ok(client.patch("/agents/1", json={"connection": agent["connection"]})) == agent
    ok(client.post("/models", json={"name": "Judge", "url": judge.url, "model": "judge", "key": KEY}))
    assert ok(client.patch("/models/1", json={"price_in": 2}))["has_key"]
    stored = ok(
        client.post("/evaluators", json={"name": "Right", "definition": {"template": "correctness", "model": "Judge"}})
    )
    assert refusal(client.post("/evaluators/1/versions", json={"definition": stored["definition"]}))[1] == "no_changes"
    task = {
        "name": "Nightly",
        "set": "常见问题@1",
        "variants": [{"agent": "Bot@1"}, {"column": "old"}],
        "evaluators": ["Right", {"name": "exact", "rules": [{"op": "equals"}]}],
        "pairwise": {"model": "Judge"},
    }
    assert ok(client.post("/tasks", json=task))["status"] == "draft"
    assert refusal(client.get("/tasks/1/report")) == (409, "not_started")
    ok(client.post("/tasks/1/start"))
    until(lambda: ok(client.get("/tasks/1"))["status"] == "completed")

    failed = ok(client.get("/tasks/1/results", params={"variant": "Bot@1", "verdict": "fail"}))
    assert (failed["total"], failed["items"][0]["output"]) == (1, "two")
    annotation = f"/tasks/1/results/{failed['items'][0]['id']}/annotation"
    ok(client.patch(annotation, json={"tags": ["a", "b"], "note": "close"}))
    result = ok(client.patch(annotation, json={"scores": {"exact": 1}, "note": None}))
    assert (result["verdict"], result["corrected_verdict"]) == ("fail", "pass")
    assert [(each["by"], each["tags"], each["note"]) for each in result["annotations"]] == [("Ada", ["a", "b"], None)]
    assert [each["by"] for each in ok(client.patch(annotation, params={"by": "ADA"}, json={}))["annotations"]] == [
        "Ada"
    ]
    assert refusal(client.patch(annotation, params={"by": "Bo"}, json={})) == (403, "forbidden")
    assert ok(client.get("/sets/1/versions"))["items"][0]["created_by"] == "Ada"

    report = ok(client.get("/tasks/1/report"))
    assert report == reports.document(1)
    assert [each["pass_rate"] for each in report["variants"]] == [0.5, 0]
    assert [gate["passed"] for gate in ok(client.get("/tasks/1/report?fail_under=0.5"))["gates"]] == [False]
    assert refusal(client.get("/tasks/1/report?fail-under=0.5")) == (422, "unknown_key")
    lines = client.get("/tasks/1/download?format=jsonl").text.splitlines()
    assert [json.loads(line) for line in lines] == ok(client.get("/tasks/1/results"))["items"]
    assert load_workbook(io.BytesIO(client.get("/tasks/1/download").content)).sheetnames
    assert ok(client.post("/tasks?start=true", json=task))["name"] == "Nightly 2"
    tasks.wait(2)

    shown = [
        client.get(path).text for path in ("/agents", "/agents/1/versions", "/models", "/tasks", "/tasks/1/results")
    ]
    shown.append(client.post("/models", json={"name": 5, "key": KEY}).text)
    assert agent["key_names"] == ["secret"]
    assert KEY not in "".join(shown)


def test_without_sign_in_an_annotation_names_its_person(client, filled):
    address = "/tasks/{task_id}/results/{result_id}/annotation".format(**filled.ids)
    assert refusal(client.patch(address, json={"verdict": "fail"})) == (422, "name_required")
    assert ok(client.patch(address, params={"by": "小李"}, json={"verdict": "fail"}))["annotations"][0]["by"] == "小李"
    ok(client.delete(address, params={"by": " 小李 "}))
    assert ok(client.get(address.removesuffix("/annotation")))["annotations"] == []


def test_cases_are_generated_from_a_document(client, chat_server):
    ok(client.post("/models", json={"name": "Writer", "url": chat_server(Writer()).url, "model": "writer"}))
    document = {"name": "rules.md", "content": base64.b64encode(b"# Deposit\n\nThe deposit is 30 euros.").decode()}
    request = {"scenario": "Riders ask for help.", "count": 3, "into": "Bikes", "model": "Writer"}
    started = ok(client.post("/generations", json=request | {"documents": [document]}))
    until(lambda: ok(client.get(f"/generations/{started['id']}"))["status"] == "completed")
    references = [case["reference"] for case in ok(client.get(f"/sets/{started['set_id']}/cases"))["items"]]
    assert "The deposit is 30 euros." in references

    briefs = ok(client.post("/generations", json=request | {"mode": "scenarios", "into": "Briefs"}))
    until(lambda: ok(client.get(f"/generations/{briefs['id']}"))["status"] == "completed")
    assert ok(client.get(f"/sets/{briefs['set_id']}/cases"))["items"][0]["query"].startswith("You are Mia Chen.")


def test_a_paused_generation_is_resumed(client, chat_server):
    reply = running_out(Writer(), 3)
    ok(client.post("/models", json={"name": "Writer", "url": chat_server(reply).url, "model": "writer"}))
    request = {"scenario": "Riders ask for help.", "count": 10, "into": "Bikes", "model": "Writer"}
    address = f"/generations/{ok(client.post('/generations', json=request))['id']}"
    until(lambda: ok(client.get(address))["status"] == "paused")
    assert ok(client.get(address))["error"]["code"] == "quota"
    reply.left = 100
    assert ok(client.post(f"{address}/resume"))["error"] is None
    until(lambda: ok(client.get(address))["status"] == "completed")
    assert (ok(client.get(address))["tokens"], client.post(f"{address}/resume").status_code) == (90, 409)


def test_no_request_can_name_a_file_or_an_environment_variable(client, filled, tmp_path):
    (tmp_path / "scorer.py").write_text("def evaluate(output): return True")
    (tmp_path / "cases.csv").write_text("query\nhi\n")
    task, agent = {"name": "T", "set": "FAQ", "variants": []}, {"url": filled.bot.url, "api_key_env": "BOT_KEY"}
    requests = [
        ("/evaluators", {"name": "E", "definition": {"code": str(tmp_path / "scorer.py")}}, "unknown_key"),
        ("/tasks", task | {"evaluators": [{"code": str(tmp_path / "scorer.py")}]}, "unknown_key"),
        ("/tasks", task | {"set": str(tmp_path / "cases.csv")}, "not_found"),
        ("/tasks", task | {"set": {"file": str(tmp_path / "cases.csv")}}, "invalid_request"),
        ("/tasks", task | {"variants": [{"agent": agent}]}, "invalid_request"),
        ("/agents", {"name": "A", "connection": agent}, "unknown_key"),
        ("/models", {"name": "M", "model": "m"} | agent, "unknown_key"),
    ]
    assert [refusal(client.post(path, json=body))[1] for path, body, _ in requests] == [code for *_, code in requests]


def test_refusals_have_a_code_and_the_askers_language(client, configure):
    def message(language):
        return client.get("/sets/9", headers={"Accept-Language": language}).json()["error"]["message"]

    assert message("fr, en;q=0.2, zh-CN;q=0.8") == message("zh") != message("en-GB, zh;q=0.5") == message("zh;q=0")
    assert message("") == "This set doesn't exist. It may have been deleted."
    assert client.post("/sets", json={}).json() == {
        "error": {"code": "invalid_request", "message": "name is required."}
    }
    assert "Content-Type" in client.post("/sets", data={"name": "FAQ"}).json()["error"]["message"]
    assert refusal(client.get("/sets?limit=1001")) == (422, "invalid_request")
    assert refusal(client.get("/nothing")) == (404, "unknown_route")
    configure(ASSAY_MAX_UPLOAD_MB=0.01)
    assert refusal(upload(client, "query\n" + "x\n" * 50_000)) == (413, "limit_exceeded")
    assert refusal(client.post("/sets", content=iter([b" " * 50_000] * 2))) == (413, "limit_exceeded")
