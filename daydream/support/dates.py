"""Times in UTC, and the inclusive periods that users name."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from daydream.errors import DaydreamError

Moment = str | date | datetime | None

_RELATIVE = re.compile(r"(\d{1,4})([dw])")
_DAY = re.compile(r"\d{4}-\d{2}-\d{2}")


def as_utc(moment: datetime) -> datetime:
    """A time without a zone is taken as UTC, never as local time."""
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def parse_time(value: object) -> datetime | None:
    """A recorded ISO 8601 time, or None for anything else."""
    try:
        return as_utc(datetime.fromisoformat(value)) if isinstance(value, str) else None
    except (ValueError, OverflowError):
        return None


def to_second(moment: datetime | None) -> str | None:
    """A UTC time to the second, as GitHub writes it. These sort as text."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _bound(value: Moment, time_of_day: time) -> datetime | None:
    if value is None or value == "":
        return None
    if isinstance(value, datetime):
        return as_utc(value)
    text = str(value).strip()
    if relative := _RELATIVE.fullmatch(text):
        days = int(relative[1]) * (7 if relative[2] == "w" else 1)
        return datetime.combine(datetime.now(UTC).date() - timedelta(days=days), time_of_day, UTC)
    if _DAY.match(text) and (moment := parse_time(text)):
        return datetime.combine(moment.date(), time_of_day, UTC) if _DAY.fullmatch(text) else moment
    raise DaydreamError(
        f"{text!r} is not a date on the calendar; write one like 2026-08-01, 2026-08-01T09:30:00Z or 7d."
    )


@dataclass(frozen=True)
class Period:
    """A span of time that includes both ends. An absent end is open."""

    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(cls, since: Moment = None, until: Moment = None) -> "Period":
        """Read days (whole, in UTC), timestamps, or ``7d`` and ``2w`` for that long before today."""
        period = cls(_bound(since, time.min), _bound(until, time.max))
        if period.since and period.until and period.since > period.until:
            raise DaydreamError(f"The period starts ({since}) after it ends ({until}); swap the two dates.")
        return period

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None
