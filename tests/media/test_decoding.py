import struct
import zlib
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from memeapp.media.decoding import FORMATS, decode
from memeapp.media.pictures import tiles
from memeapp.schema.errors import InputError
from tests.samples import CAPTION, card, encoded, write


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_known_by_its_content(reader, tmp_path, kind):
    (path := tmp_path / "ünï code.jpg").write_bytes(encoded(card(), kind))
    assert reader.analyze(path).text.value == CAPTION


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("L", "PNG"), ("1", "PNG"), ("CMYK", "JPEG")]
)
def test_each_colour_mode_is_read(reader, mode, kind):
    assert reader.analyze(encoded(card().convert(mode), kind)).text.value == CAPTION


def test_sixteen_bits_are_scaled_not_clipped(reader):
    deep = np.asarray(card().convert("L"), np.uint16) * 200 + 5000
    assert reader.analyze(encoded(Image.fromarray(deep))).text.value == CAPTION


@pytest.mark.parametrize("ink", ["white", "black"])
@pytest.mark.parametrize("hidden", [0, 255])
def test_text_on_transparency_is_read(reader, ink, hidden):
    image = card(mode="RGBA", paper=(hidden, hidden, hidden, 0), fill=ink)
    assert reader.analyze(encoded(image)).text.value == CAPTION


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_picture_upright(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = card()
    stored.info["exif"] = exif.tobytes()
    (picture,) = decode(encoded(stored, exif=exif))
    assert np.array_equal(picture.pixels, ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_s_late_and_changing_captions_are_merged(reader, kind):
    texts = [""] * 20 + ["WAIT FOR IT"] * 10 + [CAPTION] * 10
    first, *rest = (
        write(card(text), ".", (10 + 5 * index, 10)) for index, text in enumerate(texts)
    )
    result = reader.analyze(encoded(first, kind, save_all=True, append_images=rest))
    assert result.text.value == f"WAIT FOR IT {CAPTION}"
    assert [scene.text for scene in result.scenes] == ["", "WAIT FOR IT", CAPTION]
    assert {line.frame for line in result.text.lines} == {20, 30} < set(result.frames)


def test_a_long_screenshot_and_a_thin_strip_are_read(reader):
    tall = write(
        write(Image.new("RGB", (600, 15_000), "white"), "the very top", (300, 60), 22),
        "the very end",
        (300, 14_900),
        22,
    )
    assert reader.analyze(tall).text.value == "the very top the very end"
    assert reader.analyze(card(size=(4000, 90))).text.value == CAPTION


def test_a_fifty_megapixel_photo_passes(reader):
    assert reader.analyze(encoded(card().resize((10_000, 5000)), "JPEG")).text.value == CAPTION


def test_too_many_pixels_are_refused_from_the_header():
    content = bytearray(encoded(card()))
    content[16:24] = struct.pack(">II", 12_000, 12_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match="the limit is 120,000,000"):
        decode(bytes(content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<html>", "not a picture"), (encoded(card(), "JPEG")[:2000], "truncated")],
    ids=["empty", "html", "cut"],
)
def test_a_bad_file_names_the_cause(reader, content, cause):
    assert cause in reader.analyze(content).error


@given(
    st.sampled_from(["PNG", "JPEG", "GIF", "WEBP", "BMP"]),
    st.integers(30, 400),
    st.binary(max_size=8),
)
def test_a_damaged_file_gives_pixels_or_our_own_error(kind, at, junk):
    content = encoded(card(size=(60, 40)), kind)
    try:
        (picture,) = decode(content[:at] + junk + content[at + 4 :])
    except InputError:
        return
    assert (picture.pixels.dtype, picture.pixels.shape[2]) == (np.uint8, 3)


@given(st.integers(1, 5000), st.integers(20, 500), st.integers(0, 19))
def test_tiles_cover_a_length_and_stay_short(length, longest, overlap):
    spans = tiles(length, longest, overlap)
    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(end - start <= longest for start, end in spans)
    assert all(later[0] == earlier[1] - overlap for earlier, later in pairwise(spans))
