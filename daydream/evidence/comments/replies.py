"""What a reply to a review comment says became of it. It reads English only."""

import re
from typing import Literal

Answer = Literal["fixed", "rejected", "agreed"]

_START = 600
"""A reply gives its answer first, so only this many characters are read."""
_NOT_OURS = re.compile(r"(?m)^(?:>|&gt;).*$|<!--[^>]*>|@[\w\[\]-]+")
_DONE = r"fixed|addressed|resolved|corrected|applied|implemented|updated|changed|removed|added|renamed|done"
_ANSWERS = re.compile(
    r"\b(?:"
    # These deny or put off an answer. They come first, so that the words in them are not read as one.
    rf"(?P<none>(?:not|\w+n't|never|be|being|gets?) (?:yet |been |fully |really )*(?:{_DONE})|"
    r"(?:not|\w+n't) (?:an? )?(?:false positive|intentional|intended|by design|on purpose))|"
    r"(?P<rejected>false (?:positive|alarm)|won'?t ?(?:fix|do|change)|will not (?:fix|change)|"
    r"not (?:going to|gonna) (?:fix|change|do)|not (?:fixing|changing|applying)|by design|on purpose|"
    r"(?:is|was|\w+'s|are) (?:intentional|intended|deliberate|expected|fine as)|as intended|"
    r"(?:not|\w+n't) (?:really )?(?:an? )?(?:real |actual )?(?:issue|bug|problem|concern)|"
    r"(?:not|\w+n't) (?:applicable|relevant|needed|necessary|valid|true|worth)|does(?:n't| not) apply|"
    r"no (?:code )?(?:changes?|action|fix) (?:is )?(?:needed|required|necessary)|disagree|"
    r"(?:you are|you're|this is|that is|that's) (?:wrong|incorrect|mistaken)|hallucinat\w+|out of scope|"
    r"already (?:handled|covered|checked|validated|guarded)|(?:leav|keep)\w* (?:it |this )?as[ -]is)|"
    rf"(?P<fixed>(?:{_DONE}) (?:it |this |that )?(?:in|by|with|via) (?:commit |a |the )?"
    r"(?:[0-9a-f]{7,40}|#\d+|https?|follow|later|latest|next|last|new commit|another|separate)|"
    rf"(?:i|we|i've|we've|(?:has|have) been|is now|now) (?:have |just )?(?:{_DONE}))|"
    r"(?P<agreed>(?:good|nice|great) (?:catch|point|find|spot|call)|agreed|you(?:'re| are) right|"
    r"will (?:do|fix)|makes sense)"
    r")\b|"
    rf"(?:^|(?<=[.!,:;—–-] ))\W{{0,6}}(?:(?P<opens_fixed>{_DONE})\b(?!-\w)|"
    r"(?P<opens_rejected>intentional|intended|incorrect|wrong|invalid|nope|declined|rejected|n/a)"
    r"(?=[.!,:;]| -|$))",
    re.M,
)


def answer_of(reply: str) -> Answer | None:
    """The first claim of a fix or a rejection in it; else whether it agrees. A question claims nothing."""
    text = _NOT_OURS.sub(" ", reply[:_START].replace("`", "").replace("’", "'")).lower()
    statements = "\n".join(
        part.strip() for part in re.split(r"(?<=[.!?])\s+|\n", text) if "?" not in part[-2:]
    )
    kinds = [(match.lastgroup or "").removeprefix("opens_") for match in _ANSWERS.finditer(statements)]
    if "none" in kinds[:1]:
        return None
    for kind in kinds:
        if kind == "fixed":
            return "fixed"
        if kind == "rejected":
            return "rejected"
    return "agreed" if "agreed" in kinds else None
