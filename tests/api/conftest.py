import socket
import threading
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette

import api
from core import (
    agents,
    annotation,
    attachments,
    caller,
    evaluators,
    generation,
    knowledge,
    llm,
    notices,
    people,
    sets,
    tasks,
)
from core.annotation import audit, results
from core.caller import Caller, Role
from core.people import throttle
from core.reports import trust
from pages import server
from tests.core.generation.writer import Writer
from tests.support.channels import Service
from tests.support.nights import repeat
from tests.support.pictures import RED
from tests.support.servers import last_message
from tests.support.waiting import until

FAILED = '{"reason": "No.", "score": 0}'


@pytest.fixture
def url(engine, monkeypatch):
    """The gate and the API as app.py mounts them, on a real port of this process."""
    monkeypatch.setattr(throttle, "_wrong", type(throttle._wrong)())
    app = Starlette(routes=server.routes(api.app), middleware=server.MIDDLEWARE)
    running = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Otherwise each reply's body waits 40 ms for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
    model = save_model("Writer", writer)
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
    service = Service(serve)
    ids |= {"channel_id": service.channel().id, "schedule_id": repeat(task).id}
    ids |= {"generation_id": generated, "sha256": attachments.upload("a.png", RED).sha256}
    ids |= {"base_id": knowledge.create("Fees", [knowledge.read("a.txt", b"The fee is 5.")]), "document_id": 1}
    ids |= {"column_id": "c1", "agent_key": str(agent.agent_id), "kind": "set", "item_id": set_id}
    ids |= {"notice_id": notices.recent()[0].id, "trial_id": 1, "person_id": 2, "token_id": 1}
    return SimpleNamespace(ids=ids, bot=bot, draft=draft, addresses=[bot.url, writer.url, service.url])


@pytest.fixture
def judged(filled, chat_server):
    """Beside `filled`, a task of two variants that a judge failed, with a sample, a label and a trial."""
    grader = chat_server(
        lambda body: '{"name": "Wrong", "failure": 1, "theme": 1}' if "<failures>" in last_message(body) else FAILED
    )
    judge = evaluators.from_template("relevance", "en", model_id=save_model("Grader", grader).id)
    other = filled.draft.variants[0].model_copy(update={"name": "other", "override": agents.Override(model="other")})
    changes = {
        "name": "Judged",
        "variants": (*filled.draft.variants, other),
        "evaluators": (tasks.EvaluatorDraft(version_id=evaluators.create("Relevant", judge).id),),
    }
    task = tasks.wait(tasks.start(filled.draft.model_copy(update=changes)))
    first = results.ids(task.id)[0]
    audit.draw(task.id, 2)
    with caller.acting_as(Caller("Li")):
        annotation.annotate(task.id, [first], {"verdict": "fail"})
    trial_id = trust.start_trial(task.id, 0, judge.model_copy(update={"prompt": f"Be kind. {judge.prompt}"}))
    until(lambda: not trust.trials(task.id, 0)[0].job.active)
    filled.ids |= {"task_id": task.id, "result_id": first, "trial_id": trial_id}
    filled.addresses.append(grader.url)
    return filled


def save_model(name, server):
    return llm.save_model(name, llm.Endpoint(url=server.url, model=name.lower()))
