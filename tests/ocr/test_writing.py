"""Writing that is mirrored, stacked, or in a script that the default engine lacks."""

import sys
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps, features

from memeapp import Analyzer
from memeapp.ocr import scripts
from memeapp.ocr.engines import Tesseract
from memeapp.schema.errors import MemeappError
from tests.samples import CAPTION, card, kitten, needs_tesseract, write

OUTLINED = {"fill": "white", "stroke_width": 2, "stroke_fill": "black"}
RUSSIAN = "КАКАЯ ЧУДЕСНАЯ ПОГОДА"


def meme(top, bottom):
    try:
        font = ImageFont.truetype("DejaVuSans-Bold.ttf", 32)
    except OSError:
        pytest.skip("needs the DejaVu fonts")
    image = kitten().resize((600, 400))
    for text, height in ((top, 40), (bottom, 355)):
        ImageDraw.Draw(image).text((300, height), text, font=font, anchor="mm", **OUTLINED)
    return image


@pytest.fixture
def fresh_reader():
    """Which engines are installed is looked up only once."""
    scripts.advice.cache_clear()
    yield Analyzer(only="text", device="cpu")
    scripts.advice.cache_clear()


@pytest.fixture
def alone(fresh_reader, monkeypatch):
    for package in ("pytesseract", "easyocr"):
        monkeypatch.setitem(sys.modules, package, None)
    return fresh_reader


def test_a_mirrored_meme_is_read_in_its_own_order(reader):
    image = Image.new("RGB", (700, 300), "white")
    write(image, "where did you\nput my keys", (170, 150), 32)
    write(image, "they are in\nyour hand", (530, 150), 32)
    text = reader.analyze(ImageOps.mirror(image)).text
    assert (text.value, text.unreadable) == (
        "where did you put my keys they are in your hand",
        False,
    )
    assert text.lines[0].box[0] > 350


def test_a_new_caption_on_a_mirrored_one_is_read_with_it(reader):
    image = write(ImageOps.mirror(card()), "SAID NOBODY EVER", (300, 230))
    assert reader.analyze(image).text.value == f"{CAPTION} SAID NOBODY EVER"


@pytest.mark.parametrize("pitch", [44, 58])
@pytest.mark.parametrize("words", ["GREAT NEWS", "QUIET SUNDAY MORNING"])
def test_columns_of_stacked_letters_are_read_from_the_left(reader, words, pitch):
    image = kitten().resize((600, 500))
    for column, word in enumerate(words.split()):
        for row, letter in enumerate(word):
            write(image, letter, (70 + 220 * column, 60 + pitch * row), 46, **OUTLINED)
    assert reader.analyze(image).text.value == words


@pytest.mark.parametrize(
    ("line", "script", "package"),
    [(RUSSIAN, "cyrillic", "tesseract-ocr-rus"), ("الطقس رائع هذا المساء", "arabic", "-ara")],
)
def test_a_line_in_another_script_gives_a_note_and_no_nonsense(alone, line, script, package):
    if script == "arabic" and not features.check("raqm"):
        pytest.skip("Pillow cannot join Arabic letters here")
    result = alone.analyze(meme(CAPTION, line))
    assert [line.text for line in result.text.lines] == [CAPTION]
    assert (result.text.unreadable, result.text.unread_scripts) == (True, (script,))
    (note,) = result.notes
    assert f"A line in {script.title()} could not be read" in note
    assert "pytesseract" in note
    assert package in note or sys.platform != "linux"


def test_an_unread_line_makes_the_verdicts_unsure(analyzer):
    result = analyzer.analyze(meme(CAPTION, "איזה מזג אוויר נפלא היום"))
    assert (result.text.value, result.misogyny.unsure) == (CAPTION, True)
    assert "could not be read" in result.notes[0]


def test_a_line_of_two_scripts_is_noted_and_gives_no_nonsense(alone):
    text = alone.analyze(meme("", "GOOD MORNING ДРУЗЬЯ МОИ")).text
    assert text.unread_scripts == ("cyrillic",)
    assert set(text.value.split()) <= {"GOOD", "MORNING"}


@pytest.mark.parametrize("line", ["¿QUIÉN ESTÁ AHÍ, SEÑOR?", "Żółć i gęś są zdrowe", "H4X0R 1337"])
def test_unusual_latin_writing_is_not_another_script(reader, line):
    text = reader.analyze(meme(CAPTION, line)).text
    assert (len(text.lines), text.unreadable) == (2, False)


@needs_tesseract
@pytest.mark.parametrize("line", [RUSSIAN, "GOOD MORNING ДРУЗЬЯ"])
def test_tesseract_reads_the_lines_of_a_script_that_it_has(fresh_reader, line):
    try:
        Tesseract(["rus"])
    except MemeappError:
        pytest.skip("needs Tesseract's Russian data")
    result = fresh_reader.analyze(meme(CAPTION, line))
    assert (result.text.value, result.notes) == (f"{CAPTION} {line}", ())


def test_easyocr_reads_them_if_it_needs_no_download(alone, monkeypatch):
    def engine(languages, gpu, download_enabled, verbose):
        assert (languages, download_enabled) == (["ru"], False)
        found = [([[0, 0], [400, 0], [400, 40], [0, 40]], RUSSIAN, 0.9)]
        return SimpleNamespace(readtext=lambda _: found)

    monkeypatch.setitem(sys.modules, "easyocr", SimpleNamespace(Reader=engine))
    assert alone.analyze(meme(CAPTION, RUSSIAN)).text.value == f"{CAPTION} {RUSSIAN}"


def test_ideographs_are_read_beside_letters(reader):
    """They are drawn stroke by stroke, as few machines have a font for them."""
    image = write(card(""), "I love", (190, 150), 56)
    draw = ImageDraw.Draw(image)
    draw.rectangle((288, 138, 332, 160), outline="black", width=4)
    draw.line((310, 124, 310, 178), "black", 4)
    draw.rectangle((346, 128, 390, 174), outline="black", width=4)
    draw.line((368, 128, 368, 174), "black", 4)
    draw.line((346, 151, 390, 151), "black", 4)
    assert reader.analyze(image).text.value.replace(" ", "") == "Ilove中田"
