import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from core import agents, annotation, notices, people, schedules, sets, tasks
from core.caller import Caller, Role, acting_as
from core.errors import AssayError
from core.schedules import starter
from tests.support.channels import Service
from tests.support.nights import MONDAY, Bot, night, repeat, settled
from tests.support.tasks import chat_agent, run_task
from tests.support.waiting import until

CASES = [{"query": "q", "reference": "a", "output": "a"}]
DAY = timedelta(days=1)


@pytest.fixture
def task(engine, tmp_path):
    return run_task(tmp_path, CASES, token_budget=500)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def names():
    return [each.name for each in reversed(tasks.listed())]


def starts(schedule, since, hours):
    """Step a clock by ten minutes, and list the moments at which a run began."""
    found, runs = [], 1
    for step in range(hours * 6):
        starter.start_due(moment := since + timedelta(minutes=10 * step))
        if (count := tasks.count()) > runs:
            found += [f"{moment:%d %H:%M}"] * (count - runs)
            runs = count
            tasks.wait(schedules.get(schedule.id).latest.id)
    return found


@pytest.mark.parametrize(
    ("cron", "since", "hours", "expected"),
    [
        # In Berlin, 02:30 doesn't come on 25 March 2131, and comes twice on 28 October. These times are UTC.
        ("30 2 * * *", "2131-03-24", 72, ["24 01:30", "25 01:00", "26 00:30"]),
        ("30 2 * * *", "2131-10-27", 72, ["27 00:30", "28 00:30", "29 01:30"]),
        ("30 * * * *", "2131-10-28", 3, ["28 00:30", "28 01:30", "28 02:30"]),
    ],
)
def test_both_changes_of_summer_time_give_the_right_runs(task, cron, since, hours, expected):
    assert starts(repeat(task, cron, "Europe/Berlin", utc(since)), utc(since), hours) == expected


def test_a_schedule_made_in_the_hour_that_comes_twice_does_not_look_back():
    timetable = schedules.read_timetable("30 2 * * *", "Europe/Berlin")
    assert timetable.times(1, utc("2131-10-28 01:10")) == [utc("2131-10-29 01:30")]


@pytest.mark.parametrize(
    "cron", ["", "0 2 * *", "0 0 2 * * *", "61 2 * * *", "0 2 30 2 *", "0 2 ? * *", "*/0 * * * *", "1," * 500]
)
def test_an_expression_that_names_no_time_is_refused(cron):
    with pytest.raises(AssayError, match="five fields"):
        schedules.read_timetable(cron, "UTC")


def test_times_and_zones_are_read_as_people_type_them():
    assert (
        schedules.read_timetable(" ３０　2  ＊ * 1，5 ", "asia/shanghai").described
        == "Every Monday / Friday at 02:30 (Asia/Shanghai)"
    )
    assert schedules.read_timetable("@daily", "America/New York").described == "Every day at 00:00 (America/New_York)"
    assert {f"{schedules.read_time(text)}" for text in ("2:00", "02：00", " 2 ", "2.00", "02:00:00")} == {"02:00:00"}
    with pytest.raises(AssayError, match="Did you mean “Asia/Shanghai”"):
        schedules.read_timetable("0 2 * * *", "Asia/Shangai")
    with pytest.raises(AssayError, match="24-hour"):
        schedules.read_time("2 pm")


def test_a_run_takes_the_latest_set_keeps_its_budget_and_is_compared_with_the_one_before(task):
    schedule = repeat(task, token_budget=500)
    assert schedule.next_times == [MONDAY + timedelta(days=n, hours=2) for n in range(3)]
    sets.add_rows(set_id := task.plan.sets[0].set_id, [{"query": "new"}])
    sets.commit(set_id)
    second, third = night(schedule), night(schedule)
    assert (second.name, second.cases, second.token_budget) == ("nightly 2", 2, 500)
    assert (second.draft.previous_task_id, third.draft.previous_task_id) == (task.id, second.id)

    schedules.change(schedule.id, replace(schedule.settings, against_pinned=True, pinned_task_id=second.id))
    assert night(schedule).draft.previous_task_id == second.id
    settled()
    assert [str(each.message) for each in notices.recent()] == ["“nightly” has finished."]


