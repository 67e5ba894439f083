"""Dates and times as spreadsheets write them. A time without a zone is UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import polars as pl
from dateutil import parser

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW, by_value, normalized
from daydream.evidence.readers.tables.sheets import Sheet
from daydream.evidence.schema import TIME
from daydream.support.dates import parse_time

_ISO_FORMATS = ("%+", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
_DAY_AND_CLOCK = r"(?i)^(?<day>.*?)(?:[T ,]+(?:at )?(?<clock>\d{1,2}:\d\d.*))?$"
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)$")
_SOME_DAY, _ANOTHER_DAY = datetime(2001, 1, 1), datetime(2004, 3, 3)


def _from_number(number: float) -> datetime | None:
    if 30_000 <= number < 80_000:  # a spreadsheet's count of days, from 1982 to 2119
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):  # Unix time, from 2001 to 2096
        if 1e9 <= number / per_second < 4e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None


def _day(text: str, day_first: bool) -> datetime | None:
    if re.fullmatch(r"\d{5,19}([.,]\d+)?", text):
        return _from_number(float(text.replace(",", "."))) or (parse_time(text) if len(text) == 8 else None)
    if moment := parse_time(text):
        return moment
    parts = _YEAR_LAST.match(text)
    first = parts is not None and (day_first or parts[2] == ".")
    # dateutil takes what is missing from a default, so "5" is a date too. A whole date needs no default.
    one, other = (
        parser.parse(text, default=default, dayfirst=first, ignoretz=True)
        for default in (_SOME_DAY, _ANOTHER_DAY)
    )
    return one.replace(tzinfo=UTC) if one == other and one.year > 1900 else None


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise ValueError(f"{name} names several zones")
    return seconds or 0


def _since_midnight(clock: str) -> timedelta:
    """Counted from midnight in UTC."""
    # dateutil reads GMT+2 as POSIX does, which is the opposite of what people mean.
    text = re.sub(r"(?i)(?:utc|gmt)(?=[+-])|(?<=\d) utc$", "", clock).upper()
    return parser.parse(text, default=_SOME_DAY, tzinfos=_offset) - _SOME_DAY.replace(tzinfo=UTC)


def _each(read: Callable[[str], Any], dtype: pl.DataType, texts: pl.Series) -> pl.Series:
    def attempt(text: str) -> Any:
        try:
            return read(text)
        except (ValueError, ArithmeticError):
            return None

    return by_value(texts, lambda values: pl.Series([attempt(text) for text in values], dtype=dtype))


def _day_comes_first(sheet: Sheet, days: pl.Series, name: str) -> bool:
    """One date past the 12th settles the order for its whole column."""
    written = days.drop_nulls().unique(maintain_order=True)
    matches = [parts for value in written if (parts := _YEAR_LAST.match(value)) and parts[2] != "."]
    day_first = any(int(parts[1]) > 12 >= int(parts[3]) for parts in matches)
    month_first = any(int(parts[3]) > 12 >= int(parts[1]) for parts in matches)
    if day_first == month_first:
        for parts in matches:
            if int(parts[1]) != int(parts[3]) and (day_first or max(int(parts[1]), int(parts[3])) <= 12):
                row = sheet.frame[ROW].filter(days == parts.string)[0]
                cause = (
                    "puts the day first in some rows only"
                    if day_first
                    else "could have the day or the month first"
                )
                raise DaydreamError(
                    f"{sheet.place(row)}: {parts[0]} is ambiguous, as {name} {cause}; "
                    "write dates like 2026-08-01."
                )
    return day_first


def to_times(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Null where a cell is no date."""
    times = pl.Series(cells.name, dtype=TIME).extend_constant(None, len(cells))
    iso = cells.str.contains(r"^\d{4}-").fill_null(False)
    for layout in _ISO_FORMATS:
        if (wanted := iso & times.is_null()).any():
            texts = cells.set(~wanted, None)
            times = times.fill_null(
                texts.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False, cache=False)
            )
    if times.null_count() == cells.null_count():
        return times
    # However long the table, it has few distinct days and times of day, so the two are read apart.
    others = normalized(cells.set(times.is_not_null(), None), "NFKC")
    days, clocks = others.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    midnight = _each(partial(_day, day_first=_day_comes_first(sheet, days, cells.name)), TIME, days)
    return times.fill_null(midnight + _each(_since_midnight, pl.Duration("us"), clocks.fill_null("0:00")))
