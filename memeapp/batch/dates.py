"""A column of dates as people write them, turned into ISO 8601. Nothing ambiguous is guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from dateutil import parser

from memeapp.batch.tables import column_name
from memeapp.schema.errors import InputError
from memeapp.schema.options import DATE_ORDERS

ISO = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\+00:00)?)?")  # all that this module gives
_NAMED = re.compile(
    r"(?:^|_)(?:date|day|month|time|timestamp|datetime|created|posted|published|updated|edited|epoch"
    r"|when|ts|utc|datum|fecha|data|tanggal|дата)(?:$|_)|(?:date|time|_at|_on)$"
)
_YEAR_LAST = re.compile(r"(\d\d?) ?([./-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d.]\d|\d)(.*)")
_YEAR_FIRST = re.compile(r"\d{4} ?([./-]) ?\d\d? ?\1 ?\d\d?(?!\d).*")
_MONTH_ALONE = re.compile(r"\d{4}[/-]\d\d?|\d\d?[/-]\d{4}")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_CLOCK = re.compile(r"\d+(?::\d\d){1,2}(?:\.\d+)?(?: ?[ap]m)?", re.IGNORECASE)  # or a duration
_EAST_ASIAN = re.compile(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?")
_LONGEST = 70  # characters
_YEARS = range(1950, 2100)
_SPREADSHEET_ZERO = datetime(1899, 12, 30)
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"MSK": 3, "WIB": 7, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
# German, French, Spanish, Portuguese, Italian, Dutch, Indonesian and Russian.
_MONTHS = (
    "januar janvier janv enero ene janeiro gennaio gen januari январь января",
    "februar février févr febrero fevereiro fev febbraio februari февраль февраля",
    "märz mär mrz mars marzo março maart mrt maret март марта",
    "avril avr abril abr aprile апрель апреля",
    "mai mayo maio maggio mag mei май мая",
    "juni juin junio junho giugno giu июнь июня",
    "juli juillet juil julio julho luglio lug июль июля",
    "août agosto augustus agustus agu август августа",
    "septembre septiembre setembro set settembre сентябрь сентября",
    "oktober okt octobre octubre outubro out ottobre ott октябрь октября",
    "novembre noviembre novembro ноябрь ноября",
    "dezember dez décembre déc diciembre dic dezembro dicembre desember des декабрь декабря",
)


class _Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "um", "à", "uhr", "г", "в", "·"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())
        for english, others in zip(parser.parserinfo.MONTHS, _MONTHS, strict=True)
    ]


_WORDS = _Words()


def read_dates(
    cells: Mapping[int, str], title: str, order: str | None = None, unit: str = "line"
) -> dict[int, str] | None:
    """By line, or None if the column holds something else. Times with a zone become UTC."""
    is_named = is_date_name(title)
    opening = list(cells.values())[:50]
    if sum(
        _moment(_year_first(c, None, is_named), is_named) is not None for c in opening
    ) * 2 <= len(opening):
        return None
    order = _order(cells, title, order, unit, is_named)
    moments = {c: _moment(_year_first(c, order, is_named), is_named) for c in set(cells.values())}
    for line, cell in cells.items():
        if moments[cell] is None:
            if not is_named:
                return None
            advice = _zone_advice(cell) or "Write it as 2024-03-31, or leave the cell empty."
            raise InputError(
                f'{unit} {line}: "{cell[:_LONGEST]}" in column "{title}" is no date. {advice}'
            )
    known = {cell: moment for cell, moment in moments.items() if moment}
    has_times = any(moment.tzinfo or moment.time() != time() for moment in known.values())
    written = {
        cell: moment.isoformat(timespec="seconds") if has_times else moment.date().isoformat()
        for cell, moment in known.items()
    }
    return {line: written[cell] for line, cell in cells.items()}


def why_no_dates(cells: Mapping[int, str], title: str) -> tuple[int, str] | None:
    """Of a column that is named as dates and was not read as such: a line, and what is wrong there."""
    if not is_date_name(title) or not any(re.search(r"\d", cell) for cell in cells.values()):
        return None
    for line, cell in cells.items():
        if not (_CLOCK.fullmatch(cell) or _moment(_year_first(cell, None, True), True)):
            wrong = f'"{cell[:40]}" is not a whole date such as 2024-03-31'
            return line, f'{wrong}, so "{title}" is kept as text. {_zone_advice(cell)}'.strip()
    return None


def _zone_advice(cell: str) -> str:
    found = re.search(r":\d\d(?: ?[AP]M)? ([A-Z]{3,5})\b", cell)
    if not found or found[1] in _ZONES:
        return ""
    return f"The zone {found[1]} is ambiguous or unknown: write its offset, such as -06:00."


def is_date_name(title: str) -> bool:
    return bool(_NAMED.search(column_name(re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", title))))


def _year_last(cell: str, is_named: bool) -> re.Match[str] | None:
    """Only a column's name tells 1.2.24 from a version."""
    found = _YEAR_LAST.fullmatch(cell)
    return found if found and (is_named or len(found[4]) == 4 or found[2] == "/") else None


