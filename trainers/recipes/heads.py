"""Linear heads on both encoders: the default's, or a method's for another dataset."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import save_file

from memeapp.media.pictures import Floats
from memeapp.schema.tasks import TASKS
from memeapp.store.manifest import Bundle, Manifest, own_version
from memeapp.verdicts.heads import WEIGHTS
from trainers.datasets import abuse, groups, picture_pairs, texts, written
from trainers.datasets.blanks import harmless_blanks, training_blanks
from trainers.datasets.captioned import Captioned
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import PEOPLES_OFFENCE, Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.export.probes import load_probes
from trainers.features.vectors import caption_vectors, picture_vectors, with_captions
from trainers.training.deciding import Fitted, fit_heads, risk_rule
from trainers.training.described import described_probes
from trainers.training.stacking import (
    MODES,
    WIDTH,
    Probe,
    Sample,
    fit_probes,
    steady_against,
    type_is_reliable,
)
from trainers.workspace import Workspace

# How each of MET-Meme's feelings speaks for negative, neutral and positive.
_POLARITY = np.array([[-1, 0, 1]] * 2 + [[1, 0, -1]] * 4 + [[0, 0, 0]]) / 4
_HARMS = [name for name, task in TASKS.items() if task.worst_passage]
_CHILDREN = [name for name, task in TASKS.items() if task.parent]
_BLANK_WEIGHT = 10
_AGAINST_NAMES, _AGAINST_REPOSTS = 1500.0, 400.0  # chosen on validation memes
_LIMITS = [
    "No score says that a meme is safe. Sexual has not been trained to find pornography.",
    "Jokes that rest on knowing the news or a template are often misjudged.",
    "Use it to order a queue for people to look at, not to punish anyone automatically.",
]


def build(workspace: Workspace) -> Bundle:
    data, rng = workspace.data, random.Random(0)
    memes = labelled_memes(data)
    # MET-Meme's pictures are large enough to read, so their captions come through our OCR.
    held = [
        replace(m, text="") if m.source == "met-meme" else m for m in in_split(memes, "validation")
    ]
    lines = written.harmless() + written.hard_lines() + written.mistakes() + contrast_sentences()
    lines = in_split(lines, "validation")
    lines = [groups.with_any_group(line, rng) for line in lines]
    captions = [replace(caption, picture=None) for caption in in_split(imgflip(data), "validation")]
    posts = [in_split(read(data), "validation") for read in (texts.edos, abuse.dynahate)]
    blanks = training_blanks(data)
    drawn = [
        Captioned(replace(line, picture=rng.choice(blanks)), rng.choice(workspace.fonts), seed)
        for seed, line in enumerate(lines)
    ]
    on_pictures = _sample(workspace, lines, _HARMS, 0.15)
    on_pictures.vectors[:, MODES["picture"]] = picture_vectors(workspace, [d.jpeg() for d in drawn])
    undrawn = written.twins() + written.tones() + written.hints()
    undrawn += written.voices() + written.views() + written.signs() + written.distress()
    lines += [groups.with_any_group(line, rng) for line in in_split(undrawn, "validation")]
    extra = {
        "both": [on_pictures],
        "text": [
            # Only the random captions have natural rates, but any has a true type or target.
            _sample(workspace, [c for c in captions if c.source == "random"], weight=0.4),
            _sample(workspace, captions, _CHILDREN, 4.0),
            *(_sample(workspace, each, ["misogyny", "hate"], 0.5) for each in posts),
            _sample(workspace, lines, weight=0.3),
        ],
        "picture": [],
    }
    known = in_split(memes, "train")
    train = _sample(workspace, known + harmless_blanks(data) * _BLANK_WEIGHT)
    changes = _idle_changes(workspace, known)
    steadying, described = steady_against(changes), described_probes(workspace, train, changes)
    probes = {
        task: fit_probes(task, train, steadying)
        + _tuned_probes(workspace, task)
        + described.get(task, [])
        for task in (*TASKS, PEOPLES_OFFENCE)
    }
    probes["offence"] += [p.mixed(np.ones((1, 3))) for p in probes.pop(PEOPLES_OFFENCE)]
    probes["sentiment"] += [probe.mixed(_POLARITY) for probe in probes["feeling"]]
    sample = _sample(workspace, held)
    fitted = fit_heads(probes, sample, extra)
    manifest = Manifest(
        name="heads",
        version="2.3.0",
        kind="heads",
        summary="Sentiment, emotion type, misogyny, other harm and risk, from the encoders' vectors.",
        licence=RESEARCH_ONLY,
        training_data=[
            "That of the text encoder, and the pictures of its memes",
            "Blank templates, as pictures without harm",
            "Our model-written, model-labelled descriptions of memes",
            "For blending and calibration: our model-labelled validation memes, captions and hard "
            "cases, MET-Meme's feelings, and the development sets of EDOS and Dynahate",
        ],
        limits=_LIMITS,
        settings={"risk": risk_rule(fitted, sample)},
    )
    return _export(workspace, manifest, fitted, in_split(memes + imgflip(data), "train"))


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
    train, held = (_sample(workspace, in_split(examples, s)) for s in ("train", "validation"))
    tasks = dict.fromkeys(task for labels in train.labels for task in labels)
    probes = {task: fit_probes(task, train) + _tuned_probes(workspace, task) for task in tasks}
    fitted = fit_heads(probes, held, {mode: [] for mode in MODES})
    return _export(workspace, manifest, fitted, in_split(examples, "train"))


def _idle_changes(workspace: Workspace, memes: Sequence[Example]) -> list[tuple[Floats, float]]:
    """What should not matter in a picture, for `steady_against`."""
    pairs = (
        (picture_pairs.renamed(workspace.data, workspace.fonts), _AGAINST_NAMES),
        (picture_pairs.reposted(memes), _AGAINST_REPOSTS),
    )
    return [
        (picture_vectors(workspace, first) - picture_vectors(workspace, second), weight)
        for (first, second), weight in pairs
    ]


def _sample(
    workspace: Workspace,
    examples: Sequence[Example],
    tasks: Sequence[str] | None = None,
    weight: float = 1.0,
) -> Sample:
    """With the labels of these tasks only. A type or target is asked only if its parent is there."""
    vectors = np.full((len(examples), 2 * WIDTH), np.nan, np.float32)
    captions = caption_vectors(workspace, [e.text for e in with_captions(workspace, examples)])
    for row, passages in zip(vectors, captions, strict=True):
        row[MODES["text"]] = np.nan if passages is None else passages.mean(0)
    if paths := [example.picture for example in examples if example.picture]:
        vectors[:, MODES["picture"]] = picture_vectors(workspace, paths)
    labels = [
        {
            task: value
            for task, value in example.labels.items()
            if (tasks is None or task in tasks)
            and (task not in _CHILDREN or example.labels.get(str(TASKS[task].parent), 1))
        }
        for example in examples
    ]
    return Sample(vectors, labels, weight)


def _tuned_probes(workspace: Workspace, task: str) -> list[Probe]:
    encoders = {"picture": "vision", "text": "language"}
    stored = {part: load_probes(workspace.store.get(name)) for part, name in encoders.items()}
    return [Probe(part, *probes[task]) for part, probes in stored.items() if task in probes]


def _export(
    workspace: Workspace, manifest: Manifest, fitted: Fitted, train: Sequence[Example]
) -> Bundle:
    rules = dict(fitted.rules)
    for task in rules.keys() & _CHILDREN:
        labels = np.array([example.labels.get(task, 0) for example in train])
        rules[task] = rules[task] | {"reliable": type_is_reliable(labels)}
    export = Export(workspace)
    weights = {name: np.ascontiguousarray(weight) for name, weight in fitted.weights.items()}
    save_file(weights, export.folder / WEIGHTS)
    requires = {name: workspace.store.get(name).manifest.version for name in ("vision", "language")}
    settings = {"tasks": rules} | manifest.settings
    return export.finish(
        replace(manifest, settings=settings, requires=requires, scores=fitted.scores)
    )
