"""`memeapp search`."""

import sys
from argparse import Namespace

from memeapp.batch.formats import Lines
from memeapp.cli import say
from memeapp.collection.collection import Collection
from memeapp.media.decoding import decode
from memeapp.runtime.devices import choose_device
from memeapp.schema.errors import BundleError, InputError
from memeapp.schema.features import Features
from memeapp.schema.results import Analysis
from memeapp.stages import Stages
from memeapp.store.store import Store


def run(options: Namespace) -> int:
    with Collection.open(options.collection) as collection:
        like = _seen(collection, options) if options.like else None
        results = collection.search(
            " ".join(options.words),
            shows=options.shows,
            like=like,
            where=options.where,
            limit=options.limit,
            offline=options.offline,
        )
        lines = Lines(options.format, collection.summary.own_labels(), collection.metadata.types())
    sys.stdout.buffer.write((lines.header() + "".join(map(lines.line, results))).encode())
    if not results:
        say("No meme matches.")
    return 0


def _seen(collection: Collection, options: Namespace) -> Analysis:
    """The picture, as each encoder that the collection's pictures went through sees it."""
    if not (encoders := collection.vectors.encoders()):
        raise InputError(f"{options.collection} has no picture vectors. A table holds none.")
    picture = decode(options.like)[0]
    stages, vectors = Stages(Store(offline=options.offline), choose_device(options.device)), {}
    for encoder, memes in encoders.items():
        try:
            vectors[encoder] = stages.vision(encoder).encode(picture)
        except BundleError as error:
            if len(encoders) == 1:
                raise
            say(f"Left out: {memes.sum():,} of the memes, which {encoder} saw. {error}")
    return Analysis(options.like, features=Features(vectors))
