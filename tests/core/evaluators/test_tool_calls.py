import json
import random
from collections import Counter
from itertools import combinations, permutations

import pytest

from core import evaluators
from core.answers import Answer, ToolCall, TranscriptTurn
from core.errors import AssayError
from core.evaluators import Source

WRITING = [
    *("book_reservation", "cancel_reservation", "send_certificate"),
    *("update_reservation_baggages", "update_reservation_flights", "update_reservation_passengers"),
]


def call(name, error=None, **arguments):
    return ToolCall(name=name, arguments=arguments, error=error)


@pytest.fixture
def compare(spec, scores, subject):
    def compare(expected, made, op="tool_calls", **options):
        if not isinstance(expected, str):
            expected = json.dumps([each.model_dump(include={"name", "arguments"}) for each in expected])
        made = [call(name) for name in made] if isinstance(made, str) else made
        return scores(spec(rules=[{"op": op, **options}]), [subject("", expected, tool_calls=made)])[0]

    return compare


def tau_subject(run):
    turns, calls = [], []
    for message in run["messages"]:
        if message["role"] == "user":
            turns.append({"query": message["content"], "output": "", "tool_calls": []})
        elif message["role"] == "assistant":
            turns[-1]["output"] = message.get("content") or ""
            calls = [each["function"] for each in message.get("tool_calls") or []]
        elif message["role"] == "tool":
            made, result = calls.pop(0), message["content"]
            outcome = {"error" if result.startswith("Error") else "result": result}
            turns[-1]["tool_calls"].append(
                {"name": made["name"], "arguments": json.loads(made["arguments"]), **outcome}
            )
    transcript = [TranscriptTurn(**turn) for turn in turns]
    last, columns = transcript[-1], {"expected_calls": json.dumps(run["expected_calls"])}
    history = [(turn.query, turn.output) for turn in transcript[:-1]]
    answer = Answer(output=last.output, tool_calls=last.tool_calls)
    return evaluators.Subject(last.query, None, columns, history, answer, transcript)


def test_every_rewarded_tau_bench_conversation_passes_and_four_others(data, spec, scores):
    runs = [json.loads(line) for line in (data / "tau_airline/runs.jsonl").read_text().splitlines()]
    subjects = [tau_subject(run) for run in runs]
    made = [each for subject in subjects for each in subject.whole().answer.tool_calls]
    assert (len(made), sum(each.error is not None for each in made)) == (1164, 73)
    rule = {"op": "tool_calls", "value": "{{expected_calls}}", "arguments": "partial", "skip_failed": True}
    evaluator = spec(rules=[rule | {"only": WRITING}], scope="conversation")
    found = scores(evaluator, subjects)
    outcomes = Counter((run["reward"], score.passed) for run, score in zip(runs, found, strict=True))
    assert outcomes == {(1, True): 84, (0, True): 4, (0, False): 112}
    assert all(("calls" in score.detail) is not score.passed for score in found)
    for subject in subjects:
        subject.columns["expected_calls"] = evaluators.as_expectation(evaluator, subject.whole().answer.tool_calls)
    assert all(score.passed for score in scores(evaluator, subjects))


@pytest.mark.parametrize(
    ("expected", "made", "argument"),
    [
        ({"a": {"b": [{"c": 1}]}}, {"a": {"b": [{"c": 1.0, "d": 2}], "e": 3}, "f": 4}, None),
        ({}, {"a": 1}, None),
        ({"a": {"b": [{"c": 1}]}}, {"a": {"b": [{"c": True}]}}, "a.b[0].c"),
        ({"a": None}, {}, "a"),
        ({"seats": ["1A"]}, {"seats": ["1A", "1B"]}, "seats[1]"),
        ({"订单": {"a.b": "x"}}, {"订单": {"a.b": "y"}}, '订单["a.b"]'),
    ],
)
def test_partial_arguments(compare, expected, made, argument):
    score = compare([call("t", **expected)], [call("t", **made)], arguments="partial")
    assert score.passed is (argument is None)
    assert [entry["argument"] for entry in score.detail.get("calls", [])] == ([argument] if argument else [])
    assert compare([call("t", **expected)], [call("t", **made)], arguments=True).passed is False


@pytest.mark.parametrize(
    ("expected", "made", "options", "passes", "f1"),
    [
        ("a, b", "axb", {}, False, 0.8),
        ("a, b", "bxa", {"allow_extra": True}, True, 1),
        ("a, b", "baxb", {"allow_extra": True, "ordered": True}, True, 1),
        ("a, b", "bxa", {"allow_extra": True, "ordered": True}, False, 2 / 3),
        ("a, b", "ba", {"ordered": True}, False, 0.5),
        ("a, a", "ax", {"allow_extra": True}, False, 2 / 3),
        ("a, y", "ax", {"only": ["A"]}, True, 1),
        ("a, y", "ax", {"ignore": ["x", "y"]}, True, 1),
        ("[]", "", {}, True, 1),
        ("[]", "a", {}, False, 0),
        ("[]", "a", {"allow_extra": True}, True, 1),
        ("a", "x", {"allow_extra": True}, False, 0),
        ("a", [call("a", "down"), call("a")], {}, False, 2 / 3),
        ("a", [call("a", "down"), call("a")], {"skip_failed": True}, True, 1),
        ("a", [call("a", "down")], {"skip_failed": True}, False, 0),
    ],
)
def test_options(compare, expected, made, options, passes, f1):
    assert compare(expected, made, **options).passed is passes
    assert compare(expected, made, "tool_f1", **options).score == pytest.approx(f1)


