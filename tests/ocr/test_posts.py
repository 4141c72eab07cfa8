import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from memeapp.ocr.posts import with_furniture_mended
from memeapp.ocr.strips import Strip
from tests.samples import CAPTION, kitten, write


def column(*lines):
    """Lines under one another from one left edge, each a text or a text and its score."""
    strips = []
    for row, line in enumerate(lines):
        text, score = (line, 0.99) if isinstance(line, str) else line
        corners = np.array([[0, 0], [5 * len(text) + 5, 0], [0, 10]], np.float32)
        strips.append(Strip.between(corners + np.float32([20, 11 * row]), text, score))
    return strips


def mended(*lines):
    return [strip.text for strip in with_furniture_mended(column(*lines))]


@pytest.mark.parametrize(
    ("read", "meant"),
    [
        ("715 PM -Fet 9, 2021 - Twtte hor Androd", "7:15 PM · Feb 9, 2021 · Twitter for Android"),
        ("10.4B AM-Jun 11: 2O18", "10:48 AM · Jun 11, 2018"),
        ("5:1B PM-J0l 4:202D", "5:18 PM · Jul 4, 2020"),
        ("6:02 PM - 3 Mar 2016 from the beach", "6:02 PM · 3 Mar 2016 · from the beach"),
        ("3:00 AM me: 12, 2020 was fine", "3:00 AM me: 12, 2020 was fine"),
    ],
)
def test_a_blurred_time_stamp_is_mended_and_a_joke_is_not(read, meant):
    assert mended(read) == [meant]


def test_a_blurred_handle_is_spelt_as_its_name_and_a_clear_one_as_it_is():
    assert mended("Garden Club", ("Barderclub", 0.7))[1] == "@GardenClub"
    assert mended("Garden Club", ("@GardenCIub2", 0.98))[1] == "@GardenCIub2"


def test_icons_are_left_out_of_a_post_and_signs_stay_elsewhere():
    line = "the tomatoes are finally turning red"
    assert mended(line, "Q521", "苗", "⇧54凸", "Reply")[1:4] == ["521", "", "54"]
    assert mended(line, "滚", "Q4")[1:] == ["滚", "Q4"]
    assert mended(line, "你好", "滚", "Reply")[2] == "滚"


@given(st.lists(st.text(max_size=30), max_size=5))
def test_mending_keeps_a_strip_for_every_line(texts):
    assert len(mended(*texts)) == len(texts)


def test_a_cropped_post_s_large_name_handle_and_date_stay_out_of_its_caption(reader):
    post = Image.new("RGB", (620, 330), "white")
    lines = {20: "Garden Club", 60: "@gardeners", 150: "the tomatoes are red"}
    for top, text in (lines | {260: "8:15 PM - Jun 11, 2018"}).items():
        ImageDraw.Draw(post).text((20, top), text, "black", font_size=34)
    assert reader.analyze(post).text.value == "the tomatoes are red"


def test_a_tiny_credit_on_a_bar_is_among_the_lines(reader):
    meme = Image.new("RGB", (800, 716), "black")
    meme.paste(write(kitten().resize((800, 700)), CAPTION, (400, 80), 50, "white"))
    caption = reader.analyze(write(meme, "made with mematic", (400, 708), 9, "white")).text
    assert (caption.value, caption.lines[-1].text) == (CAPTION, "made with mematic")
