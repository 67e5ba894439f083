"""Whether a value looks like a secret, as opposed to a word, a name in code or a placeholder."""

import re

_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(r"(?=[a-z]*[aeiouy])(?![a-z]*[^aeiouy]{5})[a-z]{3,}")
_PLACEHOLDER = re.compile(
    r"^(?:[<{(\[]|\$[{(A-Za-z_]|%[s(]|#\{)|\{\{|\$\{|^%\w+%$|\.\.\.|…|\*{3}|^xxx$|x{4}|X{4}|REDACTED|"
    r"(?i:^(?:your|my|the|some)[-_ ]|placeholder|(?:^|[-_ ])here$)|^\W*$"
)
_CREDENTIAL_WORD = re.compile(r"(?i)passw|pwd|secret|token|key|credential")
_MEMBER = re.compile(r"[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)+")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_TYPE_OR_ALGORITHM = re.compile(
    r"(?i)(?:u?int|float|bytes|char|varchar|utf|base|sha|md|aes|rsa|[hre]s|ed|x|pkcs|pbkdf|argon|oauth|tls|ipv)"
    r"[-_]?\d{1,5}[-_a-z]*"
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def looks_random(value: str, shortest: int) -> bool:
    """Whether the value is this long and hardly made of words: `Zq8vR2mX`, but not `oauth2Token`."""
    runs = _RUN.findall(value)
    letters = "".join(runs)
    if len(value) < shortest or len(set(letters)) < 5 or letters.isdecimal() or is_placeholder(value):
        return False
    if re.fullmatch(r"[0-9a-f]{16,}|[0-9A-F]{16,}", letters):
        return True
    pieces = [piece for run in runs for piece in _PIECE.findall(run)]
    changes = len(pieces) - len(runs)  # of case, or between letters and digits
    in_words = sum(len(piece) for piece in pieces if _WORD.fullmatch(piece.lower()))
    numbers = sum(piece.isdecimal() for piece in pieces)
    if changes < 2:
        return False
    if numbers >= 3 and changes >= 5 and changes >= 2 * len(runs):
        return True
    return changes >= len(letters) / 5 and in_words < (0.65 if numbers else 0.55) * len(letters)


def looks_like_password(value: str) -> bool:
    """What people choose: letters with digits or a sign, as in `Summer2026!`. A name in code is not that."""
    if len(value) < 6 or is_placeholder(value) or re.search(r"\s|://|^\.{0,2}/\w+/", value):
        return False
    if _MEMBER.fullmatch(value) or _TYPE_OR_ALGORITHM.fullmatch(value):
        return False
    if looks_random(value, 8):
        return True
    if _VARIABLE.fullmatch(value) or not re.search(r"[A-Za-z]", value):
        return False
    pieces = _PIECE.findall(value)
    if (
        value.isalnum()
        and len(value) >= 8
        and len(value) < 3 * len(pieces)
        and not _CREDENTIAL_WORD.search(value)
    ):
        return True
    # One digit in a name, as in `password2` or `s3Client`, is how programmers number things.
    return bool(re.search(r"\d\d|[A-Za-z0-9][!@#$%^*]", value) or _is_leet(value))


def _is_leet(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]+(?:[0-9][a-z]+)+[0-9]?", value))


def is_literal_secret(value: str) -> bool:
    """For text in quotation marks under a name such as `password`: anything but a label or another name."""
    if len(value) < 3 or is_placeholder(value) or value != value.strip() or _VARIABLE.fullmatch(value):
        return False
    if any(looks_like_password(word) for word in value.split()):
        return True
    return not _CREDENTIAL_WORD.search(value) and value.isascii() and not re.search(r"^/|://|[.:?]$", value)
