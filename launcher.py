"""Opens the memeapp app. On a bare Python it first makes `.venv` and installs memeapp there."""

# This file also runs on Pythons that memeapp does not support, in order to find one that it does.
import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
OLDEST_PYTHON = (3, 11)
# Where every dependency has a wheel: the oldest macOS or glibc, and the newest Python.
PLATFORMS = {
    ("Linux", "x86_64"): {(2, 28): (3, 14)},
    ("Linux", "aarch64"): {(2, 28): (3, 14)},
    ("Darwin", "aarch64"): {(13, 0): (3, 13), (14, 0): (3, 14)},
    ("Darwin", "x86_64"): {(13, 0): (3, 13)},
    ("Windows", "x86_64"): {(0, 0): (3, 14)},
}
_SUPPORTED = "64-bit Windows, macOS 13 or later, and 64-bit Linux with glibc 2.28 or later"
_NO_PYTHON = (
    "None was found or could be fetched. Install Python 3.13 (on Windows, the x64 one) from "
    "https://www.python.org/downloads/, and start the launcher with it."
)


def main() -> int:
    offline = "--offline" in sys.argv
    python = Path(sys.executable)
    if not _has_own_install():
        ensure_fitting_python(offline)
        from memeapp.cli.arguments import add_app_options

        parser = argparse.ArgumentParser(description=__doc__)
        add_app_options(parser)
        options = parser.parse_args()
        python = set_up(options.device, options.offline)
    return hand_over(python, "-m", "memeapp", "app", *sys.argv[1:])


def hand_over(python: Path, *arguments: str) -> int:
    command = [str(python), *arguments]
    sys.stdout.flush()
    if os.name != "nt":
        os.execv(python, command)
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 0


def newest_python() -> "tuple[int, int]":
    """For this machine. Ends with a plain message if no Python would do."""
    system, machine = platform.system(), platform.machine().lower()
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    release, name = "0.0", system
    if system == "Windows" and machine == "aarch64":
        machine = "x86_64"  # Windows on Arm lacks wheels, but runs an x64 Python
    elif system == "Darwin":
        release = platform.mac_ver()[0]
        name = f"macOS {release}"
    elif system == "Linux":
        library, release = platform.libc_ver()
        release = release if library == "glibc" else "0.0"
        name = f"Linux with glibc {release}" if library == "glibc" else "Linux without glibc"
    version = tuple(int(part) for part in f"{release}.0".split(".")[:2])
    newest = [new for old, new in PLATFORMS.get((system, machine), {}).items() if version >= old]
    if not newest:
        sys.exit(
            f"memeapp cannot run on {name} ({machine}): its libraries are not built for it. "
            f"It runs on {_SUPPORTED}."
        )
    return max(newest)


def python_fits() -> bool:
    return (
        OLDEST_PYTHON <= sys.version_info[:2] <= newest_python()
        and sys.implementation.name == "cpython"
        and sys.maxsize > 2**32
        and sysconfig.get_platform() != "win-arm64"
        and not sysconfig.get_config_var("Py_GIL_DISABLED")
    )


def ensure_fitting_python(offline: bool) -> None:
    """If this Python has no wheels, start the same script again on one that has."""
    major, minor = newest_python()
    if python_fits():
        return
    python = _python_in(ENVIRONMENT)
    if not _fits(python):
        needed = (
            f"memeapp needs a standard 64-bit Python from 3.{OLDEST_PYTHON[1]} to {major}.{minor} "
            f"here, and this is {platform.python_version()} for {sysconfig.get_platform()}."
        )
        print(f"{needed} Looking for another.", flush=True)
        try:
            python = _python_from_uv(minor, offline)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(_NO_PYTHON)
        if not _fits(python):
            sys.exit(_NO_PYTHON)
    sys.exit(hand_over(python, *sys.argv))


