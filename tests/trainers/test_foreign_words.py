from trainers.foreign_words import foreign_words


def test_the_lists_hold_foreign_words_and_none_that_english_shares():
    found = foreign_words()
    assert "und" in found["short"]
    assert {"mujeres", "puta"} <= set(found["long"])
    assert "puta" in found["rude"]
    assert "buenos" not in found["rude"]
    assert not {"die", "no", "pizza", "gift", "sale"} & {*found["short"], *found["long"]}
