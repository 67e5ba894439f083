"""Checks of the parts of a judge's answer. Each raises ``Invalid``, naming the place and the fault."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from daydream.judging.model.asking import Invalid
from daydream.judging.model.prompting import clipped
from daydream.support.files import encodable
from daydream.support.redaction import redact

Json = dict[str, Any]

_MAX_NOTES = 5


def expect_notes(given: Any, where: str) -> list[str]:
    if not isinstance(given, list) or len(given) > _MAX_NOTES:
        raise Invalid(f"{where} must be a list of at most {_MAX_NOTES} texts")
    return [expect_text(note, f"{where}[{index}]") for index, note in enumerate(given)]


def expect_score(value: Any, where: str, may_be_null: bool = False) -> int | None:
    if value is None and may_be_null:
        return None
    if type(value) not in (int, float) or value not in range(11):
        raise Invalid(f"{where} is {shown(value)}, and must be a whole number from 0 to 10")
    return int(value)


def expect_keys(value: Any, where: str, required: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(value, dict):
        raise Invalid(f"{where} must be an object")
    missing = [key for key in required if key not in value]
    unknown = [shown(key) for key in value if key not in required and key not in optional]
    faults = []
    if missing:
        faults.append(f"lacks {', '.join(missing)}")
    if unknown:
        faults.append(f"has the unknown key {', '.join(unknown[:5])}")
    if faults:
        raise Invalid(f"{where} {' and '.join(faults)}")


def expect_text(value: Any, where: str) -> str:
    text = clipped(redact(encodable(value)), 2000) if isinstance(value, str) else None
    if not text:
        raise Invalid(f"{where} must be text that is not blank")
    return text


def shown(value: Any) -> str:
    return json.dumps(value)[:60]


def mean_of(findings_scores: Sequence[int | None]) -> Json:
    """A review's score and its reason, from the scores of its findings."""
    if not (scores := [score for score in findings_scores if score is not None]):
        reason = "No finding could be scored on this." if findings_scores else "The packet holds no findings."
        return {"score": None, "reason": reason}
    return {
        "score": (2 * sum(scores) + len(scores)) // (2 * len(scores)),
        "reason": f"The mean of the findings' scores ({', '.join(map(str, scores))}), rounded half up.",
    }
