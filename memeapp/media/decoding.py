"""The one decoder: any picture that a user brings, to upright RGB frames."""

import io
import os
import stat
import warnings
from typing import Any, BinaryIO

import cv2
import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from memeapp.media.pictures import Picture, Pixels
from memeapp.schema.errors import InputError

PictureLike = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_BYTES = 400_000_000
MAX_PIXELS = 120_000_000
MAX_SIDE = 65_535
MAX_FRAMES = 5_000
MAX_ANIMATION_PIXELS = 2_000_000_000  # reaching a late frame means decoding all before it
SAMPLED_FRAMES = 12
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")
_STILL_FORMATS = ("MPO", "HEIF")  # their further frames are previews and depth maps

pi_heif.register_heif_opener()
# Pillow warns from 89 megapixels; our own limit is checked before any decoding.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode(source: PictureLike, frames: int = SAMPLED_FRAMES) -> list[Picture]:
    """One picture, or up to `frames` differing frames spread over an animation."""
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise TypeError(
            f"Expected a path, bytes, a PIL image or an array, not {type(source).__name__}."
        )
    try:
        if isinstance(source, np.ndarray):
            return _sample(_from_array(source), frames)
        if isinstance(source, Image.Image):
            shown = source.tell()
            pictures = _sample(source, frames)
            source.seek(shown)
            return pictures
        with _open(source) as file, Image.open(file, formats=FORMATS) as image:
            return _sample(image, frames)
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            "This is not a picture (JPEG, PNG, WebP, GIF, BMP, TIFF, AVIF or HEIC), or its "
            "header is damaged or truncated."
        ) from error
    except Image.DecompressionBombError as error:
        raise InputError(f"The picture is over the limit of {MAX_PIXELS:,} pixels.") from error
    except Exception as error:  # Pillow's plug-ins raise nearly anything on broken files
        raise InputError(f"The picture is truncated or damaged: {error}") from error


def looks_like_picture(start: bytes) -> bool:
    """Whether a file's first bytes are those of one of the formats."""
    Image.init()
    return any(accepts(start) for name in FORMATS if (accepts := Image.OPEN[name][1]))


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


def _sample(image: Image.Image, most: int) -> list[Picture]:
    _check_pixels(image)
    count = 1 if image.format in _STILL_FORMATS else getattr(image, "n_frames", 1)
    if count == 1:
        return [Picture(_rgb(image))]
    if count > MAX_FRAMES or count * image.width * image.height > MAX_ANIMATION_PIXELS:
        raise InputError(
            f"The animation has {count:,} frames of {image.width} x {image.height}, over the limit "
            f"of {MAX_FRAMES:,} frames or {MAX_ANIMATION_PIXELS:,} pixels in all."
        )
    most = min(most, count, max(2, MAX_PIXELS // (image.width * image.height)))
    pictures: list[Picture] = []
    for index in np.linspace(0, count - 1, most).round().astype(int).tolist():
        image.seek(index)
        _check_pixels(image)
        pixels = _rgb(image)
        if not any(np.array_equal(pixels, seen.pixels) for seen in pictures):
            pictures.append(Picture(pixels, index))
    return pictures


def _check_pixels(image: Image.Image) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise InputError(
            f"The picture is {image.width:,} x {image.height:,}; the limit is {MAX_PIXELS:,} "
            f"pixels, and {MAX_SIDE:,} on a side."
        )


def _rgb(image: Image.Image) -> Pixels:
    image.load()
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(0)
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        grey = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        image = grey
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != 255:
            backdrop = Image.new("RGB", image.size, (_contrasting_grey(image),) * 3)
            backdrop.paste(image, mask=image)
            image = backdrop
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _contrasting_grey(image: Image.Image) -> int:
    """White, black or mid-grey: whichever hides the least of what borders on transparency."""
    alpha = np.asarray(image.getchannel("A"))
    visible = (alpha > alpha.max() // 2).astype(np.uint8)
    rim = visible > cv2.erode(visible, np.ones((3, 3), np.uint8))
    tones = np.asarray(image.convert("L"))[rim].astype(int)
    hidden = {grey: np.count_nonzero(abs(tones - grey) < 60) for grey in (255, 0, 128)}
    return next(
        grey for grey, lost in hidden.items() if lost <= min(hidden.values()) + tones.size / 50
    )
