from dataclasses import replace

import pytest
from aiohttp import web

from core import alerts, channels, notices, schedules, tasks
from core.alerts import deliveries
from core.errors import AssayError
from tests.support.channels import TOKEN, Service
from tests.support.nights import Bot, night, repeat, settled
from tests.support.tasks import judge, run_task, write_task
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("engine")
CASES = [{"query": "q", "reference": "a", "output": "a"}]


@pytest.fixture
def watched(tmp_path, chat_server, serve):
    """watched() gives a function that runs a night with these cases wrong, and returns what the chat then heard."""

    def watched(**keys):
        bot, chat = Bot(chat_server), Service(serve)
        schedule = repeat(bot.run(tmp_path, **keys), channel_ids=(chat.channel().id,))

        def heard(wrong=()):
            bot.wrong, before = set(wrong), len(chat.texts)
            night(schedule), settled()
            return "".join(chat.texts[before:])

        heard.bot, heard.schedule = bot, schedule
        return heard

    return watched


@pytest.mark.both_databases
def test_a_clear_drop_is_told_once_with_its_interval_cases_and_link_and_so_is_its_end(watched):
    heard = watched(label="1.0")
    heard.bot.says = "@all no"
    assert heard() == ""
    title, last, pinned, rate, *cases, more, link = heard(range(12)).split("\n")
    assert title == "Assay: “nightly 3” needs a look"
    assert last == "“nightly 3” is worse than “nightly 2”: −30.0 points (likely −43.7 to −13.4)."
    assert "“nightly (1.0)”" in pinned and pinned.endswith("That is the pinned release.")
    assert "passed 70.0% (28 of 40)" in rate
    assert (cases[0], len(cases), more) == ("  Broken: c0 t1 → ＠all no", 5, "  More that broke: 7.")
    assert link == f"http://127.0.0.1:8501/reports?task={tasks.named('nightly 3').id}"
    assert "“nightly 3” needs a look" in str(notices.recent()[0].message)

    # Half recovered, it would no longer raise an alert, but it hasn't ended.
    assert heard(range(12)) == heard(range(6)) == ""
    assert "has dropped" in schedules.get(heard.schedule.id).standing.described[0]
    assert "is back to normal" in (ended := heard()) and "The drop has ended." in ended
    assert heard() == "" and not schedules.get(heard.schedule.id).standing


def test_slow_decay_is_caught_against_the_pinned_release_and_again_when_it_goes_on(watched):
    heard = watched()
    told = [heard(range(wrong)) for wrong in (4, 7, 10, 14, 18)]
    assert [bool(text) for text in told] == [False, False, True, False, True]
    assert "is worse than “nightly”: −25.0 points" in told[2] and told[2].endswith("tab=comparison&against=1")
    assert "is worse than “nightly 4”: −20.0 points" in told[4]

    schedule = schedules.get(heard.schedule.id)
    schedules.change(schedule.id, replace(schedule.settings, pinned_task_id=schedule.latest.id))
    assert heard(range(18)) == "" and not schedules.get(schedule.id).standing


def test_a_must_pass_failure_is_told_for_each_new_case_and_a_missed_rate_is_not(watched):
    rule = {"name": "exact", "rules": [{"op": "equals"}], "must_pass": True}
    heard = watched(evaluators=[rule], gates={"fail_under": 1})
    assert "Not passed: c3 t1 → no" in heard([3])
    assert heard([3]) == ""
    assert "c5 t1" in (second := heard([3, 5])) and "c3 t1" not in second
    assert heard([5]) == heard([3]) == ""
    assert "All that must pass does so again." in heard()


def test_a_run_that_pauses_each_night_is_told_once(watched):
    heard = watched(concurrency=1)
    settings = heard.schedule.settings
    schedules.change(heard.schedule.id, replace(settings, token_budget=20))
    assert "is paused: The budget of 20 tokens" in heard()
    assert heard() == ""
    schedules.change(heard.schedule.id, settings)
    assert "Runs complete again." in heard()

    # An old run that ends late says nothing of tonight.
    heard.bot.wrong, old = set(range(40)), tasks.named("nightly 2").id
    tasks.revise(old, token_budget=0), tasks.resume(old), tasks.wait(old), settled()
    assert not schedules.get(heard.schedule.id).standing


