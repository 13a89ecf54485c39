import pytest

from core import caller, sets
from tests.support.spreadsheets import imported, read_and_warned, refusal, rows, workbook, written

BRIEFS = "scenario,expected outcome\nYou want to cancel A1.,It is cancelled.\n"


@pytest.mark.parametrize(("language", "persona"), [("en", "persona"), ("zh", "人设")])
def test_the_template_imports_as_scenarios(tmp_path, language, persona):
    with caller.speaking(language):
        (tmp_path / "t.xlsx").write_bytes(sets.scenario_template())
    result = imported(tmp_path / "t.xlsx")
    found = rows(result.version.set_id)
    assert [("A1042" in row[2], "A1042" in row[3], list(row[4])) for row in found] == [
        (True, True, []),
        (False, False, [persona]),
        (False, False, [persona]),
    ]
    assert [remark.code for remark in result.remarks] == ["rows_above_header"]
    assert sets.looks_like_scenarios(result.version.id)


@pytest.mark.parametrize(
    ("name", "text", "cells", "warnings"),
    [
        ("a.csv", "Goal,Outcome\nb,o\n", {}, []),
        ("a.csv", "场景（必填）;预期结果\nb;o\n", {}, []),
        ("a.csv", "场景,答案\nb,o\n", {}, []),
        ("a.csv", "Scenario,Brief,Expected Outcome\ntitle,b,o\n", {"Scenario": "title"}, ["rival_column"]),
        ("a.csv", "场景\n场景：,电商客服\n场景,期望结果\nb,o\n场景,期望结果\n", {}, ["rows_above_header"]),
        ("a.jsonl", '{"user_goal": "b", "success_criteria": "o"}', {}, []),
    ],
)
def test_the_headers_of_scenarios_fill_the_roles(tmp_path, name, text, cells, warnings):
    found, warned = read_and_warned(written(tmp_path / name, text))
    assert (found, list(warned)) == ([(None, None, "b", "o", cells)], warnings)
    assert sets.named("FAQ").scenarios


@pytest.mark.parametrize("title", ["", "场景,期望结果\n"])
def test_beside_a_question_they_stay_custom_columns(tmp_path, title):
    result = imported(written(tmp_path / "a.csv", f"{title}场景,问题,期望结果\n售后,能退吗,能\n"))
    assert rows(result.version.set_id) == [(None, None, "能退吗", None, {"场景": "售后", "期望结果": "能"})]
    assert {remark.code for remark in result.remarks} <= {"rows_above_header"}
    assert not sets.looks_like_scenarios(result.version.id)
    assert sets.exported(result.version.set_id, 1, "csv").decode("utf-8-sig").startswith("session_id,request_id,query,")


def test_a_mapping_decides_and_an_outcome_beside_it_is_pointed_out(tmp_path):
    path = written(tmp_path / "a.csv", BRIEFS)
    assert refusal(path, mapping={"query": None}).code == "no_header"
    found, warned = read_and_warned(path, mapping={"query": "scenario"})
    assert (found[0][3:], list(warned)) == ((None, {"expected outcome": "It is cancelled."}), ["possible_reference"])


def test_beside_a_sheet_of_questions_one_of_scenarios_is_imported_only_when_chosen(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Cases=[["问题"], ["能退吗"]], Kinds=[["场景", "数量"], ["售后", 1]])
    found, warned = read_and_warned(path)
    assert ([row[2] for row in found], list(warned)) == (["能退吗"], ["sheet_left_out"])
    assert read_and_warned(path, name="Kinds", sheets=["Kinds"])[0] == [(None, None, "售后", None, {"数量": "1"})]


def test_being_scenarios_is_versioned_with_the_cases(tmp_path):
    briefs, questions = written(tmp_path / "a.csv", BRIEFS), written(tmp_path / "b.csv", "query\nHow much?\n")
    set_id = imported(briefs).version.set_id
    sets.remove_column(set_id, sets.add_column(set_id, "note").id)
    assert (sets.get(set_id).pending, sets.get(set_id).columns) == (False, ())
    assert sets.get(sets.copy(set_id, "Copy")).scenarios
    imported(questions, mode="append")
    imported(questions, mode="overwrite")
    imported(briefs, mode="append")
    assert [version.scenarios for version in reversed(sets.versions(set_id))] == [True, True, False, False]
    sets.restore(set_id, 1)
    assert sets.looks_like_scenarios(sets.commit(set_id).id)


@pytest.mark.parametrize("extension", sets.FORMATS)
@pytest.mark.parametrize("custom", ["goal", "brief", "answer"])
def test_an_export_comes_back_unchanged(tmp_path, extension, custom):
    set_id = imported(written(tmp_path / "a.csv", BRIEFS)).version.set_id
    sets.add_cases(set_id, [sets.NewCase("You are lost.", cells={custom: "mine"})])
    before = sets.commit(set_id)
    with caller.speaking("zh"):
        sets.export_to(set_id, None, path := tmp_path / f"out.{extension}")
    assert imported(path, mode="overwrite").version == before
    other = imported(path, name="Other").version
    assert (rows(other.set_id), other.scenarios) == (rows(set_id), extension != "jsonl" and custom == "goal")
