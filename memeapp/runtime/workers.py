"""Spreads work over threads. The networks and the decoders release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """A lazy `map` that reads only a few items ahead, so that memory stays flat."""
    pool = ThreadPoolExecutor(threads, "memeapp")
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            while running and (len(running) >= 3 * threads or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_inline(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """An executor's `submit`, without the other thread."""
    done: Future[Result] = Future()
    done.set_result(work(item))
    return done
