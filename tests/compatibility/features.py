"""What a recorded workspace holds beyond its task file's run, and how all of it is read back."""

import json
from base64 import b64encode

from starlette.testclient import TestClient

from api.application import application
from core import agents, knowledge, runtime, schedules
from core.annotation import audit
from core.settings import ROOT
from tests.core.trust.labelling import drawn, label_truly
from tests.support.channels import SECRET, Service
from tests.support.pictures import RED
from tests.support.scenarios import CANCELLED, Shop, briefs, play, user
from tests.support.servers import ChatServer, Loopback
from tests.support.tasks import judge, run_task

LISTS = ("sets", "agents", "models", "evaluators", "knowledge-bases", "channels", "schedules", "tasks")
#: By list: what is read of each item.
PARTS = {"sets": ("cases", "versions"), "knowledge-bases": ("documents",), "tasks": ("report", "results")}


def fill(folder):
    """Add scenarios with hooks, an audited log, a picture, a knowledge base, and a schedule with its channel."""
    files = ROOT / "docs/guides/zh/files"
    with runtime.started("server"):
        player, marks = _chat(play), _chat(lambda body: json.dumps({"reason": "可以", "score": 1}))
        agents.create("Shop", agents.read_connection(Shop(_serve).agent()["agent"]))
        keys = {"variants": [{"agent": "Shop"}], "evaluators": [CANCELLED], "user": user(player, check=True)}
        cases = briefs(1) + briefs(1, "cancel | bye")
        scenarios = run_task(folder, cases, set_name="briefs", name="scenarios", repeats=2, **keys)

        relevance = judge(marks, template="relevance")
        keys = {"set": {"file": str(files / "week.jsonl"), "mask": True}, "variants": [{"column": "actual_output"}]}
        log = run_task(folder, [], name="log", evaluators=[relevance], **keys)
        audit.draw(log.id, 30)
        label_truly(log, drawn(log), truth=lambda result: "14 天" not in result.output)

        picture = f"data:image/png;name=red.png;base64,{b64encode(RED).decode()}"
        cases = [{"query": "Which colour?", "reference": "red", "output": "red", "attachments": picture}]
        run_task(folder, cases, set_name="pictures", name="picture", must_pass={"column": "output", "values": ["red"]})

    knowledge.create("Handbook", [knowledge.read("handbook.txt", (files / "handbook.txt").read_bytes())])
    channel = Service(_serve, "feishu", SECRET).channel()
    timetable = schedules.Timetable("0 2 * * *", "Asia/Shanghai")
    # Paused, so that no later release calls the port that the agent had.
    schedules.pause(schedules.create(scenarios.id, schedules.ScheduleSettings(timetable, channel_ids=(channel.id,))).id)


def read(paths=None):
    """Return the HTTP API's answers by path: to these, or else to those that list everything."""
    client = TestClient(application)
    found = {path: client.get(path).json() for path in paths or (f"/{name}" for name in LISTS)}
    for name, parts in {} if paths else PARTS.items():
        items = (item for item in found[f"/{name}"]["items"] if item.get("status") != "draft")
        found |= read([f"/{name}/{item['id']}/{part}" for item in items for part in parts])
    return found


def _serve(handler):
    return Loopback(handler).url


def _chat(reply):
    server = ChatServer(reply)
    server.url = _serve(server.handle) + "/v1"
    return server
