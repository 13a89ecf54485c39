import json
from collections import Counter
from html import unescape

import pytest
from aiohttp import web

from core import annotation, reports, tasks
from core.annotation import audit, results
from core.annotation.results import ResultFilter
from core.caller import Caller, Role, acting_as
from core.errors import AssayError
from core.evaluators import Rule, Rules
from core.reports.trust import sections
from core.statistics import Audited, Cluster, corrected_rate
from tests.core.trust.labelling import drawn, generous, label_truly, say
from tests.support.reports import spelled
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, numbered, run_task

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture
def task(tmp_path):
    task = run_task(tmp_path, generous(200))
    audit.draw(task.id, 50)
    return task


def notes(task):
    return " ".join(sections.audit_notes(audit.audit(task.id)))


def test_a_labelled_sample_gives_agreement_and_the_corrected_rate_with_the_results_behind_them(task):
    sample = drawn(task)
    assert [each.conversation for each in sample] == audit.order(task.id, 200)[:50]
    label_truly(task, sample)
    cells = Counter(Audited(1, int(each.place % 10 < 6), int(each.place % 10 < 8)) for each in sample)
    good, lenient, bad = cells[1, 1, 1], cells[1, 0, 1], cells[1, 0, 0]
    found = audit.audit(task.id)
    expected = corrected_rate(cells, {Cluster(1, 1): 160 - good - lenient, Cluster(1, 0): 40 - bad})
    estimate = found.variants[0].estimate
    assert [estimate.value, *estimate.interval] == pytest.approx([expected.value, *expected.interval])
    assert estimate.interval.low < 0.6 < estimate.interval.high < 0.8
    assert (found.verdict.both_pass, found.verdict.lenient, found.verdict.strict, found.verdict.both_fail) == (
        good,
        lenient,
        0,
        bad,
    )
    assert found.verdict.value == (good + bad) / 50
    assert found.evaluators[0] == found.verdict
    assert {each.place % 10 for each in results.page(task.id, ResultFilter(audit="disagreed"))} == {6, 7}
    for table in sections.agreement(reports.report(task.id)):
        for cell in (cell for row in table.cells for cell in row if cell.leads_to):
            assert results.count(task.id, cell.leads_to) == cell.value


def test_the_estimate_leads_every_form_of_the_report(task, tmp_path):
    assert reports.document(task.id)["variants"][0]["corrected"] == {
        "pass_rate": None,
        "interval": None,
        "conversations": 0,
        "results": 0,
    }
    label_truly(task, drawn(task))
    found, document = audit.audit(task.id), reports.document(task.id)
    rate, interval = found.variants[0].estimate
    (variant,) = document["variants"]
    assert variant["pass_rate"] == 0.8
    assert variant["corrected"] == {"pass_rate": rate, "interval": list(interval), "conversations": 50, "results": 50}
    assert document["audit"]["evaluators"]["exact"]["too_generous"] == found.verdict.lenient > 0
    reports.write(task.id, tmp_path / "report.html")
    for text in (document["summary"][0], reports.as_text(task.id), unescape((tmp_path / "report.html").read_text())):
        assert f"“current” would pass an estimated {rate:.1%} if people labelled every result" in text


def test_labels_outside_the_sample_change_nothing(task):
    label_truly(task, drawn(task))
    before = audit.audit(task.id)
    say(task, set(results.ids(task.id)) - {each.id for each in drawn(task)}, verdict="fail")
    assert audit.audit(task.id) == before


def test_a_skipped_result_holds_back_all_that_were_drawn_after_it(task):
    sample = drawn(task)
    label_truly(task, sample[:10] + sample[11:35] + sample[36:])
    assert audit.audit(task.id).variants == [audit.Corrected(10, 10, None)]
    assert "Too few labels" in notes(task)
    assert "has none: 38." in notes(task)
    label_truly(task, [sample[10]])
    found = audit.audit(task.id)
    assert (found.labelled, found.verdict.results, found.variants[0].conversations, found.enough) == (49, 35, 35, True)


def test_a_note_or_a_corrected_score_is_no_verdict(task):
    say(task, [each.id for each in drawn(task)], note="seen", **{"score:0": "1"})
    found = audit.audit(task.id)
    assert (found.labelled, found.verdict.results, found.enough) == (0, 0, False)


