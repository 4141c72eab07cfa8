"""`python -m benchmarks.blocklist`: what the blocklist matches, what it must not, and its speed."""

import argparse
import random
import re
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageChops
from platformdirs import user_cache_path

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.collection.grouping import Originals
from memeapp.media.decoding import decode
from memeapp.reposts.blocklist import Blocklist, Entry
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.matching import same_meme
from memeapp.reposts.pdq import NEAR
from memeapp.schema.results import Caption
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes
from trainers.datasets.reposts import EDITS, captioned, jpeg, reworded
from trainers.evaluation.markdown import table
from trainers.workspace import Workspace

Reader = Callable[[Sequence[bytes]], list[Fingerprint]]
_CROPS = ("cropped", "cropped all round")
_LISTED, _TIMED, _TUNED_ON = 100_000, 100, 120


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.blocklist", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--cache", type=Path, default=user_cache_path("memeapp"), metavar="DIR")
    parser.add_argument("--memes", type=int, default=150, help="how many to repost")
    parser.add_argument("--only", default="reposts,reworded,strangers,speed", metavar="PART,...")
    options = parser.parse_args()
    workspace, data = Workspace(options.data, options.cache), options.data
    pipeline = pipeline_of(Analyzer(only="text"))

    def read(files: Sequence[bytes]) -> list[Fingerprint]:
        label = f"captions_{workspace.fingerprint('ocr')}"
        captions = workspace.cached(label, files, lambda file: pipeline.read(decode(file)))
        return list(map(_fingerprint, files, captions))

    parts = {
        "reposts": lambda: _reposts(_test_pictures(data, options.memes), read),
        "reworded": lambda: _reworded(data, options.memes // 3, read),
        "strangers": lambda: _strangers(data, options.cache, read),
        "speed": lambda: _speed(data, read),
    }
    for name in options.only.split(","):
        print(*parts[name](), sep="\n\n", end="\n\n", flush=True)


def _test_pictures(data: Path, count: int) -> list[Path]:
    """The matcher was tuned on MET-Meme's validation memes, the other half of `memes`' test
    pictures, and the first draw from these."""
    labels = pd.read_csv(data / "model-labels/labels.csv")
    files = sorted(labels.file[(labels.dataset == "memes") & (labels.split == "test")])[1::2]
    pictures = [data / "memes/pictures" / file for file in files]
    met = [meme for meme in in_split(labelled_memes(data), "test") if meme.source == "met-meme"]
    pictures += [Path(str(meme.picture)) for meme in met]
    rng = random.Random(1)
    tuned_on = rng.sample(pictures, _TUNED_ON)
    unseen = [picture for picture in pictures if picture not in tuned_on]
    rng.shuffle(unseen)
    return unseen[:count]


def _reposts(pictures: list[Path], read: Reader) -> Iterator[str]:
    rng, rows = random.Random(1), []
    with tempfile.TemporaryDirectory() as home:
        blocklist = Blocklist(Path(home))
        originals = read([path.read_bytes() for path in pictures])
        numbers = [blocklist.add(original) for original in originals]
        for name, edit in EDITS.items():
            copies = read([jpeg(edit(Image.open(path).convert("RGB"), rng)) for path in pictures])
            found = [{match.id for match in blocklist.matches(copy)} for copy in copies]
            hits = sum(number in each for number, each in zip(numbers, found, strict=True))
            by_pdq = sum(map(_near_by_pdq, originals, copies))
            rows.append((name, *(f"{count / len(pictures):.1%}" for count in (hits, by_pdq))))
    yield table((f"Reposts of {len(pictures)} memes", "Matched", "By the PDQ hash alone"), rows)


def _reworded(data: Path, count: int, read: Reader) -> Iterator[str]:
    """The odd halves of the captions and templates: the even ones were for tuning."""
    rng, plain = random.Random(1), r"[A-Za-z' ]{3,50} \| [A-Za-z' ]{3,50}"
    texts = [text for text in _captions(data)[1::2] if re.fullmatch(plain, text)]
    templates = sorted((data / "templates").glob("*.webp"))[1::2]
    files, kinds = [], []
    for index in range(count):
        template, parts = Image.open(rng.choice(templates)), rng.choice(texts).split(" | ")
        first = captioned(template, parts[0], parts[1], index % 3)
        for name in ("as made", "as made", *_CROPS, *rng.sample(sorted(EDITS.keys() - _CROPS), 2)):
            other, at = list(parts), rng.randrange(2)
            other[at] = reworded(other[at], rng)
            second, seed = captioned(template, other[0], other[1], index % 3), rng.random()
            edited = EDITS[name](second, random.Random(seed)) if name in EDITS else second
            files += [jpeg(first), jpeg(edited)]
            if name in _CROPS and _is_cropped_off(first, second, name, seed):
                name = "cropped so that the difference is gone"
            kinds.append(name if name.startswith(("as", "cropped")) else "edited in another way")
    prints = read(files)
    pairs = pd.DataFrame({"kind": kinds})
    pairs["ours"] = list(map(same_meme, prints[::2], prints[1::2]))
    pairs["pdq"] = list(map(_near_by_pdq, prints[::2], prints[1::2]))
    rows = [
        (kind, len(g), int(g.ours.sum()), int(g.pdq.sum())) for kind, g in pairs.groupby("kind")
    ]
    yield table(("One word apart", "Pairs", "Matched", "By the PDQ hash alone"), rows)


def _is_cropped_off(first: Image.Image, second: Image.Image, crop: str, seed: float) -> bool:
    """Whether the crop takes nine tenths of the pixels in which the two differ."""
    if first.size != second.size:
        return False
    changed = ImageChops.difference(first, second).convert("L")
    left = EDITS[crop](changed, random.Random(seed))
    return bool(np.count_nonzero(np.asarray(left)) <= 0.1 * np.count_nonzero(np.asarray(changed)))


def _strangers(data: Path, cache: Path, read: Reader) -> Iterator[str]:
    """Real memes hold true reposts, so each match is drawn on a sheet, to be looked at."""
    for name, memes in _real_memes(data).items():
        prints = read([path.read_bytes() for path in memes])
        originals = Originals(sqlite3.connect(":memory:"), prints.__getitem__)
        pairs = [
            (first, n) for n, each in enumerate(prints) if (first := originals.of(n, each)) != n
        ]
        sheet = Image.new("RGB", (8 * 250, (len(pairs) // 8 + 1) * 125), "magenta")
        for at, pair in enumerate(pairs):
            for side, meme in enumerate(pair):
                small = Image.open(memes[meme]).resize((120, 120))
                sheet.paste(small, (at % 8 * 250 + side * 121, at // 8 * 125))
        sheet.save(path := cache / f"matches-{name}.png")
        yield f"{len(pairs)} of the {len(memes):,} memes in {name} match an earlier one: {path}"


def made_up(data: Path, count: int) -> Iterator[Entry]:
    """Real pictures, each about 60 times over, with other people's captions."""
    rng, texts, files = (
        random.Random(1),
        _captions(data),
        pd.read_csv(data / "memes/captions.csv").file,
    )
    chosen = rng.sample(list(files), min(len(files), count // 60 + 1))
    pictures = [_fingerprint(data / "memes/pictures" / file, Caption("")) for file in chosen]
    for index in range(count):
        picture = pictures[index % len(pictures)]
        tones = picture.tones + [[rng.gauss(0, 8) for _ in range(8)] for _ in range(8)]
        text = reworded(rng.choice(texts), rng) if index % 20 else ""
        yield Entry.of(
            replace(picture, tones=tones.clip(0, 255).astype("u1")).saying(Caption(text))
        )


def _speed(data: Path, read: Reader) -> Iterator[str]:
    rng, pictures = random.Random(1), _test_pictures(data, _TIMED)
    originals = read([path.read_bytes() for path in pictures])
    edits = zip(pictures, cycle(EDITS.values()))
    reposts = read([jpeg(edit(Image.open(path).convert("RGB"), rng)) for path, edit in edits])
    frames = {
        decode(path)[0]: Caption("", each.lines)
        for path, each in zip(pictures, originals, strict=True)
    }

    analyzer = Analyzer()
    analyzer.analyze(pictures[0])
    whole = _pace(analyzer.analyze, pictures[:30])
    paces = {
        "Making a fingerprint": _pace(
            lambda each: Fingerprint.of(each).saying(frames[each]).pack(), list(frames)
        )
    }
    with tempfile.TemporaryDirectory() as home:
        full, bare = Blocklist(Path(home, "full")), Blocklist(Path(home, "bare"))
        full.extend(made_up(data, _LISTED))
        bare.extend(Entry(None, rng.randbytes(32)) for _ in range(_LISTED))
        paces["100,000 memes listed, no match"] = _pace(full.matches, reposts)
        full.extend(Entry.of(each) for each in originals)
        paces["100,000 memes listed, an edited repost"] = _pace(full.matches, reposts)
        paces["100,000 PDQ hashes listed"] = _pace(bare.matches, reposts)
    rows = [(name, f"{1000 * pace:.1f}", f"{pace / whole:.1%}") for name, pace in paces.items()]
    yield table(("", "CPU ms a meme", "Of a whole analysis"), rows)
    yield f"A fingerprint takes {fmean(len(each.pack()) for each in originals):,.0f} bytes."


def _pace(step: Callable[[Any], object], items: Sequence[Any]) -> float:
    start = time.process_time()
    for item in items:
        step(item)
    return (time.process_time() - start) / len(items)


def _real_memes(data: Path) -> dict[str, list[Path]]:
    files = pd.read_csv(data / "memes/captions.csv").file
    met = [meme for meme in labelled_memes(data) if meme.source == "met-meme"]
    return {
        "met-meme": [Path(str(meme.picture)) for meme in met],
        "memes": [data / "memes/pictures" / file for file in files],
    }


def _captions(data: Path) -> list[str]:
    return list(pd.read_csv(data / "imgflip/captions.csv").text.dropna())


def _fingerprint(picture: Path | bytes, caption: Caption) -> Fingerprint:
    return Fingerprint.of(decode(picture)[0]).saying(caption)


def _near_by_pdq(listed: Fingerprint, other: Fingerprint) -> bool:
    return any(
        (int.from_bytes(ours) ^ int.from_bytes(theirs)).bit_count() <= NEAR
        for ours in listed.pdq[:1]
        for theirs in other.pdq
    )


if __name__ == "__main__":
    main()
