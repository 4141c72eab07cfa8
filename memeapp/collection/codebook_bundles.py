"""Turns a collection's codebook into a bundle, which labels new memes too."""

import numpy as np

from memeapp.adaptation.bundling import install
from memeapp.collection.collection import Collection
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.validation import plain
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store
from memeapp.verdicts.heads import Heads, modes


def bundle_codebook(collection: Collection, store: Store, base: Heads, name: str) -> Bundle:
    """Of the labels that have examples enough."""
    weights: dict[str, Floats] = {}
    rules, scores, answers = {}, {}, dict[int, dict[str, str]]()
    for code in collection.codebook.codes:
        lesson = collection.codebook.lesson(code.name)
        if (outcome := lesson.outcome()) is None:
            continue
        wanted = base.picture_encoder, base.caption_encoder
        weight, mean = np.zeros((sum(base.widths), code.task.outputs)), np.zeros(sum(base.widths))
        layout, head, parts = lesson.pool.layout, lesson.head, modes(*base.widths)
        for mode, theirs, ours in zip(("picture", "text"), layout.encoders, wanted, strict=True):
            if theirs not in (None, ours):
                raise InputError(
                    f"The collection has vectors of {theirs}, and a new bundle reads those of "
                    f"{ours}. Analyse its memes again; their labels stay."
                )
            if theirs:
                held = modes(*layout.widths)[mode]
                weight[parts[mode]], mean[parts[mode]] = head.weight[held], head.mean[held]
        for mode, part in parts.items():
            bias = head.bias - mean[part] @ weight[part]
            weights[f"{code.name}.{mode}.weight"] = np.ascontiguousarray(weight[part], np.float32)
            weights[f"{code.name}.{mode}.bias"] = bias.astype(np.float32)
        rules[code.name] = plain(lesson.rule)
        scores[f"cross-validated {code.name}, {outcome.measure}"] = outcome.after
        for meme, answer in lesson.answers.items():
            answers.setdefault(meme, {})[code.name] = answer
    if not rules:
        raise InputError("No label of the codebook has examples enough. Label more memes.")
    rows = [
        {"file": meme.place or meme.result.source or "", "caption": ""} | answers[meme.id]
        for meme in collection.memes.each(list(answers), features=False)
    ]
    return install(store, base, name, weights, rules, rows, scores)
