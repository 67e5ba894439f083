"""From a pull request and its commits to rows: each review and its findings, and people's comments."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from daydream.evidence.comments.bots import bot_key, bot_of
from daydream.evidence.comments.parser import is_finding
from daydream.evidence.vocabulary import OFFLINE
from daydream.execution.importing.bot_reviews import BotReview, Posting, inline_posting, reviews_by
from daydream.execution.importing.commit_trail import CommitTrail
from daydream.execution.importing.line_history import WHOLE_FILE, Anchor
from daydream.execution.importing.outcome_rules import Outcomes, outcomes_of
from daydream.execution.importing.records import Note
from daydream.execution.importing.repeats import Finding, findings_of
from daydream.support.diff import FileDiff, parse_diff, redact_diff

Row = dict[str, Any]
Tables = dict[str, list[Row]]

MAX_FILE_DIFF = 20_000
MAX_REVIEW_DIFF = 100_000
"""Characters of diff kept for the judges. Beyond these, only the file's name is."""
_FORGES = {"github": "GitHub", "gitlab": "GitLab"}


@dataclass(frozen=True)
class Origin:
    """The repository that pull requests are in."""

    forge: str
    host: str
    name: str
    mirror: str
    """Its git repository, relative to the folder of tables."""
    has_commits: bool = True
    """False when fetching them failed."""

    def person(self, login: str | None) -> str | None:
        """An id that is the same in every import from this host, and does not show the login."""
        return login and hashlib.sha256(f"{self.host}/{bot_key(login)}".encode()).hexdigest()[:12]


