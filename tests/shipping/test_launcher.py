import ast
import os
import subprocess
import sys

import pytest

import launcher
from tests.samples import ROOT

CUDA = "install onnxruntime-gpu[cuda,cudnn]"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The only folder on PATH, for stand-ins of nvidia-smi and uv."""
    monkeypatch.setenv("PATH", str(tmp_path / "tools"))
    monkeypatch.setattr(launcher, "ENVIRONMENT", tmp_path / "env")
    return tmp_path / "tools"


@pytest.fixture
def pip_calls(tools, monkeypatch):
    calls = []
    script(launcher.ENVIRONMENT / "bin/python", "exit 0")
    monkeypatch.setattr(launcher, "_pip", lambda *arguments: calls.append(" ".join(arguments)))
    monkeypatch.setattr(launcher.platform, "machine", lambda: "x86_64")
    return calls


def test_the_launcher_swaps_runtimes_for_a_driver_and_only_once(pip_calls, tools):
    script(tools / "nvidia-smi", "echo 'NVIDIA H100, 9.0, 580.65.06'")
    launcher.set_up("auto", offline=False)
    assert pip_calls[-2:] == ["uninstall -qy onnxruntime", CUDA]
    pip_calls.clear()
    for device in ("auto", "cpu"):
        launcher.set_up(device, offline=True)
    assert pip_calls == []


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("echo 'GTX 1080, 6.1, 580.1'", "no kernels for the GTX 1080"),
        ("echo 'V100, 7.0, 580.1'", "no kernels"),
        ("echo 'B200, 10.0, 580.1'", "no kernels"),
        ("echo 'RTX 3060, 8.6, 535.183.01'", "older than version 580"),
        ('test "$1" = -L', "older than version 580"),
        ("exit 9", "no NVIDIA driver"),
        ("echo 'T4, 7.5, 580.1'", None),
        ("echo 'RTX 5090, 12.0, 591.44'", None),
        ("echo 'GT 1030, 6.1, 580.1'; echo 'RTX 4090, 8.9, 580.1'", None),
    ],
)
def test_cuda_is_installed_only_for_a_card_that_can_use_it(pip_calls, tools, answer, reason):
    script(tools / "nvidia-smi", answer)
    launcher.set_up("auto", offline=False)
    assert (CUDA in pip_calls) == (reason is None)
    if reason:
        with pytest.raises(SystemExit, match=reason):
            launcher.set_up("cuda", offline=False)


def test_the_launcher_installs_nothing_when_offline(pip_calls):
    with pytest.raises(SystemExit, match="--offline"):
        launcher.set_up("cpu", offline=True)
    assert pip_calls == []


def test_an_environment_that_the_launcher_did_not_make_is_not_cleared(pip_calls):
    script(launcher.ENVIRONMENT / "bin/python", "exit 1")
    with pytest.raises(SystemExit, match="Delete it"):
        launcher.set_up("cpu", offline=False)
    assert (launcher.ENVIRONMENT / "bin/python").exists()


@pytest.mark.parametrize(
    ("system", "machine", "release", "expected"),
    [
        ("Darwin", "arm64", "13.6.1", (3, 13)),
        ("Darwin", "arm64", "26.0", (3, 14)),
        ("Darwin", "x86_64", "15.1", (3, 13)),
        ("Windows", "ARM64", "", (3, 14)),
        ("Darwin", "x86_64", "12.7", "macOS 12.7"),
        ("Linux", "x86_64", "2.17", "glibc 2.17"),
        ("Linux", "x86_64", "", "without glibc"),
        ("Linux", "armv7l", "2.36", "armv7l"),
        ("FreeBSD", "amd64", "", "FreeBSD"),
    ],
)
def test_a_machine_gets_a_python_or_a_plain_refusal(
    monkeypatch, system, machine, release, expected
):
    monkeypatch.setattr(launcher.platform, "system", lambda: system)
    monkeypatch.setattr(launcher.platform, "machine", lambda: machine)
    monkeypatch.setattr(launcher.platform, "mac_ver", lambda: (release, "", ""))
    monkeypatch.setattr(launcher.platform, "libc_ver", lambda: (release and "glibc", release))
    if isinstance(expected, str):
        with pytest.raises(SystemExit, match=f"cannot run on .*{expected}.*It runs on"):
            launcher.newest_python()
    else:
        assert launcher.newest_python() == expected


def start_on_python_3_15(tools, offline=False):
    """A script that says which Python it got to run on. uv knows of one only after fetching it."""
    fetched = tools.parent / "fetched"
    script(
        tools / "uv",
        f'case "$2" in install) : > {fetched};; '
        f"find) test -e {fetched} && echo {sys.executable};; esac",
    )
    (start := tools.parent / "start.py").write_text(
        "import pathlib, sys, launcher\n"
        f"launcher.ENVIRONMENT = pathlib.Path({str(launcher.ENVIRONMENT)!r})\n"
        "if sys.flags.no_user_site: sys.version_info = (3, 15, 0)\n"
        f"launcher.ensure_fitting_python({offline})\n"
        "print('running on', sys.version_info[1], *sys.argv[1:])"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONNOUSERSITE": ""}
    command = [sys.executable, "-s", start, "--port", "1"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr, fetched.exists()


def test_a_python_without_wheels_hands_over_to_one_that_uv_fetches(tools):
    said, fetched = start_on_python_3_15(tools)
    assert fetched
    assert said.endswith(f"running on {sys.version_info[1]} --port 1\n")


def test_no_python_is_fetched_when_offline(tools):
    said, fetched = start_on_python_3_15(tools, offline=True)
    assert not fetched
    assert "Install Python 3.13" in said


def test_a_second_start_uses_the_environment_without_uv(tools):
    script(launcher.ENVIRONMENT / "bin/python", f'exec {sys.executable} "$@"')
    said, fetched = start_on_python_3_15(tools)
    assert (said, fetched) == (f"running on {sys.version_info[1]} --port 1\n", False)


@pytest.mark.parametrize("file", ["launcher.py", "packaging/space.py"])
def test_an_old_python_can_read_the_script(file):
    assert ast.parse((ROOT / file).read_bytes(), feature_version=(3, 8)).body
