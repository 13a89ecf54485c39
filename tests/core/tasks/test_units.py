"""The verdict of a conversation's run, for every mix of its turns' verdicts."""

from itertools import product

import pytest
from sqlalchemy import bindparam, delete, select, update

from core import tasks
from core.annotation import shared_cases
from core.store.database import reading, writing
from core.store.tables.results import VerdictRow
from tests.support.tasks import numbered, run_task

pytestmark = [pytest.mark.usefixtures("engine"), pytest.mark.both_databases]

MACHINE = {
    "pass": {"machine": "pass"},
    "fail": {"machine": "fail"},
    "agent error": {"machine": "fail", "agent_error": True},
    "none applied": {"machine": "unscored"},
    "evaluator error": {"machine": "unscored", "evaluator_error": True},
    "hook": {"machine": "unscored", "fault": "hook"},
    "waiting": {"machine": None},
}
PEOPLE = {None: {}, "pass": {"people": "pass"}, "fail": {"people": "fail"}, "tie": {"disputed": True}}
BLANK = {"agent_error": False, "evaluator_error": False, "fault": None, "people": None, "disputed": False}


def combined(turns):
    if "waiting" in turns:
        return None
    if {"fail", "agent error"} & {*turns}:
        return "fail"
    return "pass" if "pass" in turns and not {"evaluator error", "hook"} & {*turns} else "unscored"


def recorded(folder, cases, **keys):
    return run_task(folder, [case | {"output": case["query"]} for case in cases], **keys)


def runs_of(task):
    run = tasks.conversation_runs(task.id)
    names = ("machine", "people", "disputed", "agent_error", "fault", "place", "result_id", "user_check_detail")
    with reading() as session:
        rows = select(*(getattr(run, name) for name in names)).where(run.task_id == task.id)
        return session.execute(rows.order_by(run.conversation, run.variant, run.repeat)).all()


def test_every_mix_of_two_turns(tmp_path):
    mixes = list(product(product(MACHINE, PEOPLE), repeat=2))
    task = recorded(tmp_path, numbered(len(mixes), turns=2))
    turns = [turn for mix in mixes for turn in mix]
    rows = [{"at": place} | BLANK | MACHINE[machine] | PEOPLE[said] for place, (machine, said) in enumerate(turns)]
    with writing() as session:
        session.connection().execute(update(VerdictRow).where(VerdictRow.place == bindparam("at")), rows)
    for mix, run in zip(mixes, runs_of(task), strict=True):
        machine, said = zip(*mix, strict=True)
        assert run.machine == combined(machine), mix
        assert run.agent_error == ("agent error" in machine and "waiting" not in machine), mix
        assert run.fault == ("hook" if "hook" in machine else None), mix
        assert run.disputed == ("tie" in said and "fail" not in said), mix
        if "waiting" not in machine:
            standing = [own if label in (None, "tie") else label for own, label in mix]
            assert (run.people or run.machine) == combined(machine if run.disputed else standing), mix
        if said == ("pass", "pass") or ("fail" in said and "waiting" not in machine):
            assert run.people == ("fail" if "fail" in said else "pass"), mix
        if said == ("pass", None) and machine[0] == "pass":
            assert run.people is None, mix


def test_a_run_has_no_verdict_until_its_last_turn_is_in(tmp_path):
    cases = numbered(2, turns=2)
    task = recorded(tmp_path, [cases[0] | {"reference": "other"}, cases[2], cases[1], cases[3]], repeats=2)
    assert [(run.machine, run.place) for run in runs_of(task)] == [("fail", 0), ("fail", 0), ("pass", 1), ("pass", 1)]
    with writing() as session:
        last = session.scalars(select(VerdictRow.result_id).where(VerdictRow.place >= 2)).all()
        assert {run.result_id for run in runs_of(task)} == set(last)
        session.execute(delete(VerdictRow).where(VerdictRow.place == 2, VerdictRow.repeat == 1))
    assert [run.machine for run in runs_of(task)] == [None, "fail", "pass", "pass"]


def test_conversations_pair_only_with_the_same_turns(tmp_path):
    cases = numbered(3, turns=2)
    old = recorded(tmp_path, cases)
    new = recorded(tmp_path, [*cases[4:], *cases[:3], {"session_id": "s0", "query": "more"}], set_name="new")
    with reading() as session:
        for ours, theirs, pairs in ((new, old, {0: 4}), (old, new, {4: 0})):
            places = shared_cases.pair(ours.id, theirs.id).places
            assert tasks.paired_conversations(session, ours.id, theirs.id, places) == pairs
