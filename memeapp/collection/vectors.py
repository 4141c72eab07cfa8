"""Finds the pictures whose vectors are nearest to one. Each encoder's vectors lie apart.

The index is flat: vectors of 8 bits in the collection's own file, which USearch compares exactly.
So it needs no building, takes any filter, and is as safe from a kill as the results are.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from memeapp.collection.arrays import Arrays, Ids, Mask, write_blocks
from memeapp.collection.database import Database
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId, Features, Vectors

_BLOCK = 256


class VectorIndex:
    def __init__(self, database: Database) -> None:
        self._database, self._arrays = database, Arrays(database)

    def put(self, features: Mapping[int, Features | None]) -> None:
        """Indexes each meme's stored picture vector, in place of any that it had."""
        found: dict[BundleId, dict[int, Vectors]] = defaultdict(dict)
        for meme, each in features.items():
            if each and each.picture is not None:
                found[next(iter(each.pictures))][meme] = each.picture
        with self._database.writing():
            numbers = dict.fromkeys(features, 0)
            for encoder, vectors in found.items():
                number = self._enrolled(encoder, {len(vector) for vector in vectors.values()})
                ids, codes = np.array(list(vectors)), _quantised(np.stack(list(vectors.values())))
                write_blocks(self._database, "vectors", str(encoder), ids, codes, _BLOCK, 0)
                numbers |= dict.fromkeys(vectors, number)
            self._arrays.put("encoder", list(numbers), list(numbers.values()))

    def encoders(self) -> dict[BundleId, Mask]:
        """Which memes each encoder has seen, the commonest encoder first."""
        with self._database.reading() as sql:
            column = np.where(self._arrays.marked("current"), self._arrays["encoder"], 0)
            rows = sql.execute("SELECT id, name FROM encoders").fetchall()
        masks = [(BundleId(*name.split("/")), column == number) for number, name in rows]
        return {name: mask for name, mask in sorted(masks, key=lambda m: -m[1].sum()) if mask.any()}

    def nearest(
        self, sought: Mapping[BundleId, Vectors], among: Mask, most: int
    ) -> tuple[Ids, Vectors]:
        """Memes and their cosines, nearest first.

        Cosines of two encoders are not on one scale, so their lists take turns, each at its share,
        unless one vector is sought among them all.
        """
        with self._database.reading():
            masks = {name: mask & among for name, mask in self.encoders().items() if name in sought}
            lists = [self._scanned(name, sought[name], mask, most) for name, mask in masks.items()]
        if not lists:
            return np.zeros(0, np.intp), np.zeros(0, np.float32)
        ranks = [
            np.arange(len(ids)) / max(1, mask.sum())
            for (ids, _), mask in zip(lists, masks.values(), strict=True)
        ]
        ids, cosines = map(np.concatenate, zip(*lists, strict=True))
        first, *others = (sought[name] for name in masks)
        one_scale = all(np.array_equal(first, other) for other in others)
        order = np.argsort(-cosines if one_scale else np.concatenate(ranks), kind="stable")[:most]
        return ids[order], cosines[order]

    def codes(self, encoder: BundleId, ids: Ids) -> NDArray[np.int8]:
        """The vectors of these memes, which are in order and which it saw, each to its own scale."""
        blocks, starts = np.unique(ids // _BLOCK, return_index=True)
        with self._database.reading() as sql:
            query = "SELECT width FROM encoders WHERE name = ?"
            (width,) = sql.execute(query, [str(encoder)]).fetchone()
            parts = zip(blocks.tolist(), np.split(ids % _BLOCK, starts[1:]), strict=True)
            return np.vstack([self._block(encoder, block, width)[rows] for block, rows in parts])

    def _block(self, encoder: BundleId, block: int, width: int) -> NDArray[np.int8]:
        query = "SELECT data FROM vectors WHERE name = ? AND block = ?"
        (data,) = self._database.sql.execute(query, (str(encoder), block)).fetchone()
        return np.frombuffer(data, np.int8).reshape(-1, width)

    def _scanned(
        self, encoder: BundleId, vector: Vectors, among: Mask, most: int
    ) -> tuple[Ids, Vectors]:
        from usearch.index import MetricKind, search

        code, distances = _quantised(vector), np.full(len(among), np.inf, np.float32)
        for block in np.unique(np.flatnonzero(among) // _BLOCK).tolist():
            codes = self._block(encoder, block, len(code))
            found = search(codes, code, len(codes), MetricKind.Cos, exact=True, threads=1)
            distances[block * _BLOCK :][found.keys] = found.distances
        ids = np.flatnonzero(among)
        if len(ids) > most:
            ids = np.sort(ids[np.argpartition(distances[ids], most)[:most]])
        ids = ids[np.argsort(distances[ids], kind="stable")]
        return ids, 1 - distances[ids]

    def _enrolled(self, encoder: BundleId, widths: set[int]) -> int:
        sql, name = self._database.sql, str(encoder)
        sql.execute("INSERT OR IGNORE INTO encoders VALUES (NULL, ?, ?)", (name, max(widths)))
        query = "SELECT id, width FROM encoders WHERE name = ?"
        number, width = sql.execute(query, [name]).fetchone()
        if widths != {width} or not width:
            raise InputError(f"Some of the results have damaged features from {encoder}.")
        return int(number)


def _quantised(vectors: Vectors) -> NDArray[np.int8]:
    """Each fills the range by a scale of its own, which a cosine ignores."""
    vectors = np.nan_to_num(vectors)
    return np.asarray(
        np.rint(vectors / abs(vectors).max(-1, keepdims=True).clip(1e-9) * 127).astype(np.int8)
    )