@pytest.mark.both_databases
def test_an_even_split_is_half_a_pass_and_never_the_machines_verdict(tmp_path):
    task = spelled(tmp_path, {"only": "p" * 40})
    audit.draw(task.id, 40)
    ids = results.ids(task.id)
    say(task, ids, verdict="pass")
    say(task, ids[:8], "Wang", verdict="fail")
    say(task, ids[8:10], "Wang", verdict="pass")
    found = audit.audit(task.id)
    assert (found.variants[0].estimate.value, found.verdict.disputed, found.verdict.results) == (0.9, 8, 32)
    assert results.ids(task.id, ResultFilter(audit="disputed")) == ids[:8]
    assert audit.peers(task.id) == [audit.Peers("sample", "Li", "Wang", 10, 2, 0)]
    say(task, ids[:8], "Zhao", verdict="fail")
    found = audit.audit(task.id)
    assert (found.variants[0].estimate.value, found.verdict.lenient) == (0.8, 8)


def test_enlarging_keeps_the_sample_and_its_figures(task):
    first = drawn(task)
    label_truly(task, first)
    before = audit.audit(task.id)
    assert [(each.conversations, each.results) for each in audit.forecasts(task.id)] == [(100, 50), (200, 150)]
    audit.draw(task.id, 100)
    audit.draw(task.id, 30)
    assert [each.id for each in drawn(task)][:50] == [each.id for each in first]
    after = audit.audit(task.id)
    assert (after.conversations, after.variants) == (100, before.variants)
    label_truly(task, drawn(task))
    narrow, wide = (each.variants[0].estimate.interval for each in (audit.audit(task.id), before))
    assert narrow.high - narrow.low < wide.high - wide.low


def test_a_forecast_for_each_size(tmp_path):
    found = audit.forecasts(run_task(tmp_path, generous(300)).id)
    assert [(each.conversations, each.results) for each in found] == [(30, 30), (50, 50), (100, 100)]
    assert found[0].margin > found[1].margin > found[2].margin
    assert all(each.margin < each.margin_alone for each in found)
    assert audit.forecasts(run_task(tmp_path, generous(12)).id) == [audit.Forecast(12, 12, None, None, 0.1)]


def test_agent_errors_fail_unasked_unscored_results_are_left_out_and_each_variant_has_its_own_rate(tmp_path):
    task = spelled(tmp_path, {"old": "ppppxe" * 10, "new": "pppfxx" * 10})
    audit.draw(task.id, 30)
    assert Counter(each.variant for each in drawn(task)) == {0: 30, 1: 30}
    audit.draw(task.id, 40)
    say(task, [each.id for each in drawn(task) if each.variant == 1], verdict="pass")
    assert [bool(each.estimate) for each in audit.audit(task.id).variants] == [False, True]
    say(task, [each.id for each in drawn(task)], verdict="pass")
    found = audit.audit(task.id)
    assert [each.estimate.value for each in found.variants] == pytest.approx([40 / 50, 40 / 60])
    assert (found.verdict.results, found.verdict.strict, found.verdict.both_fail) == (80, 10, 0)


@pytest.mark.both_databases
def test_the_draw_gives_every_variant_its_thirty(tmp_path):
    task = spelled(tmp_path, {"old": "xpppfppe" * 10, "new": "ppxpxpfp" * 10})
    promised = audit.forecasts(task.id)[0]
    audit.draw(task.id, 30)
    sample = drawn(task)
    assert (promised.conversations, promised.results) == (30, len(sample))
    say(task, [each.id for each in sample], verdict="pass")
    found = audit.audit(task.id)
    assert min(each.conversations for each in found.variants) == 30
    assert all(each.estimate for each in found.variants) and notes(task) == ""


def test_a_variant_that_can_never_have_thirty_is_named_and_does_not_enlarge_the_sample(tmp_path):
    task = spelled(tmp_path, {"up": "p" * 60, "down": "pxxxxx" * 10})
    audit.draw(task.id, 30)
    assert audit.audit(task.id).conversations == 30
    assert "“down” has fewer than 30 scored conversations" in notes(task) and "“up”" not in notes(task)


def test_a_conversation_is_drawn_with_all_its_turns_and_repeats_and_counts_once(tmp_path, chat_server):
    task = run_task(
        tmp_path, numbered(32, turns=2), variants=[chat_agent(chat_server(last_message))], repeats=2, concurrency=20
    )
    audit.draw(task.id, 30)
    sample = drawn(task)
    assert set(Counter(each.conversation for each in sample).values()) == {4}
    say(task, [each.id for each in sample[:-1]], verdict="pass")
    assert audit.audit(task.id).variants == [audit.Corrected(29, 116, None)]
    say(task, [sample[-1].id], verdict="pass")
    assert audit.audit(task.id).variants[0].estimate == corrected_rate({Audited(4, 4, 4): 30}, {Cluster(4, 4): 2})


