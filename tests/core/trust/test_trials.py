import asyncio
import threading
from datetime import timedelta
from itertools import count

import pytest
from aiohttp import web

from core import evaluators, jobs, llm, notices, reports, tasks
from core.annotation import results
from core.errors import AssayError
from core.evaluators import Judge
from core.jobs.tokens import Tokens
from core.reports import trust
from core.store.database import writing
from core.store.tables.jobs import JobRow
from tests.core.trust.labelling import label_truly, say
from tests.core.trust.models import PROMPT, answers, is_right, judging
from tests.support.servers import last_message
from tests.support.tasks import run_task
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")

STRICTER = Judge(prompt=f"Mind the tone. {PROMPT}")


@pytest.fixture
def server(chat_server):
    return chat_server(judging, key="sk-of-the-task")


@pytest.fixture
def task(tmp_path, server, configure):
    configure(JUDGE_KEY=server.key)
    model = {"url": server.url, "model": "judge", "api_key_env": "JUDGE_KEY"}
    task = run_task(tmp_path, answers(50), evaluators=[{"name": "good", "prompt": PROMPT, "model": model}])
    label_truly(task, results.page(task.id, limit=40), truth=is_right)
    server.requests.clear()
    return task


def tried(task, spec=STRICTER):
    trust.start_trial(task.id, 0, spec)
    jobs.wait(trust.trials(task.id, 0)[0].job.id)
    return trust.trials(task.id, 0)[0]


def test_a_trial_shows_agreement_before_and_after_and_leaves_the_task_alone(task, server):
    before = reports.document(task.id)
    trial = tried(task)
    found = trust.trial_outcome(trial.id)
    assert (found.before.value, found.after.value, found.after.kappa, found.difference.conclusion) == (
        0.8,
        1,
        1,
        "better",
    )
    assert {each.output for each in results.get(task.id, [each.result_id for each in found.fixed])} == {"rude"}
    assert (len(found.fixed), found.broken, len(server.requests)) == (8, [], 40)
    assert reports.document(task.id) == before
    assert notices.recent()[0].query["trial"] == trial.id
    say(task, [found.fixed[0].result_id], verdict="pass")
    assert [each.result_id for each in trust.trial_outcome(trial.id).broken] == [found.fixed[0].result_id]
    trust.discard_trial(trial.id)
    assert (trust.trials(task.id, 0), evaluators.listed()) == ([], [])


def ids(outcome):
    return {each.result_id for each in outcome.fixed}


def test_a_trial_is_measured_on_conversations_that_are_held_back(tmp_path, server):
    cases = [
        {"session_id": f"s{n // 2}", "query": f"Is this question number {n}?", "output": "rude"} for n in range(60)
    ]
    judge = {"name": "good", "prompt": PROMPT, "model": {"url": server.url, "model": "judge"}}
    server.key = None
    task = run_task(tmp_path, cases, evaluators=[judge], concurrency=20)
    say(task, results.ids(task.id)[:16], verdict="fail")
    few = trust.split_outcome(tried(task).id)
    say(task, results.ids(task.id), verdict="fail")
    found = trust.split_outcome(tried(task).id)
    assert (few.enough, found.enough, found.held_back.difference.conclusion) == (False, True, "better")
    assert ids(few.held_back) < ids(found.held_back) and ids(few.shown) < ids(found.shown)
    shown, hidden = (results.get(task.id, list(ids(part))) for part in (found.shown, found.held_back))
    assert len(shown) + len(hidden) == 60
    assert not {each.conversation for each in shown} & {each.conversation for each in hidden}

    with_example = Judge(prompt=f"{STRICTER.prompt} For example, fail: {hidden[0].query.upper()}")
    quoting = trust.split_outcome(tried(task, with_example).id)
    assert (found.quoted, quoting.quoted) == (0, 1)
    moved = ids(found.held_back) - ids(quoting.held_back)
    assert moved == {each.id for each in hidden if each.conversation == hidden[0].conversation}


def test_a_trial_counts_the_tokens_of_every_reply_and_unknown_is_not_0(task, server):
    def silent(body):
        return web.json_response({"choices": [{"message": {"content": judging(body)}}]})

    server.reply = lambda body: "No idea." if ">rude<" in last_message(body) else judging(body)
    assert (tried(task).tokens, len(server.requests)) == (Tokens(48 * 15), 48)
    server.reply = lambda body: silent(body) if ">rude<" in last_message(body) else judging(body)
    assert tried(task).tokens == Tokens(32 * 15, unreported=8)
    server.reply = silent
    assert tried(task).tokens == Tokens(None, unreported=40)


