"""Descriptions, themes and the codebook in the app."""

import json
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from memeapp.store import sources
from memeapp.store.store import Store
from tests.samples import card, kitten
from tests.ui.desk.test_desk import analyse, app, button
from tests.ui.desk.test_routes import own_pipeline, start_app  # noqa: F401 (fixtures)


@pytest.fixture(scope="module")
def results(analyzer, tmp_path_factory):
    folder, seeing = tmp_path_factory.mktemp("memes"), analyzer.using(only="text,sentiment")
    lines = []
    for n in range(14):
        picture = kitten().rotate(25 * n) if n % 2 else card("NOTE", (300 + 40 * n, 300))
        picture.save(path := folder / f"{'cat' if n % 2 else 'note'}{n}.png")
        text = f"{'whiskers' if n % 2 else 'memo'} {'abcdefghijklmn'[n] * 6}"
        lines.append(replace(seeing.analyze(path, text=text), source=path.name).to_dict())
    (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def test_no_one_starts_a_download_by_describing(start_app, results, monkeypatch):  # noqa: F811
    fetched = threading.Event()
    monkeypatch.setattr(sources, "download", lambda *_: fetched.set())
    visitor = start_app()("visitor-of-the-codebook")
    id_ = visitor.add([("results.jsonl", (results / "results.jsonl").read_bytes())])
    page = visitor.post(id_, "view", filters={"shows": "a cat"}).json()["html"]
    assert ("owner to download" in page, "data-pull" in page) == (True, False)
    refused = [
        visitor.post(id_, "next", seat=visitor.seat, filters={"shows": "a cat"}),
        visitor.post(id_, "codebook/define", name="pets", description="a cat"),
        visitor.client.post("/models/download?name=descriptions"),
        visitor.post(id_, "codebook/bundle", name="mine"),
        visitor.post(id_, "codebook/rescore", name=str(Store().get("heads").folder)),
    ]
    assert [answer.status_code for answer in refused] == [409, 409, 403, 403, 400]
    assert not fetched.is_set()
    assert visitor.post(id_, "codebook/define", name="pets").json() == {"code": "pets"}
    assert "data-answer" in visitor.post(id_, "codebook/teach", code="pets").text


def test_search_themes_and_teaching_by_keyboard(page, home, results, descriptions):
    with app(home) as (url, _):
        analyse(page, url, sorted(results.iterdir()))
        expect(page.locator("#desk-counts")).to_contain_text("14 memes")
        page.get_by_label("The picture shows").fill("eine Katze")
        expect(page.locator("[data-pull]")).to_contain_text("1,133 MB")
        (home / "bundles/descriptions").symlink_to(descriptions)
        page.locator("[data-pull]").click()
        cards = page.locator("#desk-view figure")
        expect(cards.first).to_contain_text("whiskers")
        expect(cards.last).to_contain_text("memo")

        button(page, "Themes").click()
        button(page, "Find themes").click()
        theme = page.locator(".m-theme", has_text="whiskers")
        theme.get_by_text("7 memes").click()
        expect(page.locator("#desk-found")).to_contain_text("7 memes of this theme")

        button(page, "Codebook").click()
        page.get_by_label("Name of the label").fill("pets")
        page.get_by_label("Which memes does it apply to?").fill("a <b>cat")
        button(page, "Define the label").click()
        expect(cards.first).to_contain_text("whiskers")
        button(page, "Label memes").click()
        source, standing = page.locator("[data-source]"), page.locator("[data-standing]")

        def press(key):
            shown = source.inner_text()
            page.locator("[data-teaching][aria-busy=false]").wait_for()
            page.keyboard.press(key or ("y" if shown.startswith("cat") else "n"))
            expect(source).not_to_have_text(shown)
            return shown

        mistaken = press("y")
        press("u")
        expect(source).to_have_text(mistaken)
        expect(standing).to_contain_text("0 yes, 0 no")
        skipped = press("s")
        assert skipped not in [press(None) for _ in range(12)]
        page.reload()
        expect(standing).to_contain_text("Cross-validated AUC: 1.00")
        page.keyboard.press("Escape")
        button(page, "Apply to the collection").click()
        expect(page.locator("[data-progress]")).to_have_text("Applied to 14 of 14.")
        button(page, "All labels").click()
        page.get_by_label("make a bundle named").fill("mine")
        button(page, "Make the bundle").click()
        expect(page.locator("[data-rescore] select")).to_have_value("mine")
        button(page, "Rescore").click()
        expect(page.locator("[data-progress]")).to_have_text("Rescored 14 of 14.")
        button(page, "Queue").click()
        button(page, "Back to the queue").click()
        page.locator("[data-filter=only]").select_option("pets")
        expect(page.locator("#desk-found")).to_contain_text("7 undecided memes")
