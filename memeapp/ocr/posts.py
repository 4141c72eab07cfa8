"""Mends what a social site prints around a post: small, grey, and of a few known forms."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches

from memeapp.ocr.strips import Strip

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLIENTS = ("Twitter for iPhone", "Twitter for Android", "Twitter for iPad", "Twitter Web App")
_LIKE_DIGITS = "BDOoIltSZ"
_DIGITS = str.maketrans(_LIKE_DIGITS, "800011152")
_DIGIT = f"[0-9{_LIKE_DIGITS}]"
_STAMP = re.compile(
    rf"(?P<hour>1?\d)\W?(?P<minute>{_DIGIT}{{2}}) ?(?P<half>[AP])[A-Z]?\W*"
    rf"(?:(?P<day_first>{_DIGIT}{{1,2}}) )?(?P<month>[^\W\d]\w\w?)\W*(?:(?P<day>{_DIGIT}{{1,2}})\W+)?"
    rf"(?P<year>2{_DIGIT}{{3}})\W*(?P<rest>.*)"
)
_SIGNS_OF_A_POST = re.compile(
    r"(?:^| )@\w|\d[KkM]\b|\b(?:Follow|Reply|Retweets?|Likes?|[Vv]iews|Comments)$|\w ?[·•] ?\d"
)
# What a speech bubble, a heart or an arrow is read as.
_ICON = r"[^\0-\u052f·•’“”]"
_ICON_AND_COUNT = re.compile(rf"(?:{_ICON}|Q)? ?(\d[\d.,]*[KkM]?) ?{_ICON}?")
_LONE_ICON = re.compile(rf"{_ICON}|[^\W\dIAai]")
_LEAST_LETTERS = 20  # in Latin script, for a lone sign among them to be an icon
_SURE, _ALIKE = 0.97, 0.6


def with_furniture_mended(strips: Sequence[Strip]) -> list[Strip]:
    mended = [replace(strip, text=_handle(strip, strips) or _stamp(strip.text)) for strip in strips]
    if not _is_a_post(mended):
        return mended
    tallest = max(strip.height for strip in mended if len(strip.text) > 1)
    return [
        replace(strip, text=_without_icons(strip.text)) if strip.height < 2 * tallest else strip
        for strip in mended
    ]


def is_stamp(text: str) -> bool:
    """Whether it is a post's time and date, and nothing that its author wrote."""
    stamp = _STAMP.fullmatch(text)
    return bool(stamp and stamp["rest"] in ("", *_CLIENTS))


def stands_over(name: Strip, handle: Strip) -> bool:
    """As an account's name stands over its handle."""
    across, down = handle.corners[0] - name.corners[0]
    close = abs(across) < 0.5 * handle.height and 0 < down < 1.5 * name.height
    return bool(close and name.height < 1.5 * handle.height)


def _stamp(text: str) -> str:
    """A blurred "715 PM -Fet 9, 2021 - Twtte hor Androd" has only one likely meaning."""
    stamp = _STAMP.fullmatch(text)
    if not stamp or not (stamp["day"] or stamp["day_first"]):
        return text
    if not (month := _nearest(stamp["month"].capitalize(), MONTHS)):
        return text
    minute, day, year = (
        digits.translate(_DIGITS)
        for digits in (stamp["minute"], stamp["day"] or stamp["day_first"], stamp["year"])
    )
    date = f"{month} {day}, {year}" if stamp["day"] else f"{day} {month} {year}"
    rest = _nearest(stamp["rest"], _CLIENTS) or stamp["rest"]
    return " · ".join(filter(None, [f"{stamp['hour']}:{minute} {stamp['half']}M", date, rest]))


def _handle(strip: Strip, strips: Sequence[Strip]) -> str | None:
    """A blurred handle that looks like the bold name above it is most often that name."""
    if strip.score >= _SURE or strip.text.count(" ") > 1:
        return None
    for name in strips:
        if name.score > strip.score and 0 < name.text.count(" ") < 3 and stands_over(name, strip):
            joined = re.sub(r"\W", "", name.text)
            likeness = SequenceMatcher(None, joined.lower(), strip.text.lower().lstrip("@")).ratio()
            if likeness >= max(_ALIKE, strip.score):
                return f"@{joined}"
    return None


def _nearest(text: str, known: Sequence[str]) -> str | None:
    return next(iter(get_close_matches(text, known, 1, 0.55)), None)


def _is_a_post(strips: Sequence[Strip]) -> bool:
    """One in Latin script: in another, a lone sign may be a word."""
    text = " ".join(strip.text for strip in strips)
    return (
        len(re.findall("[A-Za-z]", text)) >= _LEAST_LETTERS
        and not re.search(_ICON * 2, text)
        and any(_SIGNS_OF_A_POST.search(s.text) or is_stamp(s.text) for s in strips)
    )


def _without_icons(text: str) -> str:
    count = _ICON_AND_COUNT.fullmatch(text)
    return count[1] if count else "" if _LONE_ICON.fullmatch(text) else text
