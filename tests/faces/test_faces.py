import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from memeapp.faces.keypoints import EDGES, MESH_INDICES, SPANS, aligned
from tests.samples import EXAMPLES, card, portrait


@pytest.fixture(scope="module")
def faces_in(analyzer):
    return lambda picture: analyzer.using(only="faces").analyze(picture).faces


def test_the_points_are_the_paper_s_counts():
    counts = [
        sum(s.stop - s.start for name, s in SPANS.items() if part in name)
        for part in ("brow", "eye", "lip")
    ]
    assert (counts, len(set(MESH_INDICES)), len(EDGES)) == ([18, 32, 47], 97, 90)


def test_a_smile_is_positive_and_its_points_lie_in_its_box(faces_in):
    (face,) = faces_in(portrait())
    assert (face.sentiment.label, face.keypoint_sentiment.label) == ("positive", "positive")
    points = np.array(face.keypoints)
    assert (points >= face.box[:2]).all()
    assert (points <= face.box[2:]).all()
    heights = [points[SPANS[name], 1].mean() for name in ("left brow", "left eye", "outer lips")]
    assert heights == sorted(heights)


@pytest.mark.parametrize("picture", [card(), EXAMPLES / "coffee.jpg", EXAMPLES / "rocket.jpg"])
def test_no_face_gives_an_empty_list(faces_in, picture):
    assert faces_in(picture) == ()


@pytest.mark.parametrize("degrees", [45, -45])
def test_a_tilted_face_is_found(faces_in, degrees):
    (face,) = faces_in(portrait().rotate(degrees, Image.Resampling.BICUBIC, expand=True))
    assert face.expression.label == "happiness"


def test_a_face_of_thirty_pixels_is_found_in_a_large_picture(faces_in):
    image = Image.new("RGB", (2000, 1500), "grey")
    image.paste(portrait(80), (1500, 900))
    (face,) = faces_in(image)
    assert 1510 < face.box[0] < face.box[2] < 1570


def test_every_face_of_a_collage_is_found(faces_in):
    assert len(faces_in(np.tile(portrait(160), (4, 5, 1)))) == 20


@given(st.floats(-3, 3), st.floats(0.2, 20), st.floats(-500, 500))
def test_alignment_removes_place_size_and_tilt(angle, scale, shift):
    points = np.random.default_rng(0).normal(size=(97, 2)) + np.arange(97)[:, None] / 10
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert aligned(points @ turn * scale + shift) == pytest.approx(aligned(points), abs=1e-4)