def test_trials_outlast_the_tidying_of_old_jobs(task, server):
    done = tried(task)
    server.key = "another"
    failed = tried(task)
    jobs.tidy(timedelta(0))
    assert [(each.id, each.tokens.total) for each in trust.trials(task.id, 0)] == [(failed.id, None), (done.id, 600)]


def test_committing_makes_one_new_evaluator_of_an_inline_judge_and_the_next_version_of_a_stored_one(
    task, tmp_path, chat_server
):
    other = chat_server(judging)
    model = llm.save_model("Other", llm.Endpoint(url=other.url, model="other"), key=None)
    trial = tried(task, Judge(prompt=PROMPT, model_id=model.id))
    assert (trial.model, len(other.requests)) == ("Other", 40)
    first = trust.commit_trial(trial.id)
    assert (first.name, first.number, trust.commit_trial(trial.id)) == ("good", 1, first)
    stored = run_task(tmp_path, answers(50), evaluators=["good@1"])
    label_truly(stored, results.page(stored.id, limit=5), truth=is_right)
    second = trust.commit_trial(tried(stored).id, "Minds the tone")
    assert (second.evaluator_id, second.number, second.note) == (first.evaluator_id, 2, "Minds the tone")
    assert second.spec == STRICTER.model_copy(update={"model_id": model.id})


def test_a_judge_gains_nothing_by_failing_on_the_hard_results(task, server):
    server.reply = lambda body: "No idea." if ">rude<" in last_message(body) else judging(body)
    found = trust.trial_outcome(tried(task).id)
    assert (found.before.value, found.after.value, found.after.results, len(found.unscored)) == (1, 1, 32, 8)


def test_the_changed_judge_sees_what_the_first_one_saw(tmp_path, chat_server):
    server = chat_server(judging)
    cases = [{"session_id": "s", "query": f"turn {n}", "output": f"answer {n}", "city": "成都"} for n in (1, 2, 3)]
    judge = {"name": "j", "prompt": "{{history}} {{query}} {{output}} {{place}}", "map": {"place": "city"}}
    task = run_task(tmp_path, cases, evaluators=[judge | {"model": {"url": server.url, "model": "m"}}])
    say(task, results.ids(task.id), verdict="pass")
    first, server.requests = sorted(map(last_message, server.requests)), []
    tried(task, task.plan.evaluators[0].spec)
    assert sorted(map(last_message, server.requests)) == first
    assert len(first) == 3


def test_a_refused_key_fails_the_trial_with_its_cause(task, server):
    server.reply = lambda body: web.json_response({"error": {"message": "Revoked"}}, status=401)
    assert tried(task).job.error.code == "auth"
    assert len(server.requests) <= 2 * task.plan.concurrency


@pytest.mark.parametrize("ending", ["restart", "cancel", "delete the task"])
def test_a_trial_that_is_interrupted(task, server, ending):
    go_on, calls = threading.Event(), count(1)

    async def held(body):
        late = next(calls) > 20
        while late and not go_on.is_set():
            await asyncio.sleep(0.02)
        return judging(body)

    server.reply = held
    trial_id = trust.start_trial(task.id, 0, STRICTER)
    job_id = trust.trials(task.id, 0)[0].job.id
    until(lambda: len(server.requests) == 25 and trust.trial_outcome(trial_id).after.results == 20)
    with pytest.raises(AssayError, match="is running"):
        trust.start_trial(task.id, 0, STRICTER)
    if ending == "restart":
        with writing() as session:
            jobs.records.hand_on(session, session.get(JobRow, job_id))
    elif ending == "cancel":
        trust.discard_trial(trial_id)
        assert jobs.wait(job_id).status == "cancelled"
    else:
        tasks.delete(task.id)
    go_on.set()
    job = jobs.wait(job_id)
    if ending == "restart":
        assert (job.status, trust.trial_outcome(trial_id).after.results, len(server.requests)) == ("done", 40, 45)
    else:
        assert (trust.trials(task.id, 0), len(server.requests)) == ([], 25)


def test_refusals(task, tmp_path):
    unlabelled = tasks.wait(tasks.run_again(task.id))
    asked = [(task, 1, STRICTER, "not_a_judge"), (unlabelled, 0, STRICTER, "no_labels")]
    for which, evaluator, spec, code in [*asked, (task, 0, Judge(prompt="{{output}} {{nope}}"), "unmapped_variable")]:
        with pytest.raises(AssayError) as refusal:
            trust.start_trial(which.id, evaluator, spec)
        assert refusal.value.code == code
