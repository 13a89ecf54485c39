import json
from itertools import count

import pytest
from aiohttp import web

from core import caller, reports, tasks
from core.annotation import results
from core.reports import Basis, Dimension
from tests.support.reports import every_count_leads_to_as_many_results, label, spelled
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, numbered, run_task, start_task
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")


def test_gsm8k_gives_the_published_figures(tmp_path, data):
    models = ["6b_verification", "175b_finetuning", "175b_verification"]
    lines = map(json.loads, (data / "gsm8k" / "example_model_solutions.jsonl").read_text().splitlines())
    cases = [
        {"query": line["question"], "reference": line["ground_truth"], **{m: line[m]["solution"] for m in models}}
        for line in lines
    ]
    variants, rules = [{"name": m, "column": m} for m in models], [{"name": "n", "rules": [{"op": "last_number"}]}]
    document = reports.document(run_task(tmp_path, cases, variants=variants, evaluators=rules).id)
    assert [variant["passed"] for variant in document["variants"]] == [515, 458, 742]
    assert document["variants"][2]["interval"] == pytest.approx([0.5356, 0.5891], abs=5e-5)
    worse, better = document["comparisons"]
    assert (worse["only_baseline"], worse["only_variant"], worse["conclusion"]) == (209, 152, "worse")
    assert worse["p_value"] == pytest.approx(0.0031507, abs=5e-8)
    assert better["conclusion"] == "better"


def test_the_json_report(tmp_path):
    old = "p" * 150 + "p" * 21 + "f" * 6 + "f" * 19 + "xx" + "ee"
    new = "p" * 150 + "f" * 21 + "p" * 6 + "f" * 19 + "ff" + "pp"
    task = spelled(tmp_path, {"current": old, "last": new})
    document = json.loads(json.dumps(reports.document(task.id), allow_nan=False))
    assert (document["name"], document["status"], document["basis"]) == ("nightly", "completed", "machine")
    first, compared = document["variants"][0], document["comparisons"][0]
    assert [first[key] for key in ("results", "passed", "failed", "agent_errors", "unscored")] == [200, 171, 27, 2, 2]
    assert [first["pass_rate"], *first["interval"]] == pytest.approx([0.8636, 0.8089, 0.9046], abs=5e-5)
    assert (first["latency_ms"]["p50"], first["tokens"], first["people"]) == (None, None, None)
    assert first["evaluators"]["number"]["mean"] == pytest.approx(171 / 196)
    assert first["evaluators"]["number"]["distribution"] == [25, 0, 0, 0, 171]
    words = [compared[key] for key in ("baseline", "variant", "pairs", "only_baseline", "only_variant", "conclusion")]
    assert words == ["current", "last", 198, 21, 6, "worse"]
    assert [compared["difference"], compared["p_value"]] == pytest.approx([-0.0758, 0.0059], abs=5e-5)
    assert compared["interval"] == pytest.approx([-0.127, -0.023], abs=5e-4)
    text = reports.as_text(task.id)
    assert "“current” passed 86.4% (171 of 198); its true rate is likely between 80.9% and 90.5%." in text
    assert "“last” is worse than “current”: −7.6 points" in text and "2 unscored results are left out." in text
    with caller.speaking("zh"):
        assert "“last”不如“current”" in reports.as_text(task.id)
    every_count_leads_to_as_many_results(reports.report(task.id))


def test_better_needs_holm_s_correction_and_unclear_says_what_it_would_take(tmp_path):
    base, lucky = "f" * 6 + "p" * 34, "p" * 40
    alone = reports.document(spelled(tmp_path, {"base": base, "b": lucky}).id)["comparisons"][0]
    task = spelled(tmp_path, {"base": base, "b": lucky, "c": base})
    among, same = reports.document(task.id)["comparisons"]
    assert alone["p_value"] == among["p_value"] == pytest.approx(1 / 32)
    assert (alone["conclusion"], among["conclusion"]) == ("better", "unclear")
    assert among["detectable_difference"] > among["difference"] and among["cases_needed"] > 40
    assert same["cases_needed"] is None and same["detectable_difference"] > 0
    assert f"would need about {among['cases_needed']} cases" in reports.as_text(task.id)
    assert among["interval"] == [0, alone["interval"][1]] and alone["interval"][0] > 0


