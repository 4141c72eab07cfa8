import json
import random
import sqlite3
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage import data

from memeapp.collection.grouping import Originals
from memeapp.media.pictures import Picture
from memeapp.reposts.fingerprint import Fingerprint, fingerprint_of
from memeapp.reposts.keys import index_keys, lookup_keys
from memeapp.reposts.matching import is_repost, same_meme
from memeapp.reposts.warps import laid_over, refined, softened
from memeapp.reposts.words import is_slip
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, Caption, Line
from tests.ocr.test_writing import meme as in_any_script
from tests.reposts.memes import WORDS, meme
from tests.samples import ROOT, card, kitten, write
from trainers.datasets.reposts import EDITS, in_screenshot, jpeg


@pytest.fixture(scope="module")
def printed(pipeline):
    return lambda image: Fingerprint.unpack(pipeline.fingerprint(jpeg(image)).pack())


@pytest.fixture(scope="module")
def original(printed):
    return printed(meme())


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("wordless", [False, True])
def test_a_repost_is_found_and_matched(printed, edit, wordless):
    image = kitten() if wordless else meme(picture="astronaut", style=2)
    first, second = printed(image), printed(EDITS[edit](image, random.Random(1)))
    assert set(index_keys(first)) & set(lookup_keys(second))
    assert is_repost(first, second)


@pytest.mark.parametrize("style", range(3))
@pytest.mark.parametrize(
    "other",
    [
        ("cats are not always", WORDS[1]),
        ("cats aren't always", WORDS[1]),
        ("rats are always", WORDS[1]),
        (WORDS[0], "unwelcome in this house"),
        (WORDS[0], "welcome in this house not"),
        (WORDS[0], "welcome in this"),
    ],
)
def test_other_words_on_the_template_are_another_meme(printed, style, other):
    assert not same_meme(printed(meme(style=style)), printed(meme(*other, style=style)))


@pytest.mark.parametrize("edit", ["bordered", "mirrored", "recompressed", "in screenshot"])
def test_an_edit_does_not_hide_a_not(printed, original, edit):
    opposite = EDITS[edit](meme("cats are not always"), random.Random(1))
    assert not same_meme(original, printed(opposite))


def test_a_word_added_anywhere_makes_another_meme(printed, original):
    barred = write(ImageOps.expand(meme(), (0, 0, 0, 40), "white"), "SAID NO ONE", (300, 420), 28)
    small = write(meme(), "not", (300, 200), 18, "white", stroke_width=2, stroke_fill="black")
    assert not same_meme(original, printed(barred))
    assert not same_meme(original, printed(small))


def test_the_same_words_need_the_same_picture(printed, original):
    pasted = meme()
    pasted.paste(Image.fromarray(data.astronaut()).resize((220, 220)), (190, 90))
    for other in (meme(picture="coffee"), pasted, kitten()):
        assert not same_meme(original, printed(other))


def test_blocking_a_post_does_not_block_its_photograph(printed):
    photograph, post = printed(kitten()), printed(in_screenshot(kitten(), random.Random(1)))
    assert is_repost(photograph, post)
    assert not is_repost(post, photograph)


def test_text_alone_is_matched_by_its_words(printed):
    first = printed(card())
    assert is_repost(first, printed(card().resize((400, 200))))
    assert not same_meme(first, printed(card("HAVE A WONDERFUL MAY")))


def lettered(words, reading, style=0, edit=lambda image: image):
    """A meme's fingerprint, had the OCR made this of its top line: with None, nothing."""
    image = edit(meme(words, "", style))
    box = [(90, 14, 510, 62), (10, 16, 300, 46), (10, 16, 450, 60)][style]
    box = tuple(round(edge * image.width / 600) for edge in box)
    caption = Caption("", unreadable=True, unread_boxes=(box,))
    if reading is not None:
        caption = Caption(reading, (Line(reading, box, 0.96),))
    return Fingerprint.unpack(Fingerprint.of(Picture(np.asarray(image))).saying(caption).pack())


