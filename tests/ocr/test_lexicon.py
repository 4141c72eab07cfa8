import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memeapp.ocr.lexicon import Lexicon
from memeapp.ocr.recogniser import LETTERS

LEXICON = Lexicon({"the": 50_000, "garden": 300, "warden": 20, "other": 1_000_000})


def evidence(*glyphs):
    """Each glyph is a letter, or a dictionary of chances. A frame without a glyph follows it."""
    frames = np.zeros((2 * len(glyphs), len(LETTERS) + 2), np.float32)
    frames[1::2, -1] = 1
    for frame, glyph in zip(frames[::2], glyphs, strict=True):
        for letter, chance in ({glyph: 1} if isinstance(glyph, str) else glyph).items():
            frame[LETTERS.index(letter)] = chance
    return frames


def test_a_blurred_letter_gives_way_to_a_known_word():
    assert LEXICON.likeliest(evidence(*"gard", {"c": 0.7, "e": 0.3}, "n"), "gardcn") == "garden"


def test_a_rare_word_that_is_plain_to_see_beats_a_common_one():
    assert LEXICON.likeliest(evidence({"w": 0.9, "g": 0.1}, *"arden"), "warden") == "warden"


def test_a_lost_space_comes_back_with_a_blurred_letter():
    frames = evidence(*"th", {"c": 0.6, "e": 0.4}, *"garden")
    assert LEXICON.likeliest(frames, "thcgarden") == "the garden"


@given(st.text("abcdxyz", min_size=1, max_size=20))
def test_what_was_surely_seen_is_never_changed(word):
    assert LEXICON.likeliest(evidence(*word), word) == word
