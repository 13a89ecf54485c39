import asyncio
import json
import threading
from collections import Counter

import pytest
from aiohttp import web

from core import agents, generation, knowledge, notices, sets
from core.errors import AssayError
from tests.core.generation.writer import Writer, begin, generate, is_planning, queries, written
from tests.core.knowledge.documents import handbook
from tests.support.servers import last_message
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")


def warnings(ended):
    return " ".join(map(str, ended.warnings))


def existing(*cases):
    set_id = sets.create("Old")
    sets.add_cases(set_id, [sets.NewCase(query, "Yes") for query in cases])
    return set_id


def test_two_hundred_cases_cover_a_long_document_to_its_end(chat_server):
    text = "".join(
        f"# Rule {number}\n\nThe limit of rule {number} is fixed. {'More. ' * 150}\n\n" for number in range(900)
    )
    server = chat_server(Writer(), delay=0.05)
    ended = generate(server, [knowledge.read("long.md", text.encode())], count=200)
    cases = written(ended.set_id)
    assert (ended.status, ended.generated, ended.warnings) == ("completed", 200, [])
    assert Counter(case.kind for case in cases) == {"fact": 100, "application": 40, "reasoning": 40, "unanswerable": 20}
    assert sum(case.case.session_id is not None for case in cases) == 40
    assert Counter(case.check for case in cases) == {"verified": 180, "no_source": 20}
    rules = {int(case.passage.split()[1]) for case in cases if case.check == "verified"}
    assert (len(rules), max(rules), {rule // 45 for rule in rules}) == (160, 899, set(range(20)))
    assert 1 < server.most_in_flight <= 5
    assert max(len(last_message(body)) for body in server.requests) < 8000
    assert generation.unreviewed(sets.by_reference("Bikes").id) == 200
    assert notices.recent()[0].query == {"review": ended.set_id}


def test_an_agent_and_a_knowledge_base_together(chat_server):
    profile = {
        "prompt": "You help riders {{query}}.",
        "tools": [{"name": "find_ride"}, {"name": "refund_ride"}],
        "skills": [{"name": "Route planning"}],
        "sub_agents": [{"name": "Claims"}],
    }
    server = chat_server(Writer())
    connection = agents.read_connection({"preset": "openai-chat", "url": server.url, "model": "m", "profile": profile})
    context = {
        "agent_version_id": agents.create("Bot", connection).id,
        "knowledge_ids": [knowledge.create("Handbook", [handbook()])],
    }
    ended = generate(server, count=20, examples="yo wheres my bike\tNo idea", **context)
    cases = written(ended.set_id)
    assert sorted(case.case.reference for case in cases if case.case.reference.startswith("[Process]")) == [
        "[Process] Call find_ride: the ride_id → Tell the rider",
        "[Process] Call refund_ride: the ride_id → Tell the rider",
    ]
    covered = generation.coverage(ended.set_id)
    assert set(covered.topics) == {
        "deposit",
        "refund",
        "battery",
        "find_ride",
        "refund_ride",
        "Route planning",
        "Claims",
    }
    assert all(covered.topics.values())
    assert covered.documents == {"handbook.en.md": 16}
    assert all(case.topic in case.passage.lower() for case in cases if case.passage)
    assert all(text in last_message(server.requests[-1]) for text in ("riders {{query}}.", "yo wheres my bike"))


def test_failed_planning_and_retrieval_are_said_and_passed(chat_server, serve):
    replies = iter([{"records": []}])

    async def dify(request):
        return web.json_response(next(replies, {"message": "index lost"}))

    writer = Writer()
    server = chat_server(lambda body: "I'd rather not." if is_planning(body) else writer(body))
    ended = generate(server, knowledge_ids=[knowledge.connect("Theirs", "dify", serve(dify), "d", "key")])
    assert (ended.status, ended.generated) == ("completed", 10)
    assert all(text in warnings(ended) for text in ("Planning failed", "Searching “Theirs” failed", "index lost"))


def test_too_many_are_trimmed(chat_server):
    def more(cases, prompt):
        return cases + [case | {"query": f"{case['query']} And {n}?"} for case in cases for n in (1, 2)]

    ended = generate(chat_server(Writer(more)), count=5, conversations=0)
    assert len(queries(ended.set_id)) == 5
    assert not any("And" in query for query in queries(ended.set_id))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda cases: [cases[0] | {"query": " "}, *cases[1:]],
        lambda cases: [cases[0] | {"reference": None, "checklist": []}, *cases[1:]],
        lambda cases: [cases[0] | {"query": "is it  OLD"}, *cases[1:]],
        lambda cases: [cases[0] | {"steps": [{"tool": "teleport"}]}, *cases[1:]],
        lambda cases: "<think>{</think>```json\n" + json.dumps(cases)[:-20],
        lambda cases: "Sorry.",
        lambda cases: web.json_response({"error": "too long"}, status=400),
    ],
    ids=["no query", "no reference", "duplicate", "unknown tool", "cut off", "prose", "refused"],
)
def test_what_is_dropped_is_topped_up(chat_server, spoil):
    server = chat_server(Writer(lambda cases, prompt: spoil(cases) if len(server.requests) <= 3 else cases))
    ended = generate(server, set_id=existing("Is it old?"), conversations=0, concurrency=1)
    assert (ended.status, ended.generated) == ("completed", 10)
    assert len(server.requests) > 6
    assert len(set(queries(ended.set_id))) == 11
    assert all(case.case.query.startswith("What about") and case.case.reference for case in written(ended.set_id))


