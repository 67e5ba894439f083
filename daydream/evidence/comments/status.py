"""Comments that raise no point: commands to a bot, courtesies, notices, and reports of a clean review.

Each function takes a comment's readable text, without boilerplate.
"""

import re

_VERBS = r"(?:re-?)?review|run|retry|summary|summari[sz]e|describe|improve|pause|resume|resolve|ignore|help"
_FILLER = r"please|pls|can|could|you|full|code|this|it|the|my|pr|pull|request|changes|again|now|thanks"
_TRIGGER = re.compile(
    r"(?:(?:hey|hi|please) )?(?:(?:@[\w/\[\]-]+[,:]? ?)+|(?:bugbot|cursor) )"
    rf"(?:(?:{_VERBS}|{_FILLER})\b[ ,]*)*[.!?]*"
    r"|/[a-z][\w-]*(?! (?:is|are|was|has|does|should|must|can|may|will)\b)(?: [\w=.@-]+){0,3}"
)
_COURTESY = re.compile(
    r"(?:(?:lgtm|looks? (?:good|great|fine)(?: to me)?|approved?|reviewed|ship it|thanks?(?: you)?|thx|"
    r"(?:nice|great|good)(?: work| job| catch)?|done|fixed|ok(?:ay)?|ack|agreed|1|"
    r"(?:fixed|addressed|done|resolved) in (?:commit )?[0-9a-f]{7,40})(?: |$))*"
)
_NOTICE = re.compile(
    r"(?:\w+ ){0,5}?(?:reviews? (?:was |is |has been |are )?"
    r"(?:skipped|paused|failed|triggered|started|queued|in progress)"
    r"|(?:is|am|m|currently) (?:now )?(?:reviewing|processing|working)"
    r"(?:$| (?:on )?(?:this|your|the|new) (?:pr|pull request|changes|code))|"
    r"reached your (?:\w+ ){0,4}(?:quota|limits?)|(?:wasn t able|was unable|unable) to review|"
    r"(?:trial|subscription) (?:has ended|has expired|expires)|review (?:limit reached|rate limited)|"
    r"(?:is running|finished running|finished reviewing) (?:an? |the |your )?(?:incremental )?(?:review|pr)|"
    r"too many files changed|(?:encountered an|ran into an) error(?:$| (?:and|while|after|view) ))\b|"
    r"(?:warning )?rate limit exceeded|actions? (?:performed|not completed)|preparing (?:review|suggestions)|"
    r"persistent (?:review|suggestions) updated|claude code is working|"
    r"\w+ agent can help with this pull request|want your agent to iterate"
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


def _words(text: str) -> str:
    markup = r"</?\w[^<>]*>|:[a-z_+1-]+:|\]\([^)]*\)"
    return " ".join(re.findall(r"[^\W_]+", re.sub(markup, " ", text[:2000].lower())))


def is_trigger(text: str) -> bool:
    """A command such as ``@somebot review`` or ``/review``."""
    command = " ".join(text.lower().split()).strip("`")
    return len(command) < 200 and bool(_TRIGGER.fullmatch(command))


def is_notice(text: str) -> bool:
    """A bot's word about itself: it has started, skipped the review, or run out of quota."""
    return bool(_NOTICE.match(_words(text)))


def says_clean(text: str) -> bool:
    """A summary that reports no findings."""
    words = _words(text.split("<details>")[0])
    return 0 < len(words) < 300 and bool(_CLEAN.match(words) or _COURTESY.fullmatch(words))


def raises_a_point(text: str, *, inline: bool) -> bool:
    """False for commands, courtesies, notices, and comments with nothing to read.

    An ``inline`` comment that only opens like a notice is about code: "Rate limit exceeded is not caught".
    """
    if "```" in text:
        return True
    words = _words(text)
    if len(words) < 80 and (_ONLY_STATUS.fullmatch(words) if inline else is_notice(text) or says_clean(text)):
        return False
    return not (_COURTESY.fullmatch(words) or is_trigger(text))
