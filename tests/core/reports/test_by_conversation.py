"""Reports of tasks in which an evaluator judges the whole conversation."""

import json
from collections import defaultdict
from itertools import count
from xml.etree import ElementTree

import pytest

from core import caller, reports
from core.annotation import results
from core.reports import Basis, Dimension, sections
from core.statistics import mcnemar, wilson
from tests.support.reports import EACH, OUTPUTS, SCORER, WHOLE, every_count_leads_to_as_many_results, label, talked
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, run_task

pytestmark = pytest.mark.usefixtures("engine")


def counts(variant):
    return [variant[key] for key in ("results", "passed", "failed", "agent_errors", "unscored")]


@pytest.mark.both_databases
def test_rates_and_comparisons_count_conversations(tmp_path):
    old, new = "ppp " * 2 + "ppf " * 8 + "pp xp pe", "ppf " + "ffp " * 9 + "pp pp pp"
    task = talked(tmp_path, {"old": old, "new": new})
    document = reports.document(task.id)
    first, (compared,) = document["variants"][0], document["comparisons"]
    assert (document["unit"], counts(first)) == ("conversation", [13, 3, 9, 1, 1])
    assert first["interval"] == pytest.approx(wilson(3 / 12, 12)) and first["pass_k"] == [3 / 12]
    assert counts(first["whole_conversations"]) == counts(first)
    assert (first["evaluators"]["whole"]["scored"], first["evaluators"]["whole"]["not_applicable"]) == (12, 0)
    assert [compared[key] for key in ("pairs", "only_baseline", "only_variant")] == [12, 1, 9]
    assert (compared["p_value"], compared["conclusion"]) == (mcnemar(9, 1), "better")
    text = reports.as_text(task.id)
    assert "“old” passed 25.0% of conversations (3 of 12)" in text and "Unit: the conversation" in text
    assert "1 unscored conversation is left out. 1 conversation with an agent error counts as failed." in text
    assert "passed whole" not in text and "Turns taken" not in text and "pass^k" not in text
    assert (first["turns"], first["endings"], first["flagged"], document["user"]) == (None, None, None, None)
    with caller.speaking("zh"):
        assert "统计单位：会话" in reports.as_text(task.id)
    every_count_leads_to_as_many_results(reports.report(task.id))


def test_an_evaluator_that_only_reports_leaves_the_unit_alone(tmp_path):
    task = talked(tmp_path, {"a": "pp fp"}, [EACH, WHOLE | {"report_only": True}])
    document, text = reports.document(task.id), reports.as_text(task.id)
    assert (document["unit"], counts(document["variants"][0])) == ("result", [4, 3, 1, 0, 0])
    assert document["variants"][0]["pass_k"] == [0.5]
    assert "Unit: the result of one turn." in text and "whole (by conversation) (report only)" in text


@pytest.mark.both_databases
def test_people_correct_whole_conversations(tmp_path):
    task = talked(tmp_path, {"a": "ppf fpp ppp xpp"}, [EACH, WHOLE])
    label(task, [6], verdict="pass")
    assert reports.report(task.id).basis is Basis.MACHINE
    label(task, [0, 1, 2], verdict="pass")
    label(task, [11], verdict="fail")
    report = reports.report(task.id)
    assert [(on.rates[0].passed, on.rates[0].failed) for on in report.bases] == [(2, 2), (1, 3)]
    assert "corrected by people (2 labelled, 1 changed)" in reports.as_text(task.id)
    assert "each (by turn)" in reports.as_text(task.id)
    every_count_leads_to_as_many_results(report)
    label(task, [5, 8], verdict="fail")
    (figure,) = reports.headline_figures(reports.report(task.id))
    assert (figure.source, figure.value) == ("labels", 1 / 4)


@pytest.mark.both_databases
def test_a_breakdown_counts_a_conversation_once_under_each_of_its_values(tmp_path):
    topics = [("a", None), ("a", "a"), ("a", "b"), (None, None), (None, "b")]
    task = talked(tmp_path, {"x": "pp pf pp pf pe"}, more=lambda n, turn: {"topic": topics[n][turn - 1]}, repeats=2)
    found = reports.breakdown(task, Basis.MACHINE, Dimension("column", "topic"))
    figures = [(each.name, each.rates[0].passed, each.rates[0].results) for each in found.groups]
    assert (figures, found.total) == ([("(blank)", 0, 2), ("a", 4, 6), ("b", 2, 4)], 3)
    assert "turn" not in [each.key for each in reports.dimensions(task)]
    report = reports.report(task.id)
    every_count_leads_to_as_many_results(report, sections.grouped(report, found))


