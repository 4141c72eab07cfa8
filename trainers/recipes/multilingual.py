"""XLM-R with our adapters, taught to give the English encoder's vectors in other languages."""

from collections.abc import Mapping

from memeapp.encoders.disguises import Unmasker
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets import mixtures
from trainers.datasets.written import LANGUAGES
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.export.text_encoder import export_text_encoder
from trainers.recipes import language
from trainers.training.text_tuning import TextModel, TextPlan, tune
from trainers.workspace import Workspace

PLAN = TextPlan(
    "FacebookAI/xlm-roberta-base",
    "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    rank=32,
    passes=5,
    rate=8e-4,
    batch=320,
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
            version="1.0.0",
            kind="stage",
            summary="Stands in for the text encoder in six more languages: xlm-roberta-base, tuned.",
            licence=f"xlm-roberta-base: MIT, Meta. Our adapters: {RESEARCH_ONLY} One set is "
            "CC BY-NC-SA 4.0.",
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