def test_topping_up_is_bounded_and_the_shortfall_reported(chat_server):
    same = [{"query": f"Is {name} open?", "reference": "Yes"} for name in ("Leeds", "York", "Hull")]
    server = chat_server(Writer(lambda cases, prompt: same))
    ended = generate(server, count=5)
    assert (ended.status, ended.generated) == ("completed", 3)
    assert "Only 3 of 5" in warnings(ended)
    assert "only 0 of 3 cases, which is under 30%" in warnings(ended)
    assert len(server.requests) <= 1 + 4 * 4


def test_the_demanding_share_is_counted_and_topped_up(chat_server):
    def lazy(cases, prompt):
        return [case | {"kind": "fact"} for case in cases] if len(server.requests) <= 6 else cases

    server = chat_server(Writer(lazy))
    ended = generate(server, concurrency=1)
    assert generation.coverage(ended.set_id).kinds == {"fact": 5, "application": 2, "reasoning": 2, "unanswerable": 1}
    assert ended.warnings == []


def test_a_section_named_in_place_of_an_answer_is_no_reference(chat_server):
    cited = [{"query": "How old?", "reference": "Rules › Age"}]
    document = knowledge.read("a.md", b"# Rules\n## Age\nSixteen.")
    ended = generate(chat_server(Writer(lambda cases, prompt: cited)), [document], count=1)
    assert "Without a query or reference: 4" in str(ended.error)


def test_an_invented_quotation_is_flagged(chat_server):
    def invent(cases, prompt):
        return (
            [case | {"quotation": "Rides are always free."} for case in cases] if "Write reasoning" in prompt else cases
        )

    ended = generate(chat_server(Writer(invent)), [handbook()])
    assert [case.kind for case in generation.to_review(ended.set_id, "flagged")] == ["reasoning"] * 2
    assert "isn't in the source: 2" in warnings(ended)


