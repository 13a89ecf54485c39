import json

import pytest
import yaml
from aiohttp import web
from sqlmodel import select

from core import annotation, caller, llm, tasks
from core.caller import Caller, Role
from core.errors import AssayError
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import read_task_file
from tests.support.scenarios import CANCELLED, Shop, briefs, is_check, play, tagged, user
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, judge, run_task, write_task


@pytest.fixture
def shop(serve):
    return Shop(serve)


@pytest.fixture
def player(chat_server):
    return chat_server(play)


@pytest.fixture
def run(tmp_path, shop, player):
    def run(cases, playing=None, **keys):
        defaults = {"variants": [shop.agent()], "evaluators": [CANCELLED], "user": user(player, **playing or {})}
        return run_task(tmp_path, cases, **defaults | keys)

    return run


def verdicts(task):
    with reading() as session:
        return session.exec(select(VerdictRow).where(VerdictRow.task_id == task.id).order_by(VerdictRow.place)).all()


def said(row):
    return [(turn.query, turn.output) for turn in tasks.transcript_of(row)]


@pytest.mark.both_databases
def test_a_scenario_is_one_result_and_its_last_message_gets_an_answer(run, rows, counts, player):
    task = run(briefs(1))
    [row], [verdict] = rows(task), verdicts(task)
    assert said(row) == [("cancel", "Shall I cancel order 7?"), ("yes", "It is cancelled.")]
    assert (row.output, row.tokens, row.detail["state"]) == ("It is cancelled.", 40, {"order": "cancelled"})
    assert (verdict.ended, verdict.turns, counts(task)) == ("done", 2, (1, 0, 0, 0))
    used = tasks.spending(task.id)
    assert [(each.calls, each.tokens) for each in (used.agents, used.user)] == [(2, 40), (2, 30)]
    assert (len(player.requests), used.judges.calls, task.tokens_used) == (2, 0, 70)


def test_the_user_sees_the_brief_the_persona_and_the_agents_words_alone(run, player):
    cases = [briefs(1, "cancel | yes | bye")[0] | {"Mood": "curt", "secret": "hidden"}]
    run(cases, {"persona": "Be {{mood}}.", "check": True}, evaluators=[{"rules": [{"op": "equals"}]}])
    assert [is_check(body) for body in player.requests] == [False, False, False, True]
    assert {(tagged(body, "brief"), tagged(body, "manner")) for body in player.requests} == {
        (cases[0]["query"], "Be curt.")
    }
    assert "It is cancelled." in tagged(player.requests[2], "conversation")
    sent = json.dumps(player.requests)
    assert [word for word in ("ends cancelled", "cancel_order", "refund", "hidden") if word in sent] == []


def test_the_user_is_told_last_whose_move_it_is(run, player):
    run(briefs(1, "cancel | yes | bye"))
    instructions = [last_message(body).rpartition("</conversation")[2] for body in player.requests]
    assert ["you write first" in each for each in instructions] == [True, False, False]
    assert ["Answer the assistant's last message" in each for each in instructions] == [False, True, True]


def test_a_chinese_brief_is_played_from_the_chinese_prompt(run, player):
    run(
        [{"query": "王女士想取消订单 A1024：cancel"}, {"query": "Ms 王 wants to cancel her order: cancel"}],
        concurrency=1,
    )
    assert ["你在扮演" in last_message(body) for body in player.requests] == [True, False]


def test_each_case_is_a_scenario_even_if_it_shares_a_session(run, counts):
    task = run([case | {"session_id": "s"} for case in briefs(3)])
    assert (task.conversations, counts(task)) == (3, (3, 0, 0, 0))


@pytest.mark.parametrize(("limit", "ended"), [(2, "max_turns"), (3, "done")])
def test_the_turn_limit_counts_the_agents_answers(run, player, limit, ended):
    [verdict] = verdicts(run(briefs(1, "cancel | yes | bye"), {"max_turns": limit}))
    assert (verdict.ended, verdict.turns, verdict.machine, len(player.requests)) == (ended, limit, "pass", limit)


@pytest.mark.parametrize(
    ("second", "queries"),
    [
        ('{"message": "", "done": true}', []),
        ('{"message": null, "done": true}', []),
        ('Here: ```json\n{"Message": "yes", "Done": "True",}\n```', ["yes"]),
        ('<think>{"message": "no"}</think>{"message": 1024, "done": true}', ["1024"]),
    ],
)
def test_the_users_last_reply_as_models_write_it(run, rows, player, second, queries):
    replies = iter(['{"message": "cancel"}', second])
    player.reply = lambda body: next(replies)
    [row] = rows(run(briefs(1)))
    assert ([query for query, _ in said(row)], row.detail["ended"]) == (["cancel", *queries], "done")


