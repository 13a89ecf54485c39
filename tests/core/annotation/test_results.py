import pytest

from core import annotation, tasks
from core.annotation import loader, results, shared_cases
from core.annotation.results import ResultFilter
from core.caller import Caller, acting_as
from tests.support.tasks import chat_agent, judge, numbered, run_task

pytestmark = pytest.mark.usefixtures("engine")

CASES = [
    {"query": "a", "reference": "1", "old": "1", "new": "1", "topic": "退款"},
    {"query": "b", "reference": "2", "old": "x", "new": "2", "topic": "退款"},
    {"query": "c", "reference": "3", "old": "3", "new": "100%_", "topic": None},
    {"query": "d", "reference": None, "old": "4", "new": "4", "topic": "0"},
    {"query": "e", "reference": "5", "old": "5", "new": "5", "topic": "0", "session_id": "s"},
    {"query": "f", "reference": "6", "old": "6", "new": None, "topic": "0", "session_id": "s"},
]
TWO = [{"name": "old", "column": "old"}, {"name": "new", "column": "new"}]


def found(task, **conditions):
    wanted = ResultFilter.from_query(ResultFilter(**conditions).to_query())
    assert wanted == ResultFilter(**conditions)
    page = results.page(task.id, wanted)
    assert results.count(task.id, wanted) == len(page)
    assert list(results.stream(task.id, wanted)) == page
    return " ".join(f"{each.query}{each.variant}" for each in page)


def test_each_condition_finds_exactly_its_results(tmp_path):
    task = run_task(tmp_path, CASES, variants=TWO)
    assert found(task, verdict="fail") == "b0 c1 f1"
    assert found(task, verdict="unscored", variant=0) == "d0"
    assert found(task, evaluator=0, outcome="failed") == "b0 c1"
    assert found(task, outcome="not_applicable") == "d0 d1"
    assert found(task, evaluator=0, score_from=0, score_to=0) == found(task, score_below=1) == "b0 c1"
    assert found(task, agent_error=True) == "f1"
    assert found(task, error_kind=results.page(task.id)[-1].error_kind) == "f1"
    assert found(task, column="topic", value="退款", variant=1) == "a1 b1"
    assert found(task, column="topic") == "c0 c1"
    assert found(task, column="topic", value="0", turn=1, variant=0) == "d0 e0"
    assert found(task, turn=2, set_id=task.plan.sets[0].set_id) == "f0 f1"
    assert found(task, text="%_", variant=1) == "c1"
    assert found(task, text="退", variant=0) == "a0 b0"
    assert found(task, text="c1") == ""
    assert found(task, change="fixed") == "b1"
    assert found(task, change="broken", variant=1) == "c1 f1"
    assert found(task, change="fixed", variant=0, versus=1) == "c0 f0"


def test_annotation_conditions_and_the_two_bases(tmp_path):
    task = run_task(tmp_path, CASES, variants=TWO[:1])
    a, b, c, *_ = results.ids(task.id)
    with acting_as(Caller("Ann")):
        annotation.annotate(task.id, [a, b], {"verdict": "pass", "tags": 'tone, say "x"'})
    with acting_as(Caller("Bo")):
        annotation.annotate(task.id, [a], {"verdict": "fail"})
        annotation.annotate(task.id, [c], {"note": "太长", "tags": "Tone"})
        annotation.annotate(task.id, [b], {"note": "gone"})
        annotation.withdraw(task.id, [b])
        assert found(task, annotation="mine") == "a0 c0"
        assert found(task, annotation="not_mine") == "b0 d0 e0 f0"
    assert found(task, annotation="annotated") == "a0 b0 c0"
    assert found(task, annotation="unannotated") == "d0 e0 f0"
    assert found(task, annotation="disputed") == "a0"
    assert found(task, annotation="overruled") == "b0"
    assert found(task, tag="tone") == found(task, tag='say "x"') == "a0 b0"
    assert found(task, tag="ton") == found(task, tag="x") == found(task, text="gone") == ""
    assert found(task, text="太长") == "c0"
    assert (found(task, verdict="fail"), found(task, verdict="fail", basis="machine")) == ("", "b0")
    assert results.count(task.id, ResultFilter(annotation="unannotated"), keep=[a]) == 4


def test_sorting_paging_and_streaming(tmp_path, monkeypatch):
    task = run_task(tmp_path, CASES, variants=TWO, repeats=1)

    def order(field, descending, **window):
        page = results.page(task.id, ResultFilter(variant=1), sort=(field, descending), **window)
        return "".join(each.query for each in page)

    assert order("output", True) == "edbcaf"
    assert order("score:0", False) == "cabedf"
    assert order("column:topic", False, offset=2, limit=9) == "fabc"
    assert order("no such field", True) == "abcdef"
    monkeypatch.setattr(loader, "BATCH", 5)
    assert [each.id for each in results.stream(task.id)] == results.ids(task.id)


def test_nonsense_in_a_url_is_passed_over():
    query = {"f_variant": "-1", "f_verdict": "fail", "f_score_from": "nan", "f_turn": "9" * 30, "task": "3"}
    assert ResultFilter.from_query(query) == ResultFilter(verdict="fail")


def test_unstable_cases_and_pairwise_outcomes(tmp_path, chat_server):
    answers = iter(["c0 t1", "c0 t1", "c1 t1", "no"])
    task = run_task(
        tmp_path, numbered(2), variants=[chat_agent(chat_server(lambda body: next(answers)))], repeats=2, concurrency=1
    )
    assert found(task, unstable=True) == "c1 t10 c1 t10"

    def prefer(body):
        text = str(body["messages"])
        winner = "A" if "FLIP" in text or text.find("GOOD") < text.find("POOR") else "B"
        return "nonsense" if "BROKEN" in text else f'{{"reason": "r", "winner": "{winner}"}}'

    pairs = {"w": ("POOR", "GOOD"), "l": ("GOOD", "POOR"), "f": ("FLIP", "FLOP"), "e": ("BROKEN", "x")}
    cases = [{"query": query, "old": old, "new": new} for query, (old, new) in pairs.items()]
    model = judge(chat_server(prefer))["model"]
    task = run_task(tmp_path, cases, variants=TWO, evaluators=[], pairwise={"model": model})
    outcomes = [found(task, pairwise=outcome) for outcome in ("win", "loss", "tie", "flipped", "error")]
    assert outcomes == ["w1", "l1", "f1", "f1", "e1"]
    assert found(task, pairwise="win", variant=0, versus=1) == "l0"


def test_tasks_pair_by_id_and_then_by_wording(tmp_path):
    def case(query, reference="r", output="r", session=None):
        return {"query": query, "reference": reference, "output": output, "session_id": session}

    before = [case("twice", "1"), case("twice"), case("hi", session="a"), case("more", session="a"), case("gone")]
    after = [case("more"), case("twice", output="no"), case("twice", "2", "2"), case("twice")]
    after += [case("hi", session="b"), case("more", session="b")]
    old, new = run_task(tmp_path, before), run_task(tmp_path, after, set_name="other")
    assert shared_cases.pair(new.id, old.id) == shared_cases.Pairing({1: 1, 2: 0, 4: 2, 5: 3}, 2, 1)
    assert [each.place for each in results.page(new.id, ResultFilter(change="broken", against=old.id))] == [1]
    assert [each.place for each in results.page(new.id, ResultFilter(change="fixed", against=old.id))] == [2]
    again = tasks.wait(tasks.run_again(new.id))
    assert shared_cases.pair(again.id, new.id).places == {place: place for place in range(6)}
