import numpy as np
import pytest

from memeapp.ocr.lexicon import Lexicon
from memeapp.ocr.recogniser import LETTERS, Glyph, Reading
from memeapp.ocr.spelling import Speller

WORDS = {"you": 9000, "belong": 200, "here": 2000, "this": 9000, "planet": 80, "esta": 30}
WORDS |= {"pals": 50}
FOREIGN = dict.fromkeys(("esta", "noche", "me", "voy", "mañana", "no", "pais"), 500)
SPELLER = Speller(Lexicon(WORDS | {"other": 1_000_000}), [Lexicon(FOREIGN | {"otro": 200_000})])


def reading(text, char, score, rival):
    """Every glyph is sure but `char`."""
    glyphs, letters = [], np.zeros((2 * len(text), len(LETTERS) + 2), np.float32)
    letters[1::2, -1] = 1
    for at, seen in enumerate(text):
        chances = {seen: score, rival: 1 - score} if seen == char else {seen: 1}
        for letter, chance in chances.items():
            if letter.lower() in f"{LETTERS} ":
                letters[2 * at, f"{LETTERS} ".index(letter.lower())] = chance
        if seen != " ":
            other = rival if seen == char else ""
            glyphs.append(Glyph(seen, chances[seen], float(text[at - 1] == " "), 2 * at, other))
    return Reading(glyphs, letters, {})


@pytest.mark.parametrize(
    ("seen", "doubt", "spelt"),
    [
        ("THIS RLANET", ("R", 0.95, "P"), "THIS PLANET"),
        ("THIS RLANET", ("R", 0.999, "P"), "THIS RLANET"),
        ("you belóng here", ("ó", 0.7, "o"), "you belong here"),
        ("nadie está contento", ("á", 0.7, "a"), "nadie está contento"),
    ],
)
def test_a_doubtful_glyph_gives_way_to_an_english_word_in_english_alone(seen, doubt, spelt):
    assert SPELLER.spell(reading(seen, *doubt)) == spelt


@pytest.mark.parametrize(
    ("seen", "spelt"),
    [
        ("ESTANOCHEMEVOY", "ESTA NOCHE ME VOY"),
        ("¡MAÑANANOVOY!", "¡MAÑANA NO VOY!"),
        ("YOUBELONGHERE", "YOU BELONG HERE"),
        ("@ESTANOCHEMEVOY", "@ESTANOCHEMEVOY"),
        ("KOWALCZYKOWSKI", "KOWALCZYKOWSKI"),
    ],
)
def test_lost_spaces_come_back_in_the_language_of_the_line(seen, spelt):
    assert SPELLER.spell(reading(seen, None, 1, "")) == spelt


def test_a_foreign_word_is_not_mended_into_an_english_one():
    assert SPELLER.spell(reading("NO VOY PAIS", "I", 0.7, "L")) == "NO VOY PAIS"
    assert SPELLER.spell(reading("YOU BELONG PAIS", "I", 0.7, "L")) == "YOU BELONG PALS"
