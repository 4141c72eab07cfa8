"""Results that no model made, for tests of what a collection does with them."""

import numpy as np

from memeapp.schema.features import BundleId, Features
from memeapp.schema.results import Analysis, Caption, Choice, Flag, verdict_fields

ENCODER = BundleId("vision", "9.0.0")


def vector(seed):
    values = np.random.default_rng(seed).normal(size=32).astype(np.float32)
    return values / np.linalg.norm(values)


def result(source, text="", risk=0.1, seed=None, encoder=ENCODER, **fields):
    flagged = risk >= 0.5
    scores = {"negative": risk, "neutral": 0.0, "positive": 1 - risk}
    verdicts = {
        "misogyny": Flag(flagged, risk, False),
        "sentiment": Choice("negative" if flagged else "positive", scores, False),
    }
    fields = {"flagged": flagged, "reasons": ("misogyny",) * flagged} | fields
    features = None if seed is None else Features({encoder: vector(seed)})
    return Analysis(
        source,
        text=Caption(text),
        risk=risk,
        features=features,
        **verdict_fields(verdicts),
        **fields,
    )


def repost(collection, meme, original):
    collection.arrays.put("original", [meme], [original])
