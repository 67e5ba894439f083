"""Where in a line of Markdown, code or prose a secret stands: by its own shape, or by the name before it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from daydream.support.secret_values import (
    is_literal_secret,
    is_placeholder,
    looks_like_password,
    looks_random,
)

CREDENTIAL, VARIABLE, API_KEY = "[REDACTED_CREDENTIAL]", "[REDACTED_ENV_VAR]", "[REDACTED_API_KEY]"


def _words(*lines: str) -> tuple[str, ...]:
    return tuple(word for line in lines for word in line.split("|"))


PREFIXES = _words(
    "sk-|sk_live_|sk_test_|rk_live_|rk_test_|whsec_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|glrt-|gldt-",
    "xoxa-|xoxb-|xoxe-|xoxp-|xoxr-|xoxs-|xapp-|hf_|npm_|pypi-|gsk_|xai-|pplx-|r8_|nvapi-|AIza|GOCSPX-|ya29.",
    "SG.|dckr_pat_|dop_v1_|shpat_|shpss_|lin_api_|ntn_|hvs.|sntrys_|glsa_|ATATT",
)
"""How vendors start their keys."""
_ALSO_IN_NAMES = _words("sk-|hf_|npm_|pypi-|xai-|pplx-|r8_|xapp-|nvapi-|SG.|hvs.|ntn_|lin_api_")
"""What follows one of these must not read like a name, so that `sk-frontend` stays."""
STRONG_WORDS = _words(
    "passw|passphrase|pwd|_pass|secret|authorization|cookie|apikey|api_key|api-key|accesskey|access_key",
    "privatekey|private_key|accesstoken|access_token|authtoken|auth_token|auth-token|private-token",
    "api_token|apitoken|refresh_token|refreshtoken|identified |sshpass|curl |mysql|docker login",
    "hooks.slack.com|/api/webhooks/|akia|asia|eyj",
)
"""A line with one of these, in any case, is examined."""
WEAK_WORDS = _words("key|token|pass|auth|credential|bearer|sig=|signature|salt|pw|psw|pssw")
"""These are everyday words in code, so a line is examined only if it matches one of the next two as well."""
UNUSUAL = (
    r"[0-9][A-Za-z]|[A-Za-z_@!#-][0-9][0-9]|[A-Za-z][0-9][A-Z]"
    r"|[A-Z][a-z]?[A-Z][a-z][a-z]?[A-Z]|[a-z][A-Z][a-z]?[A-Z]"
)
NAMED_VALUE = r"""(?i:pass)\\?["']? *[:=]|(?:KEY|TOKEN|AUTH|CREDENTIALS?)[A-Z0-9_]*="""
USER_IN_URL = r"://[^\s/]*@"
"""These three patterns are valid both for ``re`` and for Polars."""


class Span(NamedTuple):
    start: int
    end: int
    marker: str


class _Shape(NamedTuple):
    """A secret that its surroundings alone give away. The pattern's last group to match is the secret."""

    sign: str
    """Text, in lower case, without which the pattern cannot match."""
    pattern: str
    marker: str = CREDENTIAL
    accepts: Callable[[str], bool] = lambda value: not is_placeholder(value)


def _is_login(pair: str) -> bool:
    """`user:password@host` in a manual is no secret."""
    password = pair.partition(":")[2]
    return not is_placeholder(password) and password.lower() not in ("pass", "password", "pwd", "token")


def _has_session(pairs: str) -> bool:
    return any(looks_like_password(value) for value in re.findall(r"=([^;\s]+)", pairs))


_START = r"(?:(?<![A-Za-z0-9_-])|(?<=^-)|(?<=\\n)|(?<=\\n-))"
_ARGUMENT = r"""(?:\\?["']([^"'\\]+)\\?["']|([^\s"'`\\]*[^\s"'`\\.,;)]))"""
_HEADER = r"""\\?["']?\]? ?[:,=] ?\\?["']?"""
_SHAPES = (
    _Shape(
        "://",
        r"://([^\s/:\[\"]{0,200}:[^\s/@${<\"*][^\s/\"]*)@",
        f"[REDACTED_USER]:{API_KEY}",
        _is_login,
    ),
    _Shape("://", r"://([A-Za-z0-9_-]{24,})@", API_KEY),
    _Shape("ia", rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}}[A-Za-z0-9]*)", API_KEY),
    _Shape("eyj", rf"{_START}(eyJ[\w-]{{6,}}\.[\w-]{{6,}}\.[\w-]{{6,}})", "[REDACTED_JWT]"),
    _Shape("hooks.slack.com", r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})"),
    _Shape("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})"),
    _Shape(
        "authorization", rf"(?i:authorization){_HEADER}([A-Z][A-Za-z0-9-]+ [A-Za-z_]+=\\?\"?[\w/][^\r\\'`]+)"
    ),
    _Shape(
        "authorization",
        rf"(?i:authorization{_HEADER}(?:bearer|basic|token|api-?key|negotiate|ntlm|bot)) ([\w.~+/=-]{{6,}})",
        accepts=lambda value: looks_like_password(value.rstrip(".=")) or looks_random(value, 8),
    ),
    _Shape(
        "cookie",
        r"(?i:cookie)\\?[\"']?: ?\\?[\"']?([\w.-]+=[^\r\"'`\\]+)",
        accepts=_has_session,
    ),
    _Shape("curl ", r"""curl [^|\n]{0,300}?(?<!\S)(?:-u ?|--user[ =])\\?["']?[^\s:"']*:([^\s"'`\\]+)"""),
    _Shape("mysql", rf"mysql\w* [^|\n]{{0,200}}?(?<!\S)-p{_ARGUMENT}"),
    _Shape("sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    _Shape("docker login", rf"docker login[^|\n]{{0,200}}? -p {_ARGUMENT}"),
    _Shape(
        "identified ",
        rf"(?:IDENTIFIED (?:WITH \w+ )?BY|identified by(?= \\?')) (?!PASSWORD|RANDOM){_ARGUMENT}",
    ),
)
_PREFIXED = rf"{_START}({'|'.join(map(re.escape, PREFIXES))})([\w-]+(?:\.[\w-]{{16,}})*)"
_NO_NAME = r"\d{10}|^(?=.*\d).{30}|^(?=.*\d{3})(?=.*[A-Za-z]).{16}|^[a-z]{22}|^[A-Z]{22}"
"""A run of letters and digits that nobody would choose as a word of a name."""