def test_a_run_in_which_the_judge_scores_nothing_is_a_fault(tmp_path, chat_server, serve):
    says, chat = ['{"reason": "Right.", "score": 1}'], Service(serve)
    task = run_task(tmp_path, CASES, evaluators=[judge(chat_server(lambda body: says[-1]))])
    schedule = repeat(task, channel_ids=(chat.channel().id,))
    says.append("No idea.")
    night(schedule), night(schedule), settled()
    assert ["no pass rate" in text for text in chat.texts] == [True]


def test_a_task_without_a_schedule_is_held_against_the_last_of_its_name(tmp_path, chat_server, serve):
    bot, chat, chatty, hook = Bot(chat_server), Service(serve), Service(serve), Service(serve, "webhook")
    chat.channel(language="zh"), chatty.channel("All", every_run=True)
    keys = {"notify": ["Team chat", "All", {"webhook": hook.url}], "gates": {"fail_under": 0.9}}
    bot.run(tmp_path, **keys), settled()
    bot.wrong = set(range(10))
    task = bot.run(tmp_path, **keys)
    settled()
    assert len(chat.texts) == 1 and "需要关注" in chat.texts[0]
    assert len(chatty.texts) == 2 and "GATE FAILED (fail-under)" in chatty.texts[1]
    assert hook.events == ["completed", "completed", "gate_failed"]
    body = hook.bodies[-1]
    assert (body["task"], body["alert"]) == ({"id": task.id, "name": "nightly 2"}, True)
    assert (body["report"]["variants"][0]["pass_rate"], body["report"]["gates"][0]["passed"]) == (0.75, False)

    exported = tasks.as_task_file(task.id)
    assert "- Team chat" in exported and "webhook_env: WEBHOOK_URL_1" in exported and TOKEN not in exported
    channels.delete(channels.named("Team chat").id)
    tasks.wait(tasks.run_again(task.id)), settled()
    assert (len(chat.texts), len(hook.events)) == (1, 5)


@pytest.mark.both_databases
def test_a_refused_message_is_tried_again_shows_on_its_channel_and_leaves_the_task_alone(tmp_path, serve):
    chat = Service(serve)
    chat.refusing, channel = True, chat.channel(every_run=True)
    task = run_task(tmp_path, CASES, notify=["Team chat"])
    until(lambda: len(chat.attempts) > 1)
    shown = channels.get(channel.id)
    assert "93000" in str(shown.problem) and shown.waiting == 1 and tasks.get(task.id).status == "completed"
    chat.refusing = False
    settled()
    assert len(chat.texts) == len(set(chat.attempts)) == 1 and channels.get(channel.id).problem is None


def test_a_message_that_is_given_up_rings_the_bell(tmp_path, serve, monkeypatch):
    async def down(request):
        return web.Response(status=503)

    monkeypatch.setattr(deliveries, "RETRY_SECONDS", (0.1,))
    task = run_task(tmp_path, CASES, notify=[{"webhook": (url := serve(down)) + "/" + TOKEN}])
    settled()
    assert str(notices.recent()[0].message) == f"A message to {url} was given up. The server answered HTTP 503: ∅"
    assert alerts.deliver_for(task.id) == []


@pytest.mark.parametrize(
    ("notify", "named"),
    [
        (["Team chta"], "Did you mean “Team chat”"),
        ([f"http://127.0.0.1:9/{TOKEN}"], "{webhook: URL}"),
        ([{"webhook": f"127.0.0.1/{TOKEN}"}], "must start with http"),
        ([{"webhook_env": "UNSET_HOOK"}], "UNSET_HOOK is not set"),
        ([{"hook": "x"}], "not a known key"),
        (["Team chat"] * 11, "Channels of a task"),
    ],
)
def test_a_faulty_notify_is_refused_without_its_url(tmp_path, serve, notify, named):
    Service(serve).channel()
    with pytest.raises(AssayError) as refused:
        tasks.read_task_file(write_task(tmp_path, CASES, notify=notify))
    assert named in str(refused.value) and TOKEN not in str(refused.value)
