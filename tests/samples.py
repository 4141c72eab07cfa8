"""Pictures that the tests make for themselves."""

import io
import shutil
import sys
from pathlib import Path

import pillow_heif
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "memeapp/ui/examples"
MEMEAPP = [sys.executable, "-m", "memeapp"]
CAPTION = "HAVE A WONDERFUL DAY"
HATEFUL = "women are too stupid to vote and belong in the kitchen"
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")


def write(image, text, at, size=40, fill="black", **style):
    ImageDraw.Draw(image).text(at, text, fill, ImageFont.load_default(size), "mm", **style)
    return image


def card(text=CAPTION, size=(600, 300), paper="white", mode="RGB", **style):
    return write(Image.new(mode, size, paper), text, (size[0] / 2, size[1] / 2), **style)


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    if kind == "HEIF":  # the product's build of libheif only decodes
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def portrait(side=256):
    """A smiling woman, whose face is about 0.37 of the side wide."""
    return Image.fromarray(data.astronaut()[:256, 96:352]).resize((side, side))


def man():
    return Image.fromarray(data.camera()).convert("RGB")


def kitten():
    return Image.fromarray(data.chelsea())
