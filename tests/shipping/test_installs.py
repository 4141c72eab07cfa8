import os
import shutil
import socket
import subprocess
import sys

import pytest

from memeapp import __version__
from memeapp.store.store import Store
from tests.hub import running_hub
from tests.samples import EXAMPLES, MEMEAPP, ROOT
from tests.ui.serving import main_job, serving

_UV = [sys.executable, "-m", "uv"]


def can_isolate():
    return bool(shutil.which("ip")) and not subprocess.call(
        ["unshare", "--net", "--map-root-user", "true"]
    )


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """A Space's folder as the Hub received it, and a clean environment with its requirements."""
    scratch = tmp_path_factory.mktemp("space")
    with running_hub(scratch / "hf") as hub:
        command = [
            sys.executable,
            ROOT / "packaging/space.py",
            scratch / "built",
            "--upload",
            "lab/memes",
        ]
        subprocess.run(command, env=hub.environment, check=True)
    for name, content in hub.files.items():
        (scratch / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "space" / name).write_bytes(content)
    python = scratch / "env/bin/python"
    subprocess.run([*_UV, "venv", "-q", "-p", sys.executable, scratch / "env"], check=True)
    subprocess.run(
        [*_UV, "pip", "install", "-q", "-p", python, "-r", scratch / "space/requirements.txt"],
        check=True,
    )
    return scratch / "space", python


def test_the_space_runs_in_a_clean_environment(space, page):
    folder, python = space
    assert (folder / "README.md").read_text().startswith("---\ntitle: memeapp")
    shipped = "from memeapp.store.store import SHIPPED; print(SHIPPED)"
    found = subprocess.check_output([python, "-E", "-c", shipped], cwd=folder, text=True)
    assert found == f"{folder / 'bundles'}\n"
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = {
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(free.getsockname()[1]),
        }
    with serving(command=[python, "-E", "app.py"], cwd=folder, env=os.environ | place) as (url, _):
        main_job(page, url)


def test_the_wheel_gives_a_command_that_works_outside_the_checkout(space, tmp_path):
    python = space[1]
    # By way of the source archive, which holds what a clone does.
    subprocess.run([*_UV, "build", "-q", "-o", tmp_path, ROOT], check=True)
    subprocess.run(
        [*_UV, "pip", "install", "-q", "-p", python, *tmp_path.glob("*.whl")], check=True
    )

    def run(*arguments, home=None):
        environment = os.environ | {"PYTHONPATH": "", "MEMEAPP_HOME": str(home or Store().home)}
        return subprocess.check_output(
            [python.parent / "memeapp", *arguments],
            cwd=tmp_path,
            env=environment,
            text=True,
            stderr=subprocess.PIPE,
        )

    assert run("--version") == f"memeapp {__version__}\n"
    assert "YOU WOKE ME UP" in run("analyze", EXAMPLES / "cat.jpg")
    assert list(python.parent.parent.glob("lib/*/site-packages/memeapp/py.typed"))
    # An empty store can be filled only from the bundles inside the wheel.
    assert "heads" in run("bundles", "pull", "heads", home=tmp_path / "new")

    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run("analyze", "--only", "text", "--ocr", "tesseract", EXAMPLES / "cat.jpg")
    hint = refusal.value.stderr.rpartition("again: ")[2]
    assert hint.startswith(f"{python} -m pip install")
    subprocess.run(hint, shell=True, cwd=tmp_path, check=True)
    subprocess.run([python, "-c", "import pytesseract"], check=True)


@pytest.mark.skipif(not can_isolate(), reason="needs network namespaces")
def test_a_machine_that_was_never_online_imports_and_serves(own_home, tmp_path):
    subprocess.run([*MEMEAPP, "bundles", "export", tmp_path / "bundles.zip"], check=True)
    script = 'ip link set lo up && "$0" -m memeapp bundles import "$1" && "$0" -m pytest -q "$2"'
    test = "tests/ui/test_app.py::test_the_main_job"
    command = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        script,
        sys.executable,
        tmp_path / "bundles.zip",
        test,
    ]
    environment = os.environ | {
        "MEMEAPP_HOME": str(tmp_path / "new"),
        "HF_HOME": str(tmp_path / "hf"),
    }
    assert subprocess.call(command, env=environment, cwd=ROOT) == 0