_KEYWORD = (
    r"(?i)pass(?!ed|es|ing|ive)|pss?wo?r?d|pwd|(?<![a-z])pw(?![a-z])|secret|key|token|credential"
    r"|auth(?!or(?!iz))|bearer|\bsig\b|signature|salt"
)
_NAME_BEFORE = r"[\w.-]{0,60}$"
_NAME_AFTER = r"\w{0,40}(?:[.-][A-Za-z]\w{0,20}(?=[\w.-]{0,40}\\?[\"']? ?[:=]))*"
_PASSWORD_NAME = r"(?:password|passwd|passphrase|pwd|pss?wo?r?d|(?:^|_)(?:pass|pw)|secret)_?\d?$"
_KEY_NAME = r"(?:api|private|access|secret|account)_?key$|(?:access|api|auth|refresh|private)_?token$"
_SECRET_NAME = (
    r"(?:^|_)(?:\w*(?:passw(?:or)?d|secret|token|apikey)|pwd|pass|credentials?|auth(?:orization)?)s?(?:_|$)"
)
_ABOUT_A_SECRET = (
    r"_(?:url|uri|path|file|dir|name|type|count|length|hash|sha|commit|ref|arn|address)$|pub(?:lic)?_?key"
)

_QUOTE = r"""\\{0,3}["'`“”‘’]|&quot;"""
_CLOSING = rf"(?:{_QUOTE})?[\])*]{{0,2}}"
_TYPE = r"(?:\??: ?[&A-Za-z][\w.<>\[\]?]{1,20}| string|\[\d*\])"
_ASSIGNS = rf"{_TYPE}? *(?::=|=>|\|\|=?|\?\?|\?=|=(?![=~]))| *:(?!:)|>(?=[^<>]*</)|\s+value="
_OPERATOR = (
    rf"{_CLOSING}(?:(?P<assigns>{_ASSIGNS})"
    r"|(?P<compares> *[=!]==?|\.equals\()|(?P<calls> ?\(|,))[\s*]*"
)
_QUOTED = rf"""(?:[bfru@L]?)(?:{_QUOTE})(?P<value>[^"'`“”‘’\\]{{1,4000}})(?:{_QUOTE}|\\|$)"""
_BARE = r"""(?P<value>[^\s"'`“”\\<>(){}\[\],;&|]{1,4000})"""
_NEAR = r"[A-Za-z0-9+/_=@!#$%^*.~-]+"
_REACH, _WORDS_BETWEEN = 70, 6
_IDENTIFIES = r"(?i)(?:commit|sha\d*|hash|digest|id|uuid|rev|checksum|fingerprint|in|at)\W{1,4}$|[/#@]$"


def secrets_in(line: str) -> Iterator[Span]:
    """Spans may overlap. Of those that start together, the first has the best marker."""
    lowered = line.lower()
    if any(prefix in line for prefix in PREFIXES):
        for match in re.finditer(_PREFIXED, line, re.ASCII):
            if _is_key(match[1], match[2]):
                yield Span(*match.span(), API_KEY)
    named = any(word in lowered for word in STRONG_WORDS) or (
        any(word in lowered for word in WEAK_WORDS) and re.search(f"{UNUSUAL}|{NAMED_VALUE}", line)
    )
    if not named and not ("://" in line and re.search(USER_IN_URL, line)):
        return
    for shape in _SHAPES:
        for match in re.finditer(shape.pattern, line) if shape.sign in lowered else ():
            if shape.accepts(match[match.lastindex or 0]):
                yield Span(*match.span(match.lastindex or 0), shape.marker)
    for keyword in re.finditer(_KEYWORD, line) if named else ():
        yield from _after_name(line, keyword)


