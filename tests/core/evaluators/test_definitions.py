import json
from dataclasses import replace

import pytest

from core import caller, evaluators
from core.caller import Role
from core.errors import AssayError, Forbidden, NotFound
from core.evaluators import Source

WRITTEN = [
    {"rules": [{"op": "contains_any", "value": [1, "a,b"]}, {"op": "length", "min": 0}], "match": "any"},
    {"rules": [{"op": "json_schema", "value": {"type": "object"}, "negate": True}], "report_only": True},
    {"template": "correctness", "temperature": 0},
    {"template": "Checklist", "range": [1, 5]},
    {"template": "maliciousness", "lower_is_better": False},
    {"prompt": "{{output}}", "range": [1, 5], "threshold": 2, "lower_is_better": True, "max_tokens": 9, "top_p": 1},
    {"source": "def evaluate(output):\n    return 1\n", "threshold": 0},
    {"source": "def evaluate(state):\n    return 1\n", "scope": "conversation"},
    {"rules": [{"op": "tool_f1", "arguments": "partial", "only": ["a"], "skip_failed": True}], "scope": "conversation"},
    {"rules": [{"op": "calls_no", "value": ["a", "b"]}, {"op": "is_json", "of": "{{state}}"}]},
    {"template": "goal_reached", "scope": "turn"},
    {"template": "policy_followed", "policy": "Ask first."},
]


@pytest.mark.parametrize("written", WRITTEN)
def test_an_evaluator_survives_a_task_file_and_storage(spec, written):
    made = spec("zh", **written)
    assert spec("en", **json.loads(json.dumps(evaluators.to_task_file(made)))) == made
    assert evaluators.version(evaluators.create("E", made).id).spec == made


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    "written", [{}, {"prompt": "Which is kinder?"}, *({"template": key} for key in evaluators.PAIRWISE_TEMPLATES)]
)
def test_a_pairwise_judge_survives_a_task_file(tmp_path, written, language):
    made = evaluators.pairwise_from_task_file(written, tmp_path, language)
    assert "{{output_a}}" in made.prompt
    assert made.inputs == ()
    assert evaluators.pairwise_from_task_file(evaluators.pairwise_to_task_file(made), tmp_path, "en") == made


def test_code_is_read_beside_the_task_file(tmp_path):
    (tmp_path / "scorer.py").write_text("def evaluate(输出): return 1", encoding="utf-8-sig")
    assert evaluators.from_task_file({"code": "scorer.py"}, tmp_path, "en").inputs == ("输出",)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({}, "exactly one"),
        ({"template": "depth", "rules": []}, "exactly one"),
        ({"templat": "depth"}, "templat is not a known key"),
        ({"template": "corectness"}, "Did you mean “correctness”"),
        ({"template": "depth", "range": [5, 1]}, "above the lowest"),
        ({"template": "depth", "range": 5}, "range"),
        ({"template": "depth", "threshold": 3}, "from 0 to 1"),
        ({"rules": [{"op": "equals"}], "temperature": 0}, "temperature is not a known key"),
        ({"rules": "equals"}, "rules"),
        ({"prompt": "Is it good?"}, "nothing to score"),
        ({"code": "missing.py"}, "missing.py"),
    ],
)
def test_a_bad_definition_is_refused(spec, written, said):
    with pytest.raises(AssayError, match=said):
        spec(**written)


def test_variables_are_bound_by_name_or_by_mapping(spec, scores, subject):
    rules = spec(rules=[{"op": "equals", "value": "{{expected}}/{{City}}/{{intent}}/{{query}}"}])
    mapping = evaluators.bind(
        rules, {"expected": Source("column", "标准话术")}, ["标准话术", "city", "query"], ["intent"]
    )
    case = subject("a/b/c/Q?", "no", columns={"标准话术": "a", "city": "b", "query": "no"}, fields={"intent": "c"})
    assert rules.inputs == ("City", "intent")
    assert scores(rules, [case], mapping)[0].passed


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        ({}, "Map the variable “catgory”.*Did you mean “category”"),
        ({"catgory": Source("column", "categry")}, "neither a column.*“category”"),
        ({"ouput": Source("column", "category")}, "no such variable.*“output”"),
    ],
)
def test_a_wrong_mapping_suggests_near_names(spec, mapping, said):
    with pytest.raises(AssayError, match=said):
        evaluators.bind(spec(prompt="{{output}} {{catgory}}"), mapping, ["category"], [])


def test_versions_copies_and_deletion(spec):
    first = evaluators.create("Safety", spec(template="maliciousness"), description="100% 安全")
    second = evaluators.commit(first.evaluator_id, spec(template="controversy"), "stricter")
    with pytest.raises(AssayError, match="Nothing has changed"):
        evaluators.commit(first.evaluator_id, second.spec)
    assert [(found.number, found.note) for found in evaluators.versions(first.evaluator_id)] == [
        (2, "stricter"),
        (1, ""),
    ]
    assert (evaluators.by_reference("Safety@1").spec, evaluators.by_reference("Safety").id) == (first.spec, second.id)
    with pytest.raises(NotFound, match="no version 3"):
        evaluators.by_reference("Safety@3")

    copied = evaluators.copy(first.evaluator_id)
    assert (copied.name, copied.number, copied.spec) == ("Safety 2", 1, second.spec)
    evaluators.rename(copied.evaluator_id, "Other", "")
    assert [found.name for found in evaluators.listed("%")] == ["Safety"]
    evaluators.delete(first.evaluator_id)
    assert [found.name for found in evaluators.listed()] == ["Other"]
    assert evaluators.create("Safety", first.spec).evaluator_id > copied.evaluator_id


def test_a_commit_over_someone_elses_is_refused_until_it_is_known(spec):
    evaluator_id = evaluators.create("Shared", spec(template="depth")).evaluator_id
    theirs = evaluators.commit(evaluator_id, spec(template="relevance"), based_on=1)
    with pytest.raises(AssayError, match="Someone committed version 2"):
        evaluators.commit(evaluator_id, spec(template="helpfulness"), based_on=1)
    assert evaluators.by_reference("Shared") == theirs
    assert evaluators.commit(evaluator_id, spec(template="helpfulness"), based_on=2).number == 3


def test_an_annotator_may_neither_save_nor_debug(spec):
    with caller.acting_as(replace(caller.current(), role=Role.ANNOTATOR)):
        with pytest.raises(Forbidden):
            evaluators.create("E", spec(template="depth"))
        with pytest.raises(Forbidden):
            evaluators.debug(spec(template="depth"), [])
