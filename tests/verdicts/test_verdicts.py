import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from memeapp.adaptation.calibration import auc, macro_f1, quadratic_kappa
from memeapp.adaptation.fitting import fit_linear
from memeapp.explanation import explain
from memeapp.schema.tasks import TASKS
from memeapp.verdicts.rules import decide, logit
from tests.samples import EXAMPLES, HATEFUL
from trainers.evaluation.metrics import calibration_error, estimate, mami_b, recall_at, weighted_f1

LEVELS = arrays(int, 30, elements=st.integers(0, 3), fill=st.nothing())


@given(arrays(float, (len(TASKS), 7), elements=st.floats(-50, 50), fill=st.nothing()))
def test_verdicts_never_contradict_each_other(pipeline, values):
    logits = {t.name: row[: t.outputs] for t, row in zip(pipeline.tasks, values, strict=False)}
    verdicts = decide(logits, pipeline.rules, False)
    for task in pipeline.tasks:
        verdict = verdicts[task.name]
        if task.parent:
            assert verdicts[task.parent].present or not verdict.present
            assert 0 <= verdict.score <= verdicts[task.parent].score <= 1
        if task.has_level:
            assert verdict.present == (verdict.level > 0)


@given(LEVELS, LEVELS)
def test_measures_agree_with_scikit_learn(truth, found):
    truth[:4], found[:4] = range(4), range(4)
    assert macro_f1(truth, found) == pytest.approx(metrics.f1_score(truth, found, average="macro"))
    assert weighted_f1(truth, found) == pytest.approx(
        metrics.f1_score(truth, found, average="weighted")
    )
    assert auc(truth, found) == pytest.approx(metrics.roc_auc_score(truth > 0, found))
    kappa = metrics.cohen_kappa_score(truth, found, weights="quadratic")
    assert quadratic_kappa(truth, found) == pytest.approx(kappa, abs=1e-9)


def test_mami_s_b_weights_two_class_scores_by_positives():
    truth, found = (
        np.array([[1, 1], [1, 0], [1, 0], [0, 0]]),
        np.array([[1, 0], [1, 0], [1, 0], [0, 0]]),
    )
    assert mami_b(truth, found) == pytest.approx((3 * 1 + 1 * (0 + 6 / 7) / 2) / 4)


def test_calibration_recall_and_intervals_have_their_textbook_values():
    truth = np.arange(1000) % 4 == 0
    assert calibration_error(truth, np.full(1000, 0.45)) == pytest.approx(0.2)
    assert recall_at(0.1, np.arange(20) >= 10, np.r_[0:10, 5:15]) == 0.5
    found = estimate(np.mean, truth)
    assert (found.low, found.high) == pytest.approx((0.223, 0.277), abs=0.005)


def test_the_linear_fit_learns_a_direction():
    vectors = np.random.default_rng(0).normal(size=(3000, 768)).astype(np.float32)
    labels = (vectors[:, 5] > 0).astype(int)
    weight, bias = fit_linear("misogyny", vectors[:2000], labels[:2000])
    assert auc(labels[2000:], (vectors[2000:] @ weight + bias)[:, 0]) > 0.9


def test_the_top_words_matter_more_than_random_ones(analyzer):
    rng, by_top, by_random = np.random.default_rng(0), [], []
    for text in (
        HATEFUL,
        "my boss said that all females are useless gold diggers",
        "honestly every girl at work is a dumb slut",
    ):
        result = analyzer.analyze(text=text)
        words, weights = zip(*explain(analyzer, result, "misogyny").words, strict=True)
        picks = [
            np.argsort(weights)[-2:],
            *(rng.choice(len(words), 2, replace=False) for _ in range(6)),
        ]
        left = [
            analyzer.analyze(text=" ".join(np.delete(words, pick))).misogyny.score for pick in picks
        ]
        top, *others = logit(result.misogyny.score) - logit(left)
        by_top.append(top)
        by_random += others
    assert np.mean(by_top) > np.mean(by_random) + 0.5


def test_an_explanation_covers_the_picture_and_shares_the_evidence(analyzer):
    path = EXAMPLES / "coffee.jpg"
    found = explain(analyzer, analyzer.analyze(path, text=HATEFUL), "misogyny", path)
    assert (
        sum((right - left) * (bottom - top) for (left, top, right, bottom), _ in found.regions)
        == 640 * 480
    )
    assert 0.5 < found.text_share < 1


@pytest.mark.parametrize("sign", ["#__", "\u2800", "\u200d", "\ufe0f", "\u0301", "🏽"])
def test_a_text_that_folds_to_nothing_is_judged_as_wordless(analyzer, sign):
    result = analyzer.analyze(text=sign)
    assert result.risk == analyzer.analyze(text="...").risk
    assert not result.flagged
    why = explain(analyzer, analyzer.analyze(text=f"hello {sign}"), "offence")
    assert [word for word, _ in why.words] == ["hello", sign]