@pytest.mark.both_databases
def test_tasks_of_different_units_are_compared_by_conversation(tmp_path):
    old = talked(tmp_path, {"a": "pp " * 8 + "fp pp"}, [EACH], name="old")
    new = talked(tmp_path, {"a": "fp " * 7 + "pe pp ppf"}, [EACH, WHOLE], name="new")
    for ours, theirs, changes in ((new, old, (1, 7)), (old, new, (7, 1))):
        (found,) = reports.compare_tasks(ours.id, theirs.id)
        assert (found.unit, found.shared, found.only_here, found.only_there) == ("conversation", 9, 1, 1)
        assert (found.difference.only_variant, found.difference.only_baseline) == changes
        table = sections.between_tasks(report := reports.report(ours.id), [found])
        assert "both are compared by conversation" in " ".join(table.notes)
        every_count_leads_to_as_many_results(report, table)
    (gate,) = reports.check_gates(new.id, baseline_task_id=old.id)
    assert not gate.passed and "broken: 8; pairs of conversations: 9." in gate.message
    assert "compared by conversation" in gate.message and "an evaluator erred: 1 conversation." in gate.message
    assert [each.query for each in results.get(new.id, gate.broken)] == [*(f"c{n} t1" for n in range(7)), "c7 t2"]
    trend = reports.trend(new.plan.sets[0].set_id)
    assert (trend.unit, [point.rates[0].value for point in trend.points]) == ("conversation", [9 / 10, 1 / 9])


@pytest.mark.both_databases
def test_gates_and_junit_count_conversations(tmp_path):
    task = talked(tmp_path, {"a": "pppppp fp pe pp"}, [EACH, WHOLE])
    (gate,) = reports.check_gates(task.id, fail_under=0.6)
    assert not gate.passed and "50.0% (2 of 4 conversations)" in gate.message
    reports.write_junit(task.id, [], tmp_path / "junit.xml")
    [suite] = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [(test.get("name"), *(child.tag for child in test)) for test in suite] == [
        ("c0 t1 (s0)",),
        ("c1 t1 (s1)", "failure"),
        ("c2 t1 (s2)", "error"),
        ("c3 t1 (s3)",),
    ]
    assert suite[1][0].get("message").startswith("Turn 1: each: ") and "Query: c1 t2" in suite[1][0].text


def test_better_never_stands_beside_an_interval_that_includes_0(tmp_path):
    task = talked(tmp_path, {"old": "fppppppp " * 7, "new": "pppppppp " * 7}, [EACH])
    (found,) = reports.document(task.id)["comparisons"]
    assert found["conclusion"] == "better" and 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert [reports.phrases.points(each) for each in (0.0003, -0.00004, 0.012)] == ["+0.03", "−0.004", "+1.2"]


def replayed(folder, chat_server, outputs, **keys):
    """Run a conversation of two turns for each key of `outputs`, whose runs end with these answers."""
    (folder / "scorer.py").write_text(SCORER)
    asked = defaultdict(count)
    server = chat_server(
        lambda body: outputs[query][next(asked[query])] if (query := last_message(body)) != "hi" else "1"
    )
    cases = [{"session_id": key, "query": query} for key in outputs for query in ("hi", key)]
    return run_task(folder, cases, variants=[chat_agent(server)], evaluators=[WHOLE], **keys)


@pytest.mark.both_databases
def test_pass_k_counts_only_runs_that_passed_or_failed(tmp_path, chat_server):
    spelled = {"a": "pppe", "b": "ppfe", "c": "peee", "d": "eeee"}
    task = replayed(tmp_path, chat_server, {key: [*map(OUTPUTS.get, runs)] for key, runs in spelled.items()}, repeats=4)
    (variant,) = reports.document(task.id)["variants"]
    assert variant["pass_k"] == pytest.approx([(1 + 2 / 3 + 1) / 3, (1 + 1 / 3) / 2, 1 / 2])
    assert (variant["unstable"], counts(variant["every_repeat"])) == (1, [4, 0, 1, 0, 3])
    (table,) = sections.repeats(report := reports.report(task.id))
    assert [column.header for column in table.columns[2:]] == ["k = 1", "k = 2", "k = 3", "Unstable conversations"]
    every_count_leads_to_as_many_results(report)


def test_pass_k_gives_tau_bench_s_published_figures(tmp_path, chat_server, data):
    rewards = defaultdict(list)
    for run in map(json.loads, (data / "tau_airline" / "runs.jsonl").read_text().splitlines()):
        rewards[f"task {run['task_id']}"].append(str(run["reward"]))
    task = replayed(tmp_path, chat_server, rewards, repeats=4, concurrency=20)
    assert reports.document(task.id)["variants"][0]["pass_k"] == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert "42.0%  27.3%  22.0%  20.0%" in reports.as_text(task.id)
