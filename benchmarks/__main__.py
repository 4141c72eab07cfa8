"""`python -m benchmarks`: memeapp beside the fastest glue and the stock stack, in one run on Linux."""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from platformdirs import user_cache_path

from benchmarks import interfaces, operations
from benchmarks.pictures import large_photos, sampled_memes
from benchmarks.processes import MEMEAPP, Run, run
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.runtime.workers import cores
from trainers.evaluation.markdown import table
from trainers.export.float_models import float_bundle
from trainers.workspace import PEERS

# The parts of `trainers/evaluation/peers.py`.
_STOCK = "easyocr,torch_vision,torch_text,dlib,mediapipe"
_GLUE = "rapidocr,onnx_vision,onnx_text,mediapipe"
_CLI = [*MEMEAPP, "analyze", "-", "--format", "jsonl", "--device", "cpu"]
_IN_BROWSER = 30
_PREFACE = """# Speed and memory

Written by `python -m benchmarks --data DIR --peers PYTHON`, in one run on {cores} cores of: {cpu}.
[training.md](training.md#peers) says how to set up the peers: {versions}.

The **fastest glue** is RapidOCR, SigLIP2 and roberta-base as float ONNX, and MediaPipe's mesh. Each
part has its defaults and every core, and takes one meme after another. It has no verdicts, expressions
or fingerprints, which memeapp's times include. Times are mean milliseconds a meme, on the clock, and
each ratio compares the same files."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    parser.add_argument("--cache", type=Path, default=user_cache_path("memeapp"), metavar="DIR")
    parser.add_argument("--memes", type=int, default=200)
    parser.add_argument("--photos", type=int, default=20)
    parser.add_argument(
        "--stock", type=int, default=10, help="memes for the stock stack; 0 skips it"
    )
    parser.add_argument(
        "--stored", type=int, default=10_000, help="in the blocklist and collection"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/speed.md"))
    options, sections, start = parser.parse_args(), [], time.perf_counter()
    for section in _sections(options):  # what is measured is kept, even if a later part fails
        sections.append(section)
        options.output.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
        print(f"[{time.perf_counter() - start:.0f} s] {section}\n", file=sys.stderr)


def _sections(options: argparse.Namespace) -> Iterator[str]:
    memes = sampled_memes(options.data, options.memes)
    photos = large_photos(memes[: options.photos], options.cache)
    peers = [options.peers, "-P", PEERS]
    for name in ("vision", "language"):
        floats = float_bundle(name, options.cache).folder.parent
    processor = Path("/proc/cpuinfo").read_text()
    cpu, vnni = re.findall(r"model name\s*: (.*)", processor)[0], "vnni" in processor
    versions = subprocess.check_output([*peers, "versions"], text=True).strip()
    yield _PREFACE.format(
        cores=cores(), cpu=f"{cpu}, {'with' if vnni else 'without'} VNNI", versions=versions
    )

    analyzer = Analyzer(device="cpu")
    pipeline_of(analyzer).load()
    # The photos go first, which also brings each program's files into the disk cache.
    with interfaces.running_app() as url:
        large, *_ = _compared(analyzer, url, photos, [*peers, _GLUE, floats])
        usual, singly, ours, glue = _compared(analyzer, url, memes, [*peers, _GLUE, floats])
    yield f"## {len(memes)} memes\n\nA random sample of the test memes in `DIR/memes`.\n\n{usual}"
    yield (
        f"The command gives its first result after {ours.first:.1f} s and peaks at "
        f"{ours.megabytes:,.0f} MB. The glue: {glue.first:.1f} s and {glue.megabytes:,.0f} MB."
    )
    if few := memes[: options.stock]:
        stock = fmean(_warmed([*peers, _STOCK], few).seconds_each[1:])
        yield (
            "The **stock stack** is EasyOCR, the two encoders in torch, dlib's detector and "
            f"MediaPipe's mesh. On the first {len(few)} memes it takes {1000 * stock:,.0f} ms each, "
            f"{stock / fmean(singly[: len(few)]):.1f} times as long as the library takes for one meme."
        )
    yield (
        f"## {len(photos)} photos of 12 megapixels\n\nThe first of those memes, enlarged, given a "
        f"camera's grain, and saved as JPEG.\n\n{large}"
    )
    yield from operations.sections(analyzer, options.data, memes, options.stored)


def _compared(
    analyzer: Analyzer, url: str, paths: Sequence[Path], glue_command: Sequence[object]
) -> tuple[str, list[float], Run, Run]:
    """The table; the library's seconds for each file alone; the command's run, and the glue's."""
    glue, command = _warmed(glue_command, paths), _warmed(_CLI, paths)
    singly, batch = interfaces.each(analyzer.analyze, paths), interfaces.batch_pace(analyzer, paths)
    crowd, few = interfaces.api_pace(url, paths, clients=8), paths[:_IN_BROWSER]
    theirs, share = fmean(glue.seconds_each[1:]), f"{batch / crowd:.0%} of the batch rate"
    in_browser = interfaces.browser_pace(url, few)
    rows = [
        ("Library, batch", batch, theirs),
        ("Command line, with its start", command.pace, glue.pace),
        ("Library, one meme", fmean(singly), theirs),
        ("`/v1/analyze`, one client", interfaces.api_pace(url, paths), theirs),
        (f"`/v1/analyze`, eight clients ({share})", crowd, theirs),
        (f"Browser, the first {len(few)}", in_browser, fmean(glue.seconds_each[1 : 1 + len(few)])),
    ]
    cells = [(name, round(1000 * a), round(1000 * b), f"{b / a:.1f}x") for name, a, b in rows]
    return table(("", "memeapp", "Fastest glue", "Faster by"), cells), singly, command, glue


def _warmed(command: Sequence[object], paths: Sequence[Path]) -> Run:
    """An example goes first, to warm it up."""
    return run(command, [interfaces.WARM_UP, *paths])


if __name__ == "__main__":
    main()
