"""The phases of a run as a reader sees them named."""

from daydream.support.wording import sentence_case

NO_PHASE = "No phase"
_NAMES = {"deep": "Deep review", "pr_feedback": "Pull request feedback"}


def phase_name(phase: str | None) -> str:
    return NO_PHASE if phase is None else _NAMES.get(phase, sentence_case(phase.replace("_", " ")))
