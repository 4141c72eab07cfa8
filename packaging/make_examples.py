"""Makes the app's example memes from public-domain and CC0 photographs that scikit-image ships.

Run: python packaging/make_examples.py [FONT]
"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

EXAMPLES = Path(__file__).parent.parent / "memeapp/ui/examples"
MEMES = {
    "astronaut": (data.astronaut, "", "BELIEVE IN YOURSELF\nYOU CAN REACH THE STARS"),
    "cat": (data.chelsea, "YOU WOKE ME UP", "FOR THIS NONSENSE?"),
    "coffee": (data.coffee, "GOOD MORNING", "HAVE A WONDERFUL DAY"),
    "rocket": (data.rocket, "OH GREAT, ANOTHER MEETING", "BEAM ME OFF THIS PLANET"),
}


def main(font_file: str | None) -> None:
    font = ImageFont.truetype(font_file, 50) if font_file else ImageFont.load_default(40)
    for name, (photograph, top, bottom) in MEMES.items():
        image = ImageOps.fit(Image.fromarray(photograph()), (640, 480), centering=(0.5, 0))
        for text, y, anchor in ((top, 8, "ma"), (bottom, 468, "md")):
            ImageDraw.Draw(image).text(
                (320, y),
                text,
                "white",
                font,
                anchor,
                align="center",
                stroke_width=3,
                stroke_fill="black",
            )
        image.save(EXAMPLES / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
