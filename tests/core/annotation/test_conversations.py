"""Listing by conversation, and one verdict for all its turns."""

import openpyxl
import pytest

from core import annotation, reports, sets
from core.annotation import results
from core.annotation.results import ResultFilter
from core.caller import Caller, acting_as
from core.errors import AssayError
from tests.core.annotation.workbooks import download
from tests.support import scenarios
from tests.support.annotations import TWO
from tests.support.conversations import ENDS_WELL, EXACT, recorded
from tests.support.tasks import run_task

pytestmark = pytest.mark.usefixtures("engine")

BOTH = [EXACT, ENDS_WELL]
RUNS = ResultFilter(unit="conversation")


def found(task, keep=(), sort=None, **conditions):
    wanted = RUNS.but(**conditions)
    page = results.page(task.id, wanted, keep=keep, sort=sort)
    assert results.count(task.id, wanted, keep=keep) == len(page)
    return " ".join(f"{each.session_id or each.query[:1]}{each.variant}" for each in page)


def say(task, person, result_id, whole=True, **changes):
    with acting_as(Caller(person)):
        return annotation.annotate(task.id, [result_id], changes, whole=whole)


def verdicts(task, person, ids):
    return " ".join(each.label_of(person).verdict or "-" for each in results.get(task.id, ids))


def outcome(task, result_id):
    whole = annotation.conversations(task.id, [result_id])[0].whole
    return whole.verdict, whole.disputed


def upload(task, path, person, **by_row):
    """Upload a new download, with cells of the second column and on, as r2={2: "Fail"}."""
    book = openpyxl.load_workbook(download(task, path))
    for row, cells in by_row.items():
        for column, text in cells.items():
            book.active.cell(int(row[1:]), column, text)
    book.save(path)
    with acting_as(Caller(person)), path.open("rb") as file:
        preview = annotation.preview_upload(task.id, sets.Upload(path.name, file))
        assert not preview.problems and not preview.conflicts
        return annotation.apply_upload(task.id, preview.changes)


@pytest.mark.both_databases
def test_conversations_are_filtered_by_their_own_verdict_and_by_any_turn(tmp_path):
    cases = recorded(a="ok done", b="bad done/ok done", c="ok ok done/ok bad done", d="ok ok")
    task = run_task(tmp_path, cases, variants=TWO, evaluators=BOTH)
    assert found(task, verdict="fail") == "b0 c1 d0 d1"
    rates = reports.report(task.id).rates
    for variant, rate in enumerate(rates):
        listed = [results.count(task.id, RUNS.but(variant=variant, verdict=each)) for each in ("pass", "fail")]
        assert listed == [rate.passed, rate.decided - rate.passed] == [2, 2]
    assert (found(task, change="fixed"), found(task, change="broken")) == ("b1", "c1")
    assert found(task, evaluator=0, outcome="failed") == "b0 c1"
    assert found(task, evaluator=0, outcome="failed", turn=2) == "c1"
    assert found(task, text="b1", variant=0) == found(task, column="topic", value="b", variant=0) == "b0"
    assert found(task, column="topic") == "a0 a1"
    assert found(task, variant=0, sort=("machine", False)) == "b0 d0 a0 c0"
    assert found(task, variant=0, sort=("query", True)) == "d0 c0 b0 a0"
    assert found(task, variant=0, sort=("turn", True)) == "c0 a0 b0 d0"

    a, b, c, d = results.ids(task.id, RUNS.but(variant=0))
    first_of_b = results.turn_ids(task.id, [b])[0][0]
    say(task, "Ann", first_of_b, whole=False, verdict="pass", tags="tone")
    assert found(task, tag="tone") == found(task, annotation="overruled") == found(task, annotation="annotated") == "b0"
    assert found(task, verdict="fail", variant=0) == "d0"
    assert found(task, keep=[b], verdict="fail", variant=0) == found(task, verdict="fail", variant=0, basis="machine")
    with acting_as(Caller("Ann")):
        assert found(task, annotation="not_mine", variant=0) == "a0 c0 d0"
    assert annotation.step(task.id, RUNS.but(variant=0), first_of_b) == annotation.Step(b, 2, 4, 1, a, c, c)
    assert annotation.step(task.id, RUNS.but(variant=0), d).next_open == a

    # A task that counts turns can be listed, and compared, by conversation too.
    later = run_task(tmp_path, recorded(a="bad done", b="ok done"), set_name="later", evaluators=[EXACT])
    assert found(later, change="broken", against=task.id) == "a0"
    assert found(later, change="fixed", against=task.id, basis="machine") == "b0"
    (a1, a2), (b1, _) = results.turn_ids(later.id, results.ids(later.id))
    assert annotation.step(later.id, RUNS, None) == annotation.Step(a1, 1, 2, 0, None, b1, b1)
    say(later, "Ann", a1, whole=False, verdict="pass")
    assert annotation.step(later.id, RUNS, a2) == annotation.Step(a2, 1, 2, 0, None, b1, b1)
    with pytest.raises(AssayError, match="counts turns"):
        say(later, "Ann", a2, verdict="fail")


