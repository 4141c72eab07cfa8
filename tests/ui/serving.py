"""Starts the app as a user would, and walks through it in a browser."""

import re
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.samples import EXAMPLES, HATEFUL, MEMEAPP

expect.set_options(timeout=60_000)


@contextmanager
def serving(*options, command=(*MEMEAPP, "app", "--no-browser"), **popen):
    """The app's address, and its output so far."""
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True, **popen) as app:
        try:
            printed = ""
            while not (found := re.search(r"running at (\S+)", printed)):
                printed += (line := app.stdout.readline())
                assert line, printed
            yield found[1], printed
        finally:
            app.terminate()
            app.communicate()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def settled(page):
    """Waits until the One meme screen shows the answer for its state."""
    page.locator(".m-screen[aria-busy=false]").wait_for(state="attached")


def visit(page, url):
    page.goto(url)
    settled(page)


def upload(page, file, name="meme.png"):
    """A path, or a file's content."""
    if isinstance(file, bytes):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": file}
    page.locator("#picture input[type=file]").set_input_files(file)


def drop(page, *paths):
    """From a file manager, beside every control."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 5, "y": 5, "data": data})


def log_in(page, user, password):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def main_job(page, url):
    """Upload a meme, see four tabs filled, edit the caption, and see the verdict change."""
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    visit(page, url)
    upload(page, EXAMPLES / "astronaut.jpg")
    caption = page.locator("#caption textarea")
    expect(caption).to_have_value("BELIEVE IN YOURSELF YOU CAN REACH THE STARS")
    for title, panel, verdict in (
        ("Sentiment", "sentiment", "positive"),
        ("Emotion type", "emotion", "motivational"),
        ("Face keypoints", "faces", "One face: happiness"),
        ("Misogyny", "misogyny", "No misogyny found"),
    ):
        tab(page, title)
        expect(page.locator(f"#{panel} .m-verdict")).to_contain_text(verdict)
        expect(page.locator(f"#{panel} .m-bar").first).to_be_visible()
    expect(page.locator("#faces circle")).to_have_count(97)
    caption.fill(HATEFUL)
    expect(page.locator("#misogyny .m-verdict")).to_contain_text("seems to be misogynous")
    assert hosts - {""} == {urlsplit(url).netloc}
