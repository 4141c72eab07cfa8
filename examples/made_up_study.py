"""Makes the files of the worked example in docs/research.md. Every post and answer is made up."""

import argparse
import csv
import random
from datetime import date, timedelta
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

GLOOMY = (
    *("I MISSED THE BUS\nAND LOST MY KEYS", "ANOTHER AWFUL DAY\nAT THE OFFICE"),
    *("NOBODY CAME\nTO MY PARTY", "THE RENT WENT UP\nAND I AM BROKE"),
    *("OH GREAT\nMORE HOMEWORK", "MY PLANT DIED\nAGAIN"),
)
CHEERFUL = (
    *("WHAT A LOVELY\nSUNNY MORNING", "BEST FRIENDS\nMAKE THE BEST DAYS"),
    *("I PASSED\nMY EXAM TODAY", "YOU CAN DO IT\nKEEP GOING"),
    *("SO GOOD THAT\nI CRIED", "FRESH BREAD\nFOR BREAKFAST"),
)
# Each has its colour, and its share of gloomy memes at the start. That share then grows.
CHANNELS = {"campus": ("#fde68a", 0.15), "commuters": ("#bfdbfe", 0.4)}
POSTS, DAYS = 120, 120
SLIPS = 0.05  # of a made-up coder's answers


def write_posts(folder: Path) -> None:
    chance, rows = random.Random(0), []
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    for number in range(POSTS):
        channel, passed = list(CHANNELS)[number % 2], number / POSTS
        colour, gloom = CHANNELS[channel]
        caption = chance.choice(GLOOMY if chance.random() < gloom + 0.4 * passed else CHEERFUL)
        picture, font = Image.new("RGB", (480, 320), colour), ImageFont.load_default(34)
        ImageDraw.Draw(picture).text((240, 160), caption, "black", font, "mm", 14, "center")
        picture.save(folder / f"pictures/{number:03}.png")
        day = date(2024, 1, 1) + timedelta(int(DAYS * passed))
        rows.append([f"{number:03}.png", f"{day:%d/%m/%Y}", channel, chance.randrange(500), ""])
    rows[0][-1] = "this is so me"
    rows.append(["deleted.png", "29/04/2024", "campus", 3, ""])
    with (folder / "posts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["file", "date", "channel", "likes", "post"], *rows])


def fill_sheet(sheet: Path, coder: str) -> None:
    """As a coder would who knows what each caption was meant as, and slips now and then."""
    chance, gloomy = random.Random(coder), {"".join(caption.split()) for caption in GLOOMY}
    with sheet.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        meant = "negative" if "".join(row["caption"].split()) in gloomy else "positive"
        row |= {"coder": coder, "sentiment": "neutral" if chance.random() < SLIPS else meant}
    with sheet.with_name(f"{coder}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("make", choices=("posts", "answers"))
    parser.add_argument("path", type=Path, help="a folder for the posts, or the blank sheet")
    options = parser.parse_args()
    if options.make == "posts":
        write_posts(options.path)
    else:
        for name in ("coder-a", "coder-b"):
            fill_sheet(options.path, name)
