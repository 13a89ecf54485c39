from core import agents, evaluators, llm, sets, tasks
from core.tasks import Dependents, EvaluatorDraft, PairwiseDraft, TaskDraft, VariantDraft


def test_what_uses_an_item_is_named():
    used, other = (llm.save_model(name, llm.Endpoint(url="http://127.0.0.1:9/v1", model=name)).id for name in "ab")
    moved = agents.create("Moved on", agents.on_model(used))
    agents.save(moved.agent_id, agents.on_model(other))
    agents.create("Bot", agents.on_model(used))
    template = next(iter(evaluators.TEMPLATES))
    judge = evaluators.create("Judge", evaluators.from_template(template, "en", model_id=used))
    sets.add_cases(set_id := sets.create("FAQ"), [sets.NewCase("Hello", "fine")])
    version = sets.commit(set_id)
    pairwise = PairwiseDraft(spec=evaluators.Pairwise(prompt="Which?", model_id=used))
    tasks.save(TaskDraft(name="Old version", variants=[VariantDraft(name="v1", agent_version_id=moved.id)]))
    tasks.save(TaskDraft(name="Judged", evaluators=[EvaluatorDraft(version_id=judge.id)]))
    tasks.save(TaskDraft(name="Paired", pairwise=pairwise, set_version_ids=[version.id]))
    tasks.delete(tasks.save(TaskDraft(name="Deleted", pairwise=pairwise)))

    assert tasks.dependents("model", used) == Dependents(["Judge"], ["Bot"], ["Judged", "Old version", "Paired"])
    assert tasks.dependents("model", other) == Dependents([], ["Moved on"], [])
    assert tasks.dependents("agent", moved.agent_id) == Dependents([], [], ["Old version"])
    assert tasks.dependents("evaluator", judge.evaluator_id) == Dependents([], [], ["Judged"])
    assert tasks.dependents("set", sets.create("Unused"), set_id) == Dependents([], [], ["Paired"])
