"""A collection's own labels: defined in words, taught by example, and applied to every meme."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from memeapp.adaptation.labels import FLAGS, MOST_CATEGORIES, category, check_apart
from memeapp.adaptation.learning import directions_of
from memeapp.adaptation.scoring import Outcome
from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.codes import Code, Codes
from memeapp.collection.corrections import Corrections, own_label
from memeapp.collection.database import Database, storable
from memeapp.collection.describing import comparable, library_stages
from memeapp.collection.lessons import Lesson, Pool
from memeapp.collection.memes import Meme, Memes
from memeapp.collection.rescoring import batches, drop_unused_labels
from memeapp.collection.vectors import VectorIndex
from memeapp.encoders.descriptions import checked
from memeapp.schema.errors import InputError
from memeapp.schema.results import Verdict
from memeapp.stages import Stages

_MOST_CODES, _LONGEST_CATEGORY = 100, 40


class Codebook:
    """`Collection.codebook`. A meme is named by its number, the `id` of `to_pandas()`."""

    def __init__(self, database: Database) -> None:
        self._database, self._memes = database, Memes(database)
        self.codes, self._corrections = Codes(database), Corrections(database)
        self._pools: dict[Hashable, Pool] = {}  # the last one used

    def define(
        self,
        name: str,
        description: str = "",
        categories: Mapping[str, str] | Iterable[str] = (),
        *,
        offline: bool = False,
    ) -> str:
        """A yes-or-no label, or one with `categories`, each with its description or as its own.

        Defining it again keeps the answers that still fit. Returns its name as columns have it.
        """
        pairs = (
            categories.items() if isinstance(categories, Mapping) else ((c, c) for c in categories)
        )
        code = drafted(name, description, list(pairs))
        return self.adopt(code, partial(library_stages, offline)).name

    def adopt(self, code: Code, stages: Callable[[], Stages]) -> Code:
        """Stores a draft. A description may pull the bundle that reads it."""
        others = [each.task for each in self.codes if each.name != code.name]
        if len(others) >= _MOST_CODES:
            raise InputError(f"A codebook has up to {_MOST_CODES} labels. Remove one first.")
        check_apart([*others, code.task])
        if any(code.descriptions):
            loaded = stages()
            encoders = list(map(str, comparable(loaded, VectorIndex(self._database))))
            directions = directions_of(code.descriptions, loaded.descriptions().encode)
            code = replace(code, directions=directions.tolist(), encoders=encoders)
        self.codes.put(code)
        return code

    def ranking(self, name: str, category: str | None = None, limit: int = 20) -> list[Meme]:
        """The likeliest memes, by the description and the labels so far."""
        return list(self._memes.each(self.lesson(name).ranking(category)[0][:limit]))

    def to_label(self, name: str, count: int = 1) -> list[Meme]:
        """The memes whose answers would teach most, up to 300."""
        return list(self._memes.each(self.lesson(name).to_label(count)))

    def label(
        self, name: str, meme: int, answer: str | bool | None, author: str = "library"
    ) -> None:
        """True or False, or a category. None takes the answer back."""
        code = self.codes[own_label(name)]
        if answer is not None:
            answer = category(str(answer)) or str(answer)
            if not (code.categories or answer in FLAGS):
                raise InputError(f'"{code.name}" takes yes or no, and not "{answer[:40]}".')
            answer = answer if code.categories else str(FLAGS[answer])
        self._corrections.save(meme, {code.name: answer}, author, confirms=False)

    def scores(self, name: str) -> Outcome | None:
        """Cross-validated on the labels, once two answers have five each."""
        return self.lesson(name).outcome()

    def apply(self, name: str, progress: Callable[[int], object] = int) -> int:
        """Writes its verdict into each result, as a label of your own. Returns into how many."""
        lesson = self.lesson(name)
        count = sum(self.apply_to(lesson, ids) for ids in batches(self._memes.ids(), progress))
        drop_unused_labels(self._database)
        return count

    def apply_to(self, lesson: Lesson, ids: Ids) -> int:
        verdicts = lesson.verdicts(ids)
        self._rewrite(lesson.code.name, ids, verdicts)
        return len(verdicts)

    def remove(self, name: str) -> None:
        """Its definition and its verdicts. The answers stay among the collection's labels."""
        code = self.codes[own_label(name)]
        for ids in batches(np.flatnonzero(self.applied(code))):
            self._rewrite(code.name, ids, {})
        drop_unused_labels(self._database)
        self.codes.remove(code.name)

    def applied(self, code: Code) -> Mask:
        """Which memes have its verdict."""
        arrays = Arrays(self._database)
        with self._database.reading():
            return ~np.isnan(arrays[code.task.score_columns[0]]) & arrays.marked("current")

    def lesson(self, name: str) -> Lesson:
        code = self.codes[own_label(name)]
        key = Pool.key(self._database, code)
        if key not in self._pools:
            self._pools = {key: Pool(self._database, code)}
        return Lesson(self._database, code, self._pools[key])

    def _rewrite(self, name: str, ids: Ids, verdicts: Mapping[int, Verdict]) -> None:
        with self._database.writing():
            results = {}
            for meme in self._memes.each(ids, features=False):
                custom = {key: each for key, each in meme.result.custom.items() if key != name}
                custom |= {name: verdicts[meme.id]} if meme.id in verdicts else {}
                if custom != meme.result.custom:
                    results[meme.id] = replace(meme.result, custom=custom)
            self._memes.update(results)


def drafted(name: str, description: str, categories: Sequence[tuple[str, str]]) -> Code:
    """A definition, checked, with names as a labels table would give them back."""
    named = {category(storable(key)): storable(text).strip() for key, text in categories}
    if categories:
        if description.strip():
            raise InputError("Describe each category, and not the label that has them.")
        if len(named) < len(categories) or not 2 <= len(named) <= MOST_CATEGORIES:
            raise InputError(f"A label has from 2 to {MOST_CATEGORIES} categories, all different.")
        if named.keys() <= FLAGS.keys():
            raise InputError(
                "A label of yes and no needs no categories. Describe the label itself."
            )
        for given, _ in categories:
            if not 0 < len(category(given)) <= _LONGEST_CATEGORY:
                raise InputError(f'"{given[:60]}" cannot name a category. Choose another word.')
    code = Code(own_label(name), storable(description).strip(), named)
    for text in filter(None, code.descriptions):
        checked(text)
    return code


def category_of(line: str) -> tuple[str, str]:
    """From NAME: DESCRIPTION. A name alone is its own description, and NAME: has none."""
    name, colon, description = line.partition(":")
    return name, description if colon else name
