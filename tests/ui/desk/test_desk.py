import csv
import json
import os
import shutil
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.clips import captioned, panning, video
from tests.samples import EXAMPLES, HATEFUL, ROOT, card, encoded
from tests.ui.serving import drop, serving, tab, visit

BROWSER_STORAGE = ROOT / "tests/fixtures/format-1/local-storage.json"


def app(home, *options):
    return serving("--device", "cpu", *options, env=os.environ | {"MEMEAPP_HOME": str(home)})


@pytest.fixture(scope="module")
def url(home):
    with app(home) as (address, _):
        yield address


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def analyse(page, url, path):
    page.goto(url)
    tab(page, "Collection")
    page.get_by_label("Files for the collection").set_input_files(path)
    button(page, "Analyse").dblclick()


def downloaded(page, title):
    page.locator("#desk-downloads summary").click()
    with page.expect_download() as download:
        button(page, title).click()
    return download.value.path()


def label(page, name):
    return page.get_by_label(f"Label {name}", exact=True).locator("visible=true")


def save_labels(page):
    button(page, "Save labels").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()


def test_a_day_s_review(page, url, tmp_path):
    with zipfile.ZipFile(tmp_path / "memes.zip", "w") as archive:
        for path in EXAMPLES.glob("*.jpg"):
            archive.write(path, path.name)
        archive.writestr("<b>hate.png", encoded(card(HATEFUL.replace(" and", "\nand"))))
        archive.writestr("small.png", encoded(Image.open(EXAMPLES / "coffee.jpg").reduce(2)))
    analyse(page, url, tmp_path / "memes.zip")
    found, counts = page.locator("#desk-found"), page.locator("#desk-counts")
    expect(found).to_contain_text("6 undecided memes, on 5 cards")
    first = page.locator("#desk-view figure").first
    expect(first).to_contain_text("Misogyny")
    first.locator("img.m-blurred").click()
    name = page.locator("#desk-sheet h3")
    expect(name).to_have_text("memes.zip/<b>hate.png")
    page.keyboard.type("nrude, really\nr")
    expect(counts).to_contain_text("1 removed")
    page.keyboard.press("u")
    expect(counts).to_contain_text("0 decided")
    expect(name).to_have_text("memes.zip/<b>hate.png")
    for key in "ekkkk":
        shown = name.inner_text()
        page.keyboard.press(key)
        expect(page.locator("#desk-sheet")).not_to_contain_text(shown)
    expect(page.locator("#desk-sheet")).to_contain_text("Nothing is left")
    expect(counts).to_contain_text("6 decided: 5 kept, 0 removed, 1 escalated")
    page.keyboard.press("Escape")
    page.get_by_label("Decision").select_option("Any")
    page.get_by_label("Search words").fill('"woke me"')
    expect(found).to_have_text("1 meme.")
    page.reload()
    expect(found).to_have_text("1 meme.")
    button(page, "More like this").click()
    expect(found).to_contain_text("6 memes most like")
    page.go_back()
    expect(found).to_have_text("1 meme.")
    rows = list(csv.DictReader(downloaded(page, "History of decisions").open(encoding="utf-8-sig")))
    assert [(row["decision"], row["note"]) for row in rows[:2]] == [
        ("remove", "rude, really"),
        ("", ""),
    ]
    assert "data:image/jpeg" in downloaded(page, "Report").read_text()
    button(page, "Charts").click()
    expect(page.locator("#desk-view")).to_contain_text("Misogyny: 1 of 1")
    page.go_back()
    first.locator("img").click()
    button(page, "Open in One meme").click()
    expect(page.locator("#caption textarea")).to_have_value("YOU WOKE ME UP FOR THIS NONSENSE?")
    page.locator("#corrections summary").click()
    expect(page.locator("#corrections")).to_contain_text('the collection "memes.zip"')