def _is_key(prefix: str, rest: str) -> bool:
    parts = re.split(r"[-_.]", rest)
    if prefix not in _ALSO_IN_NAMES and not is_placeholder(rest) and max(map(len, parts)) >= 12:
        return True
    if any(looks_random(part, 12) or re.search(_NO_NAME, part) for part in parts):
        return True
    return looks_random(rest, 24) or (
        prefix == "sk-" and bool(re.match(r"(?:or-v1|ant-[a-z]+\d\d)-\w{6}", rest))
    )


def _after_name(line: str, keyword: re.Match[str]) -> Iterator[Span]:
    """The value that is assigned to the name around a keyword, or else one that stands near it in prose."""
    before = re.search(_NAME_BEFORE, line[max(0, keyword.start() - 60) : keyword.start()], re.ASCII)
    after = re.compile(_NAME_AFTER, re.ASCII).match(line, keyword.end())
    assert before and after  # both patterns match an empty text
    written, end = before[0] + keyword[0] + after[0], after.end()
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[.-]", "_", written).lower()
    if "redacted" in name or re.search(_ABOUT_A_SECRET, name):
        return
    if span := _assigned(line, end, written, name):
        yield span
    elif re.search(_SECRET_NAME, name) or re.search(r"(?:^|_)(?:keys?|bearer)$", name):
        yield from _nearby(line, keyword.start() - len(before[0]), end, name)


def _assigned(line: str, end: int, written: str, name: str) -> Span | None:
    operator = re.compile(_OPERATOR).match(line, end)
    is_option = written.startswith("-") and line[end : end + 1] == " "
    if not operator and not is_option:
        return None
    start = operator.end() if operator else end + 1
    quoted = re.compile(_QUOTED).match(line, start)
    if not (match := quoted or re.compile(_BARE).match(line, start)):
        return None
    value = match["value"] if quoted else re.sub(r"(?:\*\*|(?<!\.)\.|[:?])$", "", match["value"])
    if scheme := re.match(r"(?i)(?:bearer|basic|token) ", value):
        value = value[scheme.end() :]
    first = match.start("value") + (scheme.end() if scheme else 0)
    if not quoted and (line[match.end() : match.end() + 1] in ("(", "[") or (operator and operator["calls"])):
        return None

    is_password = re.search(_PASSWORD_NAME, name)
    is_sure = is_password or re.search(_KEY_NAME, name)
    is_variable = written.isupper() and line[end:start] == "="
    is_setter = re.search(r"(?:^|_)(?:set|with)_", name) and line[end] == "("
    states = is_setter or (operator and operator["assigns"] and not _closes_text(line, end, start))
    is_literal = (states and quoted and "`" not in quoted[0]) or (is_variable and name != "pwd")
    if is_sure and is_literal and is_literal_secret(value):
        found = True
    elif is_sure or re.search(_SECRET_NAME, name) or (is_variable and name.endswith("key")):
        is_chosen = is_sure or (len(value) >= 8 and name.rpartition("_")[2] not in value.lower())
        found = looks_random(value, 12) or bool(is_chosen and looks_like_password(value))
    else:
        found = looks_random(value, 16)
    return Span(first, first + len(value), VARIABLE if is_variable else CREDENTIAL) if found else None


def _closes_text(line: str, end: int, start: int) -> bool:
    """In `input("Password: ")` the quotation mark after the colon ends a text, and starts none."""
    mark = line[start : start + 1]
    return (
        mark in ("'", '"')
        and line.count(mark, max(0, start - 2000), start) % 2 == 1
        and "=" not in line[end:start]
    )


def _nearby(line: str, start: int, end: int, name: str) -> Iterator[Span]:
    """As in "the password is X", "X is a live key" and `ENV APP_SECRET X`."""
    is_password = re.search(r"passw|passphrase|pwd", name)
    following = re.compile(_NEAR).finditer(line, end, end + _REACH + 200)
    preceding = list(re.compile(_NEAR).finditer(line, max(0, start - _REACH - 200), start))[::-1]
    for is_after, words in ((True, following), (False, iter(preceding))):
        for between, word in zip(range(_WORDS_BETWEEN), words, strict=False):
            value = word[0].rstrip(".*")
            if len(value) < 6 or re.search(r"\w[.=]\w|^//", value):
                continue
            if re.search(_IDENTIFIES, line[max(0, word.start() - 16) : word.start()]):
                continue
            is_called = line[word.end() : word.end() + 1] == "("
            chosen = is_password and is_after and between <= 3 and looks_like_password(value)
            if not is_called and (
                looks_random(value, 20) or (chosen and not re.search(r"[-/#]|^\d+[a-z]*$", value))
            ):
                yield Span(word.start(), word.start() + len(value), CREDENTIAL)
