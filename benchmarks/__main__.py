"""`python -m benchmarks`: memeapp beside the stock stack and the fastest glue, in one run on Linux."""

import argparse
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from PIL import Image
from platformdirs import user_cache_path

from benchmarks import interfaces
from benchmarks.processes import MEMEAPP, Run, run
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.runtime.workers import cores
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes
from trainers.evaluation.markdown import table
from trainers.evaluation.text_metrics import word_f1
from trainers.export.float_models import float_bundle
from trainers.workspace import PEERS

# For each of our stages, the parts of `trainers/peers.py` that do its job.
_STOCK = {
    "OCR": ["easyocr"],
    "Picture encoder": ["torch_vision"],
    "Text encoder": ["torch_text"],
    "Faces": ["dlib", "mediapipe"],
}
_GLUE = {
    "OCR": ["rapidocr"],
    "Picture encoder": ["onnx_vision"],
    "Text encoder": ["onnx_text"],
    "Faces": ["mediapipe"],
}
_CLI = [*MEMEAPP, "analyze", "-", "--format", "jsonl", "--device", "cpu"]
_MEMES, _LARGE = 41, 3
_PREFACE = """# Speed and memory

Written by `python -m benchmarks --data DIR --peers PYTHON`, in one run on {cores} cores of: {cpu}.
[training.md](training.md) says how to set up the peers: {versions}.

The **stock stack** is EasyOCR, SigLIP2 and roberta-base in torch, dlib's detector and MediaPipe's
mesh. The **fastest glue** is RapidOCR, the same encoders as float ONNX, and MediaPipe. Each part
has its defaults and every core, and takes one meme after another. Neither has heads or
expressions, which memeapp's times include. Times are means, in milliseconds a meme."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    parser.add_argument("--cache", type=Path, default=user_cache_path("memeapp"), metavar="DIR")
    parser.add_argument("--many", type=int, default=3000, help="memes in the long run")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/speed.md"))
    options = parser.parse_args()
    options.output.write_text("\n\n".join(_sections(options)) + "\n", encoding="utf-8")
    print(f"Wrote {options.output}")


def _sections(options: argparse.Namespace) -> Iterator[str]:
    memes = [meme for meme in labelled_memes(options.data) if meme.source == "met-meme"]
    chosen = random.Random(0).sample(in_split(memes, "test"), _MEMES)
    paths, peers = [Path(str(meme.picture)) for meme in chosen], [options.peers, "-P", PEERS]
    for name in ("vision", "language"):
        floats = float_bundle(name, options.cache).folder.parent
    commands = [[*peers, ",".join(sum(parts.values(), [])), floats] for parts in (_STOCK, _GLUE)]  # noqa: RUF017
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    vnni = "with" if "vnni" in Path("/proc/cpuinfo").read_text() else "without"
    versions = subprocess.check_output([*peers, "versions"], text=True).strip()
    yield _PREFACE.format(cores=cores(), cpu=f"{cpu}, {vnni} VNNI", versions=versions)

    analyzer = Analyzer(device="cpu")
    pipeline_of(analyzer).load()
    with tempfile.TemporaryDirectory() as scratch:
        large = [Path(scratch) / f"{index}.jpg" for index in range(_LARGE)]
        for path, copy in zip(paths, large, strict=False):
            Image.open(path).convert("RGB").resize((4000, 3000)).save(copy, quality=90)
        # The large pictures go first, which also brings every program's files into the disk cache.
        baselines = [[run(command, files) for command in commands] for files in (large, paths)]
        yield f"## {_MEMES} test memes of MET-Meme"
        yield from _timings(analyzer, paths, *baselines[1])
        yield f"## {_LARGE} of them, enlarged to 12 megapixels"
        yield from _timings(analyzer, large, *baselines[0])

    stock, glue = baselines[1]
    ours = run(_CLI, paths)
    read = [
        [row["text"]["value"] for row in ours.rows],
        *([row["text"] for row in r.rows] for r in (stock, glue)),
    ]
    truths, runs = [meme.text for meme in chosen], (ours, stock, glue)
    yield "## Start, memory and quality, on the small memes"
    yield table(
        ("", "memeapp", "Stock stack", "Fastest glue"),
        [
            (
                "From the command to the first result, seconds",
                *(f"{r.arrivals[0]:.1f}" for r in runs),
            ),
            ("Peak memory, MB", *(round(r.megabytes) for r in runs)),
            ("Word F1 of the caption", *(fmean(map(word_f1, texts, truths)) for texts in read)),
        ],
    )
    every = [Path(str(meme.picture)) for meme in memes]
    few, many = (run(_CLI, every[:count]) for count in (options.many // 10, options.many))
    yield (
        f"`memeapp analyze` peaks at {few.megabytes:.0f} MB over {len(few.rows):,} memes and at "
        f"{many.megabytes:.0f} MB over {len(many.rows):,}, which take {1000 * many.pace:.0f} ms each."
    )


def _timings(analyzer: Analyzer, paths: Sequence[Path], stock: Run, glue: Run) -> Iterator[str]:
    def row(
        name: str, ours: float, theirs: Sequence[float] = (stock.pace, glue.pace)
    ) -> list[object]:
        return [
            name,
            *(round(1000 * t) for t in (ours, *theirs)),
            *(f"{t / ours:.1f}x" for t in theirs),
        ]

    def stage(name: str) -> list[float]:
        return [
            fmean(
                sum(r["seconds"][part] for part in parts.get(name, ["decode"]))
                for r in baseline.rows[1:]
            )
            for baseline, parts in ((stock, _STOCK), (glue, _GLUE))
        ]

    one, reader = interfaces.pace(analyzer.analyze, paths), analyzer.using(only="text")
    enough = list(paths[1:]) * (1 + 12 // len(paths))
    whole_ocr = [a + b for a, b in zip(stage("OCR"), stage("Decoding"), strict=True)]
    rows = [
        row("Library, batch", interfaces.batch_pace(analyzer, enough)),
        row("Library, one meme", one),
        row("Command line, batch", run(_CLI, paths).pace),
        row("OCR alone, batch", interfaces.batch_pace(reader, enough), whole_ocr),
        row("OCR alone, one meme", interfaces.pace(reader.analyze, paths), whole_ocr),
    ]
    with interfaces.running_app() as url:
        rows.append(row("HTTP API, one meme", interfaces.api_pace(url, paths)))
        rows.append(row("HTTP API, eight clients", interfaces.api_pace(url, enough, clients=8)))
        rows.append(row("Browser, one meme", interfaces.browser_pace(url, paths[:11])))
    stages = interfaces.stage_paces(analyzer, paths)
    rows += [row(f"Stage: {name}", seconds, stage(name)) for name, seconds in stages.items()]
    yield table(
        ("", "memeapp", "Stock stack", "Fastest glue", "Against stock", "Against glue"), rows
    )
    results = list(analyzer.analyze_many(paths))
    edit = interfaces.pace(
        lambda r: analyzer.revise(r, f"{r.text and r.text.value} again"), results
    )
    yield f"A caption edit takes {1000 * edit:.0f} ms, {edit / one:.2f} of a whole analysis."


if __name__ == "__main__":
    main()
