"""Tells the caption from watermarks, a screenshot's furniture, and stray marks."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memeapp.media.pictures import Picture
from memeapp.ocr.posts import MONTHS, is_stamp, stands_over
from memeapp.ocr.strips import Strip

_GENERATORS = (
    r"imgfl[il]p|imgur|meme ?generator|meme ?center|quick ?meme|make ?a ?meme|meme ?crunch"
    r"|ifunny|9gag|mematic|memeful|meme ?shappen|memegen|memedroid|meme ?maker|memecreator"
    r"|livememe|diylol|icanhascheezburger|som\w{0,3} ?cards|shutterstock|getty ?images"
    r"|picsart|demotivation\w*"
)
_SUFFIX = r"(?:com|net|org|co|io|tv|me|in|ru|de|es|uk|id|us|info|link)"
_GENERATOR = re.compile(
    rf"(?:(?:made|created) (?:on|with|at) |via |www\.)?(?:{_GENERATORS})(?:[. ]?{_SUFFIX}\b)?\W*",
    re.I,
)
_TRAILING_GENERATOR = re.compile(rf"\s(?:{_GENERATORS})\.{_SUFFIX}$", re.I)
_ADDRESS = re.compile(
    rf"https?:|\bwww\.|\w\w ?\. ?{_SUFFIX}(?:$|/)|\.(?:com|net|org|ly)\b|\bfb ?[/:]|©", re.I
)
_HANDLE = re.compile(
    r"(?:(?:ig|fb|insta\w*|twitter|via|by)\W{0,3})?@ ?[\w.]+\W*|[ur]/\w+|\w+_\w+", re.I
)
_ACCOUNT = re.compile(r"@ ?[\w.]+\W*|@\w+ ?[·•].*")
_COUNT = r"\d[\d.,]* ?[km]?"
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*"
_FURNITURE = re.compile(
    "|".join(
        [
            r"\d{1,2}:\d\d(?::\d\d)? ?(?:[ap]\.?m\b)?",
            r"\d{1,4}[/.-]\d\d?[/.-]\d{2,4}",
            rf"(?:\d\d? ?{_MONTH}|{_MONTH} ?\d\d?\b),? ?(?:\d{{4}}|\d\d)?(?: at\b)?",
            r"\d+ ?(?:[smhdw]|secs?|mins?|hrs?|(?:minute|hour|day|week|month|year)s? ago)\b(?: ago)?",
            rf"(?:{_COUNT} ?)?\b(?:likes?|retweets?|reposts?|quote tweets?|comments?"
            r"|shares?|views|repl(?:y|ies)|notes|points|favou?rites|follow(?:ing|ers)?|upvotes)\b",
            r"twitter (?:for \w+|web \w+)|translate tweet|replying to|view all|see more|just now",
            r"\b(?:delivered|imessage|text message|sponsored|lte|[345]g|verizon|at&t|t-mobile)\b",
            r"@ ?[\w.]+",
            rf"{_COUNT}%?",
        ]
    ),
    re.I,
)
_BYLINE = r"(?:\S+ ){1,3}@\w+ ?[·•.-]? ?(?:\d+ ?[smhd]|\w{3} \d+|\d+ \w{3}).{0,6}"
_LEAST_SCORE, _SURE, _MINOR = 0.6, 0.9, 0.7


def is_stray(strip: Strip) -> bool:
    """Texture and logos read as text: unsure, or a lone sign."""
    signs = [char for char in strip.text if char.isalnum()]
    if len(signs) == 1:
        return strip.score < (0.9 if signs[0] in "IAa" else 0.98)
    return not signs or strip.score < (_LEAST_SCORE if len(signs) > 3 else 0.85)


def with_roles(strips: Sequence[Strip], picture: Picture) -> list[tuple[Strip, str]]:
    """Size decides the doubtful cases: a big "3:00 AM" is the joke, and a small one a timestamp."""
    wordy = [strip for strip in strips if not _GENERATOR.fullmatch(strip.text)]
    main = typical_height(wordy)
    bylines = [
        line
        for handle in strips
        if _ACCOUNT.fullmatch(handle.text)
        for name in strips
        if len(name.text.split()) <= 4 and stands_over(name, handle)
        for line in (name, handle)
    ]
    found = []
    for strip in strips:
        if mark := _TRAILING_GENERATOR.search(strip.text):
            found.append((replace(strip, text=strip.text[: mark.start()]), "caption"))
            found.append((replace(strip, text=mark[0].strip()), "watermark"))
        else:
            found.append((strip, _role(strip, strip.height / main, bylines, picture)))
    return found


def _role(strip: Strip, size: float, bylines: Sequence[Strip], picture: Picture) -> str:
    text, words = strip.text, len(strip.text.split())
    side = min(picture.width, picture.height)
    modest = size < 0.75 or (size < 1.15 and strip.height < 0.06 * side)
    if _GENERATOR.fullmatch(text) and (modest or "." in text or " " in text):
        return "watermark"
    if modest and ((words <= 3 and _ADDRESS.search(text)) or _HANDLE.fullmatch(text)):
        return "watermark"
    if size < 0.7 and (_ADDRESS.search(text) or _GENERATOR.search(text)):
        return "watermark"
    plain = re.fullmatch(r"[\w']+\W*", text)  # a bare number or word can be a caption's last line
    if (
        (size < 0.75 if plain else modest)
        and _FURNITURE.search(text)
        and not re.search(r"\w\w", _FURNITURE.sub("", text))
    ):
        return "furniture"
    if strip in bylines or (size < 1.15 and (is_stamp(text) or re.fullmatch(_BYLINE, text))):
        return "furniture"
    if size < _MINOR and (strip.score < _SURE or len(text) == 1):
        return "watermark"  # or a sign in the background, which every copy would spell differently
    margin = min(*strip.centre, picture.height - strip.centre[1], picture.width - strip.centre[0])
    if (
        words <= 3
        and len(text) > 1
        and size < 0.5
        and strip.height < 0.05 * side
        and margin < 0.05 * side
    ):
        return "watermark"
    return "caption"


def typical_height(strips: Sequence[Strip]) -> float:
    """The height of the lines that cover most of the written area."""
    left = sum(strip.length * strip.height for strip in strips) / 2
    for strip in sorted(strips, key=lambda strip: -strip.height):
        left -= strip.length * strip.height
        if left <= 0:
            return strip.height
    return float("inf")
