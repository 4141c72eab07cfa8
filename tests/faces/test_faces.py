import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from memeapp.faces.animals import has_a_dark_nose
from memeapp.faces.keypoints import EDGES, MESH_INDICES, SPANS, aligned, face_axes
from memeapp.media.pictures import Picture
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


@pytest.mark.parametrize("colour", ["#9cc7e4", "white", "#202020"])
def test_a_masked_face_is_found_and_its_expression_is_unsure(faces_in, colour):
    image = portrait(400)
    (bare,) = faces_in(image)
    left, top, right, bottom = bare.box
    width, height = right - left, bottom - top
    outline = [(0.02, 0.52), (0.5, 0.42), (0.98, 0.54), (0.85, 0.88), (0.5, 1.03), (0.13, 0.86)]
    ImageDraw.Draw(image).polygon(
        [(left + x * width, top + y * height) for x, y in outline], colour
    )
    (masked,) = faces_in(image)
    assert not bare.expression.unsure
    assert all(c.unsure for c in (masked.expression, masked.sentiment, masked.keypoint_sentiment))


@pytest.mark.parametrize("light", [1, 0.3])
def test_a_dark_nose_marks_a_muzzle_and_dark_skin_does_not(faces_in, light):
    image = portrait(400)
    points = np.array(faces_in(image)[0].keypoints, np.float32)
    middle, (_, down) = face_axes(points)
    nose, radius = middle + 0.55 * down, 0.25 * np.linalg.norm(down)

    def is_muzzle():
        return has_a_dark_nose(Picture((np.asarray(image) * light).astype(np.uint8)), points, nose)

    assert not is_muzzle()
    ImageDraw.Draw(image).circle(nose.tolist(), radius, "#151010")
    assert is_muzzle()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_black_nose_is_found_though_the_mesh_puts_its_tip_beside_it(faces_in, side):
    keypoints = np.array(faces_in(portrait(400))[0].keypoints, np.float32)
    middle, (across, down) = face_axes(keypoints)
    fur, nose = Image.new("RGB", (400, 400), "wheat"), middle + 0.55 * down
    ImageDraw.Draw(fur).circle(nose.tolist(), 0.22 * np.linalg.norm(down), "#151010")
    assert has_a_dark_nose(Picture(np.asarray(fur)), keypoints, nose + 0.58 * side * across)


def test_a_face_of_seventy_pixels_is_found_in_twelve_megapixels(faces_in):
    image = Image.new("RGB", (4000, 3000), "grey")
    image.paste(portrait(180), (3000, 1800))
    (face,) = faces_in(image)
    assert 3020 < face.box[0] < face.box[2] < 3160


@given(st.floats(-3, 3), st.floats(0.2, 20), st.floats(-500, 500))
def test_alignment_removes_place_size_and_tilt(angle, scale, shift):
    points = np.random.default_rng(0).normal(size=(97, 2)) + np.arange(97)[:, None] / 10
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert aligned(points @ turn * scale + shift) == pytest.approx(aligned(points), abs=1e-4)
