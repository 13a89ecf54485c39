import httpx

from core import attachments
from core.caller import Role
from tests.support.pictures import GREEN, RED, data_url


def test_a_case_takes_and_gives_attachments(client):
    cases = f"/sets/{client.post('/sets', json={'name': 'FAQ'}).json()['id']}/cases"
    client.post(cases, json={"cases": [{"query": "q", "attachments": [data_url(RED, name="a.png")]}]})
    [before] = client.patch(f"{cases}/1", json={"query": "kept"}).json()["attachments"]
    assert (before["name"], client.get(f"/attachments/{before['sha256']}").content) == ("a.png", RED)
    assert client.get(f"/attachments/{before['sha256']}?thumbnail=true").headers["content-type"] == "image/jpeg"
    [after] = client.patch(f"{cases}/1", json={"attachments": [data_url(GREEN)]}).json()["attachments"]
    assert [client.get(f"/attachments/{each['sha256']}").status_code for each in (before, after)] == [404, 200]
    refused = client.patch(f"{cases}/1", json={"attachments": ["/etc/hostname"]})
    assert refused.json()["error"]["code"] == "invalid_attachment"


def test_one_is_served_only_after_sign_in_and_never_as_a_page(url, client, tokens):
    page = attachments.upload("page.html", b"<script>alert(1)</script>")
    assert httpx.get(f"{url}/attachments/{page.sha256}", trust_env=False).status_code == 303
    assert client.get(f"/attachments/{page.sha256}").status_code == 401
    headers = client.get(f"/attachments/{page.sha256}", headers=tokens[Role.VIEWER]).headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("text/plain", "nosniff")
    assert "sandbox" in headers["content-security-policy"]
    disposition = attachments.served(page.sha256, page.name)[1]["Content-Disposition"]
    assert disposition == "attachment; filename*=UTF-8''page.html.txt"
