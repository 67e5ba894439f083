"""A comment that a bot posts again on one pull request is one finding, of the review that first raised it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from daydream.execution.importing.bot_reviews import BotReview, Posting, inline_posting
from daydream.execution.importing.commit_trail import CommitTrail

_DISTINCTIVE = 20
"""A text with fewer characters than this, such as "Typo", is often said of different things."""


@dataclass
class Finding:
    review_id: str
    postings: list[Posting]
    """Each time that it was posted, in order."""
    mentions: list[Posting]
    """Entries that only list it or call it settled, which do not count as posting it again."""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _same_title(one: Posting, other: Posting) -> bool:
    return _words(one.comment.title) == _words(other.comment.title)


def _overlap(earlier: Posting, later: Posting, trail: CommitTrail) -> bool:
    if not earlier.anchor or not later.anchor or earlier.anchor.old_side != later.anchor.old_side:
        return False
    lines, others = trail.in_commit(earlier.anchor, later.anchor.commit).lines, later.anchor.lines
    return lines.start < others.stop and others.start < lines.stop


def _is_repeat(earlier: Posting, later: Posting, trail: CommitTrail) -> bool:
    """The same words about the same code. The same words about other lines are another finding."""
    if not _same_title(earlier, later):
        return False
    same_text = _words(earlier.comment.body) == _words(later.comment.body)
    if not earlier.anchor or not later.anchor:
        return same_text
    is_distinctive = len(later.comment.title) >= _DISTINCTIVE and not later.comment.title.isupper()
    if is_distinctive and earlier.commit != later.commit:
        return _overlap(earlier, later, trail)
    moved = trail.in_commit(earlier.anchor, later.anchor.commit)
    same_place = (moved.lines, moved.old_side) == (later.anchor.lines, later.anchor.old_side)
    same_code = earlier.commit == later.commit or trail.code_at(earlier.anchor) == trail.code_at(later.anchor)
    return same_place and same_code and (same_text or is_distinctive)


def _raised_before(posting: Posting, known: Sequence[Finding], trail: CommitTrail) -> Finding | None:
    if not posting.comment.echo:
        return next((finding for finding in known if _is_repeat(finding.postings[-1], posting, trail)), None)
    # The bot says that this is a repeat, though it may have reworded it.
    matching = [finding for finding in known if _same_title(finding.postings[0], posting)]
    if posting.comment.echo == "listed":
        matching = [finding for finding in matching if finding.postings[0].thread]
    elif not matching:
        earlier = (finding for finding in known if finding.postings[-1].at < posting.at)
        matching = [finding for finding in earlier if _overlap(finding.postings[-1], posting, trail)]
    return matching[0] if matching else None


def findings_of(reviews: Sequence[BotReview], trail: CommitTrail) -> tuple[list[Finding], dict[str, int]]:
    """The distinct findings of one bot's reviews; and for each review, how many earlier ones it repeated."""
    postings = [
        (review.id, posting)
        for review in reviews
        for posting in (
            *(
                inline_posting(thread, review.commit if thread.counted_in else thread.commit, trail)
                for thread in review.threads
            ),
            *review.listed,
        )
    ]
    findings: list[Finding] = []
    by_path: dict[str | None, list[Finding]] = defaultdict(list)
    repeated: dict[str, int] = defaultdict(int)
    for review_id, posting in sorted(postings, key=lambda pair: pair[1].comment.echo == "listed"):
        path = posting.anchor.path if posting.anchor else None
        is_listed = posting.comment.echo == "listed"
        known = _raised_before(posting, findings if is_listed else by_path[path], trail)
        if posting.comment.echo == "repeated" and posting.comment.addressed_in is not None:
            if known:  # it only says that an earlier finding is settled
                known.mentions.append(posting)
        elif not known:
            findings.append(Finding(review_id, [posting], []))
            by_path[path].append(findings[-1])
        elif is_listed:
            known.mentions.append(posting)
        else:
            known.postings.append(posting)
            repeated[review_id] += known.review_id != review_id
    return findings, repeated
