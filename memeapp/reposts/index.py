"""A table of keys in any SQLite file, which names the few memes that another may be a repost of."""

import json
import sqlite3
from collections import Counter, defaultdict

from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.keys import index_keys, lookup_keys

_MOST_OF_A_KEY = 48
_MOST_CANDIDATES, _ON_ONE_KEY = 6, 2  # one shared key is mostly chance
_LEAST_SHARE = 0.15  # of the best candidate's votes


class RepostIndex:
    """A look-up reads a bounded number of rows, however many memes there are.

    It never commits: its rows are part of the caller's transaction.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def create(self) -> None:
        self._connection.execute(
            "CREATE TABLE IF NOT EXISTS repost_keys"
            " (key INTEGER, meme INTEGER, PRIMARY KEY (key, meme)) WITHOUT ROWID"
        )

    def add(self, meme: int, fingerprint: Fingerprint) -> None:
        rows = [(key, meme) for key in index_keys(fingerprint)]
        self._connection.executemany("INSERT OR IGNORE INTO repost_keys VALUES (?, ?)", rows)

    def remove(self, meme: int, fingerprint: Fingerprint) -> None:
        rows = [(key, meme) for key in index_keys(fingerprint)]
        self._connection.executemany("DELETE FROM repost_keys WHERE key = ? AND meme = ?", rows)

    def candidates(self, fingerprint: Fingerprint) -> list[int]:
        """The likeliest first. A key that many memes share counts for little."""
        found = self._connection.execute(
            "SELECT (SELECT group_concat(meme) FROM"
            " (SELECT meme FROM repost_keys WHERE key = sought.value LIMIT ?))"
            " FROM json_each(?) AS sought",
            (_MOST_OF_A_KEY, json.dumps(lookup_keys(fingerprint))),
        )
        votes: dict[str, float] = defaultdict(float)
        shared = Counter[str]()
        for memes in (listed.split(",") for (listed,) in found if listed):
            for meme in memes:
                votes[meme] += 1 / len(memes)
            shared.update(memes)
        ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:_MOST_CANDIDATES]
        best = [meme for at, meme in enumerate(ranked) if at < _ON_ONE_KEY or shared[meme] > 1]
        return [int(meme) for meme in best if votes[meme] >= _LEAST_SHARE * min(1, votes[best[0]])]
