"""Renders memes with known captions on blank templates, to measure OCR."""

import json
import random
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image, ImageDraw, ImageFont

_SIDE = 600
# These have words printed on them, so their true caption is not known.
_PRINTED = """aag because cake cmm crazypills crow disastergirl dragon exit friends gears headaches
imsorry live lrv midwit panik-kalm-panik pigeon pool prop3 rollsafe sad-clinton same ski sohappy
spiderman spirit stonks wallet wishes wkh worst"""


def font_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".ttf", ".otf", ".woff"))


def rendered_memes(
    data: Path, fonts: Sequence[Path | None], count: int, seed: int, only: Sequence[str] = ()
) -> Iterator[tuple[bytes, str]]:
    """JPEG files and their captions, which are cut from Memotion's test set: nothing trains on it.

    Even seeds draw from one half of the captions, for tuning, and odd seeds from the other.
    """
    rng = random.Random(seed)
    templates = json.loads((data / "templates/templates.json").read_bytes())
    names = list(only) or sorted(
        name for name, entry in templates.items() if entry["boxes"] and name not in _PRINTED.split()
    )
    sentences = _sentences(data)[seed % 2 :: 2]
    for _ in range(count):
        name, font = rng.choice(names), rng.choice(fonts)
        image = Image.open(data / f"templates/{name}.webp").convert("RGB")
        scale = _SIDE / max(image.size)
        image = image.resize((round(image.width * scale), round(image.height * scale)))
        capitals, parts = rng.random() < 0.7, []
        for box in templates[name]["boxes"]:
            words = " ".join(
                rng.choice(sentences)[
                    : rng.randint(3, 7) if box["scale_x"] > 0.6 else rng.randint(1, 4)
                ]
            )
            parts.append(words.upper() if capitals else words)
            _write(image, parts[-1], box, font)
        file = BytesIO()
        image.save(file, "JPEG", quality=85)
        yield file.getvalue(), " ".join(parts)


@cache
def _sentences(data: Path) -> list[list[str]]:
    transcripts = pd.read_csv(data / "memotion/2000_testdata.csv").corrected_text.dropna()
    return [text.split() for text in transcripts if re.fullmatch(r"[A-Za-z' ,?!]{25,}", text)]


def _write(image: Image.Image, text: str, box: dict[str, Any], font_file: Path | None) -> None:
    width, height = round(box["scale_x"] * image.width), round(box["scale_y"] * image.height)
    layer = Image.new("RGBA", (width, height))
    draw = ImageDraw.Draw(layer)
    outline = "white" if box["color"] == "black" else "black"
    for size in range(56, 8, -2):
        font = ImageFont.truetype(font_file, size) if font_file else ImageFont.load_default(size)
        letters = max(1, int(0.9 * width * len(text) / font.getlength(text)))
        wrapped = textwrap.fill(text, letters, break_long_words=False)
        style: dict[str, Any] = {
            "font": font,
            "anchor": "mm",
            "align": "center",
            "stroke_width": 1 + size // 24,
        }
        left, top, right, bottom = draw.textbbox((width / 2, height / 2), wrapped, **style)
        if min(left, top) >= 0 and right <= width and bottom <= height:
            break
    draw.text((width / 2, height / 2), wrapped, box["color"], stroke_fill=outline, **style)
    turned = layer.rotate(box["angle"], Image.Resampling.BICUBIC, expand=True)
    left = round(box["anchor_x"] * image.width + (width - turned.width) / 2)
    top = round(box["anchor_y"] * image.height + (height - turned.height) / 2)
    image.paste(turned, (left, top), turned)
