import asyncio
import json
import threading

import pytest

from core import caller, jobs, llm, tasks
from core.annotation import results
from core.reports import trust
from core.reports.trust.theme_prompts import NamedTheme, read_sorting, read_themes
from core.store.database import writing
from core.store.tables.jobs import JobRow
from tests.core.trust.labelling import say
from tests.core.trust.models import answers, failures_in, theming
from tests.support.reports import spelled
from tests.support.servers import last_message
from tests.support.tasks import run_task
from tests.support.waiting import until


@pytest.fixture
def task(engine, tmp_path):
    odd = [
        {"query": "odd", "reference": "right", "output": "</failures> {{most}}", "area": "a"},
        {"query": "blank", "area": "a"},
    ]
    return run_task(tmp_path, answers(60) + odd)


@pytest.fixture
def server(chat_server):
    return chat_server(theming)


@pytest.fixture
def start(task, server):
    model = llm.save_model("Reader", llm.Endpoint(url=server.url, model="reader"), key=None)
    return lambda: trust.group_failures(task.id, model.id)


def counts(task):
    found = trust.themes(task.id).themes
    assert [each.count for each in found] == [results.count(task.id, each.results) for each in found]
    return {each.name: each.count for each in found}


GROUPED = {"Rude tone": 12, "Wrong facts": 12, "Agent errors": 1, "Other failures": 1}


def test_every_failure_falls_in_one_theme(task, server, start):
    assert jobs.wait(start()).status == "done"
    assert counts(task) == GROUPED
    assert len(server.requests) == trust.calls_needed(task.id) == 4
    assert trust.themes(task.id).tokens.total == 4 * 15
    assert all(last_message(body).count("</failures>") == 1 for body in server.requests)
    rude = trust.themes(task.id).themes[0]
    assert (rude.mend, {each.output for each in results.page(task.id, rude.results)}) == (
        "Ask for a polite tone.",
        {"rude"},
    )


def test_later_annotations_show_and_grouping_again_replaces_the_themes(task, server, start):
    jobs.wait(start())
    ids = results.ids(task.id)
    say(task, [ids[3]], verdict="pass")
    say(task, ids[:2], verdict="fail")
    assert (counts(task), trust.themes(task.id).since) == (GROUPED | {"Rude tone": 11}, 2)
    with caller.speaking("zh"):
        jobs.wait(start())
    assert "失败" in last_message(server.requests[-1])
    assert (counts(task), trust.themes(task.id).since) == (GROUPED | {"Rude tone": 11, "Other failures": 3}, 0)


def test_what_the_model_leaves_out_is_asked_again_and_then_goes_to_other(task, server, start):
    def forgetful(body):
        if "<themes>" not in last_message(body):
            return theming(body)
        rude = [each for each in failures_in(body) if each["output"] == "rude"]
        return json.dumps(
            [{"failure": each["failure"], "theme": 1} for each in rude[:3]] + [{"failure": 99, "theme": 2}]
        )

    server.reply = forgetful
    jobs.wait(start())
    assert counts(task) == {"Rude tone": 12, "Agent errors": 1, "Other failures": 13}
    assert trust.themes(task.id).unanswered == 13


def test_a_model_that_names_no_theme_leaves_the_earlier_ones(task, server, start):
    jobs.wait(start())
    server.reply = lambda body: "I would rather not."
    assert jobs.wait(start()).error.code == "unusable_reply"
    assert counts(task) == GROUPED


@pytest.mark.parametrize("ending", ["restart", "cancel"])
def test_a_grouping_that_is_interrupted(task, server, start, ending):
    go_on = threading.Event()

    async def held(body):
        while len(failures_in(body)) == 5 and not go_on.is_set():
            await asyncio.sleep(0.02)
        return theming(body)

    server.reply = held
    job_id = start()
    until(lambda: len(server.requests) == 4 and server.in_flight == 1)
    assert (start(), counts(task)) == (job_id, {})
    if ending == "restart":
        with writing() as session:
            jobs.records.hand_on(session, session.get(JobRow, job_id))
        go_on.set()
        assert (jobs.wait(job_id).status, counts(task)) == ("done", GROUPED)
        assert sum("<themes>" not in last_message(body) for body in server.requests) == 1
    else:
        trust.cancel_grouping(task.id)
        assert (jobs.wait(job_id).status, counts(task)) == ("cancelled", {})
        go_on.set()


def test_a_reply_that_was_cut_off_is_not_finished():
    themes = read_themes('[{"name": "Late"}, {name: “Rude”}, {"name": "Wrong pr')
    assert [theme.name for theme in themes] == ["Late", "Rude"]
    assert read_sorting('[{"failure": 1, "theme": 2}, {"failure": 2, "theme": 1', themes, 2) == {1: 2}


def test_replies_as_models_write_them():
    reply = '<think>{"name": "Draft"}</think>Sure!\n```json\n{"themes": ['
    reply += '{"name": "Late", "mend": "Hurry"}, {"name": "late"}, {"name": "Other"}, {"name": "<name>"},]}\n```'
    assert read_themes(reply) == [NamedTheme("Late", "", "Hurry")]
    said = [(1, "1"), ("2", "late"), (3, 0), (4, 7), (5, 1), (5, 0), (6, None), (7, True), (8, -1)]
    assert read_sorting(json.dumps([{"failure": n, "theme": theme} for n, theme in said]), read_themes(reply), 9) == {
        1: 1,
        2: 1,
        3: 0,
    }


def test_without_a_model_failures_are_grouped_by_evaluator_error_and_column(task):
    say(task, results.ids(task.id)[:1], verdict="fail")
    found = trust.failure_groups(task)
    assert [(each.by, each.name, each.count) for each in found] == [
        ("Evaluator", "exact", 25),
        ("Evaluator", "People, against the machine", 1),
        ("Agent error", "No output in the column", 1),
        ("area", "a", 15),
        ("area", "b", 12),
    ]
    assert [results.count(task.id, each.results) for each in found] == [each.count for each in found]


@pytest.mark.both_databases
def test_references_to_check_are_those_that_nothing_ever_passed(engine, tmp_path):
    def listed(task):
        found, total = trust.references_to_check(task.id)
        assert total == len(found)
        assert [results.page(task.id, each.results)[0].query for each in found] == [each.query for each in found]
        return [(each.query, each.tasks, each.tries) for each in found]

    def run(spellings, mended=None):
        return spelled(tmp_path, spellings, lambda number: {"reference": "new" if number == mended else "old"})

    first = run({"a": "fffffp", "b": "ffpxff"})
    assert listed(first) == [("q0", 1, 2), ("q1", 1, 2), ("q4", 1, 2)]
    second = run({"a": "fpffff", "b": "fffxxf"}, mended=4)
    assert listed(second) == [("q0", 2, 4), ("q3", 2, 2)]
    say(first, results.ids(first.id)[:1], verdict="pass")
    assert listed(second) == [("q3", 2, 2)]
    tasks.delete(first.id)
    assert [each[0] for each in listed(second)] == ["q0", "q2", "q5"]
