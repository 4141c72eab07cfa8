"""Spreads work over threads. The networks and the decoders release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_HELPERS: ContextVar[Executor | None] = ContextVar("helpers", default=None)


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


def helped(pool: Executor, work: Callable[..., Result], *arguments: object) -> Result:
    """Runs `work` here, and lets the pool's idle threads take part in its calls of `shared`."""
    token = _HELPERS.set(pool)
    try:
        return work(*arguments)
    finally:
        _HELPERS.reset(token)


def shared(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`. Helpers start from the last item, and none is waited for unless it has started."""
    if (pool := _HELPERS.get()) is None or len(items) < 2:
        return list(map(work, items))
    offers = [pool.submit(work, item) for item in reversed(items[1:])][::-1]
    try:
        return [work(items[0])] + [
            work(item) if offer.cancel() else offer.result()
            for item, offer in zip(items[1:], offers, strict=True)
        ]
    finally:
        for offer in offers:
            offer.cancel()
