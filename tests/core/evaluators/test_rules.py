import asyncio
import json
import random

import pytest

from core import evaluators, loop
from core.answers import ToolCall
from core.errors import AssayError

SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^A\\d+$"}}}
KEYED = {"patternProperties": {"^x_": {"type": "integer"}}, "additionalProperties": False}
RUNAWAY = "^(a|aa|a?)+$"


@pytest.fixture
def rule(spec, scores, subject):
    return lambda rule, *given, **more: scores(spec(rules=[rule]), [subject(*given, **more)])[0]


@pytest.mark.parametrize(
    ("given", "output", "expected"),
    [
        ({"op": "equals", "value": "abc1"}, " ＡＢｃ１\n", 1),
        ({"op": "equals", "value": "abc", "exact": True}, "abc ", 0),
        ({"op": "equals", "value": "abc", "match_case": True}, "ABC", 0),
        ({"op": "equals", "value": "abc", "match_width": True}, "ａｂｃ", 0),
        ({"op": "equals", "value": "25 元", "spaces": "ignore"}, "25元", 1),
        ({"op": "equals", "value": 0}, "0", 1),
        ({"op": "equals", "value": True}, "True", 1),
        ({"op": "contains", "value": "sorry", "negate": True}, "Sorry!", 0),
        ({"op": "contains", "value": "about {{input}}"}, "All about Q?", 1),
        ({"op": "contains_any", "value": "退款、退货|换货"}, "可以换货", 1),
        ({"op": "contains_all", "value": "a；b\nc,"}, "a b", 0),
        ({"op": "contains_all", "value": ["1,000", 7]}, "1 and 000 and 7", 0),
        ({"op": "contains_all", "value": ["1,000", 7]}, "1,000 in 7 days", 1),
        ({"op": "starts_with", "value": "您好"}, " 您好！", 1),
        ({"op": "ends_with", "value": "bye"}, "bye now", 0),
        ({"op": "regex", "value": r"^\D+（\d+）$"}, "单号（１２）", 1),
        ({"op": "regex", "value": r"（\d+）"}, "12", 0),
        ({"op": "regex", "value": "^{{query}}$"}, "Q", 0),
        ({"op": "regex", "value": "OK", "exact": True}, "ok", 0),
        ({"op": "length", "min": 2, "max": 2}, " 你好 ", 1),
        ({"op": "length", "max": 0}, "x", 0),
        ({"op": "similarity", "value": "今天天气很好"}, "今天天气很好", 1),
        ({"op": "token_f1", "value": "今天天气很好"}, "今天天气很好", 1),
        ({"op": "rouge_l", "value": "今天天气很好"}, "今天天气很好", 1),
        ({"op": "similarity", "value": "abcd", "negate": True}, "abcx", 0.25),
        ({"op": "token_f1", "value": "北京 is big"}, "big is 京北", 1),
        ({"op": "rouge_l", "value": "a b c d"}, "a d c x", 0.5),
        ({"op": "rouge_l", "value": "好 a " * 3000}, "好 b " * 3000, 0.5),
        ({"op": "similarity", "value": "ab" * 3000}, "ac" * 3000, 0.5),
        ({"op": "is_json"}, '{"a": 1}', 1),
        ({"op": "is_json"}, "NaN", 0),
        ({"op": "is_json"}, "[" * 100_000, 0),
        ({"op": "json_schema", "value": SCHEMA}, '```json\n{"id": "A1"}\n```', 1),
        ({"op": "json_schema", "value": SCHEMA}, '{"id": "a1"}', 0),
        ({"op": "json_schema", "value": KEYED}, '{"x_1": 1}', 1),
        ({"op": "json_schema", "value": KEYED}, '{"x_1": "1"}', 0),
        ({"op": "json_schema", "value": KEYED}, '{"y": 1}', 0),
        ({"op": "json_field", "path": "a.b[0]", "value": 6}, '{"a": {"b": [6.0]}}', 1),
        ({"op": "json_field", "path": "城市", "value": "北京"}, '{"城市": "北京"}', 1),
        ({"op": "json_field", "path": "$.ok", "value": "TRUE"}, '{"ok": true}', 1),
        ({"op": "json_field", "path": "$.ok", "value": 1}, '{"ok": true}', 0),
        ({"op": "json_field", "path": "$.no", "value": "null"}, '{"ok": true}', 0),
    ],
    ids=lambda value: str(value)[:40],
)
def test_operators(rule, given, output, expected):
    assert rule(given, output).score == expected


