"""`memeapp sample`."""

from argparse import Namespace

from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.cli.shares import print_table
from memeapp.collection.collection import Collection
from memeapp.collection.database import Database
from memeapp.collection.study.agreement import agreements
from memeapp.collection.study.sample import Sample
from memeapp.pages.study import agreement_table
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    with Collection.open(options.collection) as collection:
        if options.action == "draw":
            collection.sample.draw(options.size, options.verdicts, seed=options.seed)
        elif options.action == "forget":
            collection.sample.forget(options.coder)
        elif options.action == "import":
            if options.coder and options.sheets[1:]:
                raise UsageError("--coder is for one sheet at a time.")
            for sheet in options.sheets:
                for remark in collection.sample.read(sheet, coder=options.coder):
                    say(remark)
        _describe(collection.database)
        if options.action == "agreement":
            print_table(agreement_table(agreements(collection.database)))
    return 0


def _describe(database: Database) -> None:
    draw = (sample := Sample(database)).required()
    asked = ", ".join(question.plain_name for question in draw.questions)
    drawn = f"{len(draw.memes):,} of {draw.population:,} memes, with seed {draw.seed}"
    print(printable(f"The sample has {drawn}, and asks for: {asked}."))
    for coder in sample.coders():
        print(printable(f"{coder} has coded {sample.finished(draw, coder).sum():,}."))