@pytest.mark.parametrize("style", range(3))
def test_unreadable_captions_are_compared_by_their_shapes(style):
    first = lettered("cats are welcome", None, style)
    smaller = lettered("cats are welcome", None, style, lambda image: ImageOps.scale(image, 0.7))
    bare = Fingerprint.of(Picture(np.asarray(meme("", "", style)))).saying(Caption(""))
    assert is_repost(first, smaller)
    assert not same_meme(first, lettered("cats are not welcome", None, style))
    assert not same_meme(first, bare)


@pytest.mark.parametrize("style", range(3))
def test_the_letters_shapes_tell_a_misreading_from_other_words(style):
    first = lettered("cats are welcome", "cats are welcome", style)
    misread = lettered(
        "cats are welcome", "cats ate well come", style, partial(ImageOps.scale, factor=0.8)
    )
    assert is_repost(first, misread)
    assert not same_meme(first, lettered("cats ate well come", "cats ate well come", style))


def test_a_stored_fingerprint_with_a_map_of_strokes_opens():
    stored = Fingerprint.unpack(
        (ROOT / "tests/fixtures/blocklist-1/strokes.txt").read_text().strip()
    )
    same = lettered("cats are welcome", None)
    assert np.array_equal(stored.relief, same.relief)
    assert is_repost(stored, same)
    assert not same_meme(stored, lettered("cats are not welcome", None))


def test_the_reader_says_where_writing_is_unreadable(pipeline):
    lines = ("איזה מזג אוויר נפלא היום", "איזה מזג אוויר לא נפלא היום")
    first, second = (pipeline.fingerprint(jpeg(in_any_script(WORDS[0], line))) for line in lines)
    assert first.unreadable
    assert is_repost(first, pipeline.fingerprint(jpeg(in_any_script(WORDS[0], lines[0]), 40)))
    assert not same_meme(first, second)


@pytest.mark.parametrize("cut", [30, 36, 42])
def test_half_a_line_is_enough_to_tell_its_words(printed, original, cut):
    def cropped(top):
        return printed(meme(top).crop((0, cut, 600, 399)))

    assert is_repost(original, cropped(WORDS[0]))
    assert not same_meme(original, cropped("cats are not always"))
    assert not same_meme(original, cropped("we are always"))


def test_a_template_s_own_words_are_too_few_to_stand_for_its_lost_caption(printed):
    template = write(
        meme("", ""), "LEFT EXIT 12", (300, 200), 40, "white", stroke_width=2, stroke_fill="black"
    )
    listed = write(
        ImageOps.expand(template, (0, 44, 0, 0), "white"),
        "when my lunch break is over",
        (300, 22),
        28,
    )
    assert not same_meme(printed(listed), printed(template))


def test_a_word_added_to_the_end_of_a_line_is_no_watermark(printed):
    first = printed(meme("this is", "for all the cats", 1))
    for word in ("too", "Zorblat"):
        assert not same_meme(first, printed(meme("this is", f"for all the cats {word}", 1)))


@pytest.mark.parametrize("word", ["not", "too"])
def test_a_mirror_hides_no_word_at_the_end_of_a_line(printed, word):
    longer = ImageOps.mirror(meme("this is for", f"all the cats {word}", 2))
    assert not same_meme(printed(meme("this is for", "all the cats", 2)), printed(longer))


def test_a_caption_of_one_word_in_a_corner_is_no_watermark(printed):
    assert not same_meme(printed(meme("men", "", 1)), printed(meme("dogs", "", 1)))


def test_a_watermark_across_the_caption_hides_no_repost(printed, original):
    outlined = {"stroke_width": 1, "stroke_fill": "black"}
    assert is_repost(
        original, printed(write(meme(), "@dailylaughs", (480, 372), 22, "white", **outlined))
    )


def test_a_fingerprint_holds_narrow_bands_and_never_the_picture(original):
    assert original.grey is None
    assert len(original.pack()) < 5000
    assert sum((ink.box[3] - ink.box[1]) for ink in original.inks) < 0.4 * original.size[1]


