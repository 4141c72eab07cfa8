"""`memeapp adapt`."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from memeapp.adaptation.adapting import adapt
from memeapp.adaptation.bundling import check_free
from memeapp.adaptation.examples import labelled_examples
from memeapp.adaptation.labels import LEAST_EXAMPLES
from memeapp.adaptation.scoring import FOLDS, Outcome
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.collection.importing import stored_in
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import UsageError
from memeapp.store.manifest import LABELS
from memeapp.verdicts.heads import Heads


def run(options: Namespace) -> int:
    if bool(options.labels) == bool(options.refit):
        raise UsageError("Give a table of labels, or --refit with a bundle of your own.")
    analyzer = Analyzer(only="text,sentiment", device=options.device, offline=options.offline)
    pipeline = pipeline_of(analyzer).using(method=[options.base])
    store, base = pipeline.store, pipeline.methods[-1]
    check_free(store, options.name)
    if not isinstance(base, Heads):
        raise UsageError(f'"{options.base}" is a paper\'s method, and cannot be adapted.')
    table = options.labels or _kept_labels(pipeline, options.refit)
    examples = labelled_examples(pipeline, table, options.results, say, stored_in)
    bundle, outcomes, passed_over = adapt(store, base, options.name, examples)
    print_outcomes(outcomes)
    if passed_over:
        say(
            f"Not changed, as each needs {LEAST_EXAMPLES} examples of each of two values: "
            f"{', '.join(passed_over)}."
        )
    print(f"Wrote {bundle.folder}. Use it with --method {options.name}.")
    return 0


def print_outcomes(outcomes: Iterable[Outcome]) -> None:
    print(
        f"{'task':<18} {'memes':>6}  {'measure':<9} before  after ({FOLDS}-fold cross-validation)"
    )
    for outcome in outcomes:
        before = "-" if outcome.before is None else f"{outcome.before:.3f}"
        print(
            f"{printable(outcome.task):<18} {outcome.memes:>6}  {outcome.measure:<9} {before:>6}  "
            f"{outcome.after:.3f}"
        )


def _kept_labels(pipeline: Pipeline, name: str) -> Path:
    bundle = pipeline.using(method=[name]).methods[-1].bundle
    if LABELS not in bundle.manifest.files:
        raise UsageError(
            f'Bundle "{name}" holds no labels to refit from. Give adapt their table instead.'
        )
    return bundle.file(LABELS)
