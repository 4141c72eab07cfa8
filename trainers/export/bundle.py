"""Writes a bundle, and checks that each ONNX graph agrees with the model that it stands for."""

import copy
import hashlib
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import save_file

from memeapp.runtime.devices import CPU
from memeapp.store.assembly import fill
from memeapp.store.cards import seal_with_card
from memeapp.store.manifest import Bundle, Manifest, Source
from memeapp.store.sources import wheel_member
from trainers.export.graphs import Graph, point_at, tensor_table
from trainers.workspace import Workspace

RESEARCH_ONLY = "For research only: trained in part on data that states no licence."
_LARGEST_OWN_CONSTANT = 1024  # bytes, in a graph of a publisher's network


class Export:
    """Collects a bundle's files in a scratch folder; `finish` puts them in place."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._scratch = tempfile.TemporaryDirectory(dir=workspace.cache)
        self.folder = Path(self._scratch.name) / "bundle"
        self.folder.mkdir()
        self._sources: dict[str, Source] = {}
        self._paths: dict[str, Path] = {}
        self._networks: dict[str, list[str]] = {}

    def hub_file(self, name: str, repo: str, revision: str, file: str) -> None:
        """A small file that the finished bundle keeps as it is."""
        content = Path(hf_hub_download(repo, file, revision=revision)).read_bytes()
        self._source(name, content, file=file, hub=repo, revision=revision, keep=True)

    def hub_tensors(
        self, name: str, repo: str, revision: str, prefix: str = "", parts: tuple[str, ...] = ("",)
    ) -> "Tensors":
        """The stretch of a safetensors file that holds every tensor whose name starts with `prefix`
        and one of `parts`."""
        file = "model.safetensors"
        content = Path(hf_hub_download(repo, file, revision=revision)).read_bytes()
        starts = tuple(prefix + part for part in parts)
        table = {
            key: place for key, place in tensor_table(content).items() if key.startswith(starts)
        }
        start, end = min(p[0] for p in table.values()), max(p[1] for p in table.values())
        self._source(name, content[start:end], file=file, hub=repo, revision=revision, offset=start)
        places = {k.removeprefix(prefix): (p[0] - start, p[2]) for k, p in table.items()}
        return Tensors(name, self._paths[name], places)

    def hub_table(self, name: str, repo: str, revision: str, tensor: str) -> None:
        """A matrix that the finished bundle keeps for `table_rows`."""
        width = self.hub_tensors(name, repo, revision, tensor).shape("")[1]
        self._sources[name] = replace(self._sources[name], width=width)

    def wheel_file(self, name: str, requirement: str, file: str) -> bytes:
        content = wheel_member(requirement, file, self._workspace.cache)
        self._source(name, content, file=file, wheel=requirement)
        return content

    def wheel_part(self, name: str, requirement: str, file: str, part: bytes) -> None:
        """A stretch of a wheel's file, which the finished bundle keeps as it is."""
        offset = wheel_member(requirement, file, self._workspace.cache).index(part)
        self._source(name, part, file=file, wheel=requirement, offset=offset, keep=True)

    def filled(self, model: onnx.ModelProto) -> onnx.ModelProto:
        return fill(copy.deepcopy(model), self._paths)

    def network(
        self,
        name: str,
        model: onnx.ModelProto,
        inputs: dict[str, NDArray[Any]],
        expected: NDArray[Any] | None,
        gpu: bool = False,
    ) -> None:
        """Store a graph. `expected` is the trained model's first output for `inputs`."""
        (self.folder / f"{name}.graph.onnx").write_bytes(model.SerializeToString())
        found = CPU.session(self.filled(model).SerializeToString()).run(None, inputs)[0]
        if expected is not None:
            tolerance = 0.01 * np.abs(expected).max()
            np.testing.assert_allclose(found, expected, atol=tolerance, equal_nan=False)
        check = {key: np.ascontiguousarray(value) for key, value in inputs.items()}
        save_file(check | {"expected": found}, self.folder / f"{name}.check.safetensors")
        self._networks[name] = ["cpu", "gpu"] if gpu else ["cpu"]

    def finish(self, manifest: Manifest) -> Bundle:
        seal_with_card(
            self.folder, replace(manifest, sources=self._sources, networks=self._networks)
        )
        target = self._workspace.output / manifest.name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(self.folder, target, copy_function=shutil.copyfile)
        self._scratch.cleanup()
        return Bundle.open(target)

    def _source(self, name: str, content: bytes, **place: Any) -> None:
        digest = hashlib.sha256(content).hexdigest()
        self._sources[name] = Source(sha256=digest, size=len(content), **place)
        self._paths[name] = Path(self._scratch.name) / name
        self._paths[name].write_bytes(content)


class Tensors:
    """A publisher's float32 tensors, by name."""

    def __init__(self, source: str, file: Path, places: dict[str, tuple[int, list[int]]]) -> None:
        self._source, self._file, self._places = source, file, places

    def shape(self, name: str) -> list[int]:
        return self._places[name][1]

    def get(self, graph: Graph, name: str) -> str:
        offset, shape = self._places[name]
        return graph.borrowed(self._source, offset, np.float32, shape)

    def lend(self, model: onnx.ModelProto) -> None:
        """Swap each of a graph's tensors that the publisher's file holds for its place there."""
        with self._file.open("rb") as file:
            offsets = {}
            for offset, shape in self._places.values():
                file.seek(offset)
                offsets[hashlib.sha256(file.read(4 * int(np.prod(shape)))).digest()] = offset
        for tensor in model.graph.initializer:
            if (digest := hashlib.sha256(tensor.raw_data).digest()) in offsets:
                point_at(tensor, self._source, offsets[digest], len(tensor.raw_data))
            elif len(tensor.raw_data) > _LARGEST_OWN_CONSTANT:
                raise ValueError(f"{tensor.name} is not in the publisher's file as it stands.")