def test_a_schedule_outlives_its_task_and_its_runs_outlive_it(engine, tmp_path, chat_server, monkeypatch):
    bot = Bot(chat_server, 2)
    bot.server.key = "sk-0123456789"
    monkeypatch.setenv("BOT_KEY", bot.server.key)
    first = bot.run(tmp_path, variants=[chat_agent(bot.server, api_key_env="BOT_KEY")])
    schedule = repeat(first, pinned_task_id=first.id)
    with pytest.raises(AssayError, match="repeated already"):
        repeat(first)
    monkeypatch.delenv("BOT_KEY")
    tasks.delete(first.id)
    run = night(schedule)
    assert run.status == "completed" and schedules.get(schedule.id).pinned.id == run.id
    schedules.delete(schedule.id)
    starter.start_due(MONDAY + 9 * DAY)
    assert names() == ["nightly"] and schedules.listed() == []


def test_runs_keep_their_agents_version_unless_told_to_follow(engine, tmp_path, chat_server):
    bot = Bot(chat_server, 2)
    connection = agents.Connection(preset="openai-chat", url=bot.server.url, model="old")
    stored = agents.create("Bot", connection)
    schedule = repeat(bot.run(tmp_path, variants=[{"agent": "Bot"}]))
    agents.save(stored.agent_id, connection.model_copy(update={"model": "new"}))
    assert night(schedule).plan.variants[0].number == 1
    schedules.change(schedule.id, replace(schedule.settings, latest_versions=True))
    assert night(schedule).plan.variants[0].number == 2
    assert tasks.dependents("agent", stored.agent_id).schedules == ["nightly"]


def test_after_downtime_there_is_one_catch_up_and_one_missed_event(task, serve):
    hook, chat = Service(serve, "webhook"), Service(serve)
    schedule = repeat(task, channel_ids=(hook.channel("Hook").id, chat.channel().id))
    for _again in range(3):
        night(schedule, MONDAY + 9 * DAY + timedelta(hours=8))
    settled()
    assert names() == ["nightly", "nightly 2"] and hook.events == ["missed", "completed"]
    assert schedules.get(schedule.id).next_at == MONDAY + 10 * DAY + timedelta(hours=2)

    night(schedule, MONDAY + 10 * DAY + timedelta(hours=8))
    night(schedule, MONDAY + 11 * DAY + timedelta(hours=2, minutes=1))
    settled()
    assert hook.events[2:] == ["missed", "completed", "completed"]
    told, ended = chat.texts
    assert "missed its run of 2131-01-01 02:00 (UTC)" in told and "Runs start on time again." in ended


def test_a_pause_misses_nothing(task):
    schedule = repeat(task)
    schedules.pause(schedule.id)
    starter.start_due(MONDAY + 5 * DAY)
    assert names() == ["nightly"] and schedules.get(schedule.id).coming == "Paused"
    schedules.resume(schedule.id)
    assert schedules.get(schedule.id).next_at > datetime.now(UTC)


@pytest.mark.both_databases
def test_a_run_never_overlaps_its_predecessor(engine, tmp_path, chat_server, serve):
    may_answer = threading.Event()

    async def reply(body):
        while not may_answer.is_set():
            await asyncio.sleep(0.02)
        return "a"

    hook = Service(serve, "webhook")
    may_answer.set()
    first = run_task(tmp_path, CASES, variants=[chat_agent(chat_server(reply))])
    schedule = repeat(first, channel_ids=(hook.channel().id,))
    may_answer.clear()
    for days in range(4):
        starter.start_due(MONDAY + days * DAY + timedelta(hours=2))
    until(lambda: hook.events)
    assert names() == ["nightly", "nightly 2"] and "the run before hasn't ended" in hook.texts[0]
    with pytest.raises(AssayError, match="never overlap"):
        tasks.rescore(first.id, [first.draft.evaluators[0].model_copy(update={"name": "other", "must_pass": True})])

    may_answer.set()
    tasks.wait(tasks.named("nightly 2").id)
    night(schedule, MONDAY + 3 * DAY + timedelta(hours=3))
    settled()
    assert len(names()) == 3 and hook.events == ["missed", "completed", "completed"]
    assert not any("on time again" in text for text in hook.texts)


