"""Memes to repost."""

from PIL import Image
from skimage import data

from trainers.datasets.reposts import captioned, jpeg

WORDS = ("cats are always", "welcome in this house")


def meme(top=WORDS[0], bottom=WORDS[1], style=0, picture="chelsea"):
    return captioned(Image.fromarray(getattr(data, picture)()), top, bottom, style)


def saved(image, path):
    path.write_bytes(jpeg(image))
    return path
