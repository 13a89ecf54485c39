from core import channels
from tests.support.channels import TOKEN, Service
from tests.support.tasks import run_task


def test_a_channel_and_a_schedule_are_made_changed_and_never_show_the_url(client, tmp_path, serve):
    chat = Service(serve)
    run_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}], token_budget=500)
    made = client.post("/channels", json={"name": "Chat", "kind": "wecom", "url": chat.url})
    assert client.patch("/channels/1", json={"name": "Team"}).json()["name"] == "Team"
    assert client.post("/channels/1/test").status_code == 204 and "“Team” works" in chat.texts[0]
    chat.refusing = True
    refused, listed = client.post("/channels/1/test"), client.get("/channels")
    assert "93000" in refused.json()["error"]["message"] == listed.json()["items"][0]["problem"]["message"]
    assert TOKEN not in made.text + refused.text + listed.text

    given = {"task": "nightly", "cron": "0 2 29 2 *", "timezone": "asia/shanghai", "notify": ["Team"]}
    assert [client.post("/schedules", json=given).status_code for _twice in range(2)] == [201, 409]
    found = client.patch("/schedules/1", json={"keep_days": 30}).json()
    assert "this task has 1." in found["blind_spots"][0]
    assert [found[key] for key in ("timezone", "notify", "keep_days", "token_budget", "pinned")] == [
        *("Asia/Shanghai", ["Team"], 30, 500, "nightly")
    ]
    assert [time[4:] for time in found["next"]] == ["-02-28T18:00:00Z"] * 3
    assert client.post("/schedules/1/pause").json()["next"] == []


def test_a_mail_channel_keeps_its_settings_through_a_change(client):
    mail = {"host": "127.0.0.1", "user": "a@example.com", "recipients": ["b@example.com"]}
    client.post("/channels", json={"name": "Mail", "kind": "email", "mail": mail, "secret": "open sesame"})
    found = client.patch("/channels/1", json={"every_run": True}).json()
    assert found["mail"] == mail | {"port": 465, "security": "tls", "sender": "a@example.com"}
    assert found["has_secret"] and channels.get(1).every_run
