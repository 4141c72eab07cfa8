"""Opens the memeapp app. On a bare Python it first makes `.venv` and installs memeapp there."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (an older Python must get this far)
        sys.exit(f"memeapp needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    from memeapp.cli.arguments import add_app_options

    parser = argparse.ArgumentParser(description=__doc__)
    add_app_options(parser)
    options = parser.parse_args()
    python = Path(sys.executable) if _is_installed() else set_up(options.device, options.offline)
    command = [str(python), "-m", "memeapp", "app", *sys.argv[1:]]
    if os.name != "nt":
        os.execv(python, command)
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 0


def set_up(device: str, offline: bool) -> Path:
    """Install what this start needs and an earlier one has not, so that a second start is offline."""
    stamp = ENVIRONMENT / "installed.txt"
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    done = set(stamp.read_text().split()) if stamp.exists() and PYTHON.exists() else set()
    wanted = {project} | ({"webgpu"} if device == "webgpu" else set())
    if device in ("auto", "cuda") and _has_nvidia_driver() and not offline:
        wanted.add("cuda")
    if wanted <= done:
        return PYTHON
    if offline:
        sys.exit(
            "memeapp is not set up yet, and --offline forbids downloading. See docs/offline.md."
        )
    print(f"Installing memeapp in {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    wanted |= done & {"cuda", "webgpu"}
    stamp.unlink(missing_ok=True)
    try:
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        # The two runtimes share their files, so neither may be there when the other comes.
        _pip("uninstall", "-qqy", "onnxruntime", "onnxruntime-gpu")
        _pip("install", "-e", f"{ROOT}[webgpu]" if "webgpu" in wanted else str(ROOT))
        if "cuda" in wanted:
            _swap_in_cuda()
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed, for the reason above. Once that is mended, start again.")
    stamp.write_text("\n".join(sorted(wanted)))
    return PYTHON


def _swap_in_cuda() -> None:
    _pip("uninstall", "-qy", "onnxruntime")
    try:
        _pip("install", "onnxruntime-gpu[cuda,cudnn]")
    except subprocess.CalledProcessError:
        print(
            f"CUDA could not be installed, so the CPU is used. To try again, delete {ENVIRONMENT}."
        )
        _pip("uninstall", "-qqy", "onnxruntime-gpu")
        _pip("install", "onnxruntime")


def _pip(*arguments: str) -> None:
    subprocess.run([PYTHON, "-m", "pip", "--disable-pip-version-check", *arguments], check=True)


def _has_nvidia_driver() -> bool:
    tool = shutil.which("nvidia-smi")
    return bool(tool and subprocess.run([tool], capture_output=True, check=False).returncode == 0)


def _is_installed() -> bool:
    return any(metadata.distributions(name="memeapp"))


if __name__ == "__main__":
    sys.exit(main())
