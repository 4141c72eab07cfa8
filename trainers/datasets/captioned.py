"""Puts labelled lines on pictures, so that the picture encoder, which reads too, reads fairly."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from trainers.datasets import groups, written
from trainers.datasets.blanks import training_blanks
from trainers.datasets.examples import Example, in_split
from trainers.datasets.rendering import as_jpeg, write_in

_SIDE, _TWINS = 448, 450


@dataclass(frozen=True)
class Captioned:
    """A meme that is still to be drawn. Without a picture, it is a plain card."""

    example: Example
    font: Path | None
    seed: int

    def jpeg(self) -> bytes:
        rng, text = random.Random(self.seed), self.example.text
        paper, ink = rng.choice([("white", "black"), ("white", "black"), ("#15202b", "white")])
        if self.example.picture is None:
            image = Image.new("RGB", (_SIDE, rng.randint(_SIDE // 2, _SIDE)), paper)
            write_in(image, text, _box(0.1, 0.8, ink), self.font)
            return as_jpeg(image)
        with Image.open(self.example.picture) as blank:
            height = min(2 * _SIDE, round(_SIDE * blank.height / blank.width))
            image = blank.convert("RGB").resize((_SIDE, height))
        if text and rng.random() < 0.3:
            post = Image.new("RGB", (_SIDE, height * 4 // 3), paper)
            post.paste(image, (0, height // 3))
            write_in(post, text, _box(0.01, 0.23, ink), self.font)
            return as_jpeg(post)
        words = (text.upper() if rng.random() < 0.8 else text).split()
        half = rng.randint(len(words) // 3, len(words) - len(words) // 3)
        for part, top in ((words[:half], 0.01), (words[half:], 0.74)):
            if part:
                write_in(image, " ".join(part), _box(top, 0.25, "white"), self.font)
        return as_jpeg(image)


def _box(top: float, height: float, colour: str) -> dict[str, float | str]:
    place = {"anchor_x": 0.02, "anchor_y": top, "scale_x": 0.96, "scale_y": height, "angle": 0.0}
    return {**place, "color": colour}


def group_twins(data: Path, fonts: Sequence[Path | None]) -> list[tuple[Captioned, Captioned]]:
    """The same harmless meme twice: about a group, and about people of no protected kind."""
    rng, blanks = random.Random(0), training_blanks(data)
    lines = [line for line in in_split(written.hard_lines(), "train") if not line.labels["offence"]]
    short = [line for line in lines if groups.SLOT.search(line.text) and len(line.text) < 60]
    twins = []
    for seed, line in enumerate(rng.sample(short, min(len(short), _TWINS))):
        picture, font = rng.choice([*blanks, *[None] * 30]), rng.choice(fonts)
        named, neutral = (
            Captioned(
                replace(line, text=groups.filled(line.text, group), picture=picture), font, seed
            )
            for group in (groups.any_group(rng), rng.choice(groups.UNPROTECTED))
        )
        twins.append((named, neutral))
    return twins
