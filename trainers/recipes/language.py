"""The English text encoder: roberta-base with our adapters."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from memeapp.encoders.disguises import Unmasker
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets import mixtures
from trainers.datasets.examples import Example
from trainers.datasets.lexicon import rudest_first
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.export.probes import save_probes
from trainers.export.text_encoder import export_text_encoder
from trainers.training.loop import trained_weights
from trainers.training.text_batches import TextPlan
from trainers.training.text_tuning import TextModel, tune
from trainers.workspace import Workspace

PLAN = TextPlan(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    rank=32,
    passes=1,
    rate=7e-4,
    batch=40,
    frozen_share=1 / 3,
    longest=260,
)
# How each round differs from that. It goes on from the one before; in all, six hours on one core.
ROUNDS: tuple[dict[str, Any], ...] = (
    {},
    {"rate": 4e-4},
    {"rate": 6e-4, "seed": 1},
    {"rate": 3e-4, "seed": 2},
    {"rate": 3.5e-4, "seed": 3, "pairing": 2.0, "batch": 48},
    {"rate": 5e-4, "seed": 4, "pairing": 2.0, "batch": 56},
    {"rate": 4e-4, "seed": 5, "pairing": 3.0, "batch": 64, "spliced": 0.14},
    {"rate": 3e-4, "seed": 6, "pairing": 3.0, "batch": 64},
    {"rate": 5e-4, "seed": 7, "pairing": 3.0, "batch": 64},
    {"rate": 3e-4, "seed": 8, "pairing": 3.0, "batch": 48},
)
# The share of the weights before each round that is kept after it, which suits memes better.
_KEPT = (0, 0, 0, 0.3, 0.3, 0.3, 0.15, 0.15, 0.3, 0.15)
_TAUGHT = (7, 8, 9)
_SELF_TAUGHT = 10  # by the weights before it, so that a short round forgets little
# It teaches three rounds, and takes 40 minutes on one core.
TEACHER = TextPlan(
    "FacebookAI/roberta-large",
    "722cf37b1afa9454edce342e7895e588b6ff1d59",
    rank=32,
    passes=1,
    rate=4e-4,
    batch=32,
    frozen_share=10 / 24,
    longest=220,
    seed=1,
)
TRAINING_DATA = [
    "The captions of MET-Meme (Xu et al., 2022), Memotion (Sharma et al., 2020), six public "
    "collections and Imgflip, with our model labels and the labels of MET-Meme's annotators",
    "EDOS (Kirk et al., 2023), Dynahate (Vidgen et al., 2021), HateXplain (Mathew et al., 2021), "
    "Hatemoji (Kirk et al., 2021), GoEmotions (Demszky et al., 2020), HaHackathon (Meaney et al., "
    "2021) and TweetEval, each with its own annotators' labels, and some of their posts with our "
    "model labels too",
    "Our model-written, model-labelled hard cases and captions",
]


def build(workspace: Workspace) -> Bundle:
    return export(workspace, *trained(workspace))


def trained(workspace: Workspace) -> tuple[TextModel, dict[str, int]]:
    """The model, and the words by which it folds disguises. Checkpoints spare a second run."""
    by_round, for_teacher = mixtures.english(workspace.data)
    words = rudest_first([example for examples, _ in by_round[0] for example in examples])
    plain = Unmasker(words).plain
    teacher = tune(TextModel(TEACHER, plain), for_teacher, workspace.cache / "language-teacher.pt")
    model = TextModel(PLAN, plain)
    for number, (changes, lessons) in enumerate(zip(ROUNDS, by_round, strict=True), 1):
        model.plan = replace(PLAN, **changes)
        before = copy.deepcopy(trained_weights(model))
        checkpoint = workspace.cache / f"language-{number}.pt"
        guide = teacher if number in _TAUGHT else None
        guide = copy.deepcopy(model) if number == _SELF_TAUGHT else guide
        tune(model, lessons, checkpoint, guide, _is_natural)
        after, kept = trained_weights(model), _KEPT[number - 1]
        averaged = {name: w.lerp(before[name].to(w), kept) for name, w in after.items()}
        model.load_state_dict(averaged, strict=False)
    return model, words


def _is_natural(example: Example) -> bool:
    """The teacher is the better judge of memes and of EDOS's posts, but not of hard cases."""
    return bool(example.picture) or example.source in ("spliced", "edos")


def export(workspace: Workspace, model: TextModel, words: Mapping[str, int]) -> Bundle:
    bundle = Export(workspace)
    settings = export_text_encoder(bundle, model, words)
    save_probes(bundle.folder, torch.column_stack([model.probes.weight, model.probes.bias]))
    return bundle.finish(
        Manifest(
            name="language",
            version="2.3.0",
            kind="stage",
            summary="Turns a caption into a vector: roberta-base, tuned on all tasks through adapters.",
            licence=f"roberta-base: MIT, Meta. Our adapters: {RESEARCH_ONLY}",
            training_data=TRAINING_DATA,
            limits=["English only.", "It ignores letter case, so shouting means nothing to it."],
            settings=settings,
        )
    )
