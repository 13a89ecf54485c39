from core import agents, tasks
from tests.support.servers import last_message
from tests.support.tasks import chat_agent, numbered, run_task


def test_last_release_is_compared_without_asking_it_stops_when_clear_and_the_rest_is_run(
    app, visit, tmp_path, chat_server
):
    app.start()
    old, new = chat_server(lambda body: "no"), chat_server(last_message)
    released = run_task(tmp_path, numbered(80), name="release", label="2.3", variants=[chat_agent(old)], concurrency=20)
    agents.create("New bot", agents.Connection(preset="openai-chat", url=new.url, model="m"))
    tab = visit(f"tasks?copy={released.id}").fill("Concurrency", "4").click("Next").click("Next")
    tab.pick("Use an earlier task's outputs").choose("Earlier task", "release · 2.3").shot("reuse")
    tab.click("Next").click("Next").pick("Other agents, versions or columns")
    tab.page.get_by_text("Stop when it's clear").click()
    tab.idle().page.reload()
    tab.sees("Stop when it's clear").idle().shot("stop-when-clear").click("Next").sees("≤ 80")
    tab.click("Try three cases").sees("c2 t1").shot("stop-review").click("Start")
    tab.sees("It stopped early, after").sees("“New bot” is better than").shot("stopped")
    task = tasks.listed()[0]
    assert task.stopped_early and (len(old.requests), len(new.requests)) == (80, task.cases + 3)

    chinese = visit(f"reports?task={task.id}", "zh").sees("任务提前停止").shot("stopped-zh")
    chinese.open("tasks").sees("已提前停止").shot("stopped-tasks-zh")
    tab.click("Run the rest").sees("(80 of 80)")
    assert tasks.wait(task.id).cases == 80 and len(new.requests) == 83

    tasks.delete(released.id)
    chinese.open(f"tasks?copy={task.id}").sees("以往任务：").click("下一步").click("下一步").shot("reuse-deleted-zh")
    tab.open(f"reports?task={task.id}&tab=configuration").sees("Earlier task")
