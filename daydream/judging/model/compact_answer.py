"""The short form of an assessment: scores and a few reasons, with nothing copied from the packet."""

from typing import Any

from daydream.judging.model.answer_checks import (
    Json,
    expect_keys,
    expect_notes,
    expect_score,
    expect_text,
    mean_of,
)
from daydream.judging.model.asking import Invalid, object_schema

_OF_FINDINGS = ("importance", "groundedness", "targeting")
_OF_WORDING = ("noobFriendliness", "unjargonity", "readability")
_OF_OVERVIEW = ("groundedness", "assessmentScope")
_NOTES = ("strengths", "weaknesses")


def expand(known: Json, value: Any, allowed: tuple[str, ...] = ()) -> Json:
    """The assessment in its stored shape, given its packet's ``facts``. Raises ``Invalid``."""
    own: dict[str, bool] = known.get("own", {})
    own_of_findings = [name for name, per_finding in own.items() if per_finding]
    own_of_review = [name for name, per_finding in own.items() if not per_finding]
    may_be_null = {*known["may_be_null"], *own}
    asked = [*_OF_WORDING, *(_OF_OVERVIEW if known.get("has_overview") else ())]
    required = ["findings", "why", *(name for name in asked if name not in may_be_null)]
    if "readability" not in may_be_null:
        required += own_of_review
    expect_keys(
        value, "the assessment", required, [*_OF_WORDING, *_OF_OVERVIEW, *own_of_review, *_NOTES, *allowed]
    )

    findings = _findings(known, value["findings"], own_of_findings, may_be_null)
    reason = expect_text(value["why"], "why")
    categories = {
        name: {"score": expect_score(value.get(name), name, name in may_be_null), "reason": reason}
        for name in (*asked, *own_of_review)
    }
    for name in (*_OF_FINDINGS, *own_of_findings):
        if name not in categories:
            categories[name] = mean_of([finding["scores"][name] for finding in findings])
            if len(findings) == 1:
                categories[name]["reason"] = findings[0]["reason"]
    categories.setdefault(
        "assessmentScope", {"score": None, "reason": "The review has no recorded overview."}
    )
    return {
        "categories": categories,
        "findings": [_stored(finding, own_of_findings) for finding in findings],
        **{name: expect_notes(value.get(name, []), name) for name in _NOTES},
    }


def schema(known: Json) -> Json:
    """The JSON schema of the least that ``expand`` accepts."""
    own: dict[str, bool] = known["own"]
    may_be_null, count = {*known["may_be_null"], *own}, len(known["findings"])

    def scores(*names: str) -> Json:
        return {name: {"enum": [*range(11), None] if name in may_be_null else [*range(11)]} for name in names}

    why = {"type": "string", "minLength": 1, "maxLength": 300}
    finding = object_schema(why=why, **scores(*_OF_FINDINGS, *(name for name in own if own[name])))
    return object_schema(
        findings={"type": "array", "items": finding, "minItems": count, "maxItems": count},
        why=why,
        **scores(*_OF_WORDING, *(_OF_OVERVIEW if known["has_overview"] else ())),
        **scores(*(name for name in own if not own[name])),
    )


def _findings(known: Json, given: Any, own: list[str], may_be_null: set[str]) -> list[Json]:
    count = len(known["findings"])
    if not isinstance(given, list) or len(given) != count:
        raise Invalid(f"findings must be a list of {count}: one entry for each finding of the packet")
    required = ["why", *(name for name in _OF_FINDINGS if name not in may_be_null), *own]
    findings = []
    for index, (finding_id, entry) in enumerate(zip(known["findings"], given, strict=True)):
        where = f"findings[{index}]"
        expect_keys(entry, where, required, _OF_FINDINGS)
        scores = {
            name: expect_score(entry.get(name), f"{where}.{name}", name in may_be_null)
            for name in (*_OF_FINDINGS, *own)
        }
        findings.append(
            {"id": finding_id, "reason": expect_text(entry["why"], f"{where}.why"), "scores": scores}
        )
    return findings


def _stored(finding: Json, own: list[str]) -> Json:
    scores = finding["scores"]
    return {
        "findingId": finding["id"],
        "importance": scores["importance"],
        "groundedness": scores["groundedness"],
        "reason": finding["reason"],
        "targeting": {"score": scores["targeting"]},
        "own": {name: scores[name] for name in own},
    }
