"""Analyses items on all cores, in order, and identical files once."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from memeapp.batch.captions import unlike_note
from memeapp.batch.inputs import Inputs, Item
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import BundleError, InputError
from memeapp.schema.results import Analysis

SAMPLE = 16  # pictures that are read to see whether given captions are their own


class Batch:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.inputs = pipeline, Inputs()
        self.repeats = 0
        # An unnamed database lives in a scratch file, so memory stays flat however long the run.
        self._known = sqlite3.connect("", check_same_thread=False)
        self._known.execute("create table results (digest blob primary key, result text)")
        self._lock = threading.Lock()
        self._in_hand: WeakValueDictionary[bytes, Any] = WeakValueDictionary()
        self._runs: WeakSet[Generator[Analysis, None, None]] = WeakSet()

    def run(self, items: Iterable[Item], threads: int | None = None) -> Iterator[Analysis]:
        self._runs.add(run := in_order(self.analyze, items, threads or self._pipeline.workers))
        return run

    def analyze(self, item: Item) -> Analysis:
        """The result has the file's `sha256`, unless that could not be read."""
        try:
            content, sha256 = self.inputs.meme(item)
        except InputError as error:
            return self._pipeline.failure(item.source, error)
        digest = hashlib.sha256(
            ascii((sha256, item.text, item.post, item.compare)).encode()
        ).digest()
        with self._lock:
            turn = self._in_hand.setdefault(digest, threading.Lock())
        with turn:  # a twin that arrives meanwhile waits for this one's result
            with self._lock:
                known = self._known.execute(
                    "select result from results where digest = ?", [digest]
                ).fetchone()
                self.repeats += bool(known)
            if known:
                return replace(Analysis.from_dict(json.loads(known[0])), source=item.source)
            result = self._pipeline.beside(item.post).analyze_inline(content, item.text)
            unlike = item.compare and result.status == "ok" and self._unlike(content, item.text)
            result = replace(
                result, sha256=sha256, notes=(unlike, *result.notes) if unlike else result.notes
            )
            self._remember(digest, result)
        return replace(result, source=item.source)

    def recall(self, item: Item) -> Analysis:
        """After a run: a result of it once more, or one of an earlier run made again."""
        repeats = self.repeats
        result, self.repeats = self.analyze(item), repeats
        return result

    def with_comparisons(self, items: Sequence[Item]) -> list[Item]:
        """Marks the pictures to be read although they have a caption: all, if a sample disagrees."""
        captioned = [item for item in items if item.text]
        if not self._pipeline.options.reads or not captioned:
            return list(items)
        if len(captioned) > SAMPLE:
            sample = (
                captioned[(2 * n + 1) * len(captioned) // (2 * SAMPLE)] for n in range(SAMPLE)
            )
            with closing(in_order(self._disagrees, sample, self._pipeline.workers)) as found:
                if not any(found):
                    return list(items)
        return [replace(item, compare=bool(item.text)) for item in items]

    def close(self) -> None:
        """Waits for the threads of an abandoned run, which still use the archive and the database."""
        for run in list(self._runs):
            run.close()
        self.inputs.close()
        with self._lock:
            self._known.close()

    def _unlike(self, content: bytes | str, given: str | None) -> str | None:
        try:
            read = self._pipeline.reader.analyze_inline(content).text
        except BundleError:  # with captions, a run must work where the OCR was never pulled
            return None
        return unlike_note(given or "", read) if read else None

    def _disagrees(self, item: Item) -> bool:
        try:
            return bool(self._unlike(self.inputs.meme(item)[0], item.text))
        except InputError:
            return False

    def _remember(self, digest: bytes, result: Analysis) -> None:
        stored = json.dumps(result.to_dict())
        with self._lock:
            try:
                self._known.execute("insert into results values (?, ?)", [digest, stored])
            except sqlite3.OperationalError as error:
                raise OSError(f"the scratch folder is full or unusable ({error})") from error
