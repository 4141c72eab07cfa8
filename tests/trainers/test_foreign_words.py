import json

from memeapp.ocr.spacing import FOREIGN_COUNTS
from trainers.foreign_words import foreign_counts, foreign_words


def test_the_lists_hold_foreign_words_and_none_that_english_shares():
    found = foreign_words()
    assert "und" in found["short"]
    assert {"mujeres", "puta"} <= set(found["long"])
    assert "puta" in found["rude"]
    assert "buenos" not in found["rude"]
    assert not {"die", "no", "pizza", "gift", "sale"} & {*found["short"], *found["long"]}


def test_the_shipped_counts_are_those_of_the_lines():
    counts = foreign_counts()
    assert counts["de"]["und"] > counts["es"].get("und", 0)
    assert json.loads(FOREIGN_COUNTS.read_bytes()) == counts
