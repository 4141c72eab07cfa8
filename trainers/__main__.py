"""`python -m trainers`: rebuild bundles from the source datasets, and score them."""

import argparse
import logging
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from platformdirs import user_cache_path

from memeapp.cli import run_reporting
from memeapp.cli.opinion_arguments import add_opinion_options, opinion_arguments
from memeapp.cli.opinions import round_for
from memeapp.opinions.large_model import LargeModel
from memeapp.papers import SYSTEMS
from memeapp.schema.errors import MissingExtraError, UsageError
from memeapp.store.manifest import Bundle, check_name
from memeapp.store.store import DEFAULT_BUNDLES, SHIPPED, Store, shipped_bundles
from trainers.datasets import fetching
from trainers.datasets.examples import Example
from trainers.datasets.layouts import LAYOUTS
from trainers.datasets.rendering import font_files
from trainers.papers.study import RESULTS, comparison_page
from trainers.workspace import Workspace

BACKBONES = ("bert", "densenet121", "detr", "resnet50", "vgg16")
RECIPES = (*DEFAULT_BUNDLES, "multilingual", "descriptions", *BACKBONES, *SYSTEMS)
_DOCS = Path(__file__).parent.parent / "docs"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m trainers", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("list", help="show the recipes").set_defaults(run=_list)
    commands.add_parser("compare", help="write the papers' table").set_defaults(run=_compare)
    fetch = commands.add_parser("fetch", help="download the data from its public sources")
    fetch.set_defaults(run=lambda options: fetching.fetch(options.data, options.mirror))
    fetch.add_argument("--data", type=Path, required=True, metavar="DIR")
    fetch.add_argument("--mirror", default=fetching.GITHUB, metavar="URL", help="in GitHub's place")
    build = commands.add_parser("build", help="train and export one bundle")
    build.set_defaults(run=_build)
    build.add_argument("recipe", choices=RECIPES, metavar="NAME")
    build.add_argument("--name", help="write a bundle of your own, in ./NAME, for --method")
    build.add_argument("--paper-settings", action="store_true", help="the paper's, which are slow")
    evaluate = commands.add_parser("evaluate", help="score the bundles end to end")
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("--method", metavar="NAME", help="with --layout: the bundle to score")
    evaluate.add_argument(
        "-o", "--output", type=Path, default=_DOCS / "evaluation.md", metavar="FILE"
    )
    evaluate.add_argument("--peers", type=Path, metavar="PYTHON", help="to score other tools with")
    add_opinion_options(evaluate, budget=True)
    for command in (build, evaluate):
        command.add_argument("--data", type=Path, required=True, metavar="DIR")
        command.add_argument("--layout", choices=LAYOUTS, help="--data is another dataset")
        command.add_argument("--fonts", type=Path, metavar="DIR", help="to render memes with")
        command.add_argument(
            "--cache", type=Path, default=user_cache_path("memeapp"), metavar="DIR"
        )
    options = parser.parse_args(arguments)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("trainers").setLevel(logging.INFO)
    return run_reporting(_run, options)


def _run(options: argparse.Namespace) -> int:
    try:
        options.run(options)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name}, which the trainers need,", "train") from error
    return 0


def _list(_: argparse.Namespace) -> None:
    shipped = shipped_bundles()
    for name in RECIPES:
        print(f"{name:<12} {shipped[name].manifest.summary if name in shipped else 'not built'}")


def _compare(_: argparse.Namespace) -> None:
    (_DOCS / "comparison.md").write_text(comparison_page(), encoding="utf-8")
    print(f"Wrote {_DOCS / 'comparison.md'}")


def _inputs(options: argparse.Namespace) -> tuple[Workspace, list[Example] | None]:
    if not options.data.exists():
        raise UsageError(f"--data {options.data} does not exist.")
    fonts = font_files(options.fonts) if options.fonts else [None]
    if not fonts:
        raise UsageError(f"--fonts {options.fonts} has no font files.")
    examples = LAYOUTS[options.layout](options.data) if options.layout else None
    return Workspace(options.data.resolve(), options.cache, SHIPPED, fonts), examples


def _build(options: argparse.Namespace) -> None:
    recipe, name = options.recipe, options.name
    if (options.layout or name) and recipe not in ("heads", *SYSTEMS):
        raise UsageError("--layout and --name are for heads and the papers' methods.")
    if not name and (options.layout or options.paper_settings):
        raise UsageError("Add --name NAME, so that the shipped bundle stays as it is.")
    if recipe == "heads" and name and not options.layout:
        raise UsageError("Heads of your own need data of your own: add --layout.")
    if name and (check_name(name) in ("default", *RECIPES) or Path(name).exists()):
        raise UsageError(f'"{name}" is taken, by a bundle or a folder here. Choose another --name.')
    workspace, examples = _inputs(options)
    workspace = replace(workspace, output=Path()) if name else workspace
    module = recipe.replace("-", "_")
    bundle: Bundle
    if recipe in SYSTEMS:
        from trainers.papers.job import Job

        job = Job(workspace, recipe, name or recipe, examples, options.paper_settings)
        bundle = import_module(f"trainers.papers.{module}").build(job)
        print(job.study.save(workspace.cache if name else RESULTS))
    elif recipe in BACKBONES:
        bundle = import_module("trainers.papers.backbones").build(workspace, recipe)
    elif examples:
        bundle = import_module("trainers.recipes.heads").build_for(workspace, name, examples)
    else:
        bundle = import_module(f"trainers.recipes.{module}").build(workspace)
    print(f"Wrote {bundle.folder}")
    if name:
        print(
            f"Use it with --method {name}, or give it to the app: memeapp bundles pull --from {name}"
        )


def _evaluate(options: argparse.Namespace) -> None:
    from trainers.evaluation import page

    if options.method and not options.layout:
        raise UsageError("--method needs --layout, to say what to score it on.")
    workspace, examples = _inputs(options)
    if round_ := round_for(options, LargeModel.given(Store().home, **opinion_arguments(options))):
        print(page.with_second_opinion(workspace, examples, options.method, round_))
    elif examples:
        print(page.on_other_data(workspace, examples, options.method))
    else:
        options.output.write_text(
            page.page(replace(workspace, peers=options.peers)), encoding="utf-8"
        )
        print(f"Wrote {options.output}")


if __name__ == "__main__":
    sys.exit(main())
