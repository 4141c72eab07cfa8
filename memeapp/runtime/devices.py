"""Chooses where networks run, and checks that they really run there."""

import base64
import logging
import shutil
import sys
import threading
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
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
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC"}  # the default times every algorithm
_WEBGPU_OPTIONS = {"powerPreference": "high-performance", "enableMatmulFp32Accumulation": "1"}
_WEBGPU_TURN = threading.Lock()
# y = MatMulInteger(uint8[8,64] a, int8[64,8] b), ready-made: importing onnx would slow every start.
_INT8_PROBE = base64.b64decode(
    "CAo6YgoaCgFhCgFiEgF5Ig1NYXRNdWxJbnRlZ2VyOgASBXByb2JlWhMKAWESDgoMCAISCAoCCAgKAghAWhMKAWIS"
    "DgoMCAMSCAoCCEAKAggIYhMKAXkSDgoMCAYSCAoCCAgKAggIQgQKABAU"
)

log = logging.getLogger("memeapp")
ort.disable_telemetry_events()  # on Windows, ORT_DISABLE_TELEMETRY does nothing


@dataclass(eq=False)
class Device:
    """An analyzer's networks share one, so that they leave a failing GPU together."""

    name: str
    reason: str = "it was asked for"
    automatic: bool = False
    fallback: str | None = None  # why it is the CPU although there seems to be a GPU

    @property
    def build(self) -> str:
        return "cpu" if self.name == "cpu" else "gpu"

    @property
    def turn(self) -> AbstractContextManager[object]:
        """Held around a session's run: WebGPU's plug-in crashes if two threads are in it."""
        return _WEBGPU_TURN if self.name == "webgpu" else nullcontext()

    def __str__(self) -> str:
        return f"{self.name} (fell back: {self.fallback})" if self.fallback else self.name

    def fall_back(self, cause: str) -> None:
        if self.name != "cpu":
            self.name, self.fallback = "cpu", cause
            log.warning("Falling back to the CPU. %s", cause)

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
        name = self.name
        providers: list[Any] | None = [_PROVIDERS["cpu"]]
        if name == "cuda":
            providers = [(_PROVIDERS["cuda"], _CUDA_OPTIONS)]
        elif name == "webgpu":
            options.add_provider_for_devices([_webgpu_adapter()], _WEBGPU_OPTIONS)
            model, providers = _for_webgpu(model), None
        with self.turn:
            session = ort.InferenceSession(model, options, providers, enable_fallback=False)
        if _PROVIDERS[name] not in session.get_providers():
            raise DeviceError(f"ONNX Runtime could not start {name}")
        return session


CPU = Device("cpu")


@cache
def choose_device(name: str) -> Device:
    """Here "auto" knows of CUDA alone. WebGPU needs a trial: see `memeapp.pipeline.trials`."""
    if name not in DEVICES:
        raise UsageError(f'Unknown device "{name}". Choose from: {", ".join(DEVICES)}.')
    if _installed("onnxruntime") and _installed("onnxruntime-gpu"):
        raise DeviceError(
            f"onnxruntime and onnxruntime-gpu are both installed, and break each other. {_swap()}"
        )
    if name != "auto":
        return CPU if name == "cpu" else _tried(Device(name))
    if not (_installed("onnxruntime-gpu") or shutil.which("nvidia-smi")):
        return Device("cpu", "there is no NVIDIA GPU", automatic=True)
    device = Device("cuda", "there is an NVIDIA GPU", automatic=True)
    try:
        _tried(device)
    except DeviceError as error:
        device.fall_back(str(error))
    return device


def webgpu_hardware() -> str | None:
    """What the WebGPU plug-in would run on, if it is installed and that is a real GPU."""
    try:
        hardware = _webgpu_adapter().device
    except (MissingExtraError, DeviceError):
        return None
    if hardware.type != ort.OrtHardwareDeviceType.GPU:
        return None
    return f"{hardware.vendor} {hardware.vendor_id:04x}:{hardware.device_id:04x}".strip()


def cause_of(error: Exception) -> str:
    """The telling end of ONNX Runtime's long message."""
    return (str(error).strip() or repr(error)).splitlines()[0][-300:].rstrip(".")


def _tried(device: Device) -> Device:
    """A provider can load and still lack its driver. Each real graph is checked as it loads."""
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
        session = device.session(probe)
        with device.turn:
            session.run(None, {"x": np.ones((1, 1, 2, 2), np.float32)})
    except MissingExtraError:
        raise
    except Exception as error:  # ONNX Runtime's own errors share no narrower base
        message = f"{device.name} does not work here: {cause_of(error)}. {advice}"
        raise DeviceError(message) from error
    return device


@cache
def _int8_overflows() -> bool:
    """x86 without VNNI saturates sums of byte products. The exact way is slower, so ask first."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    largest = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 8), 127, np.int8)}
    (sums,) = ort.InferenceSession(_INT8_PROBE, options, [_PROVIDERS["cpu"]]).run(None, largest)
    return bool((sums != 255 * 127 * 64).any())


def _for_webgpu(model: Path | bytes) -> bytes:
    import onnx

    from memeapp.runtime.attention import unfused

    content = model.read_bytes() if isinstance(model, Path) else model
    return bytes(unfused(onnx.load_model_from_string(content)).SerializeToString())


def _webgpu_adapter() -> Any:
    if (adapter := _webgpu_plugin()) is None:
        raise DeviceError("the plug-in found no GPU")
    return adapter


@cache
def _webgpu_plugin() -> Any:
    """Its adapter, or None. It can be registered only once."""
    try:
        import onnxruntime_ep_webgpu as plugin
    except ImportError as error:
        raise MissingExtraError("The WebGPU plug-in", "webgpu") from error
    try:
        ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    except Exception as error:  # ONNX Runtime's own errors share no narrower base
        raise DeviceError(f"the plug-in does not load: {cause_of(error)}") from error
    return next((one for one in ort.get_ep_devices() if one.ep_name == plugin.get_ep_name()), None)


def _swap() -> str:
    return pip_hint(
        ["uninstall", "-y", "onnxruntime", "onnxruntime-gpu"], ["install", nvidia.CUDA_PACKAGE]
    )


def _installed(package: str) -> bool:
    return next(iter(metadata.distributions(name=package)), None) is not None
