import csv
import json

import pytest
from playwright.sync_api import expect

from tests.samples import card, encoded
from tests.ui.desk.test_desk import analyse, app, button


@pytest.fixture(scope="module")
def url(home):
    with app(home) as (address, _):
        yield address


def test_a_study_from_an_export_to_two_coders_agreement(page, url, tmp_path):
    messages = []
    for number, words in enumerate(("WHAT A DAY", "GOOD MORNING", "SEE YOU"), 1):
        (tmp_path / f"photo_{number}.png").write_bytes(encoded(card(words)))
        sent = {"id": number, "date": f"2024-0{number}-05T12:00:00", "from": f"<b>{number % 2}"}
        messages.append(sent | {"photo": f"photos/photo_{number}.png", "text": "look"})
    (tmp_path / "result.json").write_text(json.dumps({"name": "News", "messages": messages}))
    analyse(page, url, sorted(tmp_path.iterdir()))
    told, view = page.locator("#desk-run"), page.locator("#desk-view")
    expect(told).to_contain_text("result.json: joined to 3 of 3 memes")
    button(page, "Shares").click()
    expect(view.locator("svg circle")).to_have_count(3)

    (table := tmp_path / "more.csv").write_text("file,seen\nphoto_1.png,01/02/2024\n")
    for order, words in (("", "ambiguous"), ("day-first", "joined to 1 of 3")):
        page.locator("#desk-add summary").click()
        page.get_by_label("Files for the collection").set_input_files(table)
        page.get_by_label("Dates in a table").select_option(order)
        button(page, "Analyse").click()
        expect(told).to_contain_text(words)
    page.locator("[data-study=by]").select_option("seen")
    expect(view).to_contain_text("2024-02-01")
    page.locator("#where-form [name=column]").select_option("from")
    page.get_by_label("Value", exact=True).fill("<b>1")
    page.keyboard.press("Enter")
    expect(view).to_contain_text("Where from is <b>1.")
    expect(view).to_contain_text("Of 2 memes")
    with page.expect_download() as download:
        button(page, "Download the figures").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["seen"], row["memes"]) for row in rows] == [("2024-02-01", "1"), ("(none)", "1")]
    button(page, "Queue").click()
    expect(page.locator("#desk-found")).to_contain_text("2 undecided memes")

    button(page, "Validation").click()
    for name in ("Misogyny", "Sentiment"):
        view.get_by_label(name, exact=True).check()
    button(page, "Draw the sample").click()
    page.get_by_label("Coder's name").fill("first")
    page.keyboard.press("Enter")
    expect(view).to_contain_text("this is meme 1")
    expect(page.locator("#desk-counts")).to_be_hidden()
    assert "photo_" not in view.inner_html() and "%" not in view.inner_text()
    page.keyboard.type("1y")
    expect(view).to_contain_text("this is meme 2")
    page.keyboard.press("ArrowLeft")
    expect(view.locator("[aria-pressed=true]")).to_have_text(["Negative 1", "Yes Y"])
    page.reload()
    expect(view).to_contain_text("this is meme 1")
    for keys, then in (("1n", "this is meme 2"), ("3y", "this is meme 3"), ("?n", "whole sample")):
        expect(view).to_have_attribute("aria-busy", "false")
        page.keyboard.type(keys, delay=300)
        expect(view).to_contain_text(then)
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        button(page, "Download the answers").click()
    answers = download.value.path().read_text("utf-8-sig")
    assert [line.split(",", 2)[2] for line in answers.splitlines()[1:]] == [
        *("first,negative,no", "first,positive,yes", "first,?,no")
    ]
    (sheet := tmp_path / "sheet.csv").write_text(
        answers.replace("first", "second").replace("yes", "no")
    )
    page.get_by_label("Filled sheets").set_input_files(sheet)
    expect(page.locator("#desk-message")).to_contain_text("sheet.csv: second has now coded 3 of 3")
    expect(view.locator("tr", has_text="Coders agree").locator("td")).to_have_text(
        ["Coders agree", "100.0%", "66.7%"]
    )
