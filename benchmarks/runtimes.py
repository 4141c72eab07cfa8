"""`python -m benchmarks.runtimes`: the slowest network on one core, in ONNX Runtime and OpenVINO.

It needs `pip install --no-deps openvino`; the dependency left out is its telemetry.
"""

import sys
from pathlib import Path
from statistics import fmean

import numpy as np
import openvino
from platformdirs import user_cache_path

from benchmarks.interfaces import WARM_UP, each
from memeapp.media.decoding import decode
from memeapp.runtime.devices import CPU
from memeapp.store.store import Store
from trainers.evaluation.markdown import table
from trainers.export.float_models import float_bundle

if __name__ == "__main__":
    cache = Path(sys.argv[1]) if sys.argv[1:] else user_cache_path("memeapp")
    exact, shipped = (
        b.file("vision.cpu.onnx") for b in (float_bundle("vision", cache), Store().get("vision"))
    )
    feed = {"pixels": decode(WARM_UP)[0].resized(224, 224)[None]}
    runners = {
        f"ONNX Runtime, {name}": lambda s=CPU.session(path): s.run(None, feed)[0]  # noqa: B008
        for name, path in (("float32", exact), ("our int8", shipped))
    }
    for precision in ("f32", "bf16"):
        options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
        model = openvino.Core().compile_model(exact, "CPU", options)
        runners[f"OpenVINO, {precision}"] = lambda s=model: s(feed)[0]
    vectors = [run()[0] / np.linalg.norm(run()) for run in runners.values()]
    rows = (
        (name, round(1000 * fmean(each(lambda run: run(), [run] * 10))), float(vector @ vectors[0]))
        for (name, run), vector in zip(runners.items(), vectors, strict=True)
    )
    print(table(("Picture encoder", "ms", "Cosine with float32"), rows))