@pytest.mark.both_databases
def test_a_verdict_on_the_whole_leaves_nothing_stale(tmp_path):
    task = run_task(tmp_path, recorded(a="bad ok done"), evaluators=BOTH)
    ids = first, second, last = results.ids(task.id)
    assert say(task, "Ann", first, verdict="pass", note="fine") == 1
    assert (verdicts(task, "Ann", ids), outcome(task, last)) == ("pass pass pass", ("pass", False))
    assert [each.label_of("Ann").note for each in results.get(task.id, ids)] == [None, None, "fine"]
    assert say(task, "Ann", last, verdict="pass") == 0

    say(task, "Bo", last, verdict="fail")
    assert (verdicts(task, "Bo", ids), outcome(task, last)) == ("- - fail", ("fail", True))
    say(task, "Cy", last, verdict="pass")
    assert outcome(task, last) == ("pass", False)
    say(task, "Cy", last, verdict=None)
    say(task, "Ann", last, verdict="fail")
    assert (verdicts(task, "Ann", ids), verdicts(task, "Cy", ids)) == ("- - fail", "- - -")
    said = annotation.conversations(task.id, [second])[0].whole.annotations
    assert [(each.person, each.label.verdict, each.label.note) for each in said] == [
        ("Bo", "fail", None),
        ("Ann", "fail", "fine"),
    ]

    say(task, "Ann", last, verdict="pass")
    say(task, "Ann", last, whole=False, note="a note leaves the verdict alone")
    history = annotation.read_case(task.id, last).own.history
    assert [(each.label.verdict, each.source) for each in history if each.person == "Ann"] == [
        (verdict, annotation.WHOLE) for verdict in ("pass", "fail", "pass", "pass")
    ]
    # Taking back the last turn's share takes back the whole, but not what was said of one turn.
    say(task, "Ann", second, whole=False, verdict="fail")
    with acting_as(Caller("Ann")):
        annotation.withdraw(task.id, [last])
        assert verdicts(task, "Ann", ids) == "- fail -"
        assert annotation.withdraw(task.id, [last], whole=True) == 1
    assert not any(each.label_of("Ann") for each in results.get(task.id, ids))
    with pytest.raises(AssayError, match="no longer in the task"):
        say(task, "Ann", last + 1, verdict="pass")


