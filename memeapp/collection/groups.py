"""Puts each new meme with its reposts and its template, in a time that does not grow with them.

The column `original` holds the number of the first meme of its reposts. `template` holds that of
the first meme of its template or, negated, that of a row of `templates`; 0 stands for none.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from memeapp.collection import grouping
from memeapp.collection.arrays import Arrays, Ids
from memeapp.collection.database import Database
from memeapp.collection.memes import Meme, Memes
from memeapp.media.pictures import Floats
from memeapp.reposts.fingerprint import Fingerprint, fingerprint_of
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId
from memeapp.store.manifest import Bundle
from memeapp.store.store import recipe

_BATCH = 64  # memes in a transaction, for which a reviewer's decision may have to wait
_RECENT = 8192  # unnamed templates that a new meme is compared with


def originals(arrays: Arrays) -> Ids:
    """For each meme, the first of its reposts. One that is not grouped yet stands alone."""
    column = arrays["original"]
    return np.where(np.isnan(column), np.arange(len(column)), column).astype(np.intp)


@cache
def template_bundle(encoder: BundleId) -> Bundle | None:
    """The known templates as this encoder sees them, if the package has them."""
    shipped = (recipe("templates"), recipe("templates", encoder.version))
    return next((b for b in shipped if b and encoder in b.manifest.required.values()), None)


class Grouper:
    def __init__(self, database: Database) -> None:
        self._database, self._arrays, self._memes = database, Arrays(database), Memes(database)
        self._recent: dict[BundleId, _Recent] | None = None
        self._original = lru_cache(512)(lambda meme: _fingerprint(self._memes[meme]))

    def catch_up(self, progress: Callable[[int], object] = int) -> None:
        """Groups every meme that is not grouped yet. `progress` may raise to stop it."""
        with self._database.reading():
            waiting = np.flatnonzero(
                self._arrays.marked("current") & np.isnan(self._arrays["template"])
            )
        for start in range(0, len(waiting), _BATCH):
            self.group(list(self._memes.each(waiting[start:][:_BATCH])))
            progress(len(waiting[start:][:_BATCH]))

    def group(self, memes: Sequence[Meme]) -> None:
        prints = {meme.id: _fingerprint(meme) for meme in memes}
        by_encoder: dict[BundleId, list[Meme]] = defaultdict(list)
        for meme in memes:
            if (seen := meme.result.features) and seen.pictures and seen.layout is not None:
                by_encoder[next(iter(seen.pictures))].append(meme)
        templates: dict[int, int] = {}
        for encoder, some in by_encoder.items():
            templates |= self._templates(encoder, some)
        with self._database.writing() as sql:
            finder, known = grouping.Originals(sql, self._original), self._arrays["original"]
            new = {meme: finder.of(meme, prints[meme]) for meme in prints if np.isnan(known[meme])}
            self._arrays.put("original", list(new), list(new.values()))
            self._arrays.put("template", list(prints), [templates.get(meme, 0) for meme in prints])

    def _templates(self, encoder: BundleId, memes: Sequence[Meme]) -> dict[int, int]:
        ids, (layouts, vectors) = np.array([meme.id for meme in memes]), _signatures(memes)
        found = np.zeros(len(memes), np.intp)
        if bundle := template_bundle(encoder):
            names = grouping.template_names(bundle, layouts, vectors)
            found[:] = [-self._numbered(name) if name else 0 for name in names]
        rest = found == 0
        recent = self._loaded().setdefault(encoder, _Recent(layouts, vectors))
        found[rest] = recent.leaders(ids[rest], layouts[rest], vectors[rest])
        return dict(zip(ids.tolist(), found.tolist(), strict=True))

    def _numbered(self, name: str) -> int:
        with self._database.writing() as sql:
            sql.execute("INSERT OR IGNORE INTO templates (name) VALUES (?)", [name])
            return int(sql.execute("SELECT id FROM templates WHERE name = ?", [name]).fetchone()[0])

    def _loaded(self) -> dict[BundleId, "_Recent"]:
        """The templates that the collection's latest memes have."""
        if self._recent is None:
            self._recent, column = {}, self._arrays["template"]
            latest = list(dict.fromkeys(column[column > 0][::-1].astype(int).tolist()))[:_RECENT]
            for meme in self._memes.each(latest[::-1]):
                if (seen := meme.result.features) and seen.pictures and seen.layout is not None:
                    encoder, signature = next(iter(seen.pictures)), _signatures([meme])
                    if encoder not in self._recent:
                        self._recent[encoder] = _Recent(*signature)
                    self._recent[encoder].remember(meme.id, signature[0][0], signature[1][0])
        return self._recent


class _Recent:
    """The first memes of the unnamed templates that were last seen."""

    def __init__(self, layouts: Floats, vectors: Floats) -> None:
        """The arguments give only the widths."""
        self._ids, self._seen = np.zeros(_RECENT, np.intp), np.zeros(_RECENT, np.intp)
        self._layouts = np.zeros((_RECENT, layouts.shape[1]), np.float32)
        self._vectors = np.zeros((_RECENT, vectors.shape[1]), np.float32)
        self._clock = 0

    def remember(self, meme: int, layout: Floats, vector: Floats) -> None:
        place = int(self._seen.argmin())
        self._ids[place], self._layouts[place], self._vectors[place] = meme, layout, vector
        self._touch(place)

    def leaders(self, ids: Ids, layouts: Floats, vectors: Floats) -> Ids:
        found, filled = np.zeros_like(ids), np.count_nonzero(self._ids)
        close = layouts @ self._layouts[:filled].T >= grouping.LEAST_BY_LAYOUT
        for index in np.flatnonzero(close.any(1)):
            places = np.flatnonzero(close[index])
            places = places[self._vectors[places] @ vectors[index] >= grouping.LEAST_BY_VECTOR]
            if len(places):
                place = places[self._ids[places].argmin()]
                found[index] = self._ids[place]
                self._touch(place)
        new = np.flatnonzero(found == 0)
        first = new[grouping.same_template(layouts[new], vectors[new])]
        found[new] = ids[first]
        for index in np.unique(first):
            self.remember(ids[index], layouts[index], vectors[index])
        return found

    def _touch(self, place: int) -> None:
        self._clock += 1
        self._seen[place] = self._clock


def _signatures(memes: Sequence[Meme]) -> tuple[Floats, Floats]:
    seen = [meme.result.features for meme in memes if meme.result.features]
    layouts = grouping.layout_vectors(np.array([each.layout for each in seen]))
    return layouts, np.array([each.picture for each in seen])


def _fingerprint(meme: Meme) -> Fingerprint | None:
    """A meme whose fingerprint is damaged stands alone, and holds up no other."""
    try:
        return fingerprint_of(meme.result)
    except InputError:
        return None
