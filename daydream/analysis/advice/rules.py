"""A filter on findings, and the file that it is saved in."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml
from pydantic import PositiveInt, field_validator

from daydream.analysis.advice import conditions, facts
from daydream.errors import DaydreamError
from daydream.evidence.vocabulary import SEVERITIES
from daydream.support.files import write_atomic
from daydream.support.user_files import Typed, read_typed

VERSION = 1
_SEVERITY_RANK = pl.col("severity").replace_strict(SEVERITIES, range(len(SEVERITIES)), default=None)


@dataclass(frozen=True, eq=False)
class Rule:
    """Keep the findings for which ``keep`` holds, and of those at most ``cap`` in each review."""

    keep: str | pl.Expr | None = None
    cap: int | None = None

    @property
    def label(self) -> str:
        """A short name for the rule. It is added to the prompt's name, so that reports see the change."""
        return f"rules-{hashlib.sha256(repr((self.keep, self.cap)).encode()).hexdigest()[:6]}"

    def _columns(self, known: list[str]) -> list[str]:
        """The columns that ``keep`` reads."""
        if isinstance(self.keep, pl.Expr):
            return self.keep.meta.root_names()
        return (
            conditions.columns_in(self.keep, [*known, *facts.RULE_COLUMNS]) if self.keep is not None else []
        )

    def held_back(self, findings: pl.DataFrame) -> pl.Series:
        """For each finding null if it stays, or why it goes: ``condition``, ``unknown`` or ``cap``.

        As in SQL's WHERE, a finding stays only when the condition is true, and not when it is unknown.
        """
        passes = pl.col("_passes")
        why = pl.when(passes.is_null()).then(pl.lit("unknown")).when(~passes).then(pl.lit("condition"))
        if self.cap is not None:
            # The most severe come first, and among equals the reviewer's own order holds.
            order = pl.when(passes).then(_SEVERITY_RANK.fill_null(len(SEVERITIES)))
            why = why.when(order.rank("ordinal").over(facts.REVIEW) > self.cap).then(pl.lit("cap"))
        return findings.with_columns(_passes=self._passes(findings)).select(held_back=why).to_series()

    def _passes(self, findings: pl.DataFrame) -> pl.Series | pl.Expr:
        if self.keep is None:
            return pl.lit(True)
        findings = facts.with_facts(findings, self._columns(findings.columns))
        if isinstance(self.keep, str):
            return conditions.holds(self.keep, findings)
        try:
            passes = findings.with_columns(_passes=self.keep)["_passes"]
        except pl.exceptions.PolarsError as error:
            raise DaydreamError(f"`keep` cannot be used: {str(error).splitlines()[0]}") from error
        if passes.dtype != pl.Boolean:
            raise DaydreamError(f"`keep` gives {passes.dtype}; write a condition that is true or false.")
        return passes


class _RulesFile(Typed):
    schema_version: int
    description: str | None = None
    keep: str | None = None
    cap: PositiveInt | None = None

    @field_validator("schema_version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"this Daydream reads rules of version {VERSION}, not {version}; upgrade it")
        return version

    @field_validator("keep")
    @classmethod
    def _runs(cls, keep: str) -> str:
        conditions.holds(keep, facts.no_findings())
        return keep


def read_rules(path: str | Path) -> Rule:
    """The rule in a file. Every fault names the file and its line."""
    saved = read_typed(Path(path), _RulesFile)
    if saved.keep is None and saved.cap is None:
        raise DaydreamError(f"{path} has no rule; add `keep`, `cap` or both.")
    return Rule(saved.keep, saved.cap)


def rules_text(keep: str | None, cap: int | None = None, description: str | None = None) -> str:
    """The content of a rules file."""
    if keep is not None:
        conditions.holds(keep, facts.no_findings())
    entries = {"schema_version": VERSION, "description": description, "keep": keep, "cap": cap}
    # A folded block needs no quoting, so the SQL reads as it would in a query.
    return "".join(
        f"{name}: {yaml.safe_dump(value, default_style='>', allow_unicode=True, width=100)}"
        if isinstance(value, str)
        else f"{name}: {value}\n"
        for name, value in entries.items()
        if value is not None
    )


def save_rules(
    path: str | Path, keep: str | None = None, *, cap: int | None = None, description: str | None = None
) -> Path:
    """Save a rule for ``daydream filter`` and for the ``--rules`` option.

    Args:
        path: The file to write, usually ``rules.yaml``.
        keep: An SQL condition on a finding, such as the ``keep`` of a row of ``advise``.
        cap: The most findings to keep in one review.
        description: A sentence for whoever reads the file.

    Returns:
        The path.

    Example:
        >>> from daydream import advice
        >>> print(advice.save_rules("rules.yaml", "kind <> 'style'", cap=5).read_text(), end="")
        schema_version: 1
        keep: >-
          kind <> 'style'
        cap: 5
    """
    if keep is None and cap is None:
        raise DaydreamError("There is no rule to save; give `keep`, `cap` or both.")
    check_cap(cap)
    return write_atomic(Path(path), rules_text(keep, cap, description), mode=0o644)


def check_cap(cap: int | None) -> None:
    if cap is not None and (isinstance(cap, bool) or not isinstance(cap, int) or cap < 1):
        raise DaydreamError(f"`cap` is {cap!r}; give a whole number of 1 or more.")
