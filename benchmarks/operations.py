"""What the peers do not do: clips, other languages, the blocklist and a collection."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks import blocklist, collection, video
from benchmarks.interfaces import each
from memeapp.analyzer import Analyzer
from memeapp.reposts.blocklist import Blocklist
from memeapp.reposts.fingerprint import fingerprint_of
from tests import clips
from tests.samples import encoded
from trainers.evaluation.markdown import table

_CAPTIONS = {
    "English": "when you get to work and there is no coffee left",
    "Spanish": "cuando llegas al trabajo y ya no queda nada de cafe",
}
_CLIPS, _REPEATS, _LOOKED_UP = 3, 5, 30  # the first clips are the short ones


def sections(analyzer: Analyzer, data: Path, memes: Sequence[Path], stored: int) -> Iterator[str]:
    rows = [
        *_languages(analyzer),
        *_clips(analyzer),
        *_blocklist(analyzer, data, memes[:_LOOKED_UP], stored),
        *_collection(stored),
    ]
    yield "## Other work\n\nThrough the library, one at a time. The collection's results are made up."
    yield table(("", "ms"), ((name, f"{1000 * took:,.{int(took < 0.01)}f}") for name, took in rows))
    yield (
        "[video.md](video.md#cost), [blocklist.md](blocklist.md) and "
        "[collections.md](collections.md#speed) go on to larger sizes."
    )


def _languages(analyzer: Analyzer) -> Iterator[tuple[str, float]]:
    photo = next(clips.panning(1, (800, 600)))
    for language, caption in _CAPTIONS.items():
        meme = encoded(clips.captioned(photo, caption, 0.05), "JPEG")
        yield f"One meme in {language}", fmean(each(analyzer.analyze, [meme] * _REPEATS))
        edit = partial(analyzer.revise, analyzer.analyze(meme))
        yield f"A caption edit in {language}", fmean(each(edit, [caption] * _REPEATS))


def _clips(analyzer: Analyzer) -> Iterator[tuple[str, float]]:
    for name, frames in list(video.CLIPS.items())[:_CLIPS]:
        yield f"Video: {name}", fmean(each(analyzer.analyze, [clips.video(frames())]))


def _blocklist(
    analyzer: Analyzer, data: Path, memes: Sequence[Path], count: int
) -> Iterator[tuple[str, float]]:
    prints = list(filter(None, map(fingerprint_of, analyzer.analyze_many(memes))))
    with tempfile.TemporaryDirectory() as home:
        listed = Blocklist(Path(home))
        listed.extend(blocklist.made_up(data, count))
        yield (
            f"Blocklist of {count:,}: a meme that is not on it",
            fmean(each(listed.matches, prints)),
        )
        for fingerprint in prints:
            listed.add(fingerprint)
        yield f"Blocklist of {count:,}: a meme that is", fmean(each(listed.matches, prints))


def _collection(count: int) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "day.db")
        timings = [*collection.build(path, count), *collection.measure(path)]
    for name, wall, _ in timings:
        if name in collection.HEADLINES:
            yield f"Collection of {count:,}: {name}", wall