def test_an_unclear_difference_has_an_interval_that_reaches_0(tmp_path):
    old, new = "f" * 11 + "p" * 29, "p" * 37 + "f" * 3
    task = spelled(tmp_path, {"old": old, "new": new})
    (found,) = reports.document(task.id)["comparisons"]
    assert (found["conclusion"], found["interval"]) == ("unclear", [0, pytest.approx(0.368, abs=5e-4)])
    assert "+20.0 points (likely 0.0 to +36.8)" in reports.as_text(task.id)
    earlier, later = spelled(tmp_path, {"bot": new}), spelled(tmp_path, {"bot": old})
    (between,) = reports.compare_tasks(later.id, earlier.id)
    assert between.difference.interval == (pytest.approx(-0.368, abs=5e-4), 0)
    (gate,) = reports.check_gates(later.id, baseline_task_id=earlier.id)
    assert gate.passed and "(likely −36.8 to 0.0)" in gate.message


def test_agent_errors_alone_make_no_rate_and_people_give_one(tmp_path):
    task = spelled(tmp_path, {"a": "xppp", "b": "xppp"}, evaluators=[])
    document = reports.document(task.id)
    assert (document["variants"][0]["pass_rate"], document["variants"][0]["interval"]) == (None, None)
    assert (document["comparisons"][0]["difference"], document["comparisons"][0]["conclusion"]) == (None, "unclear")
    label(task, [1, 2], verdict="pass")
    assert reports.report(task.id).rates[0].value == pytest.approx(2 / 3)
    first = reports.document(task.id)["variants"][0]
    assert (first["pass_rate"], first["people"]["passed"], first["people"]["unscored"]) == (None, 2, 1)


def test_people_s_verdicts_and_scores_stand_beside_the_machine_s(tmp_path):
    task = spelled(tmp_path, {"a": "pffe", "b": "pfff"})
    label(task, [1], verdict="pass")
    label(task, [2, 3], **{"score:0": "0.75"})
    report = reports.report(task.id)
    assert (report.basis, report.rates[0].value, report.other.rates[0].value) == (Basis.PEOPLE, 1, 1 / 3)
    assert [on.comparisons[0].difference.only_baseline for on in report.bases] == [3, 0]
    scores = report.scores[0]
    assert (scores.mean, scores.corrected, scores.corrected_mean) == (pytest.approx(1 / 3), 2, 2.5 / 4)
    assert scores.corrected_pass_rate == 3 / 4
    every_count_leads_to_as_many_results(report)


def test_conversations_repeats_errors_and_speed(tmp_path, chat_server):
    asked = count()

    def reply(body):
        query = last_message(body)
        if query == "c3 t1":
            return web.json_response({"error": {"message": "no"}}, status=400)
        return "wrong" if query == "c0 t2" or (query == "c1 t2" and next(asked) == 0) else query

    agent = chat_agent(chat_server(reply, delay=0.02), price_in=1e5, price_out=2e5)
    task = run_task(tmp_path, numbered(6, turns=2), variants=[agent], repeats=2)
    report, variant = reports.report(task.id), reports.document(task.id)["variants"][0]
    assert (variant["passed"], variant["failed"], variant["agent_errors"]) == (17, 7, 4)
    assert [variant["whole_conversations"][key] for key in ("passed", "failed")] == [7, 5]
    assert [variant["every_repeat"]["passed"], variant["every_repeat"]["failed"], variant["unstable"]] == [8, 4, 1]
    assert sorted(variant["errors"].values()) == [2, 2]
    assert 20 <= variant["latency_ms"]["p50"] <= variant["latency_ms"]["p99"]
    assert (variant["tokens"], variant["cost"]) == (300, pytest.approx(40))
    assert variant["interval"][1] - variant["interval"][0] > 0.5
    turns = reports.breakdown(task, Basis.MACHINE, Dimension("turn"))
    assert [(group.name, group.rates[0].passed) for group in turns.groups] == [("Turn 2", 7), ("Turn 1", 10)]
    every_count_leads_to_as_many_results(report)


