"""SARIF 2.1, the format that linters and scanners print, as a reviewer's answer."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from daydream.evidence import vocabulary
from daydream.evidence.readers.findings.answer import (
    MAX_FINDINGS,
    Answer,
    BadAnswer,
    Finding,
    Origin,
    Unchecked,
    described,
    parse_finding,
    reading,
    titled,
)
from daydream.support.terminal import printable

# A link to another location of the same result, which means nothing outside a SARIF viewer.
_LOCATION_LINK = re.compile(r"(?<!\\)\[((?:\\.|[^\[\]\\])*)\]\(\d+\)")


def is_sarif(value: Any) -> bool:
    return isinstance(value, dict) and "runs" in value and "findings" not in value


def parse_sarif(log: dict[str, Any]) -> Answer:
    """The results that stand, of all runs together. The first run names the reviewer."""
    answers = parse_runs(log)
    if (count := sum(len(answer.findings) for answer in answers)) > MAX_FINDINGS:
        raise BadAnswer(f"it has {count:,} findings, over the limit of {MAX_FINDINGS:,}")
    return replace(
        answers[0],
        findings=[finding for answer in answers for finding in answer.findings],
        unchecked=[entry for answer in answers for entry in answer.unchecked],
    )


def parse_runs(log: dict[str, Any]) -> list[Answer]:
    """An answer for each run. A run's ``properties`` may report a prompt, a model and usage."""
    with reading("SARIF 2.1"):
        if not log["runs"]:
            raise BadAnswer("its SARIF holds no run")
        answers = [_answer(run, number) for number, run in enumerate(log["runs"])]
    if all(answer.failure for answer in answers):
        raise BadAnswer(f"its SARIF says that {answers[0].failure}")
    return answers


def _answer(run: dict[str, Any], run_number: int) -> Answer:
    driver = run["tool"]["driver"]
    facts = {"reviewer": driver["name"], "release": driver.get("semanticVersion") or driver.get("version")}
    components = [driver, *(run["tool"].get("extensions") or ())]
    rules = {rule.get("id"): rule for part in reversed(components) for rule in part.get("rules") or ()}
    own_rules = {rule.get("id") for rule in driver.get("rules") or ()}
    findings = []
    for number, result in enumerate(run.get("results") or ()):
        if _stands(result):
            rule = _rule(result, components, rules)
            finding = _finding(result, rule, run, number + 1, is_own_rule=rule.get("id") in own_rules)
            findings.append(replace(finding, origin=Origin(run_number, number)))
    answer = described(facts | (run.get("properties") or {}), findings)
    return replace(answer, unchecked=_unchecked(run, answer.reviewer or "The tool"))


def _rule(
    result: dict[str, Any], components: list[dict[str, Any]], by_id: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """The result's rule, in the driver or in one of its extensions."""
    reference = result.get("rule") or {}
    extension = (reference.get("toolComponent") or {}).get("index", -1)
    if not 0 <= extension < len(components) - 1:
        extension = -1
    listed = components[extension + 1].get("rules") or []
    index = reference.get("index", result.get("ruleIndex", -1))
    indexed: dict[str, Any] = listed[index] if 0 <= index < len(listed) else {}
    named = by_id.get(result.get("ruleId") or reference.get("id") or "", {})
    return (indexed or named) if extension >= 0 else (named or indexed)


def _finding(
    result: dict[str, Any], rule: dict[str, Any], run: dict[str, Any], number: int, *, is_own_rule: bool
) -> Finding:
    name = result.get("ruleId") or rule.get("id") or (result.get("rule") or {}).get("id")
    level = result.get("level") or (rule.get("defaultConfiguration") or {}).get("level") or "warning"
    properties = (rule.get("properties") or {}) | (result.get("properties") or {})
    place = _place(result)
    region = place.get("region") or {}
    fix = (result.get("fixes") or [{}])[0].get("description") or {}
    is_security = "security" in (properties.get("tags") or ())
    entry = {
        "severity": vocabulary.severity(properties.get("severity")) or level,
        "path": _path(place.get("artifactLocation") or {}, run),
        "start_line": region.get("startLine"),
        "end_line": region.get("endLine"),
        "suggestion": fix.get("text"),
        "rule": name,
        "category": properties.get("category") or ("security" if is_security else None),
        "confidence": properties.get("confidence"),
    }
    message, address = _message(result["message"], rule), rule.get("helpUri")
    plain = _LOCATION_LINK.sub(lambda link: re.sub(r"\\([\[\]\\])", r"\1", link[1]), message)
    finding = parse_finding(entry | titled(name, plain, address), number)
    # Comments already on pull requests carry a fingerprint of the message with its links.
    printed = parse_finding(titled(name, message, address if is_own_rule else None), number)
    return replace(finding, fingerprinted=(printed.title, printed.body))


def _unchecked(run: dict[str, Any], tool: str) -> list[Unchecked]:
    """What the tool says that it failed on. With no results at all, it did not analyse anything."""
    failed = [call for call in run.get("invocations") or () if call.get("executionSuccessful") is False]
    notices = [
        notice
        for call in run.get("invocations") or ()
        for kind in ("toolExecutionNotifications", "toolConfigurationNotifications")
        for notice in call.get(kind) or ()
        if notice.get("level") == "error"
    ]
    unchecked = []
    for notice in notices:
        said = " ".join(printable((notice.get("message") or {}).get("text") or "no reason given").split())
        path = _path(_place(notice).get("artifactLocation") or {}, run)
        if path or failed:
            unchecked.append(Unchecked(path, f"{tool} failed: {said[:300].rstrip('.')}"))
    if run.get("results") is None:
        return [Unchecked(None, unchecked[0].cause if unchecked else "the analysis did not succeed")]
    if failed and not unchecked:
        return [Unchecked(None, "the analysis did not succeed")]
    return unchecked


def _place(item: dict[str, Any]) -> dict[str, Any]:
    return (item.get("locations") or [{}])[0].get("physicalLocation") or {}


def _stands(result: dict[str, Any]) -> bool:
    suppressions = result.get("suppressions") or ()
    return (
        result.get("kind", "fail") in ("fail", "review", "open")
        and result.get("baselineState") != "absent"
        and not any(entry.get("status", "accepted") == "accepted" for entry in suppressions)
    )


def _message(message: dict[str, Any], rule: dict[str, Any]) -> str:
    text: str = message.get("text") or rule["messageStrings"][message["id"]]["text"]
    for number, argument in enumerate(message.get("arguments") or ()):
        text = text.replace(f"{{{number}}}", argument)
    return text


def _path(location: dict[str, Any], run: dict[str, Any]) -> str | None:
    if "uri" not in location and location.get("index", -1) >= 0:
        location = run["artifacts"][location["index"]]["location"]
    if not location.get("uri"):
        return None
    base = (run.get("originalUriBaseIds") or {}).get(location.get("uriBaseId"), {}).get("uri", "")
    return local_path(urljoin(base, location["uri"]))


def local_path(address: str) -> str:
    return unquote(urlsplit(address).path if address.startswith("file:") else address)