def test_an_invented_answer_and_a_repeated_turn_are_flagged_until_they_are_mended(chat_server):
    def spoil(cases, prompt):
        if "Write unanswerable" in prompt:
            return [case | {"reference": "The founder is Ada Byron."} for case in cases]
        return [case | {"turns": case["turns"][:1] * 2} if "turns" in case else case for case in cases]

    ended = generate(chat_server(Writer(spoil)), [handbook()])
    flagged = {tuple(case.flags): case for case in generation.to_review(ended.set_id, "flagged")}
    assert (set(flagged), flagged["repeated",].case.turn) == ({("invented",), ("repeated",)}, 2)
    assert "seems to give an answer: 1" in warnings(ended) and "repeat the turn before: 1" in warnings(ended)
    generation.accept(ended.set_id, flagged["invented",].case, reference="The handbook doesn't say.")
    assert [case.flags for case in written(ended.set_id) if case.flags] == [["repeated"]]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda: web.json_response({"error": "no"}, status=401), "key was refused"),
        (lambda: web.json_response({"error": "context too long"}, status=400), "context too long"),
        (lambda: "Sorry.", "no usable case"),
    ],
)
def test_on_failure_a_new_set_goes_and_the_request_is_kept(chat_server, reply, reason):
    ended = generate(chat_server(lambda body: reply()), [handbook()])
    assert (ended.status, sets.listed()) == ("failed", [])
    [notice] = notices.recent()
    assert reason in str(notice.message)
    assert generation.get(notice.query["again"]).request.name == "Bikes"
    assert generation.documents_of(ended.id) == [handbook()]


@pytest.mark.parametrize("ending", ["paused", "cancelled", "completed"])
@pytest.mark.parametrize("new", [False, True])
def test_edits_made_meanwhile_stay(chat_server, ending, new):
    go, writer = threading.Event(), Writer()

    async def reply(body):
        if len(server.requests) > 3:
            await asyncio.to_thread(go.wait, 60)
            if ending == "paused":
                return web.json_response({"error": "insufficient_quota"}, status=429)
        return writer(body)

    server = chat_server(reply)
    started = generation.get(begin(server, concurrency=1, set_id=None if new else existing("Old?")))
    until(lambda: len(server.requests) > 3 and sets.get(started.set_id).status.progress > 0.15)
    assert str(sets.get(started.set_id).status.detail) == "Writing cases"
    with pytest.raises(AssayError, match="still being filled"):
        begin(server, set_id=started.set_id)
    sets.add_cases(started.set_id, [sets.NewCase("What about point 2?")])
    before, cases = sets.get(started.set_id), queries(started.set_id)
    generation.cancel(started.id) if ending == "cancelled" else go.set()
    assert generation.wait(started.id).status == ending
    go.set()
    after = sets.get(started.set_id)
    assert after.status.state == ("paused" if ending == "paused" else "ready")
    if ending == "completed":
        assert queries(after.id)[: len(cases)] == cases
        assert len(set(queries(after.id))) == len(cases) + 10
    else:
        assert (after.revision, after.columns, after.latest_version) == (before.revision, (), 0)


@pytest.mark.parametrize(
    "stop", [lambda started: generation.cancel(started.id), lambda started: sets.delete(started.set_id)]
)
def test_cancelling_doesnt_wait_for_the_model_and_a_new_set_goes(chat_server, stop):
    server = chat_server(Writer(), delay=600)
    started = generation.get(begin(server))
    until(lambda: server.requests)
    stop(started)
    assert (generation.wait(started.id).status, sets.listed()) == ("cancelled", [])


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"scenario": " "}, "scenario_required"),
        ({"count": 0}, "invalid_count"),
        ({"count": 201}, "limit_exceeded"),
        ({"mix": {"fact": 80, "reasoning": 20}}, "invalid_mix"),
        ({"conversations": 101}, "invalid_share"),
        ({"name": ""}, "name_required"),
        ({"knowledge_ids": [9]}, "not_found"),
    ],
)
def test_bad_input_costs_nothing(chat_server, fields, code):
    server = chat_server(Writer())
    with pytest.raises(AssayError) as refused:
        begin(server, **fields)
    assert (refused.value.code, sets.listed(), server.requests) == (code, [], [])