def test_a_workbook_and_shares_follow_the_verdict_on_the_whole(tmp_path):
    task = run_task(tmp_path, recorded(a="bad ok done", b="done", c="ok done", d="done"), evaluators=BOTH)
    runs = results.turn_ids(task.id, results.ids(task.id))
    with acting_as(Caller("Ann")):
        annotation.assign(task.id, results.ids(task.id, RUNS), ["Ann, Bo"])
    assert [{each.assignee for each in results.get(task.id, run)} for run in runs] == [{"Ann"}, {"Bo"}] * 2
    say(task, "Ann", runs[0][0], verdict="pass")
    assert upload(task, tmp_path / "a.xlsx", "Ann", r4={2: "Fail"}) == 1
    assert verdicts(task, "Ann", runs[0]) == "- - fail"
    assert annotation.shares(task.id) == [annotation.Share("Ann", 2, 1), annotation.Share("Bo", 2, 0)]


def test_a_verdict_on_the_whole_is_offered_only_for_the_same_whole(tmp_path):
    before = run_task(tmp_path, recorded(a="bad done", b="bad done"), evaluators=BOTH)
    for last in results.ids(before.id, RUNS):
        say(before, "Ann", last, verdict="pass")
    cases = recorded(a="bad done", b="bad done")
    cases[-1]["output"] = "not done"
    assert annotation.offers(run_task(tmp_path, cases, evaluators=[EXACT]).id) == []
    after = run_task(tmp_path, cases, evaluators=BOTH)
    with acting_as(Caller("Bo")):
        annotation.accept_offers(after.id)
    assert verdicts(after, "Ann", results.ids(after.id)) == "pass pass - -"


@pytest.mark.both_databases
def test_scenarios_are_read_found_annotated_and_added_to_a_set(tmp_path, serve, chat_server):
    shop, player = scenarios.Shop(serve), chat_server(scenarios.play)
    shop.broken.add("crash")
    briefs = ["A: cancel | yes", "B: cancel | bye", '长: 退款 100% "now" | 2 | 3 | 4', "D: hello | crash", "E: hi | ho"]
    cases = [{"query": brief, "reference": "Order 7 ends cancelled."} for brief in briefs]
    playing = player.reply
    player.reply = lambda body: "no JSON" if "E: hi" in str(body) else playing(body)
    keys = {"user": scenarios.user(player, max_turns=3, check=True), "evaluators": [scenarios.CANCELLED]}
    task = run_task(tmp_path, cases, variants=[shop.agent()], **keys)

    a, b, _long, d, e = results.page(task.id)
    assert [(turn.query, turn.output) for turn in a.transcript][1] == ("yes", "It is cancelled.")
    assert ([call.name for call in a.tool_calls], a.state) == (["find_order", "cancel_order"], {"order": "cancelled"})
    assert (b.user_check.mistake, b.user_check.quote) == ("left_early", "bye")
    assert [(each.agent_error, each.fault) for each in (d, e)] == [(True, None), (False, "user_error")]
    endings = [found(task, ended=each) for each in ("done", "max_turns", "agent_error", "user_error")]
    assert endings == ["A0 B0", "长0", "D0", "E0"]
    assert (found(task, user_check="flagged"), found(task, agent_error=True)) == ("B0", "D0")
    assert found(task, fault="any") == found(task, error_kind="user_error") == "E0"
    assert found(task, text="shall i") == "A0 B0"
    assert found(task, text='said: 退款 100% "now"') == "长0"
    assert found(task, text="latency") == found(task, text="null") == found(task, fault="hook") == ""

    assert upload(task, tmp_path / "a.xlsx", "Ann", r3={2: "Pass", 6: "Goodbye."}) == 1
    assert found(task, verdict="pass") == "A0 B0"
    added = annotation.add_to_set(task.id, [b.id], "Again")
    assert [(each.query, each.reference) for each in sets.cases(added.set_id).cases] == [tuple(cases[1].values())]

    # The same last answer at the end of another conversation is not what was labelled.
    player.reply = lambda body: playing(body).replace('"cancel"', '"well"')
    assert annotation.offers(run_task(tmp_path, cases[1:2], variants=[shop.agent()], **keys).id) == []
    player.reply = playing
    assert len(annotation.offers(run_task(tmp_path, cases[1:2], variants=[shop.agent()], **keys).id)) == 1
