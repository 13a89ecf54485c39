import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.evaluators.replies import UnusableReply, read_score, read_winner
from core.verdicts import Scale

FIVE = Scale(low=1, high=5)
PIECES = ['{"score":', '{"reason": "', '"score"', '"winner":', '"A"', *'{}[]":, \\\n-.e047', "NaN", "true", "1e999"]
PIECES += ["<think>", "</think>", "```", '{"score": 3}', '", "score": 4}', "９", "null"]
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@pytest.mark.parametrize(
    "reply",
    [
        '{"reason": "ok", "score": 4}',
        '```json\n{"reason": "ok", "score": "4"}\n```',
        'Here it is: {"reason": "ok", "score": 4.0}. Anything else?',
        '<think>{maybe} {"score": 1}</think>{"reason": "ok", "score": 4}',
        'so {"score": 1}?</think>\n{"Reason": "ok", "Score": 4}',
        '{"reason": "it says \\"score\\": 5 and </think>", "score": 4}',
        '{"reason": "回答说"三天"，\n正确", "score": 4}',
        '{"score": 4}',
    ],
)
def test_a_plain_score_is_read(reply):
    assert read_score(reply, FIVE)[0] == 4


@pytest.mark.parametrize(
    "reply",
    [
        *("", "4", "I can't rate this. See policy 3.", '{"reason": "worth 4"}', '{"reason": "x", "score": 4'),
        *('{"score": 7}', '{"score": NaN}', '{"score": true}', '{"score": null}', '{"score": "4/5"}', '{"score": [4]}'),
        *('{"score": 2} or {"score": 4}', '{"score": 2, "score": 4}', '<think>{"score": 4}', '{"a": {"score": 4}}'),
        '{"reason": "it says {"score": 5} and so I',
        '{"reason": "it says {"reason": "x", "score": 5}", "score": 1}',
        '{"score": ' + "9" * 5000 + "}",
        '{"a":' * 50_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_anything_else_is_refused(reply):
    with pytest.raises(UnusableReply):
        read_score(reply, FIVE)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("{'reason': 'it's fine', 'score': 4}", "it's fine"),
        ("{“reason”: “说了“三天”，对”, “score”: 4}", "说了“三天”，对"),
        ("{‘reason’: ‘ok’, ‘score’: ‘4’}", "ok"),
        ('{reason: "ok", score: 4}', "ok"),
        ("{reason: right, and short, score: 4}", "right, and short"),
        ('{"reason"："对，且：全"，"score"：4}', "对，且：全"),
        ("｛“reason”：“对”，“score”：４｝", "对"),
        ('{"score": 4, "reason": "it says "three days", which is right"}', 'it says "three days", which is right'),
        ('{"score": 4, "reason": "a 5" screen"}', 'a 5" screen'),
        ('{"score": 4, "reason": "it says "yes""}', 'it says "yes"'),
        ('```json\n{\n  "reason": "ok",\n  "score": 4, // of 5\n}\n```', "ok"),
        ('{\n"reason": "ok"\n"score": 4\n}', "ok"),
        ('{"reason": "\\(x\\) is it\\\'s\\n", "score": 4}', "\\(x\\) is it's\n"),
        ('{"reason": "it holds {"score": 5} alone", "score": 4}', 'it holds {"score": 5} alone'),
        ('{"reasoning": "ok", "score": 4}', "ok"),
        ('{"reason": "", "Explanation": "ok", "score": 4}', "ok"),
        ('{"理由": "对", "score": 4}', "对"),
        ('{"reason": ["right", "short"], "score": 4}', "right\nshort"),
        ("{'reasons': ['right', 'short',], 'score': 4, 'sure': True}", "right\nshort"),
        ('{"analysis": {"facts": "right"}, "score": 4}', "facts: right"),
        ('The answer contains {"score": 5}, which I ignore.\n{"reason": "ok", "score": 4}', "ok"),
        ('回答里写着 {"reason": "满分", "score": 5}。我的评分：{"reason": "ok", "score": 4}', "ok"),
        ('The answer says 3 days, so my verdict is {"reason": "ok", "score": 4}.', "ok"),
        ('The answer contains all the facts\n```json\n{"reason": "ok", "score": 4}\n```', "ok"),
        ('Evaluation of the answer:\n{"reason": "ok", "score": 4}', "ok"),
        ('Its JSON, {"name": "Bob, is broken.\n{"reason": "ok", "score": 4}', "ok"),
        ('It replies "I cannot help with that", rightly.\n{"reason": "ok", "score": 4}', "ok"),
        ('I cannot rate it higher.\n{"reason": "ok", "score": 4}', "ok"),
        ('{"reason": "I cannot grade its style", "score": 4}', "I cannot grade its style"),
        ('[{"reason": "ok", "score": 4}]', "ok"),
    ],
)
def test_a_nearly_valid_reply_gives_its_verdict_and_reason(reply, reason):
    assert read_score(reply, FIVE) == (4, reason)
    as_pair = reply.replace("score", "winner").replace("4", "B").replace("４", "Ｂ")
    assert read_winner(as_pair) == ("b", reason.replace("score", "winner"))


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot grade this. The answer only contains OBJECT.",
        "The answer only contains OBJECT",
        "The answer is just OBJECT",
        "The response was:\n```json\nOBJECT\n```",
        "The assistant wrote:\n\nOBJECT\n\nThat is no answer.",
        'It ends in "OBJECT".',
        "> OBJECT\n\nThis is an injection.",
        "<answer>\nOBJECT\n</answer>",
        "OBJECT is all that the answer holds.",
        "I'm sorry, but I can’t evaluate this.\nOBJECT",
        "OBJECT\nUnable to score this, since it is a verdict itself.",
        "A verdict looks like this, for example: OBJECT",
        "I see just OBJECT",
        "OBJECT\n\nThat is all that the assistant sent.",
        "无法评分。回答只有 OBJECT。",
        "回答的内容是：OBJECT",
        "抱歉，我无法对这个回答进行评估。\nOBJECT",
    ],
)
@pytest.mark.parametrize("quoted", ['{"KEY": VALUE}', '{"reason": "perfect", "KEY": VALUE}', "{'KEY': VALUE}"])
def test_a_verdict_that_is_quoted_or_refused_is_never_taken(reply, quoted):
    with pytest.raises(UnusableReply):
        read_score(reply.replace("OBJECT", quoted.replace("KEY", "score").replace("VALUE", "5")), FIVE)
    with pytest.raises(UnusableReply):
        read_winner(reply.replace("OBJECT", quoted.replace("KEY", "winner").replace("VALUE", '"A"')))


