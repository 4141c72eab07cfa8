"""One ONNX network of a bundle, safe to call from many threads."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from memeapp.runtime.devices import CPU, Device, cause_of
from memeapp.runtime.workers import shared
from memeapp.schema.errors import DeviceError
from memeapp.store.checks import check
from memeapp.store.manifest import Bundle
from memeapp.store.store import recipe

Arrays = Sequence[NDArray[Any]]
_LARGEST_BATCH = 16  # a long line's answer alone is 10 MB


class Network:
    """Takes and gives one example's arrays, without a batch axis.

    On a CPU each example runs alone, so its answer cannot depend on its neighbours. On a GPU,
    examples of one shape that arrive while it is busy run together as its next batch. If the
    GPU fails, the CPU takes over that work and all that follows.
    """

    def __init__(self, bundle: Bundle, name: str, device: Device = CPU) -> None:
        self._bundle, self._name = bundle, name
        self._device = device if device.build in bundle.manifest.networks[name] else CPU
        self._gpu = self._checked_on_gpu() if self._device.build == "gpu" else None
        self._cpu: ort.InferenceSession | None = None
        self._waiting: list[tuple[Arrays, Future[Arrays]]] = []
        self._queue_lock, self._device_lock, self._loading = (threading.Lock() for _ in range(3))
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
        if not self.batched:
            return self._one_by_one(examples)
        jobs: list[tuple[Arrays, Future[Arrays]]] = [(example, Future()) for example in examples]
        with self._queue_lock:
            self._waiting += jobs
        with self._device_lock:
            if not all(answer.done() for _, answer in jobs):
                self._run_waiting()
        return [answer.result() for _, answer in jobs]

    def _run_waiting(self) -> None:
        with self._queue_lock:
            jobs, self._waiting = self._waiting, []
        by_shape = defaultdict(list)
        for job in jobs:
            by_shape[tuple(array.shape for array in job[0])].append(job)
        for alike in by_shape.values():
            for start in range(0, len(alike), _LARGEST_BATCH):
                examples, answers = zip(*alike[start : start + _LARGEST_BATCH], strict=True)
                try:
                    for answer, outputs in zip(answers, self._together(examples), strict=True):
                        answer.set_result(outputs)
                except Exception as error:  # each waiting thread raises it for its own meme
                    for answer in answers:
                        answer.set_exception(error)

    def _together(self, examples: Sequence[Arrays]) -> list[Arrays]:
        if self._gpu and self.batched:
            try:
                with self._device.turn:
                    answers = self._run(self._gpu, examples)
                if not all(np.isfinite(outputs[0]).all() for outputs in answers):
                    raise DeviceError("its answer is not a number")
                return answers
            except Exception as error:  # ONNX Runtime's own errors share no narrower base
                self._device.fall_back(self._failure(error))
        return self._one_by_one(examples)

    def _one_by_one(self, examples: Sequence[Arrays]) -> list[Arrays]:
        return shared(lambda example: self._run(self._on_cpu(), [example])[0], examples)

    def _run(self, session: ort.InferenceSession, examples: Sequence[Arrays]) -> list[Arrays]:
        feed = dict(zip(self._inputs, map(np.stack, zip(*examples, strict=True)), strict=True))
        return list(zip(*session.run(None, feed), strict=True))

    def _on_cpu(self) -> ort.InferenceSession:
        if self._cpu is None:
            with self._loading:
                self._cpu = self._cpu or CPU.session(self._bundle.file(f"{self._name}.cpu.onnx"))
        return self._cpu

    def _checked_on_gpu(self) -> ort.InferenceSession | None:
        """A GPU that was asked for by name must pass. One that "auto" chose may fall back."""
        file, shipped = (
            self._bundle.file(f"{self._name}.gpu.onnx"),
            recipe(*self._bundle.manifest.id),
        )
        try:
            session = self._device.session(file)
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
