"""Whether a bundle's network can run on a device, and gives the right answer there."""

import numpy as np
import onnxruntime as ort
from safetensors.numpy import load_file

from memeapp.runtime.devices import CPU, Device
from memeapp.schema.errors import BundleError
from memeapp.schema.features import BundleId
from memeapp.store.manifest import Bundle

_LEAST_COSINE = 0.98
_NOT_ON_WEBGPU = {BundleId("language", "1.0.0")}  # its attention takes a padding mask


def device_for(bundle: Bundle, network: str, device: Device) -> Device:
    manifest = bundle.manifest
    lacks_operator = device.name == "webgpu" and manifest.id in _NOT_ON_WEBGPU
    return CPU if lacks_operator or device.build not in manifest.networks[network] else device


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
