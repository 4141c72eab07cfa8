"""Sorts memes into the groups of a column: its values, its periods, or its quartiles."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.database import Database
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.verdict_columns import THEME, categories, verdict_column
from memeapp.schema.errors import UsageError
from memeapp.schema.options import PERIODS

NONE = "(none)"
_MOST_NUMBERS = 12  # that are each a group
_LONGEST = {"day": 31, "week": 183, "month": 5 * 366}  # days, for which a period is the default


@dataclass(frozen=True)
class Grouping:
    title: str
    labels: list[str]  # in order; the last is NONE
    members: Ids  # by meme, a place in `labels`
    period: str | None = None  # of dates
    is_ordered: bool = False


def grouping(database: Database, name: str, per: str | None, among: Mask) -> Grouping:
    """The period, unless given, and the quartiles suit the memes that it is `among`."""
    if per not in (None, *PERIODS):
        raise UsageError(f"A period is one of: {', '.join(PERIODS)}.")
    if verdict := verdict_column(database, name):
        return _by_verdict(database, verdict)
    index = MetadataIndex(database)
    column = index.column(name)
    found = [(value, ids) for value, ids in index.memes_by_value(column) if among[ids].any()]
    values, period = [value for value, _ in found], None
    if column.kind == "date":
        days = list(map(_day, values))
        known = [day for day in days if day]
        span = (known[-1] - known[0]).days if known else 0
        period = per or next((each for each, most in _LONGEST.items() if span <= most), "year")
        names = [_period(day, period) if day else NONE for day in days]
    elif column.kind == "number" and len(values) > _MOST_NUMBERS:
        names = _quartiles(values, [int(among[ids].sum()) for _, ids in found])
    else:
        names = list(map(str, values))
    labels = [*dict.fromkeys(name for name in names if name != NONE), NONE]
    places = {label: place for place, label in enumerate(labels)}
    members = np.full(len(Arrays(database)), len(labels) - 1, np.intp)
    for label, (_, ids) in zip(names, found, strict=True):
        members[ids] = places[label]
    return Grouping(column.name, labels, members, period, column.kind != "text")


def _by_verdict(database: Database, column: str) -> Grouping:
    if not (groups := categories(database, column)):
        raise UsageError(f'"{column}" is a score. Group by a verdict, or filter by the score.')
    members = np.full(len(Arrays(database)), len(groups), np.intp)
    for place, mask in enumerate(groups.values()):
        members[mask] = place
    return Grouping(column, [*groups, NONE], members, is_ordered=column == THEME)


def start_of(period: str) -> date:
    """The first day of a period, by its label."""
    return date.fromisoformat((period + "-01-01")[:10])


def _day(value: object) -> date | None:
    try:
        return date.fromisoformat(str(value))
    except ValueError:  # two tables gave the column different things
        return None


def _period(day: date, period: str) -> str:
    """A week is called by its Monday."""
    start = day - timedelta(day.weekday()) if period == "week" else day
    return start.isoformat()[: {"month": 7, "year": 4}.get(period)]


def _quartiles(values: list[float], counts: list[int]) -> list[str]:
    reached = np.cumsum(counts)
    ends = sorted(set(np.searchsorted(reached, reached[-1] * np.arange(1, 5) / 4).tolist()))
    starts = [0, *(end + 1 for end in ends)]
    labels = [
        str(values[end]) if start == end else f"{values[start]} to {values[end]}"
        for start, end in zip(starts, ends, strict=False)
    ]
    return [labels[bisect_left(ends, place)] for place in range(len(values))]
