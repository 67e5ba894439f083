"""Numbers, dates and counts as a reader wants to see them."""

import math
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

Format = Literal[
    "text",
    "prose",
    "code",
    "date",
    "count",
    "number",
    "signed",
    "score",
    "ratio",
    "percent",
    "usd",
    "seconds",
]
"""``prose`` is long text that wraps. ``ratio`` and ``percent`` both take a value from 0 to 1."""

TEXT_FORMATS = ("text", "prose", "code", "date")
UNIT_FORMATS: dict[str, Format] = {
    "points": "score",
    "share": "percent",
    "usd": "usd",
    "seconds": "seconds",
    "count": "count",
    "number": "number",
}
"""The format for each unit that a metric can have."""


def formatted(value: Any, style: Format = "number", missing: str = "n/a") -> str:
    """A value in a style. Unknown is ``missing``, never 0."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return missing
    if isinstance(value, date):
        return day(value)
    if style in TEXT_FORMATS or isinstance(value, str):
        return str(value)
    text = _magnitude(abs(value), style)
    if not any(digit in text for digit in "123456789"):
        return text
    return f"−{text}" if value < 0 else f"+{text}" if style == "signed" else text


def _magnitude(value: float, style: Format) -> str:
    match style:
        case "count":
            return f"{value:,.0f}"
        case "score":
            return f"{value:.1f}"
        case "ratio":
            return f"{value:.2f}"
        case "percent":
            # Rounding must not turn "nearly all" into "all", nor "a few" into "none".
            return f"{value:.1%}" if 0 < value < 0.01 or 0.99 < value < 1 else f"{value:.0%}"
        case "usd":
            return f"${value:,.{4 if 0 < value < 0.01 else 3 if 0 < value < 0.1 else 2}f}"
        case "seconds" if value >= 5400:
            return f"{value / 3600:,.1f} h"
        case "seconds":
            return (
                f"{value / 60:.1f} min"
                if value >= 90
                else f"{value:.{0 if value >= 10 else 2 if 0 < value < 1 else 1}f} s"
            )
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 3 if 0 < value < 0.1 else 2}f}"


def span(low: float | None, high: float | None, style: Format = "number") -> str | None:
    """An interval in words, or None when it is unknown."""
    ends = [formatted(end, style, "") for end in (low, high)]
    return " to ".join(ends) if all(ends) else None


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``1 run``, ``1,200 runs``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def days(first: datetime, last: datetime) -> str:
    """``3 to 21 Aug 2026``: a span of days, without saying the month or the year twice."""
    if first.date() == last.date():
        return day(first)
    if first.year != last.year:
        return f"{day(first)} to {day(last)}"
    return f"{first.day}{'' if first.month == last.month else f' {first:%b}'} to {day(last)}"


def listed(names: list[str], most: int = 6, joint: str = "and") -> str:
    """``a, b and c``, or ``a, b and 9 more``."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def abridged(output: str, most: int) -> str:
    """A program's output without its middle. Most of what stays is the end, where failures are reported."""
    if len(output) <= most:
        return output
    start = most // 5
    return f"{output[:start]}\n[… {len(output) - most:,} characters left out …]\n{output[start - most :]}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def located(path: str | None, message: str) -> str:
    """A problem's message, after the path of its file unless the message already names that."""
    return message if not path or Path(path).name in message else f"{path}: {message}"
