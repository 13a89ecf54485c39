import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import aiohttp
import httpx
import pytest
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock import User, run_server_in_thread
from oidc_provider_mock._app import OpenIDCode
from playwright.sync_api import expect

from core import caller, people, sets
from core.annotation import results
from core.caller import Role
from core.settings import ROOT
from pages.account import visits
from pages.shell import MENU
from tests.support.browser import Tab
from tests.support.servers import free_port
from tests.support.tasks import run_task
from tests.support.waiting import until

#: Streamlit's routes that serve or take data.
ROUTES = ("media/a.xlsx", "_stcore/upload_file/a/b", "_stcore/metrics", "_stcore/host-config", "_stcore/agent/interact")


@pytest.fixture
def arrive(browser, app):
    """Like `visit`, but it ends on the sign-in screen."""
    tabs = []

    def arrive(path="", language="en"):
        if app.process is None:
            app.start()
        tabs.append(tab := Tab(browser, app, language))
        tab.page.goto(f"{app.url}/{path}")
        return tab

    yield arrive
    for tab in tabs:
        tab.context.close()
        assert [url for url in tab.requested if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []


@pytest.fixture
def provider(monkeypatch):
    """The URL of an OpenID provider that knows Ada and Vi."""
    # Its last release for Python 3.11 uses names that Authlib has since changed.
    for name in ("redirect_uri", "data"):
        monkeypatch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    monkeypatch.setattr(OpenIDCode, "resolve_client_private_key", lambda self, _: self.get_jwt_config(None)["key"])
    monkeypatch.setattr(OpenIDCode, "get_client_claims", lambda self, _: {"iss": self.get_jwt_config(None)["iss"]})
    users = [User(sub=name, claims={"name": name, "email": f"{name}@example.com"}) for name in ("Ada", "Vi")]
    with run_server_in_thread(user_claims=users) as server:
        yield f"http://127.0.0.1:{server.server_port}"


def sign_in(tab, name, password):
    tab.page.locator("#name").fill(name)
    tab.page.locator("#password").fill(password)
    tab.page.locator("#password").press("Enter")
    return tab


def inside(tab):
    expect(tab.page.locator(".st-key-account")).to_be_visible()
    return tab.idle()


def shot(tab, name):
    if folder := os.environ.get("ASSAY_TEST_SHOTS"):
        tab.page.screenshot(path=f"{folder}/{name}.png")


def opens_websocket(app, **headers):
    async def connect():
        async with aiohttp.ClientSession() as client, client.ws_connect(f"{app.url}/_stcore/stream", headers=headers):
            return True

    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, connect()).result()
    except aiohttp.WSServerHandshakeError:
        return False


def give(name, role):
    people.set_role(people.listed(name)[0].id, role)


def test_every_page_with_no_credentials_and_with_each_role(arrive, app, configure, engine, tmp_path):
    configure(ASSAY_PASSWORD="team words", ASSAY_ADMIN_PASSWORD="admin words")
    task = run_task(tmp_path, [{"query": "one", "reference": "1", "output": "1"}])
    tab = arrive(f"reports?task={task.id}")
    pages = ["", *MENU, "sets?set=1", f"reports?task={task.id}", "account?show=tokens", "account?show=people"]
    with httpx.Client(base_url=app.url, trust_env=False) as stranger:
        assert {stranger.get(f"/{page}").headers["location"].partition("?")[0] for page in pages} == {"/sign-in"}
        for method in ("GET", "PUT", "POST"):
            assert {stranger.request(method, f"/{route}").status_code for route in ROUTES} == {401}
    assert not opens_websocket(app)

    sign_in(tab, "Bo", "wrong").sees("The password is wrong.")
    shot(tab, "sign-in-en")
    inside(sign_in(tab, "Bo", "team words")).sees("nightly")
    assert f"reports?task={task.id}" in tab.page.url
    changing = {
        "sets": ("New empty set", Role.EDITOR),
        "tasks": ("New task", Role.EDITOR),
        "agents": ("New agent", Role.ADMIN),
    }
    for role in Role:
        if role is Role.ADMIN:
            tab.page.goto(f"{app.url}/sign-in")
            inside(sign_in(tab, "Bo", "admin words"))
        else:
            give("Bo", role)
        for page in pages:
            tab.open(page)
            errors = tab.page.get_by_test_id("stAlertContentError")
            expect(errors).to_have_count(int(page.endswith("people") and role < Role.ADMIN))
            if page in changing:
                label, least = changing[page]
                offered = tab.page.locator("button:enabled").filter(has=tab.page.get_by_text(label, exact=True))
                expect(offered).to_have_count(int(role >= least))
        if role is Role.ANNOTATOR:
            cell = tab.open(f"reports?task={task.id}&tab=results").cell(results.ids(task.id)[0], "my:verdict")
            expect(cell).to_have_class(re.compile("typed|picked"))
            cell.click()
            for key in ("Escape", "Escape", "f"):
                tab.page.keyboard.press(key)
            assert until(lambda: results.page(task.id)[0].annotations)[0].person == "Bo"


