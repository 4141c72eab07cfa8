import base64

import pytest
from playwright.sync_api import expect

from memeapp.pipeline.notes import UNREADABLE
from memeapp.schema.results import Caption
from tests.clips import video
from tests.samples import CAPTION, EXAMPLES, HATEFUL, card, encoded
from tests.ui.serving import settled, tab, upload, visit

CAT = "YOU WOKE ME UP FOR THIS NONSENSE?"


@pytest.fixture
def screen(page, own_url):
    visit(page, own_url)
    return page


def caption(page):
    return page.locator("#caption textarea")


def test_each_upload_reaches_our_own_decoder_whatever_its_name(screen):
    for name, text, content in (
        ("cat.jpg", CAT, (EXAMPLES / "cat.jpg").read_bytes()),
        ("clear.png", "CLEAR", encoded(card("CLEAR", mode="RGBA", paper=(0, 0, 0, 0)))),
        ("IMG_0001.HEIC", "PHONE", encoded(card("PHONE"), "HEIF")),
        ("<b>${6*7} no ending", CAPTION, encoded(card())),
    ):
        upload(screen, content, name)
        expect(caption(screen)).to_have_value(text)
        expect(screen.locator("#preview")).to_have_text(name)
        screen.wait_for_function("document.querySelector('#preview img').naturalWidth")
    upload(screen, encoded(card("")))
    expect(screen.locator("#notes")).to_contain_text("No text was found")
    upload(screen, b"<html>", "page.jpg")
    expect(screen.locator("#summary")).to_contain_text("This is not a picture")
    expect(screen.locator("[role=tabpanel] .m-bar")).to_have_count(0)


def test_a_pasted_picture_outlasts_a_reload_and_going_back_returns_to_it(screen):
    screen.context.grant_permissions(["clipboard-read", "clipboard-write"])
    copy = """async (url) => navigator.clipboard.write(
        [new ClipboardItem({'image/png': await (await fetch(url)).blob()})])"""
    screen.evaluate(copy, f"data:image/png;base64,{base64.b64encode(encoded(card())).decode()}")
    screen.keyboard.press("Control+V")
    expect(caption(screen)).to_have_value(CAPTION)
    caption(screen).fill(HATEFUL)
    settled(screen)
    screen.reload()
    expect(screen.locator("#summary")).to_contain_text("Flagged: ")
    screen.get_by_label("Example: cat").click()
    expect(caption(screen)).to_have_value(CAT)
    screen.go_back()
    expect(caption(screen)).to_have_value(HATEFUL)
    screen.get_by_role("button", name="Use the picture's own caption").click()
    expect(caption(screen)).to_have_value(CAPTION)


def test_harm_is_explained_and_a_caption_stays_text(screen):
    text = "<img src=x onerror=alert(1)> ${6*7} {{value}}"
    caption(screen).fill(text)
    tab(screen, "Harm")
    screen.locator("#method-harm select").select_option("harms")
    expect(screen.get_by_label("Threshold for self-harm")).to_have_value("0.5")
    expect(screen.locator("#harm")).to_contain_text("has not been trained to find pornography")
    expect(screen.locator("#harm .m-bar > :first-child")).to_contain_text(
        ["Hate", "Race", "Faith", "LGBT", "Disability", "Sexual", "Violent", "Self-harm"]
    )
    screen.get_by_role("button", name="Why self-harm?").click()
    expect(screen.locator("#why-harm .m-words")).to_have_text(text)


def test_a_moved_threshold_keeps_the_warning_about_unreadable_writing(pipeline, monkeypatch):
    monkeypatch.setattr(pipeline, "read", lambda frames: Caption("AT WORK", unreadable=True))
    read = pipeline.analyze(card())
    moved = pipeline.using(thresholds={"misogyny": 0.9}).rejudge(read)
    assert (UNREADABLE in moved.notes, moved.misogyny.unsure) == (True, True)


def test_a_click_on_a_scene_goes_there(screen):
    upload(screen, video([card()] * 20 + [card("SECOND SCENE")] * 20, rate=10), "clip.mp4")
    scenes = screen.locator("#scenes button")
    expect(scenes).to_contain_text([CAPTION, "SECOND SCENE"])
    screen.wait_for_function("document.querySelector('#preview video').duration > 3")
    scenes.last.click()
    screen.wait_for_function(
        "Math.floor(document.querySelector('#preview video').currentTime) == 2"
    )


def test_on_a_phone_the_verdict_comes_into_view_with_large_targets(page, own_url):
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, own_url)
    upload(page, EXAMPLES / "cat.jpg")
    expect(page.locator(".m-lead")).to_be_in_viewport(ratio=1)
    expect(page.locator("#sentiment .m-verdict")).to_be_in_viewport(ratio=1)
    targets = page.locator(".m-screen :is(button, select, summary):visible").all()
    assert min(target.bounding_box()["height"] for target in targets) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
