"""What a comment on a pull request is: a finding, a command to a bot, or boilerplate. Standard library only.

A reply is known by its place in a thread, so callers leave replies out before they ask.
"""

import re
from dataclasses import dataclass

from daydream.evidence.vocabulary import SEVERITY_OF

MAX_TITLE = 120

_FENCE = re.compile(r"^[ \t]*(`{3,})([^\n`]*)\n(.*?)^[ \t]*\1`*[ \t]*$", re.M | re.S)
_HIDDEN = re.compile(r"<!--.*?(?:-->|$)", re.S)
_FOLDED = re.compile(
    r"<details>\s*<summary>((?:(?!</summary>).){0,300})</summary>(?:(?!</?details>).)*</details>", re.S | re.I
)
_FOLDED_EXTRAS = re.compile(
    r"prompt (for|to)|committable|analysis chain|learnings|review (details|info)|about \w+ in github|"
    r"tips|share|finishing touches",
    re.I,
)
_FOOTER = re.compile(
    r"^[^\w\n]*(?:useful\? react|was this (?:helpful|useful)|(?:react|reply) with 👍|did we get this right|"
    r"(?:generated|powered) (?:by|with) \[|copilot uses ai|<a href=[^\n]*>\s*<(?:picture|img)).*$",
    re.I | re.M,
)
_VERBS = r"(?:re-?)?review|run|retry|summary|summari[sz]e|describe|improve|pause|resume|resolve|ignore|help"
_FILLER = r"please|pls|can|could|you|full|code|this|it|the|my|pr|pull|request|changes|again|now|thanks"
_TRIGGER = re.compile(
    r"(?:(?:hey|hi|please) )?(?:(?:@[\w/\[\]-]+[,:]? ?)+|(?:bugbot|cursor) )"
    rf"(?:(?:{_VERBS}|{_FILLER})\b[ ,]*)*[.!?]*"
    r"|/[a-z][\w-]*(?! (?:is|are|was|has|does|should|must|can|may|will)\b)(?: [\w=.@-]+){0,3}"
)
_COURTESY = re.compile(
    r"(?:(?:lgtm|looks? (?:good|great|fine)(?: to me)?|approved?|ship it|thanks?(?: you)?|thx|"
    r"(?:nice|great|good)(?: work| job| catch)?|done|fixed|ok(?:ay)?|ack|agreed|1|"
    r"(?:fixed|addressed|done|resolved) in (?:commit )?[0-9a-f]{7,40})(?: |$))*"
)
_NOTICE = re.compile(
    r"(?:\w+ ){0,5}?(?:reviews? (?:was |is |has been |are )?"
    r"(?:skipped|paused|failed|triggered|started|queued|in progress)"
    r"|(?:is|am|m|currently) (?:now )?(?:reviewing|processing|working)"
    r"(?:$| (?:on )?(?:this|your|the|new) (?:pr|pull request|changes|code))|"
    r"reached your (?:\w+ ){0,3}(?:quota|limits?)|(?:wasn t able|was unable|unable) to review|"
    r"(?:trial|subscription) has (?:ended|expired))\b|(?:warning )?rate limit exceeded|actions? performed"
)
_NOTHING = r"(?:new |major |significant |actionable )*(?:issues|bugs|comments|problems|findings|concerns)"
_CLEAN = re.compile(
    rf"(?:\w+ ){{0,20}}?(?:(?:no|0) {_NOTHING} (?:were )?(?:found|generated|detected|posted)|"
    rf"(?:(?:didn t|did not) find any|(?:found|generated) no) {_NOTHING})\b(?!.* (?:but|except|however) )|"
    rf"no {_NOTHING}$|actionable comments posted 0"
)
_ONLY_STATUS = re.compile(
    rf"(?:{_NOTICE.pattern}|{_CLEAN.pattern})(?: here| (?:in|for|on|with) (?:this|these|the) \w+(?: \w+)?)?"
)
_KINDS = (
    "potential issue|refactor suggestion|verification agent|bug risk|bug|logic|correctness|security|"
    "performance|style|syntax|typo|testing|tests|documentation|docs|maintainability|complexity|"
    "code quality|best practice|nitpick|nit|suggestion|issue|question|praise"
)
_LEVELS = "|".join(sorted(SEVERITY_OF, key=len, reverse=True))
# A word counts as a label only when it is set off: "High: ...", "[high]", "_Major_", never "High memory use".
_LABEL = re.compile(
    rf"(?:</?su[bp]>|[^\w`!])*!?\[?(?:(?:severity|priority|category)\W{{1,6}})?(?P<word>{_LEVELS}|{_KINDS})"
    r"(?: (?:severity|priority|badge))?(?: ?\((?P<detail>[\w ,-]{1,30})\))?"
    r"(?:\]\([^)\s]*\)|[\]):|·]|[*_]+:?|[ \t]+[-–—|·][ \t]|[ \t]*(?=\n|$))[*_]*(?:</su[bp]>)*",
    re.I,
)
_STATED = re.compile(
    rf"^[^\w\n]*(?:(?:severity|priority)\W{{1,8}}({_LEVELS})|({_LEVELS}) (?:severity|priority))[^\w\n]*$",
    re.I | re.M,
)


