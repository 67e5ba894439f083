"""What a commit's message says: whether it fixes a bug, which commit it blames, and what was wrong."""

import re

_SHA = r"([0-9a-f]{7,40})\b"
_COMMIT = rf"[\s:(\[`'\"]*(?:(?:the|a|my|upstream)\s+)?(?:commits?[\s:(\[`'\"]*)?(?:\S+/commit/)?{_SHA}"
_REVERT = re.compile(rf"\b(?:reverts?|reverted|reverting|revert of|backs? out|backed out){_COMMIT}", re.I)
_BLAME = re.compile(
    r"\b(?:fixes|fix(?:es)? (?:for|to|up)|bisected to|broke|broken|regressed|"
    r"(?:introduced|caused|broke|broken|regressed|regression|bug|crash|leak|mistake|error|oversight)"
    r"(?:[\s-]+(?:was|is|has|been|introduced|added|brought|caused|recently|accidentally))*"
    rf"[\s-]+(?:in|by|from|since|with|after|of)){_COMMIT}",
    re.I,
)
_FOLLOW_UP = re.compile(rf"\bfollow[\s-]?up(?:\s+fix)?[\s-]+(?:to|for|from){_COMMIT}", re.I)

_FIX = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bug|regression|correct(?:s|ed|ly)?|repair|crash(?:es)?|segfault|"
    r"leaks?|overflow|underflow|deadlock|race|off.by.one|use.after.free|double.free|out.of.bounds|"
    r"null.(?:pointer|deref\w*)|infinite.loop|incorrect(?:ly)?|wrong(?:ly)?|broken|corrige|behebt|behoben)\b"
    r"|修复|修正|исправ",
    re.I,
)
_FIX_IN_BODY = re.compile(
    r"^(?:reported-by|bug|fixes):|\b(?:regression|regressed|crash(?:es|ed)?|segfault|CVE-\d+)\b|\bfixes #\d",
    re.I | re.M,
)
_NO_BUG = re.compile(
    r"^(?:docs?|tests?|ci|build|chore|style|refactor|feat|perf|cleanup|release|bump|merge|reapply)\b|"
    r"\b(?:typos?|spell\w*|grammar|wording|docs|documentation|docstrings?|comments?|readme|changelog|"
    r"white.?space|indent\w*|formatting|reformat\w*|(?:code|coding).style|lint\w*|flake8|pep.?8|ruff|black|"
    r"mypy|pyright|typing|type.(?:hint|annotation|check|signature)\w*|annotations?|overloads?|"
    r"warnings?|unused|tests?|coverage|"
    r"compil\w+|builds?|tidy\w*|clean.?ups?|refactor\w*|renam\w+|simplif\w+|nits?|review|conflicts?)\b",
    re.I,
)
_TRAILER = re.compile(
    r"^(?:[\w-]+-(?:by|at|to|id|on)|cc|closes|refs?|see.also)\b:? .*\n?|^\(cherry picked from .*\n?",
    re.I | re.M,
)


def is_revert(message: str) -> bool:
    """Putting back what was reverted is no sign of a bug."""
    return bool(_REVERT.search(message)) and not re.match(r'revert "revert|reapply', message, re.I)


def is_fix(message: str) -> bool:
    """Whether the commit mends how the program behaves, rather than its wording, style, tests or build."""
    subject, _, body = message.partition("\n")
    if is_revert(message):
        return True
    if _NO_BUG.search(subject) or subject.lower().startswith("revert"):
        return False
    return bool(_FIX.search(subject) or _FIX_IN_BODY.search(body) or _BLAME.search(message))


def is_chore(message: str) -> bool:
    """Whether the commit is upkeep, in which any change of behaviour would stand out."""
    subject = message.partition("\n")[0]
    return bool(
        _NO_BUG.search(subject) or re.search(r"(?i)\b(?:dependenc\w+|deps|version|release)\b", subject)
    )


def blamed_commits(message: str) -> list[str]:
    """The ids, as they are abbreviated there, of the commits that a fix's message says it mends."""
    for pattern in (_BLAME, _REVERT, _FOLLOW_UP):
        if found := pattern.findall(message):
            return list(dict.fromkeys(sha.lower() for sha in found))
    return []


def without_trailers(message: str) -> str:
    """The message without its signatures and cross-references."""
    subject, _, body = message.partition("\n")
    return f"{subject}\n{_TRAILER.sub('', body)}".strip()