def most_pairs(expected, made, ordered):
    choose = combinations if ordered else permutations
    return max(
        count
        for count in range(len(expected) + 1)
        for wanted in combinations(expected, count)
        for found in choose(made, count)
        if all(one.keys() <= other.keys() for one, other in zip(wanted, found, strict=True))
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_as_many_calls_match_as_in_the_best_of_all_pairings(spec, scores, subject, ordered):
    chance, cases, best = random.Random(3), [], []
    for _ in range(300):
        expected, made = (
            [{key: 1 for key in "abc" if chance.random() < share} for _ in range(4)] for share in (0.4, 0.6)
        )
        best.append(most_pairs(expected, made, ordered) / 4)
        written = json.dumps([{"t": each} for each in expected])
        cases.append(subject("", written, tool_calls=[call("t", **each) for each in made]))
    found = scores(spec(rules=[{"op": "tool_f1", "arguments": "partial", "ordered": ordered}]), cases)
    assert [score.score for score in found] == best


def sides(score):
    [entry] = score.detail["calls"]
    names = [[(step[side] or {"name": "-"})["name"] for step in entry["steps"]] for side in ("expected", "actual")]
    return *map("".join, names), entry["first"]


@pytest.mark.parametrize(
    ("expected", "made", "options", "shown"),
    [
        ("a, b, c", "axc", {}, ("abc", "axc", 1)),
        ("a, b, c", "ac", {}, ("abc", "a-c", 1)),
        ("a, b", "bax", {}, ("ba-", "bax", 2)),
        ("a, b", "ba", {"ordered": True}, ("-ab", "ba-", 0)),
        ("a, b", "xa", {"allow_extra": True}, ("-ab", "xa-", 2)),
        ("b, c", "ab", {"op": "calls_no"}, ("--", "ab", 1)),
    ],
)
def test_a_failure_shows_expected_beside_actual(compare, expected, made, options, shown):
    assert sides(compare(expected, made, **options)) == shown


def test_a_wrong_call_is_shown_beside_its_nearest_and_under_its_rule(spec, scores, subject):
    rules = [{"op": "no_tool_errors"}, {"op": "tool_calls", "arguments": True, "allow_extra": True}]
    expected = {"name": "pay", "arguments": {"id": 2, "sum": 5}}
    made = [call("pay", id=1, sum=9), call("pay", id=2, sum=6)]
    [score] = scores(spec(rules=rules), [subject("", json.dumps(expected), tool_calls=made)])
    steps = [
        {"expected": None, "actual": {"name": "pay", "arguments": {"id": 1, "sum": 9}}, "same": True},
        {"expected": expected, "actual": {"name": "pay", "arguments": {"id": 2, "sum": 6}}, "same": False},
    ]
    assert score.detail == {"calls": [{"rule": 1, "steps": steps, "first": 1, "argument": "sum"}]}
    assert "pay was called with other arguments. sum: expected 5, got 6." in str(score.reason)


@pytest.mark.parametrize("value", ["refund, Delete", ["refund", "Delete"], '["delete"]'])
def test_calls_no(compare, value):
    assert compare("", [call("find")], "calls_no", value=value).passed is True
    assert compare("", [call("delete", "denied")], "calls_no", value=value).passed is False
    assert compare("", [call("delete", "denied")], "calls_no", value=value, skip_failed=True).passed is True
    assert compare("", None, "calls_no", value=value).state == "not_applicable"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"op": "tool_calls", "arguments": "some"}, "arguments"),
        ({"op": "tool_calls", "only": [" "]}, "name is empty"),
        ({"op": "tool_f1", "only": ["a"], "ignore": ["A"]}, "any run would pass"),
        ({"op": "calls_no", "allow_extra": True}, "takes no “allow_extra”"),
    ],
)
def test_options_that_could_never_work_are_refused(spec, given, said):
    with pytest.raises(AssayError, match=said):
        spec(rules=[given])


@pytest.mark.parametrize(
    ("rules", "mapping", "column"),
    [
        ([{}], {}, "reference"),
        ([{"value": "{{expected}}"}], {"reference": Source("column", "调用")}, "调用"),
        ([{"value": " {{calls}}"}, {"op": "tool_f1", "value": "{{calls}}"}, {"op": "calls_no"}], {}, "calls"),
        ([{"value": "{{calls}}"}], {"calls": Source("output", "plan")}, None),
        ([{"value": "{{calls}}"}, {}], {}, None),
        ([{"value": "find, {{calls}}"}], {}, None),
        ([{"value": "{{query}}"}], {}, None),
        ([{"negate": True}], {}, None),
        ([{"op": "equals"}], {}, None),
    ],
)
def test_the_column_of_the_expected_calls(spec, rules, mapping, column):
    assert evaluators.expectation_column(spec(rules=[{"op": "tool_calls"} | each for each in rules]), mapping) == column


@pytest.mark.parametrize(
    ("made", "options", "cell"),
    [
        ([call("a", n=1), call("b", "down"), call("c")], {"skip_failed": True}, "a, c"),
        (
            [call("a", n="一"), call("c")],
            {"arguments": True, "ignore": ["c"]},
            '[{"name": "a", "arguments": {"n": "一"}}]',
        ),
        ([ToolCall(name="none")], {}, '[{"name": "none"}]'),
        ([], {}, "[]"),
    ],
)
def test_a_run_passes_under_its_own_expectation(spec, compare, made, options, cell):
    assert evaluators.as_expectation(spec(rules=[{"op": "tool_calls", **options}]), made) == cell
    assert compare(cell, made, **options).passed
