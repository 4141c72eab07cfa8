"""The real WebGPU plug-in, on Mesa's software driver. That is slow, so each test does little."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from memeapp import Analysis
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.pipeline.trials import score_gap
from memeapp.stages import Stages
from memeapp.store.store import Store, shipped_bundles
from tests.runtime.test_devices import HalfOnCpu
from tests.samples import EXAMPLES, MEMEAPP

DRIVER = os.environ.get("MEMEAPP_TEST_VULKAN", "")
pytestmark = pytest.mark.skipif(not DRIVER, reason="needs a Vulkan driver: see CONTRIBUTING.md")
# A network that loads on a GPU has passed its stored example, whose answer is float32's.
LOADING = """
import sys
from memeapp.runtime.devices import choose_device
from memeapp.store.network import Network
from memeapp.store.store import Store

for wanted in sys.argv[1:]:
    name, version, network = wanted.split("/")
    print(Network(Store().get(name, version), network, choose_device("webgpu")).batched)
"""


def printed(*command):
    """The plug-in reads its switch once, so it needs a process of its own."""
    software = {"VK_ICD_FILENAMES": DRIVER, "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    done = subprocess.run(command, env=os.environ | software, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Falling back" not in done.stderr
    return done.stdout


def test_a_meme_gets_the_cpu_s_caption_and_float_s_scores_and_every_other_bundle_loads(analyzer):
    meme = EXAMPLES / "rocket.jpg"
    line = printed(*MEMEAPP, "analyze", meme, "--device", "webgpu", "--format", "jsonl")
    result = Analysis.from_dict(json.loads(line))
    assert result.text.value == analyzer.analyze(meme).text.value
    unquantised = Pipeline(Stages(Store(), HalfOnCpu("cpu")), Options()).analyze(meme)
    assert 0 < score_gap(result, unquantised) < 0.02
    others = [
        f"{bundle.manifest.id}/{network}"
        for name, bundle in shipped_bundles().items()
        for network, builds in bundle.manifest.networks.items()
        if "gpu" in builds and name not in result.bundles
    ]
    assert printed(sys.executable, "-c", LOADING, *others).split() == ["True"] * len(others)


def test_the_faces_networks_run_there_and_find_the_cpu_s_face(analyzer):
    networks = [
        f"{bundle.manifest.id}/{network}"
        for bundle in map(Store().get, ("faces", "expression"))
        for network in bundle.manifest.networks
    ]
    assert printed(sys.executable, "-c", LOADING, *networks).split() == ["True"] * 4
    meme = EXAMPLES / "astronaut.jpg"
    options = ("--only", "faces", "--device", "webgpu", "--format", "jsonl")
    (face,) = Analysis.from_dict(json.loads(printed(*MEMEAPP, "analyze", meme, *options))).faces
    (expected,) = analyzer.analyze(meme).faces
    assert np.array(face.keypoints) == pytest.approx(np.array(expected.keypoints), abs=0.2)
    assert face.expression.scores == pytest.approx(expected.expression.scores, abs=0.02)


def test_the_encoder_with_a_padding_mask_runs_too():
    assert printed(sys.executable, "-c", LOADING, "language/1.0.0/language").split() == ["True"]
