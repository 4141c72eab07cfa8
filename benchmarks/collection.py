"""Times a collection of made-up results: python -m benchmarks.collection 20000 200000 1000000.

They have every verdict, both vectors, and captions whose words follow Zipf's law. Each size is
measured in a process of its own, with the file in the system's cache. A million need 9 GB of disk.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from memeapp.collection.collection import Collection
from memeapp.collection.importing import add_all
from memeapp.collection.memes import Entry
from memeapp.collection.queries import Query
from memeapp.pages.report import overview
from memeapp.schema.features import BundleId, Features
from memeapp.schema.results import Analysis, Caption, Choice, Flag, Line, Verdict, verdict_fields
from memeapp.schema.tasks import TASKS

WIDTH, PAGE, REPEATS = 768, 24, 3
_ENCODERS = BundleId("vision", "0.0.0"), BundleId("language", "0.0.0")
_COMMONEST = "the you when that with they".split()
_GROUPED = 2000  # memes that are added last, and grouped as a run's are; at most a twentieth
HEADLINES = (
    *("import a result", "find a meme's reposts and template", "open, with charts and first page"),
    *("words, filter and sort", "more like this", "hand out and decide"),
)
Timing = tuple[str, float, float]  # seconds on the clock, and of CPU


def made_up(count: int, layouts: bool = False) -> Iterator[Entry]:
    random = np.random.default_rng(count)
    letters = random.integers(97, 123, (50_000, 6), np.uint8)
    words = np.array([*_COMMONEST, *(bytes(row).decode() for row in letters)])
    shares = np.cumsum(1 / np.arange(1, len(words) + 1))
    answers = [verdict_fields(_verdicts(random)) for _ in range(2000)]
    topics = random.standard_normal((4096, WIDTH), np.float32) / np.sqrt(2 * WIDTH, dtype="f4")
    for number in range(count):
        text = " ".join(words[np.searchsorted(shares, random.random(12) * shares[-1])].tolist())
        vector = topics[number % 4093] + np.roll(topics[number % 4091], number % 761)
        layout = random.integers(0, 256, (16, 16), np.uint8) if layouts else None
        risk = round(random.random() ** 4, 4)
        result = Analysis(
            f"memes/{number}.jpg",
            width=600,
            height=600,
            text=Caption(text, (Line(text, (20, 20, 580, 80), 0.99),)),
            flagged=risk > 0.5,
            risk=risk,
            reasons=("hate",) * (risk > 0.5),
            sha256=f"{count:032x}{number:032x}",
            features=Features({_ENCODERS[0]: vector}, {_ENCODERS[1]: vector[None]}, layout),
            **answers[number % len(answers)],
        )
        yield Entry(result, f"/memes/{count}/{number}.jpg")


def _verdicts(random: np.random.Generator) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    for name, task in TASKS.items():
        if task.labels:
            verdicts[name] = Choice.among(task.labels, random.dirichlet([1] * task.outputs), 0.5)
        else:
            score = round(random.random() ** 3, 4)
            level = int(score * 3.99) if task.has_level else None
            verdicts[name] = Flag(score > 0.25, score, abs(score - 0.25) < 0.02, level)
    return verdicts


def build(path: Path, count: int) -> Iterator[Timing]:
    """A fifth of the memes are marked as reposts: finding that many real ones would take hours."""
    with Collection.open(path, create=True) as collection:
        bulk = count - (grouped := min(_GROUPED, count // 20))
        yield timed("import a result", lambda: add_all(collection.database, made_up(bulk)), 1, bulk)
        ids = collection.memes.ids()
        collection.arrays.put("original", ids, np.where(ids % 5, ids, ids // 5 | 1))
        collection.arrays.put("template", ids, ids % 5000 + 1)
        add_all(collection.database, made_up(grouped, layouts=True))
        yield timed("find a meme's reposts and template", collection.group, 1, grouped)


def measure(path: Path) -> Iterator[Timing]:
    def opened() -> None:
        with Collection.open(path) as collection:
            collection.summary.counts()
            collection.summary.templates(2 * PAGE)
            overview(collection)
        page(Query(fold=True))

    def page(query: Query, number: int = 0) -> None:
        """As the app serves one: from opening the file to the page's results."""
        with Collection.open(path) as collection:
            ids = collection.find(query).ids
            assert list(collection.memes.each(ids[number * PAGE :][:PAGE], features=False))

    def decide() -> None:
        with Collection.open(path) as collection:
            (meme,) = collection.decisions.hand_out(Query(fold=True), "seat", 1)
            collection.decisions.decide(meme, "remove", "benchmark", reposts=True)

    with Collection.open(path) as collection:
        count, features = len(collection), collection.memes[7].result.features
    assert features
    queries = {
        "first page": Query(fold=True),
        "filter": Query(only=("sentiment=negative",), decision="undecided", fold=True),
        "sort": Query(sort="humour_score", ascending=True, fold=True),
        "a word in 1 meme of 6": Query("they", fold=True),
        "a word in 2 memes of 3": Query("the", fold=True),
        "a phrase of the commonest words": Query('"the you"', fold=True),
        "words, filter and sort": Query("the when", ("flagged",), sort="hate_score", fold=True),
        "more like this": Query(like=features.pictures, fold=True),
    }
    yield timed("open, with charts and first page", opened, 1)
    yield timed("a late page", partial(page, Query(fold=True), count // PAGE // 2))
    for name, query in queries.items():
        yield timed(name, partial(page, query))
    yield timed("hand out and decide", decide)


def _report(path: Path) -> None:
    show(measure(path))
    status = Path("/proc/self/status")
    peak = status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else "nan"
    print(
        f"  peak memory {float(peak) / 1e3:,.0f} MB, file {path.stat().st_size / 1e6:,.0f} MB",
        flush=True,
    )


def timed(name: str, work: Callable[[], object], repeats: int = REPEATS, per: float = 1) -> Timing:
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append(np.array([time.perf_counter(), time.process_time()]) - start)
    wall, cpu = np.median(times, axis=0) / per
    return name, wall, cpu


def show(timings: Iterator[Timing]) -> None:
    for name, wall, cpu in timings:
        print(f"  {name:<36} {wall:8.4f} wall {cpu:8.4f} CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20_000])
    parser.add_argument("--folder", type=Path, help="keeps the collections for the next run")
    options = parser.parse_args()
    with nullcontext(options.folder) if options.folder else TemporaryDirectory() as folder:
        for size in options.sizes:
            print(f"{size:,} memes, in seconds", flush=True)
            path = Path(folder, f"{size}.db")
            if not path.exists():
                show(build(path, size))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(_report, [path])


if __name__ == "__main__":
    main()
