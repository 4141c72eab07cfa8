"""What is kept of a meme to know it again. It rests on no model but the OCR, and is no picture."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.borders import content_box, inner_box
from memeapp.media.pictures import Picture
from memeapp.reposts.ink import Ink, inks_of
from memeapp.reposts.pdq import pdq_hashes
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, Box, Caption, Line

Grey = NDArray[np.uint8]  # (height, width)
Relief = NDArray[np.int8]  # 1 where a cell is lighter than those around it, -1 where darker
TONES_SIDE = 8
_VERSION = 1
_COLUMNS, _FEWEST_ROWS, _MOST_ROWS = 48, 24, 128
_FAINT = 3.0  # grey levels by which a cell must differ from those around it
_PLAIN = 24  # grey levels within which a row or column is of one colour
_LONGEST_SIDE, _PANEL_WIDTH = 1024, 192
_MOST_BYTES = 1_000_000


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Boxes are in pixels of the whole picture."""

    size: tuple[int, int]  # width, height
    content: Box  # what lies inside the plain borders
    relief: Relief  # (rows, 48), over `content`
    panel: Box  # the largest block between plain gaps, which a screenshot leaves as it was
    tones: Grey  # (8, 8): the panel's mean greys
    pdq: tuple[bytes, ...] = ()  # of the whole, then of its mirror image, then of the content's
    # A caption that was given, not read, is one line with no box. An unreadable line has no text.
    lines: tuple[Line, ...] = ()
    coarse: bool = False  # made from the 16 x 16 layout of a result that has no fingerprint
    inks: tuple[Ink, ...] = ()
    grey: Grey | None = None  # the picture, until `saying` has taken the inks from it; never stored

    @classmethod
    def of(cls, picture: Picture) -> "Fingerprint":
        """Without words; `saying` adds them."""
        shrink = 1 << ((max(picture.width, picture.height) - 1) // _LONGEST_SIDE).bit_length()
        pixels = picture.scaled(1 / shrink) if shrink > 1 else picture.pixels
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        content = content_box(pixels) if shrink > 1 else inner_box(picture)
        inside = _cut(grey, content)
        hashes = pdq_hashes(grey) + (pdq_hashes(inside) if inside.size < 0.95 * grey.size else ())
        made = _from_grey(grey, content, (picture.width, picture.height))
        return replace(made, pdq=hashes, grey=grey)

    def saying(self, caption: Caption) -> "Fingerprint":
        given = (Line(text=caption.value, box=(0, 0, 0, 0), score=1.0),) if caption.value else ()
        lines = *(caption.lines or given), *(Line("", box, 0) for box in caption.unread_boxes or ())
        inks = () if self.grey is None else inks_of(self.grey, self.size, self.content, lines)
        return replace(self, lines=lines, inks=inks, grey=None)

    @property
    def caption(self) -> str:
        return " ".join(line.text for line in self.lines if line.text and line.role == "caption")

    @property
    def unreadable(self) -> bool:
        return not all(line.text for line in self.lines)

    @property
    def blank(self) -> bool:
        return not self.relief.any()

    def pack(self) -> str:
        """A few kilobytes of ASCII."""
        lines = [[line.text, line.box, line.score, line.role] for line in self.lines]
        hashes = [each.hex() for each in self.pdq]
        head = [_VERSION, self.size, self.content, self.panel, hashes, lines, self.coarse]
        head += [[ink.box, ink.dark, ink.light, ink.cells.shape] for ink in self.inks]
        signs = np.packbits(np.stack([self.relief > 0, self.relief < 0], -1))
        maps = self.tones, *(ink.cells for ink in self.inks), signs
        body = json.dumps(head).encode() + b"\n" + b"".join(each.tobytes() for each in maps)
        return base64.b64encode(zlib.compress(body, 4)).decode()

    @classmethod
    def unpack(cls, packed: str) -> "Fingerprint":
        try:
            whole = zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_BYTES)
            head, body = whole.split(b"\n", 1)
            version, *parts = json.loads(head)
            if version > _VERSION:
                raise InputError("A newer memeapp made this fingerprint. Upgrade memeapp.")
            (width, height), content, panel, hashes, lines, coarse, *bands = parts
            tones, rest = np.split(np.frombuffer(body, np.uint8), [TONES_SIDE**2])
            # In place of inks, some give the relief's rows: a finer map, now unused, follows them.
            last_row = bands.pop() if bands and isinstance(bands[0], int) else None
            inks = []
            for box, dark, light, (rows, columns) in bands:
                cells, rest = np.split(rest, [rows * columns])
                if not (0 < rows <= _LONGEST_SIDE and 0 < columns <= _LONGEST_SIDE):
                    raise ValueError("an ink is empty or too large")
                inks.append(Ink(tuple(box), int(dark), int(light), cells.reshape(rows, columns)))
            planes = np.unpackbits(rest).view(np.int8).reshape(-1, _COLUMNS, 2)
            relief = (planes[..., 0] - planes[..., 1])[:last_row]
            for left, top, right, bottom in (content, panel, *(ink.box for ink in inks)):
                if not (0 <= left < right <= width and 0 <= top < bottom <= height and len(relief)):
                    raise ValueError("a box is empty")
            return cls(
                (width, height),
                tuple(content),
                relief,
                tuple(panel),
                tones.reshape(TONES_SIDE, TONES_SIDE),
                tuple(map(bytes.fromhex, hashes)),
                tuple(Line(text=t, box=tuple(b), score=s, role=r) for t, b, s, r in lines),
                coarse,
                tuple(inks),
            )
        except InputError:
            raise
        except (ValueError, TypeError, zlib.error) as error:
            raise InputError("The fingerprint is damaged.") from error


