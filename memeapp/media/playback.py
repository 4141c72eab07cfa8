"""A clip as a browser can play it. Import it late: PyAV is slow to load."""

import io
from fractions import Fraction

import av

from memeapp.media.clips import Clip
from memeapp.media.containers import video_type
from memeapp.media.decoding import decode
from memeapp.media.video import Video
from memeapp.schema.errors import InputError

# For each container, the codecs of picture and of sound that every browser plays.
_PLAYED = {
    "video/mp4": ({"h264", "vp9"}, {"aac", "mp3", "opus"}),
    "video/webm": ({"vp8", "vp9"}, {"opus", "vorbis"}),
}
_LONGEST_SIDE = 640
_MILLISECOND = Fraction(1, 1000)
_FAST = {"deadline": "realtime", "cpu-used": "16", "crf": "12", "b": "1500k"}


def playable(content: bytes) -> tuple[bytes, str]:
    """A video or an animation, and its media type: the file itself, or else a small WebM copy.

    The copy has the same times and the same sound. Making it takes about as long as an analysis.
    """
    (clip,) = decode(content)
    if not isinstance(clip, Clip):
        raise InputError("A still picture cannot be played.")
    media_type = video_type(content)
    if isinstance(clip.footage, Video) and media_type and _plays(clip.footage, media_type):
        return content, media_type
    return _copy(clip), "video/webm"


def _plays(video: Video, media_type: str) -> bool:
    pictures, sounds = _PLAYED.get(media_type, (set(), set()))
    with video.opened() as (container, stream):
        tracks = [track.codec_context for track in container.streams.audio]
        return (
            stream.codec_context.name in pictures
            and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
            and all(track and track.codec.canonical_name in sounds for track in tracks)
            and abs(video.origin) < 0.1
        )


def _copy(clip: Clip) -> bytes:
    scale = min(1, _LONGEST_SIDE / max(clip.width, clip.height))
    width, height = (max(2, round(side * scale / 2) * 2) for side in (clip.width, clip.height))
    file = io.BytesIO()
    with av.open(file, "w", "webm") as copy:
        track = copy.add_stream("libvpx", options=_FAST)
        assert isinstance(track, av.VideoStream)
        encoder = track.codec_context
        encoder.width, encoder.height, encoder.time_base = width, height, _MILLISECOND
        sound = _sound(clip.footage, copy) if isinstance(clip.footage, Video) else []
        stamp = -1

        def write(frame: av.VideoFrame, seconds: float) -> None:
            nonlocal stamp
            frame.pts = stamp = max(stamp + 1, round(seconds * 1000))
            frame.time_base = _MILLISECOND
            while sound and (sound[-1].pts or 0) * sound[-1].time_base <= seconds:
                copy.mux(sound.pop())
            copy.mux(track.encode(frame))

        for frame in clip.footage.frames():
            small = av.VideoFrame.from_ndarray(frame.picture().resized(width, height), "rgb24")
            write(small, frame.start)
        write(small, frame.end - 0.001)  # or a last frame that is held would end at once
        copy.mux([*track.encode(), *reversed(sound)])
    return file.getvalue()


def _sound(video: Video, copy: av.container.OutputContainer) -> list[av.Packet]:
    """The first sound track as Opus, last packet first."""
    with video.opened() as (container, _):
        source = next((track for track in container.streams.audio if track.codec_context), None)
        if source is None:
            return []
        track = copy.add_stream("libopus", 48_000, {"compression_level": "0"})
        packets = []
        for frame in container.decode(source):
            if frame.pts is not None and frame.time_base:
                frame.pts -= round(video.origin / frame.time_base)
            packets += track.encode(frame)
        return [*packets, *track.encode()][::-1]
