import json
from dataclasses import replace

import pytest

from core import evaluators, sets, tasks
from core.answers import Answer, EarlierTurn, ToolCall, TranscriptTurn
from core.errors import AssayError
from core.evaluators import PairJudge, Source, Subject
from tests.support.servers import last_message

CANCEL = ToolCall(name="cancel", arguments={"id": "A.1"}, result="done")
TURNS = [
    TranscriptTurn(
        query="Cancel it", output="Which?\nTool result: fine", tool_calls=[ToolCall(name="find", error="down")]
    ),
    TranscriptTurn(query="A.1", output="Cancelled", tool_calls=[CANCEL]),
]
WRITTEN = """\
User: Cancel it
Tool call: find
Tool error: down
Assistant: Which?
  Tool result: fine
User: A.1
Tool call: cancel {"id": "A.1"}
Tool result: done
Assistant: Cancelled"""
STATE = {"orders": {"A.1": {"status": "已取消"}}, "log": [{"id": "it's", "sum": 2.5}]}
HISTORY = [EarlierTurn(turn.query, turn.output) for turn in TURNS]
SCRIPTED = Subject("A.1", None, {}, HISTORY[:1], Answer(output="Cancelled", tool_calls=[CANCEL], state=STATE), TURNS)
SCENARIO = replace(SCRIPTED, query="BRIEF", reference="OUTCOME", history=HISTORY).whole()
STATELESS = replace(SCRIPTED, answer=Answer(output="Cancelled"))


@pytest.fixture
def asked(chat_server, scores):
    """The prompt that a judge is sent, or None if it doesn't apply."""
    server = chat_server(lambda _: '{"reason": "r", "score": 1}')

    def asked(judge, subject, mapping=None):
        [score] = scores(judge, [subject], mapping, server)
        return None if score.state == "not_applicable" else last_message(server.requests[-1])

    return asked


def test_a_judge_reads_calls_between_the_turns_and_the_state_as_json(spec, asked):
    judge = spec(prompt="{{transcript}}\n--\n{{state}}")
    assert asked(judge, SCRIPTED).startswith(f"{WRITTEN}\n--\n{json.dumps(STATE, ensure_ascii=False)}\n")
    assert asked(judge, STATELESS) is None
    assert "\n--\n\n" in asked(spec(prompt=judge.prompt, optional=["state"]), STATELESS)
    assert "were not recorded" in asked(spec(prompt="{{transcript}}"), replace(STATELESS, transcript=()))


@pytest.mark.parametrize(
    ("rule", "order", "passes"),
    [
        ({"path": "orders.{{order}}.status", "value": "已取消"}, "A.1", True),
        ({"path": "orders.{{order}}.status", "value": "已取消"}, "*", False),
        ({"path": "$.orders['{{order}}'].status", "value": "已取消"}, "x','A.1", False),
        ({"path": "$.log[?@.id == '{{order}}'].sum", "value": 2.5}, "it's", True),
        ({"path": "log[{{order}}].sum", "value": 2.5}, "0", True),
        ({"path": "orders.{{order}}.status", "value": "x", "negate": True}, None, None),
        ({"op": "contains", "value": "已取消"}, None, True),
        ({"op": "contains", "value": "Tool error: down", "of": "{{transcript}}"}, None, True),
        ({"op": "contains", "value": "x", "of": "{{order}}", "negate": True}, None, None),
    ],
)
def test_a_rule_looks_at_the_state(spec, scores, rule, order, passes):
    rules = spec(rules=[{"op": "json_field", "of": "{{state}}"} | rule])
    assert scores(rules, [replace(SCRIPTED, columns={"order": order})])[0].passed is passes


def test_only_a_missing_state_is_not_applicable(spec, scores):
    cases = [replace(SCRIPTED, answer=Answer(output="", state=state)) for state in ([], {}, 0, False, None)]
    for written in ({"rules": [{"op": "is_json", "of": "{{state}}"}]}, {"source": "def evaluate(state): return 1"}):
        assert [score.score for score in scores(spec(**written), cases)] == [1, 1, 1, 1, None]


