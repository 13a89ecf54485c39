"""Audits, trials and themes of scripted conversations that are judged whole."""

import json

import pytest

from core import annotation, evaluators, jobs, llm, reports, tasks
from core.annotation import audit, results
from core.annotation.results import ResultFilter
from core.caller import Caller, acting_as
from core.errors import AssayError
from core.reports import trust
from tests.core.trust.labelling import drawn, say
from tests.core.trust.models import failures_in, theming
from tests.support.servers import last_message
from tests.support.tasks import run_task

pytestmark = pytest.mark.usefixtures("engine")

EXACT = {"name": "exact", "rules": [{"op": "equals"}]}
DONE = {"name": "done", "scope": "conversation", "rules": [{"op": "contains", "value": "done"}]}
#: Each kind's three outputs. Only the first turn has a reference, and only people notice a rude second turn.
KINDS = {
    "good": ("hello", "sure", "done"),
    "rude": ("hello", "no way", "done"),
    "unfinished": ("hello", "sure", "later"),
    "wrong": ("bye", "sure", "done"),
    "broken": ("hello", None, "done"),
}


def cases(kinds):
    return [
        {"session_id": f"s{n}", "query": f"q{n}.{turn}", "output": output}
        | ({"reference": "hello", "kind": kind} if turn == 1 else {})
        for n, kind in enumerate(kinds)
        for turn, output in enumerate(KINDS[kind], 1)
    ]


def kind_of(task, result):
    return annotation.conversations(task.id, [result.id])[0].turns[0].columns["kind"]


def judge_whole(task, lasts, person="Li", good=("good",)):
    for last in lasts:
        verdict = "pass" if kind_of(task, last) in good else "fail"
        with acting_as(Caller(person)):
            annotation.annotate(task.id, [last.id], {"verdict": verdict}, whole=True)


def rescored(task, *specs):
    drafts = []
    for keys in specs:
        given = {name: value for name, value in keys.items() if name != "name"}
        drafts.append(tasks.EvaluatorDraft(name=keys["name"], spec=evaluators.Rules(**given)))
    tasks.rescore(task.id, drafts)
    return tasks.wait(task.id)


@pytest.mark.both_databases
def test_an_audit_counts_conversations_as_the_report_does(tmp_path):
    kinds = ["good"] * 16 + ["rude"] * 8 + ["unfinished"] * 6 + ["wrong"] * 6 + ["broken"] * 4
    task = run_task(tmp_path, cases(kinds), evaluators=[EXACT, DONE])
    assert [(each.conversations, each.results) for each in audit.forecasts(task.id)] == [(30, 30), (36, 36)]
    audit.draw(task.id, 36)
    sample = drawn(task)
    assert {each.turn for each in sample} == {3}
    say(task, [sample[0].id], verdict="pass")
    assert audit.audit(task.id).labelled == 0

    judge_whole(task, sample)
    judge_whole(task, sample, "Wang", good=("good", "rude"))
    assert [(each.subject, each.shared, each.same) for each in audit.peers(task.id)] == [("sample", 36, 28)]
    judge_whole(task, sample, "Wang")
    found, machine = audit.audit(task.id), reports.report(task.id).machine.rates[0]
    assert (found.results, found.labelled, machine.passed, machine.failed) == (36, 36, 24, 16)
    agreed = found.verdict
    assert (agreed.both_pass, agreed.lenient, agreed.strict, agreed.both_fail) == (16, 8, 0, 12)
    assert agreed.kappa == pytest.approx(4 / 7)
    assert found.variants[0].estimate.value == pytest.approx(16 / 40)
    assert results.count(task.id, ResultFilter(audit="lenient", unit="conversation")) == 8

    # A fail names neither evaluator, and only the one that scores the whole can be asked about.
    assert {index: each.unsaid for index, each in found.evaluators.items()} == {1: 20}
    for result_id, done in audit.queue(task.id, "evaluators").items():
        if not done:
            (last,) = results.get(task.id, [result_id])
            for person in ("Li", "Wang"):
                say(task, [result_id], person, **{"score:1": str(int(last.output == "done"))})
    assert (audit.audit(task.id).evaluators[1].results, audit.audit(task.id).evaluators[1].value) == (36, 1)


def test_a_fail_of_the_whole_is_no_label_of_the_last_turn_once_turns_are_the_unit(tmp_path):
    task = run_task(tmp_path, cases(["rude"] * 4), evaluators=[DONE])
    audit.draw(task.id, 30)
    judge_whole(task, drawn(task))
    assert audit.audit(task.id).verdict.lenient == 4

    task = rescored(task, {"name": "some", "rules": [{"op": "regex", "value": "."}]})
    turns = drawn(task)
    assert (len(turns), audit.audit(task.id).labelled) == (12, 0)
    for turn, verdict in ((1, "pass"), (2, "fail")):
        say(task, [each.id for each in turns if each.turn == turn], verdict=verdict)
    assert audit.audit(task.id).verdict.results == 0
    say(task, [each.id for each in turns if each.turn == 3], verdict="pass")
    agreed = audit.audit(task.id).verdict
    assert (agreed.both_pass, agreed.lenient) == (8, 4)


