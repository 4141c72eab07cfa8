"""Commands that add something to this very installation, whichever folder they are typed in."""

import os
import shlex
import sys
from functools import cache
from importlib import metadata

# A shared app sets this. A command names this machine's folders, and a hint may stand in a result.
console_only = False


def extra_hint(extra: str) -> str:
    # The packages are named, and not memeapp[extra]: that would put the CPU runtime over CUDA's.
    if (packages := extra_packages(extra)) or is_stand_alone():
        return pip_hint(["install", *packages])
    return f'Install the packages that pyproject.toml lists for the extra "{extra}".'


def pip_hint(*calls: list[str]) -> str:
    if is_stand_alone():
        return (
            "Nothing can be added to the stand-alone build. To use this, install memeapp with "
            "its launcher or with pip."
        )
    then = " and then: " if os.name == "nt" else " && "  # Windows PowerShell has no &&
    commands = then.join(pip_command(*arguments) for arguments in calls)
    hint = f"Run this, then start memeapp again: {commands}"
    if console_only:
        _print_once(f"A visitor needs something that is not installed. {hint}")
        return "The app's owner can add it: its console shows the command."
    return hint


@cache
def _print_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def is_stand_alone() -> bool:
    return bool(getattr(sys, "frozen", False))


def extra_packages(extra: str) -> list[str]:
    """Nothing if memeapp runs from a plain copy of its folder, as on a Space."""
    from packaging.requirements import Requirement

    try:
        needs = metadata.requires("memeapp") or []
    except metadata.PackageNotFoundError:
        return []
    packages = []
    for need in map(Requirement, needs):
        marker, need.marker = need.marker, None
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            packages.append(str(need))
    return packages


def pip_command(*arguments: str) -> str:
    """A bare `pip` would belong to another Python for someone who used the launcher."""
    words = [sys.executable, "-m", "pip", *arguments]
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(f'"{word}"' if set(word) & set(" <>[],&") else word for word in words)


def program_hint(apt: str, brew: str, windows: str) -> str:
    """How to get something that pip cannot install."""
    hints = {"darwin": f'Run "brew install {brew}".', "win32": windows}
    return hints.get(sys.platform, f'On Debian or Ubuntu, run "sudo apt install {apt}".')
