"""Times memeapp through each interface that users call. Times are mean seconds a meme."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from benchmarks.processes import MEMEAPP
from memeapp.analyzer import Analyzer
from memeapp.pipeline.trials import EXAMPLES

Item = TypeVar("Item")
WARM_UP = EXAMPLES[0]


def each(work: Callable[[Item], object], items: Sequence[Item]) -> list[float]:
    """The seconds that each item takes, after one call to warm up."""
    work(items[0])
    seconds = []
    for item in items:
        start = time.perf_counter()
        work(item)
        seconds.append(time.perf_counter() - start)
    return seconds


def batch_pace(analyzer: Analyzer, paths: Sequence[Path]) -> float:
    start = time.perf_counter()
    count = sum(1 for _ in analyzer.analyze_many(paths))
    return (time.perf_counter() - start) / count


@contextmanager
def running_app() -> Iterator[str]:
    with subprocess.Popen(
        [*MEMEAPP, "app", "--no-browser", "--device", "cpu"], stdout=subprocess.PIPE, text=True
    ) as app:
        try:
            yield next(
                found[0] for line in app.stdout or () if (found := re.search(r"http\S+", line))
            )
        finally:
            app.terminate()


def api_pace(url: str, paths: Sequence[Path], clients: int = 1) -> float:
    """Of /v1/analyze, with this many requests in hand at once."""
    import httpx

    with httpx.Client(base_url=url, timeout=None) as http, ThreadPoolExecutor(clients) as pool:

        def ask(path: Path) -> None:
            http.post("v1/analyze", files={"file": path.read_bytes()}).raise_for_status()

        ask(WARM_UP)
        start = time.perf_counter()
        list(pool.map(ask, paths))
        return (time.perf_counter() - start) / len(paths)


def browser_pace(url: str, paths: Sequence[Path]) -> float:
    """From choosing a file to seeing its verdict. The browser shares the cores."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        seconds = []
        for path in (WARM_UP, *paths):
            chooser = page.locator("#picture input[type=file]")
            page.locator(".m-screen[aria-busy=false]").wait_for()
            start = time.perf_counter()
            chooser.set_input_files(path)
            page.wait_for_function("document.querySelector('#sentiment .m-verdict')")
            seconds.append(time.perf_counter() - start)
    return sum(seconds[1:]) / len(seconds[1:])