@pytest.mark.parametrize(
    ("output", "reference", "passes"),
    [
        ("It is 1,234.", "1234", True),
        ("-3.50", "-3.5", True),
        ("3.5", "-3.5", False),
        ("costs $18", "18", True),
        ("a loss of -$18", "-18", True),
        ("118", "18", False),
        ("50%", "50", True),
        ("答案是１，２３４．５元", "1234.5", True),
        ("第3，100个", "100", True),
        ("pages 3-5", "5", True),
        ("20 m²", "20", True),
        ("about .5", "0.5", True),
        ("1/2", "3/2", False),
        ("3/4", "0.75", True),
        ("1234567890123456789", "1234567890123456788", False),
        ("no idea", "0", False),
    ],
)
def test_last_number(rule, output, reference, passes):
    assert rule({"op": "last_number"}, output, reference).passed is passes


@pytest.mark.parametrize(
    "output",
    [
        *("B", "b", "(B)", "（Ｂ）", "答案是B", "Answer: B.", "**B**", "B. Vitamin C", "I think it is B", "故选B。"),
        *("A good guess is B", "A is wrong, so the answer is (B).", "不选A，选B", "答案是B，A错误", "\\boxed{B}"),
        *("B is correct, unlike C", "The answer is B, and I am sure", "选项A不对，选项B正确", "The answer is b."),
    ],
)
def test_choice_reads_one_pick(rule, output):
    assert rule({"op": "choice"}, output, "B").passed is True
    assert rule({"op": "choice"}, output, "A").passed is False


@pytest.mark.parametrize(
    "output",
    [
        *("A or B", "B, C", "AB", "答案是B和C", "答案：BC", "Answer: (B) or (C)", "A. x\nB. y", "Because", "", "B或C"),
        *("Answer: B. Or the answer is C.", "Both A and B are correct", "B is correct. C is also correct.", "Not B"),
        *("The answer is not B.", "答案不是B", "Answer: B (red) or C (blue)"),
    ],
)
def test_choice_fails_several_picks_or_none(rule, output):
    assert rule({"op": "choice"}, output, "B").passed is False


@pytest.mark.parametrize("op", ["last_number", "final_number"])
def test_numbers_match_every_gsm8k_label(data, spec, scores, subject, op):
    rows = map(json.loads, (data / "gsm8k/example_model_solutions.jsonl").read_text().splitlines())
    cases = [(part, row["ground_truth"]) for row in rows for part in row.values() if isinstance(part, dict)]
    found = scores(spec(rules=[{"op": op}]), [subject(part["solution"], truth) for part, truth in cases])
    assert len(cases) == 5276
    assert [case for case, score in zip(cases, found, strict=True) if score.passed is not case[0]["is_correct"]] == []


def test_bfcl_calls_pass_in_any_order_and_fail_when_changed(data, spec, scores, subject):
    shuffle, right, wrong = random.Random(1), [], []
    for line in next((data / "bfcl/possible_answer").iterdir()).read_text().splitlines():
        expected = [
            {"name": name, "arguments": {key: allowed[0] for key, allowed in arguments.items() if allowed[0] != ""}}
            for call in json.loads(line)["ground_truth"]
            for name, arguments in call.items()
        ]
        made = [ToolCall(**call) for call in shuffle.sample(expected, len(expected))]
        right += [subject("", json.dumps(expected), tool_calls=calls) for calls in (made, made[::-1])]
        for place, call in enumerate(made):
            rest = made[:place] + made[place + 1 :]
            changed = [ToolCall(name=call.name, arguments=call.arguments | {key: "?"}) for key in call.arguments]
            changed.append(ToolCall(name="other", arguments=call.arguments))
            wrong += [subject("", json.dumps(expected), tool_calls=c) for c in (rest, *([*rest, c] for c in changed))]
    evaluator = spec(rules=[{"op": "tool_calls", "arguments": True}])
    assert [score.passed for score in scores(evaluator, right)] == [True] * 400
    assert {score.passed for score in scores(evaluator, wrong)} == {False}


@pytest.mark.parametrize(
    ("expected", "made", "options", "passes"),
    [
        ("[]", "", {}, True),
        ("无", "a", {}, False),
        ("a", "aa", {}, False),
        ("a, a", "aa", {}, True),
        ("【过程判定】a → b", "ba", {}, True),
        ("a → b", "ba", {"ordered": True}, False),
        ('["a", {"a": {"n": 0}}]', "aa", {"arguments": True}, True),
        ('[{"function": {"name": "a", "arguments": "{\\"n\\": false}"}}]', "a", {"arguments": True}, False),
    ],
)
def test_tool_calls(rule, expected, made, options, passes):
    calls = [ToolCall(name=name, arguments={"n": number}) for number, name in enumerate(made)]
    assert rule({"op": "tool_calls", **options}, "", expected, tool_calls=calls).passed is passes


