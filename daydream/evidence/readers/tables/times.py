"""Dates and times as spreadsheets write them. A time without a zone is UTC."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.sheets import ROW, Sheet
from daydream.evidence.schema import TIME
from daydream.support.dates import parse_time

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = re.compile(
    r"[t ,]+(?:at )?(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)? *([ap]m)? *"
    r"(?:z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?(?: utc)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?![\d/.-])")
_DAY_MONTH = re.compile(
    r"(?:[a-z]+,? )?(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?[- ](?P<month>[a-z]{3,})[-., ]+(?P<year>\d{4}|\d\d)"
)
_MONTH_DAY = re.compile(
    r"(?:[a-z]+,? )?(?P<month>[a-z]{3,})\.? (?P<day>\d{1,2})(?:st|nd|rd|th)?,? (?P<year>\d{4})"
)


def _from_number(number: float) -> datetime | None:
    if 30_000 <= number < 80_000:  # a spreadsheet's count of days, from 1982 to 2119
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):  # Unix time, from 2001 to 2096
        if 1e9 <= number / per_second < 4e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None


def _day(text: str, day_first: bool) -> date:
    """Raises ``ValueError``."""
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, parts.groups())
    elif parts := _YEAR_LAST.fullmatch(text):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        day, month = (first, second) if day_first or parts[2] == "." else (second, first)
    elif parts := _DAY_MONTH.fullmatch(text) or _MONTH_DAY.fullmatch(text):
        month = [name.startswith(parts["month"]) for name in _MONTHS].index(True) + 1
        year, day = int(parts["year"]), int(parts["day"])
    else:
        raise ValueError(text)
    return date(year + 2000 if year < 100 else year, month, day)


def _moment(written: str, day_first: bool) -> datetime | None:
    text = unicodedata.normalize("NFKC", written).lower()
    if re.fullmatch(r"\d{5,19}([.,]\d+)?", text):
        return _from_number(float(text.replace(",", "."))) or (parse_time(text) if len(text) == 8 else None)
    if moment := parse_time(written):
        return moment
    clock = _CLOCK.search(text)
    hour, minute, seconds, half, zone = clock.groups("") if clock else ("0", "00", "", "", "")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    try:
        day = _day(text[: clock.start()] if clock else text, day_first)
    except ValueError:
        return None
    return parse_time(f"{day}T{hours:02}:{minute}{seconds}{zone}")


def _day_comes_first(sheet: Sheet, cells: pl.Series, values: Iterable[str]) -> bool:
    """One date past the 12th settles the order for its whole column."""
    matches = [parts for value in values if (parts := _YEAR_LAST.match(value)) and parts[2] != "."]
    day_first = any(int(parts[1]) > 12 >= int(parts[3]) for parts in matches)
    month_first = any(int(parts[3]) > 12 >= int(parts[1]) for parts in matches)
    if day_first == month_first:
        for parts in matches:
            if int(parts[1]) != int(parts[3]) and (day_first or max(int(parts[1]), int(parts[3])) <= 12):
                row = sheet.frame[ROW].filter(cells == parts.string)[0]
                cause = (
                    "puts the day first in some rows only"
                    if day_first
                    else "could have the day or the month first"
                )
                raise DaydreamError(
                    f"{sheet.place(row)}: {parts[0]} is ambiguous, as {cells.name} {cause}; "
                    "write dates like 2026-08-01."
                )
    return day_first


def to_times(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Null where a cell is no date."""
    times = cells.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    if others := cells.filter(times.is_null()).drop_nulls().unique(maintain_order=True).to_list():
        day_first = _day_comes_first(sheet, cells, others)
        moments = pl.Series([_moment(value, day_first) for value in others], dtype=TIME)
        times = times.fill_null(cells.replace_strict(others, moments, default=None, return_dtype=TIME))
    return times
