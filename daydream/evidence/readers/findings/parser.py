"""The one parser of what reviewers print. It runs in containers, so it uses only the standard library."""

import json
import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from daydream.evidence.readers.findings.answer import Answer, BadAnswer, Finding, parse_answer, reading
from daydream.evidence.readers.findings.code_quality import is_code_quality, parse_code_quality
from daydream.evidence.readers.findings.reviewdog import is_diagnostic, is_rdjson, parse_rdjson
from daydream.evidence.readers.findings.sarif import is_sarif, parse_sarif

FORMATS = "findings JSON, SARIF, rdjson, rdjsonl or GitLab Code Quality"
_SPACE = re.compile(r"\s*")


class NotJson(BadAnswer):
    """The text is no JSON at all, as when a program has crashed."""


@dataclass(frozen=True)
class Output:
    format: str
    """``findings``, ``sarif``, ``rdjson``, ``rdjsonl`` or ``code-quality``."""
    document: Any
    """The JSON that each finding's ``origin`` points into. For ``rdjsonl``, the list of its lines."""
    answer: Answer

    def without(self, dropped: Iterable[Finding]) -> str:
        """The output in its own format, with these findings taken out and all else as it was."""
        document = deepcopy(self.document)
        for run, result in sorted({finding.origin for finding in dropped if finding.origin}, reverse=True):
            if self.format == "sarif":
                del document["runs"][run]["results"][result]
            elif isinstance(document, list):
                del document[result]
            else:
                del document["diagnostics" if self.format == "rdjson" else "findings"][result]
        if self.format == "rdjsonl":
            return "".join(f"{json.dumps(line)}\n" for line in document)
        return json.dumps(document, indent=2) + "\n"


def parse_output(text: str, *, may_be_empty: bool = False) -> Output:
    """Read any of ``FORMATS``, or raise ``BadAnswer``.

    ``xargs`` may run a tool several times, so documents of one format that follow each other are joined.
    With ``may_be_empty``, no text at all is a clean ``rdjsonl`` result.
    """
    values = _documents(text)
    if not values and not may_be_empty:
        raise NotJson("it is empty")
    if not values or any(map(is_diagnostic, values)):
        return Output("rdjsonl", values, parse_rdjson({"diagnostics": values}))
    if all(map(is_sarif, values)):
        log = _joined(values, "runs", "SARIF 2.1")
        return Output("sarif", log, parse_sarif(log))
    if all(map(is_rdjson, values)):
        result = _joined(values, "diagnostics", "reviewdog JSON")
        return Output("rdjson", result, parse_rdjson(result))
    if all(isinstance(value, list) for value in values):
        items = [item for value in values for item in value]
        if is_code_quality(items):
            return Output("code-quality", items, parse_code_quality(items))
        return Output("findings", items, parse_answer({"findings": items}))
    if len(values) > 1:
        raise BadAnswer(f"it holds {len(values):,} JSON values in place of one")
    return Output("findings", values[0], parse_answer(values[0]))


def _documents(text: str) -> list[Any]:
    decoder, values, position = json.JSONDecoder(), [], 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            raise NotJson(f"it is not JSON ({error})") from error
        values.append(value)
    return values


def _joined(documents: list[dict[str, Any]], key: str, format_name: str) -> dict[str, Any]:
    with reading(format_name):
        return documents[0] | {key: [item for document in documents for item in document.get(key) or ()]}
