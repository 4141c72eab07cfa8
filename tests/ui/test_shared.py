"""The tunnel is a local stand-in: a script in the place of Gradio's own program."""

import os
import re
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from gradio.tunneling import BINARY_FILENAME
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from memeapp.ui.uploads import KEPT_SECONDS, Uploads
from tests.samples import EXAMPLES, card
from tests.ui.serving import log_in, serving, tab, upload


@contextmanager
def shared(scratch, says, **environment):
    (tunnel := scratch / "gradio/frpc" / BINARY_FILENAME).parent.mkdir(parents=True)
    tunnel.write_text(f"#!/bin/sh\necho '{says}'\n")
    tunnel.chmod(0o755)
    environment |= {"HF_HOME": str(scratch), "GRADIO_SHARE_SERVER_ADDRESS": "127.0.0.1:9"}
    with serving("--share", env=os.environ | environment) as app:
        yield app


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with shared(tmp_path_factory.mktemp("hf"), "start proxy success: http://127.0.0.1:9") as (
        url,
        printed,
    ):
        assert "public URL: https://127.0.0.1:9" in printed
        yield url, ("memeapp", re.search(r"Password: (\S+)", printed)[1])


@contextmanager
def visitor(app):
    url, (user, password) = app
    with httpx.Client(base_url=url) as client:
        client.post("/login", data={"username": user, "password": password}).raise_for_status()
        client.get("/")
        yield client


def test_the_password_guards_the_api_and_files(app):
    for method, path in (
        ("GET", "config"),
        ("POST", "gradio_api/upload"),
        ("POST", "gradio_api/queue/join"),
        ("GET", "gradio_api/file=x"),
        ("POST", "v1/analyze"),
        ("POST", "v1/moderations"),
        ("POST", "meme/view"),
        ("GET", "models/cards"),
    ):
        assert httpx.request(method, app[0] + path, json={}).status_code in (401, 403)


def test_a_visitor_reaches_only_their_own_files(app):
    with visitor(app) as owner, visitor(app) as other:
        (path,) = owner.post("/gradio_api/upload", files={"files": ("a.jpg", b"secret")}).json()
        assert owner.get(f"/gradio_api/file={path}").content == b"secret"
        assert other.get(f"/gradio_api/file={path}").status_code == 403
        for named in (path, str(EXAMPLES / "cat.jpg")):
            call = {"data": [{"path": named, "meta": {"_type": "gradio.FileData"}}, ""]}
            assert other.post("/gradio_api/call/analyze", json=call).status_code == 403
        owner.put("/meme/files/key?name=cat.jpg", content=(EXAMPLES / "cat.jpg").read_bytes())
        asked = [client.get("/meme/files/key/picture") for client in (owner, other)]
        assert [answer.status_code for answer in asked] == [200, 410]


def test_twenty_clients_each_get_their_own_answer(app, tmp_path):
    def ask(index):
        card(f"CLIENT NUMBER {index}").save(path := tmp_path / f"{index}.png")
        return Client(app[0], auth=app[1], verbose=False).predict(
            handle_file(path), api_name="/analyze"
        )

    with ThreadPoolExecutor(20) as pool:
        answers = [result["text"]["value"] for result in pool.map(ask, range(20))]
    assert answers == [f"CLIENT NUMBER {index}" for index in range(20)]


def test_a_large_batch_starves_nobody_and_can_be_cancelled(app, page, tmp_path):
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for index in range(1500):
            archive.writestr(f"{index}.jpg", (EXAMPLES / "cat.jpg").read_bytes() + b"%d" % index)
    page.route(lambda url: not url.startswith(app[0]), lambda route: route.abort())
    page.goto(app[0])
    log_in(page, *app[1])
    tab(page, "Collection")
    expect(page.locator("#desk-shelf")).not_to_be_empty()
    expect(page.get_by_label("Also a folder")).to_be_hidden()
    page.get_by_label("Files for the collection").set_input_files(tmp_path / "many.zip")
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.locator("#desk-run")).to_contain_text("of 1,500")
    other = Client(app[0], auth=app[1], verbose=False).predict(
        handle_file(EXAMPLES / "coffee.jpg"), api_name="/analyze"
    )
    assert other["sentiment"]["label"] == "positive"
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#desk-run")).to_contain_text("not finished")
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Yes, delete it").click()
    expect(page.locator("#desk-shelf")).to_be_visible()
    tab(page, "One meme")
    upload(page, EXAMPLES / "coffee.jpg")
    expect(page.locator("#sentiment .m-verdict")).to_contain_text("positive")
    page.wait_for_function("document.querySelector('#picture img')?.naturalWidth == 640")


def test_a_failed_tunnel_leaves_the_local_app_with_its_given_login(tmp_path):
    with shared(tmp_path, "login to server failed", MEMEAPP_AUTH="me:secret") as (url, printed):
        assert "Could not create share link" in printed
        assert "secret" not in printed
        assert (
            Client(url, auth=("me", "secret"), verbose=False).predict(
                text="hi", api_name="/analyze"
            )["status"]
            == "ok"
        )


def test_uploads_are_deleted_after_the_stated_time(tmp_path):
    uploads = Uploads(tmp_path, shared=True)
    old, new = uploads.new_path("old.jpg"), uploads.new_path("new.jpg")
    for path in (old, new):
        path.write_bytes(b"x")
        uploads.grant(path, "me")
    os.utime(old.parent, (0, time.time() - KEPT_SECONDS - 1))
    uploads.sweep()
    assert (old.exists(), new.exists(), uploads.owns(str(old), "me")) == (False, True, False)
