"""Second opinions on a collection's memes."""

import os
from collections.abc import Container, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from memeapp.batch.columns import printable
from memeapp.collection.arrays import Arrays, Mask
from memeapp.collection.database import Database
from memeapp.collection.memes import Memes
from memeapp.collection.pictures import PictureFiles
from memeapp.collection.standing import REASON
from memeapp.opinions.choosing import need
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round


def ask_about(database: Database, round_: Round, places: Container[str] | None = None) -> None:
    """The neediest of all its memes, or of those in these places. Each answer is saved at once."""
    memes, arrays = Memes(database), Arrays(database)
    with database.reading():
        among = arrays.marked("current") if places is None else _in(database, places)
        needs = need(arrays["risk"], arrays.marked("unsure"), arrays.marked(f"{REASON}blocklist"))
    chosen = round_.choose(np.where(among, needs, np.nan))

    def cases() -> Iterator[tuple[int, Case]]:
        for meme in memes.each(chosen, features=False):
            if not round_.is_answered(meme.result.second_opinion):
                picture = None if meme.result.width is None else partial(files.checked, meme)
                yield meme.id, Case(meme.result, picture)

    with closing(PictureFiles()) as files, closing(round_.ask(cases())) as replies:
        for number, reply, asked in replies:
            with database.writing():
                now = next(memes.each([number], features=False)).result  # it may be analysed anew
                if (now.text, now.post) == (asked.text, asked.post):
                    memes.update({number: reply.given_to(now)})


def _in(database: Database, places: Container[str]) -> Mask:
    """`places` are as a table writes them."""
    rows = database.sql.execute("SELECT id, place FROM memes WHERE current AND place IS NOT NULL")
    return Arrays(database).mask(
        [n for n, place in rows if printable(os.fsdecode(place)) in places]
    )
