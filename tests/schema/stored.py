"""What the tests of each format's fixtures share."""

import json

import numpy as np

from tests.samples import EXAMPLES

ROUNDING = 0.05  # of a score, by int8 on another processor


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {
        p: leaf for key, item in value.items() for p, leaf in leaves(item, (*path, key)).items()
    }


def check_adapted_answers(analyzer, fixtures):
    mine, gaps, changed = analyzer.using(method=[fixtures / "mine"]), [], []
    for then in json_lines(fixtures / "mine-answers.jsonl"):
        picture, text = then.pop("picture"), then.pop("text")
        result = mine.analyze(picture and EXAMPLES / picture, text=text).to_dict()
        now, then = leaves({key: result[key] for key in then}), leaves(then)
        assert now.keys() == then.keys()
        gaps += [abs(now[key] - value) for key, value in then.items() if isinstance(value, float)]
        changed += [
            k for k, value in then.items() if not isinstance(value, float) and now[k] != value
        ]
    assert max(gaps) < ROUNDING
    assert np.mean(gaps) < ROUNDING / 10
    assert len(changed) <= 3  # of some 200: a score that lies on a threshold may cross it