def test_a_typed_caption_must_say_the_same(original):
    assert same_meme(original, original.saying(Caption("Cats are always welcome in this house!")))
    assert not same_meme(original, original.saying(Caption("cats are never welcome in this house")))


@pytest.mark.parametrize(
    ("first", "second", "slip"),
    [
        ("wonderful", "wonderfvl", True),
        ("a lot", "alot", True),
        ("hello", "he11o", True),
        ("love", "live", False),
        ("can", "cant", False),
        ("men", "women", False),
        ("2020", "2021", False),
        ("xyzzyfied", "not xyzzyfied", False),
    ],
)
@pytest.mark.parametrize("score", [0.8, 0.98])
def test_a_slip_is_told_from_another_word(first, second, slip, score):
    assert is_slip(first.split(), second.split(), score) == slip
    assert slip or not is_slip(first.split(), second.split(), 1)


def test_a_sure_reading_has_not_slipped():
    assert not is_slip(["zorblat"], ["zorblam"], 1)


@given(st.integers(1, 1500), st.integers(1, 300), st.booleans(), st.text(max_size=40))
def test_any_picture_has_a_fingerprint_that_is_stored_whole(long, short, tall, text):
    shape = (long, short, 3) if tall else (short, long, 3)
    pixels = np.random.default_rng(long).integers(0, 256, shape, np.uint8)
    made = Fingerprint.of(Picture(pixels)).saying(Caption(text))
    again = Fingerprint.unpack(made.pack())
    assert again.pack() == made.pack()
    assert is_repost(made, again) or made.blank or short < 48 or long > 8 * short


@given(st.integers(0, 600), st.text(max_size=3))
def test_a_damaged_fingerprint_is_refused(original, end, junk):
    with pytest.raises(InputError, match="damaged"):
        Fingerprint.unpack(original.pack()[:end] + junk)


@given(st.floats(0.93, 1.07), st.floats(-1, 1), st.floats(-1, 1))
def test_a_close_fit_is_refined_to_the_true_one(zoom, x, y):
    theirs = softened(np.random.default_rng(0).normal(size=(40, 48)), 2)
    true = np.array([[zoom, 0, x + 24 * (1 - zoom)], [0, 1, y], [0, 0, 1]])
    ours, everywhere = laid_over(theirs, theirs, true), np.ones_like(theirs)
    known = np.pad(everywhere[5:-5, 5:-5], 5), everywhere
    assert refined(ours, theirs, np.eye(3), known, (0.3, 0.3, 8, 8)) == pytest.approx(true, abs=0.2)


def near_duplicates(count, load):
    originals = Originals(sqlite3.connect(":memory:"), load)
    return [originals.of(meme, load(meme)) for meme in range(count)]


def test_reposts_join_the_first_of_their_kind(printed, original):
    memes = [original, printed(meme("cats are not always")), None]
    memes += [printed(EDITS[edit](meme(), random.Random(0))) for edit in ("bordered", "resized")]
    assert near_duplicates(len(memes), memes.__getitem__) == [0, 1, 2, 0, 0]


def test_a_crowded_template_hides_no_repost(original):
    memes = [original.saying(Caption(f"when you see number {n}")) for n in range(150)]
    originals = Originals(sqlite3.connect(":memory:"), memes.__getitem__)
    assert [originals.of(n, each) for n, each in enumerate(memes)] == list(range(150))
    assert originals.of(150, memes[140]) == 140


def test_results_without_fingerprints_are_grouped_with_their_reposts(analyzer):
    lines = (ROOT / "tests/fixtures/format-1/results.jsonl").read_text().splitlines()
    old = [Analysis.from_dict(json.loads(line)) for line in lines]
    cat = next(n for n, result in enumerate(old) if result.source.endswith("cat.jpg"))
    reworded = replace(old[cat], text=Caption(f"not {old[cat].text.value}"))
    results = [*old, old[cat], reworded, analyzer.analyze(ROOT / "memeapp/ui/examples/cat.jpg")]
    groups = near_duplicates(len(results), lambda n: fingerprint_of(results[n]))
    assert groups == [*range(len(old)), cat, len(old) + 1, cat]
