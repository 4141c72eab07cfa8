"""Whether a bundle's network gives the right answer where it runs."""

import numpy as np
import onnxruntime as ort
from safetensors.numpy import load_file

from memeapp.schema.errors import BundleError
from memeapp.store.manifest import Bundle

_LEAST_COSINE = 0.98


def check(session: ort.InferenceSession, shipped: Bundle, network: str) -> None:
    """Assembled bytes differ between machines, so a stored input and output stand in for a hash."""
    if (file := f"{network}.check.safetensors") not in shipped.manifest.files:
        return
    tensors = load_file(shipped.file(file))
    expected = tensors.pop("expected").ravel()
    found = session.run(None, tensors)[0].ravel()
    cosine = found @ expected / np.linalg.norm(found) / np.linalg.norm(expected)
    if not cosine >= _LEAST_COSINE:
        raise BundleError(f"{network} gives wrong answers on this machine (cosine {cosine:.3f}).")