class PullRows:
    """One pull request's rows, for the bots with these keys. Those in ``split`` write free text."""

    def __init__(
        self, origin: Origin, trail: CommitTrail, bots: Collection[str], split: Collection[str]
    ) -> None:
        self.origin, self.trail, self.pull = origin, trail, trail.pull
        self.case_id = f"{origin.name}#{self.pull.number}"
        self.reviews = {bot: reviews_by(self.pull, bot, trail, split=bot in split) for bot in sorted(bots)}
        self._gone = f"The commit that it was written on is no longer on {_FORGES[origin.forge]}."
        if not origin.has_commits:
            self._gone = "The repository's commits could not be fetched."

    def runs(self, wanted: Collection[str]) -> Iterator[Tables]:
        """For each review with one of these ids, its rows by table."""
        if not any(self.reviews.values()):
            return
        found = {bot: findings_of(reviews, self.trail) for bot, reviews in self.reviews.items()}
        commented = [self.trail.anchor_of(thread, thread.commit, None) for thread in self.pull.threads]
        for findings, _ in found.values():
            commented += [
                posting.anchor for finding in findings for posting in finding.postings if posting.anchor
            ]
        for bot, (findings, repeated) in found.items():
            for review in (review for review in self.reviews[bot] if review.id in wanted):
                own = [finding for finding in findings if finding.review_id == review.id]
                yield {
                    "runs": [self._run(review, len(own), repeated[review.id])],
                    "findings": [self._finding(review, finding, commented) for finding in own],
                    "context": list(self._context(review, own)),
                    "problems": list(self._problems(review, own)),
                }

    def pull_requests(self, opened: datetime | None) -> Iterator[Row]:
        """A row for each bot. ``reviewer`` holds its key, since a bot that never wrote has no name here."""
        pull = self.pull
        for bot, reviews in self.reviews.items():
            wait = (reviews[0].at - opened).total_seconds() if reviews and opened else None
            yield {
                "case_id": self.case_id,
                "tenant": self.origin.name,
                "reviewer": bot,
                "title": pull.title,
                "author": self.origin.person(pull.author),
                "state": pull.state,
                "opened_at": opened,
                "closed_at": pull.closed,
                "reviews": len(reviews),
                "first_comment_s": None if wait is None else max(wait, 0.0),
                "base_sha": pull.base,
                "head_sha": pull.head,
                "url": pull.url,
                "mirror": self.origin.mirror if any(self.reviews.values()) else None,
            }

    def people_comments(self) -> Iterator[Row]:
        if self.pull.lacks_responses or not any(self.reviews.values()):
            return
        for thread in self.pull.threads:
            note = thread.comment
            if self._is_a_reviewing_person(note) and is_finding(note.body, inline=True):
                posting = inline_posting(thread, thread.commit, self.trail)
                outcomes = outcomes_of([posting], [], note.author, self.trail, self._gone)
                yield {
                    "case_id": self.case_id,
                    "comment_id": note.id,
                    "author": self.origin.person(note.author),
                    "at": note.at,
                    "base_sha": self.trail.fork_of(thread.commit),
                    "head_sha": thread.commit,
                    **_comment(posting, outcomes),
                }

    def _is_a_reviewing_person(self, note: Note) -> bool:
        is_bot = note.by_bot or bot_key(note.author or "") in self.reviews or bot_of(note.author, note.body)
        return not is_bot and note.author != self.pull.author

    def _run(self, review: BotReview, findings: int, repeated: int) -> Row:
        pull, files = self.pull, self.trail.diff(review.commit)
        return {
            "run_id": review.id,
            "format": self.origin.forge,
            "started_at": review.at.isoformat(),
            "reviewer": review.reviewer,
            "tenant": self.origin.name,
            "case_id": self.case_id,
            "head_sha": review.commit,
            "base_sha": self.trail.fork_of(review.commit),
            "title": pull.title,
            "author": self.origin.person(pull.author),
            "closed_at": pull.closed,
            "overview": "\n\n".join(summary.text for summary in review.summaries if summary.text),
            "files_changed": len(files) if files else pull.files_changed,
            "lines_changed": sum(file.lines_changed for file in files) if files else pull.lines_changed,
            "finding_count": findings if review.is_itemised() else None,
            "repeated_findings": repeated,
            "limitation": None
            if files
            else "The reviewed commit is not at hand; the size is the last commit's.",
            "url": review.url,
            "pull_state": pull.state,
        }

    def _finding(self, review: BotReview, finding: Finding, commented: Sequence[Anchor]) -> Row:
        first, last = finding.postings[0], finding.postings[-1]
        outcomes = outcomes_of(finding.postings, finding.mentions, review.reviewer, self.trail, self._gone)
        similar: list[Anchor] = []
        if (
            outcomes.from_code
            and last.anchor
            and last.anchor.lines != WHOLE_FILE
            and not last.anchor.old_side
        ):
            similar = self.trail.similar_spans(last.anchor, commented)
        changed = sum(self.trail.fate(span, last.at).state == "changed" for span in similar)
        return {
            "run_id": review.id,
            "finding_id": first.id,
            **_comment(first, outcomes),
            "category": first.comment.category,
            "confidence": first.comment.confidence,
            "diff_hunk": first.thread.diff_hunk if first.thread else None,
            "placement": first.comment.placement,
            "extractor": OFFLINE if first.comment.is_extracted else None,
            "times_posted": len(finding.postings),
            "thread_outcome": outcomes.without_bot_note,
            "similar_spans": len(similar) if similar else None,
            "similar_spans_changed": changed if similar else None,
        }

    def _context(self, review: BotReview, findings: Sequence[Finding]) -> Iterator[Row]:
        pull, trail = self.pull, self.trail
        if pull.body:
            yield {"run_id": review.id, "kind": "description", "text": pull.body}
        commented = {anchor.path for finding in findings if (anchor := finding.postings[0].anchor)}
        yield from _diff_rows(review.id, "diff", trail.diff(review.commit), commented)
        may_have_findings = findings or not review.is_itemised()
        is_settled = may_have_findings and pull.state != "open" and trail.has(review.commit, pull.head)
        if is_settled and review.commit and pull.head and review.commit != pull.head:
            # Other files changed only because the base branch was taken in.
            own = commented | {
                file.path for commit in (review.commit, pull.head) for file in trail.diff(commit)
            }
            later = [
                file for file in parse_diff(trail.git.patch(review.commit, pull.head)) if file.path in own
            ]
            yield from _diff_rows(review.id, "later_diff", later, commented)

    def _problems(self, review: BotReview, findings: Sequence[Finding]) -> Iterator[Row]:
        subject = f"{review.reviewer} on {self.case_id}"
        messages = [
            f"{subject} states {count.stated:,} {count.what}, but {count.found:,} were found; see its review."
            for count in review.wrong_counts()
        ]
        limits = [summary.problem for summary in review.summaries]
        limits += [finding.postings[0].comment.problem for finding in findings]
        messages += [
            f"A comment by {subject} {limit}, so only its start was read." for limit in limits if limit
        ]
        return (
            {"path": review.url or self.case_id, "run_id": review.id, "message": text} for text in messages
        )


def _comment(posting: Posting, outcomes: Outcomes) -> Row:
    """The columns that bots' findings and people's comments share."""
    comment, anchor = posting.comment, posting.anchor
    lines = anchor.lines if anchor and anchor.lines != WHOLE_FILE else None
    return {
        "title": comment.title,
        "body": comment.body,
        "severity": comment.severity,
        "suggestion": comment.suggestion,
        "path": anchor.path if anchor else None,
        "start_line": lines[0] if lines else None,
        "end_line": lines[-1] if lines else None,
        "side": "old" if anchor and anchor.old_side else None,
        "outcome": outcomes.verdict.outcome,
        "outcome_basis": outcomes.verdict.basis,
        "outcome_evidence": outcomes.verdict.evidence,
        "code_outcome": outcomes.from_code,
        "url": posting.url,
    }


def _diff_rows(run_id: str, kind: str, files: Sequence[FileDiff], first: Collection[str]) -> Iterator[Row]:
    room = MAX_REVIEW_DIFF
    for file in sorted(files, key=lambda file: file.path not in first):
        text = None
        if len(file.text) <= min(room, MAX_FILE_DIFF):
            text, room = redact_diff(file.text), room - len(file.text)
        yield {"run_id": run_id, "kind": kind, "path": file.path, "text": text}
