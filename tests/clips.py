"""Videos that the tests and the benchmark make for themselves."""

import io
from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image
from skimage import data

from memeapp.media.video import ONE_THREAD
from tests.samples import write

RATE = 25
_QUICK = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "b": "1M"},
}


def video(frames, kind="mp4", codec="libx264", rate=RATE, sound=False, prepare=None, **options):
    """From PIL images. `prepare` may change the track; `options` are the container's."""
    file, count, colours = io.BytesIO(), 0, VideoReformatter()
    with av.open(file, "w", kind, container_options=options) as container:
        track = container.add_stream(codec, rate, _QUICK.get(codec))
        encoder = track.codec_context
        audio = container.add_stream("aac", 48_000, layout="mono") if sound else None
        for count, image in enumerate(frames, 1):
            if count == 1:
                encoder.width, encoder.height, encoder.pix_fmt = *image.size, "yuv420p"
                encoder.thread_count = 1
                if prepare:
                    prepare(track)
            mode = "rgba" if image.mode == "RGBA" else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.asarray(image), mode)
            frame = colours.reformat(frame, format=encoder.pix_fmt, **ONE_THREAD)
            container.mux(track.encode(frame))
        container.mux(track.encode())
        if audio:
            tone = np.sin(np.arange(48_000 * count // rate, dtype=np.float32) / 20)[None] / 4
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            container.mux([*audio.encode(frame), *audio.encode()])
    return file.getvalue()


def panning(count, size=(480, 270), photo=data.coffee, speed=1.0):
    """A camera that sways over a photograph, by about `speed` thousandths of its width a frame."""
    width, height = size
    whole = Image.fromarray(photo()).convert("RGB").resize((width * 3 // 2, height * 3 // 2))
    for index in range(count):
        swing = (1 + np.sin(index * speed / 160)) / 4
        left, top = round(swing * width), round(swing * height)
        yield whole.crop((left, top, left + width, top + height))


def captioned(image, text, height=0.075, at=0.85):
    """White letters with a black outline, sized and placed in shares of the picture's height."""
    copy, letters = image.copy(), _lettering(image.size, text, height, at)
    copy.paste(letters, mask=letters)
    return copy


@lru_cache(8)
def _lettering(size, text, height, at):
    points, place = round(height * size[1]), (size[0] / 2, at * size[1])
    style = {"stroke_width": max(1, points // 14), "stroke_fill": "black"}
    return write(Image.new("RGBA", size), text, place, points, "white", **style)
