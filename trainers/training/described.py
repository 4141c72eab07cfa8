"""Probes for the picture's vector that learn from descriptions of memes, as SigLIP2 embeds both alike.

We have a few hundred pictures of each harm. Descriptions add the kinds that those lack.
"""

from collections.abc import Sequence

import numpy as np

from memeapp.encoders.descriptions import DESCRIPTIONS, DescriptionEncoder
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import TASKS
from trainers.datasets import written
from trainers.training.stacking import MODES, Probe, Sample, fit_probes, steady_against
from trainers.workspace import Workspace

_TASKS = [name for name, task in TASKS.items() if task.worst_passage and not task.parent]
_AGAINST_LOOKS = 500.0  # chosen on validation memes


def described_probes(
    workspace: Workspace, memes: Sample, changes: Sequence[tuple[Floats, float]]
) -> dict[str, list[Probe]]:
    """`changes` are as for `steady_against`."""
    lines, encoder = written.descriptions(), DescriptionEncoder(workspace.store.get(DESCRIPTIONS))
    label = f"descriptions-{workspace.fingerprint(DESCRIPTIONS)}"
    found = np.array(workspace.cached(label, [line.text for line in lines], encoder.encode))
    pictures = memes.vectors[:, MODES["picture"]]
    centre = pictures.mean(0)
    vectors = np.full((len(lines), memes.vectors.shape[1]), np.nan, np.float32)
    vectors[:, MODES["picture"]] = found - found.mean(0) + centre  # texts lie apart from pictures
    # Pictures differ most in their looks, of which descriptions say little.
    steadying = steady_against([*changes, (pictures - centre, _AGAINST_LOOKS)])
    sample = Sample(vectors, [line.labels for line in lines])
    return {task: fit_probes(task, sample, steadying) for task in _TASKS}
