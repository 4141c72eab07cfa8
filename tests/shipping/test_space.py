import os
import runpy
import socket
import subprocess
import sys
from importlib import metadata

import pytest

from tests.hub import running_hub
from tests.samples import ROOT
from tests.ui.serving import serving

SCRIPT = ROOT / "packaging/space.py"
# As much of the `spaces` package as matters: ZeroGPU is told of its functions by Blocks.launch.
SPACES = """
import pathlib, gradio
def GPU(function):
    launch = gradio.Blocks.launch
    def reporting(*arguments, **options):
        pathlib.Path("reported").touch()
        return launch(*arguments, **options)
    gradio.Blocks.launch = reporting
"""


def test_a_bare_python_builds_the_space(tmp_path):
    subprocess.run([sys.executable, "-I", "-S", SCRIPT, tmp_path, "--cuda"], check=True)
    major, minor, *_ = metadata.version("gradio").split(".")
    assert f"sdk_version: {major}.{minor}." in (tmp_path / "README.md").read_text()
    runtimes = [n for n in (tmp_path / "requirements.txt").read_text().split() if "onnxrun" in n]
    assert {need.partition(">")[0] for need in runtimes} == {"onnxruntime-gpu[cuda,cudnn]"}


def test_a_bare_python_uploads_through_the_launchers_environment(tmp_path, monkeypatch):
    space = runpy.run_path(str(SCRIPT))
    monkeypatch.setitem(space["main"].__globals__, "find_spec", lambda name: name == "tomllib")
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path), "--upload", "lab/memes"])
    monkeypatch.setattr(space["launcher"], "set_up", lambda *_, **__: "its python")
    monkeypatch.setattr(space["launcher"], "hand_over", lambda *command: command)
    assert space["main"]() == ("its python", *sys.argv)
    assert not any(tmp_path.iterdir())


@pytest.fixture
def hub(tmp_path):
    with running_hub(tmp_path / "hf") as hub:
        hub.free_account = True
        yield hub


def upload(hub, folder, *options, **environment):
    command = [sys.executable, SCRIPT, folder, "--upload", "lab/memes", *options]
    return subprocess.run(
        command, env=hub.environment | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("environment", "advice"), [({}, "--zero-gpu"), ({"HF_TOKEN": "hf_wrong"}, "Set HF_TOKEN")]
)
def test_a_refusal_is_explained(hub, tmp_path, environment, advice):
    done = upload(hub, tmp_path / "space", **environment)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert advice in done.stderr


def test_a_free_account_gets_a_space_that_zero_gpu_would_start(hub, tmp_path):
    folder = tmp_path / "space"
    assert upload(hub, folder, "--zero-gpu").returncode == 0
    assert hub.created["hardware"] == "zero-a10g"
    assert hub.files["app.py"] == (folder / "app.py").read_bytes()
    (folder / "spaces.py").write_text(SPACES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = {
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(free.getsockname()[1]),
        }
    with serving(command=[sys.executable, "app.py"], cwd=folder, env=os.environ | place):
        assert (folder / "reported").exists()