def _order(
    cells: Mapping[int, str], title: str, given: str | None, unit: str, is_named: bool
) -> str | None:
    """One date that can be read only one way settles it for its column."""
    day_first, month_first = DATE_ORDERS
    shown: dict[str | None, tuple[int, str]] = {}
    for line, cell in cells.items():
        if (found := _year_last(cell, is_named)) and int(found[1]) != int(found[3]):
            kind = day_first if int(found[1]) > 12 else month_first if int(found[3]) > 12 else None
            shown.setdefault(kind, (line, cell))
    unclear = shown.pop(None, None)
    if len(shown) > 1:
        (first, one), (second, other) = sorted(shown.values())
        raise InputError(
            f'{unit}s {first} and {second}: column "{title}" has both "{one}" and "{other}", so the '
            "day comes first in some dates and second in others. Write them as 2024-03-31."
        )
    if unclear and not (shown or given):
        if re.match(r"\d+ ?\.", unclear[1]):  # where dates have points, the day comes first
            return day_first
        raise InputError(
            f'{unit} {unclear[0]}: the date "{unclear[1]}" in column "{title}" is ambiguous, as '
            f"the day or the month may come first. Say which, with --dates {day_first} or "
            f"--dates {month_first}."
        )
    return next(iter(shown), given)


def _year_first(cell: str, order: str | None, is_named: bool) -> str:
    """Without an order, in whichever makes it a date."""
    if not (found := _year_last(cell, is_named)):
        return _EAST_ASIAN.sub(r"\1-\2-\3 ", cell).strip()
    first, _, second, year, rest = found.groups()
    is_day_first = order == DATE_ORDERS[0] if order else int(first) > 12
    month, day = (second, first) if is_day_first else (first, second)
    return f"{_WORDS.convertyear(int(year))}-{month:0>2}-{day:0>2}{rest}"


def _moment(cell: str, is_named: bool) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if len(cell) <= _LONGEST and (moment := _parsed(cell, is_named)) and moment.year in _YEARS:
            return moment.astimezone(UTC) if moment.tzinfo else moment
    return None


def _parsed(cell: str, is_named: bool) -> datetime | None:
    if _NUMBER.fullmatch(cell):
        return _counted(cell) if is_named else None
    if _YEAR_FIRST.fullmatch(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        # dateutil would read 2024-13-01 as a day in January.
        if int(re.split(r"[./-]", cell)[1]) > 12:
            return None
    elif not (is_named and _MONTH_ALONE.fullmatch(cell)):
        has_month = any(map(_WORDS.month, re.findall(r"[^\W\d]+", cell)))
        if not has_month or not (is_named or len(re.findall(r"\d+", cell)) > 1):
            return None
    # dateutil reads "GMT+2" as POSIX does, two hours behind.
    plain = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \(.*\)$", "", cell)
    return parser.parse(plain, _WORDS, default=datetime(1, 1, 1), tzinfos=_offset)


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is None and zone:
        if zone not in _ZONES:
            raise ValueError(zone)
        return _ZONES[zone] * 3600
    return seconds


def _counted(cell: str) -> datetime | None:
    """20240331, a spreadsheet's count of days, or seconds or milliseconds since 1970."""
    number = float(cell.replace(",", "."))
    if len(cell) in (8, 14) and cell.isdigit():
        return datetime.strptime(cell.ljust(14, "0"), "%Y%m%d%H%M%S")
    if 32_000 < number < 55_000:  # 1987 to 2050
        return _SPREADSHEET_ZERO + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1000, 10**6, 10**9):
        if 6e8 < number / per_second < 4e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None
