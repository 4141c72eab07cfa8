"""The default bundles: each is built, assembled as `pull` does it, and asked by the product."""

import json

import numpy as np
import pytest
import torch

from memeapp import Analyzer
from memeapp.collection.grouping import layout_vectors, template_names
from memeapp.encoders.descriptions import DescriptionEncoder
from memeapp.encoders.language import LanguageEncoder
from memeapp.encoders.vision import VisionEncoder
from memeapp.media.decoding import decode
from memeapp.runtime.devices import CPU
from memeapp.schema.tasks import TASKS
from tests.recipes.toy_data import HARMFUL, KIND, blank, meme
from tests.recipes.toy_networks import WIDTH
from tests.samples import CAPTION, card, kitten, portrait, write
from trainers.datasets.examples import Example
from trainers.datasets.fer import EXPRESSIONS
from trainers.export.probes import load_probes
from trainers.recipes import language, multilingual
from trainers.training.text_tuning import TextModel, tune


def misogyny(bundle, vector):
    weights, bias = load_probes(bundle)["misogyny"]
    return (vector @ weights + bias).item()


def test_ocr_reads_a_card_and_counts_the_data_s_words(own_clone):
    counts = json.loads(own_clone.build("ocr").file("lexicon.json").read_bytes())
    assert "wonderful" in counts
    assert "because" not in counts
    assert Analyzer(only="text").analyze(card()).text.value == CAPTION


def test_faces_finds_a_face_and_expression_reads_it(own_clone):
    own_clone.build("faces")
    shipped = Analyzer(only="faces").analyze(portrait()).faces[0]
    own_clone.build("expression")
    analyzer = Analyzer(only="faces")
    (face,) = analyzer.analyze(portrait()).faces
    left, top, right, bottom = face.box
    assert left < 128 < right < 200 and 40 < top < 115 < bottom
    assert tuple(face.expression.scores) == EXPRESSIONS
    assert sum(face.expression.scores.values()) == pytest.approx(1, abs=0.01)
    assert face.expression != shipped.expression
    assert analyzer.analyze(kitten().resize((64, 48))).faces == ()


def test_language_learns_which_captions_are_harmful(clone):
    encoder = LanguageEncoder(bundle := clone.build("language"), CPU)
    harmful, kind = ([misogyny(bundle, encoder.encode(t)) for t in ts] for ts in (HARMFUL, KIND))
    assert min(harmful) > max(kind)


def test_multilingual_learns_to_be_judged_by_the_english_outputs(clone):
    encoder, english = LanguageEncoder(clone.build("multilingual"), CPU), clone.build("language")
    harmful, kind = map(encoder.encode, ("Frauen sind dumm", "was für ein schöner Tag"))
    assert misogyny(english, harmful) > misogyny(english, kind)


def test_a_batch_with_nothing_for_the_teacher_leaves_the_weights_finite(toys, tmp_path):
    teacher, model = (TextModel(plan, str) for plan in (language.PLAN, multilingual.PLAN))
    model.imitate(teacher.eval())
    foreign = Example("toy", "train", "dumm " * 30, {"misogyny": 1}, language="de")
    english = Example("toy", "train", KIND[0], {"offence": 0})
    tune(model, [([foreign], 50), ([english], 4)], tmp_path / "run.pt", teacher)
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_a_teacher_s_answers_come_in_the_order_of_the_texts(toys):
    model, texts = TextModel(language.PLAN, str).eval(), [KIND[0] * 3, "a", HARMFUL[0], "b c"]
    alone = torch.cat([model.answers([text])[0] for text in texts])
    assert torch.cdist(model.answers(texts)[0].float(), alone.float()).argmin(1).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_a_finished_run_asks_its_teacher_nothing(toys, tmp_path, monkeypatch):
    teacher, model = (TextModel(language.PLAN, str) for _ in range(2))
    lessons = [([Example("toy", "train", KIND[0], {"offence": 0})], 4)], tmp_path / "run.pt"
    tune(model, *lessons, teacher)
    monkeypatch.setattr(teacher, "answers", lambda _: pytest.fail("it was asked again"))
    tune(model, *lessons, teacher)


def test_a_teacher_is_asked_only_about_what_it_knows(toys, tmp_path, monkeypatch):
    teacher, model = (TextModel(language.PLAN, str) for _ in range(2))
    asked, answers = [], teacher.answers
    monkeypatch.setattr(teacher, "answers", lambda texts: asked.extend(texts) or answers(texts))
    lessons = [Example(source, "train", source, {"misogyny": 1}) for source in ("easy", "hard")]
    tune(model, [(lessons, 1)], tmp_path / "run.pt", teacher, lambda e: e.source == "easy")
    assert "easy" in asked
    assert not any("hard" in text for text in asked)


def test_vision_tells_pictures_apart(clone):
    encoder = VisionEncoder(bundle := clone.build("vision"), CPU)
    first, second = (encoder.encode(decode(each)[0]) for each in (meme(0, True), blank("db")))
    assert first.shape == (WIDTH,)
    assert first @ second < 0.999
    assert misogyny(bundle, first) > misogyny(bundle, second)


def test_descriptions_tells_texts_apart(clone):
    encoder = DescriptionEncoder(clone.build("descriptions"))
    first, second = map(encoder.encode, (HARMFUL[0], KIND[0]))
    assert first.shape == (WIDTH,)
    assert first @ second < 0.9999


def test_heads_answer_every_task_and_flag_the_harmful_meme(clone):
    assert set(clone.build("heads").settings["tasks"]) == set(TASKS)
    analyzer = Analyzer(only="sentiment,misogyny,harm")
    harmful = analyzer.analyze(meme(1, True), text=HARMFUL[0])
    kind = analyzer.analyze(meme(0, True), text=KIND[0])
    assert (harmful.flagged, harmful.misogyny.present) == (True, True)
    assert (kind.flagged, kind.misogyny.present) == (False, False)
    assert harmful.sentiment.label == "negative"


def test_templates_names_a_captioned_blank_and_no_other_meme(clone):
    bundle, analyzer = clone.build("templates"), Analyzer(only="sentiment")
    pictures = (write(blank("db"), "new words", (160, 30), 20), meme(3, True))
    seen = [analyzer.analyze(picture, text="").features for picture in pictures]
    layouts = layout_vectors(np.array([each.layout for each in seen]))
    names = template_names(bundle, layouts, np.array([each.picture for each in seen]))
    assert names == ["Db", None]