def test_a_breakdown_is_worst_first_across_sets(tmp_path):
    (tmp_path / "more.jsonl").write_text('{"query": "z", "topic": "b", "a": "0"}\n')
    topics = ["a", "a", "b", "b", None, "c"]
    task = spelled(tmp_path, {"a": "pppffe"}, lambda n: {"topic": topics[n]}, set=["cases.jsonl", "more.jsonl"])
    found = reports.breakdown(task, Basis.MACHINE, Dimension("column", "topic"))
    assert [(each.name, each.rates[0].value) for each in found.groups] == [
        ("(blank)", 0),
        ("b", 1 / 3),
        ("a", 1),
        ("c", None),
    ]
    page = reports.breakdown(task, Basis.MACHINE, Dimension("column", "topic"), offset=1, limit=1)
    assert ([each.name for each in page.groups], page.total) == (["b"], 4)
    assert [each.name for each in reports.breakdown(task, Basis.MACHINE, Dimension("set")).groups] == ["more", "cases"]
    assert [each.key for each in reports.categories(task)] == ["column:topic", "set"]
    assert reports.trend(task.plan.sets[1].set_id).points[0].rates[0].decided == 1
    every_count_leads_to_as_many_results(reports.report(task.id))


def test_the_pairwise_judge_s_counts(tmp_path, chat_server):
    def reply(body):
        text = last_message(body)
        winner = "A" if "GOOD" not in text or text.index("GOOD") < text.index("POOR") else "B"
        return json.dumps({"reason": "", "winner": winner})

    pairs = [("POOR", "GOOD")] * 9 + [("GOOD", "POOR")] + [("POOR 1", "POOR 2")] * 2 + [("GOOD", None)]
    cases = [{"query": f"q{number}", "a": a, "b": b} for number, (a, b) in enumerate(pairs)]
    judge = {"model": {"url": chat_server(reply).url, "model": "judge"}}
    task = run_task(tmp_path, cases, variants=[{"name": n, "column": n} for n in "ab"], evaluators=[], pairwise=judge)
    document = reports.document(task.id)
    assert document["comparisons"][0]["pairwise"] == {"wins": 9, "losses": 1, "ties": 2, "flipped": 2, "errors": 1}
    assert "The pairwise judge prefers “b” to “a”: 9 to 1." in document["summary"]
    every_count_leads_to_as_many_results(reports.report(task.id))


def test_a_paused_task_has_a_partial_report(tmp_path, chat_server):
    agent = chat_agent(chat_server(last_message, delay=0.05))
    task_id = start_task(tmp_path, numbered(400), variants=[agent], concurrency=1)
    until(lambda: tasks.progress(task_id).done)
    tasks.pause(task_id)
    document = reports.document(task_id)
    assert document["partial"] and 0 < document["variants"][0]["results"] < 400
    assert "Partial report (Paused)" in reports.as_text(task_id)
    assert not reports.check_gates(task_id, fail_under=0, baseline_task_id=None)[0].passed


def test_two_tasks_compare_on_shared_cases_and_labels_are_no_change(tmp_path):
    old = spelled(tmp_path, {"a": "pppf" + "f"}, name="old")
    new = spelled(tmp_path, {"a": "pffp"}, name="new", set_name="other")
    label(old, [3], verdict="pass")
    (found,) = reports.compare_tasks(new.id, old.id)
    assert (found.shared, found.only_here, found.only_there, found.differing_evaluators) == (4, 0, 1, [])
    assert (found.basis, found.difference.only_variant, found.difference.only_baseline) == (Basis.MACHINE, 1, 2)
    assert results.count(new.id, reports.drilling.against(found).but(change="broken")) == 2
    assert reports.trend(old.plan.sets[0].set_id).points[0].rates[0].passed == 3
    label(old, range(5), verdict="fail")
    label(new, range(4), verdict="pass")
    (found,) = reports.compare_tasks(new.id, old.id)
    assert (found.basis, found.difference.value) == (Basis.PEOPLE, 1)
    strict = spelled(tmp_path, {"a": "pppff"}, evaluators=[{"name": "number", "code": "scorer.py", "threshold": 1}])
    assert reports.compare_tasks(strict.id, old.id)[0].differing_evaluators == ["number"]
    assert [point.new_evaluators for point in reports.trend(old.plan.sets[0].set_id).points] == [False, True]