def test_labels_of_some_turns_pass_no_conversation_once_conversations_are_the_unit(tmp_path):
    task = run_task(tmp_path, cases(["good"] * 3 + ["wrong"] * 2), evaluators=[EXACT])
    audit.draw(task.id, 30)
    for each in drawn(task):
        say(task, [each.id], verdict="pass" if each.output == "hello" else "fail")
    task = rescored(task, EXACT, DONE)
    queue = audit.queue(task.id, "verdicts")
    assert sorted((kind_of(task, each), queue[each.id]) for each in drawn(task)) == [
        *[("good", False)] * 3,
        *[("wrong", True)] * 2,
    ]
    judge_whole(task, drawn(task))
    agreed = audit.audit(task.id).verdict
    assert (agreed.both_pass, agreed.both_fail, agreed.results) == (3, 2, 5)


def test_a_trial_of_a_judge_of_whole_conversations(tmp_path, chat_server):
    def judging(body):
        prompt = last_message(body)
        return json.dumps({"reason": "Read.", "score": int(not ("tone" in prompt and "no way" in prompt))})

    server = chat_server(judging)
    judge = {"name": "whole", "scope": "conversation", "prompt": "Good? {{history}} {{output}}"}
    judge["model"] = {"url": server.url, "model": "judge"}
    task = run_task(tmp_path, cases(["good", "rude"] * 3 + ["broken"]), evaluators=[judge])
    judge_whole(task, results.page(task.id, ResultFilter(unit="conversation")))
    spec, asked = task.plan.evaluators[0].spec, len(server.requests)
    with pytest.raises(AssayError, match="each turn or the whole"):
        trust.start_trial(task.id, 0, spec.model_copy(update={"scope": "turn"}))

    trial = trust.start_trial(task.id, 0, spec.model_copy(update={"prompt": f"Mind the tone. {spec.prompt}"}))
    assert jobs.wait(trust.trials(task.id, 0)[0].job.id).status == "done"
    found = trust.trial_outcome(trial)
    assert (found.before.value, found.after.value, len(found.fixed), found.unscored) == (0.5, 1, 3, [])
    assert len(server.requests) - asked == 6


@pytest.fixture
def grouped(chat_server):
    """Gives a function that finds a task's themes, and returns the failures as the model was asked to sort them."""

    def reply(body):
        if "<themes>" not in last_message(body):
            return theming(body)
        themes = {each["failure"]: 2 if "exact" in each.get("evaluators", "") else 1 for each in failures_in(body)}
        return json.dumps([{"failure": number, "theme": theme} for number, theme in themes.items()])

    server = chat_server(reply)
    model = llm.save_model("Reader", llm.Endpoint(url=server.url, model="reader"), key=None)

    def group(task):
        assert jobs.wait(trust.group_failures(task.id, model.id)).status == "done"
        assert len(server.requests) == trust.calls_needed(task.id)
        return [each for body in server.requests[1:] for each in failures_in(body)]

    return group


@pytest.mark.both_databases
def test_themes_and_groups_count_failed_conversations(tmp_path, grouped):
    kinds = ["good"] * 2 + ["unfinished"] * 4 + ["wrong"] * 3 + ["broken"] * 2
    task = run_task(tmp_path, cases(kinds), evaluators=[EXACT, DONE])
    wrong = next(each for each in grouped(task) if each["conversation"][0]["user"] == "q6.1")
    assert wrong["conversation"] == [
        {"turn": 1, "user": "q6.1", "assistant": "bye", "reference": "hello"},
        {"turn": 2, "user": "q6.2", "assistant": "sure"},
        {"turn": 3, "user": "q6.3", "assistant": "done"},
    ]
    assert wrong["evaluators"].startswith("exact (turn 1)")
    found, groups = trust.themes(task.id), trust.failure_groups(task)
    assert [(each.name, each.count) for each in found.themes] == [
        ("Rude tone", 4),
        ("Wrong facts", 3),
        ("Agent errors", 2),
    ]
    assert (found.since, reports.report(task.id).rates[0].failed) == (0, 9)
    assert [(each.name, each.count) for each in groups] == [
        ("done", 4),
        ("exact", 3),
        ("No output in the column", 2),
        ("unfinished", 4),
        ("wrong", 3),
        ("broken", 2),
    ]
    assert all(results.count(task.id, each.results) == each.count for each in [*found.themes, *groups])

    found = trust.themes(rescored(task, EXACT).id)
    assert (found.themes, found.outdated) == ([], True)


def test_a_long_conversation_is_shortened_around_the_turn_that_failed(tmp_path, grouped):
    turns = [{"session_id": "s", "query": f"{n} " + "问" * 900, "output": "done " * 300} for n in range(1, 61)]
    turns[19]["reference"] = "hello"
    (failure,) = grouped(run_task(tmp_path, turns, evaluators=[EXACT, DONE]))
    shown = failure["conversation"]
    assert len(json.dumps(shown, ensure_ascii=False)) < 3_200
    assert [each.get("turn") or -each["turns_left_out"] for each in shown[:3] + shown[-1:]] == [1, -18, 20, 60]
    assert sum(each.get("turns_left_out", 1) for each in shown) == 60
    assert shown[0]["user"].endswith("…")