def test_a_dropped_folder_with_a_video_is_reviewed_on_a_phone(page, url, tmp_path):
    texts = ["GOOD MORNING"] * 25 + ["SEE YOU LATER"] * 25
    (tmp_path / "clip.mkv").write_bytes(video(map(captioned, panning(50), texts), "matroska"))
    (tmp_path / "notes.txt").write_text("no meme")
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, url)
    drop(page, tmp_path)
    expect(page.get_by_text("This tab takes one file at a time")).to_be_visible()
    tab(page, "Collection")
    expect(button(page, "Analyse")).to_be_visible()
    drop(page, tmp_path)
    button(page, "Analyse").click()
    expect(page.locator("#desk-run li", has_text="notes.txt")).to_be_visible()
    button(page, "Rename").click()
    page.keyboard.type("<b>Clips\n")
    expect(page.locator("#desk-title h2")).to_have_text("<b>Clips")
    button(page, "Start reviewing").click()
    player = page.locator("#desk-sheet video")
    for each in (player, button(page, "Keep"), button(page, "Undo")):
        expect(each).to_be_in_viewport(ratio=0.99)
    page.locator("#desk-sheet [data-seek]").last.click()
    expect(player).to_have_js_property("readyState", 4)
    assert 1 <= player.evaluate("(player) => player.currentTime") < 2
    player.focus()
    page.keyboard.press("k")
    expect(page.locator("#desk-counts")).to_contain_text("1 kept")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_decision_that_is_not_saved_brings_its_meme_back(page, url):
    analyse(page, url, [EXAMPLES / "cat.jpg", EXAMPLES / "rocket.jpg"])
    expect(page.locator("#desk-found")).to_contain_text("2 undecided")
    button(page, "Start reviewing").click()
    name = page.locator("#desk-sheet h3").inner_text()
    page.route("**/decide", lambda route: route.abort())
    page.keyboard.type("nwhy\nr")
    expect(page.locator("#desk-message")).to_contain_text(f"{name} was not saved")
    expect(page.locator("#desk-sheet h3")).to_have_text(name)
    expect(page.locator("#desk-note")).to_have_value("why")


def test_corrections_outlast_a_caption_edit_a_reload_and_a_second_tab(page, url):
    def opened(page):
        page.goto(url)
        page.get_by_label("Example: astronaut").click()
        page.locator("#corrections summary").click()
        expect(label(page, "Sentiment")).to_have_value("positive")
        return page

    other = opened(page.context.new_page())
    label(other, "Humour").select_option("3")
    opened(page)
    label(page, "Shaming").select_option("1")
    expect(label(page, "Misogyny")).to_have_value("1")
    label(page, "Motivation").select_option("0")
    page.locator("#caption textarea").fill(HATEFUL)
    expect(label(page, "Misogyny").locator("[value='1']")).to_have_text("yes (model)")
    expect(label(page, "Motivation")).to_have_value("0")
    label(page, "Misogyny").select_option("0")
    save_labels(page)
    save_labels(other)
    page.reload()
    page.locator("#corrections summary").click()
    for name, value in (("Misogyny", "0"), ("Shaming", "0"), ("Motivation", "0"), ("Humour", "3")):
        expect(label(page, name)).to_have_value(value)
    tab(page, "Collection")
    page.locator(".m-shelved", has_text="Corrections").click()
    button(page, "Labels").click()
    page.get_by_label("Remove the label humour").click()
    expect(page.get_by_label("Remove the label humour")).to_have_count(0)
    table = zipfile.ZipFile(downloaded(page, "Labels, for memeapp adapt")).read("labels.csv")
    (row,) = csv.DictReader(table.decode("utf-8-sig").splitlines())
    assert (row["misogyny"], row["humour"], row["motivation"]) == ("0", "", "0")


def test_the_corrections_that_1_0_0_kept_in_the_browser_are_carried_over(page, url):
    page.goto(f"{url}health")
    page.evaluate(
        "(kept) => Object.assign(localStorage, kept)", json.loads(BROWSER_STORAGE.read_text())
    )
    page.goto(url)
    expect(page.get_by_text("now has this browser's 1 labelled meme")).to_be_visible()
    page.get_by_label("Example: rocket").click()
    page.locator("#corrections summary").click()
    expect(label(page, "Shaming")).to_have_value("1")
    expect(label(page, "spam")).to_have_value("1")


def test_a_run_outlasts_its_page_a_cancel_and_a_restart(browser, home, tmp_path):
    shutil.copytree(home / "bundles", tmp_path / "home/bundles", symlinks=True)
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for index in range(1000):
            archive.writestr(f"{index}.jpg", (EXAMPLES / "cat.jpg").read_bytes() + b"%d" % index)

    def reopened(url):
        page = context.new_page()
        page.goto(url)
        tab(page, "Collection")
        page.locator(".m-shelved", has_text="running").click()
        return page

    def count_past(page, least):
        counted = "Number(document.querySelector('#desk-counts strong')?.textContent)"
        return page.wait_for_function(f"{counted} > {least} && {counted}").json_value()

    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        with app(tmp_path / "home") as (url, _):
            analyse(page := context.new_page(), url, tmp_path / "many.zip")
            count = count_past(page, 0)
            page.close()
            count = count_past(page := reopened(url), count)
            button(page, "Cancel").click()
            button(page, "Resume").click()
            count = count_past(page, count)
        with app(tmp_path / "home") as (url, _):
            count_past(page := reopened(url), count + 10)
            button(page, "Delete").click()
            button(page, "Yes, delete it").click()
            expect(page.get_by_text("No collection yet")).to_be_visible()
    assert [path.name for path in (tmp_path / "home/collections").iterdir()] == ["shelf.db"]
