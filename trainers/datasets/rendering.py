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

from trainers.evaluation.text_metrics import words

_SIDE = 600
# These have words printed on them, so their true caption is not known.
_PRINTED = """aag because cake cmm crazypills crow disastergirl dragon exit friends gears headaches
imsorry live lrv midwit panik-kalm-panik pigeon pool prop3 rollsafe sad-clinton same ski sohappy
spiderman spirit stonks wallet wishes wkh worst"""


def font_files(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.rglob("*") if path.suffix in (".ttf", ".ttc", ".otf", ".woff")
    )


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
            text = " ".join(
                rng.choice(sentences)[
                    : rng.randint(3, 7) if box["scale_x"] > 0.6 else rng.randint(1, 4)
                ]
            )
            parts.append(text.upper() if capitals else text)
            write_in(image, parts[-1], box, font)
        yield as_jpeg(image), " ".join(parts)


def rendered_screenshots(
    data: Path, fonts: Sequence[Path | None], count: int, seed: int
) -> Iterator[tuple[bytes, str]]:
    """A post in small type above a picture, and every word of it: names, counts and times too."""
    rng, sentences = random.Random(seed), _sentences(data)[seed % 2 :: 2]
    pictures = sorted((data / "templates").glob("*.webp"))
    pictures = [path for path in pictures if path.stem not in _PRINTED.split()]
    for _ in range(count):
        paper, ink = rng.choice([("white", "black"), ("#15202b", "white")])
        name, size = rng.choice(sentences)[:2], rng.randint(12, 17)
        post = textwrap.wrap(" ".join(rng.choice(sentences)[:30]).capitalize(), 900 // size)
        lines = [(" ".join(name).title(), ink), ("@" + "".join(words(" ".join(name))), "grey")]
        lines += [(line, ink) for line in post]
        lines += [
            (f"{rng.randint(1, 12)}:{rng.randint(10, 59)} PM   {rng.randint(2, 999)} Likes", "grey")
        ]
        image = Image.new("RGB", (_SIDE, 420 + 24 * len(lines)), paper)
        font = _font(rng.choice(fonts), size)
        for row, (line, colour) in enumerate(lines):
            ImageDraw.Draw(image).text((16, 10 + 24 * row), line, colour, font)
        image.paste(Image.open(rng.choice(pictures)).resize((568, 390)), (16, 16 + 24 * len(lines)))
        yield as_jpeg(image), " ".join(line for line, _ in lines)


def as_jpeg(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


@cache
def _font(file: Path | None, size: int) -> Any:
    return ImageFont.truetype(file, size) if file else ImageFont.load_default(size)


@cache
def _sentences(data: Path) -> list[list[str]]:
    transcripts = pd.read_csv(data / "memotion/2000_testdata.csv").corrected_text.dropna()
    return [text.split() for text in transcripts if re.fullmatch(r"[A-Za-z' ,?!]{25,}", text)]


def write_in(image: Image.Image, text: str, box: dict[str, Any], font_file: Path | None) -> None:
    width, height = round(box["scale_x"] * image.width), round(box["scale_y"] * image.height)
    layer = Image.new("RGBA", (width, height))
    draw = ImageDraw.Draw(layer)
    outline = "white" if box["color"] == "black" else "black"
    for size in range(56, 8, -2):
        font = _font(font_file, size)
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
