"""A collection as the output of a run: `analyze -o NAME.db`, and the app's runs."""

import json
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from memeapp.batch.output import Output, Run, alone
from memeapp.batch.resuming import Edits, Known
from memeapp.collection.arrays import Arrays
from memeapp.collection.codes import Codes
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database
from memeapp.collection.groups import Grouper
from memeapp.collection.memes import Entry, Meme, Memes
from memeapp.collection.pictures import has_shape
from memeapp.collection.standing import PROVISIONAL
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.verdicts.second_opinion import with_opinion

_SECONDS = 0.5  # between commits; a kill costs the results of this long, and a rerun makes them


class CollectionOutput(Output):
    """A meme that is analysed again keeps its number, and so its decisions and labels.

    It is analysed again if other bundles or options made its result, or with `again`. Other
    options may report less, so they replace a result only with `again` or `any_options`.
    """

    def __init__(
        self,
        database: Database,
        run: Run,
        again: bool = False,
        any_options: bool = False,
        private: bool = False,
    ) -> None:
        """`private` keeps the folders of this machine out of the results."""
        self._database, self._run, self._private = database, run, private
        self._again, self._replaces_any = again, again or any_options
        self._coded = {code.name for code in Codes(database)}
        self._memes, self._grouper = Memes(database), Grouper(database)
        self._ids: list[int] = []
        self.known = [] if again else self._known()
        self._moved: dict[str | None, int] = {}  # by content, to be analysed in a new place
        self._ready: deque[Analysis] = deque()
        self._ended, self._failures = threading.Event(), list[Exception]()
        self._committer = threading.Thread(target=self._commit_often, daemon=True)

    def start(self, edits: Edits) -> None:
        with self._database.writing():
            moved = {self._ids[index]: item for index, item in edits.items() if item}
            for meme in self._memes.each(list(moved), features=False):
                item = moved[meme.id]
                self._memes.move(meme.id, item.place)
                result = replace(meme.result, source=item.source, path=item.place)
                self._memes.update({meme.id: self._told(result)})
        for index in (index for index, item in edits.items() if item is None):
            if not os.path.lexists(self.known[index].place):
                self._moved[self.known[index].sha256] = self._ids[index]
        self._committer.start()

    def write(self, result: Analysis) -> None:
        for failure in self._failures:
            raise failure
        for meme in self._memes.at(result.path) if result.path and not self._replaces_any else ():
            if _shows(meme, result) and meme.result.options != self._run.options:
                raise InputError(
                    f"The collection has {result.source} with other options, "
                    f"{meme.result.options}. Give the same, choose another file, or pass --overwrite."
                )
        self._ready.append(result)

    def close(self, complete: bool) -> None:
        self._ended.set()
        if self._committer.ident:
            self._committer.join()
            for failure in self._failures:
                raise failure
            self._commit()
            Corrections(self._database).link()

    def _known(self) -> list[Known]:
        with self._database.reading() as sql:
            arrays, settings = Arrays(self._database), sql.execute("SELECT * FROM settings")
            fitting = [
                number
                for number, bundles, options in settings
                if json.loads(options) == self._run.options
                and json.loads(bundles).items() <= self._run.bundles.items()
            ]
            done, failed = np.isin(arrays["settings"], fitting), arrays.marked("failed")
            done &= ~arrays.marked(PROVISIONAL)
            known = []
            for meme, place, sha256 in sql.execute(
                "SELECT id, place, sha256 FROM memes WHERE current AND place IS NOT NULL"
            ):
                if done[meme] and (sha256 or failed[meme]):
                    self._ids.append(meme)
                    known.append(Known(os.fsdecode(place), sha256, bool(failed[meme])))
        return known

    def _commit_often(self) -> None:
        try:
            while not self._ended.wait(_SECONDS):
                if self._ready:
                    self._commit()
        except Exception as error:  # `write` raises it, on the caller's thread
            self._failures.append(error)

    def _commit(self) -> None:
        new, again = [], {}
        with self._database.writing():
            for result in [self._ready.popleft() for _ in range(len(self._ready))]:
                if result.path and (moved := self._moved.pop(result.sha256, None)):
                    self._memes.move(moved, result.path)
                there = self._memes.at(result.path) if result.path else []
                same = next((meme for meme in there if _shows(meme, result)), None)
                if result.status != "ok" and not result.sha256 and there:
                    continue  # a file that cannot be read just now keeps its result
                self._memes.retire([meme.id for meme in there if meme is not same])
                if same:
                    again[same.id] = self._told(self._renewed(same.result, result))
                else:
                    new.append(Entry(self._told(result), result.path))
            self._memes.update(again)
            Arrays(self._database).put("template", list(again), np.nan)  # their vectors are new
            self._memes.add(new)
        self._grouper.catch_up()

    def _renewed(self, old: Analysis, new: Analysis) -> Analysis:
        """With what no analysis gives. An opinion stays with the words that it was about."""
        coded = {name: each for name, each in old.custom.items() if name in self._coded}
        metadata = old.metadata if new.metadata is None else new.metadata
        new = replace(new, metadata=metadata, custom=coded | new.custom)
        words, earlier = ((each.text and each.text.value, each.post) for each in (new, old))
        stands = not self._again and new.risk is not None and words == earlier
        return with_opinion(new, old.second_opinion) if stands and old.second_opinion else new

    def _told(self, result: Analysis) -> Analysis:
        return replace(result, path=None) if self._private else result


def _shows(meme: Meme, result: Analysis) -> bool:
    """Whether both are of one picture. A result of 1.0.0 has only its size to tell by."""
    if meme.result.sha256:
        return meme.result.sha256 == result.sha256
    return has_shape(meme.result, result.width, result.height)


@contextmanager
def open_collection_output(path: Path, run: Run, overwrite: bool) -> Iterator[Output]:
    """Nothing is ever erased: `overwrite` analyses the given memes again."""
    existed = path.exists()
    with alone(path.resolve()), closing(Database(path, create=True)) as database:
        output = CollectionOutput(database, run, again=overwrite)
        try:
            yield output
        finally:
            output.close(True)
            if not existed and len(Arrays(database)) == 1:  # the run never began
                database.close()
                path.unlink()
