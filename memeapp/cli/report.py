"""`memeapp report`."""

from argparse import Namespace

from memeapp.batch.columns import printable
from memeapp.cli.export import opened
from memeapp.pages.report import report
from memeapp.pages.study import Charted
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError, UsageError


def run(options: Namespace) -> int:
    with opened(options) as collection:
        if options.output.suffix.lower() not in ("", ".html", ".htm"):
            raise UsageError('A report is a web page: end -o in .html. "export" writes tables.')
        if not len(collection):
            raise InputError(f"There are no results in {options.collection}.")
        if collection.database.path is None:
            collection.group()
        charted = Charted(options.verdict, options.by, options.per)
        page = report(collection, options.collection.name, not options.no_pictures, charted)
    with replacing(options.output) as scratch:
        scratch.write_text(page, encoding="utf-8")
    print(printable(f"Wrote {options.output}"))
    return 0
