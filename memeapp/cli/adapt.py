"""`memeapp adapt`."""

from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from memeapp.adaptation.adapting import FOLDS, LEAST_EXAMPLES, adapt
from memeapp.adaptation.labels import labels_of, own_labels
from memeapp.analyzer import Analyzer
from memeapp.batch.columns import printable
from memeapp.batch.formats import read_results
from memeapp.batch.inputs import Item
from memeapp.batch.runner import Batch
from memeapp.batch.tables import TEXT_COLUMNS, Row, RowIndex, read_table
from memeapp.cli import say
from memeapp.encoders.wording import normalise
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.results import Features
from memeapp.store.manifest import Bundle, check_name
from memeapp.store.store import shipped_bundles


def run(options: Namespace) -> int:
    rows = read_table(options.labels)
    own = own_labels(rows)
    labels = {row.line: labels_of(row, own, options.labels) for row in rows}
    rows = [row for row in rows if labels[row.line]]
    analyzer = Analyzer(only="text,sentiment", device=options.device, offline=options.offline)
    store = analyzer.stages.store
    if check_name(options.name) in ("default", *store.names(), *shipped_bundles()):
        raise UsageError(f'There is a bundle "{options.name}" already. Choose another --name.')
    base = analyzer.stages.method(options.base).bundle
    if base.manifest.kind != "heads":
        raise UsageError(f'"{options.base}" is a paper\'s method, and cannot be adapted.')
    features = _from_results(analyzer, rows, options, base) if options.results else {}
    features |= _from_pictures(
        analyzer, [row for row in rows if row.line not in features], options.labels
    )
    bundle, outcomes, passed_over = adapt(
        store, base, options.name, [(features[r.line], labels[r.line]) for r in rows]
    )

    print(
        f"{'task':<18} {'memes':>6}  {'measure':<9} before  after ({FOLDS}-fold cross-validation)"
    )
    for outcome in outcomes:
        before = "-" if outcome.before is None else f"{outcome.before:.3f}"
        print(
            f"{printable(outcome.task):<18} {outcome.memes:>6}  {outcome.measure:<9} {before:>6}  "
            f"{outcome.after:.3f}"
        )
    if passed_over:
        say(
            f"Left as they were, for want of {LEAST_EXAMPLES} examples each of two values: "
            f"{', '.join(passed_over)}."
        )
    print(f"Wrote {bundle.folder}. Use it with --method {options.name}.")
    return 0


def _from_results(
    analyzer: Analyzer, rows: list[Row], options: Namespace, base: Bundle
) -> dict[int, Features]:
    index, found = RowIndex(rows, options.labels), {}
    for stored in read_results(options.results):
        if stored.result is None:
            raise InputError(
                f"{options.results} is a CSV, which holds no vectors. Give JSON Lines or Parquet."
            )
        row = index.find(stored.result["source"] or "")
        if (
            row
            and stored.result["features"]
            and base.manifest.requires.items() <= stored.result["bundles"].items()
        ):
            if row.line in found:
                raise InputError(
                    f'{options.labels}, line {row.line}: "{row.file}" fits several results. '
                    "Give more of its path."
                )
            found[row.line] = Features.from_dict(stored.result["features"])
            caption = row.first(TEXT_COLUMNS)
            if caption and normalise(caption) != normalise(stored.row["text"] or ""):
                found[row.line] = replace(
                    found[row.line], caption=analyzer.stages.language().encode(caption)
                )
    return found


def _from_pictures(analyzer: Analyzer, rows: list[Row], table: Path) -> dict[int, Features]:
    """A picture is looked for from the table's folder, then from the current one."""
    items = []
    for row in rows:
        path = next((p for p in (table.parent / row.file, Path(row.file)) if p.is_file()), None)
        if path is None:
            raise InputError(
                f'{table}, line {row.line}: "{row.file}" is not a file here, nor among the --results.'
            )
        items.append(Item(row.file, str(path), text=row.first(TEXT_COLUMNS) or None))
    found = {}
    with closing(Batch(analyzer)) as batch:
        for row, result in zip(
            rows,
            tqdm(batch.run(items), total=len(items), disable=None if items else True),
            strict=True,
        ):
            if result["error"]:
                raise InputError(f"{table}, line {row.line}: {row.file}: {result['error']}")
            found[row.line] = Features.from_dict(result["features"])
    return found
