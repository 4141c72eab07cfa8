"""Judges a collection's memes with other heads, from their stored vectors."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from memeapp.collection.arrays import Arrays, Ids
from memeapp.collection.codes import Codes
from memeapp.collection.database import Database
from memeapp.collection.memes import Memes
from memeapp.pipeline import notes
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import OWN
from memeapp.verdicts.heads import Heads
from memeapp.verdicts.second_opinion import with_opinion, without_opinion

BATCH = 500  # memes in a transaction, for which a reviewer's decision may have to wait
_ONE_PASSAGE = 256  # bytes of caption. Of a longer one's passages only the mean is stored.
LEFT = "clips, failures, and results without vectors of this bundle's encoder"


def batches(ids: Ids, progress: Callable[[int], object] = int) -> Iterator[Ids]:
    """`progress` is told each one's size when it is done."""
    for start in range(0, len(ids), BATCH):
        yield (batch := ids[start:][:BATCH])
        progress(len(batch))


def drop_unused_labels(database: Database) -> None:
    """So that no filter or column is left of a label that no result has any more."""
    Arrays(database).drop_empty(f"{OWN}_")


class Rescorer:
    """Each result keeps its other options, faces, blocklist matches, opinion and codebook labels."""

    def __init__(self, database: Database, pipeline: Pipeline) -> None:
        self._database, self._memes = database, Memes(database)
        self._pipeline = pipeline.using(**vars(Options(method=pipeline.options.method)))
        for method in self._pipeline.methods:
            if not isinstance(method, Heads):
                raise UsageError(f'"{method.name}" is a paper\'s method, which needs the pictures.')
        self._by_options: dict[str, Pipeline] = {}
        self._coded = {code.name for code in Codes(database)}

    def rescore(self, ids: Ids) -> int:
        """Returns how many it could. The others are left as they are."""
        done = {
            meme.id: (meme.result, self._rescored(meme.result)) for meme in self._memes.each(ids)
        }
        with self._database.writing():
            results = {}
            for meme in self._memes.each(ids):  # another writer may have changed one meanwhile
                old, new = done[meme.id]
                if new := new if meme.result == old else self._rescored(meme.result):
                    results[meme.id] = new
            self._memes.update(results)
        return len(results)

    def _rescored(self, result: Analysis) -> Analysis | None:
        pipeline = self._like(result).beside(result.post)
        if not (result.text and pipeline.options.judges and pipeline.can_revise(result)):
            return None
        caption, stored = result.text.value, result.features
        if stored and (result.post or len(caption.encode(errors="replace")) > _ONE_PASSAGE):
            result = replace(result, features=replace(stored, captions={}))
        new = pipeline.rejudge(without_opinion(result))
        if new.status != "ok":
            return None
        if result.blocklist and not new.blocklist:  # they may be of another machine's list
            reasons = ("blocklist", *(new.reasons or ()))
            new = replace(new, blocklist=result.blocklist, flagged=True, reasons=reasons)
        outdated = {*notes.remarks(result)}
        kept = (note for note in result.notes if note not in outdated)
        coded = {name: each for name, each in result.custom.items() if name in self._coded}
        earlier = result.options.get("method", ())
        bundles = {name: version for name, version in new.bundles.items() if name not in earlier}
        unchanged = stored and stored.captions.keys() >= {*pipeline.caption_encoders[:1]}
        new = replace(
            new,
            notes=tuple(dict.fromkeys([*kept, *new.notes])),
            custom=coded | new.custom,
            bundles=bundles | pipeline.bundles(picture=False),
            options={k: v for k, v in result.options.items() if k != "method"} | new.options,
            features=None if unchanged else new.features,
        )
        return with_opinion(new, result.second_opinion) if result.second_opinion else new

    def _like(self, result: Analysis) -> Pipeline:
        """The OCR is not run, so it need not be installed."""
        kept = {name: result.options.get(name) for name in ("only", "thresholds")}
        if (key := json.dumps(kept)) not in self._by_options:
            self._by_options[key] = self._pipeline.using(**kept)
        return self._by_options[key]
