"""The second opinions of `memeapp analyze`. Without a model, each step does nothing."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from memeapp.batch.columns import printable
from memeapp.batch.inputs import Item
from memeapp.batch.opinions import Following
from memeapp.batch.output import Output, Stream
from memeapp.batch.runner import Batch
from memeapp.cli import say
from memeapp.collection.database import Database
from memeapp.collection.opinions import ask_about
from memeapp.opinions.choosing import Budget
from memeapp.opinions.large_model import LargeModel
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Analysis


def round_for(options: Namespace, large: LargeModel | None) -> Round | None:
    budget = Budget(options.second_opinion_share, options.second_opinion_seconds)
    if large is None and budget != Budget():
        raise UsageError("A share or a time is for a second opinion. Name its model too.")
    if large and large.server.elsewhere:
        say(f"Memes that get a second opinion are sent to {large.server.elsewhere}.")
    return Round(large, budget) if large else None


class Opinions:
    def __init__(self, options: Namespace, large: LargeModel | None) -> None:
        self._round, self._text = round_for(options, large), options.text
        self._items: dict[str, Item] = {}  # by place, as a table writes it
        self._following: Following | None = None

    def note(self, items: Iterable[Item]) -> None:
        """Memes of this run, whether or not they are done already."""
        if self._round:
            self._items |= {printable(item.place): item for item in items}

    def noted(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.note([item])
            yield item

    def beside(
        self, results: Iterator[Analysis], batch: Batch, output: Output, format_: str, files: bool
    ) -> Iterator[Analysis]:
        """A program that asks about one meme expects one line, so only that one waits."""
        if self._round is None:
            return results
        if not files:
            cases = [Case.of(result, None, self._text) for result in results]
            if not cases:
                say("That text is done already. To ask about it now, pass --overwrite.")
            return iter(self._round.all_of(cases))
        following = Following(self._round, batch, self._items)
        if len(self._items) == 1 and isinstance(output, Stream) and format_ != "table":
            return following.at_once(results)
        self._following = following
        return following.passing(results)

    def give_to(self, output: Output, stamp: dict[str, Any]) -> None:
        """A file's results are changed in place. A stream gets those results a second time."""
        if (following := self._following) is None:
            return
        with _progress(following.round) as bar:
            if output.can_amend:
                following.amend(output)
                return
            with closing(following.again()) as results:
                for result in results:
                    with bar.external_write_mode() if output.on_screen else nullcontext():
                        output.write(replace(result, options=stamp))

    def finish(self, collection: Path | None) -> None:
        if (round_ := self._round) is None:
            return
        if collection and self._following:
            with closing(Database(collection)) as database, _progress(round_):
                ask_about(database, round_, self._items)
        if self._following or round_.answered < round_.chosen:
            say(str(round_))


@contextmanager
def _progress(round_: Round) -> Iterator[Any]:
    def show(_: Round) -> None:
        bar.total = round_.chosen
        bar.update(round_.done - bar.n)

    interval = 0.2 if sys.stderr.isatty() else 10
    with tqdm(unit=" opinions", mininterval=interval, delay=interval, leave=False) as bar:
        round_.watch = show
        yield bar
