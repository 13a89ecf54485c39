import json

import ir_measures
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.host import replies
from core import evaluators
from core.answers import Answer, Passage
from core.errors import AssayError
from core.evaluators import Rule, Rules, Source, recorded
from core.evaluators.rules import RuleScorer
from core.evaluators.variables import Values
from core.sets.formats import payloads

IDS = st.sampled_from([f"d{number}" for number in range(1, 14)])
THEIRS = {"hit": "Success@{k}", "recall": "R@{k}", "precision": "P@{k}", "mrr": "RR@{k}", "ndcg": "nDCG@{k}"}
WITHOUT_K = {"recall": "SetR", "precision": "SetP", "mrr": "RR", "ndcg": "nDCG"}
FAQ = [
    Passage(text="Shipping takes 3 days.", source="shipping.md", id="s1"),
    Passage(text="Returns are free\nwithin 30 days. Refunds take a week.", source="returns.md", id="r1"),
    Passage(text="Sale items can't be returned.", source="returns.md", id="r2"),
]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.lists(IDS, unique=True, min_size=1), st.lists(IDS, unique=True, min_size=1), st.integers(1, 15), st.booleans()
)
def test_the_measures_are_those_of_ir_measures(ranked, relevant, k, by_id):
    passages = [Passage(text="words", id=name) if by_id else Passage(text=name) for name in ranked]
    values = Values(evaluators.Subject("Q", json.dumps(relevant), {}, (), Answer(output="", context=passages)), {})
    qrels, run = {"q": dict.fromkeys(relevant, 1)}, {"q": {name: -float(rank) for rank, name in enumerate(ranked)}}
    for names, cut in ((THEIRS, k), (WITHOUT_K, None)):
        for measure, name in names.items():
            theirs = ir_measures.parse_measure(name.format(k=k))
            ours = RuleScorer(Rules(rules=[Rule(op="retrieval", measure=measure, k=cut)])).score_now(values)
            assert ours.score == pytest.approx(ir_measures.calc_aggregate([theirs], qrels, run)[theirs]), name


@pytest.fixture
def measured(spec, subject, scores):
    def measured(relevant, measure="recall", context=FAQ, columns=None, mapping=None, **rule):
        made = spec(rules=[{"op": "retrieval", "measure": measure, **rule}])
        return scores(made, [subject("A", relevant, context=context, columns=columns)], mapping)[0]

    return measured


@pytest.mark.parametrize(
    "relevant", ['["r1", "x"]', "['r1', 'x']", "r1\r\n\r\n X \nR1", '[{"id": "r1"}, 7]', "are FREE within 30\nx"]
)
def test_relevant_passages_are_read_however_they_are_listed(measured, relevant):
    score = measured(relevant)
    assert (score.score, score.detail) == (0.5, {"retrieved": "some"})
    assert "Passages: 3. Relevant at rank: 2." in str(score.reason)


@pytest.mark.parametrize("relevant", ["r1, r2", "r1；r2", '["r1", "r2"', "[r1, r2]", '{"r1": 1}', "[[1]]"])
def test_what_may_be_a_list_in_another_form_is_an_error(measured, relevant):
    assert "is no list of relevant passages" in str(measured(relevant).error)


def test_each_item_counts_once(measured):
    assert measured("returns.md", "precision", k=3).score == pytest.approx(1 / 3)
    assert measured("returns.md", "ndcg").score == pytest.approx(0.63093, abs=1e-5)
    both = "Returns are free\nRefunds take a week"
    assert [measured(both, measure, FAQ[1:]).score for measure in ("recall", "ndcg", "precision")] == [1, 1, 0.5]


def test_unknown_passages_are_not_none(measured):
    assert measured("r1", context=None).state == "not_applicable"
    assert measured("[]").state == measured(None).state == "not_applicable"
    assert (measured("r1", "precision", context=[]).score, measured("r1", "MRR", k=1).detail) == (
        0,
        {"retrieved": "all"},
    )


@pytest.mark.parametrize("cell", ["[7, 12]", "7\n12", '[{"id": 7}, {"id": "12", "text": "x"}]'])
def test_passages_may_be_a_column_of_ids(measured, cell):
    mapping = {"context": Source("column", "found")}
    assert measured("12", "mrr", None, {"found": cell}, mapping).score == 0.5


def test_a_generated_cases_source_is_its_relevant_passage(measured):
    def of(**notes):
        usual = {"生成_来源": "returns.md", "生成_引文": "sale items can’t be returned", "生成_原文": FAQ[2].text}
        return measured("No.", "mrr", columns=usual | notes)

    assert of().score == pytest.approx(1 / 3)
    assert of(生成_引文="Words that were made up").score == 0.5
    assert of(生成_题型="无法回答").state == of(生成_来源=None, 生成_引文=None).state == "not_applicable"
    assert measured("No.", "mrr", columns={"gen_source": "returns.md", "ids": "s1"}, value="{{ids}}").score == 1


@pytest.mark.parametrize(
    "rule", [{"op": "retrieval", "k": 0}, {"op": "retrieval", "measure": "map"}, {"op": "equals", "k": 3}]
)
def test_a_rule_that_cannot_work_is_refused(spec, rule):
    with pytest.raises(AssayError):
        spec(rules=[rule])


@pytest.mark.parametrize(
    ("names", "source", "its_id"),
    [
        ({"id": "r1", "chunk_id": "c7"}, "r1", "c7"),
        ({"id": "faq-1", "title": "Returns"}, "Returns", "faq-1"),
        ({"metadata": {"source": "faq.md", "doc_id": 7}}, "faq.md", "7"),
    ],
)
def test_a_passage_has_the_same_names_from_a_column_a_trace_and_a_function(names, source, its_id):
    found = [{"text": "Free for 30 days."} | names]
    (returned,) = replies.answer({"output": "a", "context": found})["context"]
    read = [*recorded.read_part("context", json.dumps(found)), *payloads.passages(found), Passage(**returned)]
    assert [(each.source, each.id) for each in read] == [(source, its_id)] * 3
