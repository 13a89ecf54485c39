import pytest

from core.generation.duplicates import repeats
from core.generation.flags import invents_answer

GIVEN = "Is there a discount after 10 rides? The deposit is 30 euros. 骑满10次有折扣吗？押金为30元。"


@pytest.mark.parametrize(
    "reference",
    [
        "This information is not available.",
        "I'm sorry, but I don’t have that information. Please contact support.",
        "The handbook doesn't say whether there is a discount after 10 rides.",
        "That isn't specified, but you can ask customer service.",
        "The text gives no discount; however, the deposit is 30 euros.",
        "The assistant should say that it does not know, and invent no answer.",
        "Unknown.",
        "抱歉，资料中没有这方面的信息，建议联系客服。",
        "文档未提及骑满１０次是否有折扣。",
        "无法回答。",
        "目前查不到相关规定，不过您可以咨询人工客服。",
    ],
)
def test_a_reference_that_declines(reference):
    assert not invents_answer(reference, GIVEN)


@pytest.mark.parametrize(
    "reference",
    [
        "Yes, you get 15% off.",
        "The founder is Ada Byron.",
        "No, there is no discount.",
        "According to the handbook, discounts are not available.",
        "The deposit is 30 euros.",
        "The text doesn't say, but it is 15%.",
        "This is not specified. Riders usually get a free day.",
        "That isn't mentioned. However, students ride free.",
        "有，可以打八折。",
        "根据资料，没有折扣。",
        "不需要提供任何资料。",
        "资料中没有说明，但学生可以免费骑行。",
        "文档未提及，退款需要七天。",
        "没有相关信息，一般会送月卡。",
    ],
)
def test_a_reference_that_invents(reference):
    assert invents_answer(reference, GIVEN)


@pytest.mark.parametrize(
    ("before", "query", "repeated"),
    [
        ("How much is the deposit?", "how much is the deposit", True),
        ("How much is the deposit?", "How much is the deposit? And can I pay by card?", True),
        ("How much is the deposit?", "How much is the deposit, and can I pay by card?", True),
        ("How much is the deposit and when is it refunded?", "When is it refunded?", True),
        ("I lost my bike in the park. What do I pay?", "I lost my bike in the park.", True),
        ("押金是多少？", "请问押金是多少呢", True),
        ("押金是多少？", "押金是多少，可以刷卡吗？", True),
        ("押金是多少，什么时候退还？", "那什么时候退还？", True),
        ("How much is the deposit?", "How much is the deposit for students?", False),
        ("How much is the deposit?", "Why?", False),
        ("If I lose the bike, what do I pay?", "If I lose the bike, who do I call?", False),
        ("Can I ride from Leeds to York?", "And from York to Leeds?", False),
        ("What does 1 hour cost?", "What does 2 hours cost?", False),
        ("押金是多少？", "那学生的押金是多少？", False),
        ("年假有几天？", "没休完的可以留到明年吗？", False),
    ],
)
def test_a_turn_that_repeats_the_one_before(before, query, repeated):
    assert repeats(query, before) is repeated