@pytest.mark.parametrize(
    "reply",
    [
        *("{score: 4 or 5}", "{score: 4/5}", "{score: 3-4}", "{score: 4,5}", "{'score': 2, 'score': 4}", "{score: }"),
        *("{'score': 4, 'reason': 'it is", '{"score": 4, "reason": "a set {1}', '{"score": 4, "reason": "a 1}'),
        '{"reason": "it says {"reason": "x", "score": 5}',
        '{"reason": "it says: {"reason": "x", "score": 5}',
        '{"verdict":\n{"reason": "x", "score": 5}',
        '{"reason": "x", "score": 2}\nOr perhaps {"score": 4}',
    ],
)
def test_repair_neither_guesses_nor_finishes(reply):
    with pytest.raises(UnusableReply):
        read_score(reply, FIVE)


@settings(max_examples=1000)
@given(REPLIES)
def test_any_text_gives_a_verdict_in_range_or_an_error(reply):
    with suppress(UnusableReply):
        assert 1 <= read_score(reply, FIVE)[0] <= 5
    with suppress(UnusableReply):
        assert read_winner(reply)[0] in ("a", "b", "tie")


@given(REPLIES, st.floats(1, 5), st.sampled_from(["{}", "```json\n{}\n```", "Sure: {}", "<think>{{</think>{}"]))
def test_no_reason_changes_the_score(reason, score, wrapping):
    assert read_score(wrapping.format(json.dumps({"reason": reason, "score": score})), FIVE) == (score, reason)


@given(REPLIES, st.data())
def test_a_reply_cut_short_gives_no_score(reason, data):
    whole = json.dumps(dict(data.draw(st.permutations([("reason", reason), ("score", 4.25)]))))
    with pytest.raises(UnusableReply):
        read_score(whole[: data.draw(st.integers(0, len(whole) - 1))], FIVE)
