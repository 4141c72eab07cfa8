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
from typing import Any

MEMEAPP = [sys.executable, "-m", "memeapp"]


@dataclass(frozen=True)
class Run:
    rows: list[dict[str, Any]]
    arrivals: list[float]  # of each row, in seconds from the start
    megabytes: float  # at its peak

    @property
    def pace(self) -> float:
        """Seconds a meme, once the first has warmed it up."""
        return (self.arrivals[-1] - self.arrivals[0]) / (len(self.arrivals) - 1)


def run(command: Sequence[object], paths: Sequence[Path]) -> Run:
    """The paths go to its standard input."""
    with tempfile.TemporaryFile("w+") as listing:
        listing.writelines(f"{path}\n" for path in paths)
        listing.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=listing, stdout=subprocess.PIPE)
    rows, arrivals, peak = [], [], 0
    for line in process.stdout or ():
        arrivals.append(time.perf_counter() - start)
        rows.append({key: v for key, v in json.loads(line).items() if key in ("text", "seconds")})
        # A child's ru_maxrss starts from its parent's, so Linux's own record is read instead.
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
    if process.wait():
        raise RuntimeError(f"{command} failed")
    return Run(rows, arrivals, peak / 1024)
