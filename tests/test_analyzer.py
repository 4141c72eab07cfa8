import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from memeapp import Analysis, Analyzer, MemeappError
from memeapp.media.decoding import decode
from memeapp.pipeline.captions import MAX_CAPTION
from tests.samples import CAPTION, EXAMPLES, HATEFUL, card, encoded, kitten


def test_a_meme_gets_every_part_of_the_contract(analyzer):
    result = json.loads(json.dumps(analyzer.analyze(EXAMPLES / "astronaut.jpg").to_dict()))
    assert (result["format"], result["status"], result["width"], result["height"]) == (
        2,
        "ok",
        640,
        480,
    )
    assert result["text"]["value"] == "BELIEVE IN YOURSELF YOU CAN REACH THE STARS"
    assert result["sentiment"]["label"] == "positive"
    assert sum(result["sentiment"]["scores"].values()) == pytest.approx(1, abs=1e-3)
    assert result["emotion"]["motivation"]["present"]
    assert len(result["feeling"]["scores"]) == 7
    assert not result["misogyny"]["present"]
    assert list(result["misogyny"]["types"]) == [
        "shaming",
        "stereotype",
        "objectification",
        "violence",
    ]
    (face,) = result["faces"]
    assert (len(face["keypoints"]), face["expression"]["label"]) == (97, "happiness")
    assert Analysis.from_dict(result).to_dict() == result


def test_a_path_bytes_an_image_and_an_array_give_one_result(analyzer):
    path = EXAMPLES / "cat.jpg"
    sources = [path, str(path), path.read_bytes(), Image.open(path), np.asarray(Image.open(path))]
    first, *others = (replace(result, source=None) for result in analyzer.analyze_many(sources))
    assert all(other == first for other in others)


def test_a_result_does_not_depend_on_its_batch(analyzer):
    paths = sorted(EXAMPLES.iterdir())
    assert list(analyzer.analyze_many(paths)) == [analyzer.analyze(path) for path in paths]


def test_many_are_lazy_and_a_bad_file_does_not_stop_them(reader):
    def endless():
        yield b"not a picture"
        while True:
            yield card()

    results = reader.analyze_many(endless())
    bad, good = next(results), next(results)
    assert (bad.status, bad.text, good.text.value) == ("error", None, CAPTION)


def test_words_alone_and_a_picture_alone_both_work(analyzer):
    assert (
        analyzer.analyze(text="I hate my life, everything is awful").sentiment.label == "negative"
    )
    silent = analyzer.analyze(kitten())
    assert (silent.status, silent.text.value, silent.misogyny.present) == ("ok", "", False)


def test_a_caption_edit_equals_a_fresh_analysis(analyzer):
    path = EXAMPLES / "coffee.jpg"
    revised, fresh = (
        analyzer.revise(analyzer.analyze(path), HATEFUL),
        analyzer.analyze(path, text=HATEFUL),
    )
    assert revised.misogyny == fresh.misogyny
    assert revised.misogyny.present


def test_an_insult_at_the_end_of_a_long_caption_counts(analyzer):
    filler = "We walked along the river and had lunch in the sun. " * 30
    assert not analyzer.analyze(text=filler).misogyny.present
    assert analyzer.analyze(text=filler + HATEFUL).misogyny.present


@pytest.mark.parametrize("text", ["dzisiaj nie chcę iść do szkoły", "我今天不想去上班"])
def test_another_language_is_scored_but_unsure(analyzer, text):
    result = analyzer.analyze(text=text)
    assert result.sentiment.unsure
    assert result.misogyny.unsure
    assert "English" in result.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("  ", "nothing to analyse"), ("a" * (MAX_CAPTION + 1), "limit")],
    ids=["empty", "long"],
)
def test_an_unusable_caption_names_the_cause(analyzer, text, cause):
    assert cause in analyzer.analyze(text=text).error


def test_a_moved_threshold_moves_the_verdict(analyzer):
    assert analyzer.using(thresholds={"misogyny": 0}).analyze(text="nice weather").misogyny.present


@pytest.mark.parametrize(
    "options",
    [
        {"only": "colour"},
        {"method": "none"},
        {"ocr": "none"},
        {"device": "tpu"},
        {"thresholds": {"misogyny": 2}},
    ],
)
def test_a_wrong_option_is_refused_at_once(options):
    with pytest.raises(MemeappError, match=r"Choose from|between 0 and 1"):
        Analyzer(**options)


def test_only_needs_only_its_bundles(own_home):
    for name in ("vision", "language", "faces"):
        (own_home / "bundles" / name).unlink()
    result = Analyzer(only="text", offline=True).analyze(encoded(card()))
    assert (result.text.value, result.sentiment, result.faces) == (CAPTION, None, None)


def test_the_library_imports_no_heavy_framework(pipeline):
    pipeline.load()
    code = (
        "import sys, memeapp; memeapp.Analyzer().analyze(sys.argv[1]);"
        "print({'torch', 'transformers', 'gradio', 'trainers', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, EXAMPLES / "cat.jpg"]) == b"set()\n"


def test_the_analyzer_shows_only_the_documented_calls(analyzer):
    public = {name for name in dir(analyzer) if not name.startswith("_")}
    assert public == {"analyze", "analyze_many", "revise", "second_opinions", "using"}


def test_decoded_frames_give_the_result_of_their_file(pipeline):
    content = (EXAMPLES / "cat.jpg").read_bytes()
    assert pipeline.analyze(decode(content)) == pipeline.analyze(content)


def test_a_name_that_is_not_unicode_survives_in_a_result(analyzer):
    result = analyzer.analyze("caf\udce9.jpg", text="\ud83d")
    revised = analyzer.analyze(text="so \ud83d sad")
    for each in (result, revised):
        assert Analysis.from_dict(json.loads(json.dumps(each.to_dict()))) == each
