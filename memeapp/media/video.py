"""The frames of an MP4, MOV, WebM or MKV file. Import it late: PyAV is slow to load."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from PIL import Image

from memeapp.media.clips import Frame, Glimpse, glimpse_of, glimpse_size
from memeapp.media.colours import to_rgb
from memeapp.media.containers import DEMUXERS, SIGNATURE_BYTES, video_type
from memeapp.media.limits import MAX_VIDEO_FRAME_PIXELS, check_video
from memeapp.media.pictures import Picture, Pixels, turned
from memeapp.schema.errors import InputError

# No protocol is allowed, so a file that refers to other files or to addresses opens none.
_ONLY_THESE_BYTES = {"protocol_whitelist": "none"}
_DECODER_OPTIONS = {"max_pixels": str(MAX_VIDEO_FRAME_PIXELS)}
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop transparency
_THREADS = 2
_PYAV = int(av.__version__.partition(".")[0])
# For converting a frame. The PyAV that macOS 13 gets has no such option.
ONE_THREAD: dict[str, Any] = {"threads": 1} if _PYAV >= 18 else {}
# Old phones and editors write tags that are not UTF-8. Later versions take those unasked.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}
_REORDERED = 16  # a frame so little before a key frame may need the key frame before
_MISSING = 1.0  # seconds; a file that ends so long before its header says was cut short


class Video:
    def __init__(self, open_file: Callable[[], BinaryIO]) -> None:
        self._open_file = open_file
        with self.opened() as (container, stream):
            self._stamps, self._last_step, self.damaged = _timeline(container, stream)
            self._tick = float(stream.time_base or 0)
            self._stretch = min(4.0, max(0.25, float(stream.sample_aspect_ratio or 1)))
            self._glimpse_size = glimpse_size(*_size(stream))
            held = {
                "sound": True,
                "subtitles": container.streams.subtitles,
                "tracks": len(_moving(container)) > 1,
            }
        self.unjudged = tuple(name for name, is_held in held.items() if is_held)

    @contextmanager
    def opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """The file, and the track that a player shows."""
        try:
            with self._open_file() as file:
                demuxer = DEMUXERS[video_type(file.read(SIGNATURE_BYTES)) or "video/mp4"]
                file.seek(0)
                with av.open(
                    file,
                    "r",
                    demuxer,
                    options=_DECODER_OPTIONS,
                    container_options=_ONLY_THESE_BYTES,
                    **_ANY_TAGS,
                ) as container:
                    yield container, _shown(container)
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"The video is truncated or damaged: {error.strerror}.") from error

    def frames(self) -> Generator[Frame]:
        small, large = VideoReformatter(), VideoReformatter()
        with self.opened() as (container, stream):
            for number, frame in self._decoded(container, stream):
                pixels = partial(self._pixels, large, frame)
                if _has_alpha(frame):
                    glimpse = glimpse_of(pixels(), self._glimpse_size)
                else:
                    glimpse = self._glimpse(small, frame)
                yield Frame(number, self._time(number), self._time(number + 1), glimpse, pixels)

    def picture(self, number: int) -> Picture:
        if 0 <= number < len(self._stamps):
            with self.opened() as (container, stream):
                if number > _REORDERED:
                    container.seek(self._stamps[number - _REORDERED], stream=stream)
                for reached, frame in self._decoded(container, stream):
                    if reached >= number:
                        return Picture(self._pixels(VideoReformatter(), frame), reached)
        raise InputError(f"The video has no frame {number}.")

    @property
    def origin(self) -> float:
        """The file's own time of the first frame, from which ours are counted."""
        return self._stamps[0] * self._tick

    def _time(self, number: int) -> float:
        is_past = number == len(self._stamps)
        stamp = self._stamps[-1] + self._last_step if is_past else self._stamps[number]
        return stamp * self._tick - self.origin

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each frame with its number. Like a player, it goes on after a damaged one."""
        decoder, number, count = _decoder(stream), -1, 0
        for packet in container.demux(stream):
            try:
                frames = decoder.decode(packet)
            except av.InvalidDataError:
                self.damaged = True
                continue
            for frame in frames:
                count += 1
                check_video(0, count, frame.width, frame.height)  # the size can change midway
                self.damaged |= frame.is_corrupt
                stamped = 0 if frame.pts is None else bisect_left(self._stamps, frame.pts)
                number = min(max(stamped, number + 1), len(self._stamps) - 1)
                yield number, frame
        if not count:
            raise InputError("The video is truncated or damaged: no frame of it can be decoded.")

    def _glimpse(self, reformatter: VideoReformatter, frame: av.VideoFrame) -> Glimpse:
        size = self._glimpse_size
        small = reformatter.reformat(frame, *size, "yuv420p", interpolation="AREA", **ONE_THREAD)
        return np.asarray(small.to_ndarray(), np.uint8)

    def _pixels(self, reformatter: VideoReformatter, frame: av.VideoFrame) -> Pixels:
        mode = "rgba" if _has_alpha(frame) else "rgb24"
        pixels = np.ascontiguousarray(
            reformatter.reformat(frame, format=mode, **ONE_THREAD).to_ndarray(), np.uint8
        )
        if mode == "rgba":
            pixels = to_rgb(Image.fromarray(pixels))
        if (width := max(1, round(frame.width * self._stretch))) != frame.width:
            pixels = np.asarray(cv2.resize(pixels, (width, frame.height)))
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return pixels
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return turned(pixels, True, c < 0, b < 0)
        return turned(pixels, False, a < 0, d < 0)


def _size(stream: av.VideoStream) -> tuple[int, int]:
    return stream.codec_context.width, stream.codec_context.height


def _moving(container: InputContainer) -> list[av.VideoStream]:
    """A song's cover is a video track too."""
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def _shown(container: InputContainer) -> av.VideoStream:
    if not (streams := _moving(container)):
        raise InputError("The file holds no video, and sound is not judged.")
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise InputError("The video's codec is unknown. Convert it to H.264 or VP9.")
    if not all(_size(stream)):
        raise InputError(
            f"The video is damaged, or over the limit of {MAX_VIDEO_FRAME_PIXELS:,} pixels a frame."
        )
    return stream


