"""`python -m benchmarks.gpu`: whether a GPU agrees with the CPU, and how fast it is."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from memeapp.cli import run_reporting
from memeapp.pipeline.trials import EXAMPLES, trial_of
from memeapp.runtime import precision
from memeapp.runtime.devices import CPU, Device, choose_device
from memeapp.runtime.workers import in_order
from memeapp.schema.options import DEVICES
from memeapp.store.assembly import float_model
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network
from memeapp.store.store import Store, shipped_bundles

_LEAST_COSINE = 0.99


def on_memes(device: Device, folder: Path, count: int) -> bool:
    paths = sorted(path for path in folder.iterdir() if path.is_file())[:count]
    trial = trial_of(device, Store(), paths)
    print(f"{trial.same_captions} of {len(paths)} captions equal the CPU's")
    print(f"Scores are within {trial.gap:.3f} of the CPU's")
    print(f"{trial.gpu.rate:.1f} memes a second on {device}, and {trial.cpu.rate:.1f} on the CPU")
    return trial.agrees


def on_random_weights(device: Device, name: str, count: int) -> bool:
    """One encoder's real graph and batching, with nothing downloaded."""
    shipped, rng = shipped_bundles()[name], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {key: folder / key for key in shipped.manifest.sources}
        for key, source in shipped.manifest.sources.items():
            (0.05 * rng.standard_normal(source.size // 4, np.float32)).tofile(sources[key])
        model = float_model(shipped, name, sources)
        for build, convert in (("cpu", precision.for_cpu), ("gpu", precision.for_gpu)):
            (folder / f"{name}.{build}.onnx").write_bytes(convert(model).SerializeToString())
        bundle = Bundle.seal(folder, shipped.manifest)
        gpu, cpu = Network(bundle, name, device), Network(bundle, name, CPU)
    stored = load_file(shipped.file(f"{name}.check.safetensors"))
    example: list[Any] = [stored[value.name][0] for value in model.graph.input]
    (ours,), (theirs,) = gpu(*example), cpu(*example)
    cosine = ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)
    start = time.perf_counter()
    done = sum(1 for _ in in_order(lambda _: gpu(*example), range(count), 64))
    print(
        f"{name}: cosine {cosine:.4f} with the CPU, "
        f"{done / (time.perf_counter() - start):.1f} a second on {device}"
    )
    return bool(cosine >= _LEAST_COSINE)


def run(options: argparse.Namespace) -> int:
    device = choose_device(options.device)
    if options.random_weights:
        agreed = [on_random_weights(device, name, options.count) for name in ("vision", "language")]
    else:
        agreed = [on_memes(device, options.pictures, options.count)]
    print("It agrees with the CPU." if all(agreed) else "It does NOT agree with the CPU.")
    return int(not all(agreed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("pictures", nargs="?", type=Path, default=EXAMPLES[0].parent)
    parser.add_argument("--device", choices=DEVICES[1:], default="cuda")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--random-weights", action="store_true", help="time the encoders alone")
    sys.exit(run_reporting(run, parser.parse_args()))
