"""Groups a collection into topics by its pictures' vectors, which take in their writing too.

The topics are found in a sample, and every meme then joins the nearest. The column `theme` holds
its number, from 1 for the largest.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memeapp.collection.arrays import Arrays, Ids
from memeapp.collection.database import Database
from memeapp.collection.sampling import distinct_sample
from memeapp.collection.vectors import VectorIndex
from memeapp.collection.words import WordIndex
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError, UsageError

MOST_THEMES = 100
_SAMPLE, _ROUNDS, _EXAMPLES, _WORDS, _CHUNK = 10_000, 20, 5, 5, 8192
_VOCABULARY = 1000
_LOOKS = 0.4  # how much a picture's looks count, beside the words that it goes with
# In other languages such words are left out only for being as common outside a theme as in it.
_EMPTY_WORDS = frozenset(
    """about after ago all also and any are back because been before being but can cant com could did
    didnt does doesnt dont down even every for from get gets going got had has have her here hes him
    his how ill imgflip into its ive just know let like made make meme memedroid memes more much net
    not now off one only other our out over really said say says see she should some someone still
    than that thats the their them then there these they think this those too very want was way were
    what when where which while who why will with would www you your youre""".split()
)


@dataclass(frozen=True)
class Theme:
    number: int
    words: tuple[str, ...]  # the most telling first
    size: int  # with reposts
    examples: tuple[int, ...]  # the most typical memes

    @property
    def name(self) -> str:
        return ", ".join(self.words) or f"theme {self.number}"


class Themes:
    def __init__(self, database: Database) -> None:
        self._database, self._arrays = database, Arrays(database)

    def found(self) -> list[Theme]:
        """As `find` last left them."""
        with self._database.reading() as sql:
            rows = sql.execute("SELECT * FROM themes ORDER BY id").fetchall()
            column = np.nan_to_num(self._arrays["theme"][self._arrays.marked("current")])
        sizes = np.bincount(column.astype(np.intp), minlength=len(rows) + 1)
        return [
            Theme(number, tuple(json.loads(words)), int(sizes[number]), tuple(json.loads(examples)))
            for number, words, examples in rows
        ]

    def find(self, count: int | None = None) -> list[Theme]:
        """In place of any before. Only the memes that the commonest encoder saw get one."""
        if count is not None and not 2 <= count <= MOST_THEMES:
            raise UsageError(f"Ask for 2 to {MOST_THEMES} themes.")
        index = VectorIndex(self._database)
        if not (encoders := index.encoders()):
            raise InputError("The collection has no picture vectors. A table holds none.")
        encoder, seen = next(iter(encoders.items()))
        sample, ids = distinct_sample(self._arrays, seen, _SAMPLE), np.flatnonzero(seen)
        said = list(map(words_of, WordIndex(self._database).said(sample)))
        pictures = _unit(index.codes(encoder, sample))
        mean = pictures.mean(0)
        turn = _toward_words(_unit(pictures - mean), said)
        vectors = _unit((pictures - mean) @ turn)
        centres = cluster(vectors, count or int(np.clip(np.sqrt(len(sample) / 4), 2, 30)))
        chunks = (
            index.codes(encoder, ids[start:][:_CHUNK]) for start in range(0, len(ids), _CHUNK)
        )
        aims = turn @ centres.T
        nearest = np.concatenate([((_unit(chunk) - mean) @ aims).argmax(1) for chunk in chunks])
        theirs, fits = nearest[np.searchsorted(ids, sample)], vectors @ centres.T
        order = [k for k in np.argsort(-np.bincount(nearest), kind="stable") if k in theirs]
        numbers = np.full(len(centres), np.nan)
        numbers[order] = np.arange(len(order)) + 1
        words = telling_words(said, theirs)
        with self._database.writing() as sql:
            sql.execute("DELETE FROM themes")
            for theme in order:
                typical = sample[theirs == theme][np.argsort(-fits[theirs == theme, theme])]
                held = json.dumps(words[theme]), json.dumps(typical[:_EXAMPLES].tolist())
                sql.execute("INSERT INTO themes VALUES (?, ?, ?)", (int(numbers[theme]), *held))
            self._arrays.drop("theme")
            self._arrays.put("theme", ids, numbers[nearest])
        return self.found()


def _toward_words(pictures: Floats, said: Sequence[set[str]]) -> Floats:
    """A map that stretches the directions in which pictures go with different words.

    Without it, memes group by their looks: screenshots here, and cartoons there.
    """
    counts = Counter(word for words in said for word in sorted(words))
    common = [word for word, count in counts.most_common(_VOCABULARY) if count > 2]
    places = {word: place for place, word in enumerate(common)}
    bags = np.zeros((len(said), len(common)), np.float32)
    for bag, words in zip(bags, said, strict=True):
        for word in words & places.keys():
            bag[places[word]] = np.log(len(said) / counts[word])
    even = np.eye(pictures.shape[1], dtype=np.float32)
    ridge = np.linalg.solve(
        pictures.T @ pictures + len(said) / 100 * even, pictures.T @ _unit(bags)
    )
    spread = max(np.linalg.norm(pictures @ ridge) / np.sqrt(len(said)), 1e-3)
    return np.linalg.cholesky(ridge @ ridge.T / spread**2 + _LOOKS**2 * even).astype(np.float32)


def cluster(vectors: Floats, count: int) -> Floats:
    """The centres of spherical k-means, from k-means++. Fewer, if fewer vectors differ."""
    random = np.random.default_rng(0)
    starts, apart = [vectors[0]], 1 - (vectors @ vectors[0]).astype(float)
    while len(starts) < count and (chances := np.where(apart > 1e-4, apart, 0) ** 2).any():
        starts.append(vectors[random.choice(len(vectors), p=chances / chances.sum())])
        apart = np.minimum(apart, 1 - vectors @ starts[-1])
    centres = np.array(starts)
    for _ in range(_ROUNDS):
        members = np.eye(len(centres), dtype=np.float32)[(vectors @ centres.T).argmax(1)]
        centres = _unit(members.T @ vectors)
    return centres


def telling_words(said: Sequence[set[str]], themes: Ids) -> dict[int, list[str]]:
    """For each theme, the words that many of its memes have and few of the others."""
    counts: dict[int, Counter[str]] = {theme: Counter() for theme in set(themes.tolist())}
    for words, theme in zip(said, themes.tolist(), strict=True):
        counts[theme].update(words)
    everywhere, sizes = Counter[str](), np.bincount(themes)
    for counted in counts.values():
        everywhere.update(counted)

    def best(theme: int) -> list[str]:
        size, merits = sizes[theme], {}
        for word, count in counts[theme].items():
            elsewhere = (everywhere[word] - count + 0.5) / (len(said) - size + 1)
            if count >= min(3, size / 3) and (lift := count / size / elsewhere) >= 2:
                merits[word] = count * np.log(lift)
        ranked = sorted(merits, key=lambda word: (-merits[word], word))
        singular = {word.removesuffix("s"): word for word in reversed(ranked[: 2 * _WORDS])}
        return sorted(singular.values(), key=ranked.index)[:_WORDS]

    return {theme: best(theme) for theme in counts}


def words_of(folded: str) -> set[str]:
    """Those that could tell a topic."""
    words = set(folded.split()) - _EMPTY_WORDS
    return {word for word in words if not word.isdigit() and (len(word) > 2 or not word.isascii())}


def _unit(vectors: np.ndarray) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(1e-9))
