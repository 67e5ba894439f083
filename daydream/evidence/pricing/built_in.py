"""The built-in price table, genai-prices. It is slow to import, so its answers can be kept in a file."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from daydream.evidence.pricing.model_names import bedrock_model, spellings
from daydream.support.code_keyed_cache import code_version, read_disposable, write_disposable

_SNAPSHOT = re.compile(r"(?:[-@]\d{8}|-\d{4}-\d{2}-\d{2}|-latest)$")


class Rates(NamedTuple):
    """US dollars per million tokens, for requests with more input tokens than ``above``."""

    input: float
    cached_input: float
    output: float
    cache_write: float
    cache_write_1h: float
    above: int = -1


Schedule = list[tuple[str, list[Rates]]]
"""Each day from which a model's rates changed, with those rates. An unknown model has none."""


class BuiltInPrices:
    """``kept`` is a disposable file of the schedules that were looked up before."""

    def __init__(self, kept: Path | None = None) -> None:
        self._kept = kept
        self._schedules: dict[str, Schedule] = (
            kept and read_disposable(kept, code_version("genai-prices"))
        ) or {}

    def has(self, model: str) -> bool:
        return self._schedule(model) != []

    def varies_by_hour(self, model: str) -> bool:
        return self._schedule(model) is None

    def rates(self, model: str, at: datetime) -> list[Rates]:
        if (schedule := self._schedule(model)) is None:
            return _rates(_entry(model), at)
        day = (at.astimezone(UTC) if at.tzinfo else at).date().isoformat()
        return next(([*map(Rates._make, tiers)] for start, tiers in reversed(schedule) if start <= day), [])

    def _schedule(self, model: str) -> Schedule | None:
        """None for a model whose rates depend on more than the day."""
        if model not in self._schedules:
            entry = _entry(model)
            listed = entry.prices if entry and isinstance(entry.prices, list) else []
            rules = [price.constraint for price in listed if price.constraint]
            if not all(hasattr(rule, "start_date") for rule in rules):
                return None
            days = sorted({date.min, *(rule.start_date for rule in rules)}) if entry else []
            self._schedules[model] = [
                (day.isoformat(), _rates(entry, datetime.combine(day, time(), UTC))) for day in days
            ]
            if self._kept:
                with suppress(OSError):
                    write_disposable(self._kept, code_version("genai-prices"), self._schedules)
        return self._schedules[model]


def _rates(entry: Any, at: datetime) -> list[Rates]:
    prices = vars(entry.get_prices(at))
    fresh, output = prices.get("input_mtok"), prices.get("output_mtok")
    if fresh is None or output is None:
        return []
    cached, written = prices.get("cache_read_mtok"), prices.get("cache_write_mtok") or fresh
    for_an_hour = prices.get("cache_write_1h_mtok") or written
    columns = (fresh, fresh if cached is None else cached, output, written, for_an_hour)
    starts = sorted({-1, *(tier.start for column in columns for tier in getattr(column, "tiers", ()))})
    return [Rates._make([*(_in_tier(column, start) for column in columns), start]) for start in starts]


def _in_tier(column: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(column, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(column, "base", column))


@cache
def _entry(model: str) -> Any:
    """The genai-prices entry of exactly this model, however it is spelled."""
    try:
        from genai_prices.data import providers
    except ImportError:  # the programs that run in containers go without it
        return None
    entries = (_listed(name, providers) for name in spellings(model) if name == name.strip().lower())
    return next(filter(None, entries), None)


def _listed(name: str, providers: list[Any]) -> Any:
    """The entry of a name, which may be written as PROVIDER/MODEL or as Bedrock's id."""
    prefix, _, rest = name.partition("/")
    by_id = {provider.id: provider for provider in providers}
    if core := bedrock_model(name):
        entry = by_id["aws"].find_model(name, all_providers=providers) if "aws" in by_id else None
        if entry and bedrock_model(entry.id) == core:
            return entry
    places: list[tuple[Any, str]] = [
        (provider, name)
        for provider in providers
        if provider.model_match and provider.model_match.is_match(name)
    ]
    if rest:
        named = by_id.get({"gemini": "google", "xai": "x-ai"}.get(prefix, prefix))
        places = [(named, rest), (by_id.get("openrouter"), name), *places]
    for provider, spelling in places:
        entry = provider and provider.find_model(spelling, all_providers=providers)
        if entry and (_plain(spelling) == _plain(entry.id) or _lists(entry.match, spelling)):
            return entry
    return None


def _plain(name: str) -> str:
    return _SNAPSHOT.sub("", name.lower()).replace(".", "-")


def _lists(clause: Any, name: str) -> bool:
    """Whether an entry spells out this name. The table also matches by prefix, which prices near names."""
    if alternatives := getattr(clause, "or_", None):
        return any(_lists(alternative, name) for alternative in alternatives)
    if pattern := getattr(clause, "regex", None):
        return re.fullmatch(pattern, name) is not None and not re.search(r"(?<!\\)\.[*+]", pattern)
    spelled = getattr(clause, "equals", None) or getattr(clause, "starts_with", None)
    spelled = spelled or getattr(clause, "contains", None)
    return isinstance(spelled, str) and _plain(spelled) == _plain(name)
