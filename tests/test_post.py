"""The text that is posted beside a meme."""

import pytest

from memeapp.pipeline.notes import FOREIGN
from tests.samples import CAPTION, HATEFUL, card

KIND = "I hope that you all have a lovely weekend with your friends and families"


@pytest.fixture(scope="module")
def posted(analyzer):
    return analyzer.analyze(card(), post=HATEFUL)


def test_a_hateful_post_flags_a_harmless_meme_and_leaves_its_caption(posted):
    assert (posted.flagged, posted.post, posted.text.value) == (True, HATEFUL, CAPTION)


def test_a_kind_post_does_not_hide_a_hateful_caption(analyzer):
    alone, beside = (analyzer.analyze(text=HATEFUL, post=post) for post in (None, KIND))
    assert beside.misogyny.score >= alone.misogyny.score


def test_a_revised_caption_keeps_the_post(analyzer, posted):
    revised = analyzer.revise(posted, "Good morning")
    assert (revised.flagged, revised.post) == (True, HATEFUL)


def test_a_blank_post_is_no_post(analyzer):
    assert analyzer.analyze(text=KIND, post=" \n") == analyzer.analyze(text=KIND)


def test_a_post_alone_is_judged(analyzer):
    assert analyzer.analyze(post=HATEFUL).risk == analyzer.analyze(text=HATEFUL).risk


def test_a_post_that_cannot_be_judged_makes_the_verdicts_unsure(analyzer):
    assert FOREIGN in analyzer.analyze(text=KIND, post="საღამო მშვიდობისა მეგობრებო").notes


def test_an_overlong_post_is_named(analyzer):
    assert "The post has" in analyzer.analyze(card(), post="word " * 5000).error