def test_a_variable_goes_into_parsed_json(rule):
    given = {"op": "tool_calls", "arguments": True, "value": [{"name": "find", "arguments": {"q": "{{query}}"}}]}
    assert rule(given, query='say "hi"', tool_calls=[ToolCall(name="find", arguments={"q": 'say "hi"'})]).passed


@pytest.mark.parametrize(
    ("given", "good", "bad"),
    [
        ({"op": "latency", "max": 100}, {"latency_ms": 0}, {"latency_ms": 100.4}),
        ({"op": "tokens", "max": 10}, {"tokens": 10}, {"tokens_in": 6, "tokens_out": 5}),
        ({"op": "not_truncated"}, {"truncated": False}, {"truncated": True}),
        ({"op": "no_tool_errors"}, {"tool_calls": []}, {"tool_calls": [ToolCall(name="a", error="down")]}),
        ({"op": "contains"}, {"reference": "x"}, {"reference": "y"}),
        ({"op": "contains", "value": "{{key}}"}, {"columns": {"key": "x"}}, {"columns": {"key": "y"}}),
    ],
)
def test_what_is_missing_does_not_apply_even_when_negated(rule, given, good, bad):
    assert (rule(given, "x", **good).score, rule(given, "x", **bad).score) == (1, 0)
    assert rule(given, "x").state == rule(given | {"negate": True}, "x").state == "not_applicable"


def test_all_is_the_lowest_score_and_any_the_highest(spec, scores, subject):
    rules = [{"op": "similarity"}, {"op": "length", "max": 4}]
    cases = [subject("abcx", "abcd"), subject("abcx"), subject("too long")]
    assert [score.score for score in scores(spec(rules=rules), cases)] == [0.75, None, 0]
    assert [score.score for score in scores(spec(rules=rules, match="any"), cases)] == [1, 1, None]
    assert scores(spec(rules=rules, threshold=0.8), cases)[0].passed is False


def test_a_reference_that_cannot_be_read_is_an_error(rule):
    assert rule({"op": "last_number", "negate": True}, "3", "three").state == "error"
    assert rule({"op": "tool_calls"}, "", "[{", tool_calls=[]).state == "error"


@pytest.mark.parametrize(
    ("given", "output"),
    [
        ({"op": "regex", "value": RUNAWAY}, "a" * 80 + "!"),
        ({"op": "json_schema", "value": {"pattern": RUNAWAY}}, f'"{"a" * 80}!"'),
        ({"op": "json_schema", "value": {"patternProperties": {RUNAWAY: {}}}}, f'{{"{"a" * 80}!": 1}}'),
    ],
)
def test_a_runaway_pattern_is_an_error_and_the_loop_goes_on(spec, subject, given, output):
    async def watch():
        async with evaluators.Scorer(spec(rules=[given]), {}, None) as scorer:
            scoring, turns = asyncio.ensure_future(scorer.score(subject(output))), 0
            while not scoring.done():
                turns += 1
                await asyncio.sleep(0.001)
            return scoring.result(), turns

    score, turns = loop.run(watch())
    assert "took too long" in str(score.error)
    assert turns > 10


def test_a_schema_fetches_nothing(rule, chat_server):
    server = chat_server("{}")
    assert "not part of it" in str(rule({"op": "json_schema", "value": {"$ref": server.url}}, "{}").error)
    assert server.requests == []


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"op": "contain"}, "Did you mean “contains”"),
        ({"op": "contains", "min": 1}, "takes no “min”"),
        ({"op": "contains", "value": " "}, "empty"),
        ({"op": "contains_all", "value": []}, "empty"),
        ({"op": "length"}, "minimum"),
        ({"op": "length", "min": 2, "max": 1}, "above"),
        ({"op": "regex", "value": "("}, "not valid"),
        ({"op": "regex", "value": "(?:a{500}){500}"}, "multiply"),
        ({"op": "json_schema", "value": {"type": "nothing"}}, "not valid"),
        ({"op": "json_field", "path": "$.["}, "valid path"),
        ({"op": "json_field"}, "valid path"),
        ({"op": "equals", "valeu": "x"}, "valeu"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(spec, given, said):
    with pytest.raises(AssayError, match=said):
        spec(rules=[given])
