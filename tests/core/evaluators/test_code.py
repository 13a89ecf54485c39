import pytest

from core import evaluators
from core.errors import AssayError


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("while True: pass", "ASSAY_MAX_CODE_SECONDS"),
        ("return len('x' * 10**9)", "ASSAY_MAX_CODE_MB"),
        ("return len(open('notes.txt').read())", "PermissionError"),
        ("import socket", "socket"),
        ("import os; return len(os.getenv('ASSAY_HOME'))", "Line 4"),
        ("import time; time.sleep(60)", "Line 4"),
        ("return evaluate(output)", "RecursionError"),
        ("return 1 / 0", "Line 4 (return 1 / 0): ZeroDivisionError"),
        ("return None", "returned None"),
        ("return '1'", "returned '1'"),
        ("return float('nan')", "outside the range"),
        ("return 10 ** 400", "outside the range"),
    ],
)
def test_a_failure_is_an_error_for_that_case_only(configure, spec, scores, subject, line, said):
    configure(ASSAY_MAX_CODE_SECONDS=1)
    code = spec(
        source=f"def evaluate(output):\n    if output == 'bad':\n        print('hi')\n        {line}\n    return True"
    )
    before, bad, after = scores(code, [subject("ok"), subject("bad"), subject("ok")])
    assert (before.score, bad.state, bad.score, after.score) == (1, "error", None, 1)
    assert said in str(bad.error)
    assert bad.detail["printed"].startswith("hi\n")


def test_parameters_are_variables(spec, scores, subject):
    code = spec(
        source="seen = []\ndef evaluate(actual, 城市, row, expected=None, limit=3):\n    seen.append(1)\n"
        "    return {'score': limit, 'reason': f'{actual} {城市} {row[\"a b\"]} {expected} {len(seen)}'}",
        range=[1, 5],
    )
    mapping = evaluators.bind(code, {}, ["城市", "a b"], [])
    found = scores(code, [subject("x", columns={"城市": "北京", "a b": None})] * 2, mapping)
    assert code.inputs == ("城市",)
    assert [(score.score, score.reason) for score in found] == [(0.5, "x 北京 None None 1")] * 2


def test_a_needed_reference_that_is_missing_does_not_apply(spec, scores, subject):
    assert scores(spec(source="def evaluate(reference): return True"), [subject()])[0].state == "not_applicable"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def evaluate(output):\n    return (", "line 2"),
        ("def evaluate(output):\n    x = 1\n    yield x", "line 3"),
        ("def score(output): return 1", "def evaluate"),
    ],
)
def test_code_that_cannot_run_is_refused_on_save(source, said):
    with pytest.raises(AssayError, match=said):
        evaluators.create("Mine", evaluators.Code(source=source))
    assert evaluators.listed() == []


def test_the_listed_modules_import_and_the_examples_pass(spec, scores, subject):
    imports = (
        "".join(f"import {module}\n" for module in evaluators.MODULES)
        + "def evaluate(**all): return all['output'] > ''"
    )
    shop = {"columns": {"order": "A1", "expected_status": "paid"}, "state": {"orders": {"A1": {"status": "paid"}}}}
    for source in (imports, *(source for _, source in evaluators.CODE_EXAMPLES.values())):
        assert scores(spec(source=source), [subject("It is 18.", "18", tool_calls=[], **shop)])[0].score == 1, source
