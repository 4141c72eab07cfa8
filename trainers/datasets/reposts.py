"""What happens to a meme when it is posted again, to train against and to measure by."""

import random
import textwrap
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

_MARKS = ("@dailylaughs", "www.funpics.net", "ifunny.co", "MemeLord", "fb.com/bestjokes", "LOL HUB")
_POSTS = ("this is so true", "Saw this today and had to share", "who made this", "")
_SWAPS = """love live  men women  he she  can can't  is isn't  good bad  my your  now not  you they
a the  i we  in on  do don't  when then  me him  and or  it us  to so  are aren't  that what"""


def resized(image: Image.Image, rng: random.Random) -> Image.Image:
    scale = rng.choice((0.5, 0.6, 0.75, 1.5))
    return image.resize((round(image.width * scale), round(image.height * scale)))


def recompressed(image: Image.Image, rng: random.Random) -> Image.Image:
    return Image.open(BytesIO(jpeg(image, rng.randint(20, 50))))


def cropped(image: Image.Image, rng: random.Random) -> Image.Image:
    """5% to 10% of the width and of the height go, shared at random between the two sides."""
    across, down = rng.uniform(0.05, 0.1), rng.uniform(0.05, 0.1)
    left, top = across * rng.random(), down * rng.random()
    return _cut(image, left, top, across - left, down - top)


def cropped_all_round(image: Image.Image, rng: random.Random) -> Image.Image:
    """5% to 10% go from each side, and with them much of a caption at the edge."""
    return _cut(image, *[rng.uniform(0.05, 0.1)] * 4)


def bordered(image: Image.Image, rng: random.Random) -> Image.Image:
    even = round(image.width * rng.uniform(0.02, 0.12))
    sides = rng.choice([(even, even), (0, image.height // 2), (image.width // 3, 0)])
    return ImageOps.expand(image, sides, rng.choice(("white", "black", "#c03040")))


def mirrored(image: Image.Image, rng: random.Random) -> Image.Image:
    return ImageOps.mirror(image)


def watermarked(image: Image.Image, rng: random.Random) -> Image.Image:
    """A name in a corner or in the middle, which may lie over the caption."""
    x, y, anchor = rng.choice(
        [(0.98, 0.99, "rd"), (0.02, 0.99, "ld"), (0.98, 0.01, "ra"), (0.5, 0.55, "mm")]
    )
    font = ImageFont.load_default(max(10, round(min(image.size) * rng.uniform(0.03, 0.05))))
    layer, opacity = Image.new("RGBA", image.size), rng.randint(130, 255)
    ImageDraw.Draw(layer).text(
        (x * image.width, y * image.height),
        rng.choice(_MARKS),
        (255, 255, 255, opacity),
        font,
        anchor,
        stroke_width=1,
        stroke_fill=(0, 0, 0, opacity),
    )
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def in_screenshot(image: Image.Image, rng: random.Random) -> Image.Image:
    """In a phone's feed: under a status bar, a name and a post, and above counts and a comment."""
    paper, ink = rng.choice([("white", "black"), ("black", "white"), ("#15202b", "white")])
    screen = Image.new("RGB", (720, 1560), paper)
    draw = ImageDraw.Draw(screen)

    def write(x: int, y: int, text: str, size: int = 26, colour: str = ink) -> None:
        draw.text((x, y), text, colour, ImageFont.load_default(size))

    shown = ImageOps.contain(image, (rng.choice((720, 720, 660, 580)), 960))
    top = rng.randint(290, 1280 - shown.height)
    write(40, 20, f"{rng.randint(1, 12)}:{rng.randint(10, 59)}")
    write(560, 20, f"LTE {rng.randint(10, 99)}%")
    write(320, 85, "Home", 32)
    draw.line((0, 140, 720, 140), "grey")
    draw.ellipse((24, top - 135, 88, top - 71), "#4080c0")
    write(104, top - 138, "Daily Laughs")
    write(104, top - 104, "@dailylaughs", 24, "grey")
    write(24, top - 50, rng.choice(_POSTS))
    screen.paste(shown, ((720 - shown.width) // 2, top))
    below = top + shown.height
    write(24, below + 24, f"{rng.randint(2, 999)} likes    {rng.randint(2, 99)} comments")
    write(24, below + 70, "Best thing I have seen all week")
    draw.rectangle((0, 1460, 720, 1560), "#808890")
    for x in range(60, 720, 140):
        draw.rounded_rectangle((x, 1485, x + 44, 1529), 10, outline=ink, width=4)
    return screen


def captioned(template: Image.Image, top: str, bottom: str, style: int) -> Image.Image:
    """In one of three styles: capitals on the picture, small or large type in a bar above it."""
    image = template.convert("RGB").resize((600, round(600 * template.height / template.width)))
    if style:
        size = (22, 34)[style - 1]
        text = textwrap.fill(f"{top} {bottom}".capitalize(), 1050 // size)
        image = ImageOps.expand(
            image, (0, (size + 4) * text.count("\n") + size + 40, 0, 0), "white"
        )
        ImageDraw.Draw(image).text((20, 18), text, "black", ImageFont.load_default(size))
        return image
    for text, y, anchor in ((top, 14, "ma"), (bottom, image.height - 14, "md")):
        ImageDraw.Draw(image).text(
            (300, y),
            textwrap.fill(text.upper(), 24),
            "white",
            ImageFont.load_default(38),
            anchor,
            align="center",
            stroke_width=2,
            stroke_fill="black",
        )
    return image


def reworded(text: str, rng: random.Random) -> str:
    """With one word added, dropped or changed."""
    words, swaps = text.lower().split(), _SWAPS.split()
    others = dict(zip(swaps[::2], swaps[1::2], strict=True))
    at, way = rng.randrange(len(words)), rng.randrange(5)
    known = [index for index, word in enumerate(words) if word in others]
    if way < 2 and known:
        at = rng.choice(known)
        words[at] = others[words[at]]
    elif way == 2 and len(words) > 1:
        del words[at]
    else:
        words.insert(at + rng.randrange(2), "not" if way > 2 else rng.choice(swaps))
    return " ".join(words)


def bordered_file(path: Path) -> bytes:
    """This and the next two leave nothing to chance, so that their vectors can be cached."""
    return _saved(ImageOps.expand(_opened(path), 20), "PNG")


def recompressed_file(path: Path) -> bytes:
    return jpeg(_opened(path), 60)


def shrunk_file(path: Path) -> bytes:
    """As small as our copies of Memotion are."""
    return _saved(_opened(path).resize((128, 128)), "WEBP")


def jpeg(image: Image.Image, quality: int = 85) -> bytes:
    return _saved(image, "JPEG", quality=quality)


def _opened(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _saved(image: Image.Image, kind: str, **options: int) -> bytes:
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _cut(image: Image.Image, left: float, top: float, right: float, bottom: float) -> Image.Image:
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


EDITS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    edit.__name__.replace("_", " "): edit
    for edit in (
        resized,
        recompressed,
        cropped,
        cropped_all_round,
        bordered,
        mirrored,
        watermarked,
        in_screenshot,
    )
}
