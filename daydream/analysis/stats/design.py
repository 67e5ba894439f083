"""How two sides are to be compared: paired by case, within periods, or adjusted for what else differs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from daydream.analysis.stats import concurrent
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Flags, Floats

SIZE, PERIOD = "size", "period"
SIZES = ("lines_changed", "files_changed")
SETTINGS = ("model", "prompt", "release", "reviewer")
_COLUMNS = ("head_sha", "tenant", "mode", *SETTINGS)


@dataclass(frozen=True)
class Covariates:
    """What is known of each run apart from its metrics. Labels are codes, and 0 is unknown."""

    case: Codes
    labels: dict[str, Codes]
    size: Floats
    """The logarithm of the change's size, or NaN."""
    day: Floats
    """When a review in production began, in days since 1970. NaN for a benchmark, whose date says nothing."""
    closed: Floats
    """When its pull request closed, likewise."""
    author: Codes
    replayed: Flags
    """Whether it is an attempt at a fixed case, rather than a review in production."""

    @cached_property
    def now(self) -> float:
        """The last moment that the runs know of."""
        return float(np.fmax.reduce(np.concatenate([self.day, self.closed])))

    @classmethod
    def of(cls, runs: pl.DataFrame) -> "Covariates":
        # Codes follow the values' order, not the rows', so that no result depends on the order of rows.
        named = [runs[name] for name in (*_COLUMNS, "author")]
        labels = {column.name: _codes(column) for column in [*named, runs.select(case=_case(runs))["case"]]}
        lines, files = (runs[name] for name in SIZES)
        size = lines if 2 * lines.count() >= files.count() else files
        live = pl.col("run_kind") == "review"
        days = runs.select(pl.when(live).then(pl.col("started_at", "closed_at").dt.epoch("s") / 86_400))
        case, author = labels.pop("case"), labels.pop("author")
        return cls(
            case=case,
            labels=labels,
            size=np.log1p(size.clip(0).to_numpy().astype(float)),
            day=days["started_at"].to_numpy(),
            closed=days["closed_at"].to_numpy(),
            author=author,
            replayed=runs.select(~live).to_series().to_numpy(),
        )


def _codes(column: pl.Series) -> Codes:
    """Each value's place among the distinct values, from 1. Unknown is 0."""
    if len(column) < 10_000 or column.head(10_000).n_unique() > 2_000:
        return column.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    # With few distinct values, only those need sorting.
    places = column.cast(pl.Enum(column.drop_nulls().unique().sort())).to_physical().cast(pl.Int64) + 1
    return places.fill_null(0).to_numpy().astype(np.intp)


def _case(runs: pl.DataFrame) -> pl.Expr:
    """Runs without a ``case_id`` are one case when they reviewed one commit. Otherwise each stands alone."""
    alone = pl.lit("\0") + pl.col("run_id")
    if not runs["case_id"].has_nulls():
        return pl.col("case_id")
    if runs["head_sha"].drop_nulls().n_unique() < 2:
        return pl.coalesce("case_id", alone)
    commit = pl.format("\1{}\1{}", pl.col("tenant").fill_null(""), "head_sha")
    named = pl.when(commit.is_not_null()).then(pl.col("case_id").min().over("tenant", "head_sha"))
    return pl.coalesce("case_id", named, commit, alone)


@dataclass(frozen=True)
class Design:
    design: Literal["paired", "concurrent", "adjusted"]
    keys: tuple[str, ...] = ()
    """What must be equal, beside the case, for two runs to be paired."""
    factors: dict[str, Codes] = field(default_factory=dict)
    """What to adjust for, with its codes for all runs."""
    confounders: tuple[str, ...] = ()
    """Other changes that no run separates from this one."""
    companions: tuple[str, ...] = ()
    """Labels that changed as part of this change."""
    span: tuple[float, float] | None = None
    """The days in which concurrent sides both ran. Runs outside it take no part."""


def dense(*columns: Codes) -> Codes:
    """Codes from 0 for the distinct combinations of these codes."""
    codes = columns[0]
    for column in columns[1:]:
        levels = int(column.max(initial=0)) + 1
        if int(codes.max(initial=0)) * levels > 2**40:
            codes = dense(codes)
        codes = codes * levels + column
    if codes.max(initial=0) > 16 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    present = np.zeros(codes.max(initial=0) + 1, bool)  # counting is quicker than sorting
    present[codes] = True
    return np.asarray((np.cumsum(present) - 1)[codes])


def distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def overlap(baseline: Codes, candidate: Codes) -> float:
    """The share of a comparison's information that is left when only like is compared with like."""
    levels = max(int(baseline.max(initial=0)), int(candidate.max(initial=0))) + 1
    first, second = np.bincount(baseline, minlength=levels), np.bincount(candidate, minlength=levels)
    within = (first * second / np.maximum(first + second, 1)).sum()
    return float(within * (len(baseline) + len(candidate)) / max(len(baseline) * len(candidate), 1))


