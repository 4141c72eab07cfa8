"""Tunes SigLIP2's pooling head on all tasks at once, from the tokens that its layers give.

Its vector is held close to the publisher's, so that it still serves search by description,
templates, and labels that nobody has thought of yet.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from transformers import SiglipVisionModel

from trainers.datasets.examples import Example
from trainers.training import outputs
from trainers.training.adapters import add_adapters
from trainers.training.loop import DEVICE, fit, shuffled_batches

Tokens = Sequence[NDArray[np.float16]]  # for each picture, (tokens, width)
_GAIN = 30.0  # brings a unit vector's parts to about 1
_PAIRS = 16  # of each kind, in a step


@dataclass(frozen=True)
class PicturePlan:
    repo: str
    revision: str
    rank: int = 32
    passes: int = 3
    rate: float = 1e-3
    batch: int = 96
    dropout: float = 0.15
    closeness: float = 3.0  # the weight of the distance from the publisher's vector


@dataclass(frozen=True)
class Alike:
    """Pairs of pictures that should get the same outputs, and what it costs if they do not."""

    first: Tokens
    second: Tokens
    weight: float


class PoolingHead(nn.Module):
    """The publisher's, rearranged: with one query, keys and values are needed only after pooling."""

    def __init__(self, plan: PicturePlan) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.plan = plan
        tower = SiglipVisionModel.from_pretrained(
            plan.repo, revision=plan.revision, dtype=torch.float32
        )
        self.config, head = tower.config, tower.head.requires_grad_(False)
        width, heads = self.config.hidden_size, self.config.num_attention_heads
        query, key, value = head.attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = head.attention.in_proj_bias.chunk(3)
        # Which part of the width belongs to each attention head.
        self.register_buffer("parts", torch.eye(heads).repeat_interleave(width // heads, 1))
        asked = self.parts * (head.probe.flatten() @ query.T + query_bias)
        self.register_buffer("queries", asked @ key / (width // heads) ** 0.5)
        values, mixing = nn.Linear(width, width), nn.Linear(width, width)
        values.load_state_dict({"weight": value, "bias": value_bias})
        mixing.load_state_dict(head.attention.out_proj.state_dict())
        self.head = nn.ModuleDict(
            {
                "attention": nn.ModuleDict({"value": values, "out_proj": mixing}),
                "layernorm": head.layernorm,
                "mlp": head.mlp,
            }
        )
        add_adapters(self.head, [self.head], plan.rank)
        self.shift = nn.Parameter(torch.zeros_like(self.queries))
        self.probes = nn.Linear(width, outputs.WIDTH)
        nn.init.zeros_(self.probes.weight)
        self.register_buffer("centre", torch.zeros(width))

    def forward(self, tokens: Tensor) -> Tensor:
        """Unit vectors."""
        attention = self.head["attention"]
        pooled = (tokens @ (self.queries + self.shift).T).softmax(1).transpose(1, 2) @ tokens
        x = attention["out_proj"]((attention["value"](pooled) * self.parts).sum(1))
        return functional.normalize(x + self.head["mlp"](self.head["layernorm"](x)))

    def logits(self, vectors: Tensor, dropout: float = 0.0) -> Tensor:
        return self.probes(functional.dropout((vectors - self.centre) * _GAIN, dropout))

    def probe_matrix(self) -> Tensor:
        """(outputs, width + 1): weights on the unit vector, then the bias."""
        weight = self.probes.weight * _GAIN
        return torch.column_stack([weight, self.probes.bias - weight @ self.centre]).detach()


def tune(
    model: PoolingHead, examples: Sequence[Example], tokens: Tokens, pairs: Sequence[Alike]
) -> PoolingHead:
    """It takes a minute, and so keeps no checkpoint."""
    plan, rng, rows = model.plan, np.random.default_rng(0), np.arange(len(examples))
    truth = outputs.targets(examples).to(DEVICE)

    def vectors_of(some: Tokens, chosen: Sequence[int] | NDArray[np.intp]) -> Tensor:
        return model(torch.from_numpy(np.stack([some[row] for row in chosen])).to(DEVICE).float())

    model.to(DEVICE)
    with torch.no_grad():
        chunks = np.array_split(rows, len(rows) // plan.batch + 1)
        published = torch.cat([vectors_of(tokens, chunk) for chunk in chunks])
        model.centre.copy_(published.mean(0))
        model.probes.bias.copy_(truth.nanmean(0)[:-1].nan_to_num().logit(0.01))

    def difference(pair: Alike) -> Tensor:
        chosen = rng.choice(len(pair.first), _PAIRS)
        first, second = (
            model.logits(vectors_of(side, chosen)) for side in (pair.first, pair.second)
        )
        return pair.weight * functional.mse_loss(first, second)

    def loss(batch: Tensor) -> Tensor:
        vectors = vectors_of(tokens, batch.tolist())
        distance = 1 - (vectors * published[batch]).sum(1).mean()
        misses = outputs.loss(model.logits(vectors, plan.dropout), truth[batch])
        return misses + plan.closeness * distance + sum(map(difference, pairs))

    adapters = [weight for weight in model.head.parameters() if weight.requires_grad]
    groups = [
        {"params": adapters},
        {"params": [model.shift], "lr": 0.3 * plan.rate},
        {"params": list(model.probes.parameters()), "lr": 1.5 * plan.rate},
    ]
    optimiser = torch.optim.AdamW(groups, plan.rate, weight_decay=0)
    fit(model, shuffled_batches(rows, plan.batch, plan.passes), loss, optimiser)
    return model.cpu()
