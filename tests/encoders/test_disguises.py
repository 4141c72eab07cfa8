import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp.encoders.disguises import Unmasker

SENTENCE = "those lazy people never listen"
WORDS = f"{SENTENCE} lose listened welcome home a i is to wwe ur shit shut".split()
plain = Unmasker(dict.fromkeys(WORDS, 100)).plain


def restyled(first):
    return lambda text: "".join(chr(first + ord(c) - 97) if c != " " else c for c in text)


def swapped(old, new):
    return lambda text: text.translate(str.maketrans(old, new))


DISGUISES = {
    "leetspeak": swapped("aeios", "43105"),
    "symbols": swapped("as", "@$"),
    "stars": swapped("eo", "**"),
    "spaced": lambda text: " ".join(text),
    "spaced without gaps": lambda text: " ".join(text.replace(" ", "")),
    "dotted": lambda text: " ".join(map(".".join, text.split())),
    "boxed": restyled(0x1F170),
    "flag letters": restyled(0x1F1E6),
    "flag letters kept apart": lambda text: "\u200c".join(restyled(0x1F1E6)(text)),
    "control characters": "\x01".join,
    "circled": restyled(0x24D0),
    "full width": restyled(0xFF41),
    "fraktur": restyled(0x1D586),
    "small capitals": swapped("aehilnoprstvyz", "ᴀᴇʜɪʟɴᴏᴘʀꜱᴛᴠʏᴢ"),
    "Cyrillic": swapped("aeopy", "аеору"),
    "zero width": "\u200b".join,
    "piled marks": lambda text: "".join(c + "\u0336" * (c != " ") for c in text),
    "hashtag": lambda text: "#" + text.title().replace(" ", ""),
    "lower-case hashtag": lambda text: "#" + text.replace(" ", ""),
    "run together": lambda text: text.replace(" ", ""),
    "drawn out": lambda text: re.sub("[aeiou]", lambda vowel: vowel[0] * 4, text),
    "claps": lambda text: text.replace(" ", "👏"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguised_sentence_is_folded_to_the_plain_one(disguise):
    assert plain(DISGUISES[disguise](SENTENCE)) == SENTENCE


@pytest.mark.parametrize(
    "text",
    [
        "ww3 is 15 years away",
        "u r a star",
        "meet @ 5pm, $10",
        "1 2 3 4",
        "2*3",
        "с днём рождения",
        "señor",
        "kkk, kkkkkk, www and henry viii",
        "schifffahrt",
    ],
)
def test_plain_text_is_left_alone(text):
    assert plain(text) == text


def test_stars_are_filled_by_the_first_word_that_fits():
    assert plain("sh*t") == "shit"


def test_a_double_letter_is_kept_where_it_makes_a_word():
    assert Unmasker({"god": 900, "good": 100}).plain("gooooood") == "good"


def test_a_run_that_draws_out_no_word_is_cut_to_three():
    assert plain("mmmmmmmmmm brrrrrr") == "mmm brrr"


def test_snoring_is_read_as_its_emoji():
    assert plain("zzzzzzzzzz") == plain("ZZZ") == plain("💤")


def test_an_encoder_that_was_not_tuned_on_that_gets_the_letters():
    assert Unmasker({"sleep": 100}, dozes=False).plain("zzzzzzzzzz") == "zzz"


@pytest.mark.parametrize("word", ["therapist", "inferiori", "unlicensed", "catdogpig"])
def test_a_known_word_or_one_that_falls_into_scraps_stays_whole(word):
    counts = dict.fromkeys(("therapist", "rapist", "inferior", "licensed"), 500)
    counts |= dict.fromkeys(("un", "cat", "dog", "pig"), 30) | {"the": 90_000, "i": 9_000}
    assert Unmasker(counts).plain(word) == word


def test_an_encoder_that_was_not_tuned_on_parted_words_gets_them_joined():
    assert Unmasker(dict.fromkeys(WORDS, 100), unjoins=False).plain("welcomehome") == "welcomehome"
    assert plain("welcomehome") == "welcome home"


def test_a_long_word_stays_whole_among_foreign_ones():
    assert plain("grazie per welcomehome") == "grazie per welcomehome"
    assert plain("those people welcomehome2") == "those people welcome home2"


def test_slang_beside_a_run_of_words_does_not_keep_it_whole():
    assert plain("welcomehome kek uwu") == "welcome home kek uwu"


def test_a_hashtag_is_not_cut_at_a_rare_pair_of_letters():
    fold = Unmasker({"the": 2_000_000, "se": 35, "to": 70_000, "rape": 900, "go": 5_000}).plain
    assert fold("#serape #togo") == "serape to go"


def test_countries_flags_spell_no_word():
    assert plain("home 🇰🇾🇸🇪 🇳🇬") == "home :flag:"


def test_an_emoji_becomes_its_name_once():
    assert plain("done 😞😞 😞") == "done :disappointed:"


@given(st.text())
def test_any_text_is_folded_to_one_tidy_line(text):
    folded = plain(text)
    assert folded == " ".join(folded.split())
    folded.encode()
