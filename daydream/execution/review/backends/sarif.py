"""SARIF 2.1, the format that linters and scanners print, as a reviewer's answer."""

from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from daydream.execution.review.findings import Answer, BadAnswer, described, parse_findings

_SEVERITIES = {"error": "high", "warning": "medium", "note": "low"}


def is_sarif(value: Any) -> bool:
    return isinstance(value, dict) and "runs" in value and "findings" not in value


def parse_sarif(log: dict[str, Any]) -> Answer:
    """The results that stand. The first run's ``properties`` may report a prompt, a model and usage."""
    try:
        if not log["runs"]:
            raise BadAnswer("its SARIF holds no run")
        entries = [entry for run in log["runs"] for entry in _entries(run)]
        driver = log["runs"][0]["tool"]["driver"]
        facts = {
            "reviewer": driver["name"],
            "release": driver.get("semanticVersion") or driver.get("version"),
        }
        facts |= log["runs"][0].get("properties") or {}
    except BadAnswer:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise BadAnswer(f"it is not valid SARIF 2.1 ({type(error).__name__}: {error})") from error
    return described(facts, parse_findings(entries))


def _entries(run: dict[str, Any]) -> list[dict[str, Any]]:
    # By the standard, absent results mean that the tool did not analyse, and an empty list that all is well.
    invocations = run.get("invocations") or ()
    if run.get("results") is None or any(call.get("executionSuccessful") is False for call in invocations):
        raise BadAnswer("its SARIF says that the analysis did not succeed")
    rules = run["tool"]["driver"].get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}
    entries = []
    for result in filter(_stands, run["results"]):
        index = result.get("ruleIndex", -1)
        rule = by_id.get(result.get("ruleId")) or (rules[index] if 0 <= index < len(rules) else {})
        message, name = _message(result["message"], rule), result.get("ruleId") or rule.get("id")
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level") or "warning"
        place = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
        fix = (result.get("fixes") or [{}])[0].get("description") or {}
        summary, _, detail = message.partition("\n")
        entries.append(
            {
                "title": f"{name}: {summary}" if name else summary,
                "body": "\n\n".join(filter(None, [detail.strip(), rule.get("helpUri")])),
                "severity": _SEVERITIES.get(level),
                "path": _path(place.get("artifactLocation") or {}, run),
                "start_line": place.get("region", {}).get("startLine"),
                "end_line": place.get("region", {}).get("endLine"),
                "suggestion": fix.get("text"),
            }
        )
    return entries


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
    base = run.get("originalUriBaseIds", {}).get(location.get("uriBaseId"), {}).get("uri", "")
    address: str = urljoin(base, location["uri"])
    return unquote(urlsplit(address).path if address.startswith("file:") else address)