def test_tokens_roles_and_signing_out(arrive, app, configure):
    configure(ASSAY_PASSWORD="team words", ASSAY_ADMIN_PASSWORD="admin words")
    editor = arrive("account", "zh")
    shot(editor, "sign-in-zh")
    inside(sign_in(editor, "小李", "team words")).fill("名称", "每晚构建").click("创建令牌").shot("tokens-zh")
    editor.pick("EN").sees("Copy it now").pick("中文")
    token = {"Authorization": f"Bearer {editor.page.locator('code').inner_text()}"}

    def me():
        return httpx.get(f"{app.url}/api/v1/me", headers=token, trust_env=False, timeout=60).json()

    assert me() == {"name": "小李", "role": "editor"}
    admin = inside(sign_in(arrive(), "Ada Lovelace", "admin words"))
    admin.page.locator(".st-key-account button").first.click()
    admin.shot("account-en").page.get_by_role("link", name="People and roles").click()
    admin.sees("Last signed in").open("account?show=people").choose("Role of 小李", "Viewer").shot("people-en")
    until(lambda: me()["role"] == "viewer")
    admin.click("Remove access").sees("They are signed out").button(
        "Remove access", admin.page.get_by_role("dialog")
    ).click()
    # The bell's next look is enough to send an open tab away.
    expect(editor.page.locator("#password")).to_be_visible()
    assert me()["error"]["code"] == "unauthorized"
    sign_in(editor, "小李", "team words").sees("你还没有访问权限")

    admin.open("account").fill("Name", "nightly").click("Create token").click("Revoke").sees("stops working")
    admin.click("Revoke", admin.page.get_by_role("dialog")).sees("No tokens yet")
    admin.page.goto(f"{app.url}/api/v1/docs")
    admin.sees("/sets/import")
    shot(admin, "api-docs")
    session = next(each["value"] for each in admin.context.cookies() if each["name"] == visits.SESSION)
    admin.open().page.locator(".st-key-account button").first.click()
    admin.button("Sign out").click()
    expect(admin.page.locator("#password")).to_be_visible()
    assert people.in_session(session) is None


def test_a_draft_is_its_persons_and_a_new_password_leads_open_tabs_to_the_sign_in(arrive, app, configure):
    configure(ASSAY_PASSWORD="team words")
    tab = inside(sign_in(arrive("account"), "Ann", "team words")).fill("Name", "Ann's build")
    tab.page.wait_for_function("window.assayForms.size === 0")
    app.stop()
    configure(ASSAY_PASSWORD="new words")
    app.start()

    expect(tab.page.locator("#password")).to_be_visible()
    expect(inside(sign_in(tab, "Bob", "new words")).page.get_by_role("textbox", name="Name")).to_have_value("")
    elsewhere = inside(sign_in(arrive("account"), "Ann", "new words")).sees("was kept")
    expect(elsewhere.page.get_by_role("textbox", name="Name")).to_have_value("Ann's build")


def test_single_sign_on(arrive, app, configure, provider, tmp_path):
    configure(ASSAY_ADMINS="ada@example.com")
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(f"""[auth]
        redirect_uri = "{app.url}/oauth2callback"
        cookie_secret = "{"x" * 40}"
        client_id = "assay"
        client_secret = "secret"
        server_metadata_url = "{provider}/.well-known/openid-configuration"
    """)
    for name, role in (("Vi", "viewer"), ("Ada", "admin")):
        tab = arrive("account?show=tokens")
        # The provider's own page asks for a style sheet on the internet.
        tab.context.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        tab.page.get_by_text("Use single sign-on").click()
        tab.page.get_by_role("button", name="Deny").click()
        tab.sees("didn't go through").page.get_by_text("Use single sign-on").click()
        tab.page.get_by_role("button", name=name, exact=True).first.click()
        tab.requested.clear()
        inside(tab).sees("No tokens yet")
        assert tab.page.request.get(f"{app.url}/api/v1/me").json() == {"name": name, "role": role}
        assert "_streamlit_user" not in [each["name"] for each in tab.context.cookies()]


def test_without_sign_in_another_website_gets_no_page_and_no_websocket(app):
    app.start()
    assert opens_websocket(app, Origin=app.url)
    assert not opens_websocket(app, Origin="http://localhost:1")
    assert not opens_websocket(app, Origin="http://other.test", Host="other.test")
    with httpx.Client(base_url=app.url, trust_env=False, timeout=60) as client:
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        others = [link, link | {"Sec-Fetch-Dest": "iframe"}, {"Host": "other.test"}]
        assert [client.get("/sets", headers=headers).status_code for headers in others] == [200, 403, 403]
        assert client.post("/api/v1/sets", json={"name": "FAQ"}).status_code == 201


@pytest.mark.parametrize(
    "command",
    [
        [ROOT / "assay.py", "serve", "--host", "0.0.0.0", "--port"],
        [
            "-m",
            "streamlit",
            "run",
            ROOT / "app.py",
            "--server.address=0.0.0.0",
            "--logger.hideWelcomeMessage=true",
            "--server.port",
        ],
    ],
)
def test_another_address_is_refused_without_a_sign_in(command, tmp_path, configure):
    configure(STREAMLIT_SERVER_HEADLESS="true")
    ended = subprocess.run(
        [sys.executable, *command, str(free_port())], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
    assert "Set ASSAY_PASSWORD" in ended.stderr


def test_a_thread_that_nobody_vouches_for_may_change_nothing(monkeypatch):
    monkeypatch.setattr(caller, "_finders", [visits.find_caller])
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(sets.create, "FAQ").exception().code == "forbidden"
