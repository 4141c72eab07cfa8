import numpy as np
import pytest

from memeapp.adaptation.calibration import flag_rule
from trainers.training.deciding import right_and_found, wary_f1


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.3, 3, 50_000)
    return (rng.random(len(scores)) < scores).astype(int), scores[:, None]


def test_flagging_balances_precision_and_recall(rare):
    truth, scores = rare
    (threshold,) = flag_rule([rare], right_and_found, 0.015)["thresholds"]
    found = scores[:, 0] >= threshold
    assert truth[found].mean() == pytest.approx(found[truth > 0].mean(), abs=0.05)


def test_a_false_alarm_costs_a_harm_more_than_a_miss_does():
    truth = np.arange(40) < 10
    assert wary_f1(truth, np.arange(40) < 13) < wary_f1(truth, np.arange(40) < 7) < 1


def test_slack_takes_the_middle_of_a_stretch_and_not_its_slightly_better_end():
    truth = np.array([1] * 200 + [0] * 200 + [1])
    scores = np.array([0.85] * 200 + [0.1] * 200 + [0.25])[:, None]
    assert flag_rule([(truth, scores)])["thresholds"][0] < 0.25
    assert flag_rule([(truth, scores)], slack=0.01)["thresholds"][0] == pytest.approx(
        0.47, abs=0.03
    )
