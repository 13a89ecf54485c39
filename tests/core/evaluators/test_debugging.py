import pytest
from aiohttp import web

from core import evaluators, llm, sets, tasks
from core.errors import AssayError
from tests.support.servers import last_message


@pytest.fixture
def set_id():
    set_id = sets.create("Returns")
    for header in ("old", "new"):
        sets.add_column(set_id, header)
    turns = [sets.NewCase(f"q{n}", f"r{n}", "s", n, {"old": f"old{n}", "new": f"new{n}"}) for n in (1, 2, 3)]
    sets.add_cases(set_id, turns)
    return set_id


def test_a_set_gives_cases_with_their_earlier_turns(set_id):
    [(case,)] = evaluators.set_sample(set_id, ["new"], count=1, skip=1).cases
    assert evaluators.sample_sets() == {set_id: "Returns"}
    assert (case.query, case.answer.output, case.history) == ("q2", "new2", [("q1", "new1")])


def test_no_reference_is_guessed_to_be_the_output():
    answers = ["Output", "actual_output", "ＧＰＴ response", "模型输出", "机器人回复", "prefixed output"]
    others = ["reference", "Expected Output", "ref_output", "gold response", "参考回答", "期望输出", "标准回复"]
    others += ["response_time", "output tokens", "回答得分", "category"]
    assert evaluators.likely_outputs(others + answers) == answers


def test_a_task_gives_each_variant_its_own_earlier_turns(engine, set_id):
    variants = [tasks.VariantDraft(name=name, column=name) for name in ("old", "new")]
    draft = tasks.TaskDraft(name="T", set_version_ids=[sets.commit(set_id).id], variants=variants)
    task_id = tasks.save(draft)
    assert evaluators.sample_tasks() == {}
    tasks.start(draft, task_id)
    tasks.wait(task_id)
    sample = evaluators.task_sample(task_id, count=2, skip=2)
    assert (evaluators.sample_tasks(), sample.headers) == ({task_id: "T"}, ["old", "new"])
    assert [(case.answer.output, case.history) for (case,) in sample.cases] == [
        ("old2", [("q1", "old1")]),
        ("new2", [("q1", "new1")]),
    ]


def test_pairs_are_of_one_case_and_both_sides_have_answered(engine, set_id):
    sets.add_cases(
        set_id, [sets.NewCase("q4", cells={"new": "new4"}), sets.NewCase("q5", cells={"old": "5", "new": "V"})]
    )
    variants = [tasks.VariantDraft(name=name, column=name) for name in ("old", "new")]
    draft = tasks.TaskDraft(name="T", set_version_ids=[sets.commit(set_id).id], variants=variants)
    task = tasks.wait(tasks.start(draft))
    tasks.wait(tasks.start(draft.model_copy(update={"name": "One", "variants": draft.variants[:1]})))

    def outputs(sample):
        return [[side.answer.output for side in case] for case in sample.cases]

    assert evaluators.sample_tasks(sides=2) == {task.id: "T"}
    assert outputs(evaluators.task_sample(task.id, sides=2, skip=2)) == [["old3", "new3"], ["5", "V"]]
    assert outputs(evaluators.set_sample(set_id, ["new", "reference"], count=1)) == [["new1", "r1"]]


def test_debug_shows_the_prompt_as_sent_and_the_raw_reply(chat_server):
    server = chat_server(lambda _: 'Well: {"reason": "ok", "score": 1}')
    model = llm.save_model("Judge", llm.Endpoint(url=server.url, model="judge"))
    case = evaluators.typed_subject({"output": "x", "history": "hi\nhello", "context": "one\ntwo"})
    [trial] = evaluators.debug(evaluators.from_template("faithfulness", "en", model_id=model.id), [case])
    [exchange] = trial.exchanges
    assert (exchange.prompt, exchange.reply[:5]) == (last_message(server.requests[0]), "Well:")
    assert "Assistant: hello" in exchange.prompt
    assert "[2] two" in exchange.prompt
    assert trial.outcome.passed


def test_debug_says_when_the_model_is_missing_or_refuses(chat_server):
    case = evaluators.typed_subject({"output": "x"})
    with pytest.raises(AssayError, match="Choose a model"):
        evaluators.debug(evaluators.from_template("depth", "en"), [case])
    model = llm.save_model("Judge", llm.Endpoint(url=chat_server(lambda _: "", key="k").url, model="judge"))
    [trial] = evaluators.debug(evaluators.from_template("depth", "en", model_id=model.id), [case])
    assert "Incorrect API key" in str(trial.outcome.error)


def test_a_watched_debug_reports_a_rate_limit_at_once(chat_server):
    server = chat_server(lambda _: web.json_response({"error": {"message": "Slow down"}}, status=429))
    model = llm.save_model("Judge", llm.Endpoint(url=server.url, model="judge"))
    case, options = evaluators.typed_subject({"output": "x"}), {"watch": lambda done, seconds: None}
    [trial] = evaluators.debug(evaluators.from_template("depth", "en", model_id=model.id), [case], **options)
    pairwise = evaluators.pairwise_from_template("overall", "en", model_id=model.id)
    [pair] = evaluators.debug_pairs(pairwise, [(case, case)], **options)
    assert "HTTP 429" in str(trial.outcome.error) and "HTTP 429" in str(pair.outcome.error)
    assert len(server.requests) == 2
