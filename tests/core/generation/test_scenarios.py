import json
from collections import Counter

import pytest

from core import agents, generation, knowledge, sets
from core.errors import AssayError
from tests.core.generation.writer import Writer, begin, generate, queries, written
from tests.core.knowledge.documents import markdown

pytestmark = pytest.mark.usefixtures("engine")


def once(*scenarios):
    """A writer whose first batch is these scenarios, and whose others are empty."""
    left = [list(scenarios)]
    return Writer(lambda cases, prompt: left.pop() if left else [])


@pytest.mark.parametrize(("language", "heading"), [("en", "What you know:"), ("zh", "你知道的信息：")])
def test_briefs_and_outcomes_cover_the_documents_and_the_agent(chat_server, language, heading):
    server = chat_server(Writer())
    profile = agents.Profile(tools=({"name": "unlock_bike"}, {"name": "refund_ride"}))
    agent = agents.create("Bot", agents.Connection(preset="openai-chat", url=server.url, model="m", profile=profile))
    handbook = knowledge.read("handbook.md", markdown(language).encode())
    ended = generate(server, [handbook], mode="scenarios", language=language, agent_version_id=agent.id)
    cases = written(ended.set_id)
    assert (ended.generated, ended.warnings) == (10, [])
    assert Counter(case.kind for case in cases) == {"routine": 4, "complex": 3, "refusal": 2, "handover": 1}
    assert Counter(case.check for case in cases) == {"verified": 7, "no_source": 3}
    assert [case.topic for case in cases[:2]] == ["unlock_bike", "refund_ride"]
    assert cases[0].case.query.splitlines()[::2] == ["You are Mia Chen.", heading]
    assert {(case.case.session_id, case.case.reference) for case in cases} == {(None, "The assistant extends R1042.")}
    assert sets.looks_like_scenarios(sets.by_reference("Bikes").id)


def test_another_name_or_order_number_makes_no_new_scenario(chat_server):
    def scenario(person, goal):
        return {"person": person, "goal": goal, "outcome": "Done."}

    writer = once(
        scenario("You are Mia Chen.", "You want to return order A1042 after 10 days."),
        scenario("You are Tom.", "You want to return order B2077 after 10 days."),
        scenario("You are Tom.", "You want to return order B2077 after 45 days."),
        scenario("你是王小明。", "你想取消订单 88213456。"),
        scenario("你是李涛。", "你想取消订单77001234。"),
        scenario("你是会员。", "你想取消订单 88213456。"),
    )
    ended = generate(chat_server(writer), mode="scenarios")
    assert (ended.generated, "Duplicates: 2." in str(ended.warnings[0])) == (4, True)
    again = once(scenario("You are Ana.", "You want to return order C3001 after 45 days."))
    assert generate(chat_server(again), mode="scenarios", set_id=ended.set_id).error.code == "nothing_generated"


def test_facts_in_any_shape_reach_the_brief_and_a_scenario_without_its_parts_is_dropped(chat_server):
    writer = once(
        {"goal": "You want a refund.", "facts": {"ride": "R1042", "paid": [2, 3]}, "outcome": ["Refunds.", "Says so."]},
        {"brief": "You lost a key.", "facts": "- It is red.\n- It is small.", "expected_outcome": "Helps."},
        {"person": "You are Tom.", "outcome": "Helps."},
        {"goal": "You want a bike.", "outcome": "<The assistant ...>"},
        {"goal": "You want to fly.", "outcome": "The assistant calls book_flight."},
    )
    ended = generate(chat_server(writer), mode="scenarios")
    assert [(each.case.query, each.case.reference) for each in written(ended.set_id)] == [
        ("You want a refund.\nWhat you know:\n- ride: R1042\n- paid: 2, 3", "Refunds.\nSays so."),
        ("You lost a key.\nWhat you know:\n- It is red.\n- It is small.", "Helps."),
    ]
    assert "reference: 2. Naming a tool that the agent lacks: 1." in str(ended.warnings[0])


def test_a_brief_that_tells_too_much_or_too_little_is_flagged_until_it_is_mended(chat_server):
    expected = [
        ("You want a refund. The assistant should refuse it.", "No refund.", ["given_away"]),
        (
            "You want your bike. It stays locked until the deposit is paid.",
            "It stays locked until the deposit is paid.",
            ["given_away"],
        ),
        ("你想退款，但客服会拒绝。", "不退款。", ["given_away"]),
        ("You want to cancel your order.", "The assistant cancels order A1042.", ["missing_fact"]),
        ("你想改邮箱。", "助手把邮箱改为ana@example.com。", ["missing_fact"]),
        ("You want the assistant to cancel order A1042.", "Cancels order a1042 and refunds $1200 in 2026.", []),
        ("If the assistant won't help, you ask for a person.", "It hands over.", []),
        ("你想取消订单A1042。如果客服不会处理，你就找人工。", "助手取消订单A1042，退款 1200 元。", []),
    ]
    writer = once(*({"goal": goal, "outcome": outcome} for goal, outcome, _flags in expected))
    ended = generate(chat_server(writer), mode="scenarios")
    cases = written(ended.set_id)
    assert [(each.case.query, each.case.reference, each.flags) for each in cases] == expected
    assert [str(warning)[-2] for warning in ended.warnings[-2:]] == ["3", "2"]
    generation.accept(ended.set_id, cases[0].case, query="You want a refund.")
    assert written(ended.set_id)[0].flags == []


def test_the_mix_is_followed_and_mixing_with_questions_is_pointed_out(chat_server):
    server = chat_server(Writer())
    with pytest.raises(AssayError) as refused:
        begin(server, mode="scenarios", mix={"refusal": 0})
    assert refused.value.code == "invalid_mix"
    set_id = generate(server).set_id
    ended = generate(server, mode="scenarios", set_id=set_id, count=3, mix={"refusal": 1})
    assert [each.kind for each in written(set_id)[10:]] == ["refusal"] * 3
    assert (ended.warnings, len(queries(set_id)), sets.get(set_id).scenarios) == ([generation.MIXED], 13, False)
    assert "{{" not in json.dumps(server.requests[-1]["messages"])
