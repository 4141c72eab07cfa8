"""Lays the lines of two memes over each other, and finds the words in which they differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.ink import type_size
from memeapp.reposts.warps import Warp, moved
from memeapp.reposts.words import skeleton, words_of
from memeapp.schema.results import Line


@dataclass(frozen=True, eq=False)
class Placed:
    """A line of either meme, with its box in the original's pixels."""

    line: Line
    words: list[str]
    left: float
    top: float
    right: float
    bottom: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def size(self) -> float:
        return type_size(self.box, self.line.text)

    def lost(self, frame: Sequence[float]) -> float:
        """The share of its height that lies outside a frame; all, if it lies beside it."""
        if self.right <= frame[0] or self.left >= frame[2]:
            return 1.0
        return 1 - max(0, min(self.bottom, frame[3]) - max(self.top, frame[1])) / max(
            1, self.height
        )


@dataclass(frozen=True)
class Word:
    text: str
    line: Placed
    left: float
    right: float

    def shown(self, frame: Sequence[float]) -> float:
        """The share of it that lies within a frame."""
        across = min(self.right, frame[2]) - max(self.left, frame[0])
        return (1 - self.line.lost(frame)) * max(0, across) / max(1, self.right - self.left)

    def within(self, row: Sequence[Placed]) -> "Word":
        """In the tallest line that holds it: a cut or a doubt makes a line's box too low."""
        holding = (line for line in row if self.shown(line.box) > 0.7)
        return replace(self, line=max(holding, key=lambda line: line.height, default=self.line))


def whole(line: Placed) -> Word:
    return Word("", line, line.left, line.right)


def texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]


def around(words: Sequence[Word]) -> list[float]:
    boxes = np.array([(word.left, word.line.top, word.right, word.line.bottom) for word in words])
    return [*boxes.min(0)[:2], *boxes.max(0)[2:]]


def placed_lines(fingerprint: Fingerprint, warp: Warp) -> list[Placed]:
    return [
        Placed(line, words, *moved(line.box, warp).tolist())
        for line in fingerprint.lines
        if (words := words_of(line.text)) or not line.text
    ]


def rows_of(ours: list[Placed], theirs: list[Placed]) -> list[tuple[list[Placed], list[Placed]]]:
    """The lines that lie over each other: one reading may have split what the other joined."""
    rows = [([line], list[Placed]()) for line in ours]
    for line in theirs:
        met = [row for row in rows if any(overlap(line, other) for other in row[0])]
        rows = [row for row in rows if row not in met]
        joined = sorted((each for row in met for each in row[0]), key=ours.index)
        rows.append(
            (joined, sorted((line, *(each for row in met for each in row[1])), key=theirs.index))
        )
    return rows


def overlap(first: Placed, second: Placed) -> bool:
    across = min(first.right, second.right) - max(first.left, second.left)
    down = min(first.bottom, second.bottom) - max(first.top, second.top)
    low, high = sorted((first.height, second.height))
    narrow = min(first.right - first.left, second.right - second.left)
    return across > 0.3 * narrow and down > max(0.65 * low, 0.3 * high)


def placed_words(lines: list[Placed]) -> list[Word]:
    """Each word, placed as if all letters were equally wide."""
    words = []
    for line in (line for line in lines if line.words):
        letter, at = (line.right - line.left) / len(" ".join(line.words)), line.left
        for text in line.words:
            words.append(Word(text, line, at, at + letter * len(text)))
            at += letter * (len(text) + 1)
    return words


def differences(first: list[str], second: list[str]) -> Iterator[tuple[slice, slice]]:
    if skeleton(first) != skeleton(second):
        for kind, a, b, c, d in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
            if kind == "equal" or skeleton(first[a:b]) == skeleton(second[c:d]):
                continue
            if b - a == d - c:  # word by word, so that a slip cannot hide a change beside it
                yield from (
                    (slice(a + i, a + i + 1), slice(c + i, c + i + 1)) for i in range(b - a)
                )
            else:
                yield slice(a, b), slice(c, d)
