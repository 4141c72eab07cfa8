import csv
import zipfile

import httpx
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from tests.samples import EXAMPLES, HATEFUL, card, encoded
from tests.ui.serving import main_job, tab, visit


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_the_main_job(page, url):
    assert url.startswith("http://127.0.0.1:")
    main_job(page, url)


def test_the_endpoint_returns_the_library_s_result(url, analyzer):
    client, path = Client(url, verbose=False), EXAMPLES / "cat.jpg"
    assert client.predict(handle_file(path), api_name="/analyze") == analyzer.analyze(
        path
    ).to_dict() | {"source": "cat.jpg"}
    assert client.predict(text=HATEFUL, api_name="/analyze")["misogyny"]["present"]


def test_an_example_is_redrawn_rejudged_and_corrected(page, url, analyzer):
    visit(page, url)
    page.get_by_label("Example: astronaut").click()
    tab(page, "Face keypoints")
    expect(page.locator("#m-drawn path")).to_have_count(90)
    page.get_by_label("Draw as").select_option("coordinates")
    expect(page.locator("#m-drawn path")).to_have_count(0)
    page.locator("#method-faces select").select_option("keypoints")
    expect(page.locator("#method-faces")).to_contain_text("A face's sentiment from its keypoints")
    (face,) = analyzer.using(method="keypoints").analyze(EXAMPLES / "astronaut.jpg").faces
    shown = page.locator("#faces .m-value").all_text_contents()
    assert shown[3:] == [f"{score:.0%}" for score in face.sentiment.scores.values()]
    page.get_by_text("Correct the labels").click()
    expect(page.get_by_label("Motivation", exact=True)).to_be_checked()
    page.get_by_label("shaming").check()
    page.get_by_role("button", name="Save labels").click()
    expect(page.get_by_text("1 meme labelled")).to_be_visible()
    page.reload()
    page.get_by_text("Correct the labels").click()
    page.get_by_role("button", name="Export as CSV").click()
    (row,) = downloaded(page, page.locator("a[download='labels.csv']"))
    assert (row["file"], row["sentiment"], row["misogyny"], row["shaming"]) == (
        "astronaut.jpg",
        "positive",
        "1",
        "1",
    )


def test_a_collection_is_charted_searched_reviewed_and_downloaded(page, url, tmp_path):
    with zipfile.ZipFile(tmp_path / "memes.zip", "w") as archive:
        for path in EXAMPLES.iterdir():
            archive.write(path, path.name)
        archive.writestr("hate.png", encoded(card(HATEFUL.replace(" and", "\nand"))))
    visit(page, url)
    tab(page, "Collection")
    page.locator("#collection-files input[type=file]").set_input_files(tmp_path / "memes.zip")
    page.locator("#collection-files a[download]").wait_for()
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.locator("#overview")).to_contain_text("5 memes")
    first = page.locator("#gallery figure").first
    expect(first).to_contain_text("hate.png")
    first.locator("img.m-blurred").click()
    expect(page.locator("#gallery .m-blurred")).to_have_count(0)
    page.get_by_role("button", name="Download CSV").click()
    assert len(downloaded(page, page.locator("#download a[download]"))) == 5
    page.get_by_label("Search words").fill("woke")
    expect(page.locator("#gallery figure")).to_have_count(1)
    first.locator("img").click()
    expect(page.locator("#caption textarea")).to_be_visible()
    expect(page.locator("#caption textarea")).to_have_value("YOU WOKE ME UP FOR THIS NONSENSE?")
    expect(page.locator("#notes")).to_contain_text("This is the stored result")
    page.locator("#caption textarea").fill(HATEFUL)
    expect(page.locator("#summary")).to_contain_text("Flagged: ")
    expect(page.locator("#notes")).not_to_contain_text("stored")


def test_a_local_app_answers_to_no_other_name(url):
    assert httpx.get(url, headers={"Host": "memes.example"}).status_code == 403


def test_a_ticked_label_outlasts_new_verdicts_for_its_meme_but_not_another_meme(page, url):
    visit(page, url)
    page.get_by_label("Example: astronaut").click()
    page.get_by_text("Correct the labels").click()
    expect(page.get_by_label("Motivation", exact=True)).to_be_checked()
    misogyny, ticked = (page.get_by_label(name, exact=True) for name in ("Misogyny", "Self-harm"))
    ticked.check()
    page.locator("#caption textarea").fill(HATEFUL)
    expect(misogyny.and_(page.get_by_role("checkbox"))).to_be_checked()
    expect(ticked).to_be_checked()
    page.get_by_label("Example: coffee").click()
    expect(ticked).not_to_be_checked()
