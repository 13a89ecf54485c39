"""Numbers and choices as agents and references write them. Each row names what is right, and what must still fail."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.evaluators import choices, extraction

# The text, its number, and a number that a careless reading would find.
NOTATION = [
    (r"\boxed{\frac{3}{4}}", "0.75", "4"),
    (r"$\dfrac{1}{8}$", "0.125", "8"),
    (r"\(\frac34\)", "3/4", "34"),
    (r"-\tfrac{1}{2}", "-0.5", "0.5"),
    (r"\frac{-1}{2}", "-0.5", "2"),
    (r"\frac{1.5}{0.5}", "3", "0.5"),
    (r"2\frac{1}{2}", "2.5", "0.5"),
    ("2 1/2 cups", "2.5", "0.5"),
    ("2½ cups", "2.5", "2"),
    ("占4分之3", "0.75", "3"),
    (r"\frac{x+1}{4}", r"\dfrac{x + 1}{4}", "4"),
    (r"\frac{\sqrt{3}}{2}", "√3/2", "2"),
    (r"2\sqrt{3}", r"\sqrt{12}", "3"),
    (r"\sqrt{16}", "4", "16"),
    (r"4\pi", "4π", "4"),
    (r"\frac{\pi}{4}", "π/4", "4"),
    (r"\boxed{9\,500}", "9500", "500"),
    (r"9,\!500", "9500", "500"),
    (r"1{,}234{,}567", "1234567", "567"),
    (r"\boxed{\$1\,200.50}", "1200.5", "200.5"),
    (r"\text{\textbf{12}}\,\mathrm{cm}^{3}", "12", "3"),
    (r"90^\circ", "90", "0"),
    (r"12.5\%", "12.5", "5"),
    ("So:\n\\[\n18\n\\]", "18", "0"),
    ("3 + 15 gives\n\\[18\\]", "18", "15"),
    (r"5 = x_1", "5", "1"),
    (r"You owe -\$5", "-5", "5"),
    (r"\$-5", "-5", "5"),
    ("It is –3 degrees", "-3", "3"),
    ("It is −3 °C", "-3", "3"),
    ("It is negative 3", "-3", "3"),
    ("气温是零下3度", "-3", "3"),
    ("结果为－３", "-3", "3"),
    ("结果是——3", "3", "-3"),
    ("the total—3 apples", "3", "-3"),
    ("5 minus 3", "3", "-3"),
    ("pages 3–5", "5", "-5"),
    ("需要3天-5天", "5", "-5"),
    ("- 5 apples", "5", "-5"),
    ("About 3.2 × 10^5", "320000", "5"),
    (r"3.2 \times 10^{-3}", "0.0032", "-3"),
    ("3.2x10⁵ m", "3.2e5", "10"),
    ("3.2*10**5", "320000", "5"),
    ("6 × 10<sup>3</sup>", "6000", "3"),
    ("2^{10}", "1024", "10"),
    ("25 m^2", "25", "2"),
    ("9.8 m/s^2", "9.8", "2"),
    ("3 m·s⁻¹", "3", "-1"),
    ("面积是25m2", "25", "2"),
    ("25 米^2", "25", "2"),
    ("12 kg of CO2", "12", "2"),
    ("30 yuan [1].", "30", "1"),
    ("30 [1][2]", "30", "2"),
    ("30 yuan [1, 2]", "30", "2"),
    ("30 yuan[^3]\n\n[^3]: Fees of 2024", "30", "2024"),
    ("30 yuan [[2]](https://example.com/p/7)", "30", "7"),
    ("30 yuan [doc2]", "30", "2"),
    ("30 yuan (Source: page 4)", "30", "4"),
    ("30 yuan【4:0†fees.pdf】", "30", "0"),
    ("30 yuan.¹", "30", "1"),
    (r"30 yuan \[1\]", "30", "1"),
    ("30 yuan [1].\n[1] Fees, 2024", "30", "2024"),
    ("30 yuan.\n\n**Sources:**\n1. Fees, 2024\n2. Terms", "30", "2"),
    ("退款需要 7 天【1】", "7", "1"),
    ("The fee is 5 (Smith et al., 2020).", "5", "2020"),
    ("It opened later (March, 2020).", "2020", "3"),
    ("需要7天［２］", "7", "2"),
    ("需要7天[citation:3]", "7", "3"),
    ("需要7天 ##0$$", "7", "0"),
    ("需要7天[ID:2]", "7", "2"),
    ("需要7天<sup>[1]</sup>", "7", "1"),
    ("需要7天（来源：手册第3页）", "7", "3"),
    ("需要7天。来源：[1]", "7", "1"),
    ("需要7天。\n参考资料：\n[1] 2024 年手册", "7", "2024"),
    ("[42]", "42", "0"),
    ("6乘7，结果是【42】", "42", "7"),
    ("共 1.5 万元", "15000", "1.5亿"),
    ("共 1.5 万元", "1.5", "1500"),
    ("3亿5000万", "3.5亿", "5000"),
    ("1万2千", "12000", "2"),
    ("1万5", "15000", "5"),
    ("1万零500元", "10500", "500"),
    ("2千5百万", "25000000", "500"),
    ("3千万", "3000万", "3万"),
    ("1.2万亿", "12000亿", "12000"),
    ("5千克", "5", "5000"),
    ("1.2 million users", "1,200,000", "1.2 billion"),
    ("-$3 Billion", "-3000000000", "3000000000"),
    ("$15k", "15000", "1500"),
    ("15 km", "15", "15000"),
    ("15MB", "15", "15000000"),
    ("1 234 567", "1234567", "567"),
    ("9\u202f500 €", "9500", "500"),
    ("100 200 300", "300", "100200300"),
    ("1.234,56 €", "1234.56", "56"),
    ("1,00,000", "100000", "0"),
    ("1'234", "1234", "234"),
    ("共12，000元", "12000", "0"),
    ("**1,234**", "1234", "234"),
    ("3 / 4", "0.75", "4"),
    ("£2.5m", "2500000", "2500"),
    ("12 ft2", "12", "2"),
    ("30 yuan [Doc 3, p. 12]", "30", "12"),
    ("30 元[注1]", "30", "1"),
    ("12, using π", "12", "π"),
    ("on 2024/3/5", "5", "0.6"),
]
MARKED = [
    ("\\boxed{18}\n\nCheck: 18 / 9 = 2.", "18", "2"),
    (r"First \boxed{16}, but really \boxed{18}, in 2 steps", "18", "16"),
    (r"\boxed{x = 18} after 2 steps", "18", "2"),
    (r"\boxed{18 \text{ eggs in 2 days}}", "18", "2"),
    (r"The answer is 16. No: \boxed{18}", "18", "16"),
    ("\\boxed{16}\nThat was a slip. The answer is 18, not 16.", "18", "16"),
    ("9 * 2\n#### 18\nDone in 2 steps", "18", "2"),
    ("#### 1. Eggs\n9 eggs\n#### 2. Money\nShe makes 18", "18", "2"),
    ("#### 1.计算\n共 18 元", "18", "1"),
    ("#### Step 2\nShe makes 18", "18", "2"),
    ("The answer is **18** dollars (for 2 days).", "18", "2"),
    ("The final answer is: $18$. It took 2 steps.", "18", "2"),
    ("**Answer:** about $18 for 2 days", "18", "2"),
    ("### Final Answer\n18 eggs in 2 days", "18", "2"),
    ("The answer to question 3 is 18, from 2 sums", "18", "3"),
    ("The answer is 9 × 2 = 18 for 7 days.", "18", "9"),
    ("The answer is 18 because 18 / 9 = 2.", "18", "2"),
    ("The answer is 18 - 2 more than before.", "18", "2"),
    ("The answer is 0.75 or 3/4.", "0.75", "4"),
    ("The answer is 0.5 or 50%.", "0.5", "5"),
    ("The answer is not 16 but 18.", "18", "16"),
    ("The answer is 18. If the answer is 16, 2 are lost.", "18", "16"),
    ("The answer is found by adding 3 and 15. That gives 18.", "18", "15"),
    ("Answer: She has 16 eggs.\nShe buys 2, and has 18.", "18", "16"),
    ("Answer:\n1. Take 9.\n2. Double it to 18.", "18", "1"),
    ("9 eggs.\nAnswer: She makes $18 (2 each).\nCheck: 18 / 9 = 2", "18", "2"),
    ("答案是18元，用了2步。", "18", "2"),
    ("答案：１８（共２天）", "18", "2"),
    ("【答案】18\n【解析】9×2，共2步", "18", "2"),
    ("答案是16。等等，算错了，正确答案应该是18，差了2。", "18", "16"),
    ("答案为1.8万元[1]，分2期", "18000", "2"),
    ("答案是18，常见的错误答案是16。", "18", "16"),
    ("答案不是16，而是18。", "18", "16"),
    ("9×2=18\n答：3天共赚18元。\n验算：18÷9=2", "18", "3"),
    ("答案是3-5天", "3-5天", "3"),
    ("答案是2024年3月5日", "2024年3月5日", "2024"),
    ("Answer - 18 in 2 days", "18", "2"),
    ("#### 18 (for 2 days)", "18", "2"),
    (r"\boxed{3, 4}", "3, 4", "3"),
    ("No marker here: 4, then 6", "6", "4"),
]
CHOICES = [
    ("Answer: A\nOn a second look that was a slip.\nAnswer: B", "B"),
    ("Answer: A, C\nWait, I misread.\nAnswer: B, D", "BD"),
    ("Final answer: A. Hmm, no: the answer is B.", "B"),
    ("Answer: A. Wait, no, B.", "B"),
    ("The answer is A. Actually, it's C.", "C"),
    ("The answer is A. Sorry, C is correct.", "C"),
    ("A is correct. Wait, I misread. B is correct.", "B"),
    ("I pick A. On reflection I'd go with D.", "D"),
    ("答案是A。等等，我算错了，答案是C。", "C"),
    ("答案是A，不对，应该是C。", "C"),
    ("初步选A。再看一遍，故选D。", "D"),
    ("答案：AB\n更正：答案：ＢＣ", "BC"),
    (r"At first \boxed{C}, but after checking, \boxed{E}", "E"),
    (r"$\boxed{\textbf{(D)}}$", "D"),
    (r"\boxed{A} and \boxed{C}", "AC"),
    ("The answer is $B$ [1].", "B"),
    ("Let me think.\nANSWER: b", "B"),
    ("Hard one. The answer is (c) because of the heat.", "C"),
    ("Well.\nAnswer: a, c", "AC"),
    ("Well.\nAnswer: bd", "BD"),
    ("想了想，答案：d", "D"),
    ("b) Paris", "B"),
    ("a, c", "AC"),
    ("The answer is a matter of taste.", ""),
    ("The answer is e.g. unknown", ""),
    ("A. Too cold, so no.\nB. Warm enough, so yes.\nC. Too dry, so no.\nSo it's B.", "B"),
    ("A. Cold.\nB. Warm.\nC. Dry.\nTherefore, option C.", "C"),
    ("A. Cold.\nB. Warm.\nC. Dry.\nThat leaves B.", "B"),
    ("A. Cold.\nB. Warm.\nC. Dry.\n\n**B**", "B"),
    ("A. Cold.\nB. Warm.\nB is the best answer.", "B"),
    ("A) Cold - incorrect\nB) Warm - correct\nC) Dry - not correct", "B"),
    ("A. 太冷。\nB. 合适。\nC. 太干。\n所以是B。", "B"),
    ("A. 太冷，错误。\nB. 合适，正确。\nC. 太干，不正确。", "B"),
    ("A项正确，B项错误，C项正确。", "AC"),
    ("A正确，B错误，C正确。本题选错误的，故选B。", "B"),
    ("Answer: B\nA. Too cold.\nC. Too dry.", "B"),
    ("Answer: B. Statement A is correct but beside the point.", "B"),
    ("Answer: B. Many students choose A.", "B"),
    ("Answer: B. If the answer is A, it would freeze.", "B"),
    ("Answer: B. Answer C describes a desert.", "B"),
    ("Answer: B, C is too dry.", "B"),
    ("答案是B。如果选A，就太冷了；很多人误选C。", "B"),
    ("答案是B。A不对，因为它说的是C。", "B"),
    ("Answer: B. Or the answer is C.", "BC"),
    ("答案是B，或者答案是C。", "BC"),
    ("I thought the answer is A, but it's actually C.", "C"),
    ("The answer is A... no wait, C", "C"),
    ("答案应该是A，但仔细想想是C", "C"),
    ("A: cold\nB: warm\nOverall, B fits best.", "B"),
    ("A. cold\nB. warm\nSo the best one is B.", "B"),
    ("A. 冷\nB. 暖\n因此最合适的是B。", "B"),
    ("Answer: B. So the trap is A.", "B"),
    ("Answers:\nA\nC", "AC"),
    ("Either A or C.", "AC"),
    ("So it's A or C.", "AC"),
    ("A. Cold.\nB. Warm.", "AB"),
]


@pytest.fixture
def verdicts(spec, scores, subject):
    return lambda op, *pairs: [s.passed for s in scores(spec(rules=[{"op": op}]), [subject(*pair) for pair in pairs])]


@pytest.mark.parametrize(
    ("op", "rows"), [("last_number", NOTATION), ("final_number", NOTATION), ("final_number", MARKED)]
)
def test_a_number_is_read_alike_in_outputs_and_references(verdicts, op, rows):
    misread = [
        (text, str(getattr(extraction, op)(text)))
        for text, right, wrong in rows
        if verdicts(op, (text, right), (right, text), (text, wrong), (wrong, text)) != [True, True, False, False]
    ]
    assert misread == []


@pytest.mark.parametrize(
    "output",
    ["The answer is 3 or 4.", "答案是3个或4个", r"\boxed{3 \text{ or } 4}", "The answer is 3% or 4%", "No idea [3]."],
)
def test_a_guess_or_a_citation_is_no_number(verdicts, output):
    assert verdicts("final_number", (output, "3"), (output, "4")) == [False, False]


def test_a_choice_is_read_alike_in_outputs_and_references(verdicts):
    assert [(text, found) for text, right in CHOICES if (found := choices.choices(text)) != set(right)] == []
    pairs = [pair for text, right in CHOICES if right for pair in ((text, right), (right, text), (text, "J"))]
    assert verdicts("choice", *pairs) == [True, True, False] * (len(pairs) // 3)


@pytest.mark.parametrize(
    ("output", "reference", "reason"),
    [
        ("共 1.5 万元", "1.5", "✓ Final number: Read 1.5 万 (15000); expected 1.5."),
        ("3.2 × 10^5 [1]", "1", "✗ Final number: Read 320000; expected 1."),
        ("The answer is 3 or 4", "3", "✗ Final number: Read 3 or 4; expected 3."),
    ],
)
def test_the_reason_says_what_was_read(spec, scores, subject, output, reference, reason):
    assert str(scores(spec(rules=[{"op": "final_number"}]), [subject(output, reference)])[0].reason) == reason


def test_the_known_misreadings_are_mended(data, verdicts):
    rows = [json.loads(line) for line in (data.parent / "faults/files/answers.jsonl").read_text().splitlines()]
    assert [row for row in rows if verdicts(row["op"], (row["output"], row["reference"])) != [row["passes"]]] == []


PIECES = [*"0159-./,^{}()[] \n万千√πeAb", r"\frac", r"\sqrt", r"\boxed{", "答案是", "####", "10^999", " or ", "分之"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_equals_itself_or_has_no_number(text):
    for number in filter(None, (extraction.last_number(text), extraction.final_number(text))):
        assert number.matches(number) and str(number)
    assert choices.choices(text) <= set("ABCDEFGHIJ")
