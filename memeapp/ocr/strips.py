"""A strip: the tilted rectangle that holds one line of text, and what was read in it."""

from dataclasses import dataclass, replace

import numpy as np

from memeapp.media.pictures import Floats


@dataclass(frozen=True, eq=False)
class Strip:
    centre: Floats
    direction: Floats  # of writing; a unit vector
    length: float
    height: float
    text: str = ""
    score: float = 0.0
    mirrored: bool = False
    stacked: bool = False  # upright letters, one below another
    script: str | None = (
        None  # of writing in it that the engine cannot read, and left out of `text`
    )

    @classmethod
    def between(cls, corners: Floats, text: str = "", score: float = 0.0) -> "Strip":
        """From the top-left, top-right and bottom-left corners."""
        across, down = corners[1] - corners[0], corners[2] - corners[0]
        length, height = float(np.linalg.norm(across)), float(np.linalg.norm(down))
        return cls((corners[1] + corners[2]) / 2, across / length, length, height, text, score)

    @property
    def axes(self) -> Floats:
        """Rows: along the line, and down from it."""
        x, y = self.direction
        return np.array([[x, y], [y, -x] if self.mirrored else [-y, x]])

    @property
    def corners(self) -> Floats:
        """Top-left, top-right, bottom-left, bottom-right."""
        steps = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * [self.length / 2, self.height / 2]
        return np.asarray(self.centre + steps @ self.axes, np.float32)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """Left and top, then right and bottom."""
        corners = self.corners
        return corners.min(0), corners.max(0)

    def holds(self, point: Floats) -> bool:
        along, down = abs(self.axes @ (point - self.centre))
        return bool(along < self.length / 2 and down < self.height * 0.4)

    def reversed(self) -> "Strip":
        return replace(self, direction=-self.direction)

    def flipped(self) -> "Strip":
        """As read in a mirror: from the other end, and the same way up."""
        return replace(self, direction=-self.direction, mirrored=not self.mirrored)

    def moved(self, step: Floats) -> "Strip":
        return replace(self, centre=self.centre + step)

    def turned(self) -> "Strip":
        return replace(self, direction=self.axes[1], length=self.height, height=self.length)
