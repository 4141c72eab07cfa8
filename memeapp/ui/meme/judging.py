"""The library's result for a state. A file is decoded and read once, however often that changes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from memeapp.batch.inputs import read_item
from memeapp.encoders.wording import normalise
from memeapp.media.decoding import decode
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.ui.meme.files import OpenFile, OpenFiles
from memeapp.ui.meme.state import MemeState
from memeapp.ui.memo import Memo
from memeapp.verdicts.second_opinion import without_opinion


class Judge:
    def __init__(self, files: OpenFiles) -> None:
        self._files = files
        self._readings: Memo[Analysis] = Memo(128)
        self._previewing = ThreadPoolExecutor(1, "preview")  # so that no verdict waits for one

    def result(
        self, state: MemeState, file: OpenFile | None, pipeline: Pipeline
    ) -> Analysis | None:
        """None while there is nothing to judge."""
        posted = pipeline.beside(state.post)
        read = self._read(file, pipeline) if file else None
        if file is None or read is None:
            stored = file.stored.text if file and file.stored else None
            text = stored.value if stored and state.caption is None else state.caption or ""
            return posted.analyze(None, text) if normalise(text) or posted.post else None
        if read.scenes and posted.post:  # the post joins each scene's own caption
            read = self._read(file, posted) or read
        if read.error:
            return read
        if state.caption is None:
            return posted.rejudge(read)
        return posted.revise(replace(read, post=None), state.caption)

    def _read(self, file: OpenFile, pipeline: Pipeline) -> Analysis | None:
        """The file with its own caption. None if all that is left of it is words."""
        if (item := file.item) is None:
            kept = file.stored
            if not (kept and kept.width and kept.text and kept.features):
                return None
            return without_opinion(kept)  # it was of another caption, or other settings

        def analyze() -> Analysis:
            try:
                frames = decode(read_item(item))
            except InputError as error:
                return pipeline.failure(None, error)
            result = pipeline.analyze(frames)
            if result.frames[:1] == (frames[0].frame,):
                self._previewing.submit(self._files.preview, file, frames[0].frame, frames[0])
            return result

        options = pipeline.options
        key = file, options.method, options.ocr, options.ocr_languages, pipeline.post
        return self._readings.get(key, analyze)
