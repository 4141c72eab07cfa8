"""Tunes SigLIP2 on all tasks at once, while it learns to do with fewer tokens.

Its vector is held close to the publisher's, so that it still serves search by description,
templates, and labels that nobody has thought of yet.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from transformers import SiglipVisionModel

from trainers.datasets.examples import Example
from trainers.training import outputs
from trainers.training.adapters import add_adapters
from trainers.training.checkpoints import Checkpoint
from trainers.training.loop import DEVICE, fast_floats, fit

_GAIN = 30.0  # brings a unit vector's parts to about 1


@dataclass(frozen=True)
class PicturePlan:
    repo: str
    revision: str
    grids: Mapping[int, int]  # before each of these layers, tokens are pooled to a grid this wide
    rank: int = 32
    passes: int = 8
    rate: float = 4e-4
    batch: int = 128
    closeness: float = 20.0  # the weight of the distance from the publisher's vector


def pooling(before: int, after: int) -> Tensor:
    """The matrix that averages a square grid of tokens into a coarser one, by area."""
    shares = torch.eye(before).repeat_interleave(after, 0).view(after, before, before).mean(1)
    return torch.kron(shares, shares)


class PictureModel(nn.Module):
    def __init__(self, plan: PicturePlan) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.plan = plan
        self.encoder = SiglipVisionModel.from_pretrained(
            plan.repo, revision=plan.revision, dtype=torch.float32
        )
        self.original = copy.deepcopy(self.encoder).requires_grad_(False)
        adapted = [*self.encoder.encoder.layers, self.encoder.head.mlp] if plan.rank else []
        add_adapters(self.encoder, adapted, plan.rank)
        config = self.encoder.config
        sides = [config.image_size // config.patch_size, *plan.grids.values()]
        for layer, before, after in zip(plan.grids, sides, sides[1:], strict=False):
            self.register_buffer(f"pooling_{layer}", pooling(before, after), persistent=False)
        self.probes = nn.Linear(config.hidden_size, outputs.WIDTH)
        nn.init.zeros_(self.probes.weight)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors and logits, for (pictures, 3, side, side) from -1 to 1."""
        x = self.encoder.embeddings(pixels).float()
        for index, layer in enumerate(self.encoder.encoder.layers):
            if index in self.plan.grids:
                x = (self.get_buffer(f"pooling_{index}") @ x).float()
            x = layer(x, None)
        pooled = self.encoder.head(self.encoder.post_layernorm(x))
        with torch.autocast(pixels.device.type, enabled=False):
            vectors = functional.normalize(pooled.float())
            return vectors, self.probes(functional.dropout(vectors * _GAIN, 0.1, self.training))

    def probe_matrix(self) -> Tensor:
        """(outputs, width + 1): weights on the unit vector, then the bias."""
        return torch.column_stack([self.probes.weight * _GAIN, self.probes.bias]).detach()


def scaled(pixels: Tensor) -> Tensor:
    """From RGB bytes, (pictures, side, side, 3), to what the model takes."""
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


def tune(
    model: PictureModel,
    examples: Sequence[Example],
    pixels: Sequence[NDArray[np.uint8]],
    chances: NDArray[np.floating],
    checkpoint: Path,
) -> PictureModel:
    """`pixels` are as the runtime gives them, and `chances` say how many passes take each."""
    rng, plan = np.random.default_rng(0), model.plan
    turns = np.floor(chances[:, None] * np.arange(plan.passes + 1) + rng.random((len(chances), 1)))
    rows = np.concatenate([rng.permutation(np.flatnonzero(due)) for due in np.diff(turns).T])
    truth = outputs.targets(examples)

    def prepare(batch: NDArray[np.intp]) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(np.stack([pixels[row] for row in batch])), truth[batch]

    def loss(batch: tuple[Tensor, Tensor]) -> Tensor:
        pictures = scaled(batch[0].to(DEVICE))
        with fast_floats():
            with torch.no_grad():
                wanted = model.original(pictures).pooler_output.float()
            vectors, logits = model(_worn(pictures))
        distance = 1 - functional.cosine_similarity(vectors, wanted).mean()
        return outputs.loss(logits, batch[1].to(DEVICE)) + plan.closeness * distance

    trained = [weight for weight in model.to(DEVICE).parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, plan.rate, (0.9, 0.98), 1e-6, fused=True)
    batches = np.array_split(rows, max(1, len(rows) // plan.batch))
    # The pixels are gigabytes, and a sample of them shows other fonts or another preprocessing.
    sample = [pixels[row] for row in range(0, len(examples), 100)]
    data = [[example.text for example in examples], truth.numpy(), chances, sample]
    fit(model, batches, loss, optimiser, Checkpoint(checkpoint, data, plan), prepare)
    return model


def _worn(pictures: Tensor) -> Tensor:
    """What reposting does: a slightly other crop, lost sharpness and a shift in tone."""
    count, side = len(pictures), pictures.shape[-1]

    def spread(*shape: int) -> Tensor:
        """From -1 to 1, and 0 for a third of the pictures."""
        values = torch.rand(count, *shape, device=pictures.device) * 2 - 1
        return values * (torch.arange(count, device=pictures.device) % 3 > 0).view(
            -1, *[1] * len(shape)
        )

    frames = torch.eye(2, 3, device=pictures.device) * (1 + 0.06 * spread(2, 1))
    frames[:, :, 2] = 0.04 * spread(2)
    grid = functional.affine_grid(frames, pictures.shape, align_corners=False)
    moved = functional.grid_sample(pictures, grid.float(), "bicubic", "border", align_corners=False)
    small = functional.interpolate(moved[1::6], 128, mode="bilinear", antialias=True)
    moved[1::6] = functional.interpolate(small, side, mode="bilinear")
    return (moved * (1 + 0.1 * spread(1, 1, 1)) + 0.05 * spread(3, 1, 1)).clamp(-1, 1)
