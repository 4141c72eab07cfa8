"""Each system that the launcher accepts has all wheels, for its oldest Python and its newest."""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from packaging.specifiers import SpecifierSet

from launcher import OLDEST_PYTHON, PLATFORMS
from tests.samples import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
TARGETS = {"Linux": "manylinux_{}_{}", "Darwin": "apple-darwin", "Windows": "pc-windows-msvc"}
MATRIX = [
    (f"{machine}-{TARGETS[system].format(*release)}", "{}.{}".format(*release), f"3.{minor}")
    for (system, machine), releases in PLATFORMS.items()
    for release, newest in releases.items()
    for minor in (OLDEST_PYTHON[1], newest[1])
]


def resolve(target, release, python):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-q", "-", "--only-binary", ":all:"]
    return subprocess.run(
        [*command, "--python-platform", target, "--python-version", python],
        input="\n".join(PROJECT["dependencies"]),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": release},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def resolutions():
    with ThreadPoolExecutor(len(MATRIX)) as pool:  # the time goes on waiting for the index
        return dict(zip(MATRIX, pool.map(lambda case: resolve(*case), MATRIX), strict=True))


@pytest.mark.parametrize("case", MATRIX, ids="-".join)
def test_the_dependencies_resolve_to_wheels(resolutions, case):
    done = resolutions[case]
    assert done.returncode == 0, done.stderr
    assert "pillow-heif" not in done.stdout  # its wheels are GPL


def test_a_platform_without_wheels_does_not_resolve():
    assert "wheel" in resolve("i686-pc-windows-msvc", "0.0", "3.12").stderr


def test_pip_and_the_launcher_accept_the_same_pythons():
    oldest, *_, newest = SpecifierSet(PROJECT["requires-python"]).filter(
        f"3.{minor}" for minor in range(30)
    )
    pythons = sorted(python for *_, python in MATRIX)
    assert (oldest, newest) == (pythons[0], pythons[-1])
