"""`memeapp export`."""

from argparse import Namespace

from memeapp.cli import say
from memeapp.collection.collection import Collection
from memeapp.collection.database import is_database
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    with opened(options) as collection:
        for remark in collection.export(options.output, options.what or "results"):
            say(remark)
    say(f"Wrote {options.output}")
    return 0


def opened(options: Namespace) -> Collection:
    """The collection, unless -o would destroy it or another."""
    source, output = options.collection, options.output
    if output.exists() and source.exists() and output.samefile(source):
        raise UsageError("That would overwrite the results. Give -o another file.")
    if is_database(output):
        raise UsageError(f"{output} is a collection, which is never overwritten.")
    return Collection.open(source)
