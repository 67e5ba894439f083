"""Applying a rule to one review as a reviewer printed it."""

from collections.abc import Sequence
from typing import NamedTuple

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


def split(rule: Rule, findings: Sequence[Finding]) -> tuple[list[Finding], list[HeldBack]]:
    """The findings that stay, and those that the rule holds back."""
    columns = (
        pl.Series(name, [getattr(finding, name) for finding in findings], SCHEMAS["findings"].get(name, TEXT))
        for name in facts.WRITTEN
    )
    reasons = rule.held_back(conform("findings", pl.DataFrame(list(columns))))
    judged = list(zip(findings, reasons, strict=True))
    return [finding for finding, why in judged if not why], [HeldBack(*pair) for pair in judged if pair[1]]


def account(kept: Sequence[Finding], held: Sequence[HeldBack]) -> str:
    """A sentence on what a rule did."""
    sentence = f"Kept {len(kept):,} of {counted(len(kept) + len(held), 'finding')}."
    if unknown := sum(each.why == "unknown" for each in held):
        sentence += (
            f" For {unknown:,} the condition rests on a value that is unknown, so they were held back; "
            "write `(...) is not false` around it to keep those."
        )
    return sentence
