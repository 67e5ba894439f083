"""The analyses behind the ``improve`` report. ``advise`` and ``what_if`` are in ``daydream`` itself."""

from daydream.analysis.advice.cutoffs import cutoffs, signals
from daydream.analysis.advice.misses import known_defects
from daydream.analysis.advice.proposals import proposals
from daydream.analysis.advice.rated import rated_findings
from daydream.analysis.advice.reviewers import reviewers
from daydream.analysis.advice.rules import save_rules
from daydream.analysis.advice.spend import spend
from daydream.report.text.brief import brief

__all__ = [
    "brief",
    "cutoffs",
    "known_defects",
    "proposals",
    "rated_findings",
    "reviewers",
    "save_rules",
    "signals",
    "spend",
]
