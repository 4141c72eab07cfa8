"""The output layer that an encoder was tuned through. The heads are blended from these."""

from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from memeapp.media.pictures import Floats
from memeapp.store.manifest import Bundle

_FILE = "probes.safetensors"


def save_probes(folder: Path, matrix: Any) -> None:
    """`matrix` is a tensor with a row for each output: its weights, then its bias."""
    from trainers.training.outputs import COLUMNS

    rows = matrix.detach().cpu().numpy()
    save_file({name: rows[columns].copy() for name, columns in COLUMNS.items()}, folder / _FILE)


def load_probes(bundle: Bundle) -> dict[str, tuple[Floats, Floats]]:
    """By task: (width, outputs) weights, and the biases."""
    return {name: (m[:, :-1].T, m[:, -1]) for name, m in load_file(bundle.file(_FILE)).items()}
