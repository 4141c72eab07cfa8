"""Times descriptions, themes and a codebook on made-up results: python -m benchmarks.codebook FILE.

The collection is built in FILE, where a later run finds it.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.collection import Timing, made_up, show, timed
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.collection.collection import Collection
from memeapp.collection.describing import library_stages
from memeapp.collection.importing import add_all
from memeapp.collection.memes import Entry
from memeapp.collection.rescoring import BATCH, Rescorer
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.features import Features

_LABELS = 150


def measure(collection: Collection, pipeline: Pipeline) -> Iterator[Timing]:
    codebook, batch = collection.codebook, collection.memes.ids()[:BATCH]

    def define() -> None:
        codebook.define("dogs", "a dog")
        codebook.ranking("dogs")

    def answer() -> None:
        """As the app takes one: it is saved, fitted and scored, and the next meme is chosen."""
        lesson = codebook.lesson("dogs")
        lesson.outcome()
        codebook.label("dogs", int(lesson.to_label(1)[0]), True)

    yield timed("load the text tower", library_stages(False).descriptions, 1)
    yield timed("search by description", lambda: collection.search(shows="a dog in a hat"))
    yield timed("find themes", collection.find_themes, 1)
    yield timed("define and rank", define, 1)
    for meme in batch[:_LABELS].tolist():
        codebook.label("dogs", meme, meme % 3 == 0)
    yield timed(f"an answer after {_LABELS}", answer)
    lesson, rescorer = codebook.lesson("dogs"), Rescorer(collection.database, pipeline)
    yield timed("apply, ms a meme", lambda: codebook.apply_to(lesson, batch), 1, BATCH / 1000)
    pipeline.load(pictures=False)
    yield timed("rescore, ms a meme", lambda: rescorer.rescore(batch), 1, BATCH / 1000)
    codebook.remove("dogs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--size", type=int, default=200_000)
    options = parser.parse_args()
    pipeline = pipeline_of(Analyzer(device="cpu"))

    def as_ours(entry: Entry) -> Entry:
        made = entry.result.features
        assert made
        pictures = dict(zip(pipeline.picture_encoders, made.pictures.values(), strict=True))
        captions = dict(zip(pipeline.caption_encoders, made.captions.values(), strict=True))
        return replace(entry, result=replace(entry.result, features=Features(pictures, captions)))

    with Collection.open(options.file, create=True) as collection:
        if len(collection) < options.size:
            missing = islice(made_up(options.size), len(collection), None)
            add_all(collection.database, map(as_ours, missing))
        print(f"{len(collection):,} memes, in seconds", flush=True)
        show(measure(collection, pipeline))


if __name__ == "__main__":
    main()
