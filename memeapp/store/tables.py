"""A large table of vectors, kept at a byte an entry, of which only the rows in use are loaded."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

_CHUNK = 4096  # rows


def write_table(source: Path, width: int, path: Path) -> None:
    """`source` holds float32 rows and nothing else."""
    count = source.stat().st_size // (4 * width)
    codes, steps = np.empty((count, width), np.int8), np.empty((count, 1), np.float32)
    with source.open("rb") as file:
        for start in range(0, count, _CHUNK):
            rows = np.frombuffer(file.read(4 * width * _CHUNK), "<f4").reshape(-1, width)
            step = np.maximum(abs(rows).max(1, keepdims=True), 1e-12) / 127
            codes[start:][:_CHUNK], steps[start:][:_CHUNK] = np.rint(rows / step), step
    path.write_bytes(save({"codes": codes, "steps": steps}))


def table_rows(path: Path, rows: Sequence[int]) -> NDArray[np.float32]:
    with safe_open(path, "numpy") as file:
        codes, steps = file.get_slice("codes"), file.get_slice("steps")
        return np.vstack([codes[row : row + 1] * steps[row : row + 1] for row in rows])