@pytest.mark.parametrize(
    "reply",
    [
        "yes",
        '{"message": " ", "done": false}',
        '{"message": "yes", "done": "maybe"}',
        '{"message": "yes", "done": false} {"message": "bye", "done": true}',
        '{"message": "yes, and',
    ],
)
def test_an_unusable_reply_is_tried_once_more_and_leaves_it_unscored(run, rows, counts, shop, player, reply):
    player.reply = lambda body: reply if tagged(body, "conversation") else play(body)
    task = run(briefs(1))
    [row], [verdict] = rows(task), verdicts(task)
    assert (row.error_kind, verdict.ended, verdict.fault) == ("user_error",) * 3
    assert (counts(task), len(player.requests), len(said(row)), shop.threads) == ((0, 0, 0, 1), 3, 1, {})

    player.reply = play
    tasks.retry_errors(task.id)
    assert counts(tasks.wait(task.id)) == (1, 0, 0, 0)
    assert tasks.spending(task.id).agents.calls == shop.count("ask") == 3


def test_a_user_that_leaves_before_it_has_spoken_is_no_failure_of_the_agent(run, counts, player):
    player.reply = lambda body: '{"message": "", "done": true}'
    assert counts(run(briefs(1))) == (0, 0, 0, 1)


def test_a_users_model_that_refuses_one_brief_leaves_it_unscored_and_a_wrong_key_pauses(run, counts, player):
    player.reply = lambda body: web.Response(status=400) if "Person 0" in last_message(body) else play(body)
    assert counts(run(briefs(3))) == (2, 0, 0, 1)
    player.key = "right"
    task = run(briefs(3))
    assert (task.status, counts(task)) == ("paused", (0, 0, 0, 0))
    assert str(task.reason).startswith("Simulated user")


def test_an_agents_error_ends_it_as_a_failure_with_the_transcript_so_far(run, rows, counts, shop, player):
    shop.broken.add("yes")
    task = run(briefs(1, "cancel | yes | bye"), {"check": True})
    [row] = rows(task)
    assert (said(row)[-1], row.detail["ended"], counts(task)) == (("yes", None), "agent_error", (0, 1, 1, 0))
    assert (len(player.requests), shop.threads) == (2, {})


@pytest.mark.both_databases
def test_the_check_flags_a_failure_which_stays_one_until_it_is_run_again(run, counts, player):
    cases = [*briefs(1), {"query": "Bo: cancel | bye"}, {"query": "Cy: cancel | no"}]
    task = run(cases, {"check": True})
    assert [verdict.user_check for verdict in verdicts(task)] == [None, "flagged", "clear"]
    found = verdicts(task)[1].user_check_detail
    assert (found["mistake"], found["turn"], found["quote"]) == ("left_early", 2, "bye")
    assert (counts(task), tasks.flagged(task.id), bool(tasks.preview_retry(task.id))) == ((1, 2, 0, 0), 1, False)

    player.reply = lambda body: play(body).replace("bye", "yes")
    tasks.rerun_flagged(task.id)
    assert (counts(tasks.wait(task.id)), tasks.flagged(task.id)) == ((2, 1, 0, 0), 0)
    with pytest.raises(AssayError, match="no flagged"):
        tasks.rerun_flagged(task.id)


def test_a_flagged_conversation_that_a_person_has_judged_is_not_run_again(run):
    task = run(briefs(1, "cancel | bye"), {"check": True})
    with caller.acting_as(Caller("Ann", Role.ANNOTATOR, "en")):
        annotation.annotate(task.id, [verdicts(task)[0].result_id], {"verdict": "fail"})
    assert tasks.flagged(task.id) == 0


@pytest.mark.parametrize("quote", ["", "Shall I cancel order 7?", "never said"])
def test_a_finding_that_quotes_no_turn_of_the_user_flags_nothing_and_can_be_retried(run, counts, player, quote):
    finding = json.dumps({"reason": "r", "mistake": "invented", "turn": 1, "quote": quote})
    player.reply = lambda body: finding if is_check(body) else play(body)
    task = run(briefs(1, "cancel | bye"), {"check": True})
    assert (verdicts(task)[0].user_check, counts(task), tasks.preview_retry(task.id).checks) == (
        "error",
        (0, 1, 0, 0),
        1,
    )
    player.reply = play
    tasks.retry_errors(task.id)
    tasks.wait(task.id)
    assert (tasks.flagged(task.id), len(player.requests)) == (1, 5)


def test_a_user_whom_the_turn_limit_cut_off_is_not_flagged_for_leaving_early(run):
    task = run([{"query": "Ann: cancel | bye | yes"}, {"query": "Bo: cancel | bye"}], {"check": True, "max_turns": 2})
    cut_off, left = verdicts(task)
    assert [(each.ended, each.user_check) for each in (cut_off, left)] == [("max_turns", "error"), ("done", "flagged")]
    assert "turn limit" in json.dumps(cut_off.user_check_detail["error"])


