import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

from memeapp import Analyzer, MemeappError
from memeapp.batch.columns import flat
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime import devices
from memeapp.stages import Stages
from memeapp.store.network import Network
from memeapp.store.store import Store
from tests.samples import EXAMPLES

without_cuda = pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is here"
)
choose = devices.choose_device.__wrapped__


class HalfOnCpu(devices.Device):
    """Runs the GPU's graphs and batching on the processor."""

    build = "gpu"


@without_cuda
def test_asking_for_cuda_without_it_says_what_to_install():
    with pytest.raises(MemeappError, match="onnxruntime-gpu"):
        Analyzer(device="cuda")


@without_cuda
def test_auto_says_when_it_fell_back(monkeypatch, caplog):
    monkeypatch.setattr(devices.shutil, "which", lambda _: "nvidia-smi")
    device = choose("auto")
    assert device.name == "cpu"
    assert "fell back" in str(device)
    assert "Falling back" in caplog.text


def test_both_runtimes_together_are_refused(monkeypatch):
    monkeypatch.setattr(devices, "_installed", lambda _: True)
    with pytest.raises(MemeappError, match="pip uninstall"):
        choose("cpu")


def test_the_half_precision_graphs_agree_with_int8(analyzer):
    half = Pipeline(Stages(Store(), HalfOnCpu("cpu")), Options())
    ours, theirs = (flat(one.analyze(EXAMPLES / "rocket.jpg")) for one in (half, analyzer))
    assert ours["text"] == theirs["text"]
    gaps = [abs(value - theirs[name]) for name, value in ours.items() if isinstance(value, float)]
    assert 0 < max(gaps) < 0.06


def test_batching_gives_each_thread_its_own_answer():
    network = Network(Store().get("ocr"), "detector", HalfOnCpu("cpu"))
    rng = np.random.default_rng(0)
    pictures = [
        rng.integers(0, 256, (64, 32 * (1 + index % 3), 3), np.uint8) for index in range(24)
    ]
    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(network, pictures))
    for picture, (found,) in zip(pictures, together, strict=True):
        assert found == pytest.approx(network(picture)[0], abs=1e-3)


@without_cuda
def test_cuda_is_not_advised_for_a_card_without_kernels(monkeypatch):
    monkeypatch.setattr(devices.nvidia, "_nvidia_smi", lambda *_: "GTX 1080, 6.1, 580.1")
    monkeypatch.setattr(devices.nvidia.platform, "machine", lambda: "x86_64")
    with pytest.raises(MemeappError, match=r"no kernels for the GTX 1080 \(.*\)\.$"):
        choose("cuda")


def test_telemetry_is_switched_off_by_the_call_that_windows_heeds(monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    runpy.run_path(devices.__file__)
    assert calls == ["off"]
