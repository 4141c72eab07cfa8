"""Word counts, and the search for the words that best explain a blurred stretch."""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from memeapp.media.pictures import Floats
from memeapp.ocr.recogniser import LETTERS

LONGEST_WORD = 22
# Costs are negative log probabilities; these were chosen on validation memes.
_UNKNOWN_WORD, _UNKNOWN_LETTER = 11.0, 1.8
_WEIGHT = 0.4  # of a word's cost, against the recogniser's evidence
_LEAST_CHANCE, _LEAST_SPACE = 0.004, 0.01
_LEAST_AFTER_I = 0.3  # the gap beside so thin a letter is often missed
_BEAM, _FAR = 10, 1e-4  # how many texts stay in the running, and how far behind the best


class Lexicon:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._total = math.log(sum(counts.values()))

    @cached_property
    def _words(self) -> list[str]:
        return sorted(self._counts)

    def count(self, word: str) -> int:
        return self._counts.get(key(word), 0)

    def cost(self, word: str) -> float:
        if word[0] in "'’" or word[-1] in "'’":
            return math.inf
        if count := self.count(word):
            return self._total - math.log(count)
        return _UNKNOWN_WORD + _UNKNOWN_LETTER * len(word)

    def cheapest(self, run: str, cuts: Sequence[float]) -> tuple[float, list[str]]:
        """The words of a run of letters, with their cost. `cuts` has that of a space before each."""
        if (whole := self.cost(run)) < min(cuts[1:], default=math.inf):
            return whole, [run]
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(run) + 1):
            starts = {0, *range(max(0, end - LONGEST_WORD), end)}
            cost, start = min((best[s][0] + cuts[s] + self.cost(run[s:end]), s) for s in starts)
            best.append((cost, [*best[start][1], run[start:end]]))
        return best[-1]

    def likeliest(self, letters: Floats, read: str) -> str:
        """CTC beam search among known words and `read` itself, which is in lower case.

        `letters` is a stretch of `Reading.letters`.
        """
        beams = {"": [1.0, 0.0]}  # a text's chances of ending after a glyph, and within one
        for frame in letters:
            space, blank = frame[-2:].tolist()
            likely = np.flatnonzero(frame[:-2] > _LEAST_CHANCE).tolist()
            chances = [(LETTERS[index], float(frame[index])) for index in likely]
            grown: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
            for text, (after, within) in beams.items():
                word, either = text.rpartition(" ")[2], after + within
                grown[text][0] += either * (blank + (space if not word else 0.1 * space))
                if word and self._may_end(text, read):
                    least = _LEAST_AFTER_I if word == "i" else _LEAST_SPACE
                    grown[f"{text} "][0] += either * max(space, least * blank) * self._prior(word)
                for char, chance in chances:
                    if repeated := word.endswith(char):
                        grown[text][1] += within * chance
                    if read.startswith(text + char) or self._starts_a_word(word + char):
                        grown[text + char][1] += (after if repeated else either) * chance
            best = heapq.nlargest(_BEAM, grown.items(), key=lambda beam: sum(beam[1]))
            beams = {text: paths for text, paths in best if sum(paths) >= _FAR * sum(best[0][1])}
        ends: dict[str, float] = defaultdict(float, {read: 0.0})
        for text, paths in beams.items():
            if text.endswith(" "):
                ends[text[:-1]] += sum(paths)
            elif text and self._may_end(text, read):
                ends[text] += sum(paths) * self._prior(text.rpartition(" ")[2])
        return max(ends, key=ends.__getitem__)

    def _may_end(self, text: str, read: str) -> bool:
        return f"{read} ".startswith(f"{text} ") or text.rpartition(" ")[2] in self._counts

    def _prior(self, word: str) -> float:
        return math.exp(-_WEIGHT * self.cost(word))

    def _starts_a_word(self, start: str) -> bool:
        place = bisect_left(self._words, start)
        return place < len(self._words) and self._words[place].startswith(start)


def key(word: str) -> str:
    return word.lower().replace("’", "'")
