"""What a paper's recipe is given, and how it hands in its bundle."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from memeapp.encoders.wording import normalise
from memeapp.media.decoding import decode
from memeapp.media.pictures import Floats, Picture
from memeapp.papers.backbones import Backbones
from memeapp.runtime.devices import CPU
from memeapp.stages import Stages
from memeapp.store.assembly import assemble
from memeapp.store.manifest import Bundle, Manifest, own_version
from trainers.datasets.examples import Example
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.papers.study import Study
from trainers.workspace import Workspace

_VERSIONS = dict.fromkeys(("cdel", "cnn-bilstm", "vgcn"), "2.0.0")


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    system: str
    name: str  # of the bundle
    examples: Sequence[Example] | None = None  # the paper's own dataset, for a user who has it
    paper_settings: bool = False

    @cached_property
    def study(self) -> Study:
        return Study(self.name)

    @cached_property
    def stages(self) -> Stages:
        return Stages(self.workspace.store, CPU)

    @cached_property
    def backbones(self) -> Backbones:
        return Backbones(self.stages)

    @property
    def side(self) -> int:
        """Of the pictures that the CNNs see."""
        return 224 if self.paper_settings else 128

    def compared_with(self, *defaults: str) -> None:
        """Record which of the default bundles gave the answers beside the paper's."""
        self.study.defaults |= dict(self.stages.bundle(name).manifest.id for name in defaults)

    def label(self, backbone: str) -> str:
        """For the cache of a backbone's features."""
        return f"{backbone}-{self.workspace.fingerprint(backbone)}"

    def of_pictures(
        self, label: str, memes: Sequence[Example], compute: Callable[[Picture], Any]
    ) -> list[Any]:
        paths = [Path(str(meme.picture)) for meme in memes]
        return self.workspace.cached(label, paths, lambda path: compute(decode(path)[0]))

    def pooled(self, name: str, memes: Sequence[Example]) -> Floats:
        compute = partial(self.backbones.pooled, name, side=self.side)
        return np.array(self.of_pictures(self.label(name), memes, compute))

    def token_states(self, captions: Sequence[str]) -> list[Floats]:
        states = self.backbones.token_states
        return self.workspace.cached(
            self.label("bert"), captions, lambda text: states(text).astype(np.float16)
        )

    def bert_means(self, memes: Sequence[Example]) -> Floats:
        states = self.token_states([normalise(meme.text) for meme in memes])
        return np.array([tokens.mean(0, np.float32) for tokens in states])

    def finish(
        self,
        export: Export,
        summary: str,
        data: str,
        requires: Sequence[str],
        scores: dict[str, float],
        **settings: Any,
    ) -> Bundle:
        network = (export.folder / "network.graph.onnx").read_bytes()
        shipped = _VERSIONS.get(self.system, "1.0.0")
        bundle = export.finish(
            Manifest(
                name=self.name,
                version=shipped if self.name == self.system else own_version(network),
                kind="paper",
                summary=summary,
                licence=RESEARCH_ONLY,
                training_data=[data if self.examples is None else self.workspace.data.name],
                limits=["It is here to compare methods with, and was not checked for fairness."],
                scores=scores,
                settings={"system": self.system, **settings},
                requires={name: self.stages.bundle(name).manifest.version for name in requires},
            )
        )
        if self.name != self.system:  # no pull will finish a bundle that is not shipped
            with tempfile.TemporaryDirectory() as scratch:
                assemble(bundle, Path(scratch), Path(scratch))
                shutil.rmtree(bundle.folder)
                shutil.copytree(scratch, bundle.folder, copy_function=shutil.copyfile)
        return Bundle.open(bundle.folder)
