"""Runs a graph that is not in a bundle yet, as the product will run it on a processor."""

import onnx

from memeapp.media.pictures import Pixels
from memeapp.runtime.devices import CPU
from memeapp.runtime.precision import for_cpu
from memeapp.store.network import Arrays


class Runnable:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._session = CPU.session(for_cpu(model).SerializeToString())

    def __call__(self, pixels: Pixels) -> Arrays:
        return [output[0] for output in self._session.run(None, {"pixels": pixels[None]})]
