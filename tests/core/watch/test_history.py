from datetime import UTC

import pytest
from lxml import html

from core import agents, reports, sets, tasks
from core.reports import history
from tests.support.nights import Bot
from tests.support.tasks import chat_agent, run_task

pytestmark = pytest.mark.usefixtures("engine")


def page_of(key):
    agent = history.tested_agent(key)
    return history.history(agent, agent.lines[0])


@pytest.fixture
def bot(chat_server):
    bot = Bot(chat_server, 10)
    bot.connection = agents.Connection(preset="openai-chat", url=bot.server.url, model="m", price_in=2, price_out=4)
    bot.agent_id = agents.create("Bot", bot.connection).agent_id
    return bot


@pytest.mark.both_databases
def test_an_agents_line_has_its_figures_marks_and_cases_and_no_experiment(bot, tmp_path):
    def run(wrong, name="bot", **keys):
        bot.wrong = set(wrong)
        return bot.run(tmp_path, **{"variants": [{"name": name, "agent": "Bot"}]} | keys)

    trial = {"name": "trial", "agent": "Bot", "override": {"prompt": "Be brief."}}
    first = run([9], label="1.0")
    run([9, 1], "renamed", label="1.0")
    run(range(10), variants=[trial])
    agents.save(bot.agent_id, bot.connection.model_copy(update={"model": "m2"}), name="Shop bot")
    bot.cases = [{"query": "c10 t1", "reference": "c10 t1"}, *bot.cases]
    run([9, 2], variants=[{"name": "old", "agent": "Shop bot@1"}, {"name": "new", "agent": "Shop bot"}], label="2.0")
    loose = [{"name": "exact", "rules": [{"op": "contains"}]}]
    last = run([9, 2, 1], variants=[{"name": "x", "agent": "Shop bot"}], evaluators=loose)

    found = page_of(str(bot.agent_id))
    rate, exact, latency, cost = found.series
    assert (found.agent.name, found.agent.experiments, [side.variant for side in found.runs]) == (
        "Shop bot",
        2,
        [0, 0, 1, 0],
    )
    assert [mean.value for mean in rate.means.values()] == [0.9, 0.8, 9 / 11, 8 / 11]
    own = reports.report(last.id)
    assert (
        rate.means[last.id].interval == own.rates[0].interval
        and exact.means[last.id].interval == own.score_intervals[0, 0]
    )
    assert latency.means[last.id].value == pytest.approx(own.performance[0].latency.mean)
    assert cost.means[first.id].value == pytest.approx((10 * 2 + 5 * 4) / 1e6)
    assert found.marks == {2: ["The set “cases”: v1 → v2.", "The agent: v1 → v2."], 3: ["The evaluators: exact."]}
    assert [(side.task.draft.label, side.task.name) for side in found.releases] == [
        ("1.0", "nightly 2"),
        ("2.0", "nightly 4"),
    ]
    assert [(each.passed, each.is_newly_failing, each.flips) for each in found.cases] == [
        ((True, False, True, False), False, True),
        ((True, True, False, False), True, False),
    ]


def test_other_cases_make_another_line_and_recorded_answers_none(bot, tmp_path):
    for name in ("cases", "cases", "other"):
        task = bot.run(tmp_path, variants=[{"agent": "Bot"}], set_name=name)
    recorded = run_task(tmp_path, [{"query": "q", "output": "a"}], set_name="log")
    sets.delete(task.plan.sets[0].set_id)
    agents.delete(bot.agent_id)
    [agent] = history.tested_agents()
    assert [(line.name, len(line.runs)) for line in agent.lines] == [("cases", 2), ("other", 1)]
    assert (history.agent_key(task), history.agent_key(recorded)) == (agent.key, None)


def test_a_task_files_agent_is_known_by_its_address_and_model(chat_server, tmp_path):
    bot = Bot(chat_server, 2)
    same = chat_agent(bot.server)
    for variant in (same, same | {"name": "renamed"}, chat_agent(bot.server, "other")):
        bot.run(tmp_path, variants=[variant])
    assert [(each.name, len(each.lines[0].runs)) for each in history.tested_agents()] == [("other", 1), ("renamed", 2)]


def test_the_download_is_one_page_in_which_text_stays_text(bot, tmp_path):
    bot.says = hostile = '<script>alert(1)</script><img src="x">'
    for wrong in ((), (1,)):
        bot.wrong = set(wrong)
        task = bot.run(tmp_path, variants=[{"agent": "Bot"}], name=hostile)
    tasks.set_label(task.id, hostile)
    page = html.fromstring(history.as_webpage(page_of(str(bot.agent_id)), UTC).decode())
    assert page.xpath("//script | //img | //link") == [] and len(page.xpath("//svg")) == 4
    assert all(link.startswith("http://127.0.0.1:8501/reports?task=") for link in page.xpath("//a/@href"))
    assert page.xpath("//section[h3='Newly failing (1)']//td[2]/text()") == [hostile]
    assert page.xpath("//section[h3='By release']//td[3]/text()") == ["90.0% (59.6%–98.2%)"]
