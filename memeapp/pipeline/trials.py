"""Tries a device on real memes beside the CPU: for `memeapp doctor`, and for "auto" to go by."""

import json
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from itertools import chain, cycle, takewhile
from pathlib import Path

from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.devices import CPU, Device, choose_device, webgpu_hardware
from memeapp.runtime.files import replacing
from memeapp.schema.errors import MemeappError
from memeapp.schema.results import Analysis, Choice
from memeapp.stages import Stages
from memeapp.store.store import DEFAULT_BUNDLES, Store, recipe

EXAMPLES = sorted((Path(__file__).parent.parent / "ui/examples").glob("*.jpg"))
LARGEST_GAP = 0.15  # the CPU's own int8 has moved a score by 0.13
_CLEARLY_FASTER = 1.2
_SECONDS = 3  # that a device is timed for
_RECORD = "webgpu.json"


@dataclass(frozen=True)
class Run:
    results: list[Analysis]
    rate: float  # memes a second


@dataclass(frozen=True)
class Trial:
    """A GPU beside the CPU."""

    gpu: Run
    cpu: Run

    @property
    def same_captions(self) -> int:
        pairs = zip(self.gpu.results, self.cpu.results, strict=True)
        return sum(_caption(ours) == _caption(theirs) for ours, theirs in pairs)

    @property
    def gap(self) -> float:
        return max(map(score_gap, self.gpu.results, self.cpu.results))

    @property
    def agrees(self) -> bool:
        return self.same_captions == len(self.cpu.results) and self.gap <= LARGEST_GAP


def run_on(device: Device, store: Store, memes: Sequence[Path] = EXAMPLES) -> Run:
    """The first pass warms up. It is the only one on a device that is too slow to time again."""
    pipeline = Pipeline(Stages(store, device), Options())
    pipeline.load()
    start = time.perf_counter()
    results = list(pipeline.analyze_many(memes))
    if (seconds := time.perf_counter() - start) > 10 * _SECONDS:
        return Run(results, len(memes) / seconds)
    start = time.perf_counter()
    more = takewhile(lambda _: time.perf_counter() - start < _SECONDS, cycle(memes))
    done = sum(1 for _ in pipeline.analyze_many(chain(memes, more)))
    return Run(results, done / (time.perf_counter() - start))


def trial_of(device: Device, store: Store, memes: Sequence[Path] = EXAMPLES) -> Trial:
    return Trial(run_on(device, store, memes), run_on(CPU, store, memes))


def score_gap(ours: Analysis, theirs: Analysis) -> float:
    """The furthest that any score of one result lies from the other's."""
    scores, others = _scores(ours), _scores(theirs)
    gaps = (abs(scores[name] - others[name]) for name in scores.keys() & others.keys())
    return max(gaps, default=1.0)


def device_named(name: str, store: Store, afresh: bool = False) -> Device:
    """With "auto", WebGPU where a trial found it right and faster. The store remembers that."""
    device = choose_device(name)
    if name != "auto" or device.name != "cpu" or not (hardware := webgpu_hardware()):
        return device
    bundles = (str(bundle.manifest.id) for bundle in map(recipe, DEFAULT_BUNDLES) if bundle)
    key = ", ".join([hardware, metadata.version("onnxruntime-ep-webgpu"), *bundles])
    if afresh or not (finding := _recalled(store, key)):
        finding = _tried_once(store, key)
    return Device(*finding, automatic=True)


def _tried_once(store: Store, key: str) -> tuple[str, str]:
    if not all(map(store.find, DEFAULT_BUNDLES)):
        return "cpu", "WebGPU is tried once the bundles are pulled"
    # Written first, so that a driver which takes the process down does so only once.
    if not _remember(store, key, ("cpu", 'WebGPU\'s trial did not end; run "memeapp doctor"')):
        return "cpu", f"WebGPU is not tried, as {store.home} cannot keep the result"
    print("Trying the GPU (once)", file=sys.stderr)
    try:
        device = Device("webgpu")
        trial = trial_of(device, store)
        finding = ("cpu", device.fallback.rstrip(".")) if device.fallback else _finding(trial)
    except MemeappError as error:
        finding = "cpu", str(error).removesuffix(". Use --device cpu.")
    _remember(store, key, finding)
    return finding


def _finding(trial: Trial) -> tuple[str, str]:
    if not trial.agrees:
        return "cpu", "WebGPU's answers differ from the CPU's"
    rates = f"WebGPU did {trial.gpu.rate:.1f} memes a second, and the CPU {trial.cpu.rate:.1f}"
    return "webgpu" if trial.gpu.rate >= _CLEARLY_FASTER * trial.cpu.rate else "cpu", rates


def _recalled(store: Store, key: str) -> tuple[str, str] | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        chosen, reason = json.loads((store.home / _RECORD).read_bytes())[key]
        if chosen in ("cpu", "webgpu"):
            return chosen, reason
    return None


def _remember(store: Store, key: str, finding: tuple[str, str]) -> bool:
    with suppress(OSError):
        with replacing(store.home / _RECORD) as scratch:
            scratch.write_text(json.dumps({key: finding}), encoding="utf-8")
        return True
    return False


def _caption(result: Analysis) -> str | None:
    return result.text.value if result.text else None


def _scores(result: Analysis) -> dict[tuple[str, str], float]:
    scores = {} if result.risk is None else {("risk", ""): result.risk}
    for task, verdict in result.verdicts.items():
        each = verdict.scores if isinstance(verdict, Choice) else {"": verdict.score}
        scores |= {(task, label): score for label, score in each.items()}
    return scores
