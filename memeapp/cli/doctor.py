"""`memeapp doctor`: the device, why it was chosen, and how well it works, for a bug report."""

import platform
from argparse import Namespace

import onnxruntime

from memeapp import __version__
from memeapp.pipeline.trials import EXAMPLES, device_named, run_on, trial_of
from memeapp.runtime import nvidia
from memeapp.runtime.devices import webgpu_hardware
from memeapp.runtime.workers import cores
from memeapp.schema.errors import MemeappError
from memeapp.store.store import DEFAULT_BUNDLES, Store


def run(options: Namespace) -> int:
    """Lines come as they are known, so that a failure leaves the earlier ones to paste."""
    store = Store(offline=options.offline)
    _line("memeapp", f"{__version__}, ONNX Runtime {onnxruntime.__version__}")
    _line("System", f"{platform.platform()}, Python {platform.python_version()}, {cores()} cores")
    _line("CUDA", nvidia.why_no_cuda() or nvidia.described())
    _line("WebGPU", webgpu_hardware() or 'no GPU found, or the "webgpu" extra is not installed')
    _line("Bundles", ", ".join(str(store.get(name).manifest.id) for name in DEFAULT_BUNDLES))
    device = device_named(options.device, store, afresh=True)
    _line("Device", str(device))
    _line("Why", device.reason)
    if device.name == "cpu":
        _line("Speed", f"{run_on(device, store).rate:.1f} memes a second")
        return 0
    trial = trial_of(device, store)
    if device.fallback:
        raise MemeappError(device.fallback)
    _line(
        "Agreement",
        f"{'good' if trial.agrees else 'BAD'}: {trial.same_captions} of {len(EXAMPLES)} captions "
        f"equal the CPU's, and scores are within {trial.gap:.3f}",
    )
    _line("Speed", f"{trial.gpu.rate:.1f} memes a second, and {trial.cpu.rate:.1f} on the CPU")
    return int(not trial.agrees)


def _line(name: str, value: str) -> None:
    print(f"{name + ':':<11}{value}", flush=True)
