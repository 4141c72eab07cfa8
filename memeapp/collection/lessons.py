"""One label of the codebook, as its answers so far have taught it."""

import json
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

import numpy as np

from memeapp.adaptation.labels import LEAST_EXAMPLES
from memeapp.adaptation.layout import Layout
from memeapp.adaptation.learning import Head, Learner, even_rule
from memeapp.adaptation.scoring import Outcome, measure, score, second_commonest
from memeapp.collection.arrays import Arrays, Ids
from memeapp.collection.codes import Code
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database
from memeapp.collection.groups import originals
from memeapp.collection.memes import Memes
from memeapp.collection.sampling import distinct_sample
from memeapp.collection.vectors import VectorIndex
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId, Features
from memeapp.schema.results import Verdict
from memeapp.verdicts.rules import Numbers, Rule

POOL, _BEST = 5000, 500


class Pool:
    """The memes that are ranked and offered: a sample, and those that best fit the descriptions.

    Its vectors are those of the commonest encoders. A part that another made counts as missing.
    """

    def __init__(self, database: Database, code: Code) -> None:
        arrays, index, memes = Arrays(database), VectorIndex(database), Memes(database)
        with database.reading():
            usable = arrays.analysed()
            sample = distinct_sample(arrays, usable, POOL)
            described = [np.array(each, np.float32) for each in code.directions if any(each)]
            spaces = [BundleId(*name.split("/")) for name in code.encoders]
            best = [
                index.nearest(dict.fromkeys(spaces, vector), usable, _BEST // len(described))[0]
                for vector in described
            ]
            groups = originals(arrays)
            offered = np.concatenate([sample, *best])
            held = memes.features(offered[np.sort(np.unique(groups[offered], True)[1])])
        self.layout = Layout.commonest(held.values())
        self.ids, vectors = self.stacked(held)
        if not len(self.ids):
            raise InputError("The collection has no vectors to learn from. A table holds none.")
        compares = str(self.layout.encoders[0]) in code.encoders
        directions = np.array(code.directions, np.float32) if compares else None
        typical = np.isin(self.ids, sample)
        self.learner = Learner(code.task, vectors, self.layout.widths, directions, typical)

    @staticmethod
    def key(database: Database, code: Code) -> Hashable:
        """Changes when the pool would."""
        arrays = Arrays(database)
        columns = ("current", "original", "settings")
        with database.reading():
            made = hash(b"".join(arrays[name].tobytes() for name in columns))
        return database.path, made, json.dumps([code.name, code.description, code.categories])

    def stacked(self, held: Mapping[int, Features]) -> tuple[Ids, Floats]:
        """Those that have vectors, and the picture's followed by the caption's; NaN if missing."""
        rows = self.layout.stacked(held.values())
        known = ~np.isnan(rows).all(1)
        return np.array(list(held), np.intp)[known], rows[known]


class Lesson:
    def __init__(self, database: Database, code: Code, pool: Pool) -> None:
        self.code, self.pool, self._task = code, pool, code.task
        self._memes, arrays = Memes(database), Arrays(database)
        with database.reading():
            given, self._groups = Corrections(database).answers(code.name), originals(arrays)
            self.answers = {meme: said for meme, said in given.items() if said in code.task.values}
            # One of each group of reposts, so that none is on both sides of a fold.
            latest = {self._groups[meme]: meme for meme in self.answers}
            ids, self._vectors = pool.stacked(self._memes.features(sorted(latest.values())))
        self._truth = np.array([self._task.values.index(self.answers[meme]) for meme in ids], int)

    @property
    def is_learnt(self) -> bool:
        return second_commonest(self._task, self._truth) >= LEAST_EXAMPLES

    @cached_property
    def head(self) -> Head:
        return self.pool.learner.fit(self._vectors, self._truth)

    @cached_property
    def held_out(self) -> Numbers:
        return self.pool.learner.cross_validated(self._vectors, self._truth)

    @cached_property
    def rule(self) -> Rule:
        if not self.is_learnt:
            raise InputError(
                f'"{self.code.name}" needs {LEAST_EXAMPLES} examples each of two answers first. '
                "Label more memes; reposts count as one."
            )
        return even_rule(self._task)

    def outcome(self) -> Outcome | None:
        """`before` is the description's own score."""
        if not self.is_learnt:
            return None
        task, truth = self._task, self._truth
        unaided = self.pool.learner.fit(self._vectors[:0], truth[:0]).logits(self._vectors)
        before = score(task, truth, unaided) if unaided.std(0).any() else None
        return Outcome(
            task.title, len(truth), measure(task), before, score(task, truth, self.held_out)
        )

    def ranking(self, category: str | None = None) -> tuple[Ids, Numbers]:
        """The pool's memes and their scores, the likeliest first."""
        if category is not None and category not in self._task.labels:
            raise InputError(f'"{self.code.name}" has no category "{category[:60]}".')
        scores = self.pool.learner.scores(self.head)
        chosen = scores[:, self._task.labels.index(category) if category else 0]
        order = np.argsort(-chosen, kind="stable")
        return self.pool.ids[order], chosen[order]

    def to_label(self, count: int, passed: Iterable[int] = ()) -> Ids:
        """Never a repost of one that is labelled or `passed`."""
        seen = [meme for meme in (*self.answers, *passed) if meme < len(self._groups)]
        free = ~np.isin(self._groups[self.pool.ids], self._groups[np.array(seen, np.intp)])
        return self.pool.ids[self.pool.learner.choose(self.head, self._vectors, free, count)]

    def verdicts(self, ids: Ids) -> dict[int, Verdict]:
        """The model's, for labelled memes too, so that a column is one instrument's."""
        rule, (known, vectors) = self.rule, self.pool.stacked(self._memes.features(ids))
        answered = zip(known.tolist(), self.head.logits(vectors), strict=True)
        return {meme: rule.verdict(self._task, logits) for meme, logits in answered}
