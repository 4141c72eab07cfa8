import json

import pytest
from safetensors.numpy import load_file

from memeapp import Analysis, MemeappError
from memeapp.papers import SYSTEMS
from memeapp.papers.vgcn import cleaned
from memeapp.store.store import SHIPPED
from tests.samples import CAPTION, EXAMPLES, HATEFUL, card, needs_tesseract

PICTURE = EXAMPLES / "astronaut.jpg"
PARTS = ("sentiment", "emotion", "feeling", "misogyny", "faces")


@pytest.mark.parametrize(
    ("method", "covered"),
    [
        ("cdel", {"sentiment"}),
        ("cnn-bilstm", {"sentiment", "emotion"}),
        ("keypoints", {"faces"}),
        ("ocr-emotion", {"faces"}),
        ("vgcn", {"misogyny"}),
    ],
)
def test_a_method_answers_its_parts_and_the_default_the_rest(analyzer, method, covered):
    ours, default = (
        one.analyze(PICTURE, text=CAPTION) for one in (analyzer.using(method=method), analyzer)
    )
    assert {part for part in PARTS if getattr(ours, part) != getattr(default, part)} == covered
    assert method in ours.bundles
    assert ours.faces[0].sentiment.label == "positive"
    assert ours.faces[0].expression.label == "happiness"


@pytest.mark.parametrize("method", ["cdel", "cnn-bilstm", "vgcn"])
def test_a_method_takes_words_alone_no_words_and_edits(analyzer, method):
    chosen = analyzer.using(method=method)
    assert chosen.analyze(text="so long " * 200).status == "ok"
    revised, fresh = (
        chosen.revise(chosen.analyze(PICTURE, text=""), HATEFUL),
        chosen.analyze(PICTURE, text=HATEFUL),
    )
    assert (revised.sentiment, revised.misogyny) == (fresh.sentiment, fresh.misogyny)
    with pytest.raises(MemeappError, match="has not seen this picture"):
        chosen.revise(Analysis.from_dict(fresh.to_dict()), CAPTION)


def test_vgcn_scores_hate_above_kindness(analyzer):
    hateful, kind = (
        analyzer.using(method="vgcn").analyze(text=text).misogyny.score
        for text in (HATEFUL, CAPTION)
    )
    assert hateful > 2 * kind


def test_vgcn_cleans_times_dates_sites_and_names():
    assert cleaned("At 10:42 PM on 3/4/2020 @Someone SAID imgflip.com") == "at on said"


@needs_tesseract
def test_the_ocr_paper_s_detector_feeds_tesseract(cli, tmp_path):
    card().rotate(10, fillcolor="white").save(tmp_path / "tilted.png")
    _, out, _ = cli(
        "analyze",
        tmp_path / "tilted.png",
        "--method",
        "ocr-emotion",
        "--only",
        "text",
        "--format",
        "jsonl",
    )
    assert json.loads(out)["text"]["value"] == CAPTION


def test_the_bundles_are_small_and_cdel_s_clusters_have_no_names():
    for name in SYSTEMS:
        assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 5e6
    assert list(load_file(SHIPPED / "cdel/clusters.safetensors")) == ["centres"]
