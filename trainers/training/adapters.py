"""Low-rank adapters: all that we train of a publisher's encoder, and all that we ship of it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda:  # there, one large product costs less than three small ones
            weight = self.base.weight.addmm(self.up, self.down)
            return functional.linear(x, weight, self.base.bias)
        return self.base(x) + functional.linear(functional.linear(x, self.down), self.up)


def add_adapters(encoder: nn.Module, layers: Iterable[nn.Module], rank: int) -> None:
    """Freeze the encoder, and adapt each linear map of these of its layers."""
    encoder.requires_grad_(False)
    for layer in layers:
        for name, module in list(layer.named_modules()):
            if isinstance(module, nn.Linear):
                layer.set_submodule(name, Adapted(module, rank))
