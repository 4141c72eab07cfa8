"""One ONNX network of a bundle, safe to call from many threads."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache, partial
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from memeapp.runtime.batching import Arrays as Arrays
from memeapp.runtime.batching import Batcher, Shapes, shapes_of
from memeapp.runtime.devices import CPU, Device, cause_of
from memeapp.runtime.padding import INSIDE, Padding, mask_padding
from memeapp.runtime.shortlist import Shortlist
from memeapp.runtime.workers import shared
from memeapp.schema.errors import DeviceError
from memeapp.store.checks import check
from memeapp.store.manifest import Bundle
from memeapp.store.store import recipe

_LARGEST_BATCH = 16


class Network:
    """Takes and gives one example's arrays, without a batch axis.

    On a CPU each example runs alone, so its answer cannot depend on its neighbours. On a GPU,
    examples run in batches. If the GPU fails, the CPU takes over that work and all that follows.

    padding: on a GPU, the answer goes on past the picture, and the caller cuts it off.
    shortlist: a GPU leaves out the first output, and gives the shortlist's after the others.
    """

    def __init__(
        self,
        bundle: Bundle,
        name: str,
        device: Device = CPU,
        padding: Padding | None = None,
        shortlist: Shortlist | None = None,
    ) -> None:
        self._bundle, self._name = bundle, name
        self._padding, self._shortlist = padding, shortlist
        builds = bundle.manifest.networks[name]
        # The faces' networks need float32, and their many shapes would keep cuDNN planning.
        self._device = device if device.build in builds or device.name == "webgpu" else CPU
        self._gpu_build = "gpu" if "gpu" in builds else "cpu"
        self._gpu = self._checked_on_gpu() if self._device.build == "gpu" else None
        self._cpu: ort.InferenceSession | None = None
        self._batchers: dict[Shapes, Batcher] = {}
        self._lock = threading.Lock()
        self._inputs = [value.name for value in (self._gpu or self._on_cpu()).get_inputs()]

    @property
    def batched(self) -> bool:
        return self._gpu is not None and not self._device.fallback

    @property
    def metadata(self) -> dict[str, str]:
        return dict((self._gpu or self._on_cpu()).get_modelmeta().custom_metadata_map)

    def __call__(self, *example: NDArray[Any]) -> Arrays:
        return self.each([example])[0]

    def each(self, examples: Sequence[Arrays]) -> list[Arrays]:
        if self.batched:
            try:
                return self._in_batches(examples)
            except DeviceError as error:
                self._device.fall_back(str(error))
        return shared(self._alone, examples)

    def _alone(self, example: Arrays) -> Arrays:
        feed = {name: array[None] for name, array in zip(self._inputs, example, strict=True)}
        return [output[0] for output in self._on_cpu().run(None, feed)]

    def _in_batches(self, examples: Sequence[Arrays]) -> list[Arrays]:
        if self._padding:
            examples = [self._padding.padded(*example) for example in examples]
        places = defaultdict(list)
        for place, example in enumerate(examples):
            places[self._batcher(example)].append(place)
        answers: dict[int, Future[Arrays]] = {}
        for batcher, alike in places.items():
            answers.update(zip(alike, batcher.submit([examples[n] for n in alike]), strict=True))
        return [answers[place].result() for place in range(len(examples))]

    def _batcher(self, example: Arrays) -> Batcher:
        """cuDNN plans anew when a session's input changes in shape or number, so each has its own."""
        fixed = self._padding if self._device.name == "cuda" else None
        key = shapes_of(example) if fixed else ()
        with self._lock:
            if key not in self._batchers:
                if fixed:
                    size = max(1, fixed.batch_pixels // math.prod(key[0][:2]))
                    run = partial(self._together, cache(self._on_gpu), size)
                else:
                    size, run = _LARGEST_BATCH, partial(self._together, lambda: self._gpu, 0)
                self._batchers[key] = Batcher(run, size)
            return self._batchers[key]

    def _together(
        self, load: Callable[[], ort.InferenceSession], least: int, examples: Sequence[Arrays]
    ) -> list[Arrays]:
        filled = [*examples, *[examples[0]] * (least - len(examples))]
        inputs = [*self._inputs, INSIDE] if self._padding else self._inputs
        feed = dict(zip(inputs, map(np.stack, zip(*filled, strict=True)), strict=True))
        try:
            session = load()
            wanted = [o.name for o in session.get_outputs()[1:]] if self._shortlist else None
            with self._device.turn:
                outputs = [output[: len(examples)] for output in session.run(wanted, feed)]
            if not np.isfinite(outputs[0]).all():
                raise DeviceError("its answer is not a number")
        except Exception as error:  # ONNX Runtime's own errors share no narrower base
            raise DeviceError(self._failure(error)) from error
        return list(zip(*outputs, strict=True))

    def _on_cpu(self) -> ort.InferenceSession:
        if self._cpu is None:
            with self._lock:
                self._cpu = self._cpu or CPU.session(self._bundle.file(f"{self._name}.cpu.onnx"))
        return self._cpu

    def _on_gpu(self) -> ort.InferenceSession:
        file = self._bundle.file(f"{self._name}.{self._gpu_build}.onnx")
        if not (self._padding or self._shortlist):
            return self._device.session(file)
        import onnx

        model = onnx.load_model_from_string(file.read_bytes())
        if self._padding:
            mask_padding(model)
        if self._shortlist:
            self._shortlist.add_to(model)
        return self._device.session(model.SerializeToString())

    def _checked_on_gpu(self) -> ort.InferenceSession | None:
        """A GPU that was asked for by name must pass. One that "auto" chose may fall back."""
        shipped = recipe(*self._bundle.manifest.id)
        try:
            session = self._on_gpu()
            if shipped and shipped.manifest.fingerprint == self._bundle.manifest.assembled_from:
                with self._device.turn:
                    check(session, shipped, self._name)
        except Exception as error:  # ONNX Runtime's own errors share no narrower base
            if not self._device.automatic:
                raise DeviceError(f"{self._failure(error)} Use --device cpu.") from error
            self._device.fall_back(self._failure(error))
            return None
        return session

    def _failure(self, error: Exception) -> str:
        return f'{self._device.name} failed on "{self._bundle.manifest.name}": {cause_of(error)}.'
