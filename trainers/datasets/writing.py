"""Renders lines of each kind of writing, as the OCR's detector would cut them out of a meme."""

import random
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from memeapp.media.pictures import Pixels
from memeapp.ocr.recogniser import FRAME, QUICK
from memeapp.schema.errors import UsageError
from trainers.datasets import OWN_DATA

KINDS = ("plain", "mirrored", "upside down", "stacked", "cyrillic", "arabic", "devanagari", "other")
Labelled = tuple[Pixels, NDArray[np.int64]]  # a line, and the kind of each of its frames
_SIZE = 40
_ACCENTS = dict(
    zip("aeiounscz", ("áàäãâą", "éèêę", "íıï", "óöõôø", "úü", "ñ", "şßš", "çč", "żž"), strict=True)
)
_CJK = (
    "我你他的是不了在有人这中大来上国个到说们为子和地出道也时年得就那要下以生会自着去"
    "之过家学对可里后小么心多天而能好都然没日于起还发成事只作当想看文无开手十用のはに"
    "をたがでてとしれさいるかなアイスラント"
)


def turned(pixels: Pixels, kind: str) -> Labelled:
    """A line as it is, mirrored or upside down, all of one kind."""
    pixels = pixels[:: -1 if kind == "upside down" else 1, :: -1 if kind in KINDS[1:3] else 1]
    return np.ascontiguousarray(pixels), np.full(pixels.shape[1] // FRAME, KINDS.index(kind))


class LineRenderer:
    def __init__(self, data: Path, fonts: Sequence[Path], english: dict[str, int]) -> None:
        self._backgrounds = sorted((data / "templates").glob("*.webp"))[::4]
        self._english = sorted(english, key=english.__getitem__)[-3000:]
        languages = tomllib.loads((OWN_DATA / "scripts.toml").read_text("utf-8"))
        languages |= {"latin": ["sphinx"], "accented": ["ñçąş"], "chinese": [" ".join(_CJK)]}
        self._languages = {
            script: [(text.split(), [f for f in fonts if _covers(f, text[:12])]) for text in texts]
            for script, texts in languages.items()
        }
        for script, entries in self._languages.items():
            if bare := [words[0] for words, fonts in entries if not fonts]:
                raise UsageError(f'--fonts has no font for "{bare[0]}" ({script}).')

    def line(self, seed: int) -> Labelled:
        rng = random.Random(seed)
        kind = rng.choices(KINDS, (8, 1, 1, 2, 5, 2, 2, 3))[0]
        known = rng.choices(("latin", "accented", "chinese"), (6, 2, kind in ("plain", "stacked")))[
            0
        ]
        parts = [(kind, kind if kind in KINDS[4:] else known)]
        if kind in KINDS[4:] and rng.random() < 0.3:
            parts.insert(rng.randint(0, 1), ("plain", "latin"))
        case = rng.choice([str.upper, str.upper, str.capitalize, str.lower])
        masks = []
        for _, script in parts:
            words, fonts = rng.choice(self._languages[script])
            text = " ".join(self._word(rng, script, words) for _ in range(rng.randint(1, 4)))
            font = _font(rng.choice(fonts))
            masks.append(
                _stack(rng, case(text), font) if kind == "stacked" else _row(case(text), font)
            )
        pixels, labels = turned(self._painted(rng, np.hstack(masks)), kind)
        if len(parts) > 1:
            cut = round(len(labels) * masks[0].shape[1] / sum(mask.shape[1] for mask in masks))
            labels[:cut], labels[cut:] = (KINDS.index(name) for name, _ in parts)
        return pixels, labels

    def _word(self, rng: random.Random, script: str, words: list[str]) -> str:
        if script == "chinese":
            return "".join(rng.choices(words, k=3))
        if script in ("latin", "accented"):
            word = rng.choices([rng.choice(self._english), str(rng.randrange(3000))], (12, 1))[0]
            chance = 0.3 * (script == "accented")
            word = "".join(
                rng.choice(_ACCENTS.get(c, c)) if rng.random() < chance else c for c in word
            )
        else:
            word, other = rng.choices(words, k=2)
            if script in ("cyrillic", "arabic") and rng.random() < 0.5:
                word = word[: len(word) // 2 + 1] + other[len(other) // 2 :]
        return word + (
            rng.choice(",.!?:") if script in ("latin", "cyrillic") and rng.random() < 0.15 else ""
        )

    def _painted(self, rng: random.Random, mask: NDArray[np.uint8]) -> Pixels:
        rows = np.flatnonzero(mask.any(1))
        margins = [round(len(rows) * rng.uniform(0.08, 0.4)) for _ in range(2)]
        mask = np.pad(mask[rows[0] : rows[-1] + 1], [margins, (0, 0)])
        size = (mask.shape[1], len(mask))
        if rng.random() < 0.6:
            photo = _background(rng.choice(self._backgrounds))
            top = rng.randrange(photo.height)
            image = photo.crop((0, 0.8 * top, photo.width, 0.8 * top + photo.height / 6)).resize(
                size
            )
            outline, ink = rng.choices([(0, "white"), (0, "yellow"), (255, "black")], (7, 1, 2))[0]
            rim = cv2.dilate(mask, np.ones((rng.choice([3, 5, 7]),) * 2))
            image.paste((outline,) * 3, mask=Image.fromarray(rim))
        else:
            paper, ink = rng.sample(
                [rng.choice(["white", "wheat"]), rng.choice(["black", "navy", "red"])], 2
            )
            image = Image.new("RGB", size, paper)
        image.paste(ink, mask=Image.fromarray(mask))
        scale = rng.uniform(0.4, 1) ** 2
        small = cv2.resize(np.asarray(image), None, None, scale, scale, cv2.INTER_AREA)
        _, file = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(40, 95)])
        frames = max(4, round(QUICK.stretch * rng.uniform(0.65, 1.1) * size[0] / size[1] / FRAME))
        seen = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
        return np.asarray(cv2.resize(seen, (FRAME * frames, QUICK.height)), np.uint8)


def _row(text: str, font: ImageFont.FreeTypeFont) -> NDArray[np.uint8]:
    mask = Image.new("L", (round(font.getlength(text)) + _SIZE // 2, 3 * _SIZE))
    ImageDraw.Draw(mask).text((_SIZE // 4, 2 * _SIZE), text, 255, font, "ls")
    return np.asarray(mask)


def _stack(rng: random.Random, text: str, font: ImageFont.FreeTypeFont) -> NDArray[np.uint8]:
    letters, pitch = text.replace(" ", "")[: rng.randint(3, 9)], _SIZE * rng.uniform(0.85, 1.3)
    mask = Image.new("L", (2 * _SIZE, round(pitch * (len(letters) + 0.4))))
    for index, letter in enumerate(letters):
        ImageDraw.Draw(mask).text((_SIZE, pitch * (index + 0.7)), letter, 255, font, "mm")
    return np.ascontiguousarray(np.rot90(np.asarray(mask)))


def _covers(file: Path, text: str) -> bool:
    missing = bytes(_font(file).getmask("\U0010fffd"))
    return all(bytes(_font(file).getmask(char)) != missing for char in text if char.isalpha())


@cache
def _font(file: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, _SIZE)


@cache
def _background(file: Path) -> Image.Image:
    return Image.open(file).convert("RGB")