@pytest.mark.both_databases
def test_many_who_try_at_once_start_each_run_once(task):
    schedule, together = repeat(task), threading.Barrier(4)

    def start(moment):
        together.wait()
        starter.start_due(moment)

    with ThreadPoolExecutor(4) as pool:
        for days in range(4):
            list(pool.map(start, [MONDAY + days * DAY + timedelta(hours=2)] * 4))
            tasks.wait(schedules.get(schedule.id).latest.id)
    settled()
    assert names() == ["nightly", *(f"nightly {n}" for n in range(2, 6))] and not schedules.get(schedule.id).standing


@pytest.mark.postgresql
def test_two_servers_catch_up_once_and_tell_of_it_once(tmp_path, serve, assay):
    from tests.support.browser import App
    from tests.support.tasks import write_task

    hook = Service(serve, "webhook")
    assert assay("run", write_task(tmp_path, CASES)).returncode == 0
    servers = [App(tmp_path / f"{n}.log") for n in range(2)]
    try:
        for server in servers:
            server.start()
        # The last time was half a year ago, so the next won't come during the test.
        then = datetime.now(UTC) - 180 * DAY
        repeat(
            tasks.named("nightly"), f"0 2 1 {then.month} *", since=then - 800 * DAY, channel_ids=(hook.channel().id,)
        )
        until(lambda: "completed" in hook.events)
        settled()
    finally:
        for server in servers:
            server.stop()
    assert names() == ["nightly", "nightly 2"] and hook.events == ["missed", "completed"]
    assert not any('"errors"' in server.log.read_text() for server in servers)


def test_it_acts_with_its_owners_present_role(task, configure, serve):
    configure(ASSAY_PASSWORD="open sesame")
    people.by_password("Ed", "open sesame", "127.0.0.1")
    chat = Service(serve)
    told = (chat.channel().id,)
    with acting_as(Caller("Ed", Role.EDITOR)):
        schedule = repeat(task, channel_ids=told)
    assert night(schedule).created_by == "Ed"

    people.set_role(people.listed()[0].id, Role.ANNOTATOR)
    night(schedule), night(schedule), settled()
    [told] = chat.texts
    assert len(names()) == 2 and "Its owner, Ed, may no longer start tasks" in told
    assert "Its owner, Ed" in schedules.get(schedule.id).standing.described[0]

    schedules.change(schedule.id, schedule.settings)
    night(schedule), settled()
    assert len(names()) == 3 and "back to normal" in chat.texts[1]


def test_a_deleted_set_is_told_once_and_refuses_a_new_schedule(task, serve, tmp_path):
    chat, other = Service(serve), run_task(tmp_path, CASES)
    schedule = repeat(task, channel_ids=(chat.channel().id,))
    sets.delete(task.plan.sets[0].set_id)
    night(schedule), night(schedule), settled()
    assert len(chat.texts) == 1 and "has been deleted" in chat.texts[0]
    with pytest.raises(AssayError, match="has been deleted"):
        repeat(other)


@pytest.mark.both_databases
def test_thinning_keeps_a_run_a_week_and_spares_the_annotated_labelled_and_pinned(task):
    schedule = repeat(task)
    runs = [night(schedule) for _night in range(12)]
    with acting_as(Caller("Ann", Role.ANNOTATOR)):
        annotation.annotate(runs[1].id, annotation.results.ids(runs[1].id), {"verdict": "fail"})
    tasks.set_label(runs[2].id, "2.4")
    schedules.change(schedule.id, replace(schedule.settings, keep_days=2, pinned_task_id=runs[3].id))
    settled()
    runs.append(night(schedule))
    # 6 ends the first week, 9 is the last old run of the second, and the rest are young.
    assert names() == ["nightly", *(runs[n].name for n in (1, 2, 3, 6, 9, 10, 11, 12))]
    assert night(schedule).name == "nightly 15"


def test_what_a_schedule_would_not_notice_is_said(engine, tmp_path):
    def missed(count, **keys):
        cases = [{"query": f"q{n}", "reference": "a", "output": "a"} for n in range(count)]
        return [str(each) for each in schedules.blind_spots(run_task(tmp_path, cases, **keys))]

    (few,) = missed(39)
    assert "at least 8 conversations break, and this task has 39" in few
    assert missed(40) == missed(4, must_pass={"column": "output", "values": ["a"]}) == []
    assert "only must-pass raises an alert" in missed(40, gates={"fail_under": 0.8})[0]
    sets.add_cases(sets.named("cases").id, [sets.NewCase("One more")])
    assert "leave out the changes to “cases”" in str(schedules.blind_spots(tasks.listed()[0])[-1])
