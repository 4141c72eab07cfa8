"""An output that cannot be amended, with the results that may get a second opinion held back."""

import heapq
import math
import pickle
from collections.abc import Iterable
from io import SEEK_END
from typing import IO

from memeapp.batch.output import Output
from memeapp.batch.resuming import Edits
from memeapp.opinions.choosing import need_of
from memeapp.schema.results import Analysis


class Holding(Output):
    """Each result is written once: as soon as `most` others are needier, or when it is released."""

    def __init__(self, output: Output, most: float, scratch: IO[bytes]) -> None:
        """Results wait in `scratch`, so that memory stays flat."""
        self._output, self._most, self._scratch = output, most, scratch
        self.on_screen, self.replaces = output.on_screen, output.replaces
        self.needs: list[float] = []  # of every result, by its index in the run
        self.held: dict[int, int] = {}  # by index, where it lies in the scratch file
        self._least: list[tuple[float, int]] = []  # a heap; of equals, the latest goes first

    def start(self, edits: Edits) -> None:
        self._output.start(edits)

    def write(self, result: Analysis) -> None:
        index, need = len(self.needs), need_of(result)
        self.needs.append(need)
        if math.isnan(need):
            self._output.write(result)
            return
        self[index] = result
        heapq.heappush(self._least, (need, -index))
        if len(self._least) > self._most:
            self.release([-heapq.heappop(self._least)[1]])

    def release(self, indices: Iterable[int]) -> None:
        for index in sorted(indices):
            result = self[index]
            del self.held[index]
            self._output.write(result)

    def __getitem__(self, index: int) -> Analysis:
        self._scratch.seek(self.held[index])
        result: Analysis = pickle.load(self._scratch)
        return result

    def __setitem__(self, index: int, result: Analysis) -> None:
        offset = self._scratch.seek(0, SEEK_END)
        pickle.dump(result, self._scratch)
        self.held[index] = offset
