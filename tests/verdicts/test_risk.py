from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp.schema.tasks import TASKS
from memeapp.verdicts.heads import head_logits
from memeapp.verdicts.risk import assess
from memeapp.verdicts.rules import FlagRule, RiskRule, decide, logit, sigmoid
from tests.samples import HATEFUL

SCORES = st.floats(0.001, 0.999)


def assessed(rule=None, **scores):
    logits = {task: logit(np.atleast_1d(score)) for task, score in scores.items()}
    rules = {task: FlagRule((0.5,) * TASKS[task].outputs, 0) for task in scores}
    return assess(logits, decide(logits, rules, False), rule or RiskRule())


def test_risk_is_the_calibrated_chance_of_any_task_that_counts():
    scores = {"misogyny": 0.1, "hate": 0.2, "offence": [0.9, 0.3, 0.1], "sexual": 0.99}
    any_of = 1 - 0.9 * 0.8 * 0.7
    assert assessed(**scores) == {"flagged": False, "risk": round(any_of, 4), "reasons": ()}
    calibrated = assessed(RiskRule(2, 1), **scores)["risk"]
    assert calibrated == pytest.approx(sigmoid(2 * logit(any_of) + 1), abs=1e-4)


def test_reasons_are_the_present_tasks_strongest_first_or_else_the_strongest():
    assert assessed(misogyny=0.6, hate=0.3, violent=0.9)["reasons"] == ("violent", "misogyny")
    assert assessed(misogyny=0.3, hate=0.4)["reasons"] == ("hate",)
    assert assessed(hate=0.6, offence=[0.9, 0.4, 0.1])["reasons"] == ("hate",)
    assert assessed(hate=0.6, offence=[0.9, 0.7, 0.1])["reasons"] == ("offence", "hate")


@given(SCORES, SCORES, SCORES)
def test_a_flagged_meme_has_a_reason_and_no_harm_lowers_risk(hate, violent, threshold):
    both = assessed(RiskRule(threshold=threshold), hate=hate, violent=violent)
    assert both["flagged"] == (both["risk"] >= threshold) == bool(both["reasons"])
    assert both["risk"] >= assessed(hate=hate)["risk"]


@given(SCORES, st.sampled_from(["misogyny", "hate", "violent", "self_harm"]))
def test_by_default_a_harm_that_is_present_is_flagged(pipeline, score, task):
    logits = {task: logit([score])}
    verdicts = decide(logits, pipeline.rules, False)
    assert assess(logits, verdicts, pipeline.risk_rule)["flagged"] or not verdicts[task].present


def test_the_floor_lifts_only_a_found_harm_and_yields_to_a_higher_threshold():
    rule = RiskRule(1, -2, threshold=0.3, floor=0.3, enough={"violent": 0.2})
    assert assessed(rule, violent=0.21) == {"flagged": True, "risk": 0.3, "reasons": ("violent",)}
    assert assessed(rule, violent=0.19, hate=0.21)["risk"] < 0.1
    assert not assessed(replace(rule, threshold=0.4), violent=0.21)["flagged"]


def test_hate_is_flagged_and_a_greeting_is_not_whichever_part_is_asked_for(analyzer):
    whole, greeting = (analyzer.analyze(text=text) for text in (HATEFUL, "Good morning"))
    assert (whole.flagged, greeting.flagged, greeting.reasons) == (True, False, ())
    assert "misogyny" in whole.reasons
    for part in ("sentiment", "harm"):
        alone = analyzer.using(only=part).analyze(text=HATEFUL)
        assert (alone.risk, alone.reasons, alone.misogyny) == (whole.risk, whole.reasons, None)
    assert analyzer.using(only="text").analyze(text=HATEFUL).risk is None


def test_the_table_shows_the_risk_and_its_threshold_moves(cli):
    plain, strict = (
        cli("analyze", "--text", "Good morning", *more)[1]
        for more in ([], ["--threshold", "risk=0"])
    )
    assert plain.split()[1] == "risk"
    assert ("flagged" in plain, "flagged" in strict) == (False, True)


def test_a_floor_keeps_a_picture_from_excusing_any_level_of_a_hateful_caption():
    weights = {
        "offence.both.weight": np.array([[-9.0] * 3, [0.0] * 3, [1.0] * 3]),
        "offence.text.weight": np.array([[0.0] * 3, [1.0] * 3]),
        "offence.both.bias": np.zeros(3),
        "offence.text.bias": np.zeros(3),
    }
    rows = np.array([[1.0, 0, 2], [1.0, 0, -20]])  # a picture of width 1, then two captions
    assert head_logits(weights, "offence", "both", rows).tolist() == [[-7] * 3, [-29] * 3]
    assert head_logits(weights, "offence", "both", rows, -1).tolist() == [[2] * 3, [-29] * 3]
    weights["offence.text.bias"] = np.array([0.0, -10, -10])  # now only slightly rude
    assert head_logits(weights, "offence", "both", rows[:1], -1).tolist() == [[-7] * 3]
