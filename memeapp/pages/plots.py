"""Where the marks of a chart of shares lie. The template only draws them."""

import math
from dataclasses import dataclass
from datetime import timedelta

from memeapp.collection.study.groups import NONE, start_of
from memeapp.collection.study.intervals import Interval
from memeapp.collection.study.shares import Share, Shares

MOST_ROWS, MOST_SERIES, MOST_POINTS = 24, 6, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 690, 12, 222  # of the plot, in a picture of 720 by 250
_PERIOD = {"day": 1, "week": 7, "month": 31, "year": 366}  # days, at most
_LABELS = 7  # along the time axis


@dataclass(frozen=True)
class Mark:
    """One interval. In a chart of groups its places are percentages of the width."""

    along: float
    middle: float
    low: float
    high: float
    share: Share
    is_corrected: bool


@dataclass(frozen=True)
class Series:
    name: str
    marks: list[Mark]
    line: str  # an SVG path through the model's shares, broken at periods without memes


@dataclass(frozen=True)
class OverTime:
    series: list[Series]
    ticks: list[tuple[float, str]]  # heights
    dates: list[tuple[float, str]]
    left_out: int  # groups


@dataclass(frozen=True)
class ByGroup:
    rows: list[tuple[str, list[Mark]]]
    ticks: list[tuple[float, str]]
    left_out: int


def over_time(shares: Shares) -> OverTime | None:
    """None unless it is grouped by dates, into few enough periods to draw."""
    axis = next((place for place, each in enumerate(shares.by) if each.period), None)
    if axis is None:
        return None
    by_name: dict[str, list[Share]] = {}
    for share in (share for share in shares.groups if share.labels[axis] != NONE):
        by_name.setdefault(share.labels[1 - axis] if share.labels[1:] else "", []).append(share)
    names = sorted(by_name, key=lambda name: -sum(s.memes for s in by_name[name]))[:MOST_SERIES]
    periods = sorted({share.labels[axis] for name in names for share in by_name[name]})
    if not 0 < len(periods) <= MOST_POINTS:
        return None
    top, ticks = _scale([share for name in names for share in by_name[name]])
    step = timedelta(_PERIOD[shares.by[axis].period or ""])
    start, span = (
        start_of(periods[0]) - step / 2,
        start_of(periods[-1]) - start_of(periods[0]) + step,
    )
    width = _RIGHT - _LEFT
    places = {
        p: _LEFT + width * ((start_of(p) - start_of(periods[0]) + step / 2) / span) for p in periods
    }
    apart = min(
        5, width * (step / span) / (2 * len(names) + 1)
    )  # so that no interval hides another
    series = []
    for number, name in enumerate(sorted(names)):
        marks, line, before = [], "", start - step
        for share in by_name[name]:
            along = places[share.labels[axis]] + apart * (2 * number - len(names) + 1)
            marks += _marks(share, along, apart, _BOTTOM, (_TOP - _BOTTOM) / top)
            day = start_of(share.labels[axis])
            height = _BOTTOM + (_TOP - _BOTTOM) / top * share.model.share
            line += f"{'L' if day - before <= step else 'M'}{along:.1f} {height:.1f}"
            before = day
        series.append(Series(name, marks, line))
    dates: list[tuple[float, str]] = []
    for period, place in places.items():
        if not dates or place - dates[-1][0] >= width / (_LABELS + 1):
            dates.append((round(place, 1), period))
    heights = [(round(_BOTTOM + (_TOP - _BOTTOM) * part, 1), label) for part, label in ticks]
    return OverTime(series, heights, dates, len(by_name) - len(names))


def by_group(shares: Shares) -> ByGroup:
    """All memes first, and then the largest groups."""
    largest = set(sorted(shares.groups, key=lambda share: -share.memes)[:MOST_ROWS])
    groups = [share for share in shares.groups if share in largest]
    if not any(each.is_ordered for each in shares.by):
        groups.sort(key=lambda share: -share.memes)
    shown = [*filter(None, [shares.overall]), *groups]
    top, ticks = _scale(shown)
    rows = [(" · ".join(s.labels) or "All", _marks(s, 0, 0, 0, 100 / top)) for s in shown]
    return ByGroup(
        rows, [(100 * part, label) for part, label in ticks], len(shares.groups) - len(groups)
    )


def _marks(share: Share, along: float, apart: float, zero: float, scale: float) -> list[Mark]:
    def mark(interval: Interval, is_corrected: bool) -> Mark:
        middle, low, high = (round(zero + scale * end, 1) for end in interval)
        return Mark(round(along + apart * is_corrected, 1), middle, low, high, share, is_corrected)

    return [mark(share.model, False), *([mark(share.corrected, True)] if share.corrected else [])]


def _scale(shares: list[Share]) -> tuple[float, list[tuple[float, str]]]:
    """The axis's top, and its ticks as parts of that. It starts at zero."""
    highest = max(each.high for s in shares for each in (s.model, s.corrected) if each)
    step = next(
        step for step in (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if highest <= 5 * step
    )
    count = max(1, math.ceil(highest / step - 1e-9))
    return count * step, [(n / count, f"{round(100 * n * step, 1):g}%") for n in range(count + 1)]
