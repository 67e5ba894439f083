"""Removal of common credentials from text. It is not complete: a secret of no known shape gets through.

This module imports only the standard library, because the programs that run in containers use it.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

from daydream.support.secret_places import (
    CREDENTIAL,
    NAMED_VALUE,
    PREFIXES,
    STRONG_WORDS,
    UNUSUAL,
    USER_IN_URL,
    WEAK_WORDS,
    secrets_in,
)

_PEM = "[REDACTED_PEM_KEY]"
_IN_KEY = r"[A-Za-z0-9+/=\s\\:,.\"'_#*>|]"

PRIVATE_KEY = (
    r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:(?:-?{_IN_KEY})+-{{5,6}}END [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
    # A key that was cut off has no closing line.
    r"|(?:(?:\s|\\[rn])+-?(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+))+)"
)
_WEAK = f"(?i:{'|'.join(WEAK_WORDS)})"
MAY_HOLD_A_SECRET = (
    "|".join(["-----BEGIN", USER_IN_URL, *(prefix.replace(".", r"\.") for prefix in PREFIXES)]),
    f"(?i:{'|'.join(STRONG_WORDS)})",
    rf"{_WEAK}[^\n]*(?:{UNUSUAL})|(?:{UNUSUAL})[^\n]*{_WEAK}|{NAMED_VALUE}",
)
"""Patterns for Polars. ``redact`` changes no text in which none of them is found."""
_WORDS = ("://", *STRONG_WORDS, *WEAK_WORDS, *(prefix.lower() for prefix in PREFIXES))
_HOME = r"(?<![\w.)}-])(/home/|/Users/|[A-Z]:\\+Users\\+)[A-Za-z0-9._-]+"
_SECRET_FIELD = (
    r"(?:^|[^a-z])(?:(?:api|private|access|secret)[_-]?key|secret|password|passwd|credentials?|cookie"
    r"|(?:access|api|auth|refresh)?[_-]?token|auth(?:orization)?)(?:$|[^a-z])"
)
_SECRET_VARIABLE = r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH)(?:$|_)"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def known_secrets(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The values of variables named like credentials, to be redacted whatever their shape. Longest first."""
    values = {
        value
        for name, value in environment.items()
        if _compiled(_SECRET_VARIABLE).search(name)
        # A short word, such as `ollama`, is a stand-in for a key, and a number or a path is a setting.
        and (len(value) >= 12 or (re.search(r"\d", value) and not value.isdecimal()))
        and not (value.startswith("/") and os.path.lexists(value))
    }
    return tuple(sorted(values, key=len, reverse=True))


def redact(text: str, secrets: Iterable[str] = (), *, homes: bool = False) -> str:
    """Replace credentials of known shapes, the exact ``secrets``, and with ``homes`` home-folder names."""
    for secret in secrets:
        if len(secret) >= 6:
            text = text.replace(secret, CREDENTIAL)
    if "-----BEGIN" in text:
        text = _compiled(PRIVATE_KEY).sub(_PEM, text)
    # Looking for a word is many times faster than trying a pattern at every character.
    lowered = text.lower()
    if words := [word for word in _WORDS if word in lowered]:
        lines, lowered_lines = text.split("\n"), lowered.split("\n")
        for number in {n for word in words for n, line in enumerate(lowered_lines) if word in line}:
            lines[number] = _redact_line(lines[number])
        text = "\n".join(lines)
    if homes and ("/home/" in lowered or "users" in lowered):
        text = _compiled(_HOME).sub(r"\g<1>[REDACTED_USER]", text)
    return text


def _redact_line(line: str) -> str:
    parts, done = [], 0
    for start, end, marker in sorted(secrets_in(line), key=lambda span: span.start):
        if start >= done:
            parts += [line[done:start], marker]
        done = max(done, end)
    return "".join(parts) + line[done:]


def redact_json(value: Any, secrets: Iterable[str] = (), *, homes: bool = False, by_key: bool = True) -> Any:
    """``redact`` every text in a JSON value and, ``by_key``, replace any under a key that names a secret."""
    known = tuple(secrets)
    if isinstance(value, str):
        return redact(value, known, homes=homes)
    if isinstance(value, list | tuple):
        return [redact_json(item, known, homes=homes, by_key=by_key) for item in value]
    if isinstance(value, dict):
        return {
            key: _hidden(item)
            if by_key and _names_secret(str(key))
            else redact_json(item, known, homes=homes, by_key=by_key)
            for key, item in value.items()
        }
    return value


@lru_cache(maxsize=1024)
def _names_secret(key: str) -> bool:
    return bool(_compiled(_SECRET_FIELD).search(re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()))


def _hidden(value: Any) -> Any:
    """A JSON value with every text in it replaced."""
    if isinstance(value, list | tuple):
        return [_hidden(item) for item in value]
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    return CREDENTIAL if isinstance(value, str) and value else value
