from xml.etree import ElementTree

import pytest

from core import caller, reports, tasks
from core.errors import AssayError
from tests.support.reports import label, spelled

pytestmark = pytest.mark.usefixtures("engine")


def under(task, rate):
    return reports.check_gates(task.id, fail_under=rate, baseline_task_id=None)


def test_fail_under_counts_evaluator_errors_as_failed_and_ignores_people(tmp_path):
    task = spelled(tmp_path, {"a": "p" * 7 + "fee"})
    label(task, [7, 8, 9], verdict="pass")
    assert under(task, 0.7)[0].passed
    (gate,) = under(task, 0.8)
    assert (gate.name, gate.variant, gate.passed) == ("fail-under", "a", False)
    assert "70.0% (7 of 10), which is below the required 80%. 2 results with evaluator errors" in gate.message
    with pytest.raises(AssayError, match="from 0 to 1"):
        under(task, 80)


def test_gates_skip_the_baseline_and_fail_when_nothing_was_scored(tmp_path):
    task = spelled(tmp_path, {"base": "ff", "good": "pp", "down": "ee", "dead": "xx"})
    assert [(gate.variant, gate.passed) for gate in under(task, 0)] == [
        ("good", True),
        ("down", False),
        ("dead", False),
    ]


@pytest.mark.parametrize(
    ("before", "after", "passed", "why"),
    [
        ("p" * 12, "p" * 11 + "f", True, "not clearly different"),
        ("f" * 12, "p" * 12, True, "is better"),
        ("p" * 12, "p" * 4 + "f" * 8, False, "is worse"),
        ("p" * 12, "p" * 4 + "e" * 8, False, "8 results with evaluator errors"),
        ("e" * 12, "e" * 12, False, "was scored"),
        ("e" * 12, "p" * 12, False, "No result of “old” was scored"),
        ("e" * 8 + "p" * 8, "p" * 8 + "f" * 8, False, "baseline's own evaluator errors"),
    ],
)
def test_the_baseline_gate(tmp_path, before, after, passed, why):
    old, new = spelled(tmp_path, {"a": before}, name="old"), spelled(tmp_path, {"a": after}, name="new")
    (gate,) = reports.check_gates(new.id, fail_under=None, baseline_task_id=old.id)
    assert (gate.name, gate.passed) == ("baseline", passed)
    assert why in gate.message


def test_the_baseline_gate_fails_when_no_case_is_shared(tmp_path):
    old = spelled(tmp_path, {"a": "pp"}, lambda number: {"query": f"other {number}"}, set_name="other")
    (gate,) = reports.check_gates(spelled(tmp_path, {"a": "pp"}).id, fail_under=None, baseline_task_id=old.id)
    assert not gate.passed and "share no case" in gate.message


def test_junit_has_the_gates_and_every_result(tmp_path):
    task = spelled(tmp_path, {"a": "pfex"}, lambda number: {"query": f'<q & "{number}">\x01]]>'})
    reports.write_junit(task.id, under(task, 0.9), tmp_path / "out" / "junit.xml")
    gates, variant = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert (gates.get("tests"), gates.get("failures")) == ("1", "1")
    assert "below the required 90%" in gates.find("testcase/failure").get("message")
    assert [variant.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "2", "1", "0"]
    assert [[child.tag for child in test] for test in variant] == [[], ["failure"], ["error"], ["failure"]]
    assert variant[0].get("name") == '<q & "0">\ufffd]]>'


@pytest.mark.parametrize("name", ["nightly", "sprint 12", "n" * 50])
def test_junit_names_stay_the_same_from_run_to_run(tmp_path, name):
    draft, found = spelled(tmp_path, {"a": "pf"}).draft.model_copy(update={"name": name}), []
    for _run in range(3):
        task = tasks.wait(tasks.start(draft, rename=True))
        reports.write_junit(task.id, under(task, 0.9), tmp_path / "junit.xml")
        found.append(
            [(each.get("classname"), each.get("name")) for each in ElementTree.parse(tmp_path / "junit.xml").iter()]
        )
    assert task.name != name and found[0] == found[1] == found[2]
    assert {suite for suite, _test in found[0]} == {None, f"{name}.gates", f"{name}.a"}


def test_junit_tells_apart_cases_with_one_query(tmp_path):
    task = spelled(tmp_path, {"a": "ppp"}, lambda number: {"query": "same", "session_id": None if number else "s"})
    reports.write_junit(task.id, [], tmp_path / "junit.xml")
    [variant] = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [test.get("name") for test in variant] == ["same (s, 1)", "same", "same #2"]


def test_the_report_quotes_an_evaluators_first_error(tmp_path):
    text = reports.as_text(spelled(tmp_path, {"a": "pee"}).id)
    assert "Errors of “number”: 2. The first: " in text and "ValueError" in text


def test_the_failed_gates_are_named_once_and_follow_the_baseline_and_the_language(tmp_path):
    release = spelled(tmp_path, {"a": "pf"}, name="release")
    task = spelled(tmp_path, {"a": "pf", "b": "pf", "c": "pf"}, gates={"fail_under": 0.9, "baseline": "release"})
    assert (reports.gate_failure(release), reports.gate_failure(task)) == ("", "Gate failed: fail-under")
    tasks.keep_flags(task.id, tasks.PlannedGates(fail_under=0.5))
    task = tasks.get(task.id)
    assert reports.gate_failure(task) == ""
    tasks.delete(release.id)
    with caller.speaking("zh"):
        assert reports.gate_failure(task) == "门禁未通过：不差于基线"
