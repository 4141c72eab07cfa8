"""What happens to a picture as it is passed around."""

import io
from pathlib import Path

from PIL import Image, ImageOps


def bordered(path: Path) -> bytes:
    return _saved(ImageOps.expand(_opened(path), 20), "PNG")


def recompressed(path: Path) -> bytes:
    return _saved(_opened(path), "JPEG", quality=60)


def shrunk(path: Path) -> bytes:
    """As small as our copies of Memotion are."""
    return _saved(_opened(path).resize((128, 128)), "WEBP")


def _opened(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _saved(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
