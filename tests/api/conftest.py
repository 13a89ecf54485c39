import socket
import threading
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette

import api
from core import agents, attachments, caller, evaluators, generation, llm, people, sets, tasks
from core.annotation import results
from core.caller import Caller, Role
from core.people import throttle
from pages import server
from tests.core.generation.writer import Writer
from tests.support.channels import Service
from tests.support.nights import repeat
from tests.support.pictures import RED
from tests.support.servers import last_message
from tests.support.waiting import until


@pytest.fixture
def url(engine, monkeypatch):
    """The gate and the API as app.py mounts them, on a real port of this process."""
    monkeypatch.setattr(throttle, "_wrong", type(throttle._wrong)())
    app = Starlette(routes=server.routes(api.app), middleware=server.MIDDLEWARE)
    running = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: running.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        running.should_exit = True
        thread.join()


@pytest.fixture
def client(url):
    with httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture
def tokens(configure):
    """Turns sign-in on, and gives the headers of each role."""
    configure(ASSAY_PASSWORD="team words", ASSAY_ADMIN_PASSWORD="admin words")
    people.by_password("Ada", "admin words", "test")
    with caller.acting_as(Caller("Ada")):
        return {role: {"Authorization": f"Bearer {people.create_token('ci', role)}"} for role in Role}


@pytest.fixture
def filled(engine, chat_server, serve):
    """One of everything, and under `ids` what each parameter of a path needs."""
    bot, writer = chat_server(last_message), chat_server(Writer())
    set_id = sets.create("FAQ")
    sets.add_cases(set_id, [sets.NewCase("one", "one"), sets.NewCase("two", "2", cells={"topic": "maths"})])
    agent = agents.create("Bot", agents.Connection(preset="openai-chat", url=bot.url, model="bot", retries=0))
    model = llm.save_model("Writer", llm.Endpoint(url=writer.url, model="writer"))
    exact = evaluators.create("Exact", evaluators.Rules(rules=[evaluators.Rule(op="equals")]))
    draft = tasks.TaskDraft(
        name="First",
        set_version_ids=[sets.commit(set_id).id],
        variants=[tasks.VariantDraft(name="bot", agent_version_id=agent.id)],
        evaluators=[tasks.EvaluatorDraft(version_id=exact.id)],
    )
    task = tasks.wait(tasks.start(draft))
    generated = generation.start(
        generation.GenerationRequest(scenario="Bikes", count=1, model_id=model.id, name="Bikes")
    )
    generation.wait(generated)
    ids = {"set_id": set_id, "case_id": 1, "version": 1, "agent_id": agent.agent_id, "model_id": model.id}
    ids |= {"evaluator_id": exact.evaluator_id, "task_id": task.id, "result_id": results.ids(task.id)[0]}
    ids |= {"channel_id": Service(serve).channel().id, "schedule_id": repeat(task).id}
    return SimpleNamespace(
        ids=ids | {"generation_id": generated, "sha256": attachments.upload("a.png", RED).sha256}, bot=bot, draft=draft
    )
