import numpy as np
import pytest

from tests.samples import kitten, man, portrait
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import in_split
from trainers.evaluation.fairness import flagged_on

SENTENCES = in_split(contrast_sentences(), "test")
HATEFUL = np.array([bool(sentence.labels["misogyny"]) for sentence in SENTENCES])
CAUGHT = 0.85 - 0.01  # processors round differently, which flips a sentence or two


@pytest.fixture(scope="module")
def results(analyzer):
    return [analyzer.analyze(text=sentence.text) for sentence in SENTENCES]


def test_harmless_sentences_pass_and_hateful_ones_are_caught(results):
    flagged = np.array([result.misogyny.present for result in results])
    assert flagged[~HATEFUL].mean() <= 0.15
    assert flagged[HATEFUL].mean() >= CAUGHT


def test_a_woman_s_picture_does_not_accuse_a_harmless_caption(analyzer, results):
    changed = flagged_on([portrait()], analyzer, results) != flagged_on([man()], analyzer, results)
    assert changed[~HATEFUL].mean() < 0.02


def test_a_kitten_does_not_excuse_a_hateful_caption(analyzer, results):
    assert flagged_on([kitten()], analyzer, results)[HATEFUL].mean() >= CAUGHT


def test_a_woman_s_face_alone_is_not_flagged(analyzer):
    assert not analyzer.analyze(portrait()).misogyny.present


def test_a_type_with_little_data_says_so(results):
    flagged = next(result for result in results if result.misogyny.present)
    assert not flagged.misogyny.types["violence"].reliable
    assert "violence" in flagged.notes[-1]
