"""`memeapp themes`."""

from argparse import Namespace

from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.collection.collection import Collection


def run(options: Namespace) -> int:
    with Collection.open(options.collection) as collection:
        if collection.database.path is None:
            collection.group()
        themes = collection.find_themes(options.count)
        print(f"{'theme':>5} {'memes':>8}  words and examples")
        for theme in themes:
            print(f"{theme.number:>5} {theme.size:>8,}  {printable(theme.name)}")
            for meme in collection.memes.each(theme.examples[:3], features=False):
                print(" " * 18 + printable(meme.result.source or ""))
        if left := len(collection) - sum(theme.size for theme in themes):
            say(f"Left out: {left:,} without a picture that the commonest encoder saw.")
    return 0
