"""`python -m benchmarks.video`: what a clip costs beside a still of the same picture, in one run."""

import io
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice

import av
from PIL import Image
from skimage import data

from memeapp.analyzer import Analyzer
from tests.clips import RATE, captioned, panning, video
from tests.samples import HATEFUL, encoded
from trainers.evaluation.markdown import table

_CAPTION = "WHEN THE COFFEE FINALLY KICKS IN"
_PHOTOS = (data.coffee, data.chelsea, data.astronaut, data.rocket)
_SMALL, _HD = (640, 360), (1280, 720)


def _one_caption(seconds: int, size: tuple[int, int], speed: float = 1) -> Iterator[Image.Image]:
    return (captioned(frame, _CAPTION) for frame in panning(seconds * RATE, size, speed=speed))


def _edited() -> Iterator[Image.Image]:
    """A cut every six seconds, a subtitle every three, and one hateful second."""
    for shot, photo in enumerate(islice(cycle(_PHOTOS), 10)):
        for index, frame in enumerate(panning(6 * RATE, _HD, photo), shot * 6 * RATE):
            subtitle = f"this is part number {index // (3 * RATE) + 1} of our story"
            yield captioned(frame, HATEFUL if 933 <= index < 958 else subtitle, 0.05)


CLIPS: dict[str, Callable[[], Iterator[Image.Image]]] = {
    "10 s of 360p, one caption, at rest": partial(_one_caption, 10, _SMALL, 0),
    "10 s of 360p, one caption, panning": partial(_one_caption, 10, _SMALL),
    "10 s of 720p, one caption, panning": partial(_one_caption, 10, _HD),
    "60 s of 720p, one caption, panning": partial(_one_caption, 60, _HD),
    "60 s of 720p, 10 shots, 21 subtitles": _edited,
}


def cost(work: Callable[[], object], times: int = 3) -> tuple[float, float]:
    """The least seconds of CPU time, and on the clock."""
    taken = []
    for _ in range(times):
        cpu, clock = time.process_time(), time.perf_counter()
        work()
        taken.append((time.process_time() - cpu, time.perf_counter() - clock))
    return min(cpu for cpu, _ in taken), min(clock for _, clock in taken)


def row(analyzer: Analyzer, name: str, content: bytes, still: bytes) -> list[str]:
    result = analyzer.analyze(content)
    still_cpu, _ = cost(partial(analyzer.analyze, still), 5)
    cpu, clock = cost(partial(analyzer.analyze, content), 2)
    decoding, _ = cost(partial(_decode_only, content), 1)
    stills = (f"{seconds / still_cpu:.1f}" for seconds in (cpu, decoding))
    return [name, str(len(result.frames)), *stills, f"{cpu:.2f}", f"{clock:.2f}"]


def _decode_only(content: bytes) -> None:
    with av.open(io.BytesIO(content), "r") as container:
        for _ in container.decode(video=0):
            pass


HEADER = ["Clip", "Scenes", "CPU, in stills", "Of which decoding", "CPU, s", "Clock, s"]


def section(analyzer: Analyzer) -> str:
    rows = (
        row(analyzer, name, video(frames()), encoded(next(frames()), "JPEG"))
        for name, frames in CLIPS.items()
    )
    return table(HEADER, list(rows))


if __name__ == "__main__":
    print(section(Analyzer(device="cpu")))
