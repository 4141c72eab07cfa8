"""`memeapp rescore`."""

from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from memeapp.analyzer import Analyzer
from memeapp.cli import say
from memeapp.collection.collection import Collection
from memeapp.collection.rescoring import LEFT
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    with writable(options.collection) as collection:
        analyzer = Analyzer(method=options.method, device="cpu", offline=options.offline)
        with tqdm(total=(total := len(collection)), disable=None) as bar:
            count = collection.rescore(analyzer, bar.update)
    say(f"Rescored {count:,} of {total:,}." + (f" Left as they were: {LEFT}." * (count < total)))
    return 0 if count or not total else 1


def writable(path: Path) -> Collection:
    """What is written to a result file's scratch collection would be lost."""
    collection = Collection.open(path)
    if collection.database.path is None:
        collection.close()
        raise UsageError(f'{path} is no collection. Make one: "memeapp export FILE -o NAME.db".')
    return collection
