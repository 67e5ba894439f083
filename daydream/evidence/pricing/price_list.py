"""What a model's tokens cost: the user's price file, then the built-in table. Imports nothing heavy."""

import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.pricing.built_in import BuiltInPrices, Rates
from daydream.evidence.pricing.model_names import spellings
from daydream.support.files import read_text

# The values of ``cost_source``. The first three are joined by "+" when a run's parts differ.
REPORTED, PRICE_FILE, BUILT_IN = "reported", "price_file", "built_in"
INCOMPLETE, UNAVAILABLE = "incomplete", "unavailable"
COST_SOURCES = (
    *(
        "+".join(names)
        for size in (1, 2, 3)
        for names in combinations((REPORTED, PRICE_FILE, BUILT_IN), size)
    ),
    INCOMPLETE,
    UNAVAILABLE,
)

MILLION = 1_000_000
_RATE_NAMES = ("input", "cached_input", "output", "cache_write", "cache_write_1h")


@dataclass(frozen=True)
class PriceList:
    """The user's prices, over the built-in ones."""

    path: Path
    own: Mapping[str, Rates] = field(default_factory=dict)
    complaints: tuple[str, ...] = ()
    built_in: BuiltInPrices = field(default_factory=BuiltInPrices)

    @classmethod
    def load(cls) -> "PriceList":
        """Read ``DAYDREAM_PRICES_FILE`` or ``~/.daydream/prices.toml``. What is wrong becomes a complaint."""
        named = os.environ.get("DAYDREAM_PRICES_FILE")
        path = Path(named or "~/.daydream/prices.toml").expanduser()
        if not named and not path.exists():
            return cls(path)
        try:
            document = tomllib.loads(read_text(path))
        except DaydreamError as error:
            return cls(path, complaints=(f"{error} None of its prices are used.",))
        except (ValueError, RecursionError) as error:
            return cls(path, complaints=(f"It is not valid TOML ({error}), so none of its prices are used.",))
        own, complaints = {}, []
        for model, entry in _entries(document.pop("prices", {}), ()):
            try:
                own[model] = _own_rates(entry)
            except DaydreamError as error:
                complaints.append(f"The price of {model!r} is not used: {error}")
        complaints += [f'{name!r} is not used; write each price as [prices."MODEL"].' for name in document]
        return cls(path, own, tuple(complaints))

    def source(self, model: str) -> str | None:
        """Where this model's price comes from; None for a model that has none."""
        return PRICE_FILE if self._own(model) else BUILT_IN if self.built_in.has(model) else None

    def varies_by_hour(self, model: str) -> bool:
        return not self._own(model) and self.built_in.varies_by_hour(model)

    def rates(self, model: str, at: datetime | None = None) -> list[Rates]:
        """The rates in force at that time, the ordinary ones first and then those for long requests."""
        own = self._own(model)
        return [own] if own else self.built_in.rates(model, at or datetime.now(UTC))

    def _own(self, model: str) -> Rates | None:
        return next((self.own[name] for name in spellings(model) if name in self.own), None)


def price(
    model: str,
    input_tokens: int,
    output_tokens: int,
    cached_tokens: int = 0,
    *,
    at: datetime | None = None,
    prices: PriceList | None = None,
) -> float | None:
    """The cost of one request in US dollars, or None for an unknown model. Input includes cached tokens."""
    tiers = [rates for rates in (prices or PriceList.load()).rates(model, at) if input_tokens > rates.above]
    return (
        charge(tiers[-1], max(input_tokens - cached_tokens, 0), cached_tokens, output_tokens)
        if tiers
        else None
    )


def charge(rates: Any, fresh: Any, cached: Any, output: Any, written: Any = 0, written_1h: Any = 0) -> Any:
    """The one formula, for numbers and for Polars columns. Each token is in one of the five counts."""
    counts = (fresh, cached, output, written, written_1h)
    return sum(count * rate for count, rate in zip(counts, rates, strict=False)) / MILLION


def _entries(table: Any, names: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted ``[prices.gpt-5.5]`` as nested tables; their names are joined again."""
    if not isinstance(table, dict):
        yield ".".join(names) or "prices", table
        return
    values = {name: value for name, value in table.items() if not isinstance(value, dict)}
    if names and (values or not table):
        yield ".".join(names), values
    for name, value in table.items():
        if not names or name not in values:
            yield from _entries(value, (*names, name.strip()))


def _own_rates(entry: Any) -> Rates:
    if not isinstance(entry, dict):
        raise DaydreamError('write it as a table, [prices."MODEL"], with input and output.')
    given = {name.strip().lower().replace("-", "_"): value for name, value in entry.items()}
    if unknown := [name for name in given if name not in _RATE_NAMES]:
        raise DaydreamError(f"{unknown[0]!r} is not one of {', '.join(_RATE_NAMES)}.")
    given.setdefault("cached_input", given.get("input"))
    given.setdefault("cache_write", given.get("input"))
    given.setdefault("cache_write_1h", given["cache_write"])
    for name in _RATE_NAMES:
        value = given.get(name)
        if value is None:
            raise DaydreamError(f"it has no {name}; give it in US dollars per million tokens.")
        if type(value) not in (int, float) or not 0 <= value < MILLION or not math.isfinite(value):
            raise DaydreamError(f"{name} is {ascii(value)[:40]}; write a number from 0 up, without quotes.")
    return Rates._make([*(float(given[name]) for name in _RATE_NAMES), -1])
