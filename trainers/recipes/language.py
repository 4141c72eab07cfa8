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
from trainers.training.text_tuning import TextModel, TextPlan, tune
from trainers.workspace import Workspace

PLAN = TextPlan(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    rank=32,
    passes=1,
    rate=7e-4,
    batch=40,
    dropout=0.0,
    frozen_share=1 / 3,
    longest=260,
)
# How each round differs from that. It goes on from the one before; in all, two hours on one core.
ROUNDS: tuple[dict[str, Any], ...] = (
    {},
    {"rate": 4e-4, "emoji": 0.08},
    {"rate": 6e-4, "emoji": 0.06, "seed": 1},
    {"rate": 3e-4, "emoji": 0.06, "seed": 2},
)
_BEFORE_LAST = 0.3  # the share of the weights from before the last round, which suit memes better
# With --gpu-settings, a tuned roberta-large teaches it.
TEACHER = TextPlan(
    "FacebookAI/roberta-large",
    "722cf37b1afa9454edce342e7895e588b6ff1d59",
    rank=None,
    passes=4,
    rate=2.5e-5,
    emoji=0.08,
    dropout=0.1,
)
STUDENT = TextPlan(PLAN.repo, PLAN.revision, rank=64, passes=10, rate=8e-4, batch=320, emoji=0.08)
TRAINING_DATA = [
    "The captions of MET-Meme (Xu et al., 2022), Memotion (Sharma et al., 2020), six public "
    "collections and Imgflip, with our model labels and the labels of MET-Meme's annotators",
    "EDOS (Kirk et al., 2023), Dynahate (Vidgen et al., 2021), HateXplain (Mathew et al., 2021), "
    "Hatemoji (Kirk et al., 2021), GoEmotions (Demszky et al., 2020), HaHackathon (Meaney et al., "
    "2021) and TweetEval, each with its own annotators' labels",
    "Our model-written, model-labelled hard cases",
]


def build(workspace: Workspace) -> Bundle:
    return export(workspace, *trained(workspace))


def trained(workspace: Workspace) -> tuple[TextModel, dict[str, int]]:
    """The model, and the words by which it folds disguises. Checkpoints spare a second run."""
    by_round = mixtures.english(workspace.data)
    mixture = by_round[0]
    words = rudest_first([example for examples, _ in mixture for example in examples])
    plain = Unmasker(words).plain
    if not workspace.gpu_settings:
        model = TextModel(PLAN, plain)
        for number, (changes, lessons) in enumerate(zip(ROUNDS, by_round, strict=True), 1):
            model.plan = replace(PLAN, **changes)
            before = copy.deepcopy(trained_weights(model))
            tune(model, lessons, workspace.cache / f"language-{number}.pt")
        averaged = {
            n: w.lerp(before[n].to(w), _BEFORE_LAST) for n, w in trained_weights(model).items()
        }
        model.load_state_dict(averaged, strict=False)
        return model, words
    teacher = tune(TextModel(TEACHER, plain), mixture, workspace.cache / "language-teacher.pt")
    return tune(
        TextModel(STUDENT, plain), mixture, workspace.cache / "language-taught.pt", teacher
    ), words


def export(workspace: Workspace, model: TextModel, words: Mapping[str, int]) -> Bundle:
    bundle = Export(workspace)
    settings = export_text_encoder(bundle, model, words)
    save_probes(bundle.folder, torch.column_stack([model.probes.weight, model.probes.bias]))
    return bundle.finish(
        Manifest(
            name="language",
            version="2.0.0",
            kind="stage",
            summary="Turns a caption into a vector: roberta-base, tuned on all tasks through adapters.",
            licence=f"roberta-base: MIT, Meta. Our adapters: {RESEARCH_ONLY}",
            training_data=TRAINING_DATA,
            limits=["English only.", "It ignores letter case, so shouting means nothing to it."],
            settings=settings,
        )
    )
