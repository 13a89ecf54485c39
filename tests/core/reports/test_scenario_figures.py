"""Reports of scenarios, and of faults that are not the agent's."""

from xml.etree import ElementTree

import pytest
from openpyxl import load_workbook

from core import caller, reports
from core.reports import markup, sections
from tests.support.reports import every_count_leads_to_as_many_results, label, mixed_scenarios
from tests.support.scenarios import CANCELLED, Shop, briefs, play, scripts, user
from tests.support.tasks import run_task

pytestmark = pytest.mark.usefixtures("engine")


def table(report, title):
    found = next(each for each in sections.tables(report, sections.SUMMARY) if each.title == title)
    return [[cell.value for cell in row] for row in found.cells]


@pytest.mark.both_databases
def test_the_figures_of_scenarios(tmp_path, serve, chat_server):
    task = mixed_scenarios(tmp_path, serve, chat_server)
    report, document = reports.report(task.id), reports.document(task.id)
    (variant,) = document["variants"]
    names = ("results", "passed", "failed", "agent_errors", "unscored", "faults", "flagged", "check_errors")
    assert (document["unit"], [variant[name] for name in names]) == ("conversation", [9, 4, 4, 1, 1, 1, 1, 1])
    assert variant["endings"] == {"done": 6, "max_turns": 1, "agent_error": 1, "user_error": 1}
    assert variant["turns"] == {"conversations": 7, "mean": 15 / 7, "median": 2, "most": 3}
    assert (sum(variant["errors"].values()), variant["fault_kinds"]) == (1, {"user_error": 1})
    speed = report.performance[0]
    assert speed.answers == speed.latency.answers == variant["calls"] == 17
    assert table(report, "Not the agent's fault") == [["shop", "The simulated user broke", 1, 1 / 9]]
    assert [row[2:] for row in table(report, "Agent errors")] == [[1, 1 / 9]]
    agent, simulated, total = table(report, "Tokens and cost")
    assert simulated[:3] == ["Simulated user", document["user"]["calls"], document["user"]["tokens"]]
    assert total[2] == agent[2] + simulated[2] and simulated[3] == document["user"]["cost"] > 0
    text = reports.as_text(task.id)
    for words in (
        "one for each run of a scenario",
        "user broke: 1 conversation.",
        "still counts as failed",
        "Turns taken",
    ):
        assert words in text
    assert "9 scenarios" in reports.phrases.facts(task)
    settings = markup.settings(reports.configuration(task))
    assert all(words in settings for words in ("Simulated user", "Turn limit", "Teardown hook", "thread ← $.id"))
    every_count_leads_to_as_many_results(report)

    (gate,) = reports.check_gates(task.id, fail_under=0.5)
    assert not gate.passed and "(4 of 9 conversations)" in gate.message and "user broke: 1 conversation" in gate.message
    reports.write_junit(task.id, [], tmp_path / "junit.xml")
    [suite] = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["9", "4", "1", "0"]
    assert "Simulated user: bye" in suite[4][0].text and "Flagged: Left early" in suite[4][0].text
    with caller.speaking("zh"):
        reports.write(task.id, tmp_path / "report.xlsx")
    assert "所用轮数" in [row[0] for row in load_workbook(tmp_path / "report.xlsx")["汇总"].values if row]

    label(task, [4, 8], verdict="pass")
    (variant,) = reports.document(task.id)["variants"]
    assert [(on["passed"], on["flagged"], on["faults"]) for on in (variant, variant["people"])] == [
        (4, 1, 1),
        (6, 0, 0),
    ]
    every_count_leads_to_as_many_results(reports.report(task.id))


@pytest.mark.parametrize("hook", ["setup", "state", "teardown"])
@pytest.mark.parametrize("scope", ["turn", "conversation"])
def test_a_broken_hook_is_no_agent_error_and_passes_no_gate(tmp_path, serve, hook, scope):
    shop, rules = Shop(serve), {"name": "says", "scope": scope, "rules": [{"op": "contains", "value": "cancel"}]}
    keys = {"variants": [shop.agent()], "evaluators": [rules]}
    good = run_task(tmp_path, scripts(2, "cancel", "yes"), **keys)
    shop.broken.add(hook)
    task = run_task(tmp_path, scripts(2, "cancel", "yes"), **keys)
    (variant,) = reports.document(task.id)["variants"]
    faults = 4 if (hook, scope) == ("setup", "turn") else 2
    assert [variant[name] for name in ("failed", "agent_errors", "errors", "faults")] == [0, 0, {}, faults]
    assert variant["pass_k"] == [] and set(variant["fault_kinds"]) == {"hook"}
    text = reports.as_text(task.id)
    assert "Left out because a hook broke" in text and f"{hook} is broken" in text and "agent error" not in text
    under, against = reports.check_gates(task.id, fail_under=0.9, baseline_task_id=good.id)
    assert not under.passed and (not against.passed or len(against.broken) == faults)
    every_count_leads_to_as_many_results(reports.report(task.id))


def test_a_comparison_says_that_the_simulated_users_differ(tmp_path, serve, chat_server):
    keys, player = {"variants": [Shop(serve).agent()], "evaluators": [CANCELLED]}, chat_server(play)
    first, checked, curt = (
        run_task(tmp_path, briefs(2), user=user(player, **more), **keys)
        for more in ({}, {"check": True}, {"persona": "Curt"})
    )
    same, other = (reports.phrases.task_notes(reports.compare_tasks(t.id, first.id)[0]) for t in (checked, curt))
    assert same == ["The two tasks share 2 scenarios."] and "The simulated users differ" in other[1]
