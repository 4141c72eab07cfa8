"""One ONNX network of a bundle, safe to call from many threads."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.runtime.devices import CPU, Device
from memeapp.store.manifest import Bundle

Arrays = Sequence[NDArray[Any]]
_LARGEST_BATCH = 64


class Network:
    """Takes and gives one example's arrays, without a batch axis.

    On a CPU each example runs alone, so its answer cannot depend on its neighbours. On a GPU,
    examples of one shape that arrive while it is busy run together as its next batch.
    """

    def __init__(self, bundle: Bundle, name: str, device: Device = CPU) -> None:
        if device.build not in bundle.manifest.networks[name]:
            device = CPU
        self._session = device.session(bundle.file(f"{name}.{device.build}.onnx"))
        self._inputs = [value.name for value in self._session.get_inputs()]
        self.batched = device.build == "gpu"
        self._waiting: list[tuple[Arrays, Future[Arrays]]] = []
        self._queue_lock, self._device_lock = threading.Lock(), threading.Lock()

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, *example: NDArray[Any]) -> Arrays:
        return self.each([example])[0]

    def each(self, examples: Sequence[Arrays]) -> list[Arrays]:
        if not self.batched:
            return [self._run([example])[0] for example in examples]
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
                    for answer, outputs in zip(answers, self._run(examples), strict=True):
                        answer.set_result(outputs)
                except Exception as error:  # each waiting thread raises it for its own meme
                    for answer in answers:
                        answer.set_exception(error)

    def _run(self, examples: Sequence[Arrays]) -> list[Arrays]:
        feed = dict(zip(self._inputs, map(np.stack, zip(*examples, strict=True)), strict=True))
        return list(zip(*self._session.run(None, feed), strict=True))
