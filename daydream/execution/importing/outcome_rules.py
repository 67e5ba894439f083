"""What became of a comment, from the later commits, from people's responses, and from the bot's own note."""

from collections.abc import Sequence
from typing import NamedTuple

from daydream.evidence.comments.bots import bot_key
from daydream.evidence.comments.parser import parse_comment
from daydream.evidence.comments.replies import answer_of
from daydream.execution.importing.bot_reviews import Posting
from daydream.execution.importing.commit_trail import CommitTrail
from daydream.execution.importing.line_history import WHOLE_FILE, Anchor, Fate
from daydream.execution.importing.records import Thread


class Verdict(NamedTuple):
    outcome: str | None
    basis: str | None
    evidence: str


class Outcomes(NamedTuple):
    """One comment's outcome, by less and less evidence."""

    verdict: Verdict
    without_bot_note: str | None = None
    from_code: str | None = None


def _unsettled(why: str) -> Outcomes:
    return Outcomes(Verdict(None, None, why))


def outcomes_of(
    postings: Sequence[Posting],
    mentions: Sequence[Posting],
    author: str | None,
    trail: CommitTrail,
    gone: str,
) -> Outcomes:
    """``gone`` is the sentence for a commit that git lacks. ``author`` wrote the comment.

    Responses are not counted while a fix could not be, or dismissals would weigh too much. The code of a
    repeated comment is followed from the last time, since it still had the problem then.
    """
    last = postings[-1]
    if trail.pull.state == "open":
        return _unsettled("The pull request is still open.")
    if not last.commit or not trail.can_follow(last.commit):
        return _unsettled(gone)
    if not last.anchor:
        return _unsettled("It names no place in the code.")
    if last.anchor.lines == WHOLE_FILE and not (last.thread and last.thread.whole_file):
        return _unsettled("The line that it was written on is not known.")
    if not last.thread and trail.has(last.commit) and not trail.git.lines(last.commit, last.anchor.path):
        return _unsettled("The file that it names is not in the reviewed commit.")

    fate = trail.fate(last.anchor, last.at, last.comment.suggestion)
    threads = [posting.thread for posting in postings if posting.thread]
    responses = _Responses(threads, author)
    subject = "The file" if last.anchor.lines == WHOLE_FILE else "The lines"
    applied = _applied(fate, threads)
    changed = None
    if fate.state == "changed":
        changed = Verdict("acted_on", "lines", f"{subject} changed in commit {fate.commit!s:.7}.")
    unchanged = (
        f"{subject} changed only with the base branch"
        if fate.state == "rebased"
        else f"{subject} did not change"
    )

    strong = applied or responses.rejection() or changed or responses.claim_of_a_fix()
    weak = responses.approval() or responses.resolution(unchanged) or _ignored(unchanged, last, trail)
    note = None if strong else _bot_note([*postings, *mentions], last.anchor, author, trail)
    return Outcomes(
        strong or note or weak, (strong or weak).outcome, "acted_on" if applied or changed else "ignored"
    )


def _applied(fate: Fate, threads: Sequence[Thread]) -> Verdict | None:
    if fate.state == "applied":
        return Verdict("acted_on", "suggestion", f"Its suggestion was applied in commit {fate.commit!s:.7}.")
    # The forge's record stays when the change is undone, so the lines must still differ.
    if fate.state == "changed" and any(thread.suggestion_applied for thread in threads):
        return Verdict("acted_on", "suggestion", f"Its suggestion was applied in commit {fate.commit!s:.7}.")
    return None


def _ignored(unchanged: str, posting: Posting, trail: CommitTrail) -> Verdict:
    pull = trail.pull
    ended = "merged" if pull.state == "merged" else "closed without merging"
    if pull.closed and posting.at > pull.closed:
        return Verdict("ignored", "nothing", f"It was posted after the pull request was {ended}.")
    return Verdict("ignored", "nothing", f"{unchanged} before the pull request was {ended}.")


class _Responses:
    """What others did in a comment's threads. Some bots put both thumbs on their own comments."""

    def __init__(self, threads: Sequence[Thread], author: str | None) -> None:
        def others(logins: Sequence[str | None]) -> set[str]:
            return {login for login in logins if login and bot_key(login) != bot_key(author or "")}

        replies = sorted(
            (reply for thread in threads for reply in thread.replies), key=lambda reply: reply.at
        )
        answers = [answer_of(reply.body) for reply in replies if not reply.is_by(author)]
        decisive = [answer for answer in answers if answer in ("fixed", "rejected")]
        self.answer = decisive[-1] if decisive else "agreed" if "agreed" in answers else None
        self.up = len(others([login for thread in threads for login in thread.thumbs_up]))
        self.down = len(others([login for thread in threads for login in thread.thumbs_down]))
        self.resolved = bool(others([thread.resolved_by for thread in threads]))

    def rejection(self) -> Verdict | None:
        if self.answer == "rejected":
            return Verdict("dismissed", "reply", "A reply turned it down.")
        if self.down and self.down >= self.up and self.answer != "fixed":
            return Verdict("dismissed", "reaction", "It got a thumbs-down.")
        return None

    def claim_of_a_fix(self) -> Verdict | None:
        return (
            Verdict("acted_on", "reply", "A reply says that it was fixed.")
            if self.answer == "fixed"
            else None
        )

    def approval(self) -> Verdict | None:
        if self.up > self.down:
            return Verdict("acted_on", "reaction", "It got a thumbs-up.")
        if self.answer == "agreed" and self.resolved:
            return Verdict("acted_on", "reply", "A reply agreed with it, and the thread was resolved.")
        return None

    def resolution(self, unchanged: str) -> Verdict | None:
        return (
            Verdict("dismissed", "resolved", f"{unchanged}, and the thread was resolved.")
            if self.resolved
            else None
        )


def _bot_note(
    postings: Sequence[Posting], anchor: Anchor, author: str | None, trail: CommitTrail
) -> Verdict | None:
    """The bot's word counts if the file changed later, and if a commit that it names is a later one."""
    notes = [posting.comment.addressed_in for posting in postings]
    for reply in (reply for posting in postings if posting.thread for reply in posting.thread.replies):
        if reply.is_by(author):
            marked = "review_comment_addressed" in reply.body
            notes.append(() if marked else parse_comment(reply.body, author).addressed_in)
    named = [commits for commits in notes if commits is not None]
    if not named:
        return None
    moment = postings[0].at
    later = trail.later(anchor.commit, moment)
    is_later = any(not commits or any(commit.startswith(commits) for commit in later) for commits in named)
    fate = trail.fate(Anchor(anchor.commit, anchor.path), moment)
    if not is_later or fate.state != "changed":
        return None
    return Verdict(
        "acted_on",
        "bot_note",
        f"The bot marked it as addressed, and its file changed in commit {fate.commit!s:.7}.",
    )
