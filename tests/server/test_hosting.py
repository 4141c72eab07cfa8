"""Behind a proxy, in another site's frame, and across a restart. Every peer is a local stand-in."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from tests.samples import EXAMPLES, HATEFUL
from tests.server.test_api import run_recipes
from tests.ui.serving import log_in, serving, settled, tab, upload, visit

PREFIX = "/tools/memes"


@contextmanager
def stand_in(answer):
    """The port of a server that lets `answer` handle each request."""
    methods = dict.fromkeys(("do_GET", "do_HEAD", "do_POST", "do_PUT"), answer)
    handler = type("Handler", (BaseHTTPRequestHandler,), methods | {"log_message": lambda *_: None})
    queueing = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 128})  # for a browser
    with queueing(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def proxy_to(url, strips):
    def forward(request):
        if not request.path.startswith(PREFIX):
            return request.send_error(404)
        body = request.rfile.read(int(request.headers.get("content-length", 0)))
        upstream = HTTPConnection(urlsplit(url).netloc)
        path = request.path.removeprefix(PREFIX) if strips else request.path
        headers = dict(request.headers) | {"X-Forwarded-Host": request.headers["host"]}
        upstream.request(request.command, path, body, headers)
        with suppress(OSError), upstream.getresponse() as response:
            request.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() != "transfer-encoding":
                    request.send_header(name, value)
            request.end_headers()
            while chunk := response.read1():
                request.wfile.write(chunk)
        return None

    return stand_in(forward)


@pytest.fixture(scope="module")
def hosted():
    """An app with two accounts and a prefix, started where an outgoing proxy refuses everything."""
    with stand_in(lambda request: request.send_error(502)) as port:
        environment = {
            name: value for name, value in os.environ.items() if "proxy" not in name.lower()
        }
        environment |= {"HTTP_PROXY": f"http://127.0.0.1:{port}", "MEMEAPP_AUTH": "lead:a\nguest:b"}
        with serving("--root-path", PREFIX, "--device", "cpu", env=environment) as (url, _):
            yield url


def judge_a_meme(page):
    settled(page)
    upload(page, EXAMPLES / "coffee.jpg")
    expect(page.locator("#sentiment .m-verdict")).to_contain_text("positive")
    expect(page.locator("#preview img")).to_have_js_property("naturalWidth", 640)


def review_a_meme(page):
    tab(page, "Collection")
    page.get_by_label("Files for the collection").set_input_files(EXAMPLES / "cat.jpg")
    page.get_by_role("button", name="Analyse", exact=True).click()
    page.get_by_label("Open cat.jpg").click()
    expect(page.locator("#desk-sheet img")).to_have_js_property("naturalWidth", 640)
    page.locator("[data-key-for=keep]").click()
    expect(page.locator("#desk-counts")).to_contain_text("1 kept")
    for name in ("Delete", "Yes, delete it"):
        page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#desk-title")).to_be_hidden()


@pytest.mark.parametrize("strips", [True, False], ids=["stripped", "passed on"])
def test_a_visitor_signs_in_works_and_signs_out_under_a_prefix(hosted, page, strips):
    with proxy_to(hosted, strips) as port:
        base = f"http://127.0.0.1:{port}{PREFIX}/"
        page.goto(base)
        expect(page).to_have_title("Sign in to memeapp")
        log_in(page, "guest", "a")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        log_in(page, "guest", "b")
        judge_a_meme(page)
        file = {"files": {"name": "a.txt", "mimeType": "text/plain", "buffer": b"mine"}}
        (path,) = page.request.post(f"{base}gradio_api/upload", multipart=file).json()
        assert page.request.get(f"{base}gradio_api/file={path}").body() == b"mine"
        review_a_meme(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        assert page.url == base


def test_the_page_s_recipes_work_with_a_token(hosted, tmp_path):
    with proxy_to(hosted, strips=True) as port:
        base = f"http://127.0.0.1:{port}{PREFIX}/"
        plain, _, moderated, _ = run_recipes(base, tmp_path, MEMEAPP_TOKEN="guest:b")
    assert ('"flagged": false' in plain, moderated) == (True, "False\n")
    assert httpx.post(f"{hosted}v1/analyze", data={"text": "hello"}).status_code == 401


def test_it_works_in_another_site_s_frame_that_is_denied_storage(browser, url, tmp_path):
    def framing(request):
        request.send_response(200)
        request.send_header("content-type", "text/html")
        request.end_headers()
        request.wfile.write(f'<iframe src="{url}" width="1200" height="900"></iframe>'.encode())

    (tmp_path / "Default").mkdir()
    (tmp_path / "Default/Preferences").write_text('{"profile": {"cookie_controls_mode": 1}}')
    launch = browser.browser_type.launch_persistent_context
    with (
        stand_in(framing) as port,
        launch(tmp_path, executable_path=shutil.which("chromium")) as own,
    ):
        own.set_default_timeout(60_000)
        (page := own.new_page()).goto(f"http://localhost:{port}/")
        frame, probe = (
            page.frames[1],
            "() => { try { sessionStorage } catch (e) { return e.name } }",
        )
        assert frame.evaluate(probe) == "SecurityError"
        judge_a_meme(frame)
        review_a_meme(frame)


def test_an_open_page_says_when_the_app_has_stopped_and_carries_on_after_a_restart(page):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = "--port", str(free.getsockname()[1]), "--device", "cpu"
    with serving(*options) as (url, _):
        visit(page, url)
        judge_a_meme(page)
    page.locator("#caption textarea").fill("Hello?")
    expect(page.locator("#summary")).to_contain_text("The app does not answer")
    expect(page.locator("[role=tabpanel] .m-bar")).to_have_count(0)
    with serving(*options):
        page.locator("#caption textarea").fill(HATEFUL)
        expect(page.locator("#summary")).to_contain_text("Flagged: ")
        expect(page.locator("#preview")).to_have_text("coffee.jpg")
