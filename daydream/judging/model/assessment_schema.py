"""An assessment of one run: the check of it against its packet, and its rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from daydream.evidence.vocabulary import DIMENSIONS
from daydream.judging.model import compact_answer
from daydream.judging.model.answer_checks import (
    Json,
    expect_keys,
    expect_notes,
    expect_score,
    expect_text,
    mean_of,
    shown,
)
from daydream.judging.model.asking import Invalid
from daydream.judging.model.rubric import OwnDimension
from daydream.support.digests import digest

KIND, REPEAT_KIND = "assessment", "assessment-repeat"
"""In the cache: the assessment in force, and another that the same judge made of the same packet."""
ENVELOPE = ("schemaVersion", "runId", "inputDigest", "evaluatorVersion", "judgeModel")
"""The keys that tie an agent's file to its packet."""
CATEGORIES = {
    first + "".join(word.title() for word in rest): name
    for name in DIMENSIONS
    for first, *rest in [name.split("_")]
}
_MEANS = ("importance", "targeting")


def cache_key(judge: str, evaluator_version: str, input_digest: str) -> str:
    return digest(judge, evaluator_version, input_digest)


def facts(packet: Json, own: Sequence[OwnDimension] = ()) -> Json:
    """The little of a packet that ``check`` needs."""
    review, files = packet["reviewOutput"], packet["codeReview"]["changedFiles"]
    findings = review["findings"]
    has_code = (
        any(file["diff"] for file in files)
        or any(finding["diffHunk"] for finding in findings)
        or packet["sessionEvidence"]["inspectionEvidence"]
    )
    unscorable = {"assessmentScope": not (review["overview"] and files), "groundedness": not has_code}
    return {
        "findings": {
            finding["id"]: {
                "anchorPresent": bool(finding["anchor"]),
                "suggestionPresent": bool(finding["suggestion"]),
            }
            for finding in findings
        },
        "has_overview": bool(review["overview"]),
        "own": dict(own),
        "may_be_null": [
            name for name in CATEGORIES if unscorable.get(name) or not (review["overview"] or findings)
        ],
    }


def check(known: Json, value: Any) -> Json:
    """The assessment in its full shape, given its packet's ``facts``. Raises ``Invalid``.

    It may be compact or in full. In full, what follows from the packet or from other scores may be left out,
    but must be right when it is given.
    """
    if isinstance(value, dict) and "categories" not in value and "own" in known:
        return compact_answer.expand(known, value, ENVELOPE)
    expect_keys(value, "the assessment", ("findings", "categories", "strengths", "weaknesses"), ENVELOPE)
    findings = _findings(known, value["findings"])
    given, own = value["categories"], known.get("own", {})
    expect_keys(given, "categories", [name for name in CATEGORIES if name not in _MEANS], [*_MEANS, *own])
    categories = {}
    for name in (*CATEGORIES, *(name for name in own if name in given)):
        where = f"categories.{name}"
        if name in _MEANS:
            categories[name] = _mean(name, findings, given.get(name))
            continue
        expect_keys(given[name], where, ("score", "reason"))
        categories[name] = {
            "score": expect_score(
                given[name]["score"], f"{where}.score", name in (*known["may_be_null"], *own)
            ),
            "reason": expect_text(given[name]["reason"], f"{where}.reason"),
        }
    notes = {name: expect_notes(value[name], name) for name in ("strengths", "weaknesses")}
    return {"categories": categories, "findings": findings, **notes}


def _findings(known: Json, given: Any) -> list[Json]:
    if not isinstance(given, list):
        raise Invalid("findings must be a list")
    checked: dict[str, Json] = {}
    for index, entry in enumerate(given):
        where = f"findings[{index}]"
        expect_keys(entry, where, ("findingId", "importance", "groundedness", "reason", "targeting"))
        finding_id = entry["findingId"]
        if not isinstance(finding_id, str) or finding_id not in known["findings"]:
            raise Invalid(f"{where}.findingId is {shown(finding_id)}, which is not in the packet")
        if finding_id in checked:
            raise Invalid(f"finding {finding_id} appears twice")
        ungrounded = "groundedness" in known["may_be_null"]
        checked[finding_id] = {
            "findingId": finding_id,
            "importance": expect_score(entry["importance"], f"{where}.importance"),
            "groundedness": expect_score(entry["groundedness"], f"{where}.groundedness", ungrounded),
            "reason": expect_text(entry["reason"], f"{where}.reason"),
            "targeting": _targeting(entry["targeting"], f"{where}.targeting", known["findings"][finding_id]),
        }
    if missing := [finding_id for finding_id in known["findings"] if finding_id not in checked]:
        raise Invalid(f"findings lacks {', '.join(missing[:5])}")
    return [checked[finding_id] for finding_id in known["findings"]]


def _targeting(given: Any, where: str, present: Mapping[str, bool]) -> Json:
    flags, texts = ("anchorExpected", "suggestionExpected"), ("anchorQuality", "suggestionQuality")
    expect_keys(given, where, ("score", *flags, *texts), present)
    for name in flags:
        if not isinstance(given[name], bool):
            raise Invalid(f"{where}.{name} must be true or false")
    for name, fact in present.items():
        if given.get(name, fact) is not fact:
            raise Invalid(f"{where}.{name} must be {shown(fact)}, as in the packet")
    return {
        "score": expect_score(given["score"], f"{where}.score"),
        **{name: given[name] for name in flags},
        **present,
        **{name: expect_text(given[name], f"{where}.{name}") for name in texts},
    }


def _mean(name: str, findings: list[Json], given: Any) -> Json:
    scores = [entry["targeting"]["score"] if name == "targeting" else entry[name] for entry in findings]
    mean, reason = mean_of(scores).values()
    if given is not None:
        where = f"categories.{name}"
        expect_keys(given, where, ("score", "reason"))
        if expect_score(given["score"], f"{where}.score", may_be_null=True) != mean:
            raise Invalid(f"{where}.score must be {shown(mean)}: {reason[0].lower()}{reason[1:-1]}")
        reason = expect_text(given["reason"], f"{where}.reason")
    return {"score": mean, "reason": reason}


def score_rows(run_id: str, judge: str, assessment: Json) -> Iterator[Json]:
    for name in CATEGORIES | assessment["categories"]:  # the seven in their order, then the user's own
        category = assessment["categories"][name]
        scored = {
            "metric": CATEGORIES.get(name, name),
            "value": category["score"],
            "reason": category["reason"],
        }
        yield {"run_id": run_id, "judge": judge, **scored}


def detail(assessment: Json) -> str:
    """What ``judgments.detail`` holds: strengths, weaknesses and the scores of each finding."""
    findings = [
        {
            "finding_id": entry["findingId"],
            "importance": entry["importance"],
            "groundedness": entry["groundedness"],
            "targeting": entry["targeting"]["score"],
            "reason": entry["reason"],
            "anchor": entry["targeting"].get("anchorQuality"),
            "suggestion": entry["targeting"].get("suggestionQuality"),
            **entry.get("own", {}),
        }
        for entry in assessment["findings"]
    ]
    notes = {name: assessment[name] for name in ("strengths", "weaknesses")}
    return json.dumps({**notes, "findings": findings}, ensure_ascii=False)
