"""The English text encoder: roberta-base with our adapters."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from memeapp.encoders.disguises import Unmasker
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets import mixtures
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
# How each round differs from that. It goes on from the one before; in all, 150 minutes on one core.
ROUNDS: tuple[dict[str, Any], ...] = (
    {},
    {"rate": 4e-4},
    {"rate": 6e-4, "seed": 1},
    {"rate": 3e-4, "seed": 2},
    {"rate": 3.5e-4, "seed": 3, "pairing": 2.0, "batch": 48},
)
# From that round on, this share of the weights before a round is kept, which suits memes better.
_FIRST_AVERAGED, _KEPT = 4, 0.3
# With --gpu-settings, it learns from a tuned roberta-large instead.
STUDENT = TextPlan(
    PLAN.repo, PLAN.revision, 64, passes=8, rate=8e-4, batch=320, dropout=0.05, spliced=0.25
)
TEACHER = TextPlan(
    "FacebookAI/roberta-large",
    "722cf37b1afa9454edce342e7895e588b6ff1d59",
    rank=None,
    passes=3,
    rate=2.5e-5,
    dropout=0.1,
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
    by_round = mixtures.english(workspace.data)
    words = rudest_first([example for examples, _ in by_round[0] for example in examples])
    plain = Unmasker(words).plain
    if workspace.gpu_settings:
        mixture = mixtures.together(by_round, 0.4)
        teacher = tune(TextModel(TEACHER, plain), mixture, workspace.cache / "language-teacher.pt")
        taught = workspace.cache / "language-taught.pt"
        return tune(TextModel(STUDENT, plain), mixture, taught, teacher), words
    model = TextModel(PLAN, plain)
    for number, (changes, lessons) in enumerate(zip(ROUNDS, by_round, strict=True), 1):
        model.plan = replace(PLAN, **changes)
        before = copy.deepcopy(trained_weights(model))
        tune(model, lessons, workspace.cache / f"language-{number}.pt")
        if number >= _FIRST_AVERAGED:
            after = trained_weights(model)
            averaged = {name: w.lerp(before[name].to(w), _KEPT) for name, w in after.items()}
            model.load_state_dict(averaged, strict=False)
    return model, words


def export(workspace: Workspace, model: TextModel, words: Mapping[str, int]) -> Bundle:
    bundle = Export(workspace)
    settings = export_text_encoder(bundle, model, words)
    save_probes(bundle.folder, torch.column_stack([model.probes.weight, model.probes.bias]))
    return bundle.finish(
        Manifest(
            name="language",
            version="2.1.0",
            kind="stage",
            summary="Turns a caption into a vector: roberta-base, tuned on all tasks through adapters.",
            licence=f"roberta-base: MIT, Meta. Our adapters: {RESEARCH_ONLY}",
            training_data=TRAINING_DATA,
            limits=["English only.", "It ignores letter case, so shouting means nothing to it."],
            settings=settings,
        )
    )
