from itertools import count

from aiohttp import web

from core import agents
from tests.core.agents.backend import TOKEN, Backend

KEY = "planted-login-4821"


def shop(serve):
    backend, numbers = Backend(serve), count(1)
    backend.replies["setup"] = lambda: web.json_response({"id": f"t{next(numbers)}", "access_token": TOKEN})
    return backend


def open_hook(tab, name):
    tab.page.get_by_role("tab", name=name).click()
    return tab.idle()


def test_hooks_are_written_and_tried_in_the_form(visit, serve):
    backend, login = shop(serve), shop(serve)
    tab = visit("agents?new=1").fill("URL", backend.url + "/ask/{{id}}").fill("Input fields", "orders")
    tab.fill("Headers", "Authorization: Bearer {{access_token}}").fill("orders", "A-7")
    tab.page.get_by_text("Hooks", exact=True).click()
    tab.shot("hooks-empty").fill("Setup hook URL", login.url + "/setup")
    tab.fill("Setup hook body", '{"orders": "{{orders}}", "login": "{{secret_login}}"}')
    tab.fill("Key {{secret_login}}", KEY).click("Try it").sees("HTTP 200").shot("hooks-tried")
    tab.choose("Keep a value from the reply", "$.id").choose("Keep a value from the reply", "$.access_token")
    tab.sees('{{id}} = "t1"').shot("hooks-picked")
    assert [request[3] for request in login.requests] == [f'{{"orders": "A-7", "login": "{KEY}"}}']

    tab.click("Send").sees("Turn 1").click("Send").sees("It carried what setup returned: id")
    open_hook(tab, "State hook").fill("State hook URL", backend.url + "/state/{{id}}")
    tab.click("Read the state").sees('"status": "failed"')
    open_hook(tab, "Teardown hook").fill("Teardown hook URL", backend.url + "/teardown/{{id}}")
    tab.sees("idle minutes").shot("hooks-state").click("New conversation").sees("Teardown of the conversation before")
    assert backend.sent == ["POST /ask/t1", "POST /ask/t1", "POST /state/t1", "POST /teardown/t1"]
    assert TOKEN not in tab.page.content()

    # A changed request ends the conversation, and so does saving a new agent.
    tab.click("Send").sees("Turn 1").fill("Body", '{"text": "{{query}}"}').click("Send").sees('{{id}} = "t3"')
    tab.sees("Turn 1").click("Save agent").sees("· v1").sees("Setup hook · State hook · Teardown hook")
    assert backend.sent[4:] == ["POST /ask/t2", "POST /teardown/t2", "POST /ask/t3", "POST /teardown/t3"]
    [agent] = agents.listed()
    assert agent.connection.setup.output == {"id": "$.id", "access_token": "$.access_token"}
    assert agents.key_names(agent.agent_id, login.url) == ["secret_login"]
    assert KEY not in str(backend.requests)


def test_debug_says_what_broke_in_chinese(visit, serve):
    backend = Backend(serve)
    settings = backend.settings(output={"answer": "$.text", "tool_calls": "$.calls"}, tool_error="^Error")
    agent = agents.create("Shop", agents.read_connection(settings))
    tab = visit(f"agents?agent={agent.agent_id}", "zh").click("发送").sees("done")

    backend.replies["ask"] = {"text": "no", "calls": [{"name": "cancel", "result": "Error: shipped"}]}
    tab.click("发送").sees("1 次调用失败")
    tab.fill("智能体名称", "商店").click("保存智能体").sees("商店 · v1").sees("1 次调用失败")
    assert agents.latest(agent.agent_id).connection == agents.read_connection(settings)

    backend.replies |= {"teardown": lambda: web.Response(status=500, text="stuck"), "setup": {"name": "x"}}
    tab.page.get_by_text("钩子", exact=True).click()
    tab.click("清理").sees("stuck").shot("hooks-stuck-zh").click("试一下").sees("$.id").sees("上一个会话的清理")
    tab.shot("hooks-broken-zh").click("发送").sees("未发送")
    assert backend.sent[3:] == ["DELETE /teardown/41"] * 2 + ["POST /setup"] * 2
