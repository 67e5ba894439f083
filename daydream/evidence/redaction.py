"""Removal of common credentials from text. It is not complete: a secret of no known shape gets through.

The patterns are valid both for ``re`` and for Polars, which applies them to whole columns, and take time in
proportion to the text in both. This module imports only the standard library, because the programs that run
in containers use it.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

_CREDENTIAL = "[REDACTED_CREDENTIAL]"
# Any literal under the first names is a secret. The second are also ordinary words, in a lexer for one.
_SURE = r"(?i:(?:api|private|access|secret)[_-]?key|secret|password|passwd)"
_LIKELY = r"(?i:token|credentials?|authorization|cookie)"
_ASSIGNED = r"\\?[\"']?[ ]{0,40}[:=][ ]{0,40}\\?[\"']"
_WORD = r"[A-Za-z0-9._~+/=-]"
_VALUE_START, _VALUE = r"[^\s\"'`\[$=\\<{(),;]", r"[^\s\"'`\\]"
_IN_KEY = r"[A-Za-z0-9+/=\s\\:,.\"'_#*>|]"

PRIVATE_KEY = (
    r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:(?:-?{_IN_KEY})+-{{5,6}}END [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
    # A key that was cut off has no closing line.
    r"|(?:(?:\s|\\[rn])+-?(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+))+)"
)
_RULES = (
    # Each rule is: words of which a match holds one, in lower case; the pattern; the marker.
    # The first group is kept, and the rest of the match is replaced.
    ("-----begin", PRIVATE_KEY, "[REDACTED_PEM_KEY]"),
    ("://", r"(://)[^\s/:@\[]*:[^\s/@${<][^\s/@]*@", "[REDACTED_USER]:[REDACTED_API_KEY]@"),
    (
        "sk- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ npm_ k_live_ aiza akia asia",
        r"((?m:^)-?|[^A-Za-z0-9_-]|\\n-?)(?:sk-[A-Za-z0-9_-]{6,}|(?:gh[pousr]_|github_pat_)[A-Za-z0-9_]{6,}|"
        r"glpat-[A-Za-z0-9_.-]{6,}|xox[abeprs]-[A-Za-z0-9-]{6,}|(?:hf|npm|[sr]k_live)_[A-Za-z0-9]{16,}|"
        r"AIza[A-Za-z0-9_-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}[A-Za-z0-9]*)",
        "[REDACTED_API_KEY]",
    ),
    (
        "eyj",
        r"((?m:^)-?|[^A-Za-z0-9_-]|\\n-?)eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}",
        "[REDACTED_JWT]",
    ),
    ("hooks.slack.com", r"(hooks\.slack\.com/services/)[A-Za-z0-9/]{20,}", _CREDENTIAL),
    (
        "authorization",
        rf"((?i:authorization)\\?[\"']?:[ ]?\\?[\"']?(?i:bearer|basic|token)[ ]){_WORD}{{6,}}",
        _CREDENTIAL,
    ),
    (
        "x-api-key x-auth-token private-token",
        rf"((?i:x-api-key|x-auth-token|private-token):[ ]?){_WORD}{{6,}}",
        _CREDENTIAL,
    ),
    ("authorization:", rf"((?i:authorization):[ ]?)[A-Za-z_-]{{0,40}}[0-9]{_WORD}{{8,}}", _CREDENTIAL),
    ("cookie:", r"((?i:cookie):[ ]?)[A-Za-z0-9_.-]+=[^\r\n\"'\\]+", _CREDENTIAL),
    (
        "secret passw",
        rf"((?:SECRET|PASSWORD|PASSWD)(?:_[A-Z0-9]{{1,20}}){{0,4}}=[\"']?){_VALUE_START}{_VALUE}*",
        "[REDACTED_ENV_VAR]",
    ),
    (
        "key token credential auth",
        r"((?:^|[^A-Za-z0-9]|\\n)(?:KEY|APIKEY|TOKEN|CREDENTIALS?|AUTH)(?:_[A-Z0-9]{1,20}){0,4}=[\"']?)"
        rf"{_VALUE_START}{_VALUE}{{5,}}",
        "[REDACTED_ENV_VAR]",
    ),
    ("key secret passw", rf"({_SURE}{_ASSIGNED}){_VALUE_START}{_VALUE}{{3,}}", _CREDENTIAL),
    (
        "token credential authorization cookie",
        rf"({_LIKELY}{_ASSIGNED})(?:{_WORD}{{16,}}|[A-Za-z_.-]{{0,15}}[0-9]{_WORD}{{2,}}|[A-Za-z_.-]{{5,15}}[0-9]+)",
        _CREDENTIAL,
    ),
    # A bare word counts only if it has a digit and ends its line, so that `token = lexer.next()` stays.
    (
        "key secret passw token credential authorization",
        rf"((?:{_SURE}|{_LIKELY})(?::[ ]{{1,40}}|=))"
        r"(?:[A-Za-z_/+-]{5,40}[0-9][A-Za-z0-9_/+-]{0,200}|[A-Za-z]{0,4}[0-9][A-Za-z0-9_/+-]{11,200})={0,2}\r?(?m:$)",
        _CREDENTIAL,
    ),
)
RULES = tuple((pattern, marker) for _, pattern, marker in _RULES)
_HOME = r"(?<![\w.)}-])(/home/|/Users/|[A-Z]:\\+Users\\+)[A-Za-z0-9._-]+"
_SECRET_FIELD = rf"(?:^|[_-])(?:{_SURE}|{_LIKELY})$|(?i:^auth$)|[a-z](?:Token|Secret|Password|ApiKey)$"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def redact(text: str, secrets: Iterable[str] = (), *, homes: bool = False) -> str:
    """Replace credentials of known shapes, the exact ``secrets``, and with ``homes`` home-folder names."""
    for secret in secrets:
        if len(secret) >= 6:
            text = text.replace(secret, _CREDENTIAL)
    # Looking for a word is many times faster than trying a pattern at every character.
    lowered = text.lower()
    for words, pattern, marker in _RULES:
        if any(word in lowered for word in words.split()):
            text = _compiled(pattern).sub(rf"\g<1>{marker}", text)
    if homes and ("/home/" in lowered or "users" in lowered):
        text = _compiled(_HOME).sub(r"\g<1>[REDACTED_USER]", text)
    return text


def redact_json(value: Any, secrets: Iterable[str] = (), *, homes: bool = False, by_key: bool = True) -> Any:
    """``redact`` every text in a JSON value and, ``by_key``, replace any under a key that names a secret."""
    known = tuple(secrets)
    if isinstance(value, str):
        return redact(value, known, homes=homes)
    if isinstance(value, list | tuple):
        return [redact_json(item, known, homes=homes, by_key=by_key) for item in value]
    if isinstance(value, dict):
        return {
            key: _CREDENTIAL
            if by_key and isinstance(item, str) and item and _compiled(_SECRET_FIELD).search(str(key))
            else redact_json(item, known, homes=homes, by_key=by_key)
            for key, item in value.items()
        }
    return value
