"""Analyses items on all cores, in order, and identical files once."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from memeapp.batch.inputs import Inputs, Item
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis


class Batch:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.inputs = pipeline, Inputs()
        self.repeats = 0
        # An unnamed database lives in a scratch file, so memory stays flat however long the run.
        self._known = sqlite3.connect("", check_same_thread=False)
        self._known.execute("create table results (digest blob primary key, result text)")
        self._lock = threading.Lock()
        self._in_hand: WeakValueDictionary[bytes, Any] = WeakValueDictionary()

    def run(self, items: Iterable[Item], threads: int | None = None) -> Iterator[Analysis]:
        return in_order(self.analyze, items, threads or self._pipeline.workers)

    def analyze(self, item: Item) -> Analysis:
        try:
            content = self.inputs.read(item)
        except InputError as error:
            return self._pipeline.failure(item.source, error)
        digest = (
            hashlib.sha256(content).digest() + hashlib.sha256(ascii(item.text).encode()).digest()
        )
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
            result = self._pipeline.analyze_inline(content, item.text)
            stored = json.dumps(result.to_dict())
            with self._lock:
                try:
                    self._known.execute("insert into results values (?, ?)", [digest, stored])
                except sqlite3.OperationalError as error:
                    raise OSError(f"the scratch folder is full or unusable ({error})") from error
        return replace(result, source=item.source)

    def close(self) -> None:
        self.inputs.close()
        self._known.close()
