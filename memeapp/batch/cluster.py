"""Runs the same batch on Ray Data. Results stream back to be written in one place, once each."""

import json
import logging
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import astuple
from typing import Any

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.batch.inputs import Item
from memeapp.batch.runner import Batch
from memeapp.reposts.blocklist import Blocklist
from memeapp.runtime.devices import choose_device
from memeapp.schema.errors import BundleError, MemeappError, MissingExtraError
from memeapp.schema.results import Analysis


class Worker:
    """One Ray actor, which loads the models once."""

    def __init__(self, arguments: Mapping[str, Any], bundles: Mapping[str, str]) -> None:
        pipeline = pipeline_of(Analyzer(**arguments))
        if pipeline.bundles() != bundles:
            raise BundleError(
                f"This node has bundles {pipeline.bundles()}, and the driver has {bundles}."
            )
        self._batch = Batch(pipeline)
        self._threads = 1 if pipeline.device.name == "cpu" else pipeline.workers

    def __call__(self, block: Mapping[str, Any]) -> dict[str, list[str]]:
        items = [Item(*json.loads(item)) for item in block["item"]]
        results = self._batch.run(items, self._threads)
        return {"result": list(map(_sent, results))}


def run_on_ray(
    address: str, items: Sequence[Item], arguments: Mapping[str, Any], bundles: Mapping[str, str]
) -> Iterator[Analysis]:
    """`address` is a cluster's, "auto" for one that runs here, or "local" to start one."""
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")  # or a wrong address takes ten minutes
    try:
        import ray
    except ImportError as error:
        raise MissingExtraError("Ray", "ray") from error
    if not items:
        return
    try:
        with redirect_stdout(sys.stderr):
            ray.init(
                address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False
            )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise MemeappError(f"No Ray cluster answers at {address}: {error}") from error
    try:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resources = ray.cluster_resources()
        gpus = _usable_gpus(ray, arguments["device"])
        if arguments["device"] == "auto" and not gpus:
            arguments = {**arguments, "device": "cpu"}
        workers = min(gpus or int(resources["CPU"]), len(items))
        # A lost worker's block is done again, so blocks are kept to a few seconds' work.
        size = min(256 if gpus else 16, math.ceil(len(items) / workers))
        rows = [json.dumps(astuple(item)) for item in items]
        results = ray.data.from_items(
            rows, override_num_blocks=math.ceil(len(rows) / size)
        ).map_batches(
            Worker,
            fn_constructor_args=(arguments, bundles),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=1,
            num_gpus=1 if gpus else 0,
        )
        blocklist = Blocklist()  # this machine's, which other nodes do not have
        for row in results.iter_rows():
            yield _received(row["result"], blocklist)
    except ray.exceptions.RayError as error:
        raise MemeappError(f"The Ray job failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        ray.shutdown()


def _sent(result: Analysis) -> str:
    """With the fingerprint of each scene, as a stored result has only the main one's."""
    scenes = (scene.features for scene in result.features.scenes) if result.features else ()
    fingerprints = [each.fingerprint for each in (result.features, *scenes) if each]
    return json.dumps([result.to_dict(), fingerprints])


def _received(sent: str, blocklist: Blocklist) -> Analysis:
    stored, fingerprints = json.loads(sent)
    result = Analysis.from_dict(stored)
    return result if result.blocklist else blocklist.checked(result, *fingerprints)


def _usable_gpus(ray: Any, device: str) -> int:
    """Ray counts GPUs that ONNX Runtime cannot use, such as Apple's, so a node with one is asked."""
    gpus = int(ray.cluster_resources().get("GPU", 0)) if device != "cpu" else 0
    if gpus and device == "auto":
        chosen = ray.get(ray.remote(num_gpus=1, num_cpus=0)(_automatic_device).remote())
        return 0 if chosen == "cpu" else gpus
    return gpus


def _automatic_device() -> str:
    return choose_device("auto").name