def _timeline(container: InputContainer, stream: av.VideoStream) -> tuple[list[int], int, bool]:
    """Each frame's time stamp, the last one's length, and whether the file ends early.

    It decodes nothing, and checks the limits as it goes: a header need not tell the truth.
    """
    size, tick = _size(stream), float(stream.time_base or 0)
    check_video((stream.duration or 0) * tick, stream.frames, *size)
    stamps: list[int] = []
    last, last_step, reached, is_cut = None, 0, 0.0, False
    for packet in container.demux():
        if packet.pts is None:
            continue
        is_cut |= packet.is_corrupt
        step = packet.duration or 0
        reached = max(reached, (packet.pts + step) * float(packet.time_base or 0))
        if packet.stream_index == stream.index and not packet.is_discard:
            stamps.append(packet.pts)
            check_video((packet.pts - stamps[0]) * tick, len(stamps), *size)
            if last is None or packet.pts > last:
                last, last_step = packet.pts, step
    if not stamps:
        raise InputError("The video is truncated or damaged: it has no frames.")
    stamps.sort()
    usual_step = (stamps[-1] - stamps[0]) // max(1, len(stamps) - 1) or 1
    is_cut |= reached < (container.duration or 0) / av.time_base - _MISSING
    return stamps, last_step or usual_step, is_cut


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    decoder = stream.codec_context
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _WITH_ALPHA:
        decoder = av.VideoCodecContext.create(_WITH_ALPHA[decoder.name], "r")  # type: ignore[assignment]
    decoder.options = dict(_DECODER_OPTIONS)
    decoder.thread_type, decoder.thread_count = "AUTO", _THREADS
    return decoder


def _has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.name.startswith(("yuva", "rgba", "argb", "bgra", "abgr", "gbrap", "ya"))
