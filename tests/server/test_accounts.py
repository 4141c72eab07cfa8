import pytest
from fastapi import Request
from starlette.applications import Starlette
from starlette.testclient import TestClient

from memeapp.server import guesses
from memeapp.server.accounts import Accounts
from memeapp.server.gate import Gate
from memeapp.server.serving import own_routes
from memeapp.ui.identity import identity_of
from memeapp.ui.site import Site
from memeapp.ui.uploads import Uploads

PASSWORDS = {"lead": "sesame", "guest": "pässword:2"}


@pytest.fixture
def gate(pipeline, tmp_path):
    def make(passwords=PASSWORDS, shared=True):
        site, accounts = (
            Site(pipeline, Uploads(tmp_path, shared)),
            Accounts(passwords, ["lead"], shared),
        )

        @site.routes.get("/who")
        def who(request: Request):
            return identity_of(request)

        return Gate(Starlette(), own_routes(site, accounts), accounts)

    return make


def client(gate, name=None):
    made = TestClient(gate, "http://127.0.0.1", follow_redirects=False)
    if name:
        made.post("/login", data={"username": name, "password": PASSWORDS[name]}).raise_for_status()
    return made


def test_each_account_is_itself_and_only_a_named_one_is_the_owner(gate):
    app = gate()
    found = [client(app, name).get("/who").json() for name in PASSWORDS]
    assert [(who["account"], who["owner"]) for who in found] == [("lead", True), ("guest", False)]


def test_signing_out_ends_that_session_alone(gate):
    app = gate()
    leaving, staying = client(app, "guest"), client(app, "guest")
    copied = dict(leaving.cookies)
    leaving.post("/logout")
    leaving.cookies.update(copied)
    assert (leaving.get("/who").status_code, staying.get("/who").status_code) == (401, 200)


@pytest.mark.parametrize(
    ("token", "status"),
    [("guest:pässword:2", 200), ("guest:sesame", 401), ("nobody:", 401), ("sesame", 401)],
)
def test_a_bearer_token_is_an_account_and_its_password(gate, token, status):
    headers = {b"authorization": f"Bearer {token}".encode()}
    assert client(gate()).get("/who", headers=headers).status_code == status


def test_guessing_is_stopped_for_a_minute_and_locks_no_working_bot_out(gate, monkeypatch):
    def who(address, token):
        asker = TestClient(app, "http://127.0.0.1", client=(address, 1))
        return asker.get("/who", headers={"authorization": f"Bearer {token}"})

    monkeypatch.setattr(guesses, "monotonic", lambda: 0)
    app = gate()
    assert who("bot", "lead:sesame").status_code == 200
    browser, form = client(app), {"username": "lead", "password": "guess"}
    for number in range(guesses.MOST_WRONG // 2):
        assert who(f"guesser {number}", "lead:guess").status_code == 401
        assert browser.post("/login", data=form).status_code == 401
    refused = who("guesser", "lead:sesame")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "60")
    page = browser.post(
        "/login", data=form | {"password": "sesame"}, headers={"accept": "text/html"}
    )
    assert (page.status_code, "Too many wrong passwords" in page.text) == (429, True)
    assert who("bot", "lead:sesame").status_code == 200
    assert client(app, "guest").get("/who").status_code == 200
    monkeypatch.setattr(guesses, "monotonic", lambda: 60)
    assert who("guesser", "lead:sesame").status_code == 200


@pytest.mark.parametrize(
    ("call", "status"),
    [("POST /moderations", 404), ("GET /v1/models", 404), ("GET /v1/analyze", 405)],
)
def test_a_bot_with_a_wrong_address_is_told_the_right_ones(gate, call, status):
    answer = client(gate({}, False)).request(*call.split())
    assert answer.status_code == status
    assert "POST /v1/moderations" in answer.json()["error"]["message"]


@pytest.mark.parametrize("shared", [True, False])
def test_without_a_login_browsers_are_told_apart_and_only_a_local_one_is_the_owner(gate, shared):
    app, found = gate({}, shared), []
    for browser in (client(app), client(app)):
        browser.get("/")
        found.append(browser.get("/who").json())
    assert found[0]["visitor"] != found[1]["visitor"]
    assert {(who["account"], who["owner"]) for who in found} == {(None, not shared)}


def test_another_site_s_page_cannot_post_to_a_local_app(gate):
    answer = client(gate({}, False)).post("/logout", headers={"sec-fetch-site": "cross-site"})
    assert answer.status_code == 403


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--auth", "lead"], "USER:PASSWORD"),
        (["--auth", "lead:a", "--auth", "lead:b"], "two passwords"),
        (["--auth", "lead:a", "--owner", "guest"], "has no account"),
    ],
)
def test_wrong_accounts_are_refused_at_the_start(cli, options, cause):
    status, _, message = cli("app", *options)
    assert (status, cause in message) == (2, True)
