"""What a network's channels hold on real pictures, and the cheaper arithmetic that this allows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from scipy.special import expit, ndtr

from memeapp.media.pictures import Floats, Pixels
from memeapp.runtime.devices import CPU

PEAK, HISTOGRAM = "peak", "histogram"  # an output's name starts with what to measure of it
Measures = Mapping[str, Floats]  # by output: (channels,) peaks, or (channels, bins) counts
_LOW, _STEP, _BINS = -12, 0.1, 240
_ROWS = 200  # of each picture's map, for a histogram
_HEADROOM, _LEAST_PEAK = 1.1, 0.02
_OF_LAYER = 0.1  # the share of a channel's histogram that is its layer's, for pictures unlike ours


def measure(model: onnx.ModelProto, pictures: Iterable[Pixels]) -> Measures:
    """A map for peaks has its channels first, and one for histograms has them last."""
    session, random = CPU.session(model.SerializeToString()), np.random.default_rng(0)
    names = [output.name for output in session.get_outputs()]
    found: dict[str, Floats] = {}
    for pixels in pictures:
        for name, values in zip(names, session.run(None, {"pixels": pixels[None]}), strict=True):
            if name.startswith(PEAK):
                found[name] = np.maximum(found.get(name, 0), abs(values).max((0, 2, 3)))
            else:
                rows = random.choice(values.reshape(-1, values.shape[-1]), _ROWS)
                found[name] = found.get(name, 0) + _histograms(rows)
    return found


def _histograms(rows: Floats) -> Floats:
    channels = rows.shape[1]
    bins = ((rows - _LOW) / _STEP).astype(int).clip(0, _BINS - 1) + _BINS * np.arange(channels)
    counts = np.bincount(bins.ravel(), minlength=_BINS * channels)
    return counts.reshape(channels, _BINS).astype(np.float32)


def units_for(peaks: Floats) -> Floats:
    """What to divide each channel by, so that it fills a byte."""
    return np.asarray(np.maximum(peaks, _LEAST_PEAK * peaks.max()) * _HEADROOM, np.float32)


@dataclass(frozen=True)
class Swish:
    """For each channel, `gain * swish(slope * x + shift) + offset`."""

    slope: Floats
    shift: Floats
    gain: Floats
    offset: Floats


def swish_for_gelu(histograms: Floats) -> Swish:
    """The closest to GELU where each channel's values lie. It costs ONNX Runtime a third as much.

    The usual `swish(1.702 x) / 1.702` gives the recogniser three times the error of int8.
    """
    weights = (1 - _OF_LAYER) * histograms.astype(float) + _OF_LAYER * histograms.mean(0)
    weights /= weights.sum(1, keepdims=True)
    x = _LOW + _STEP * (np.arange(_BINS) + 0.5)
    slopes, shifts = np.mgrid[1.2:2.2:0.02, -0.5:0.5:0.02].reshape(2, -1)
    inner = slopes * x[:, None] + shifts
    gelu, swishes = x * ndtr(x), inner * expit(inner)
    # Gain and offset come from a straight line through each candidate's values against GELU's.
    wanted, means = weights @ gelu, weights @ swishes
    covariances = (weights * gelu) @ swishes - means * wanted[:, None]
    gains = covariances / (weights @ swishes**2 - means**2 + 1e-12)
    best = np.arange(len(weights)), (gains * covariances).argmax(1)
    return Swish(slopes[best[1]], shifts[best[1]], gains[best], wanted - gains[best] * means[best])
