"""Linear heads on both encoders: the default's, or a method's for another dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from memeapp.adaptation.calibration import Labels, auc, macro_f1
from memeapp.adaptation.fitting import probabilities, rule_of
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import CLASSES, GRADED, MISOGYNY_TYPES
from memeapp.store.manifest import Bundle, Manifest, own_version
from memeapp.verdicts.heads import head_logits
from memeapp.verdicts.rules import Numbers
from trainers.datasets import texts
from trainers.datasets.blanks import training_blanks
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import labelled_memes
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.features.vectors import caption_vectors, picture_vectors, with_captions
from trainers.training.stacking import (
    MODES,
    WIDTH,
    Probe,
    Sample,
    blend,
    fit_probes,
    type_is_reliable,
)
from trainers.workspace import Workspace

_BLANK_WEIGHT = 40
_FLOORS = {"misogyny": -1.0}  # a logit, just under the default threshold
_LEAST_CAUGHT = 0.85  # of hateful sentences: it caps the misogyny threshold
# How each of MET-Meme's feelings speaks for negative, neutral and positive.
_POLARITY = np.array([[-1, 0, 1]] * 2 + [[1, 0, -1]] * 4 + [[0, 0, 0]]) / 4
_LIMITS = [
    "Offence is not a detector of racism or nudity, and no score says that a meme is safe.",
    "English only. Jokes that rest on knowing the news or a template are often misjudged.",
    "Use it to order a queue for people to look at, not to punish anyone automatically.",
]


def build(workspace: Workspace) -> Bundle:
    memes = labelled_memes(workspace.data)
    validation = in_split(memes, "validation")
    # Only MET-Meme's pictures are large enough to read; held-out captions come through our OCR.
    validation = [
        replace(meme, text="") if meme.source == "met-meme" else meme for meme in validation
    ]
    train, held = (_sample(workspace, part) for part in (in_split(memes, "train"), validation))
    posts = _sample(workspace, in_split(texts.edos(workspace.data), "validation"))
    contrast = _sample(workspace, in_split(contrast_sentences(), "validation"))
    # The same sentences on unrelated pictures: the picture must neither excuse nor accuse them.
    harmless = held.vectors[[not labels["misogyny"] for labels in held.labels], MODES["picture"]]
    contrast.vectors[:, MODES["picture"]] = np.resize(harmless, (len(contrast.labels), WIDTH))
    fairness = replace(
        contrast, labels=[_misogyny_only(labels) for labels in contrast.labels], weight=0.15
    )
    manifest = Manifest(
        name="heads",
        version="1.0.0",
        kind="heads",
        summary="Sentiment, feeling, emotion type and misogyny, "
        "from the picture's and the caption's vectors.",
        licence=RESEARCH_ONLY,
        training_data=[
            "MET-Meme's and Memotion's memes with our model labels, made by a vision-language model",
            "MET-Meme's feelings and offence, labelled by its annotators (Xu et al., 2022)",
            "Blank templates, as pictures that are not misogynous",
            "For calibration: EDOS's development set, and our model-written contrast sentences",
        ],
        limits=_LIMITS,
    )
    return _fit(
        workspace,
        manifest,
        _with_blanks(workspace, train),
        held,
        {"both": [fairness], "text": [posts, fairness], "picture": []},
    )


def build_for(workspace: Workspace, name: str, examples: Sequence[Example]) -> Bundle:
    """A method that answers the tasks which the examples are labelled for."""
    manifest = Manifest(
        name=name,
        version=own_version(repr(examples).encode()),
        kind="heads",
        summary=f"Heads fitted on {len(examples):,} memes of another dataset.",
        licence=f"Those of its data, and of the language bundle. {RESEARCH_ONLY}",
        training_data=[workspace.data.name],
        limits=_LIMITS,
    )
    train, held = (
        _sample(workspace, in_split(examples, split)) for split in ("train", "validation")
    )
    return _fit(workspace, manifest, train, held, {mode: [] for mode in MODES})


def _with_blanks(workspace: Workspace, train: Sample) -> Sample:
    """Most misogynous memes show a woman, and a probe would learn just that. These unteach it."""
    blanks = picture_vectors(workspace, training_blanks(workspace.data)).repeat(_BLANK_WEIGHT, 0)
    vectors = np.vstack([train.vectors, np.hstack([blanks, np.full_like(blanks, np.nan)])])
    return Sample(vectors, [*train.labels, *[{"misogyny": 0}] * len(blanks)])


def _sample(workspace: Workspace, examples: Sequence[Example]) -> Sample:
    vectors = np.full((len(examples), 2 * WIDTH), np.nan, np.float32)
    captions = caption_vectors(workspace, [e.text for e in with_captions(workspace, examples)])
    for row, passages in zip(vectors, captions, strict=True):
        row[MODES["text"]] = np.nan if passages is None else passages.mean(0)
    if paths := [example.picture for example in examples if example.picture]:
        pictures = picture_vectors(workspace, paths)
        # Memotion's copies are 128 px, which moves all their vectors one way.
        small = np.array([example.source == "memotion" for example in examples])
        if 0 < small.sum() < len(small):
            pictures[small] += pictures[~small].mean(0) - pictures[small].mean(0)
        vectors[:, MODES["picture"]] = pictures
    labels = [
        e.labels if e.labels.get("misogyny", 1) else _without_types(e.labels) for e in examples
    ]
    return Sample(vectors, labels)


def _without_types(labels: dict[str, int]) -> dict[str, int]:
    return {task: value for task, value in labels.items() if task not in MISOGYNY_TYPES}


def _misogyny_only(labels: dict[str, int]) -> dict[str, int]:
    return {task: value for task, value in labels.items() if task in ("misogyny", *MISOGYNY_TYPES)}


def _fit(
    workspace: Workspace,
    manifest: Manifest,
    train: Sample,
    held: Sample,
    extra: dict[str, list[Sample]],
) -> Bundle:
    tasks = list(dict.fromkeys(task for labels in train.labels for task in labels))
    probes = {task: fit_probes(task, train) + _tuned_probe(workspace, task) for task in tasks}
    if "people_offence" in probes:
        probes["offence"] += [
            probe.mixed(np.ones((1, 3))) for probe in probes.pop("people_offence")
        ]
        probes["sentiment"] += [probe.mixed(_POLARITY) for probe in probes["feeling"]]
    weights: dict[str, Floats] = {}
    rules: dict[str, dict[str, Any]] = {}
    scores = {}
    for task, candidates in probes.items():
        if task in GRADED:  # the higher levels are rare, and follow the first
            candidates += [probe.mixed(np.outer([1, 0, 0], [1, 1, 1])) for probe in candidates]
        sets: list[tuple[Labels, Numbers]] = []
        for mode in MODES:
            fitted = blend(task, mode, candidates, [held, *extra[mode]])
            weights[f"{task}.{mode}.weight"], weights[f"{task}.{mode}.bias"] = fitted
        for mode in MODES:
            for vectors, labels in (sample.select(task, mode) for sample in (held, *extra[mode])):
                if len(labels) and (not sets or (task == "misogyny" and mode != "picture")):
                    logits = head_logits(weights, task, mode, vectors, _FLOORS.get(task))
                    sets.append((labels, probabilities(task, logits)))
        if not sets:
            raise InputError(
                f'No validation meme has a label for "{task}". Label more memes, or drop the column.'
            )
        rules[task] = rule_of(task, sets) | ({"floor": _FLOORS[task]} if task in _FLOORS else {})
        if task == "misogyny" and extra["both"]:
            hateful, found = sets[-1]  # the contrast sentences
            highest = np.floor(100 * np.quantile(found[hateful > 0], 1 - _LEAST_CAUGHT)) / 100
            rules[task]["thresholds"] = [min(*rules[task]["thresholds"], float(highest))]
        truth, found = sets[0]
        if task in CLASSES:
            scores[f"validation {task}, macro-F1"] = macro_f1(
                truth, (found * rules[task]["weights"]).argmax(1)
            )
        elif 0 < np.count_nonzero(truth) < len(truth):
            scores[f"validation {task}, AUC"] = auc(truth, found[:, 0])
        if task in MISOGYNY_TYPES:
            rules[task]["reliable"] = type_is_reliable(train.select(task, "picture")[1])
    export = Export(workspace)
    save_file(
        {name: np.ascontiguousarray(w) for name, w in weights.items()},
        export.folder / "heads.safetensors",
    )
    requires = {name: workspace.store.get(name).manifest.version for name in ("vision", "language")}
    return export.finish(
        replace(manifest, settings={"tasks": rules}, requires=requires, scores=scores)
    )


def _tuned_probe(workspace: Workspace, task: str) -> list[Probe]:
    """The output layer that the text encoder was tuned through, which has seen the text sets too."""
    stored = load_file(workspace.store.get("language").file("probes.safetensors"))
    parts = CLASSES.get(task, (1, 2, 3) if task in GRADED else ())
    names = [f"{task}.{part}" for part in parts] or [task]
    if names[0] not in stored:
        return []
    matrix = np.column_stack([stored[name] for name in names])
    return [Probe("text", matrix[:-1], matrix[-1])]
