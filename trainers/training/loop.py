"""The training loop that every torch recipe shares: seeded, and resumable from a checkpoint."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from trainers.training.checkpoints import Checkpoint

Batch = TypeVar("Batch")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# bfloat16 trains three times as fast where the hardware has it, and far slower where it has not.
_HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
FAST_FLOAT = torch.bfloat16 if _HAS_BFLOAT16 else torch.float32
_CHECKPOINT_EVERY = 1000 if DEVICE.type == "cuda" else 100
_PREPARERS = 3 if DEVICE.type == "cuda" and sys.platform == "linux" else 0

log = logging.getLogger("trainers")


def fast_floats() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16)


def trained_weights(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The model's state without its frozen parameters."""
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    return {name: value for name, value in model.state_dict().items() if name not in frozen}


def shuffled_batches(rows: NDArray[Any], size: int, epochs: int) -> list[torch.Tensor]:
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    return list(torch.tensor(order).split(size))


def prepared(batches: Sequence[Batch], prepare: Callable[[Batch], Any]) -> Iterable[Any]:
    """In other processes, if a GPU would otherwise wait."""
    workers = {"num_workers": _PREPARERS, "multiprocessing_context": "fork"} if _PREPARERS else {}
    return DataLoader(batches, batch_size=None, collate_fn=prepare, **workers)


def fit(
    model: torch.nn.Module,
    batches: Sequence[Batch],
    loss_of: Callable[[Any], torch.Tensor],
    optimiser: torch.optim.Optimizer,
    checkpoint: Checkpoint | None = None,
    prepare: Callable[[Batch], Any] | None = None,
) -> None:
    """One step a batch, with a short warm-up and then linear decay. Leaves the model in eval.

    `prepare` makes what `loss_of` takes of a batch.
    """
    steps = len(batches)
    rates = [group["lr"] for group in optimiser.param_groups]
    done = 0
    shapes = {name: tuple(weight.shape) for name, weight in trained_weights(model).items()}
    if checkpoint and (saved := checkpoint.resume([steps, optimiser.defaults, rates, shapes])):
        model.load_state_dict(saved["model"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    model.train()
    losses = []
    left = prepared(batches[done:], prepare) if prepare else batches[done:]
    for step, batch in enumerate(left, done):
        torch.manual_seed(step)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / (0.05 * steps), (steps - step) / (0.95 * steps))
        loss = loss_of(batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.detach())
        if checkpoint and ((step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps):
            log.info("step %d of %d, loss %.3f", step + 1, steps, sum(losses) / len(losses))
            losses.clear()
            state = {"model": trained_weights(model), "optimiser": optimiser.state_dict()}
            checkpoint.save(state | {"done": step + 1})
    model.eval()
