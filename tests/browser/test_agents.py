import asyncio
import json

import pytest
from aiohttp import web
from playwright.sync_api import expect

from core import agents, llm, tasks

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
    tab.choose("Open a version", "v1").sees("model: small").click("Restore as a new version").sees("Shop bot · v3")
    assert agents.latest(agent.agent_id).connection == agent.connection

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


def key_box(tab):
    return tab.page.get_by_role("textbox", name="API key", exact=True)


def leave_and_return(tab):
    tab.page.get_by_test_id("stTopNavLink").filter(has_text="Reports").click()
    tab.page.wait_for_url("**/reports")
    tab.idle().page.go_back()
    return tab.sees("Debug").idle()


def test_a_key_lasts_until_it_is_saved_and_stays_with_its_host(visit, serve):
    url = serve(shop)
    tab = visit("agents?new=1").fill("curl command", curl(url)).click("Fill the form")
    tab.fill("URL", "http://localhost:9/ask").fill("URL", f"{url}/ask")
    expect(key_box(tab)).to_have_attribute("placeholder", "Enter the key again")

    tab.fill("API key", KEY).fill("Input fields", "city").fill("city", "Oslo").fill("Test message", "Still here?")
    tab.open("agents?new=1").sees("A draft that you haven't saved was kept.").shot("agents-kept")
    expect(tab.page.get_by_role("textbox", name="city", exact=True)).to_have_value("Oslo")
    expect(tab.page.get_by_role("textbox", name="Test message")).to_have_value("Still here?")
    tab.click("Save agent").sees("The key that you entered is gone")
    assert agents.listed() == []

    leave_and_return(tab.fill("API key", "sk-first-0123456789"))
    expect(key_box(tab)).to_have_attribute("placeholder", "Entered. Type to replace it.")
    tab.click("Save agent").sees("· v1")
    [agent] = agents.listed()
    assert agents.access(agent.agent_id, agent.connection).keys == {"secret": "sk-first-0123456789"}

    leave_and_return(tab.idle().fill("API key", KEY)).click("Send").sees("Yes: Hello").click("Save agent").sees("· v2")
    tab.sees("Yes: Hello")
    assert agents.access(agent.agent_id, agent.connection).keys == {"secret": KEY}

    tab.fill("Agent name", "Mine")
    agents.save(agent.agent_id, agent.connection.model_copy(update={"retries": 0}))
    tab.click("Save agent").sees("Someone saved version 3").click("Save agent").sees("Mine · v4")

    tab.page.get_by_role("link", name="All agents").click()
    tab.idle().click("New agent").fill("curl command", curl(url)).click("Fill the form")
    leave_and_return(tab).click("Discard draft").fill("URL", f"{url}/ask").fill("Headers", "X-Key: {{secret}}")
    expect(key_box(tab)).to_have_attribute("placeholder", "Empty if none is needed")


def test_each_guess_is_in_view_and_debug_is_never_stale_or_stuck(visit, serve):
    async def handle(request):
        body = await request.json()
        while body["message"] == "hang" and request.transport and not request.transport.is_closing():
            await asyncio.sleep(0.05)
        if body.get("conversation_id") not in (None, "srv-7"):
            return web.json_response({"detail": "no such conversation"}, status=404)
        texts = ["Paris", "Paris is"] if body.get("conversation_id") else ["Paris"]
        stream = "".join(f"data: {json.dumps({'text': text})}\n\n" for text in texts)
        return web.Response(text=stream, content_type="text/event-stream", headers={"X-Conversation-Id": "srv-7"})

    body = {"prompt": "Answer briefly.", "message": "Capital?", "conversation_id": "conv-from-docs"}
    tab = visit("agents?new=1").fill("curl command", f"curl {serve(handle)} -d '{json.dumps(body)}'")
    tab.click("Fill the form").shot("agents-guesses").click("Send").sees("Turn 1: Capital?")
    tab.fill("Test message", "More").click("Send").sees("It carried the session id that turn 1 returned: srv-7")
    expect(tab.page.locator(".assay-text")).to_have_text(["Paris is", "Paris"])
    tab.shot("agents-carried").page.get_by_text("Request and reply").first.click()
    tab.page.get_by_role("tab", name="Raw reply").first.click()
    tab.sees("x-conversation-id: srv-7").pick("中文").sees("原始响应").shot("agents-carried-zh").pick("EN")

    tab.choose("The session id comes from", "Assay, one for each").sees("The form has changed since the last reply")
    expect(tab.page.locator(".assay-text")).to_have_count(0)
    tab.click("Send").sees("If it is the session id that the agent refuses").shot("agents-refused")
    tab.choose("The query goes in", "$.prompt")
    sent = json.loads(tab.page.get_by_role("textbox", name="Body", exact=True).input_value())
    assert sent == {"prompt": "{{query}}", "message": "Capital?", "conversation_id": "{{session}}"}

    tab.choose("The query goes in", "$.message").fill("Test message", "hang").button("Send").click()
    tab.sees("Waiting for the agent").click("Cancel")
    expect(tab.page.get_by_text("Waiting for the agent")).to_have_count(0)
    tab.click("Save agent").sees("· v1")
    [saved] = agents.listed()
    assert (saved.connection.output.pieces, saved.connection.prompt) == ("replace", "Answer briefly.")


def test_an_agent_keeps_its_models_old_settings_until_told(visit, chat_server):
    server = chat_server(lambda body: f"I am {body['model']}")
    model = llm.save_model("House", llm.Endpoint(url=server.url, model="old"))
    agent = agents.create("Bot", agents.on_model(model.id))
    llm.save_model("House", llm.Endpoint(url=server.url, model="new"), model_id=model.id)
    tasks.save(tasks.TaskDraft(name="Later", variants=[tasks.VariantDraft(name="v1", agent_version_id=agent.id)]))

    tab = visit(f"agents?agent={agent.agent_id}").click("Send").sees("I am old").sees("Model ID: old → new")
    tab.shot("agents-old-model").fill("System prompt", "Brief").click("Save agent").sees("Bot · v2")
    assert agents.latest(agent.agent_id).connection.model == "old"
    tab.idle().page.get_by_text("Take the model's new settings").click()
    tab.idle().click("Send").sees("I am new").click("Save agent").sees("Bot · v3")
    assert agents.latest(agent.agent_id).connection.model == "new"

    tab.idle().click("Delete").sees("These draft tasks will need another: Later.")
    tab.open("agents?tab=models").click("Delete").sees("These agents will need another: Bot.").shot("agents-delete")
