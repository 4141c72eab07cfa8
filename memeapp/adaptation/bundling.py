"""Installs heads of the user's own, as a bundle beside the one that they started from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from safetensors.numpy import save_file

from memeapp.adaptation.labels import BY_MODEL, check_apart, write_labels
from memeapp.batch.tables import read_table
from memeapp.media.pictures import Floats
from memeapp.schema.errors import UsageError
from memeapp.schema.tasks import OWN
from memeapp.schema.validation import parsed
from memeapp.store.cards import seal_with_card
from memeapp.store.manifest import LABELS, Bundle, check_name, own_version
from memeapp.store.store import Store, shipped_bundles
from memeapp.verdicts.heads import WEIGHTS, Heads
from memeapp.verdicts.methods import task_of
from memeapp.verdicts.rules import MethodSettings

LabelRow = Mapping[str, str]  # a picture's `file`, its `caption`, and its labels by task


def check_free(store: Store, name: str) -> None:
    if check_name(name) in ("default", *store.names(), *shipped_bundles()):
        raise UsageError(f'There is a bundle "{name}" already. Choose another name.')


def install(
    store: Store,
    base: Heads,
    name: str,
    weights: Mapping[str, Floats],
    rules: Mapping[str, Any],
    labels: Sequence[LabelRow],
    scores: Mapping[str, float],
) -> Bundle:
    """`weights` and `rules` are those that differ from the base's."""
    settings = base.bundle.settings | {"tasks": base.bundle.settings["tasks"] | rules}
    tasks = (task_of(*each) for each in parsed(MethodSettings, settings).tasks.items())
    check_apart(task for task in tasks if task.part == OWN)
    models = [row[BY_MODEL] for row in labels if row.get(BY_MODEL)]
    whose = f", {len(models):,} of them model-labelled" if models else " that its user labelled"
    sources = ["The user's own labels"] if len(models) < len(labels) or not models else []
    sources += [f"Labels by the model {model}" for model in dict.fromkeys(models)]
    manifest = replace(
        base.bundle.manifest,
        name=name,
        version=own_version(b"".join(weight.tobytes() for weight in weights.values())),
        summary=f'Bundle "{base.name}", adapted to {len(labels):,} memes{whose}.',
        training_data=[*base.bundle.manifest.training_data, *sources],
        scores=dict(scores),
        settings=settings,
        assembled_from=None,
        pinned=True,
    )
    with store.installing() as staging:
        (staging / name).mkdir()
        save_file({**base.weights, **weights}, staging / name / WEIGHTS)
        write_labels(staging / name / LABELS, _all_labels(base.bundle, labels))
        seal_with_card(staging / name, manifest)
    return store.get(name)


def _all_labels(base: Bundle, labels: Sequence[LabelRow]) -> list[dict[str, str]]:
    """The base's own too, as a refit starts from the default heads."""
    earlier = read_table(base.file(LABELS)) if LABELS in base.manifest.files else []
    rows = {(row.file, row.cells["caption"]): row.cells for row in earlier}
    for row in labels:
        key = row["file"], row["caption"]
        rows[key] = {**rows.get(key, {}), **row}
    return list(rows.values())