def test_a_rescoring_plays_nothing_again_and_checks_only_what_newly_fails(run, counts, player, shop):
    strict = run(briefs(1), evaluators=[{"rules": [{"op": "equals", "value": "never"}]}]).draft.evaluators
    task = run([*briefs(1), {"query": "Bo: cancel | bye"}], {"check": True})
    before = len(player.requests), len(shop.log)
    tasks.rescore(task.id, strict)
    assert counts(tasks.wait(task.id)) == (0, 2, 0, 0)
    assert [verdict.user_check for verdict in verdicts(task)] == ["clear", "flagged"]
    assert (len(player.requests), len(shop.log)) == (before[0] + 1, before[1])


def test_after_its_model_is_deleted_a_rescoring_says_that_the_check_could_not_be_made(run, counts, player):
    strict = run(briefs(1), evaluators=[{"rules": [{"op": "equals", "value": "never"}]}]).draft.evaluators
    model_id = llm.save_model("Player", llm.Endpoint(url=player.url, model="player")).id
    task = run(briefs(1), user={"model": "Player", "check": True})
    llm.delete_model(model_id)
    tasks.rescore(task.id, strict)
    assert counts(tasks.wait(task.id)) == (0, 1, 0, 0)
    assert "deleted" in verdicts(task)[0].user_check_detail["error"]["template"]


def test_a_budget_pauses_in_mid_conversation_and_the_resume_pays_for_no_turn_twice(run, rows, chat_server, player):
    bot = chat_server(last_message)
    task = run(briefs(1, "a | b | c | d"), variants=[chat_agent(bot)], evaluators=[], token_budget=70)
    assert (task.status, len(player.requests), len(bot.requests)) == ("paused", 3, 2)
    tasks.revise(task.id, token_budget=0)
    tasks.resume(task.id)
    [row] = rows(tasks.wait(task.id))
    assert (said(row), len(player.requests), len(bot.requests)) == ([(q, q) for q in "abcd"], 4, 4)
    assert [message["content"] for message in bot.requests[-1]["messages"]] == list("aabbccd")


def test_judges_see_all_of_a_scenario_and_compare_two(run, shop, serve, chat_server):
    marks = chat_server(lambda body: '{"reason": "r", "score": 1, "winner": "tie"}')
    pairwise = {"model": {"url": marks.url, "model": "judge"}}
    other = Shop(serve)
    other.answer = lambda thread, query: {"text": "Shall I cancel it?"}
    task = run(briefs(1), variants=[shop.agent("a"), other.agent("b")], evaluators=[judge(marks)], pairwise=pairwise)
    assert (task.status, len(marks.requests)) == ("completed", 4)
    assert all("Person 0" in (text := last_message(body)) and "Shall I cancel" in text for body in marks.requests)


def test_the_estimate_is_what_conversations_take_that_reach_the_limit_and_fail(run, shop, player, chat_server):
    marks = chat_server(lambda body: '{"reason": "r", "score": 0}')
    task = run(briefs(3, "a | b | c | d"), {"max_turns": 3, "check": True}, evaluators=[judge(marks)], repeats=2)
    estimate = tasks.estimate(tasks.copy_of(task.id))
    made = (shop.count("ask"), len(player.requests), len(marks.requests))
    assert (estimate.agent_calls, estimate.user_calls, estimate.judge_calls) == (18, 24, 6)
    assert made == (18, 24, 3), "the repeats went alike, so the judge was asked once for both"
    assert estimate.user.tokens > 24 * 200


def test_the_trial_plays_three_scenarios(run):
    tried = tasks.try_cases(tasks.copy_of(run(briefs(4)).id))
    assert [(each.verdict, each.ended, len(each.transcript)) for each in tried] == [("pass", "done", 2)] * 3


def test_an_exported_task_keeps_its_user(run, tmp_path):
    task = run([briefs(1)[0] | {"mood": "curt"}], {"max_turns": 4, "persona": "{{mood}}", "check": True})
    (path := tmp_path / "again.yaml").write_text(tasks.as_task_file(task.id), encoding="utf-8")
    assert yaml.safe_load(path.read_text("utf-8"))["user"]["model"]["model"] == "player"
    again = read_task_file(path)[0].user
    assert again.model_dump(exclude={"model"}) == task.draft.user.model_dump(exclude={"model"})


@pytest.mark.parametrize(
    ("keys", "playing", "problem"),
    [
        ({"variants": [{"column": "mood"}]}, {}, "needs an agent to talk to"),
        ({}, {"persona": "{{reference}}"}, "no custom column “reference”"),
        ({}, {"persona": "{{mod}}"}, "Did you mean “mood”"),
        ({}, {"max_turns": 0}, "user.max_turns must be at least 1"),
        ({}, {"max_turns": 101}, "the limit is 100"),
        ({}, {"max_turn": 3}, "user.max_turn is not a known key"),
        ({"user": {}}, {}, "It needs a model"),
    ],
)
def test_a_user_that_could_not_play_is_refused(tmp_path, shop, player, keys, playing, problem):
    keys = {"variants": [shop.agent()], "user": user(player, **playing)} | keys
    with pytest.raises(AssayError, match=problem):
        draft, keyring = read_task_file(write_task(tmp_path, [{"query": "q", "mood": "curt"}], **keys))
        tasks.start(draft, keyring=keyring)