def test_a_retried_result_needs_its_own_label(tmp_path, chat_server):
    broken = {f"c{audit.order(1, 40)[3]} t1"}
    server = chat_server(lambda body: web.Response(status=400) if last_message(body) in broken else last_message(body))
    task = run_task(tmp_path, numbered(40), variants=[chat_agent(server)])
    audit.draw(task.id, 50)
    say(task, [each.id for each in drawn(task)], verdict="pass")
    assert audit.audit(task.id).variants[0].estimate.value == 39 / 40
    broken.clear()
    tasks.retry_errors(task.id)
    tasks.wait(task.id)
    assert audit.audit(task.id).variants == [audit.Corrected(3, 3, None)]
    say(task, [each for each, done in audit.queue(task.id, "verdicts").items() if not done], verdict="pass")
    assert audit.audit(task.id).variants[0].estimate.value == 1


def test_rescoring_keeps_the_labels_and_says_so(task):
    label_truly(task, drawn(task))
    before = audit.audit(task.id).verdict
    tasks.rescore(task.id, [tasks.EvaluatorDraft(name="no", spec=Rules(rules=(Rule(op="equals", value="no"),)))])
    tasks.wait(task.id)
    found = audit.audit(task.id)
    assert (found.verdict.strict, found.verdict.both_fail, found.verdict.lenient) == (
        before.both_pass,
        before.lenient,
        before.both_fail,
    )
    assert list(found.evaluators) == [1]
    assert "re-scored after the draw" in notes(task)


def test_with_several_evaluators_a_fail_blames_none_until_people_score_each(tmp_path):
    both = [{"name": "exact", "rules": [{"op": "equals"}]}, {"name": "short", "rules": [{"op": "length", "max": 9}]}]
    task = run_task(tmp_path, generous(40), evaluators=both)
    audit.draw(task.id, 40)
    label_truly(task, drawn(task))
    found = audit.audit(task.id)
    assert [(each.unsaid, each.value) for each in found.evaluators.values()] == [(16, None), (16, None)]
    assert (found.verdict.results, len(audit.labelled(task.id, 0)), audit.unexplained(task.id, 0)) == (40, 24, 16)
    say(
        task,
        [each for each, done in audit.queue(task.id, "evaluators").items() if not done],
        **{"score:0": "0", "score:1": "1"},
    )
    exact, short = audit.audit(task.id).evaluators.values()
    assert (exact.both_pass, exact.lenient, exact.both_fail, short.both_pass, short.kappa) == (24, 8, 8, 40, None)


def test_refusals(tmp_path):
    task = run_task(tmp_path, generous(3), evaluators=[])
    for role, size, code in [
        (Role.ADMIN, 30, "nothing_to_audit"),
        (Role.ADMIN, 0, "invalid_sample"),
        (Role.VIEWER, 30, "forbidden"),
    ]:
        with acting_as(Caller("Li", role)), pytest.raises(AssayError) as refusal:
            audit.draw(task.id, size)
        assert refusal.value.code == code
    assert audit.audit(task.id) is None


def test_pandalm(tmp_path, data):
    """WeOpenML/PandaLM: three annotators' choices between 999 pairs, and GPT-3.5's."""
    pairs, judged = (
        json.loads((data / "pandalm" / name).read_text())
        for name in ("testset-v1.json", "gpt-3.5-turbo-testset-v1.json")
    )
    judge = {each["idx"]: each["gpt_result"] for each in judged}
    # In such an order that the first task's draw falls on every fifth pair.
    placed = dict(zip(audit.order(1, 999), sorted(pairs, key=lambda pair: pair["idx"] % 5 > 0), strict=True))
    pairs = [placed[place] for place in range(999)]
    cases = [
        {"query": str(pair["idx"]), "reference": "1", "output": judge[pair["idx"]], "second": "2"} for pair in pairs
    ]
    task = run_task(tmp_path, cases, variants=[{"name": name, "column": name} for name in ("output", "second")])
    firsts, seconds = (results.ids(task.id, ResultFilter(variant=variant)) for variant in (0, 1))
    for person in ("annotator1", "annotator2", "annotator3"):
        with acting_as(Caller(person)):
            for pair, first, second in zip(pairs, firsts, seconds, strict=True):
                annotation.choose(task.id, first, second, ("tie", "first", "second")[pair[person]])
        label_truly(
            task,
            results.page(task.id, ResultFilter(variant=0), limit=999),
            person,
            lambda result, person=person: pairs[result.place][person] == 1,
        )
    audit.draw(task.id, 200)
    report = reports.report(task.id)
    (table,) = sections.corrected_rates(report)
    _, own, corrected, interval, conversations, _ = table.rows[0]
    assert (round(own, 4), round(report.rates[0].value, 4), conversations) == (0.4605, 0.4224, 200)
    assert [corrected, *interval] == pytest.approx([0.397240, 0.337949, 0.459710], abs=1e-6)
    (table,) = sections.between_people(report)
    assert [round(row[3], 4) for row in table.rows if row[1] == "Which is better?"] == [0.8520, 0.8789, 0.8617]
