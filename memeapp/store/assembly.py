"""Makes a finished bundle from a shipped one and the publishers' files that it names."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import numpy_helper

from memeapp.runtime import precision
from memeapp.runtime.devices import CPU
from memeapp.store.checks import check
from memeapp.store.manifest import Bundle
from memeapp.store.sources import Progress, fetch_all
from memeapp.store.tables import write_table

_BUILDS = {"cpu": precision.for_cpu, "gpu": precision.for_gpu}


def assemble(
    shipped: Bundle, folder: Path, downloads: Path, progress: Progress | None = None
) -> None:
    manifest = shipped.manifest
    sources = fetch_all(manifest.sources, downloads, progress)
    for name in manifest.files:
        if not name.endswith((".graph.onnx", ".check.safetensors")):
            shutil.copyfile(shipped.file(name), folder / name)
    for name, source in manifest.sources.items():
        if source.keep:
            shutil.copyfile(sources[name], folder / name)
        elif source.width:
            write_table(sources[name], source.width, folder / name)
    for name, builds in manifest.networks.items():
        model = float_model(shipped, name, sources)
        for build in builds:
            (folder / f"{name}.{build}.onnx").write_bytes(_BUILDS[build](model).SerializeToString())
        check(CPU.session(folder / f"{name}.cpu.onnx"), shipped, name)
    Bundle.seal(folder, replace(manifest, assembled_from=manifest.fingerprint))


def float_model(shipped: Bundle, network: str, sources: Mapping[str, Path]) -> onnx.ModelProto:
    """A network in float32: a publisher's ONNX file, or our graph filled with their weights."""
    if network in sources:
        return onnx.load_model_from_string(sources[network].read_bytes())
    return fill(
        onnx.load_model_from_string(shipped.file(f"{network}.graph.onnx").read_bytes()), sources
    )


def fill(model: onnx.ModelProto, sources: Mapping[str, Path]) -> onnx.ModelProto:
    """Read each borrowed tensor, then work out all that does not depend on the input.

    That merges the adapters and leaves every MatMul one plain matrix, ready to quantise.
    """
    graph = model.graph
    for tensor in graph.initializer:
        if place := {entry.key: entry.value for entry in tensor.external_data}:
            with sources[place["location"]].open("rb") as file:
                file.seek(int(place["offset"]))
                tensor.raw_data = file.read(int(place["length"]))
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    constant, fixed, live = {"", *stored}, [], []
    for node in graph.node:
        if constant.issuperset(node.input):
            constant.update(node.output)
            fixed.append(node)
        else:
            live.append(node)
    needed = sorted({name for node in live for name in node.input if name} & constant)
    values = [stored[name] for name in needed if name in stored]
    if computed := [name for name in needed if name not in stored]:
        outputs = [onnx.ValueInfoProto(name=name) for name in computed]
        folding = _with_graph(model, fixed, [], outputs, list(graph.initializer))
        arrays = CPU.session(folding.SerializeToString(), optimise=False).run(None, {})
        values += map(numpy_helper.from_array, arrays, computed)
    return _with_graph(model, live, list(graph.input), list(graph.output), values)


def _with_graph(
    model: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    inputs: list[onnx.ValueInfoProto],
    outputs: list[onnx.ValueInfoProto],
    tensors: list[onnx.TensorProto],
) -> onnx.ModelProto:
    result = onnx.ModelProto(opset_import=model.opset_import, ir_version=model.ir_version)
    result.graph.name = model.graph.name
    result.graph.node.extend(nodes)
    result.graph.input.extend(inputs)
    result.graph.output.extend(outputs)
    result.graph.initializer.extend(tensors)
    return result
