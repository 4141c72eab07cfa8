"""After any sequence of uploads, edits, settings and failures, the page has the library's result."""

import random
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import Error

from memeapp.batch.inputs import Item
from memeapp.ui.meme.files import OpenFile, OpenFiles
from memeapp.ui.meme.judging import Judge
from memeapp.ui.meme.state import MemeState
from memeapp.ui.uploads import Uploads
from tests.samples import EXAMPLES, HATEFUL, card, encoded
from tests.ui.serving import settled, tab, upload, visit

FILES = {
    "cat.jpg": (EXAMPLES / "cat.jpg").read_bytes(),
    "clear.png": encoded(card(HATEFUL.replace(" and", "\nand"), mode="RGBA", paper=(0, 0, 0, 0))),
    "blank": encoded(card("")),
    "page.jpg": b"<html>",
}
TEXTS = ["", "Good morning", HATEFUL]


@dataclass
class User:
    """Acts on the page, and keeps their own note of what it should now be showing."""

    page: object
    chance: random.Random
    file: str | None = None
    caption: str | None = None
    post: str = ""
    moods: bool = False
    thresholds: dict = field(default_factory=dict)
    engine: str = "default"

    def add_file(self):
        self.post = "" if self.file else self.post
        self.file, self.caption = self.chance.choice(list(FILES)), None
        upload(self.page, FILES[self.file], self.file)

    def type_caption(self):
        self.caption = self.chance.choice(TEXTS[1:])
        self.page.locator("#caption textarea").fill(self.caption)

    def type_post(self):
        self.post = self.chance.choice(TEXTS)
        self.page.locator("#post textarea").fill(self.post)

    def move_threshold(self):
        if (slider := self.page.get_by_label("Threshold for risk")).count():
            self.thresholds = {"risk": self.chance.choice([0.01, 0.99])}
            slider.fill(str(self.thresholds["risk"]))

    def switch_method(self):
        self.moods, self.thresholds = not self.moods, {}
        menu = self.page.locator(f"#method-{self.chance.choice(['sentiment', 'emotion'])} select")
        menu.select_option("moods" if self.moods else "default", force=True)

    def switch_engine(self):
        """To one that cannot start, and back."""
        self.engine = "tesseract" if self.engine == "default" else "default"
        self.page.get_by_label("OCR engine").select_option(self.engine)
        if self.engine != "default":
            self.page.get_by_label("Its languages").fill("nonsense")

    def expected(self, analyzer, home):
        if self.engine != "default" or not (self.file or self.caption or self.post):
            return None
        method = [home / "bundles/moods"] if self.moods else []
        chosen = analyzer.using(method=method, thresholds=self.thresholds)
        result = chosen.analyze(FILES.get(self.file), text=self.caption, post=self.post)
        return None if result.error else result


def check(page, user, result):
    def scores(panel):
        return page.locator(f"#{panel} .m-value").all_text_contents()

    assert page.locator("#post textarea").input_value() == user.post
    assert not page.locator(".m-words").count()
    if result is None:
        assert not page.locator(".m-lead, [role=tabpanel] .m-bar").count()
        assert page.locator("#summary").inner_text()
        return
    assert (user.file or "Drop or paste") in page.locator("#preview").inner_text()
    assert page.locator("#caption textarea").input_value() == result.text.value
    lead = page.locator(".m-lead").inner_text()
    assert (lead.startswith("Flagged"), f"risk {result.risk:.0%}" in lead) == (result.flagged, True)
    assert scores("sentiment") == [f"{score:.0%}" for score in result.sentiment.scores.values()]
    assert scores("emotion")[:4] == [f"{flag.score:.0%}" for flag in result.emotion.values()]
    assert scores("misogyny")[0] == f"{result.misogyny.score:.0%}"
    assert all(note in page.locator("#notes").inner_text() for note in result.notes)
    for panel in ("sentiment", "emotion"):
        named = page.locator(f"#method-{panel} select").input_value()
        assert named == ("moods" if user.moods else "default")


def test_the_page_equals_the_library_s_result(page, own_url, home, analyzer):
    user, held = User(page, chance := random.Random(13)), []
    actions = [user.add_file] * 3 + [user.type_caption, user.type_post, user.move_threshold]
    visit(page, own_url)
    page.get_by_text("Settings", exact=True).first.click()
    tab(page, "Sentiment")
    outcomes = set()
    for _ in range(16):
        # Requests are held back, and then let through newest first, or else lost.
        page.route("**/meme/{view,why*}", lambda route: held.append(route))
        for _ in range(chance.randint(1, 3)):
            if (why := page.locator("#sentiment [data-explain]")).count() and chance.random() < 0.2:
                why.click()
            rare = [user.switch_method, user.switch_engine]
            is_broken = user.engine != "default" and chance.random() < 0.5
            (user.switch_engine if is_broken else chance.choice(actions + rare))()
        user.type_post() if page.locator("[aria-busy=false].m-screen").count() else None
        is_lost = chance.random() < 0.2
        while page.locator("[aria-busy=true].m-screen").count():
            with suppress(Error):  # the page has given up on this one
                held and (held.pop().abort() if is_lost else held.pop().continue_())
        page.unroute_all(behavior="ignoreErrors")
        held.clear()
        if is_lost:
            check(page, user, None)
            page.get_by_role("button", name="Try again").click()
        settled(page)
        check(page, user, result := user.expected(analyzer, home))
        outcomes.add("lost" if is_lost else result and result.flagged)
    assert outcomes == {"lost", None, True, False}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """One for all examples, so that each meets what earlier ones left in its cache."""
    folder, files = tmp_path_factory.mktemp("files"), {}
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
        files[name] = OpenFile(name, Item(name, str(folder / name)))
    return Judge(OpenFiles(Uploads(folder, False))), files


@settings(max_examples=15)
@given(
    st.sampled_from(list(FILES)),
    st.none() | st.sampled_from(TEXTS),
    st.sampled_from(TEXTS),
    st.dictionaries(st.sampled_from(["risk", "misogyny"]), st.floats(0, 1)),
)
def test_a_cached_reading_gives_the_result_of_a_fresh_analysis(
    judge, analyzer, pipeline, name, caption, post, thresholds
):
    cached, files = judge
    state = MemeState(caption=caption, post=post)
    found = cached.result(state, files[name], pipeline.using(thresholds=thresholds))
    fresh = analyzer.using(thresholds=thresholds).analyze(FILES[name], text=caption, post=post)
    assert replace(found, bundles={}, options={}) == replace(fresh, bundles={}, options={})
