"""`memeapp codebook`."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial

from tqdm import tqdm

from memeapp.adaptation.bundling import check_free
from memeapp.adaptation.scoring import Outcome
from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.cli.adapt import print_outcomes
from memeapp.cli.rescore import writable
from memeapp.collection.codebook import category_of, drafted
from memeapp.collection.codebook_bundles import bundle_codebook
from memeapp.collection.collection import Collection
from memeapp.collection.describing import library_stages
from memeapp.collection.memes import Meme
from memeapp.pipeline.registry import default_heads
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    if getattr(options, "limit", 1) < 1:
        raise UsageError("The limit must be 1 or more.")
    with writable(options.collection) as collection:
        _ACTIONS[options.action](collection, options)
    return 0


def _list(collection: Collection, _: Namespace) -> None:
    codebook, outcomes = collection.codebook, list[Outcome]()
    for code in codebook.codes:
        lesson = codebook.lesson(code.name)
        print(printable(f"{code.name}: {code.wording} ({len(lesson.answers):,} labelled)"))
        outcomes += filter(None, [lesson.outcome()])
    if outcomes:
        print_outcomes(outcomes)
    elif not list(codebook.codes):
        say("The codebook is empty.")


def _define(collection: Collection, options: Namespace) -> None:
    code = drafted(options.label, options.description, list(map(category_of, options.category)))
    collection.codebook.adopt(code, partial(library_stages, options.offline))
    if any(code.descriptions):
        _rank(collection, Namespace(**vars(options) | {"category": None}))


def _rank(collection: Collection, options: Namespace) -> None:
    codebook = collection.codebook
    categories = codebook.lesson(options.label).code.categories
    for category in [options.category] if options.category or not categories else categories:
        if category:
            print(printable(f"{category}:"))
        _print(codebook.ranking(options.label, category, options.limit))


def _next(collection: Collection, options: Namespace) -> None:
    _print(collection.codebook.to_label(options.label, options.limit))


def _label(collection: Collection, options: Namespace) -> None:
    with collection.database.writing():
        for meme in options.memes:
            collection.codebook.label(options.label, meme, options.answer, "command line")


def _apply(collection: Collection, options: Namespace) -> None:
    with tqdm(total=(total := len(collection)), disable=None) as bar:
        count = collection.codebook.apply(options.label, bar.update)
    say(f"Applied to {count:,} of {total:,}." + " The others have no vectors." * (count < total))


def _remove(collection: Collection, options: Namespace) -> None:
    collection.codebook.remove(options.label)


def _bundle(collection: Collection, options: Namespace) -> None:
    stages = library_stages(options.offline)
    check_free(stages.store, options.name)
    bundle = bundle_codebook(collection, stages.store, default_heads(stages), options.name)
    if left := [
        c.name for c in collection.codebook.codes if c.name not in bundle.settings["tasks"]
    ]:
        say(f"Left out, with too few examples: {', '.join(left)}.")
    print(f"Wrote {bundle.folder}. Use it with --method {options.name}.")


def _print(memes: Iterable[Meme]) -> None:
    for meme in memes:
        source, text = meme.result.source or "(text)", meme.result.text
        print(printable(f"{meme.id:>8}  {source:<32} {text.value if text else ''}"))


_ACTIONS = {
    **{"list": _list, "define": _define, "rank": _rank, "next": _next},
    **{"label": _label, "apply": _apply, "remove": _remove, "bundle": _bundle},
}
