"""Evidence that is safe to send to anyone: numbers, fixed words and opaque labels, and nothing else.

The tables are built again from an allow-list, and a shared report is computed from the new ones. So no
section can leak a text, since it never sees one. A column that is not named here is dropped.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from daydream.analysis.doubts import OWN_COLUMN
from daydream.analysis.history.eras import LABELS
from daydream.analysis.metrics import METRICS
from daydream.analysis.slices import OUTSIDE_SLICE
from daydream.analysis.task_readiness import recorded_thresholds
from daydream.evidence import kinds, model, vocabulary
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.price_list import COST_SOURCES
from daydream.evidence.schema import SCHEMAS, TABLES, TEXT, conform
from daydream.evidence.selection import OUTSIDE_PERIOD
from daydream.judging import names

if TYPE_CHECKING:
    from daydream.judging.panel import Panel

NOT_ASKED_FOR = "not among the runs that this report is about"
LEFT_OUT = "Details are left out of a shared report."
_MODES = (
    "first-pass-full",
    "incremental-rereview",
    *("review", "review-and-fix", "shallow", "feedback", "unknown"),
    *vocabulary.SIDE_MODES,
)

_CATEGORIES = (
    "bug",
    "correctness",
    "reliability",
    "readability",
    "documentation",
    "testing",
    "test",
    "nitpick",
)
"""Usual words of reviewers for a finding's category, besides Daydream's own kinds and themes."""

# Each kind of label, with the words that may stay as they are. Any other value becomes "kind 1", "kind 2".
_WORDS: dict[str, Collection[str]] = {
    "status": (*vocabulary.STATUSES, "scored"),
    "kind": (*vocabulary.RUN_KINDS, "assess", "match", "old", "new", "diff", "inspection", "prompt"),
    "outcome": (*vocabulary.OUTCOMES, "accepted", "contested", "rejected", "unknown"),
    "placement": vocabulary.PLACEMENTS,
    "basis": vocabulary.OUTCOME_BASES,
    "state": vocabulary.PULL_STATES,
    "severity": vocabulary.SEVERITIES,
    "finding kind": kinds.KINDS,
    "case kind": ("named", "traced", "replanted", "history", "manual"),
    "side": ("baseline", "candidate"),
    "theme": kinds.THEMES,
    "category": [
        spelling
        for word in (*kinds.KINDS, *kinds.THEMES, *_CATEGORIES)
        for spelling in (word, word.capitalize(), word.title(), word.upper())
    ],
    "mode": _MODES,
    "judge": (vocabulary.OFFLINE, vocabulary.RECORDED, "table", "verifier"),
    "measure": (*METRICS, "noop_precision", "recovery_success_rate"),
    "format": (
        "tables",
        "reviewphin",
        "harbor",
        "atif",
        "findings",
        "daydream",
        "workspace",
        "omnibench",
        "code-review-bench",
        "github",
        "gitlab",
    ),
    "rubric": ("1", "2", "function"),
    "price": COST_SOURCES,
    "role": ("system", "user", "agent"),
    "phase": (
        "explore",
        "exploration",
        "intent",
        "review",
        "deep",
        "merge",
        "fix",
        "test",
        "parse",
        "alternatives",
        "verify",
    ),
    "tool": ("read", "view", "grep", "glob", "find", "ls", "bash", "edit", "write"),
    "action": ("read", "search", "shell", "write", "other"),
    "reviewer": ("raw", "omni", "baseline"),
    "difficulty": ("easy", "simple", "medium", "hard", "long"),
    "reason": (
        *(OUTSIDE_PERIOD, OUTSIDE_SLICE, NOT_ASKED_FOR, "the review failed", "the review did not finish"),
        "no start time, so not known to be in the period",
        *(
            f"mode {mode} {why}"
            for mode in _MODES
            for why in ("is not a review of the change", "was not asked for")
        ),
    ),
}
_COMMON = {
    **{name: name for name in ("judge", "severity", "model", "agent", "phase", "outcome")},
    **{f"{name}_id": name for name in ("run", "case", "finding", "gold")},
    "path": "file",
    "gold_version": "version",
    "extractor": "judge",
    "cost_source": "price",
    "placement": "placement",
    "theme": "theme",
    "outcome_basis": "basis",
    **dict.fromkeys(("thread_outcome", "code_outcome"), "outcome"),
}
_SETTINGS = "dataset agent_options reasoning_effort tools context_window time_limit task_version"
_LABELS: dict[str, dict[str, str]] = {
    # table: {column: its kind of label}, besides the common ones
    "runs": {
        **{name: name for name in ("source", "reviewer", "prompt", "release", "mode", "status", "format")},
        **{name: name for name in ("label", "language", "difficulty")},
        **dict.fromkeys(_SETTINGS.split(), "setting"),
        **{f"{name}_note": "note" for name in LABELS},
        "tenant": "repository",
        "head_sha": "commit",
        "author": "author",
        "run_kind": "kind",
        "case_kind": "case kind",
        "replay": "side",
    },
    "findings": {"side": "kind", "category": "category", "confidence": "confidence", "kind": "finding kind"},
    "cases": {"kind": "case kind"},
    "gold": {"kind": "finding kind"},
    "pull_requests": {"tenant": "repository", "reviewer": "reviewer", "author": "author", "state": "state"},
    "people_comments": {"comment_id": "comment", "author": "author", "head_sha": "commit", "side": "kind"},
    "judgments": {"job": "kind", "state": "status", "rubric": "rubric"},
    "scores": {"metric": "measure"},
    "steps": {"role": "role"},
    "tool_calls": {"tool": "tool", "action": "action", "paths": "file"},
    "context": {"kind": "kind"},
    "excluded": {"reason": "reason"},
}
_NUMBERS = {
    # Further columns that stay when they hold numbers or flags. Declared ones always do.
    "runs": (
        *METRICS,
        "timed_out",
        "telemetry_complete",
        "task_valid",
        "baseline_arm",
        "reads_recorded",
        "premium_requests",
        "ai_credits",
    ),
    "judgments": ("spent_usd", "requests"),
}
_PRESENCE = {
    "runs": ("error", "limitation", "restored_files"),
    "judgments": ("error",),
    "problems": ("message",),
}
"""Texts of which only the fact that there was one stays."""
_PREFIXES = {"prompt": "P", "model": "M", "release": "R", "source": "S", "reviewer": "bot-", "group": "G"}
"""For labels that sentences put their kind in front of, as in "prompt P2"."""
_IDS = ("run", "case", "finding", "gold", "version", "judge")
"""Numbered in their own order, so that every rule that goes by name gives the same result."""


@dataclass(frozen=True)
class Aliases:
    """What private names became. Empty for a report that is not shared."""

    columns: dict[str, str]
    kinds: dict[str, str]
    values: dict[str, dict[str, str]]

    def column(self, name: str) -> str:
        """The name of a column of ``runs``, or of a metric."""
        return self.columns.get(name) or self.values.get("measure", {}).get(name, name)

    def value(self, column: str, value: str | None) -> str | None:
        """The label that stands for this value of a column of ``runs``, or of ``judge``."""
        kind = self.kinds.get(column)
        return value if kind is None or value is None else self.values[kind][value]


def shareable(
    evidence: Evidence, keep: Iterable[str] = (), named: Collection[str] = (), judges: Iterable[str] = ()
) -> tuple[Evidence, Aliases]:
    """The evidence without any of its texts.

    ``keep`` lists further columns of ``runs`` that the report is about; they get opaque names too.
    ``named`` holds the names that the user gave to changes, which stay.
    ``judges`` get a label even if they are in no table.
    """
    frames = {name: model.scan(evidence, name) for name in TABLES} | {"excluded": evidence.excluded.lazy()}
    frames["runs"] = frames["runs"].sort("started_at", pl.col("run_id").hash())
    schemas = {name: frame.collect_schema() for name, frame in frames.items()}
    labels = {
        table: {
            column: kind for column, kind in (_COMMON | _LABELS.get(table, {})).items() if column in schema
        }
        for table, schema in schemas.items()
    }
    numbers = {
        table: [
            column
            for column, dtype in schema.items()
            if column not in labels[table]
            and _is_plain(dtype)
            and (column in SCHEMAS.get(table, {}) or column in _NUMBERS.get(table, ()))
        ]
        for table, schema in schemas.items()
    }
    own = [name for name in dict.fromkeys(keep) if name in schemas["runs"] and name not in labels["runs"]]
    renamed: dict[str, str] = {}
    for name in (name for name in own if name not in numbers["runs"]):
        renamed[name] = f"column {len(renamed) + 1}"
        if _is_plain(schemas["runs"][name]):
            numbers["runs"].append(name)
        else:
            labels["runs"][name] = "group"

    seen: dict[str, list[pl.LazyFrame]] = defaultdict(list)
    seen["judge"].append(pl.LazyFrame({"value": list(judges)}, {"value": TEXT}))
    for table, columns in labels.items():
        for column, kind in columns.items():
            values = pl.col(column).explode() if column == "paths" else pl.col(column)
            seen[kind].append(
                frames[table].select(value=values.cast(TEXT).drop_nulls().unique(maintain_order=True))
            )
    distinct = pl.collect_all(pl.concat(parts).unique(maintain_order=True) for parts in seen.values())
    aliases = {
        kind: _aliases(kind, frame["value"].to_list(), named if kind in (*LABELS, "note") else ())
        for kind, frame in zip(seen, distinct, strict=True)
    }

    rebuilt = {}
    for table, frame in frames.items():
        kept = frame.select(
            *numbers[table],
            *(_aliased(column, aliases[kind]) for column, kind in labels[table].items()),
            *(
                pl.when(pl.col(name).is_not_null()).then(pl.lit(LEFT_OUT)).alias(name)
                for name in _PRESENCE.get(table, ())
                if name in schemas[table] and name not in labels[table]
            ),
            *(_task_design(evidence.runs) if table == "runs" else ()),
            *([_column_in_doubt(renamed)] if table == "problems" else ()),
        ).collect()
        rebuilt[table] = (
            kept if table == "excluded" else conform(table, kept.rename(renamed if table == "runs" else {}))
        )
    excluded = rebuilt.pop("excluded").select("run_id", "reason")
    shared = replace(Evidence(dict(rebuilt)), excluded=excluded, _period=model.period_of(evidence))
    return shared, Aliases(renamed, labels["runs"] | {"judge": "judge"}, aliases)


def shareable_panel(panel: "Panel", named: Collection[str] = ()) -> "Panel":
    """The panel without any of its texts."""
    evidence, aliases = shareable(panel.evidence, named=named, judges=panel.labels["judge"].unique())
    kept = [
        *(_aliased(name, aliases.values[_COMMON[name]]) for name in ("judge", "run_id")),
        _aliased("metric", aliases.values["measure"] | {"found": "found"}),
        _aliased("gold_id", aliases.values["gold"]),
        "value",
        pl.lit(None, TEXT).alias("reason"),
    ]
    return type(panel)(evidence, panel.labels.select(kept), panel.repeats.select(kept))


def _task_design(runs: pl.DataFrame) -> Iterator[pl.Expr]:
    """How a suite of tasks was set up, as far as that is told in fixed words and numbers."""
    if "declared_differences" in runs.columns:
        words = pl.col("declared_differences").cast(TEXT).str.split(",")
        yield words.list.filter(pl.element().is_in(["model", *_SETTINGS.split()])).list.join(",")
    if runs.schema.get("gate_thresholds") == TEXT:
        yield pl.lit(json.dumps(recorded_thresholds(runs))).alias("gate_thresholds")


def _column_in_doubt(renamed: dict[str, str]) -> pl.Expr:
    """Which verdicts a problem could change depends on its column. The name of a user's own is left out."""
    ours = {name: name for schema in SCHEMAS.values() for name in (*schema, *METRICS)}
    name = pl.col("column_name")
    shown = name.replace_strict(ours | renamed, default=OWN_COLUMN, return_dtype=TEXT)
    return pl.when(name.is_not_null()).then(shown).alias("column_name")


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean


def _aliases(kind: str, values: list[str], named: Collection[str]) -> dict[str, str]:
    words = {*_WORDS.get(kind, ()), *named}
    private = [value for value in (sorted(values) if kind in _IDS else values) if value not in words]
    width = len(str(len(private))) if kind in _IDS else 1
    prefix = _PREFIXES.get(kind, f"{kind} ")
    aliases = {value: f"{prefix}{number:0{width}}" for number, value in enumerate(private, 1)}
    if kind == "judge":
        # Whether a model or an agent judged is method, not a name.
        aliases = {
            value: f"{own}:{alias}" if (own := names.split(value)[0]) else alias
            for value, alias in aliases.items()
        }
    if kind == "note":
        return {value: value for value in values if value in words}
    return {value: aliases.get(value, value) for value in values}


def _aliased(column: str, aliases: dict[str, str]) -> pl.Expr:
    def swapped(values: pl.Expr) -> pl.Expr:
        before, after = pl.Series(list(aliases), dtype=TEXT), pl.Series(list(aliases.values()), dtype=TEXT)
        return values.cast(TEXT).replace_strict(before, after, default=None, return_dtype=TEXT)

    return pl.col(column).list.eval(swapped(pl.element())) if column == "paths" else swapped(pl.col(column))
