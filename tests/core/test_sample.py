import pytest

from core import agents, caller, evaluators, reports, sample, sets, tasks


def held():
    return [len(kind.listed()) for kind in (sets, agents, evaluators, tasks)]


def story(task_id):
    task, report = tasks.wait(task_id), reports.document(task_id)
    assert (task.status, task.cases, task.conversations) == ("completed", 40, 34)
    assert [variant["agent_errors"] for variant in report["variants"]] == [0, 0]
    return [report["comparisons"][0][key] for key in ("conclusion", "only_variant", "only_baseline")]


def test_the_example_shows_a_clear_gain_and_a_few_broken_cases_and_is_made_once(engine):
    first = sample.start()
    assert sample.start() == first
    assert story(first) == ["better", 15, 3]
    assert reports.report(first).comparisons[0].difference.interval.low > 0
    with caller.speaking("zh"):
        assert (sample.start(), held()) == (first, [1, 1, 3, 1])

        # What is left is used again, whatever its name or language.
        tasks.delete(first)
        sets.rename(sets.listed()[0].id, "Mine", "")
        evaluators.delete(evaluators.by_reference("States the key facts").evaluator_id)
        second = sample.start()
    assert (story(second), held()) == (["better", 15, 3], [1, 1, 3, 1])

    agents.delete(agents.listed()[0].agent_id)
    assert (sample.start(), held()) == (second, [1, 0, 3, 1])
    tasks.delete(second)
    assert (story(sample.start()), held()) == (["better", 15, 3], [1, 1, 3, 1])


def shop_story(task_id):
    task, report = tasks.wait(task_id), reports.document(task_id)
    assert (task.status, task.conversations, report["unit"]) == ("completed", 24, "conversation")
    counts = [
        [variant[key] for key in ("passed", "failed", "agent_errors", "unscored")] for variant in report["variants"]
    ]
    assert counts == [[66, 6, 0, 0], [40, 32, 0, 0]]
    assert report["variants"][1]["pass_k"] == pytest.approx([40 / 72, 32 / 72, 24 / 72])
    return report["comparisons"][0]["conclusion"]


def test_the_shop_example_finds_the_skipped_confirmation_and_keeps_to_its_own_parts(engine):
    faq, first = sample.start(), sample.start(sample.SHOP)
    assert (shop_story(first), story(faq), held()) == ("worse", ["better", 15, 3], [2, 2, 6, 2])
    with caller.speaking("zh"):
        assert (sample.start(sample.SHOP), sample.start()) == (first, faq)
        tasks.delete(first)
        agents.delete(agents.by_reference("Tea shop order agent").agent_id)
        evaluators.delete(evaluators.by_reference("Leaves the order right").evaluator_id)
        second = sample.start(sample.SHOP)
        assert (shop_story(second), held()) == ("worse", [2, 2, 6, 2])

        tasks.delete(second)
        sets.delete(sets.named("Tea shop orders").id)
        assert shop_story(sample.start(sample.SHOP)) == "worse"
