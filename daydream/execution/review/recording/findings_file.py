"""``findings.json``, version 1: what a review hands to the job that posts it.

The posting job holds a token, and the reviewing job read untrusted code, so the file is checked strictly.
"""

import json
import re
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.support.files import MEGABYTE, read_text

VERSION = 1
MAX_BYTES = MEGABYTE
PLACEMENTS = ("inline", "file", "body")
_NULL = type(None)
_TOP: dict[str, tuple[type, ...]] = {
    "schema_version": (int,),
    "repo": (str,),
    "pr_number": (int,),
    "head_sha": (str,),
    "run_info": (str, _NULL),
    "findings": (list,),
}
_FINDING: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("fingerprint", "path", "placement", "title", "body"), (str,)),
    **dict.fromkeys(("severity", "confidence"), (str, _NULL)),
    "line": (int, _NULL),
    "is_cross_stack": (bool,),
}
_TYPE_NAMES = {int: "a whole number", str: "text", list: "a list", bool: "true or false", _NULL: "null"}


def findings_text(
    repo: str, pr_number: int, head_sha: str, findings: list[dict[str, Any]], run_info: str | None
) -> str:
    artifact = dict(zip(_TOP, (VERSION, repo, pr_number, head_sha, run_info, findings), strict=True))
    text = json.dumps(artifact, indent=2, ensure_ascii=False) + "\n"
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise DaydreamError(
            f"The {len(findings):,} findings do not fit in a findings file of 1 MB; "
            "have the reviewer report fewer."
        )
    return text


def read_findings(path: Path) -> dict[str, Any]:
    """A file that is valid throughout, or a ``DaydreamError`` that names the first fault."""
    text = read_text(path, MAX_BYTES)
    try:
        artifact: dict[str, Any] = json.loads(text)
        json.dumps(artifact, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        _check(artifact)
    except (ValueError, RecursionError) as error:
        raise DaydreamError(
            f"{path} is not a version {VERSION} findings file: {error}; "
            "write it with `daydream --findings-out`."
        ) from error
    return artifact


def _check(artifact: Any) -> None:
    if isinstance(artifact, dict) and artifact.get("schema_version", VERSION) != VERSION:
        raise ValueError(f"its schema_version is {str(artifact['schema_version'])[:20]!r}")
    _check_keys({"run_info": None} | artifact if isinstance(artifact, dict) else artifact, _TOP, "the file")
    if artifact["pr_number"] < 1 or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", artifact["head_sha"]):
        raise ValueError("it needs a pr_number above 0 and a whole head_sha")
    for number, finding in enumerate(artifact["findings"], 1):
        _check_keys(finding, _FINDING, f"finding {number}")
        if not re.fullmatch(r"[0-9a-f]{64}", finding["fingerprint"]):
            raise ValueError(f"the fingerprint of finding {number} is not 64 lower-case hexadecimal digits")
        if finding["placement"] not in PLACEMENTS:
            raise ValueError(f"the placement of finding {number} is none of {', '.join(PLACEMENTS)}")
        if finding["placement"] == "inline" and (finding["line"] or 0) < 1:
            raise ValueError(f"finding {number} is inline and has no line")


def _check_keys(value: Any, types: dict[str, tuple[type, ...]], what: str) -> None:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not an object")
    if extra := sorted(value.keys() - types.keys()):
        raise ValueError(f"{what} has the unknown key {extra[0][:40]!r}")
    for name, allowed in types.items():
        if name not in value:
            raise ValueError(f"{what} lacks {name!r}")
        if type(value[name]) not in allowed:
            raise ValueError(
                f"{name!r} of {what} is not {' or '.join(map(_TYPE_NAMES.__getitem__, allowed))}"
            )
