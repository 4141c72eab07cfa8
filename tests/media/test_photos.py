import io

import numpy as np
import pytest
from PIL import Image

from memeapp.faces.detector import Proposal
from memeapp.faces.mesh import FaceFinder
from memeapp.media import photos
from memeapp.media.borders import inner_box, trimmed
from memeapp.media.decoding import decode
from tests.samples import CAPTION, card, encoded, kitten, portrait, write

SIZE = (4033, 3025)


def turned_jpeg(image, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(image, "JPEG", exif=exif, quality=90)


def in_full(jpeg):
    return decode(Image.open(io.BytesIO(jpeg)))[0]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_sizes_of_a_photo_are_upright(monkeypatch, orientation):
    monkeypatch.setattr(photos, "_LARGE", 1000)
    jpeg = turned_jpeg(kitten().crop((0, 0, 448, 288)), orientation)
    (photo,), whole = decode(jpeg), in_full(jpeg)
    assert photo.overview.size < whole.pixels.size / 3
    assert (photo.width, photo.height) == (whole.width, whole.height)
    assert np.abs(photo.resized(60, 60).astype(int) - whole.resized(60, 60)).mean() < 3
    assert np.abs(photo.pixels.astype(int) - whole.pixels).mean() < 1


def test_a_trimmed_photo_has_the_same_part_at_both_sizes(monkeypatch):
    monkeypatch.setattr(photos, "_LARGE", 1000)
    framed = Image.new("RGB", (640, 480), "white")
    framed.paste(kitten().crop((0, 0, 400, 288)), (96, 64))
    (photo,) = decode(turned_jpeg(framed, 1))
    assert inner_box(photo) == (96, 64, 496, 352)
    assert np.array_equal(trimmed(photo).pixels, photo.pixels[64:352, 96:496])
    assert np.array_equal(trimmed(photo).overview, photo.overview[32:176, 48:248])


def test_a_photo_with_nothing_small_is_never_decoded_in_full(analyzer, monkeypatch):
    image = write(Image.new("RGB", SIZE, "white"), CAPTION, (2000, 300), 200)
    image.paste(portrait(1500), (1200, 900))
    jpeg = turned_jpeg(image.rotate(90, expand=True), 6)
    whole = analyzer.analyze(in_full(jpeg).pixels)
    monkeypatch.setattr(photos, "_decoded", lambda *_: pytest.fail("decoded in full"))
    result = analyzer.analyze(jpeg)
    assert (result.width, result.height, result.text.value) == (*SIZE, CAPTION)
    assert result.text.lines[0].box == pytest.approx(whole.text.lines[0].box, abs=25)
    assert result.faces[0].box == pytest.approx(whole.faces[0].box, abs=12)


def test_a_doubtful_speck_is_ruled_out_without_decoding_in_full(pipeline, monkeypatch):
    (photo,) = decode(turned_jpeg(kitten().resize(SIZE), 1))
    monkeypatch.setattr(photos, "_decoded", lambda *_: pytest.fail("decoded in full"))
    speck = Proposal(0.4, np.array([400, 400], np.float32), 70, 0)
    assert FaceFinder(pipeline.store.get("faces")).confirmed(photo, speck) is None


def test_small_writing_and_a_small_face_are_still_found(analyzer):
    image = write(Image.new("RGB", SIZE, "grey"), "the small print matters", (3000, 2800), 34)
    image.paste(portrait(200), (500, 700))
    result = analyzer.using(only="text,faces").analyze(turned_jpeg(image, 1))
    assert "the small print matters" in [line.text for line in result.text.lines]
    ((left, top, right, bottom),) = [face.box for face in result.faces]
    assert 500 < left < right < 700 and 700 < top < bottom < 900


def test_a_cut_photo_is_refused(reader):
    assert "truncated" in reader.analyze(turned_jpeg(card(size=SIZE), 1)[:90_000]).error
