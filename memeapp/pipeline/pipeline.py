"""From a meme to its analysis, one small step after another."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from memeapp.encoders.captions import MULTILINGUAL
from memeapp.encoders.vision import layout_of
from memeapp.encoders.wording import normalise
from memeapp.media.clips import Clip
from memeapp.media.decoding import PictureLike, decode
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.engines import Engine
from memeapp.ocr.ppocr import PPOCR
from memeapp.ocr.reader import read_caption
from memeapp.pipeline import clips, notes
from memeapp.pipeline.captions import TextSide, check_caption
from memeapp.pipeline.options import Options
from memeapp.pipeline.registry import default_heads, method_named
from memeapp.pipeline.scenes import Locate, ReadPicture, SceneFinder
from memeapp.reposts.blocklist import Blocklist
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.runtime.workers import cores, helped, in_order, run_inline
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.features import BundleId, Features
from memeapp.schema.results import Analysis, Caption, Face, verdict_fields
from memeapp.schema.tasks import OWN, Task, task_named
from memeapp.stages import Stages
from memeapp.store.store import recipe
from memeapp.verdicts.heads import Heads
from memeapp.verdicts.methods import Method
from memeapp.verdicts.risk import assess
from memeapp.verdicts.rules import RiskRule, decide
from memeapp.verdicts.scenes import over_scenes
from memeapp.verdicts.second_opinion import with_opinion, without_opinion

Meme = PictureLike | list[Picture]  # a list is what `decode` gave
Start = Callable[..., Future[Any]]  # as an executor's `submit`
_GPU_WORKERS = 4  # a core: most of them wait for a batch to come back


class Pipeline:
    """Some options, applied to stages that other pipelines may share. Safe on many threads."""

    post: str | None = None  # see `beside`

    def __init__(self, stages: Stages, options: Options) -> None:
        self._stages, self.options = stages, options
        self.store, self.device = stages.store, stages.device
        self.blocklist: Blocklist = stages.once(Blocklist, stages.store.home)
        if options.ocr != "default":
            stages.ocr(options.ocr, options.ocr_languages)  # a missing engine fails now
        chosen = [method_named(stages, name) for name in options.method]
        self.methods: list[Method] = [default_heads(stages), *chosen] if options.judges else chosen
        self.rules, self.risk_rule = options.with_thresholds(
            {task: rule for method in self.methods for task, rule in method.rules.items()},
            self.methods[0].declared.risk if options.judges else RiskRule(),
        )
        judging = self.methods if options.judges else []
        self.picture_encoders = _distinct(method.picture_encoder for method in judging)
        self.caption_encoders = _distinct(method.caption_encoder for method in judging)
        named = tuple(method.name for method in chosen if method.name != "heads")
        self.recorded_options = replace(options, method=named).recorded()

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self._stages, self.options), {"post": self.post}

    def __copy__(self) -> "Pipeline":
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def using(self, **changes: Any) -> "Pipeline":
        return Pipeline(self._stages, self.options.changed(**changes))

    @cached_property
    def reader(self) -> "Pipeline":
        """The pipeline that gives a picture's caption, and nothing else."""
        return self.using(only="text", thresholds=None)

    def beside(self, post: str | None) -> "Pipeline":
        """The pipeline for a meme that was posted with this text, which every caption then joins."""
        post = post if post and normalise(post) else None
        if post == self.post:
            return self
        other = copy.copy(self)
        other.post = post
        return other

    @property
    def workers(self) -> int:
        """How many memes to have in hand at once."""
        return cores() * (1 if self.device.name == "cpu" else _GPU_WORKERS)

    @property
    def tasks(self) -> list[Task]:
        """Those that its methods answer."""
        return list({t.name: t for method in self.methods for t in method.tasks.values()}.values())

    @property
    def own_labels(self) -> list[Task]:
        return [task for task in self.tasks if task.part == OWN]

    def analyze(self, meme: Meme | None, text: str | None = None) -> Analysis:
        """One meme as soon as can be: its stages run side by side. `text` replaces OCR."""
        pool = self._pool()

        def start(work: Callable[..., Any], item: object) -> Future[Any]:
            return pool.submit(helped, pool, work, item)

        return helped(pool, self._guarded, meme, text, start)

    def analyze_inline(self, meme: Meme | None, text: str | None = None) -> Analysis:
        """On the calling thread alone, for callers that fill the cores themselves."""
        return self._guarded(meme, text, run_inline)

    def analyze_many(self, memes: Iterable[Meme]) -> Iterator[Analysis]:
        return in_order(self.analyze_inline, memes, self.workers)

    def revise(self, analysis: Analysis, text: str) -> Analysis:
        """New verdicts for another caption. Only the text side runs again."""
        if analysis.features is None:
            raise UsageError("Only a result that has verdicts can be revised.")
        if analysis.post and not self.post:
            return self.beside(analysis.post).revise(analysis, text)
        try:
            self._text.check(text, has_picture=analysis.width is not None)
            features = self.with_caption(analysis.features, text)
        except InputError as error:
            return self.failure(analysis.source, error)
        bundles = analysis.bundles | self.bundles(picture=False)
        if analysis.scenes:
            analysis = clips.retimed(analysis, features, self.judge)
        revised = replace(analysis, bundles=bundles, second_opinion=None)
        return self._judged(revised, Caption(text), features)

    def rejudge(self, analysis: Analysis) -> Analysis:
        """The same meme and caption, as it was read, under this pipeline's thresholds and post."""
        caption, features = analysis.text, analysis.features
        assert caption and features
        if analysis.post != self.post or not features.captions.keys() >= {*self.caption_encoders}:
            try:
                self._text.check(caption.value, has_picture=analysis.width is not None)
            except InputError as error:
                return self.failure(analysis.source, error)
            features = self.with_caption(features, caption.value)
        if len(analysis.frames) > 1:
            analysis = clips.retimed(analysis, features, self.judge)
        judged = self._judged(without_opinion(analysis), caption, features)
        opinion = analysis.second_opinion if analysis.post == self.post else None
        return with_opinion(judged, opinion) if opinion else judged

    def can_revise(self, analysis: Analysis) -> bool:
        """Whether it holds all that these methods need of its picture."""
        features = analysis.features
        if features and len(analysis.frames) > max(1, len(features.scenes)):
            return False  # a stored clip
        return features is not None and all(method.can_read(features) for method in self.methods)

    def failure(self, source: str | None, error: InputError) -> Analysis:
        return Analysis(source, "error", str(error), options=self.recorded_options)

    def read(self, frames: Sequence[Picture]) -> Caption:
        if isinstance(frames[0], ReadPicture):
            return frames[0].caption
        return read_caption(self._engine(), frames[0])

    def fingerprint(self, meme: Meme) -> Fingerprint:
        """A clip is known by its main scene."""
        frames = _frames(meme)
        if isinstance(clip := frames[0], Clip):
            main = self._analyze_clip(None, clip, None, run_inline).frames[0]
            frames = [clip.footage.picture(main)]
        return Fingerprint.of(frames[0]).saying(self.read(frames))

    def find_faces(self, picture: Picture) -> tuple[Face, ...]:
        faces = []
        for mesh in self._stages.faces().find(picture):
            face = self._stages.expression().read(picture, mesh)
            for method in self.methods:
                face = method.face(picture, mesh.keypoints, face)
            faces.append(face)
        return tuple(faces)

    def encode_picture(self, picture: Picture) -> Features:
        """All that the verdicts need of a picture."""
        vectors = {
            each: self._stages.vision(each).encode(picture) for each in self.picture_encoders
        }
        by_method = {method.name: method.picture_features(picture) for method in self.methods}
        return Features(vectors, {}, layout_of(picture), by_method)

    def encode_caption(self, caption: str) -> dict[BundleId, Floats]:
        return self._text.encode(caption)

    def with_caption(self, features: Features, caption: str, like: str | None = None) -> Features:
        """`like` is the caption of which this is a variation, and whose language it keeps."""
        vectors = self._text.encode(caption, like)
        scenes = clips.recaptioned(features.scenes, caption, vectors, self.encode_caption)
        return replace(features, captions=vectors, scenes=scenes)

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        """By task, from the last method that answers it."""
        logits = {
            task: row
            for method in self.methods
            for task, row in method.logits(self._text.joined(caption), features).items()
        }
        if len(features.scenes) < 2:
            return logits
        by_scene = [self.logits(scene.caption, scene.features) for scene in features.scenes]
        return over_scenes(logits, by_scene, [scene.weight for scene in features.scenes])

    def judge(self, caption: str, features: Features, doubt: bool = False) -> dict[str, Any]:
        """A result's verdict fields. Risk comes from all tasks, whichever parts are reported."""
        logits = self.logits(caption, features)
        verdicts = decide(logits, self.rules, doubt)
        reported = {n: v for n, v in verdicts.items() if self.options.reports(task_named(n).part)}
        return verdict_fields(reported) | assess(logits, verdicts, self.risk_rule)

    def load(self, pictures: bool = True) -> None:
        """Pull and load now what would otherwise wait for the first meme."""
        stages = self._stages
        loaders: list[Callable[[], object]] = []
        loaders += [partial(stages.language, encoder) for encoder in self.caption_encoders]
        if pictures:
            loaders += [partial(stages.vision, encoder) for encoder in self.picture_encoders]
            loaders += [self._engine] if self.options.reads else []
            loaders += [stages.faces, stages.expression] if self.options.reports("faces") else []
        list(self._pool().map(lambda load: load(), loaders))

    def pull_nothing_for_captions(self) -> None:
        """For captions that strangers send. It holds for all pipelines that share these stages."""
        self._stages.pulls_for_captions = False

    def bundles(self, picture: bool = True, read: bool = True) -> dict[str, str]:
        """The version of each bundle that an analysis uses. A second version is NAME/VERSION."""
        used: list[tuple[str, ...]] = []
        if picture and read and self.options.reads and self.options.ocr == "default":
            used.append(("ocr",))
        if picture:
            used += self.picture_encoders
        used += self.caption_encoders
        if picture and self.options.reports("faces"):
            used += [("faces",), ("expression",)]
        bundles = [self._stages.bundle(*each) for each in used]
        versions: dict[str, str] = {}
        for bundle in (*bundles, *(method.bundle for method in self.methods)):
            name, version = bundle.manifest.id
            taken = versions.get(name, version) != version
            versions[str(bundle.manifest.id) if taken else name] = version
        return versions

    def possible_bundles(self, picture: bool = True, read: bool = True) -> dict[str, str]:
        """With the one that only a caption in another language uses."""
        ours = recipe(MULTILINGUAL) if self.caption_encoders else None
        return self.bundles(picture, read) | dict([ours.manifest.id] if ours else [])

    def _guarded(self, meme: Meme | None, text: str | None, start: Start) -> Analysis:
        source = os.fspath(meme) if isinstance(meme, str | os.PathLike) else None
        try:
            self._text.check(text, has_picture=meme is not None)
            if meme is None:
                return self._analyze_text(text or "")
            return self._analyze(source, _frames(meme), text, start)
        except InputError as error:
            return self.failure(source, error)

    def _analyze(
        self,
        source: str | None,
        frames: list[Picture],
        given_text: str | None,
        start: Start,
        encode: Callable[[str], dict[BundleId, Floats]] | None = None,
    ) -> Analysis:
        picture = frames[0]
        for encoder in self.caption_encoders:  # it is needed last, and takes the longest to load
            self._stages.once(self._pool().submit, self._stages.load_language_if_pulled, encoder)
        if isinstance(picture, Clip):
            return self._analyze_clip(source, picture, given_text, start)
        encoded = start(self.encode_picture, picture) if self.options.judges else None
        caption = self._caption(frames, given_text)
        # Idle cores have helped with the OCR's lines. These keep them busy beside the text encoder.
        faces = start(self.find_faces, picture) if self.options.reports("faces") else None
        wanted = self.options.judges or self.blocklist
        fingerprint = start(Fingerprint.of, picture) if wanted else None
        captions = (encode or self.encode_caption)(caption.value)
        features = replace(encoded.result() if encoded else Features(), captions=captions)
        if fingerprint:
            # A listed meme must not get past the blocklist by coming with another caption.
            unread = given_text is not None or not self.options.reads
            shown = self.read(frames) if unread and self.blocklist else caption
            features = replace(features, fingerprint=fingerprint.result().saying(shown).pack())
        result = Analysis(
            source,
            width=picture.width,
            height=picture.height,
            frames=tuple(frame.frame for frame in frames),
            faces=faces.result() if faces else None,
            bundles=self.bundles(read=given_text is None),
        )
        return self._judged(result, caption, features)

    def _analyze_clip(
        self, source: str | None, clip: Clip, given_text: str | None, start: Start
    ) -> Analysis:
        reads = given_text is None and self.options.reads
        encode = cache(self.encode_caption)  # many scenes have one caption

        def start_judging(picture: Picture, caption: Caption) -> Future[Analysis]:
            scene = ReadPicture(picture, caption) if reads else picture
            return start(
                lambda one: self._analyze(source, [one], given_text, run_inline, encode), scene
            )

        finder = SceneFinder(lambda frame: self._caption([frame], given_text), self._locator(reads))
        result, caption = clips.judge_scenes(clip.footage, finder, start_judging)
        check_caption(caption.value, has_picture=True)
        features = result.features or Features()
        if len(features.scenes) > 1:
            features = replace(features, captions=encode(caption.value))
        return self._judged(result, caption, features)

    def _locator(self, reads: bool) -> Locate | None:
        """Only the default OCR can find writing without reading it."""
        if not reads:
            return lambda picture: ()
        return engine.locate if isinstance(engine := self._engine(), PPOCR) else None

    def _analyze_text(self, text: str) -> Analysis:
        faces = () if self.options.reports("faces") else None
        result = Analysis(faces=faces, bundles=self.bundles(picture=False))
        return self._judged(result, Caption(text), self.with_caption(Features(), text))

    def _caption(self, frames: Sequence[Picture], given_text: str | None) -> Caption:
        if given_text is not None or not self.options.reads:
            return Caption(given_text or "")
        caption = self.read(frames)
        check_caption(caption.value, has_picture=True)
        return caption

    def _judged(self, result: Analysis, caption: Caption, features: Features) -> Analysis:
        text = self._text
        doubts = text.doubts(caption) + notes.lasting_doubts(result)
        if self.options.judges:
            verdicts = self.judge(caption.value, features, bool(doubts))
            result = replace(result, features=features, **verdicts)
        of_scenes = (scene.features.fingerprint for scene in features.scenes)
        result = self.blocklist.checked(result, features.fingerprint, *of_scenes)
        return replace(
            result,
            text=caption if self.options.reports("text") else None,
            post=self.post,
            language=text.language(caption.value),
            bundles={n: v for n, v in result.bundles.items() if n != MULTILINGUAL}
            | text.stand_ins(caption.value),
            notes=(*doubts, *notes.remarks(result)),
            options=self.recorded_options,
        )

    @property
    def _text(self) -> TextSide:
        english_only = any(
            method.tasks and not isinstance(method, Heads) for method in self.methods
        )
        return TextSide(self._stages, self.caption_encoders, english_only, self.post)

    def _engine(self) -> Engine:
        chosen = [engine for method in self.methods if (engine := method.engine())]
        if chosen and self.options.ocr == "default":
            return chosen[-1]
        return self._stages.ocr(self.options.ocr, self.options.ocr_languages)

    def _pool(self) -> ThreadPoolExecutor:
        return self._stages.once(ThreadPoolExecutor, max(2, cores()), "memeapp")


def _distinct(encoders: Iterable[BundleId | None]) -> list[BundleId]:
    return list(dict.fromkeys(filter(None, encoders)))


def _frames(meme: Meme) -> list[Picture]:
    is_decoded = isinstance(meme, list) and meme and isinstance(meme[0], Picture)
    return meme if is_decoded else decode(meme)  # type: ignore[return-value,arg-type]
