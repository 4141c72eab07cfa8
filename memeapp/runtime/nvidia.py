"""Whether the CUDA build of ONNX Runtime can use this machine's card.

It uses the standard library alone, as the launcher asks before anything is installed.
"""

import platform
import shutil
import subprocess

CUDA_PACKAGE = "onnxruntime-gpu[cuda,cudnn]"
# The wheel has kernels for sm_75 to sm_90 and sm_120, and no PTX to compile others from.
_CAPABILITIES = (((7, 5), (9, 0)), ((12, 0), (12, 9)))
_LEAST_DRIVER = 580  # CUDA 13's


def has_driver() -> bool:
    return _nvidia_smi("-L") is not None


def why_no_cuda() -> str | None:
    """The reason that installing the CUDA build would not help, if there is one."""
    if not has_driver():
        return "no NVIDIA driver answers"
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return f"onnxruntime-gpu has no wheel for {platform.machine()}"
    cards = _cards()
    if cards and not any(_has_kernels(capability) for _, capability, _ in cards):
        name, capability, _ = cards[0]
        return f"onnxruntime-gpu has no kernels for the {name} (compute capability {capability})"
    if not cards or _numbers(cards[0][2]) < (_LEAST_DRIVER,):
        return f"the NVIDIA driver is older than version {_LEAST_DRIVER}, which CUDA 13 needs"
    return None


def described() -> str:
    return "; ".join(f"{name}, driver {driver}" for name, _, driver in _cards())


def _cards() -> list[list[str]]:
    """Drivers from before compute_cap was added refuse the question."""
    table = _nvidia_smi("--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader")
    return [line.rsplit(", ", 2) for line in (table or "").splitlines() if line.count(", ") >= 2]


def _has_kernels(capability: str) -> bool:
    return any(low <= _numbers(capability) <= high for low, high in _CAPABILITIES)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.strip().split(".") if part.isdigit())


def _nvidia_smi(*arguments: str) -> str | None:
    if not (tool := shutil.which("nvidia-smi")):
        return None
    try:
        return subprocess.run(
            [tool, *arguments], capture_output=True, errors="replace", timeout=30, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
