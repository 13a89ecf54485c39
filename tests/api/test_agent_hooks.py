def test_hooks_go_in_and_come_out_without_their_keys(client):
    connection = {
        "url": "http://127.0.0.1:9/threads/{{thread}}",
        "body": {"q": "{{query}}"},
        "output": {"tool_calls": "$.calls", "pieces": "auto"},
        "setup": {
            "url": "http://127.0.0.1:10/threads",
            "body": {"client_secret": "planted-4821", "orders": "{{orders}}"},
            "output": {"thread": "$.id"},
        },
        "teardown": {"url": "http://127.0.0.1:9/threads/{{thread}}", "method": "DELETE"},
        "serial": True,
        "tool_error": "^Error",
    }
    reply = client.post("/agents", json={"name": "Shop", "connection": connection})
    agent, shown = reply.json(), reply.json()["connection"]

    assert "planted" not in reply.text
    assert (agent["key_names"], shown["inputs"], shown["state"]) == (["secret_2"], ["orders"], None)
    assert (shown["serial"], shown["tool_error"]) == (True, "^Error")
    assert client.patch(f"/agents/{agent['id']}", json={"connection": shown}).json() == agent

    shown["teardown"]["output"] = {"gone": "$.ok"}
    assert "Only the setup hook" in client.patch(f"/agents/{agent['id']}", json={"connection": shown}).text