def fingerprint_of(result: Analysis) -> Fingerprint | None:
    """A result's fingerprint, or None if it has no picture.

    A result from before there were fingerprints gets a coarse one, from its layout and lines,
    unless its caption was unreadable: then nothing tells it from others on its template.
    """
    features = result.features
    if features and features.fingerprint:
        return Fingerprint.unpack(features.fingerprint)
    if features is None or features.layout is None or not (result.width and result.height):
        return None
    if result.text and result.text.unreadable:
        return None
    return from_layout(features.layout, (result.width, result.height), result.text)


def from_layout(layout: Grey, size: tuple[int, int], caption: Caption | None) -> Fingerprint:
    rows = np.clip(round(_COLUMNS * size[1] / size[0]), _FEWEST_ROWS, _MOST_ROWS)
    grey = np.asarray(
        cv2.resize(layout, (_COLUMNS, int(rows)), interpolation=cv2.INTER_CUBIC), np.uint8
    )
    made = replace(_from_grey(grey, (0, 0, _COLUMNS, len(grey)), size), coarse=True)
    return made.saying(caption) if caption else made


def _from_grey(grey: Grey, content: Box, size: tuple[int, int]) -> Fingerprint:
    inside = _cut(grey, content)
    shape = inside.shape[0] / inside.shape[1]
    small = _shrunk(inside, _PANEL_WIDTH, int(np.clip(round(_PANEL_WIDTH * shape), 96, 512)))
    rows = int(np.clip(round(_COLUMNS * shape), _FEWEST_ROWS, _MOST_ROWS))
    panel = _largest_panel(small)
    content = _placed(content, grey, (0, 0, *size))
    return Fingerprint(
        size,
        content,
        _relief(_shrunk(small, _COLUMNS, rows)),
        _placed(panel, small, content),
        _shrunk(_cut(small, panel), TONES_SIDE, TONES_SIDE),
    )


def _relief(grey: Grey) -> Relief:
    cells = grey.astype(np.float32)
    rise = cv2.GaussianBlur(cells, (0, 0), 0.8) - cv2.GaussianBlur(cells, (0, 0), 2.5)
    return np.asarray((rise > _FAINT).astype(np.int8) - (rise < -_FAINT))


def _largest_panel(grey: Grey) -> Box:
    left, top, right, bottom = 0, 0, grey.shape[1], grey.shape[0]
    for _ in range(3):
        top, bottom = _longest_run(np.ptp(grey[top:bottom, left:right], axis=1) > _PLAIN, top)
        left, right = _longest_run(np.ptp(grey[top:bottom, left:right], axis=0) > _PLAIN, left)
    return left, top, right, bottom


def _longest_run(busy: NDArray[np.bool_], offset: int) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(busy, prepend=False, append=False)).reshape(-1, 2)
    start, end = edges[np.diff(edges).argmax()].tolist() if len(edges) else (0, len(busy))
    return offset + start, offset + end


def _placed(box: Box, grey: Grey, where: Sequence[int]) -> Box:
    """A box of `grey`, when all of `grey` covers `where`."""
    left, top, right, bottom = where
    across, down = (right - left) / grey.shape[1], (bottom - top) / grey.shape[0]
    x, y = left + int(box[0] * across), top + int(box[1] * down)
    return x, y, max(x + 1, left + round(box[2] * across)), max(y + 1, top + round(box[3] * down))


def _cut(grey: Grey, box: Box) -> Grey:
    return grey[box[1] : box[3], box[0] : box[2]]


def _shrunk(grey: Grey, width: int, height: int) -> Grey:
    return np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA))
