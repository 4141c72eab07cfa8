"""Chooses where networks run, and checks that they really run there."""

import base64
import logging
import shutil
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from memeapp.runtime import nvidia
from memeapp.schema.errors import DeviceError, MissingExtraError, UsageError
from memeapp.schema.install_hints import pip_hint
from memeapp.schema.options import DEVICES

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
}
# y = MatMulInteger(uint8[8,64] a, int8[64,8] b), ready-made: importing onnx would slow every start.
_INT8_PROBE = base64.b64decode(
    "CAo6YgoaCgFhCgFiEgF5Ig1NYXRNdWxJbnRlZ2VyOgASBXByb2JlWhMKAWESDgoMCAISCAoCCAgKAghAWhMKAWIS"
    "DgoMCAMSCAoCCEAKAggIYhMKAXkSDgoMCAYSCAoCCAgKAggIQgQKABAU"
)

log = logging.getLogger("memeapp")
ort.disable_telemetry_events()  # on Windows, ORT_DISABLE_TELEMETRY does nothing


@dataclass(frozen=True)
class Device:
    name: str
    fallback: str | None = None  # why "auto" is on the CPU although there seems to be a GPU

    @property
    def build(self) -> str:
        return "cpu" if self.name == "cpu" else "gpu"

    def __str__(self) -> str:
        return f"{self.name} ({self.fallback})" if self.fallback else self.name

    def session(self, model: Path | bytes, optimise: bool = True) -> ort.InferenceSession:
        options = ort.SessionOptions()
        # Cores are filled with whole memes and stages, which is faster than splitting an operator.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it keeps a plan for every input size ever seen
        if _int8_overflows():
            options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimise:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        providers: list[Any] | None = [_PROVIDERS["cpu"]]
        if self.name == "cuda":
            # The default search benchmarks convolutions anew for every width of text line.
            providers = [(_PROVIDERS["cuda"], {"cudnn_conv_algo_search": "HEURISTIC"})]
        elif self.name == "webgpu":
            options.add_provider_for_devices([_webgpu_adapter()], {})
            providers = None
        session = ort.InferenceSession(model, options, providers, enable_fallback=False)
        if _PROVIDERS[self.name] not in session.get_providers():
            raise DeviceError(f"ONNX Runtime could not start {self.name}")
        return session


CPU = Device("cpu")


@cache
def choose_device(name: str) -> Device:
    if name not in DEVICES:
        raise UsageError(f'Unknown device "{name}". Choose from: {", ".join(DEVICES)}.')
    if _installed("onnxruntime") and _installed("onnxruntime-gpu"):
        raise DeviceError(
            f"onnxruntime and onnxruntime-gpu are both installed, and break each other. {_swap()}"
        )
    if name != "auto":
        return CPU if name == "cpu" else _tried(Device(name))
    if not (_installed("onnxruntime-gpu") or shutil.which("nvidia-smi")):
        return CPU
    try:
        return _tried(Device("cuda"))
    except DeviceError as error:
        log.warning("Falling back to the CPU. %s", error)
        return Device("cpu", f"fell back: {error}")


def _tried(device: Device) -> Device:
    """Run a small convolution: a provider can load and still lack its driver or cuDNN."""
    from onnx.parser import parse_model

    advice = "Check the GPU's driver, or use --device cpu."
    if device.name == "cuda":
        if _PROVIDERS["cuda"] not in ort.get_available_providers():
            if nvidia.has_driver() and (reason := nvidia.why_no_cuda()):
                raise DeviceError(f"CUDA cannot be used: {reason}.")
            raise DeviceError(f"CUDA needs the package onnxruntime-gpu. {_swap()}")
        ort.set_default_logger_severity(4)
        with redirect_stdout(sys.stderr):  # it prints its failures, and stdout is for results
            ort.preload_dlls()
        advice = "It needs an NVIDIA GPU, a driver for CUDA 13, and the CUDA and cuDNN libraries."
    graph = "probe (float[1,1,2,2] x) => (float[1,1,1,1] y) { y = Conv(x, x) }"
    probe = parse_model(f'<ir_version: 10, opset_import: ["": 20]> {graph}').SerializeToString()
    try:
        device.session(probe).run(None, {"x": np.ones((1, 1, 2, 2), np.float32)})
    except MissingExtraError:
        raise
    except Exception as error:  # ONNX Runtime's own errors share no narrower base
        reason = str(error).strip().splitlines()[0][-300:]
        raise DeviceError(f"{device.name} does not work here: {reason}. {advice}") from error
    return device


@cache
def _int8_overflows() -> bool:
    """x86 without VNNI saturates sums of byte products. The exact way is slower, so ask first."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    largest = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 8), 127, np.int8)}
    (sums,) = ort.InferenceSession(_INT8_PROBE, options, [_PROVIDERS["cpu"]]).run(None, largest)
    return bool((sums != 255 * 127 * 64).any())


@cache
def _webgpu_adapter() -> Any:
    try:
        import onnxruntime_ep_webgpu as plugin
    except ImportError as error:
        raise MissingExtraError("The WebGPU plug-in", "webgpu") from error
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    for adapter in ort.get_ep_devices():
        if adapter.ep_name == plugin.get_ep_name():
            return adapter
    raise DeviceError("the plug-in found no GPU")


def _swap() -> str:
    return pip_hint(
        ["uninstall", "-y", "onnxruntime", "onnxruntime-gpu"], ["install", nvidia.CUDA_PACKAGE]
    )


def _installed(package: str) -> bool:
    return next(iter(metadata.distributions(name=package)), None) is not None
