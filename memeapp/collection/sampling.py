"""A sample of a collection, for work that need not see all of it."""

import numpy as np

from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.groups import originals
from memeapp.collection.queries import folded


def distinct_sample(arrays: Arrays, among: Mask, most: int) -> Ids:
    """In order, with one meme of each group of reposts. The same collection gives the same one."""
    ids = folded(np.flatnonzero(among), originals(arrays))
    return np.sort(np.random.default_rng(0).permutation(ids)[:most])