def _python_from_uv(newest: int, offline: bool) -> Path:
    """uv knows where Pythons are kept, and fetches one into the user's own folders if need be."""
    build = "cpython-3.13-windows-x86_64-none" if os.name == "nt" else "cpython@3.13"
    wanted = build if os.name == "nt" else f"cpython>=3.{OLDEST_PYTHON[1]},<3.{newest + 1}"
    with tempfile.TemporaryDirectory() as scratch:
        uv = [shutil.which("uv") or "uv"]
        if not (shutil.which("uv") or offline):
            subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
            _pip("install", "-q", "--only-binary=:all:", "uv", environment=Path(scratch))
            uv = [str(_python_in(Path(scratch))), "-m", "uv"]
        find = [*uv, "python", "find", "--system", "--no-project", wanted]
        silent = subprocess.DEVNULL
        if subprocess.call(find, stdout=silent, stderr=silent) and not offline:
            subprocess.run(
                [*uv, "python", "install", "--no-bin", "--no-registry", build], check=True
            )
        return Path(os.fsdecode(subprocess.check_output(find, stderr=silent).strip()))


def set_up(device: str, offline: bool) -> Path:
    """Install what this start needs and an earlier one has not, so that a second start is offline."""
    python, stamp = _python_in(ENVIRONMENT), ENVIRONMENT / "installed.txt"
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    done = set(stamp.read_text().split()) if stamp.exists() and python.exists() else set()
    wanted = {project} | ({"webgpu"} if device == "webgpu" else set())
    if "cuda" not in done and not offline and _cuda_would_work(device):
        wanted.add("cuda")
    if wanted <= done:
        return python
    if offline:
        sys.exit(
            "memeapp is not set up yet, and --offline forbids downloading. See docs/offline.md."
        )
    sound = _fits(python, "pip")
    if not (sound or stamp.exists()) and any(ENVIRONMENT.glob("*")):
        sys.exit(f"{ENVIRONMENT} holds no Python that runs memeapp. Delete it, and start again.")
    print(f"Installing memeapp in {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    wanted |= done & {"webgpu"}
    if "cuda" in done and _cuda_would_work("auto"):
        wanted.add("cuda")
    try:
        try:
            if not sound:
                subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        finally:
            if ENVIRONMENT.exists():
                stamp.write_text("")  # ours, and unfinished
        # The two runtimes share their files, so neither may be there when the other comes.
        _pip("uninstall", "-qqy", "onnxruntime", "onnxruntime-gpu")
        # On an older system, an older wheel is better than compiling the newest release.
        target = f"{ROOT}[webgpu]" if "webgpu" in wanted else str(ROOT)
        _pip("install", "--prefer-binary", "-e", target)
        if "cuda" in wanted:
            _swap_in_cuda()
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed, for the reason above. Once that is fixed, start again.")
    stamp.write_text("\n".join(sorted(wanted)))
    return python


def _cuda_would_work(device: str) -> bool:
    from memeapp.runtime.nvidia import why_no_cuda

    if device not in ("auto", "cuda"):
        return False
    reason = why_no_cuda()
    if reason and device == "cuda":
        sys.exit(f"CUDA cannot be used: {reason}. Use --device webgpu or --device cpu.")
    return not reason


def _swap_in_cuda() -> None:
    from memeapp.runtime.nvidia import CUDA_PACKAGE

    _pip("uninstall", "-qy", "onnxruntime")
    try:
        _pip("install", CUDA_PACKAGE)
    except subprocess.CalledProcessError:
        print(
            f"CUDA could not be installed, so the CPU is used. To try again, delete {ENVIRONMENT}."
        )
        _pip("uninstall", "-qqy", "onnxruntime-gpu")
        _pip("install", "onnxruntime")


def _pip(*arguments: str, environment: "Path | None" = None) -> None:
    python = str(_python_in(environment or ENVIRONMENT))
    subprocess.run([python, "-m", "pip", "--disable-pip-version-check", *arguments], check=True)


def _python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _fits(python: Path, module: str = "sys") -> bool:
    probe = f"import launcher, sys, {module}; sys.exit(not launcher.python_fits())"
    return python.exists() and not subprocess.call(
        [str(python), "-c", f"import sys; sys.path.insert(0, sys.argv[1]); {probe}", str(ROOT)],
        stderr=subprocess.DEVNULL,
    )


def _has_own_install() -> bool:
    """The user installed memeapp for this Python, and it is theirs to look after."""
    if sys.version_info < OLDEST_PYTHON or (Path(sys.prefix) / "installed.txt").exists():
        return False
    from importlib import metadata

    return any(metadata.distributions(name="memeapp"))


if __name__ == "__main__":
    sys.exit(main())
