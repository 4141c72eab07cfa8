"""A MiniLM with our adapters, taught to give the English encoder's vectors in other languages."""

from collections.abc import Mapping

from memeapp.encoders.disguises import Unmasker
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets import mixtures
from trainers.datasets.written import LANGUAGES
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.export.text_encoder import export_text_encoder
from trainers.recipes import language
from trainers.training.text_batches import TextPlan
from trainers.training.text_tuning import TextModel, tune
from trainers.workspace import Workspace

# About an hour on one core.
PLAN = TextPlan(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    rank=48,
    passes=3,
    rate=1.2e-3,
    batch=64,
    longest=200,
)


def build(workspace: Workspace) -> Bundle:
    english, words = language.trained(workspace)
    model = TextModel(PLAN, Unmasker(words).plain)
    model.imitate(english)
    tune(model, mixtures.multilingual(workspace.data), workspace.cache / "multilingual.pt", english)
    return export(workspace, model, words)


def export(workspace: Workspace, model: TextModel, words: Mapping[str, int]) -> Bundle:
    bundle = Export(workspace)
    settings = export_text_encoder(bundle, model, words)
    return bundle.finish(
        Manifest(
            name="multilingual",
            version="1.3.0",
            kind="stage",
            summary="Stands in for the text encoder in six more languages: a tuned MiniLM.",
            licence=f"MiniLM: Apache-2.0, Sentence Transformers. Our adapters: {RESEARCH_ONLY} "
            "One set is CC BY-NC-SA 4.0.",
            training_data=[
                *language.TRAINING_DATA,
                "GAHD (Goldzycher et al., 2024), ToLD-Br (Leite et al., 2020), Indonesian tweets "
                "(Ibrohim and Budi, 2019), XLM-T's tweets and NusaX, each with its own annotators' "
                "labels",
                "Our model-written, model-labelled lines in seven languages",
            ],
            limits=[
                "It has seen no real memes but English ones, and misses local slang and codes."
            ],
            settings=settings | {"languages": list(LANGUAGES)},
            requires={"language": workspace.store.get("language").manifest.version},
        )
    )
