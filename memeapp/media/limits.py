"""How large a file may be. Each limit is checked before any frame is decoded."""

from PIL import Image

from memeapp.schema.errors import InputError

MAX_BYTES = 400_000_000
MAX_PIXELS = 120_000_000
MAX_SIDE = 65_535
MAX_ANIMATION_FRAMES = 5_000
MAX_ANIMATION_PIXELS = 2_000_000_000
MAX_VIDEO_SECONDS = 600
MAX_VIDEO_FRAMES = 40_000
MAX_VIDEO_FRAME_PIXELS = 4096 * 4096
MAX_VIDEO_PIXELS = 40_000_000_000  # ten minutes of 1080p at 30 frames a second


def check_pixels(image: Image.Image) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise InputError(
            f"The picture is {image.width:,} x {image.height:,}; the limit is {MAX_PIXELS:,} "
            f"pixels, and {MAX_SIDE:,} on a side."
        )


def check_animation(frames: int, width: int, height: int) -> None:
    _check_frames("animation", frames, width, height, MAX_ANIMATION_FRAMES, MAX_ANIMATION_PIXELS)


def check_video(seconds: float, frames: int, width: int, height: int) -> None:
    if round(seconds) > MAX_VIDEO_SECONDS:
        raise InputError(
            f"The video is longer than the limit of {MAX_VIDEO_SECONDS // 60} minutes. "
            "Cut it into parts."
        )
    if width * height > MAX_VIDEO_FRAME_PIXELS:
        raise InputError(
            f"The video is {width:,} x {height:,}; the limit is {MAX_VIDEO_FRAME_PIXELS:,} pixels "
            "a frame."
        )
    _check_frames("video", frames, width, height, MAX_VIDEO_FRAMES, MAX_VIDEO_PIXELS)


def _check_frames(
    kind: str, frames: int, width: int, height: int, most_frames: int, most_pixels: int
) -> None:
    if frames > most_frames or frames * width * height > most_pixels:
        raise InputError(
            f"The {kind} has at least {frames:,} frames of {width} x {height}, over the limit of "
            f"{most_frames:,} frames or {most_pixels:,} pixels in all."
        )
