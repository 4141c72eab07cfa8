"""A run's results on their way into a collection: what is still to do, and what has been done."""

import hashlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from memeapp.batch.inputs import Inputs, Item
from memeapp.batch.output import Run
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database
from memeapp.collection.groups import Grouper
from memeapp.collection.importing import loose_entry
from memeapp.collection.memes import Entry, Meme, Memes
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

_SECONDS = 0.5  # between commits; a kill costs the results of this long, and a rerun makes them


class Filling:
    """Give `pending` the items, analyse what it yields, and `write` each result."""

    def __init__(self, database: Database, run: Run, again: bool = False) -> None:
        """With `again`, memes that it has are analysed anew. They keep their decisions."""
        self._database, self._run, self._again = database, run, again
        self._memes, self._grouper, self._inputs = Memes(database), Grouper(database), Inputs()
        self._asked: dict[str | None, deque[Entry]] = defaultdict(deque)
        self._ready: deque[Entry] = deque()
        self.earlier = self.failed = 0
        self._ended, self._failure = threading.Event(), list[BaseException]()
        self._committer = threading.Thread(target=self._commit_often, daemon=True)
        self._committer.start()

    def pending(self, items: Iterable[Item]) -> Iterator[Item]:
        """Those that are new, have changed, failed before, or were judged by other bundles."""
        met = set()
        for item in items:
            key = file_key(item)
            if key in met:
                continue
            met.add(key)
            digest, known = self._digest(item), self._memes.keyed(key)
            if known and digest is None and known.result.status == "ok":
                key = b"!" + key  # a file that cannot be read just now must not unseat its meme
            elif known and known.digest == digest and self._is_done(known):
                self.earlier += 1
                continue
            self._asked[item.source].append(Entry(Analysis(), key, item, digest))
            yield item

    def write(self, result: Analysis) -> None:
        for failure in self._failure:
            raise failure
        if asked := self._asked.get(result.source):
            self._ready.append(replace(asked.popleft(), result=result))
            if not asked:
                del self._asked[result.source]
        else:
            self._ready.append(loose_entry(result))
        self.failed += result.status != "ok"

    def close(self) -> None:
        self._ended.set()
        self._committer.join()
        self._inputs.close()
        self._commit()
        Corrections(self._database).link()

    def _is_done(self, known: Meme) -> bool:
        result = known.result
        if self._again or result.status != "ok":
            return False
        if result.options != self._run.options:
            raise InputError(
                f"The collection has {result.source} with other options, {result.options}. "
                "Choose another file, or pass --overwrite to analyse it again."
            )
        return result.bundles.items() <= self._run.bundles.items()

    def _digest(self, item: Item) -> bytes | None:
        try:
            return hashlib.sha256(self._inputs.read(item)).digest()
        except InputError:
            return None

    def _commit_often(self) -> None:
        try:
            self._grouper.catch_up(self._ended.is_set)  # what a kill left ungrouped
            while not self._ended.wait(_SECONDS):
                self._commit()
        except Exception as error:  # `write` raises it, on the caller's thread
            self._failure.append(error)

    def _commit(self) -> None:
        if entries := [self._ready.popleft() for _ in range(len(self._ready))]:
            self._memes.add(entries)
            self._grouper.catch_up()


def file_key(item: Item) -> bytes:
    place = os.fsencode(os.path.realpath(item.path)) + f"\0{item.member}".encode()
    return hashlib.sha256(place).digest()[:16]


@contextmanager
def filling(database: Database, run: Run, again: bool = False) -> Iterator[Filling]:
    with alone(database), closing(Filling(database, run, again)) as filled:
        yield filled


@contextmanager
def alone(database: Database) -> Iterator[None]:
    """One run at a time adds to a collection. Reviewers are not held up."""
    path = database.path and database.path.resolve()
    lock = path and FileLock(Path(f"{path}.lock"), timeout=0, thread_local=False)
    try:
        with lock or nullcontext():
            yield
    except Timeout as error:
        raise InputError(f"Another memeapp is adding to {database.path}.") from error
