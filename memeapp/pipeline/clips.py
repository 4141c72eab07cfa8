"""From the analyses of a clip's scenes, each judged as a still, to the parts of one result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from memeapp.media.clips import Footage
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.reader import joined
from memeapp.pipeline import notes
from memeapp.pipeline.scenes import FoundScene, SceneFinder, is_misreading, letters
from memeapp.schema.features import BundleId, Features, SceneFeatures
from memeapp.schema.results import Analysis, Caption, Line, Scene

_IN_HAND = 3  # scenes that may wait to be judged, each holding a full frame
_SURE = 0.9  # of a reading
_LEAST_START = 4  # letters; a shorter line is not taken for the start of a longer one


def judge_scenes(
    footage: Footage,
    finder: SceneFinder,
    start_judging: Callable[[Picture, Caption], Future[Analysis]],
) -> tuple[Analysis, Caption]:
    """The main scene's result, with all scenes in it, and the captions as one."""
    started: list[tuple[FoundScene, Future[Analysis]]] = []
    for scene, picture in finder.find(footage):
        started.append((scene, start_judging(picture, scene.caption)))
        if len(started) > _IN_HAND:
            started[-1 - _IN_HAND][1].result()
    judged = {scene: future.result() for scene, future in started}
    main = max(judged.items(), key=lambda pair: _prominence(*pair))[1]
    frames = [result.frames[0] for result in judged.values() if result is not main]
    held = tuple(
        SceneFeatures(
            result.frames[0], tuple(scene.spans), scene.weight, scene.caption.value, result.features
        )
        for scene, result in judged.items()
        if result.features
    )
    whole = replace(
        main,
        frames=(*main.frames, *frames),
        scenes=_timeline(
            (scene.spans, result.text.value if result.text else None, result.risk)
            for scene, result in judged.items()
        ),
        notes=tuple(notes.about_file(footage, finder.overwhelmed)),
        features=main.features and replace(main.features, scenes=held),
    )
    return whole, _merged(_without_entrances(judged))


def retimed(
    result: Analysis, features: Features, judge: Callable[[str, Features], Mapping[str, Any]]
) -> Analysis:
    """With each scene's caption and risk as these features have them."""
    if features.scenes:
        scenes = _timeline(
            (
                scene.spans,
                scene.caption if result.text else None,
                judge(scene.caption, scene.features)["risk"],
            )
            for scene in features.scenes
        )
        return replace(result, scenes=scenes)
    bare = tuple(Scene(scene.start, scene.end) for scene in result.scenes or ())
    is_partial = len(result.frames) > 1 and notes.ONE_SCENE not in result.notes
    return replace(result, scenes=bare, notes=result.notes + (notes.ONE_SCENE,) * is_partial)


def _timeline(
    scenes: Iterable[tuple[Sequence[tuple[float, float]], str | None, float | None]],
) -> tuple[Scene, ...]:
    """From each distinct scene's spans, caption and risk, to an entry for each time it is shown."""
    shown = (
        Scene(round(start, 3), round(end, 3), text, risk)
        for spans, text, risk in scenes
        for start, end in spans
    )
    return tuple(sorted(shown, key=lambda scene: scene.start))


def recaptioned(
    scenes: Sequence[SceneFeatures],
    text: str,
    vectors: Mapping[BundleId, Floats],
    encode: Callable[[str], Mapping[BundleId, Floats]],
) -> tuple[SceneFeatures, ...]:
    """Every scene with the new text, whose vectors are given.

    Where the scenes had different captions, those that the text still holds stay as they were:
    fixing a word in one must not drown another in the whole.
    """
    whole, own = letters(text), [letters(scene.caption) for scene in scenes]
    stay = {each for each in own if each and each in whole} if len(set(own) - {""}) > 1 else set()

    def changed(
        scene: SceneFeatures, caption: str, found: Mapping[BundleId, Floats]
    ) -> SceneFeatures:
        return replace(scene, caption=caption, features=replace(scene.features, captions=found))

    return tuple(
        changed(scene, scene.caption, encode(scene.caption))
        if stay and (each in stay or not each)
        else changed(scene, text, vectors)
        for scene, each in zip(scenes, own, strict=True)
    )


def _prominence(scene: FoundScene, result: Analysis) -> tuple[bool, float, float]:
    """The main scene is the worst of those that are flagged, or else the one shown longest."""
    return (
        bool(result.blocklist),
        (result.risk or 0) if result.flagged else -1,
        round(scene.weight, 3),
    )


def _without_entrances(judged: Mapping[FoundScene, Analysis]) -> list[Caption]:
    """A caption that slides, spins or fades in is misread on its way. Those readings are judged
    in their own scenes, but unless one is flagged they neither enter the whole nor cast doubt on it.
    """
    lasting = [scene for scene in judged if not scene.is_fleeting]
    settled = {letters(line.text) for scene in lasting for line in scene.caption.lines}

    def is_real(line: Line) -> bool:
        own = letters(line.text)
        is_speck = len(own) < 2 and not own.isascii()
        return line.score >= _SURE and not is_speck and not any(_is_part(own, s) for s in settled)

    def kept(caption: Caption) -> Caption:
        lines = tuple(filter(is_real, caption.lines))
        return Caption(joined(lines), lines)

    return [
        kept(scene.caption) if scene.is_fleeting and not result.flagged else scene.caption
        for scene, result in judged.items()
    ]


def _is_part(reading: str, whole: str) -> bool:
    blocks = SequenceMatcher(None, reading, whole).get_matching_blocks()
    shared = sum(block.size for block in blocks if block.size > 1)
    return len(reading) > _LEAST_START and shared >= 0.55 * len(reading)


def _merged(captions: Sequence[Caption]) -> Caption:
    """A line that stays on screen, or is typed out bit by bit, counts once, at its fullest."""
    if len(captions) == 1:
        return captions[0]
    lines: list[Line] = []
    places: dict[str, int] = {}  # in `lines`, by the letters of every reading
    before: dict[str, str] = {}  # the last caption's lines, by their letters
    for caption in captions:
        now = [letters(line.text) or line.text for line in caption.lines]
        for line, key in zip(caption.lines, now, strict=True):
            continued = (
                old for old in before if old not in now and _continues(before[old], line.text)
            )
            place = places.setdefault(key, places.get(next(continued, key), len(lines)))
            if place == len(lines):
                lines.append(line)
            elif _fullness(line) > 1.02 * _fullness(lines[place]):
                lines[place] = line
        before = {key: line.text for line, key in zip(caption.lines, now, strict=True)}
    unreadable = any(caption.unreadable for caption in captions)
    scripts = sorted({script for caption in captions for script in caption.unread_scripts or ()})
    return Caption(joined(lines), tuple(lines), unreadable, tuple(scripts) or None)


def _continues(first: str, second: str) -> bool:
    short, long = sorted((letters(first) or first, letters(second) or second), key=len)
    return (len(short) >= _LEAST_START and short in long) or is_misreading(first, second)


def _fullness(line: Line) -> float:
    return len(line.text) * line.score * (2 if line.role == "caption" else 1)
