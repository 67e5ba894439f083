"""Find a bot's reviews among the reviews, threads and conversation of a pull request."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from daydream.evidence.comments.bots import bot_of, reviewer_name
from daydream.evidence.comments.parser import is_finding, parse_comment, parse_summary
from daydream.evidence.comments.records import Comment, Count, Summary
from daydream.evidence.comments.status import says_clean
from daydream.execution.importing.commit_trail import CommitTrail
from daydream.execution.importing.line_history import WHOLE_FILE, Anchor
from daydream.execution.importing.records import Note, Pull, Thread

_ONE_SITTING = timedelta(minutes=10)


@dataclass(frozen=True)
class Posting:
    """One finding, as it was posted once."""

    id: str
    url: str | None
    at: datetime
    commit: str | None
    comment: Comment
    anchor: Anchor | None
    """None for a finding that names no file."""
    thread: Thread | None = None


@dataclass
class BotReview:
    id: str
    url: str | None
    reviewer: str
    at: datetime
    commit: str | None
    summaries: list[Summary] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    """Those whose first comment is a finding of this review."""
    listed: list[Posting] = field(default_factory=list)
    """The findings in its summaries."""

    def wrong_counts(self) -> list[Count]:
        counts = [count for summary in self.summaries for count in summary.counts]
        stated = [summary.stated_inline for summary in self.summaries if summary.stated_inline is not None]
        if stated:
            counts.append(Count("inline comments", sum(stated), len(self.threads)))
        return [count for count in counts if count.stated != count.found]

    def is_itemised(self) -> bool:
        """False when no finding was found, in a text that may well hold some."""
        if self.threads or self.listed:
            return True
        kinds = {summary.kind for summary in self.summaries}
        return not self.wrong_counts() and ("review" in kinds or "unknown" not in kinds)


def inline_posting(thread: Thread, commit: str | None, trail: CommitTrail) -> Posting:
    note = thread.comment
    comment = parse_comment(note.body, note.author)
    anchor = trail.anchor_of(thread, commit, comment.reach)
    return Posting(note.id, note.url, note.at, commit, comment, anchor, thread)


def _path_of(comment: Comment, commit: str | None, trail: CommitTrail) -> str | None:
    """A summary may give a file by the hash of its path, or by the end of its path."""
    paths = [file.path for file in trail.diff(commit)]
    if comment.path_hash:
        return next(
            (path for path in paths if hashlib.sha256(path.encode()).hexdigest() == comment.path_hash), None
        )
    longer = [path for path in paths if path.endswith(f"/{comment.path}")]
    return longer[0] if len(longer) == 1 and comment.path not in paths else comment.path


def _listed(note: Note, summary: Summary, review: BotReview, trail: CommitTrail) -> Iterator[Posting]:
    for number, comment in enumerate(summary.findings, 1):
        commit, at = review.commit, review.at
        if comment.addressed_in is not None and summary.commit:
            # It was struck out when the list was edited, so it is about the code of an earlier commit.
            commit, at = trail.head_at(note.at), note.at
        start, end, path = comment.start_line, comment.end_line, _path_of(comment, commit, trail)
        lines = range(start, end + 1) if start and end else WHOLE_FILE
        anchor = Anchor(commit or "", path, lines) if path else None
        yield Posting(f"{note.id}:{number}", note.url, at, commit, comment, anchor)


def _add(note: Note, summary: Summary, review: BotReview, trail: CommitTrail) -> None:
    review.summaries.append(summary)
    review.listed += _listed(note, summary, review, trail)


def _submitted(pull: Pull, login: str, trail: CommitTrail, split: bool) -> list[BotReview]:
    threads: dict[str, list[Thread]] = defaultdict(list)
    for thread in pull.threads:
        if thread.comment.is_by(login) and is_finding(thread.comment.body, inline=True):
            threads[thread.review_id].append(thread)
    reviews: list[BotReview] = []
    for note in sorted((note for note in pull.reviews if note.is_by(login)), key=lambda note: note.at):
        # Beside inline comments, a list in free text most likely sums them up.
        summary = parse_summary(note.body, note.author, split=split and not threads[note.id])
        has_text = summary.kind != "other"
        if summary.kind in ("other", "description") and not threads[note.id] and not note.approves:
            continue  # a notice, or the empty review that GitHub wraps around a reply
        review = BotReview(note.id, note.url, reviewer_name(note.author or login), note.at, note.commit)
        # Every comment that is posted singly is a review to the forge; together they are one.
        last = reviews[-1] if reviews else None
        if (
            last
            and last.commit == review.commit
            and review.at - last.at <= _ONE_SITTING
            and not (has_text and last.summaries)
        ):
            review = last
        else:
            reviews.append(review)
        review.threads += threads[note.id]
        if has_text:
            _add(note, summary, review, trail)
    return reviews


def _conversation(pull: Pull, login: str, split: bool) -> list[tuple[Note, Summary]]:
    """What the bot said outside threads that may belong to a review. Descriptions come last."""
    said = [
        (note, parse_summary(note.body, note.author, split=split))
        for note in pull.comments
        if note.is_by(login)
    ]
    if (bot := bot_of(login, None)) and bot.approves_by_thumb:
        said += [(note, Summary("review")) for note in pull.thumbs_up if note.is_by(login)]
    kept = [
        (note, summary)
        for note, summary in said
        if summary.kind != "other" and not summary.text.startswith("@")
        if summary.kind != "unknown" or is_finding(note.body)
    ]
    return sorted(kept, key=lambda pair: pair[1].kind == "description")


def _as_review(note: Note, summary: Summary, trail: CommitTrail) -> BotReview:
    """A comment that was edited in place belongs to the commit that it names, and dates from that edit."""
    at, commit = note.at, trail.head_at(note.at)
    if summary.commit:
        edited = note.edited or note.at
        named = trail.named(summary.commit) or trail.head_at(edited)
        at, commit = (at if named == commit else edited), named
    return BotReview(note.id, note.url, reviewer_name(note.author or ""), at, commit)


def _home_of(summary: Summary, own: BotReview, reviews: list[BotReview]) -> BotReview | None:
    """The review that a comment in the conversation is part of. ``own`` is that comment as a review."""
    nearest = sorted(reviews, key=lambda review: abs(review.at - own.at))
    beside = [review for review in nearest if abs(review.at - own.at) <= _ONE_SITTING]
    for review in beside if summary.stated_inline and summary.commit else ():
        if not review.summaries and all(thread.counted_in for thread in review.threads):
            # GitLab does not say which commit a comment was written on, so the bot's word is the better one.
            review.commit = own.commit
    stands_alone = summary.commit or summary.findings
    homes = [review for review in (nearest if stands_alone else beside) if review.commit == own.commit]
    if not homes and not stands_alone and summary.text and not says_clean(summary.text):
        homes = [review for review in nearest if review.at > own.at]  # written while the review was under way
    return homes[0] if homes else None


def reviews_by(pull: Pull, login: str, trail: CommitTrail, *, split: bool) -> list[BotReview]:
    """The reviews of the bot with this login, oldest first. ``split`` looks for findings in free text too."""
    reviews = _submitted(pull, login, trail, split)
    submits_reviews = bool(reviews)
    for note, summary in _conversation(pull, login, split):
        own = _as_review(note, summary, trail)
        is_review = summary.kind == "review" or (summary.kind == "unknown" and not submits_reviews)
        if home := _home_of(summary, own, reviews):
            _add(note, summary, home, trail)
        elif is_review and not (own.commit and any(review.commit == own.commit for review in reviews)):
            _add(note, summary, own, trail)
            reviews.append(own)
    return sorted(reviews, key=lambda review: review.at)
