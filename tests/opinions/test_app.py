import os

import pytest
from playwright.sync_api import expect

from memeapp import pages
from memeapp.opinions.server import Server
from tests.opinions.stand_in import MODEL, answer, words
from tests.samples import EXAMPLES, HATEFUL
from tests.ui.serving import serving, settled, tab, until, upload, visit

REASON = "<img src=x onerror=alert(1)> ${props} {{7*7}}"


@pytest.fixture
def url(server, own_home):
    with serving("--device", "cpu", *server.options, env=os.environ.copy()) as (address, _):
        yield address


def test_one_meme_and_a_collection_get_second_opinions(page, url, server):
    server.reply = lambda request: answer(words(request)["caption"] != HATEFUL, REASON, humour=2)
    server.open.clear()
    visit(page, url)
    expect(page.get_by_text("Nothing leaves this machine.")).to_be_visible()
    upload(page, EXAMPLES / "astronaut.jpg")
    ask = page.get_by_role("button", name=f"Ask {MODEL} for a second opinion")
    ask.click()
    until(lambda: page.wait_for_timeout(10) or server.requests)
    expect(page.locator("#notes")).to_contain_text(f"Asking {MODEL}")
    expect(page.locator("#summary")).to_contain_text("Not flagged")
    server.open.set()
    for _ in range(2):
        expect(page.locator("#summary")).to_contain_text("Flagged: the second opinion")
        expect(page.locator("#notes")).to_contain_text(REASON)
        page.reload()
        settled(page)

    page.locator("#caption textarea").fill(HATEFUL)
    expect(page.locator("#summary")).to_contain_text("Flagged: misogyny")
    expect(page.locator("#notes")).not_to_contain_text(REASON)
    assert len(server.requests) == 1
    reply, server.reply = server.reply, lambda _: "nonsense"
    ask.click()
    expect(page.locator("#notes")).to_contain_text("No second opinion")
    server.reply = reply
    ask.click()
    expect(page.locator("#summary")).to_contain_text("Cleared by the second opinion")

    tab(page, "Collection")
    files = [EXAMPLES / "astronaut.jpg", EXAMPLES / "coffee.jpg"]
    page.get_by_label("Files for the collection").set_input_files(files)
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.locator("#desk-run")).to_contain_text("2 analysed")
    page.locator("#desk-opinions summary").click()
    page.get_by_label("Percent of the memes").fill("100")
    progress, start = page.locator("#opinions-progress"), page.locator("#opinions-form button")
    server.open.clear()
    start.click()
    expect(progress).to_contain_text("Second opinions: 1 of 2")  # that one was asked about above
    page.locator("#opinions-stop").click()
    expect(progress).to_contain_text("1 left, as it was stopped")
    server.open.set()
    start.click()
    expect(progress).to_contain_text("2 of 2 chosen")
    expect(page.locator("#desk-counts")).to_contain_text("2 flagged")
    page.locator("[data-filter=only]").select_option(label="The second opinion differs")
    expect(page.locator("#desk-view")).to_contain_text("Second opinion")
    page.get_by_role("button", name="Start reviewing").click()
    expect(page.locator("#desk-sheet")).to_contain_text(REASON)


def test_the_heading_says_where_memes_go():
    elsewhere = Server.given(MODEL, "https://gpu.example/v1").elsewhere
    for hours in (None, 2):
        heading = pages.render("site", "heading", hours, "cpu", None, elsewhere)
        assert "sent to gpu.example" in heading and "Nothing leaves" not in heading
