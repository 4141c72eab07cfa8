"""A filter on one column, of the metadata or of the verdicts: "channel=news", "date>=2024-03"."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from memeapp.batch.dates import read_dates
from memeapp.collection.arrays import Arrays, Mask
from memeapp.collection.database import Database, storable
from memeapp.collection.metadata import Column, MetadataIndex
from memeapp.collection.verdict_columns import categories, verdict_column
from memeapp.schema.errors import InputError, UsageError

Sign = Literal["=", "!=", ">=", "<=", ">", "<", "~"]
SIGNS: dict[Sign, str] = {
    **{"=": "is", "!=": "is not", "~": "contains"},
    **{">=": "is at least", "<=": "is at most", ">": "is above", "<": "is below"},
}
_COMPARE = {
    "=": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_WRITTEN = re.compile(r"(.+?)(!=|>=|<=|==?|>|<|~)(.*)", re.DOTALL)
_NUMBERS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_ANSWERS = {"1": "yes", "true": "yes", "0": "no", "false": "no"}


@dataclass(frozen=True)
class Condition:
    column: str
    sign: Sign
    value: str  # empty for the memes that have none

    def __str__(self) -> str:
        return f"{self.column} {SIGNS[self.sign]} {self.value or 'empty'}"


def conditions(written: str | Iterable[str]) -> tuple[Condition, ...]:
    found = []
    for text in [written] if isinstance(written, str) else written:
        if not (parts := _WRITTEN.fullmatch(text)):
            raise UsageError(
                f'"{text}" is no condition. Write one as channel=news or date>=2024-03, '
                f"with any of {' '.join(SIGNS)}."
            )
        sign = next(sign for sign in SIGNS if sign == parts[2].replace("==", "="))
        found.append(Condition(parts[1].strip(), sign, parts[3].strip()))
    return tuple(found)


def meeting(database: Database, condition: Condition) -> Mask:
    if condition.sign == "!=":
        return ~meeting(database, Condition(condition.column, "=", condition.value))
    if not condition.value and condition.sign != "=":
        raise UsageError(f'Give a value to compare "{condition.column}" with.')
    index, arrays = MetadataIndex(database), Arrays(database)
    name, value = storable(condition.column), storable(condition.value)
    with database.reading() as sql:
        if verdict := verdict_column(database, name):
            return _by_verdict(database, verdict, condition)
        column = index.column(name)
        test, parameters = _test(column, condition.sign, value) if value else ("1", [])
        sql.create_function("casefold", 1, lambda cell: str(cell).casefold(), deterministic=True)
        query = f"SELECT group_concat(meme, ' ') FROM metadata WHERE name = ? AND {test}"
        (ids,) = sql.execute(query, [column.title, *parameters]).fetchone()
        mask = arrays.mask(np.fromstring(ids or "", np.intp, sep=" "))
    return mask if value else ~mask


def _test(column: Column, sign: Sign, value: str) -> tuple[str, list[object]]:
    if sign == "~":
        return "instr(casefold(value), ?)", [value.casefold()]
    if column.kind == "number":
        return f"value {sign} ?", [_number(column.title, value)]
    if column.kind == "date":  # as far as it is given, so that 2024-03 means all of March
        start = _date(value)
        return f"substr(value, 1, ?) {sign} ?", [len(start), start]
    if sign != "=":
        raise UsageError(f'"{column.title}" holds text, and only numbers and dates have an order.')
    return "casefold(value) = ?", [value.casefold()]


def _by_verdict(database: Database, column: str, condition: Condition) -> Mask:
    value, name = condition.value.casefold(), condition.column
    if not (groups := categories(database, column)):
        scores = Arrays(database)[column]
        if condition.sign == "~":
            raise UsageError(f'"{name}" holds numbers, and only text can contain something.')
        if not value:
            return np.isnan(scores)
        number = np.float32(_number(name, _NUMBERS.get(value, value)))
        return np.asarray(_COMPARE[condition.sign](scores, number))
    if not value:
        return np.asarray(~np.any(list(groups.values()), axis=0))
    label = value if value in groups else _ANSWERS.get(value)
    if condition.sign != "=" or label not in groups:
        raise UsageError(f'Compare "{name}" by = or != with one of: {", ".join(groups)}.')
    return groups[label]


def _number(title: str, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise UsageError(
            f'"{title}" holds numbers, such as 1200 or 0.5, and not "{value}".'
        ) from None


def _date(value: str) -> str:
    if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", value):
        return value
    try:
        read = read_dates({1: value}, "date")
    except InputError:
        read = None
    if not read or not re.search(r"\d\D+\d", value):
        raise UsageError(f'"{value}" is no clear date. Write it as 2024-03-31, 2024-03 or 2024.')
    return read[1].removesuffix("+00:00")
