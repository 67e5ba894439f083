"""Removal of common credentials from text. It is not complete: a secret of no known shape gets through.

The patterns are valid both for ``re`` and for Polars, which applies them to whole columns. This module
imports only the standard library, because the programs that run in containers use it.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

_SECRET_NAME = r"(?:KEY|SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIALS?|APIKEY|AUTH)"
_SECRET_KEY = (
    r"(?i:api[_-]?key|private[_-]?key|access[_-]?key|secret(?:[_-]?key)?|password|passwd|token|"
    r"credentials?|authorization|cookie)"
)

RULES: tuple[tuple[str, str], ...] = (
    # Each rule is (pattern, marker). The first group is kept, and the rest of the match is replaced.
    (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?s:.*?)"
        r"(?:-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----|$)",
        "[REDACTED_PEM_KEY]",
    ),
    (r"(://)[^\s/:@\[]*:[^\s/@]+@", "[REDACTED_USER]:[REDACTED_API_KEY]@"),
    (
        r"(^|[^A-Za-z0-9_-]|\\n)(?:sk-[A-Za-z0-9_-]{6,}|(?:gh[pousr]_|github_pat_)[A-Za-z0-9_]{6,}|"
        r"glpat-[A-Za-z0-9_.-]{6,}|xox[abeprs]-[A-Za-z0-9-]{6,}|(?:hf|npm|[sr]k_live)_[A-Za-z0-9]{16,}|"
        r"AIza[A-Za-z0-9_-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16})",
        "[REDACTED_API_KEY]",
    ),
    (r"()eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}", "[REDACTED_JWT]"),
    (
        r"((?i:authorization)\\?[\"']?:[ ]*\\?[\"']?(?i:bearer|basic|token)[ ]+)[A-Za-z0-9._~+/=-]{6,}",
        "[REDACTED_CREDENTIAL]",
    ),
    (
        r"((?i:authorization|x-api-key|x-auth-token|private-token):[ ]*)[A-Za-z0-9_~+/=-]{12,}",
        "[REDACTED_CREDENTIAL]",
    ),
    (r"((?i:cookie):[ ]*)[A-Za-z0-9_.-]+=[^\r\n\"'\\]+", "[REDACTED_CREDENTIAL]"),
    (
        rf"((?:^|[^A-Za-z0-9]){_SECRET_NAME}(?:_[A-Z0-9]+)*=[\"']?)[^\s\"'`\[$=\\][^\s\"'`\\]*",
        "[REDACTED_ENV_VAR]",
    ),
    # A quoted literal, or a bare word with a digit that ends its line, so `token = lexer.next()` stays.
    (
        rf"({_SECRET_KEY}\\?[\"']?[ ]*[:=][ ]*\\?[\"'])[^\s\"'\[$<{{\\][^\s\"'\\]{{3,}}",
        "[REDACTED_CREDENTIAL]",
    ),
    (
        rf"({_SECRET_KEY}(?::[ ]*|=))[A-Za-z_/+-]{{5,}}[0-9][A-Za-z0-9_/+=-]*(?m:$)",
        "[REDACTED_CREDENTIAL]",
    ),
)
_HOME = r"(/home/|/Users/|[A-Z]:\\+Users\\+)[A-Za-z0-9._-]+"
_SECRET_FIELD = rf"(?:^|[_-]){_SECRET_KEY}$|(?i:^auth$)|[a-z](?:Token|Secret|Password|ApiKey)$"


@cache
def _compiled() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), rf"\g<1>{marker}") for pattern, marker in RULES]


def redact(text: str, secrets: Iterable[str] = (), *, homes: bool = False) -> str:
    """Replace credentials of known shapes, the exact ``secrets``, and with ``homes`` home-folder names."""
    for secret in secrets:
        if len(secret) >= 6:
            text = text.replace(secret, "[REDACTED_CREDENTIAL]")
    for pattern, replacement in _compiled():
        text = pattern.sub(replacement, text)
    return re.sub(_HOME, r"\g<1>[REDACTED_USER]", text) if homes else text


def redact_json(value: Any, secrets: Iterable[str] = (), *, homes: bool = False) -> Any:
    """``redact`` every text in a JSON value, and replace whole any text under a key that names a secret."""
    known = tuple(secrets)
    if isinstance(value, str):
        return redact(value, known, homes=homes)
    if isinstance(value, list | tuple):
        return [redact_json(item, known, homes=homes) for item in value]
    if isinstance(value, dict):
        return {
            key: "[REDACTED_CREDENTIAL]"
            if isinstance(item, str) and item and re.search(_SECRET_FIELD, str(key))
            else redact_json(item, known, homes=homes)
            for key, item in value.items()
        }
    return value
