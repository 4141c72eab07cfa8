"""The papers' backbones and methods, and the page that compares them."""

import numpy as np
import pytest
import torch

from memeapp import Analyzer
from memeapp.media.decoding import decode
from memeapp.papers.backbones import Backbones
from memeapp.papers.ocr_emotion import SIX
from memeapp.runtime.devices import CPU
from memeapp.stages import Stages
from memeapp.store.store import Store
from tests.recipes.toy_data import HARMFUL, KIND, meme
from tests.recipes.toy_networks import WIDTH
from tests.samples import kitten, needs_tesseract, portrait
from trainers.__main__ import main
from trainers.papers.backbones import Pooled


def backbones():
    return Backbones(Stages(Store(), CPU))


def rows_of(clone, method):
    """The method's row in the opening table of the comparison, and its rows in the long one."""
    assert main(["compare"]) == 0
    lines = (clone.folder / "docs/comparison.md").read_text().splitlines()
    first, *rest = (line.split(" | ") for line in lines if line.startswith(f"| {method} |"))
    return first, rest


@pytest.mark.parametrize("name", ["densenet121", "resnet50", "vgg16"])
def test_a_cnn_gives_torch_s_features_at_a_size_that_it_was_not_traced_at(clone, name):
    clone.build(name)
    picture = decode(kitten())[0]
    expected = Pooled(name)(torch.tensor(picture.resized(64, 64))[None])[0].detach()
    np.testing.assert_allclose(backbones().pooled(name, picture, 64), expected, atol=1e-4)


def test_bert_gives_a_state_for_each_token_of_any_caption(clone):
    clone.build("bert")
    for caption in ("hello", HARMFUL[0]):
        tokens = len(backbones().token_ids(caption))
        assert backbones().token_states(caption).shape == (tokens, WIDTH)


def test_detr_gives_regions(clone):
    clone.build("detr")
    regions = backbones().regions(decode(kitten())[0], 128)
    assert (regions.classes.tolist(), regions.vectors.shape) == ([1] * 4, (4, 260))


@pytest.mark.parametrize(
    ("method", "part", "rows"),
    [("cdel", "sentiment", 32), ("cnn-bilstm", "sentiment", 12), ("vgcn", "misogyny", 8)],
)
def test_a_meme_method_answers_and_is_compared_with_named_bundles(clone, method, part, rows):
    clone.build(method)
    default = Analyzer(only=part)
    harmful, kind, by_default = (
        getattr(analyzer.analyze(meme(index, True), text=text), part)
        for analyzer, index, text in (
            (default.using(method=method), 1, HARMFUL[0]),
            (default.using(method=method), 0, KIND[0]),
            (default, 1, HARMFUL[0]),
        )
    )
    assert harmful not in (kind, by_default)
    headline, scores = rows_of(clone, method)
    assert "{} {}".format(*clone.build("heads").manifest.id) in headline[-1]
    assert len(scores) == rows
    # The test memes of every collection; of Memotion's labels, those of MET-Meme's twins.
    assert {row[2]: row[4] for row in scores}.items() <= {
        ("model labels", "9"),
        ("Memotion's labels", "6"),
    }


@pytest.mark.parametrize(
    ("method", "part", "labels"),
    [
        ("keypoints", "sentiment", ("negative", "neutral", "positive")),
        pytest.param("ocr-emotion", "expression", SIX, marks=needs_tesseract),
    ],
)
def test_a_face_method_answers_and_is_compared_with_named_bundles(clone, method, part, labels):
    clone.build(method)
    default = Analyzer(only="faces")
    ours, by_default = (
        getattr(analyzer.analyze(portrait()).faces[0], part)
        for analyzer in (default.using(method=method), default)
    )
    assert tuple(ours.scores) == labels
    assert ours != by_default
    headline, scores = rows_of(clone, method)
    assert "{} {}".format(*Store().get("expression").manifest.id) in headline[-1]
    assert all(0 < int(row[4]) <= 16 for row in scores)
