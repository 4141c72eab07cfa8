import numpy as np
import pytest
import torch

from memeapp.schema.errors import UsageError
from trainers.training import loop
from trainers.training.checkpoints import Checkpoint

POINTS = np.linspace(-1, 1, 8, dtype=np.float32)[:, None]


def trained(path, points=POINTS, rate=0.1, steps=6, plan=None, stop_at=None):
    """The slope that a run ends on, and the steps that it took itself."""
    torch.manual_seed(0)
    line, taken = torch.nn.Linear(1, 1), []

    def loss(step):
        if step == stop_at:
            raise KeyboardInterrupt
        taken.append(step)
        return (line(torch.tensor(points)) - 3 * torch.tensor(points)).square().mean()

    optimiser = torch.optim.AdamW(line.parameters(), rate)
    loop.fit(line, range(steps), loss, optimiser, Checkpoint(path, points, plan))
    return line.weight.item(), taken


def test_a_stopped_run_resumes_and_ends_where_a_whole_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 2)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "stopped.pt", stop_at=5)
    assert trained(tmp_path / "stopped.pt") == (trained(tmp_path / "whole.pt")[0], [4, 5])


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"points": POINTS * 2}, "data"),
        ({"rate": 0.2}, "plan"),
        ({"steps": 8}, "plan"),
        ({"plan": "dropout"}, "plan"),
    ],
)
def test_a_changed_run_is_refused_and_the_checkpoint_kept(tmp_path, change, part):
    slope, _ = trained(path := tmp_path / "run.pt")
    with pytest.raises(UsageError, match=f"The {part} changed since .*run.pt"):
        trained(path, **change)
    assert trained(path) == (slope, [])


@pytest.mark.parametrize(("deleted", "first_step"), [("run.pt", 0), ("run.json", 6)])
def test_both_ways_out_of_a_refusal_work(tmp_path, deleted, first_step):
    trained(tmp_path / "run.pt")
    (tmp_path / deleted).unlink()
    assert trained(tmp_path / "run.pt", steps=8)[1] == list(range(first_step, 8))
