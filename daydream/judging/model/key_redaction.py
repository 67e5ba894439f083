"""The redaction that the score cache's keys are made with. Frozen: it is part of that format, version 1.

A key is a digest of redacted text. Were it made with ``support.redaction``, each improvement to that would
change some keys, and users would pay for those scores again. No judge is sent what this module returns.
"""

import re

_CREDENTIAL, _VARIABLE, _PEM = "[REDACTED_CREDENTIAL]", "[REDACTED_ENV_VAR]", "[REDACTED_PEM_KEY]"
_NAMES = "key secret passw token credential auth cookie"
# Any literal under the first names is a secret. The second are also ordinary words, in a lexer for one.
_SURE = (
    r"(?i:(?:api|private|access|secret)[_-]?key|secret|password|passwd"
    r"|(?:access|api|auth|refresh)[_-]?token)"
)
_LIKELY = r"(?i:token|credentials?|auth(?:orization)?|cookie)"
# Either kind, perhaps with one more word, as in `token_value`. Under these, a value must look random.
_ANY = rf"(?:{_SURE}|{_LIKELY})(?:[_-][A-Za-z]{{1,12}}|[A-Z][a-z]{{1,12}})?"
_QUOTE = r"\\?[\"']"
_ASSIGNED = rf"(?:{_QUOTE})? *(?:[:=]|:=|=>|: ?str(?:ing)? ?=) *{_QUOTE}"
_HEADER = rf"(?:{_QUOTE})?: ?(?:{_QUOTE})?"
_WORD = r"[A-Za-z0-9._~+/=-]"
_VALUE_START, _VALUE = r"[^\s\"'`\[$=\\<{(),;]", r"[^\s\"'`\\]"
_QUOTED = r"[^\r\n\"'`\\]"
_LETTER, _SIGN = r"[A-Za-z_/+@!#%*-]", r"[A-Za-z0-9_/+@!#%*-]"
# A word with a digit, longer than the names of types such as `uint256`.
_RANDOM = (
    rf"(?:[A-Za-z_+]{_LETTER}{{3,}}[0-9]{_SIGN}{{3,}}|[A-Za-z_+]{_LETTER}{{5,}}[0-9]{_SIGN}{{0,2}}"
    rf"|{_LETTER}{{0,3}}[0-9]{_SIGN}{{11,}})={{0,2}}"
)
_IN_KEY = r"[A-Za-z0-9+/=\s\\:,.\"'_#*>|]"

_PRIVATE_KEY = (
    r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:(?:-?{_IN_KEY})+-{{5,6}}END [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
    # A key that was cut off has no closing line.
    r"|(?:(?:\s|\\[rn])+-?(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+))+)"
)
_RULES = (
    # Each rule works within a line, and is: words of which a match holds one, in lower case; the pattern; the
    # marker. That replaces all of the match but its first group and any second group, which ends it.
    ("://", r"(://)[^\s/:@\[\"]*:[^\s/@${<\"][^\s/\"]*@", "[REDACTED_USER]:[REDACTED_API_KEY]@"),
    ("://", r"(://)[A-Za-z0-9_-]{24,}(@)", "[REDACTED_API_KEY]"),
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
        rf"((?i:authorization){_HEADER}(?i:bearer|basic|token|api-?key|negotiate|ntlm|bot) ){_WORD}{{6,}}",
        _CREDENTIAL,
    ),
    (
        "authorization",
        rf"((?i:authorization){_HEADER})"
        rf"(?:[A-Z][A-Za-z0-9-]+ [A-Za-z_]+=[^\r\n\\']+|[A-Za-z_-]*[0-9]{_WORD}{{8,}})",
        _CREDENTIAL,
    ),
    (
        "x-api-key x-auth-token private-token",
        rf"((?i:x-api-key|x-auth-token|private-token)(?:: ?|{_ASSIGNED})){_WORD}{{6,}}",
        _CREDENTIAL,
    ),
    ("cookie", rf"((?i:cookie){_HEADER})[A-Za-z0-9_.-]+=[^\r\n\"'\\]+", _CREDENTIAL),
    (
        "secret passw",
        rf"((?:SECRET|PASSWORD|PASSWD)(?:_[A-Z0-9]{{1,20}}){{0,4}}=[\"']){_VALUE_START}{_QUOTED}*",
        _VARIABLE,
    ),
    (
        "secret passw",
        rf"((?:SECRET|PASSWORD|PASSWD)(?:_[A-Z0-9]{{1,20}}){{0,4}}=){_VALUE_START}{_VALUE}*",
        _VARIABLE,
    ),
    (
        _NAMES,
        r"((?:^|[^A-Za-z0-9]|\\n)(?:KEY|APIKEY|TOKEN|CREDENTIALS?|AUTH)(?:_[A-Z0-9]{1,20}){0,4}=[\"']?)"
        rf"{_VALUE_START}{_VALUE}{{5,}}",
        _VARIABLE,
    ),
    (_NAMES, rf"({_SURE}{_ASSIGNED}){_VALUE_START}{_QUOTED}{{2,}}", _CREDENTIAL),
    (
        _NAMES,
        rf"({_LIKELY}{_ASSIGNED})"
        rf"(?:{_WORD}{{16,}}|[A-Za-z_.-]*[0-9]{_WORD}{{2,}}|[A-Za-z_.-]{{6,}}[0-9]+)",
        _CREDENTIAL,
    ),
    (_NAMES, rf"({_ANY}{_ASSIGNED}){_RANDOM}({_QUOTE})", _CREDENTIAL),
    # Without quotes, a value must end its line or its field, so that `token = lexer.next()` stays.
    (_NAMES, rf"({_ANY}(?:: +| += +)){_RANDOM}( +#|\\n|\r?(?m:$))", _CREDENTIAL),
    (_NAMES, rf"({_ANY}=){_RANDOM}([ \t\r&;\"'\\]|(?m:$))", _CREDENTIAL),
    (_NAMES, rf"({_SURE}: +)[a-z]{{8,}}(\r?(?m:$))", _CREDENTIAL),
)
_WORDS = frozenset(word for words, _, _ in _RULES for word in words.split())
_HOME = r"(?<![\w.)}-])(/home/|/Users/|[A-Z]:\\+Users\\+)[A-Za-z0-9._-]+"


def redact_for_key(text: str, *, homes: bool = False) -> str:
    if "-----BEGIN" in text:
        text = re.sub(_PRIVATE_KEY, _PEM, text)
    lowered = text.lower()
    if words := [word for word in _WORDS if word in lowered]:
        lines, lowered_lines = text.split("\n"), lowered.split("\n")
        for number in {n for word in words for n, line in enumerate(lowered_lines) if word in line}:
            lines[number] = _redact_line(lines[number], lowered_lines[number])
        text = "\n".join(lines)
    if homes and ("/home/" in lowered or "users" in lowered):
        text = re.sub(_HOME, r"\g<1>[REDACTED_USER]", text)
    return text


def _redact_line(line: str, lowered: str) -> str:
    for words, pattern, marker in _RULES:
        if any(word in lowered for word in words.split()):
            rule = re.compile(pattern)
            line = rule.sub(rf"\g<1>{marker}" + (r"\g<2>" if rule.groups > 1 else ""), line)
    return line