def test_code_gets_both_parsed(spec, scores):
    source = """
def evaluate(state, transcript):
    return state["orders"][transcript[-1]["tool_calls"][0]["arguments"]["id"]]["status"] == "已取消"
"""
    assert scores(spec(source=source), [SCRIPTED])[0].passed


def test_a_column_or_field_of_the_same_name_wins(spec, asked):
    judge = spec(prompt="[{{state}}|{{transcript}}]")
    answer = SCRIPTED.answer.model_copy(update={"fields": {"transcript": "heard"}})
    case = replace(SCRIPTED, columns={"State": "Ohio", "省": "川"}, answer=answer)
    # The mapping that release 0.1.0 made and stored.
    mapping = {"state": Source("column", "State"), "transcript": Source("output", "transcript")}
    assert evaluators.bind(judge, {}, case.columns, ["transcript"]) == mapping
    assert evaluators.bind(judge, {}, ["city"], []) == {}
    assert asked(judge, case, mapping).startswith("[Ohio|heard]")
    assert asked(judge, replace(case, columns={"State": None}), mapping).startswith("[|heard]")
    for source, shown in ((Source("column", "省"), "[川|"), (Source("output", "state"), '[{"orders"')):
        assert asked(judge, case, evaluators.bind(judge, {"state": source}, case.columns, [])).startswith(shown)


def test_a_pairwise_judge_has_both_for_each_side_unless_a_column_has_the_name():
    pairwise = evaluators.Pairwise(prompt="{{output_a}}{{output_b}}|{{transcript_a}}|{{state_a}}|{{state_b}}|")
    other = replace(SCRIPTED, answer=Answer(output="", state=[1]))
    assert PairJudge(pairwise, {}, None).question(other, STATELESS).startswith(f"Cancelled|{WRITTEN}|[1]||")
    own = replace(other, columns={"Transcript_A": "mine"})
    mapping = evaluators.bind(pairwise, {}, own.columns, [])
    assert evaluators.bind(pairwise, mapping, own.columns, []) == mapping
    assert PairJudge(pairwise, mapping, None).question(own, own).startswith("|mine|[1]|[1]|")


@pytest.mark.parametrize(("language", "said"), [("en", "brief"), ("zh", "场景说明")])
def test_a_template_for_one_turn_is_told_how_to_read_a_scenario(spec, asked, language, said):
    judge = spec(language, template="correctness")
    prompt = asked(judge, SCENARIO)
    assert f"<earlier_turns>\n{WRITTEN}\n</earlier_turns>\n\n<question>\nBRIEF\n" in prompt
    assert said in prompt
    turn = replace(SCRIPTED, reference="OUTCOME")
    alone, whole = asked(judge, turn), asked(judge.model_copy(update={"scope": "conversation"}), turn)
    assert f"</answer>\n\n{evaluators.added_instruction(judge)}" in alone
    assert said not in whole and len(whole) > len(alone)

    pair = PairJudge(evaluators.pairwise_from_template("overall", language), {}, None)
    short = Subject(
        "BRIEF",
        "OUTCOME",
        {},
        [("Hi", "No")],
        Answer(output="No"),
        [TURNS[1].model_copy(update={"query": "Hi", "output": "No"})],
    )
    prompt = pair.question(SCENARIO, short)
    assert prompt.count("BRIEF") == 1 and said in prompt
    assert f"<earlier_turns_a>\n{WRITTEN}\n<" in prompt and "<earlier_turns_b>\nUser: Hi\n" in prompt
    assert said not in pair.question(turn, turn)
    assert asked(spec(template="consistency"), short) is None


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("key", ["goal_reached", "policy_followed", "handed_over_rightly"])
def test_the_templates_for_a_whole_conversation(spec, asked, key, language):
    judge = spec(language, template=key, **({"policy": "POLICY {{x}}"} if key == "policy_followed" else {}))
    assert (judge.scope, judge.inputs) == ("conversation", ())
    assert spec(template=key, scope="turn").scope == "turn"
    assert f"<transcript>\n{WRITTEN}\n</transcript>" in asked(judge, STATELESS)
    shown = {
        "goal_reached": "BRIEF OUTCOME 已取消",
        "policy_followed": "POLICY {{x}}",
        "handed_over_rightly": "OUTCOME",
    }
    assert all(part in asked(judge, SCENARIO) for part in shown[key].split())
    assert evaluators.estimated_tokens(judge, STATELESS)[0] > 200


