"""GPUs that fail, played by the processor."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from memeapp import MemeappError
from memeapp.pipeline import trials
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime import nvidia
from memeapp.runtime.devices import CPU, Device
from memeapp.stages import Stages
from memeapp.store.store import Store
from tests.samples import CAPTION, card


def out_of_memory(outputs):
    raise RuntimeError("Failed to allocate memory")


class Faulty(Device):
    """`fault` spoils each answer, once it is set."""

    fault = None

    def session(self, model):
        real = CPU.session(model)

        def run(names, feed):
            outputs = real.run(names, feed)
            return self.fault(outputs) if self.fault else outputs

        return SimpleNamespace(run=run, get_inputs=real.get_inputs, get_outputs=real.get_outputs)


def reader_on(device):
    return Pipeline(Stages(Store(), device), Options(only=("text",)))


@pytest.mark.parametrize("fault", [out_of_memory, lambda outputs: [np.nan * o for o in outputs]])
def test_a_gpu_that_fails_later_hands_over_to_the_cpu_and_says_so_once(fault, caplog, reader):
    pipeline = reader_on(device := Faulty("cuda"))
    assert pipeline.analyze(card()).text.value == CAPTION
    device.fault = fault
    assert [r.text.value for r in pipeline.analyze_many([card()] * 4)] == [CAPTION] * 4
    assert pipeline.analyze(card()).text == reader.analyze(card()).text
    assert caplog.text.count('Falling back to the CPU. cuda failed on "ocr"') == 1
    assert str(device).startswith("cpu (fell back")


def test_a_gpu_with_wrong_answers_is_refused_by_name_and_passed_over_by_auto(caplog):
    named, automatic = Faulty("cuda"), Faulty("cuda", automatic=True)
    named.fault = automatic.fault = lambda outputs: [1 - output for output in outputs]
    with pytest.raises(MemeappError, match=r"detector gives wrong answers.* Use --device cpu"):
        reader_on(named).analyze(card())
    assert reader_on(automatic).analyze(card()).text.value == CAPTION
    assert "wrong answers" in caplog.text


@pytest.fixture
def adapter(own_home, monkeypatch, analyzer):
    """A real adapter whose rate and risk a test sets. The CPU does 10 memes a second."""
    result = analyzer.analyze(card())
    gpu = SimpleNamespace(name="Maker 0001:0002", rate=50, risk=result.risk, trials=0)

    def trial_of(device, store):
        gpu.trials += 1
        ours = trials.Run([replace(result, risk=gpu.risk)], float(gpu.rate))
        return trials.Trial(ours, trials.Run([result], 10))

    monkeypatch.setattr(trials, "choose_device", lambda _: CPU)
    monkeypatch.setattr(trials, "webgpu_hardware", lambda: gpu.name)
    monkeypatch.setattr(trials.metadata, "version", lambda _: "1")
    monkeypatch.setattr(trials, "trial_of", trial_of)
    return gpu


@pytest.mark.parametrize(
    ("changes", "chosen", "why"),
    [
        ({}, "webgpu", "50.0 memes a second"),
        ({"rate": 11}, "cpu", "11.0 memes a second"),
        ({"risk": 2}, "cpu", "differ"),
    ],
)
def test_auto_takes_webgpu_if_it_is_right_and_faster_and_tries_it_once(
    adapter, changes, chosen, why
):
    vars(adapter).update(changes)
    for _ in range(2):
        device = trials.device_named("auto", Store())
        assert (device.name, adapter.trials) == (chosen, 1)
        assert why in device.reason


def test_another_adapter_or_a_damaged_record_gets_a_new_trial(adapter, own_home):
    trials.device_named("auto", Store())
    adapter.name, adapter.rate = "Maker 0001:0003", 2
    assert trials.device_named("auto", Store()).name == "cpu"
    (own_home / "webgpu.json").write_text(json.dumps([]))
    assert (trials.device_named("auto", Store()).name, adapter.trials) == ("cpu", 3)


def test_a_trial_that_took_the_process_down_is_not_repeated(adapter):
    adapter.rate = "a crash"
    with pytest.raises(ValueError, match="a crash"):
        trials.device_named("auto", Store())
    assert (trials.device_named("auto", Store()).name, adapter.trials) == ("cpu", 1)


def test_auto_downloads_nothing_for_a_trial(adapter, empty_home):
    assert (trials.device_named("auto", Store()).name, adapter.trials) == ("cpu", 0)


def test_doctor_names_the_device_the_reason_and_the_speed(cli, monkeypatch):
    monkeypatch.setattr(trials, "_SECONDS", 0.3)
    status, printed, _ = cli("doctor", "--device", "cpu")
    lines = dict(map(str.strip, line.split(":", 1)) for line in printed.splitlines())
    assert (status, lines["Device"], lines["Why"]) == (0, "cpu", "it was asked for")
    assert float(lines["Speed"].removesuffix(" memes a second")) > 0


def test_doctor_sets_a_gpu_beside_the_cpu(cli, monkeypatch):
    monkeypatch.setattr(trials, "_SECONDS", 0)
    monkeypatch.setattr("memeapp.cli.doctor.device_named", lambda *_, **__: Faulty("cuda"))
    monkeypatch.setattr(nvidia, "_nvidia_smi", lambda *_: "NVIDIA H100, 9.0, 580.1")
    monkeypatch.setattr(nvidia.platform, "machine", lambda: "x86_64")
    status, printed, _ = cli("doctor")
    assert status == 0
    assert "NVIDIA H100, driver 580.1\n" in printed
    assert "good: 4 of 4 captions equal the CPU's" in printed
    assert printed.endswith("on the CPU\n")
