"""Cached features of training examples, computed by the product's own stages."""

import hashlib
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
from memeapp.schema.migrations import RESULT_FORMAT
from memeapp.schema.results import Analysis
from memeapp.store.store import DEFAULT_BUNDLES
from trainers.datasets.examples import Example
from trainers.workspace import Workspace


def picture_vectors(workspace: Workspace, paths: Sequence[Path | bytes]) -> Floats:
    encoder = VisionEncoder(workspace.store.get("vision"), choose_device("auto"))
    label = f"pictures-{workspace.fingerprint('vision')}"
    return np.array(workspace.cached(label, paths, lambda path: encoder.encode(decode(path)[0])))


def with_captions(workspace: Workspace, examples: Sequence[Example]) -> list[Example]:
    """A meme without a transcript is read by our OCR, unless it is one of Memotion's tiny copies."""
    unread = [e.picture for e in examples if e.picture and not e.text and e.source != "memotion"]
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
    own = [method.bundle.manifest.fingerprint for method in pipeline.methods]
    stages = [name for name in pipeline.bundles() if name in DEFAULT_BUNDLES]
    key = repr(
        (
            RESULT_FORMAT,
            sorted(pipeline.options.parts),
            pipeline.options.ocr,
            own,
            workspace.fingerprint(*stages),
        )
    )
    label = f"analyses_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    return workspace.cached(label, memes, lambda meme: pipeline.analyze_inline(*meme))


def caption_vectors(workspace: Workspace, captions: Sequence[str]) -> list[Floats | None]:
    """For each caption, a row for each of its passages."""
    encoder = LanguageEncoder(workspace.store.get("language"), choose_device("auto"))
    return workspace.cached(f"texts-{workspace.fingerprint('language')}", captions, encoder.encode)
