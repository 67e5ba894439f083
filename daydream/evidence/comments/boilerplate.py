"""What bots repeat under every comment: prompts for coding agents, buttons, tips and footers."""

import re

from daydream.evidence.comments.markup import Markup, without_folds, without_hidden

_FOLDED = re.compile(
    r"prompt (for|to)|agent prompt|with ai agents|committable|analysis chain|learnings|review (details|info)|"
    r"about \w+ in github|\btips\b|\bshar(e|ing)\b|finishing touches|^[^a-z]*tools$|autofix \(beta\)|"
    r"summary per file|files not reviewed|additional locations|additional context used|"
    r"additional comments( not posted)? \(|^\W*references\W*$|status legend|"
    r"how to resolve this issue|how do rate limits work",
    re.I,
)
_FOOTER = re.compile(
    r"^[^\w\n]{0,20}(?:<su[bp]>[^\w\n]{0,20})?(?:useful\? react|was this (?:helpful|useful)|"
    r"(?:react|reply) with 👍|did we get this right|(?:generated|powered) (?:by|with) \[|copilot uses ai|"
    r"note: if this suggestion|help me be more useful|reference id:|bugbot autofix is|"
    r"reviewed by \[cursor|edit code review agent|dismiss ↗|you can also share your feedback|"
    r"(?:<a [^<>]*>)?add copilot custom instr|tip: customize your code reviews|fix in (?:cursor|web)\]|"
    r"comment\]: <> \(|committable suggestion skipped|review change stack\]|"
    r"thanks for using \[?coderabbit|comment \W?\d*\W? to get the list).*$",
    re.I | re.M,
)
_BUTTON = re.compile(
    r"<a [^<>]*>\s{0,40}(?:<picture>\s{0,40}(?:<(?:source|img) [^<>]*>\s{0,40}){1,4}</picture>|"
    r"<img [^<>]*>)\s{0,40}</a>(?:&nbsp;)?"
)
_RULES = ("---", "***", "___", "<hr/>", "<br/>", "<sub>", "</sub>", ">", "")


def visible(text: str) -> str:
    """A part of a ``Markup.text`` without boilerplate. Its code is still set aside."""
    text = _FOOTER.sub("", _BUTTON.sub("", without_hidden(without_folds(text, _FOLDED))))
    lines = [line.rstrip() for line in text.split("\n")]
    while lines and lines[-1].strip() in _RULES:
        lines.pop()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def readable(markup: Markup, text: str) -> str:
    """A part of ``markup.text`` as a reader should see it."""
    return markup.restore(visible(text))
