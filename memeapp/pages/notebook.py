"""A result as a notebook shows it."""

from contextlib import closing, suppress

from memeapp import pages
from memeapp.collection.memes import Meme
from memeapp.collection.pictures import PictureFiles
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

_LONGEST = 400  # pixels


def drawn(result: Analysis) -> str:
    """With its picture, while the file is still the one that was analysed."""
    picture, meme = None, Meme(0, result, True, result.path or result.source, None)
    with suppress(InputError, OSError), closing(PictureFiles()) as files:
        picture = pages.data_uri(files.picture(meme), _LONGEST)
    return pages.render("notebook", "result", result, picture)
