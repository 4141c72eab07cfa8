"""The one decoder: any picture or video that a user brings, to upright RGB."""

import io
import os
import stat
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from memeapp.media.animations import Animation
from memeapp.media.clips import Clip, Footage
from memeapp.media.colours import to_rgb
from memeapp.media.containers import SIGNATURE_BYTES, needing_pyav, video_type
from memeapp.media.limits import MAX_BYTES, MAX_PIXELS, check_pixels
from memeapp.media.photos import is_large_jpeg, reduced_photo
from memeapp.media.pictures import Picture
from memeapp.schema.errors import InputError

PictureLike = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")
_STILL_FORMATS = ("MPO", "HEIF")  # their further frames are previews and depth maps

pi_heif.register_heif_opener()
# Pillow warns from 89 megapixels; our own limit is checked before any decoding.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode(source: PictureLike, frames: Sequence[int] = ()) -> list[Picture]:
    """A still picture, or a `Clip`. With `frames`, a clip's frames of those numbers instead."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise TypeError(
            f"Expected a path, bytes, a PIL image or an array, not {type(source).__name__}."
        )
    with _own_errors():
        opened = _opened(source)
    if isinstance(opened, Picture):
        return [opened]
    return [opened.picture(number) for number in frames] or [Clip(opened)]


def looks_like_picture(start: bytes) -> bool:
    """Whether a file's first bytes are those of a picture or a video in one of the formats."""
    return bool(video_type(start)) or _is_for_pillow(start)


def check_size(size: int) -> None:
    if size == 0:
        raise InputError("The file is empty.")
    if size > MAX_BYTES:
        raise InputError(f"The file has {size:,} bytes, over the limit of {MAX_BYTES:,}.")


def open_file(path: str | os.PathLike[str], limit: bool = True) -> BinaryIO:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("This is a folder or a device, not a picture file.")
        if limit:
            check_size(status.st_size)
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error


def _open(source: str | os.PathLike[str] | bytes) -> BinaryIO:
    if isinstance(source, bytes):
        check_size(len(source))
        return io.BytesIO(source)
    return open_file(source)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if (
        array.dtype != np.uint8
        or not array.size
        or array.shape[2:] not in ((), (3,), (4,))
        or array.ndim < 2
    ):
        raise InputError(
            f"An array must be uint8 with shape (height, width, 3), not {array.dtype} {array.shape}."
        )
    return Image.fromarray(array)


def _is_for_pillow(start: bytes) -> bool:
    Image.init()
    return any(accepts(start) for name in FORMATS if (accepts := Image.OPEN[name][1]))


def _opened(source: PictureLike) -> Picture | Footage:
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if not isinstance(source, Image.Image):
        with _open(source) as file:
            is_video = video_type(file.read(SIGNATURE_BYTES))
        if is_video:
            with needing_pyav():  # which is slow to import
                from memeapp.media.video import Video

            return Video(partial(_open, source))
    with _image(source) as image:
        check_pixels(image)
        if image.format not in _STILL_FORMATS and getattr(image, "is_animated", False):
            return Animation(partial(_image, source))
        if not isinstance(source, Image.Image) and is_large_jpeg(image):
            with _open(source) as file:
                return reduced_photo(image, file.read())
        return Picture(to_rgb(image))


@contextmanager
def _image(source: str | os.PathLike[str] | bytes | Image.Image) -> Iterator[Image.Image]:
    with _own_errors():
        if isinstance(source, Image.Image):
            shown = source.tell()
            try:
                yield source
            finally:
                source.seek(shown)
        else:
            with _open(source) as file, Image.open(file, formats=FORMATS) as image:
                yield image


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError):
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            "This is not a picture (JPEG, PNG, WebP, GIF, BMP, TIFF, AVIF or HEIC) or a video "
            "(MP4, MOV, WebM or MKV), or its header is damaged or truncated."
        ) from error
    except Image.DecompressionBombError as error:
        raise InputError(f"The picture is over the limit of {MAX_PIXELS:,} pixels.") from error
    except Exception as error:  # Pillow's plug-ins raise nearly anything on broken files
        raise InputError(f"The picture is truncated or damaged: {error}") from error
