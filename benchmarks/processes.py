"""Runs a program that prints a JSON line for each meme, and notes its times and memory."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MEMEAPP = [sys.executable, "-m", "memeapp"]


@dataclass(frozen=True)
class Run:
    seconds_each: list[float]  # as a peer reports them
    first: float  # seconds from the start to the first result
    pace: float  # seconds from the start to the last result, over their number
    megabytes: float  # at its peak


def run(command: Sequence[object], paths: Sequence[Path]) -> Run:
    """The paths go to its standard input."""
    with tempfile.TemporaryFile("w+") as listing:
        listing.writelines(f"{path}\n" for path in paths)
        listing.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=listing, stdout=subprocess.PIPE)
    seconds, arrivals, peak = [], [], 0
    for line in process.stdout or ():
        arrivals.append(time.perf_counter() - start)
        seconds.append(sum(json.loads(line).get("seconds", {}).values()))
        # A child's ru_maxrss starts from its parent's, so Linux's own record is read instead.
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
    if process.wait() or len(arrivals) != len(paths):
        raise RuntimeError(f"{command} failed")
    return Run(seconds, arrivals[0], arrivals[-1] / len(arrivals), peak / 1024)
