import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from memeapp.media.borders import content_box
from tests.samples import card, kitten

_COLOURS = st.tuples(*[st.integers(0, 255)] * 3)
_WIDTHS = st.tuples(*[st.integers(0, 40)] * 4)
_PICTURES = [kitten(), card()]


def content(image):
    return np.asarray(image.crop(content_box(np.asarray(image))))


@given(st.sampled_from(_PICTURES), st.lists(st.tuples(_WIDTHS, _COLOURS), max_size=3))
def test_borders_leave_the_content_as_it_is(picture, borders):
    framed = picture
    for widths, colour in borders:
        framed = ImageOps.expand(framed, widths, colour)
    assert np.array_equal(content(framed), content(picture))


def test_a_photograph_and_a_plain_picture_stay_whole():
    for picture in (kitten(), Image.new("RGB", (50, 30), "red")):
        assert content_box(np.asarray(picture)) == (0, 0, *picture.size)
