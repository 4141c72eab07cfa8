"""The second opinions of a collection, as labels for `memeapp adapt`."""

from collections.abc import Iterator

import numpy as np

from memeapp.adaptation.labels import BY_MODEL
from memeapp.collection.arrays import Arrays
from memeapp.collection.corrections import Correction, Corrections
from memeapp.collection.database import Database
from memeapp.collection.memes import Memes
from memeapp.collection.standing import OWN_FLAG
from memeapp.schema.tasks import TASKS

POLICY = "breaks_policy"  # a label of the user's own: flagged under their policy


def model_labels(database: Database) -> Iterator[Correction]:
    """For each meme that has a picture and an opinion, and that no person has labelled."""
    arrays, by_people = Arrays(database), {each.meme for each in Corrections(database)}
    with database.reading():
        answered = np.flatnonzero(arrays.marked("current") & ~np.isnan(arrays[OWN_FLAG]))
    for meme in Memes(database).each(answered, features=False):
        result, opinion = meme.result, meme.result.second_opinion
        if opinion and result.width and meme.id not in by_people:
            given = {name: value for name, value in opinion.labels.items() if name in TASKS}
            given |= {POLICY: opinion.flagged} if opinion.policy else {}
            cells = {n: str(int(v) if isinstance(v, bool) else v) for n, v in given.items()}
            caption = result.text.value if result.text else ""
            labels = cells | {BY_MODEL: opinion.model}
            yield Correction(0, meme.id, result.source or "", caption, labels, opinion.model, "")
