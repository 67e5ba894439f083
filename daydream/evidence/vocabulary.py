"""The names and enumerated values that the tables use. Imports nothing heavy."""

DIMENSIONS = (
    "noob_friendliness",
    "unjargonity",
    "readability",
    "importance",
    "targeting",
    "assessment_scope",
    "groundedness",
)

RECORDED = "recorded"
"""The ``judge`` of a score that is a fact of the run (a reward, coverage) and nobody's opinion."""
OFFLINE = "offline"
"""The ``judge`` of rule-based estimates and matches."""

STATUSES = ("complete", "partial", "failed", "unscored")
RUN_KINDS = ("review", "benchmark", "task")
"""A review in production; a reviewer's attempt at a case with gold; an agent's attempt at a task."""
OUTCOMES = ("acted_on", "dismissed", "ignored")
OUTCOME_BASES = ("suggestion", "lines", "reply", "reaction", "bot_note", "resolved", "nothing", "judge")
"""The evidence that decided an imported comment's outcome."""
PLACEMENTS = ("inline", "folded", "summary")
"""Where a finding was posted: in a thread on the code; or in a summary, folded away or in plain view."""
PULL_STATES = ("open", "merged", "closed")

SEVERITIES = ("critical", "high", "medium", "low")
_SPELLINGS = {
    "critical": "critical blocker blocking fatal p0 s0 sev0",
    "high": "high major severe error p1 s1 sev1",
    "medium": "medium med moderate warning warn p2 s2 sev2",
    "low": "low minor nit nitpick trivial info note p3 p4 s3 sev3",
}
SEVERITY_OF = {word: level for level, words in _SPELLINGS.items() for word in words.split()}

REVIEW_MODES = ("review", "first-pass-full", "incremental-rereview")
"""Of the modes that ReviewPhin records in ``session_modes``, those that review the change."""
SIDE_MODES = ("reply", "memory", "memory-consolidation", "follow-up-discussion", "diagram")
"""Modes that are not a review of the change. ``select`` keeps them only when they are asked for."""


def severity(spelling: object) -> str | None:
    """One of ``SEVERITIES``, or None for a spelling that is not known."""
    return SEVERITY_OF.get(spelling.strip().lower()) if isinstance(spelling, str) else None