def pair_units(covariates: Covariates, keys: tuple[str, ...], sides: tuple[Codes, Codes]) -> list[Codes]:
    """For each side's runs, a code that is equal where two runs reviewed the same thing."""
    rows = np.concatenate(sides)
    units = dense(covariates.case[rows], *(covariates.labels[key][rows] for key in keys))
    return np.split(units, [len(sides[0])])


def _mostly_paired(covariates: Covariates, keys: tuple[str, ...], sides: tuple[Codes, Codes]) -> bool:
    # Most histories fail here, quickly: too few of their runs are even on a case that the other side has.
    first, second = (covariates.case[side] for side in sides)
    if 2 * np.isin(second, first, kind="table").sum() <= min(distinct(first), distinct(second)):
        return False
    baseline, candidate = (np.unique(units) for units in pair_units(covariates, keys, sides))
    shared = len(np.intersect1d(baseline, candidate, assume_unique=True))
    if 2 * shared > max(len(baseline), len(candidate)):
        return True
    # One side may have done much other work. Its partners must then be known to have seen the same code,
    # since a pull request that is reviewed again after the change has been edited in between.
    smaller = sides[0] if len(baseline) < len(candidate) else sides[1]
    same_code = "head_sha" in keys or bool(covariates.replayed[smaller].all())
    return same_code and shared >= MIN_CASES and 2 * shared > min(len(baseline), len(candidate))


def _rivals(by: str) -> tuple[str, ...]:
    """The settings that are changes in their own right, and so must be told apart from this one.

    A vendor's model and a release's prompt are not among them. Nor is any setting when the sides are
    sources or a user's own labels, which stand for whole set-ups.
    """
    if by == "model":
        return ("prompt",)
    return ("model",) if by in ("prompt", "release", "tenant", "mode") else ()


def plan(covariates: Covariates, by: str, sides: tuple[Codes, Codes], may_pair: bool = False) -> Design:
    """Choose the design for these rows of each side. ``may_pair`` says that their cases are known to pair."""
    known = {
        name: [codes[side][codes[side] > 0] for side in sides] for name, codes in covariates.labels.items()
    }
    recorded = [name for name, parts in known.items() if name != by and all(map(len, parts))]
    varying = [name for name in recorded if distinct(np.concatenate(known[name])) > 1]
    apart = [name for name in varying if not overlap(*known[name])]
    rivals = _rivals(by)
    companions = [name for name in SETTINGS if name in apart and name not in rivals]

    keys = tuple(name for name in ("head_sha", "mode") if name in recorded)
    held_equal = (*keys, *(name for name in rivals if name in varying and name not in apart))
    if may_pair or _mostly_paired(covariates, held_equal, sides):
        return Design(
            "paired", held_equal, {}, tuple(name for name in rivals if name in apart), tuple(companions)
        )

    factors = {}
    if span := concurrent.shared_time(covariates.day, covariates.case, sides):
        cases = distinct(covariates.case[np.concatenate(sides)])
        factors[PERIOD] = concurrent.periods(covariates.day, span, cases)
    for name in ("tenant", "mode", *SETTINGS):
        if name not in varying or name in apart:
            continue
        shares = [len(part) / len(side) for part, side in zip(known[name], sides, strict=True)]
        if abs(shares[0] - shares[1]) > 0.5:
            continue  # only one side recorded it
        codes = covariates.labels[name]
        if name in ("tenant", "mode"):
            factors[name] = codes
        elif name in rivals:
            factors[name] = _unknown_apart(codes, sides)
        elif by != "reviewer" and (separable := _separable(covariates, name, by, sides)) is not None:
            factors[name] = separable
        elif overlap(*known[name]) < 0.5:
            companions.append(name)
    confounders = tuple(name for name in ("tenant", "mode", *rivals) if name in apart)
    return Design("concurrent" if span else "adjusted", keys, factors, confounders, tuple(companions), span)


def _unknown_apart(codes: Codes, sides: tuple[Codes, Codes]) -> Codes:
    """Two runs whose model is unknown need not have had the same one."""
    apart = codes.copy()
    apart[sides[1][codes[sides[1]] == 0]] = codes.max() + 1
    return apart


def _separable(covariates: Covariates, name: str, by: str, sides: tuple[Codes, Codes]) -> Codes | None:
    """Codes to adjust for a setting that may be part of the change, where it also changed by itself.

    A prompt that served under both releases for a while is not the newer release's own. That is decided
    for each mode, because a mode may have a prompt of its own.
    """
    codes, mode = covariates.labels[name], covariates.labels["mode"]
    sharing = [
        side[(codes[side] > 0) & np.isin(codes[side], codes[other], kind="table")]
        for side, other in (sides, sides[::-1])
    ]
    if min(distinct(covariates.case[rows]) for rows in sharing) < MIN_CASES:
        return None
    # Releases can be daily. Holding them equal would then leave a prompt one day's runs to be judged on.
    if name == "release" and by in SETTINGS and overlap(codes[sides[0]], codes[sides[1]]) < 0.2:
        return None
    first, second = (np.bincount(mode[rows], minlength=mode.max() + 1) > 0 for rows in sharing)
    return np.where((first & second)[mode], _unknown_apart(codes, sides), codes.max() + 2)
