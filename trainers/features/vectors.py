"""Cached features of training examples, computed by the product's own stages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.encoders.language import LanguageEncoder
from memeapp.encoders.vision import VisionEncoder
from memeapp.media.decoding import decode
from memeapp.media.pictures import Floats
from memeapp.runtime.devices import choose_device
from memeapp.schema.results import Analysis
from trainers.datasets.examples import Example
from trainers.features.keys import data_key
from trainers.workspace import Workspace

_UNREAD = ("memotion", "blank")  # too small to read, and without writing


def picture_vectors(workspace: Workspace, paths: Sequence[Path | bytes]) -> Floats:
    device = choose_device("auto")
    encoder = VisionEncoder(workspace.store.get("vision"), device)
    label = f"pictures-{device.name}-{workspace.fingerprint('vision')}"
    return np.array(workspace.cached(label, paths, lambda path: encoder.encode(decode(path)[0])))


def with_captions(workspace: Workspace, examples: Sequence[Example]) -> list[Example]:
    """A meme without a transcript is read by our OCR."""
    unread = [e.picture for e in examples if e.picture and not e.text and e.source not in _UNREAD]
    results = analyses(workspace, Analyzer(only="text"), [(path, None) for path in unread])
    read = {str(path): r.text.value for path, r in zip(unread, results, strict=True) if r.text}
    return [replace(e, text=e.text or read.get(str(e.picture), "")) for e in examples]


def analyses(
    workspace: Workspace,
    analyzer: Analyzer,
    memes: Sequence[tuple[Path | bytes | None, str | None]],
) -> list[Analysis]:
    """The product's own results, for pairs of a picture and a given caption."""
    pipeline = pipeline_of(analyzer)
    bundles = [method.bundle for method in pipeline.methods]
    own = {bundle.manifest.name for bundle in bundles}
    bundles += [
        workspace.store.get(name.partition("/")[0], version)
        for name, version in pipeline.possible_bundles().items()
        if name.partition("/")[0] not in own
    ]
    key = data_key([pipeline.options, [bundle.manifest.fingerprint for bundle in bundles]])
    label = f"analyses-{pipeline.device.name}-{key[:12]}"
    return workspace.cached(label, memes, lambda meme: pipeline.analyze_inline(*meme))


def caption_vectors(workspace: Workspace, captions: Sequence[str]) -> list[Floats | None]:
    """For each caption, a row for each of its passages."""
    device = choose_device("auto")
    encoder = LanguageEncoder(workspace.store.get("language"), device)
    label = f"texts-{device.name}-{workspace.fingerprint('language')}"
    return workspace.cached(label, captions, encoder.encode)
