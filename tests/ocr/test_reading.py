import sys
from types import SimpleNamespace

import pytest
from PIL import Image, ImageFilter, ImageOps

from memeapp import Analyzer, MemeappError
from tests.samples import CAPTION, EXAMPLES, card, kitten, needs_tesseract, write


@pytest.mark.parametrize(
    "picture",
    [
        card(size=(600, 500)).rotate(25, Image.Resampling.BICUBIC, fillcolor="white"),
        card().rotate(90, expand=True),
        card().rotate(180),
        card(paper="#808080", fill="#999999"),
        card().filter(ImageFilter.GaussianBlur(2)),
        write(
            kitten().resize((600, 400)),
            CAPTION,
            (300, 350),
            fill="white",
            stroke_width=2,
            stroke_fill="black",
        ),
        write(Image.new("RGB", (2400, 1800), "white"), CAPTION, (900, 700), 22),
    ],
    ids=["tilted", "sideways", "upside down", "faint", "blurred", "on a photograph", "small"],
)
def test_hard_text_is_read(reader, picture):
    assert reader.analyze(picture).text.value == CAPTION


@pytest.mark.parametrize(
    "text",
    ["LOOK AT ALL THE MONEY", "CHUCK NORRIS CAN PICK", "SCHWARZENEGGER", "THIRUVANANTHAPURAM"],
)
def test_lost_spaces_come_back_and_names_stay_whole(reader, text):
    assert reader.analyze(card(text.replace(" ", ""))).text.value == text


def test_a_hashtag_stays_whole(reader):
    assert reader.analyze(card("happy #throwbackthursday")).text.value == "happy #throwbackthursday"


@pytest.mark.parametrize(
    ("mark", "role"),
    [("imgflip.com", "watermark"), ("1.2K Likes", "furniture"), ("10:42 PM", "furniture")],
)
def test_marks_stay_in_the_lines_and_out_of_the_caption(reader, mark, role):
    text = reader.analyze(write(card(), mark, (70, 280), 16)).text
    assert text.value == CAPTION
    assert [(line.text, line.role) for line in text.lines] == [(CAPTION, "caption"), (mark, role)]


def test_two_columns_are_not_interleaved(reader):
    image = Image.new("RGB", (700, 300), "white")
    write(image, "where did you\nput my keys", (170, 150), 32)
    write(image, "they are in\nyour hand", (530, 150), 32)
    assert reader.analyze(image).text.value == "where did you put my keys they are in your hand"


def test_a_line_s_box_holds_its_text(reader):
    (line,) = reader.analyze(card()).text.lines
    left, top, right, bottom = line.box
    assert 20 < left < 90
    assert 510 < right < 580
    assert 110 < top < 140 < 160 < bottom < 190


@pytest.mark.parametrize("colour", ["white", "black", "#3060c0"])
@pytest.mark.parametrize("picture", [card(), write(kitten(), CAPTION, (225, 285), 30, "white")])
def test_a_border_moves_the_boxes_and_changes_nothing_else(reader, picture, colour):
    (plain,), (framed,) = (
        reader.analyze(each).text.lines for each in (picture, ImageOps.expand(picture, 20, colour))
    )
    assert (framed.text, framed.score) == (CAPTION, plain.score)
    assert framed.box[:2] == (plain.box[0] + 20, plain.box[1] + 20)


@pytest.mark.parametrize(("text", "size"), [("HELL", 60), ("NO", 240), ("I WIN", 40), ("hi", 30)])
def test_a_word_alone_on_a_page_is_read(reader, text, size):
    assert reader.analyze(write(card(""), text, (300, 150), size)).text.value == text


@pytest.mark.parametrize(("letter", "caption"), [("E", "E"), ("e", ""), ("p", "")])
def test_a_letter_alone_is_a_caption_only_as_a_capital(reader, letter, caption):
    assert reader.analyze(write(card(""), letter, (300, 150), 90)).text.value == caption


@needs_tesseract
def test_tesseract_is_behind_the_same_interface(reader):
    assert reader.using(ocr="tesseract").analyze(card()).text.value == CAPTION


@pytest.mark.parametrize(
    ("engine", "module"), [("easyocr", "easyocr"), ("tesseract", "pytesseract")]
)
def test_a_missing_engine_gives_the_install_command(monkeypatch, engine, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MemeappError, match=f"{module} is not installed.* -m pip install .{module}"):
        Analyzer(only="text", ocr=engine)


def test_easyocr_s_low_scores_for_long_lines_do_not_lose_the_caption(monkeypatch):
    found = [([[50, 120], [550, 120], [550, 180], [50, 180]], CAPTION, 0.35)]
    stand_in = SimpleNamespace(Reader=lambda *_, **__: SimpleNamespace(readtext=lambda _: found))
    monkeypatch.setitem(sys.modules, "easyocr", stand_in)
    result = Analyzer(only="text", ocr="easyocr").analyze(card())
    assert (result.text.value, result.notes) == (CAPTION, ())


@pytest.mark.parametrize("size", [26, 40])
@pytest.mark.parametrize(
    "text",
    [
        *("I LIE", "I HATE YOU", "I LOST", "I KILL", "TWIN PEAKS", "LIKE IT"),
        *("CLIENT NUMBER 0", "I HAVE 0 FRIENDS", "TYPE O BLOOD", "O QUE ACONTECEU"),
    ],
)
def test_a_lone_stroke_or_ring_is_read_by_its_context(reader, text, size):
    assert reader.analyze(write(card(""), text, (300, 150), size)).text.value == text


def test_the_picture_between_two_words_is_no_hyphen_and_a_real_one_stays(reader):
    assert reader.analyze(EXAMPLES / "astronaut.jpg").text.value.endswith("REACH THE STARS")
    assert reader.analyze(card("A WELL-KNOWN FACT")).text.value == "A WELL-KNOWN FACT"


@pytest.mark.parametrize("text", ["HOY NO QUIERO SALIR", "ICH HABE KEINE ZEIT", "JE SUIS TON AMI"])
def test_lost_spaces_come_back_in_other_languages(reader, text):
    assert reader.analyze(card(text.replace(" ", ""))).text.value == text
