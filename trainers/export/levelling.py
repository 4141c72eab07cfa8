"""Evens out the channels that a transformer's linear maps take, so that int8 can share a scale.

A few channels dwarf the others. Dividing each by a unit, and multiplying its weights by the same,
changes no answer, and shares the rounding between the inputs and the weights.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from memeapp.media.pictures import Floats

Units = dict[str, Floats]  # by a linear map's name, one for each channel that it takes
_LEAST_PEAK = 0.2  # of the median: a channel that was quiet here may not stay so


@contextmanager
def measured_units(encoder: nn.Module, power: float) -> Iterator[Units]:
    """Run the encoder within this. The units are there once it has ended.

    `power` is how much of a channel's excess moves to the weights, from 0 to 1.
    """
    peaks: dict[str, Tensor] = {}
    units: Units = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0).float().cpu()
        peaks[name] = peak.maximum(peaks.get(name, peak))

    with ExitStack() as hooks, torch.no_grad():
        for name, module in encoder.named_modules():
            if isinstance(module, nn.Linear):
                noting = partial(note, name.removesuffix(".base"))  # as an adapter holds it
                hooks.enter_context(module.register_forward_pre_hook(noting))
        yield units
    for name, peak in peaks.items():
        excess = (peak / peak.median()).clamp(min=_LEAST_PEAK)
        units[name] = (excess**power).numpy().astype(np.float32)