@dataclass(frozen=True)
class Comment:
    title: str
    body: str
    """Without hidden markup, the suggestion, and the footers that bots repeat under every comment."""
    severity: str | None
    category: str | None
    suggestion: str | None
    """The lines proposed in place of the commented ones. Empty when it proposes to delete them."""


def visible_text(body: str | None) -> str:
    """The comment without what GitHub hides and what bots repeat. Code blocks stay as they are."""
    blocks: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        blocks.append(match[0])
        return f"\0{len(blocks) - 1}\0"

    text = re.sub(r"\r\n?", "\n", body or "").replace("\0", "")
    text = _HIDDEN.sub("", re.sub(r"`[^`\n]+`", set_aside, _FENCE.sub(set_aside, text)))
    text = _FOLDED.sub(lambda match: "" if _FOLDED_EXTRAS.search(match[1]) else match[0], text)
    text = re.sub(r"\n\s*\n", "\n\n", _FOOTER.sub("", text)).strip().removesuffix("---").strip()
    for _ in range(2):  # a code span may have held a block
        text = re.sub(r"\0(\d+)\0", lambda match: blocks[int(match[1])], text)
    return text


def _words(text: str) -> str:
    return " ".join(
        re.findall(r"[^\W_]+", re.sub(r"</?\w[^<>]*>|:[a-z_+1-]+:|\]\([^)]*\)", " ", text[:2000].lower()))
    )


def is_trigger(body: str | None) -> bool:
    """A command such as ``@somebot review`` or ``/review``."""
    text = " ".join(visible_text(body).lower().split()).strip("`")
    return len(text) < 200 and bool(_TRIGGER.fullmatch(text))


def is_notice(body: str | None) -> bool:
    """A bot's word about itself: it has started, skipped the review, or run out of quota."""
    return bool(_NOTICE.match(_words(visible_text(body))))


def says_clean(body: str | None) -> bool:
    """A summary that reports no findings."""
    words = _words(visible_text(body).split("<details>")[0])
    return bool(words) and bool(_CLEAN.match(words) or _COURTESY.fullmatch(words)) and len(words) < 300


def is_finding(body: str | None, *, inline: bool = False) -> bool:
    """False for trigger comments, courtesies, a bot's notices, and comments with nothing to read.

    An ``inline`` comment that only opens like a notice is about code: "Rate limit exceeded is not caught".
    """
    text = visible_text(body)
    if "```" in text:
        return True
    words = _words(text)
    status = _ONLY_STATUS.fullmatch(words) if inline else is_notice(text) or says_clean(text)
    return not (_COURTESY.fullmatch(words) or (len(words) < 80 and status) or is_trigger(text))


def _title(text: str) -> str:
    prose = _STATED.sub("", _FENCE.sub("", text))
    for line in prose.split("\n"):
        line = re.sub(
            r"!\[[^\]]*\]\([^)]*\)|</?(?:su[bp]|b|strong|details|summary|img|br)\b[^<>]*>", "", line
        ).strip()
        line = bold[1] if (bold := re.match(r"\*\*([^*]{12,})\*\*", line)) else line.replace("**", "")
        line = " ".join(re.sub(r"^(?:#+|[-*>:]) ", "", line).split())
        if re.search(r"\w", line):
            sentence = re.split(r"(?<=[a-z`)]{2}[.!?]) (?=[A-Z`])", line)[0].rstrip(".:")
            return (
                sentence if len(sentence) <= MAX_TITLE else sentence[: MAX_TITLE - 1].rsplit(" ", 1)[0] + "…"
            )
    return "Suggested change"


def parse_comment(body: str | None) -> Comment:
    """Read the labels that bots put first. A severity that is not stated stays unknown."""
    written = re.sub(r"\r\n?", "\n", body or "")
    proposals = [match for match in _FENCE.finditer(written) if match[2].strip() == "suggestion"]
    suggestion = proposals[0][3].removesuffix("\n") if proposals else None
    text = visible_text(written.replace(proposals[0][0], "") if proposals else written)

    labels: list[str] = []
    rest = text
    while len(labels) < 8 and (
        label := _LABEL.match(rest.replace("_", "*", 4) if rest.lstrip(" |")[:1] == "_" else rest)
    ):
        labels += [word.lower().replace("_", " ") for word in (label["detail"], label["word"]) if word]
        rest = rest[label.end() :]
    stated = [word.lower() for pair in _STATED.findall(text) for word in pair if word]
    # "Nitpick" is a kind of comment first, and a severity only when no other is given.
    levels = sorted(
        (word for word in [*stated, *labels] if word in SEVERITY_OF and word != "note"),
        key=lambda word: "nit" in word,
    )
    kinds = [word for word in labels if re.fullmatch(_KINDS, word)]
    return Comment(
        title=_title(rest),
        body=text or "Suggested change",
        severity=SEVERITY_OF[levels[0]] if levels else None,
        category={"nit": "nitpick"}.get(kinds[0], kinds[0]) if kinds else None,
        suggestion=suggestion,
    )