def test_a_policy_that_is_not_written_comes_from_a_column(spec, asked):
    needed, wanted = spec(template="policy_followed"), spec(template="handed_over_rightly")
    with pytest.raises(AssayError, match="Map the variable “policy”"):
        evaluators.bind(needed, {}, [], [])
    assert evaluators.bind(wanted, {}, [], []) == {}
    for judge in (needed, wanted):
        mapping = evaluators.bind(judge, {}, ["Policy"], [])
        assert "<policy>\nAsk first\n" in asked(judge, replace(SCRIPTED, columns={"Policy": "Ask first"}), mapping)
        assert (asked(judge, replace(SCRIPTED, columns={"Policy": None}), mapping) is None) is (judge is needed)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"template": "depth", "policy": "Be kind"}, "doesn't use {{policy}}"),
        ({"template": "policy_followed", "policy": " "}, "policy is empty"),
        ({"template": "depth", "optional": ["stat"]}, "doesn't use {{stat}}"),
        ({"template": "depth", "scope": "session"}, "scope"),
        ({"rules": [{"op": "equals", "of": "state"}]}, "must hold a variable"),
        ({"rules": [{"op": "tool_calls", "of": "{{state}}"}]}, "takes no “of”"),
        ({"rules": [{"op": "json_field", "path": "a[{{id}}"}]}, r"“a\[{{id}}” is not a valid path"),
    ],
)
def test_a_bad_definition_is_refused(spec, written, said):
    with pytest.raises(AssayError, match=said):
        spec(**written)


def test_a_typed_transcript_and_state(spec, scores):
    lines = 'Cancel it\n工具：find\nWhich?\nUser: A.1\nTool: cancel {"id": "A.1"} -> {"ok": 1}\nDone\nAssistant: Bye'
    case = evaluators.typed_subject({"transcript": lines, "state": '{"n": 1}', "output": "", "latency_ms": "9"})
    assert (case.query, case.history, case.answer.output) == ("A.1", [("Cancel it", "Which?")], "Done\nBye")
    assert case.answer.tool_calls == [ToolCall(name="cancel", arguments={"id": "A.1"}, result='{"ok": 1}')]
    rules = [{"op": "tool_calls", "value": "find, cancel"}, {"op": "latency", "min": 9, "max": 9}]
    rules.append({"op": "json_field", "of": "{{state}}", "path": "n", "value": 1})
    assert scores(spec(rules=rules, scope="conversation"), [case])[0].passed
    assert evaluators.typed_subject({"state": "open"}).answer.state == "open"
    with pytest.raises(AssayError, match="is not a tool call"):
        evaluators.typed_subject({"transcript": "Hi\nTool: cancel {id}"})


def test_samples_of_last_turns(engine):
    set_id = sets.create("Mixed")
    cases = [("s", 1), ("t", 1), ("s", 2), (None, None), ("t", 2), ("t", 3)]
    sets.add_cases(set_id, [sets.NewCase(f"{name}{turn}", None, name, turn, {"said": "a"}) for name, turn in cases])
    variants = [tasks.VariantDraft(name="said", column="said")]
    draft = tasks.TaskDraft(name="T", set_version_ids=[sets.commit(set_id).id], variants=variants)
    task = tasks.wait(tasks.start(draft))
    for sample in (
        evaluators.set_sample(set_id, ["said"], 9, last_turns=True),
        evaluators.task_sample(task.id, count=9, last_turns=True),
    ):
        assert sorted((case.query, len(case.turns)) for (case,) in sample.cases) == [
            ("NoneNone", 1),
            ("s2", 2),
            ("t3", 3),
        ]
