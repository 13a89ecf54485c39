import json

import pytest
from aiohttp import web
from playwright.sync_api import expect

from core import agents, llm

KEY = "sk-planted-7Qx9LmN2vR4t"


async def shop(request):
    if request.headers.get("Authorization") != f"Bearer {KEY}":
        return web.json_response({"message": "wrong key"}, status=401)
    body = await request.json()
    text = f"{'Again' if body.get('chat_id') == 'c-1' else 'Yes'}: {body['question']} ![x](http://a.example/x.png)"
    data = {"text": text, "brief": "Short one", "chat_id": "c-1", "docs": [{"text": "Seven days"}], "echo": KEY}
    return web.json_response({"code": 0, "data": data})


def curl(url):
    body = json.dumps({"question": "Can I return it?", "chat_id": "", "model": "small"})
    return f"curl '{url}/ask' -H 'Authorization: Bearer {KEY}' -d '{body}'"


def test_from_a_pasted_command_to_a_saved_agent_and_its_next_version(visit, serve, app, workspace):
    tab = visit("agents").sees("No agents yet").click("New agent").shot("agents-new")
    tab.fill("curl command", "wget x").click("Fill the form").sees("must start with curl")
    tab.fill("curl command", curl(serve(shop))).click("Fill the form")
    received = []
    tab.click("Send").sees("Yes: Can I return it?").sees("1 passage").shot("agents-debug")
    tab.fill("Test message", "And shoes?").click("Send").sees("Again: And shoes?")
    tab.choose("Which field is the answer?", "Short one")
    expect(tab.page.locator(".assay-text").first).to_have_text("Short one")
    tab.choose("Which field is the answer?", "$.data.text")
    tab.page.get_by_text("Request and reply").first.click()
    tab.sees("Authorization: Bearer ••••••").shot("agents-exchange")
    assert KEY not in tab.page.content()
    tab.fill("Agent name", "Shop bot").click("Save agent").sees("Shop bot · v1")

    [agent] = agents.listed()
    assert tab.page.url.endswith(f"/agents?agent={agent.agent_id}")
    assert (agent.connection.output.answer, agent.connection.output.session) == ("$.data.text", "$.data.chat_id")

    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    tab.open(f"agents?agent={agent.agent_id}")
    tab.fill("Body", '{"question": "{{query}}",\n "model" "big"}').click("Validate JSON").sees("line 2, column 10")
    tab.fill("Body", '{"question": "{{query}}", "model": "big"}').click("Send").sees("Yes: Hello")
    tab.page.get_by_text("Advanced", exact=True).click()
    tab.choose("Model field", "$.model").shot("agents-advanced").click("Save agent").sees("Shop bot · v2")
    assert agents.latest(agent.agent_id).connection.model == "big"
    tab.page.get_by_role("tab", name="Versions").click()
    tab.sees("+  model: big").shot("agents-versions")

    tab.click("Copy").sees("Shop bot 2 · v1").click("Delete").sees("Reports of finished tasks stay whole")
    tab.click("Delete", tab.page.get_by_role("dialog")).sees("New agent").shot("agents-list")
    assert [one.name for one in agents.listed()] == ["Shop bot"]
    assert received
    stored = [file.read_bytes() for file in (*workspace.rglob("*"), app.log) if file.is_file()]
    assert not [data for data in stored + received if KEY.encode() in data]


def test_paths_are_guessed_from_the_first_good_reply(visit, serve):
    busy = {"answer": "", "error": "overloaded"}
    replies = [busy, {"answer": "Seven days", "error": None}, {"answer": "Sorry", "error": "out of order"}]

    async def handle(request):
        return web.json_response(replies.pop(0))

    tab = visit("agents?new=1").fill("URL", serve(handle)).click("Send").sees("The reply holds an error")
    tab.shot("agents-error-first").click("Send").sees("Seven days")
    tab.click("Send").sees("out of order").shot("agents-error-later")
    tab.fill("Agent name", "Busy bot").click("Save agent").sees("Busy bot · v1")
    output = agents.by_reference("Busy bot").connection.output
    assert (output.answer, output.error) == ("$.answer", "$.error")


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", ("curl command", "Fill the form", "Treat as a key", "Send", "Save agent")),
        ("zh", ("curl 命令", "自动填写", "设为密钥", "发送", "保存智能体")),
    ],
)
def test_a_random_value_is_offered_as_a_key(visit, serve, workspace, language, words):
    command, fill, take, send, save = words
    value = "Zq8rT2mXv9LpK4wNb7YcH3sJ"

    async def gate(request):
        return web.json_response({"answer": "Let in" if request.headers["X-Tenant"] == value else "Kept out"})

    tab = visit("agents?new=1", language)
    tab.fill(command, f"""curl {serve(gate)}/ask -H 'X-Tenant: {value}' -d '{{"q": "Hi"}}'""").click(fill)
    tab.sees(take).shot(f"agents-key-offer-{language}").click(send).sees("Let in").click(take)
    expect(tab.page.get_by_role("button", name=take)).to_have_count(0)
    tab.click(send).sees("Let in").shot(f"agents-key-taken-{language}")
    assert value not in tab.page.content()
    tab.click(save).sees("· v1")
    [agent] = agents.listed()
    assert agents.access(agent.agent_id, agent.connection).keys == {"secret": value}
    assert not [file for file in workspace.rglob("*") if file.is_file() and value.encode() in file.read_bytes()]


def test_models_and_presets_in_chinese(visit, chat_server):
    server = chat_server(lambda body: "好的：" + body["messages"][0]["content"], key=KEY)
    tab = visit("agents?new=1", "zh").choose("服务", "Dify").shot("agents-dify-zh")
    expect(tab.page.get_by_role("textbox", name="服务地址")).to_have_value("https://api.dify.ai/v1")

    tab.page.get_by_role("combobox", name="服务").fill("已保存")
    tab.page.get_by_role("option", name="已保存的模型").click()
    tab.idle().click("添加模型").fill("服务地址（Base URL）", server.url).fill("模型 ID", "house")
    tab.fill("API 密钥", "wrong-key").click("测试连接").sees("密钥被拒绝")
    tab.fill("API 密钥", KEY).click("测试连接").sees("连接成功").shot("agents-add-model-zh").click("保存模型")
    tab.fill("系统提示词", "简短回答").click("发送").sees("好的：简短回答").shot("agents-debug-zh")
    tab.click("保存智能体").sees("house · v1")
    assert agents.by_reference("house").connection.model_id == llm.model_named("house").id

    tab.open("agents?tab=models").click("测试连接").sees("连接成功").shot("agents-models-zh").click("编辑")
    tab.fill("服务地址（Base URL）", "http://localhost:9/v1").click("保存模型").sees("请重新输入密钥")
    tab.shot("agents-edit-model-zh").fill("服务地址（Base URL）", server.url).fill("在 Assay 中的名称", "裁判")
    tab.click("保存模型").sees("已保存“裁判”")
    assert llm.model_named("裁判").has_key
    assert KEY not in tab.page.content()
