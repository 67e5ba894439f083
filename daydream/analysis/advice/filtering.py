"""Applying a rule to one review as a reviewer printed it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from daydream.analysis.advice import facts
from daydream.analysis.advice.rules import Rule
from daydream.evidence.readers.findings.answer import Finding
from daydream.evidence.schema import SCHEMAS, TEXT, conform
from daydream.support.wording import counted


class HeldBack(NamedTuple):
    finding: Finding
    why: str
    """``condition``, ``unknown`` or ``cap``."""


def reasons(rule: Rule, findings: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """For each finding of one review, None if it stays, or else why it is held back."""
    columns = (
        pl.Series(name, [finding.get(name) for finding in findings], SCHEMAS["findings"].get(name, TEXT))
        for name in facts.WRITTEN
    )
    return rule.held_back(conform("findings", pl.DataFrame(list(columns)))).to_list()


def split(rule: Rule, findings: Sequence[Finding]) -> tuple[list[Finding], list[HeldBack]]:
    """The findings that stay, and those that the rule holds back."""
    judged = list(zip(findings, reasons(rule, [vars(finding) for finding in findings]), strict=True))
    kept = [finding for finding, why in judged if not why]
    return kept, [HeldBack(finding, why) for finding, why in judged if why]


def account(kept: Sequence[Finding], held: Sequence[HeldBack]) -> str:
    """A sentence on what a rule did."""
    sentence = f"Kept {len(kept):,} of {counted(len(kept) + len(held), 'finding')}."
    if unknown := sum(each.why == "unknown" for each in held):
        sentence += (
            f" For {unknown:,} the condition rests on a value that is unknown, so they were held back; "
            "write `(...) is not false` around it to keep those."
        )
    return sentence
