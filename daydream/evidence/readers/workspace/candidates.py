"""What an imported pull request's comments offer: candidates for gold, and reviews by bots."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from daydream.evidence.comments.bots import reviewer_name
from daydream.evidence.comments.parser import is_finding, parse_comment, parse_summary
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Candidate, Comment, Imported, Location, PullRequest
from daydream.support.digests import sha256

_OWN_MARKER = re.compile(r"<!-- daydream-finding: [0-9a-f]{64} -->")
_COPIED = (
    *("node_id", "submitted_at", "state", "commit_id", "original_commit_id", "path", "subject_type"),
    *("line", "start_line", "original_line", "original_start_line", "side", "start_side"),
)


def pull_request_record(pull: dict[str, Any]) -> PullRequest:
    """GitHub's description of a pull request, as it is stored."""
    names = (
        "number",
        "url",
        "html_url",
        "title",
        "state",
        "created_at",
        "updated_at",
        "merged_at",
        "closed_at",
    )
    record = {name: pull.get(name) for name in names} | {
        "body": pull.get("body") or "",
        "author": _author(pull),
    }
    record |= {side: {"sha": pull[side]["sha"], "ref": pull[side]["ref"]} for side in ("base", "head")}
    record |= {f"{name}_sha256": sha256(str(record[name])) for name in ("title", "body")}
    return PullRequest.model_validate(record)


def comment_record(kind: str, item: dict[str, Any], thread: dict[str, Any] | None = None) -> Comment:
    """A review or a comment from GitHub's REST API, with its thread from GraphQL, as it is stored."""
    author, body, thread = _author(item), item.get("body") or "", thread or {}
    ids = {"review_id": item.get("pull_request_review_id"), "reply_to_id": item.get("in_reply_to_id")}
    return Comment.model_validate(
        {name: item.get(name) for name in _COPIED}
        | {name: value and str(value) for name, value in ids.items()}
        | {name: item.get(name) or item.get("submitted_at") for name in ("created_at", "updated_at")}
        | {
            "source_id": f"github:{kind}:{item['id']}",
            "kind": kind,
            "database_id": item["id"],
            "author": author,
            "is_bot": author["type"] == "Bot" or author["login"].endswith("[bot]"),
            "body": body,
            "body_sha256": sha256(body),
            "url": item.get("html_url"),
            "thread_id": thread.get("id"),
            "resolved": bool(thread.get("isResolved")),
            "outdated": bool(thread.get("isOutdated")),
            "dismissed": item.get("state") == "DISMISSED",
        }
    )


def _author(item: dict[str, Any]) -> dict[str, str]:
    user = item.get("user") or {}
    return {"login": user.get("login") or "ghost", "type": user.get("type") or "User"}


def raises_a_point(comment: Comment) -> bool:
    """The first comment of a thread, or a review's own text, unless it is a trigger or a courtesy."""
    inline = comment.kind == "inline_comment" and not comment.reply_to_id
    review = comment.kind == "review" and comment.state in ("COMMENTED", "CHANGES_REQUESTED")
    return (inline or review) and is_finding(comment.body, inline=inline)


def commented_commits(comments: list[Comment], pull: PullRequest) -> Counter[str]:
    """On which commits people other than the author left inline comments, and how many."""
    author = pull.author and pull.author.login
    return Counter(
        comment.commit
        for comment in comments
        if comment.kind == "inline_comment" and comment.commit and not comment.is_bot
        if comment.author.login != author and raises_a_point(comment)
    )


def commented_lines(comment: Comment) -> Location | None:
    """Where it was written, on its own commit. A comment on a whole file or on removed lines has no place."""
    if not comment.path or not (end := comment.original_line) or end < 1 or comment.side == "LEFT":
        return None
    start = end if comment.start_side == "LEFT" else comment.original_start_line or end
    return Location(path=comment.path, start_line=max(1, min(start, end)), end_line=end)


def candidate_of(comment: Comment, head: str) -> Candidate:
    if comment.is_bot:  # bots open with badges and close with boilerplate
        parsed = parse_comment(comment.body, comment.author.login)
        title, body = parsed.title, parsed.body
    else:
        body = _OWN_MARKER.sub("", re.sub(r"\r\n?", "\n", comment.body)).rstrip()
        first = next(filter(None, map(str.strip, body.split("\n"))), "")
        title = re.sub(r"^(?:#+|[-*]) ", "", " ".join(first.split()))
        title = "Suggested change" if title.startswith("```") else title
    place = commented_lines(comment) if comment.commit == head else None
    doubts = {
        "commit": comment.commit != head,
        "anchor": comment.kind == "inline_comment" and not place,
        "length": len(title) > defects.MAX_TITLE
        or len(body.encode(errors="replace")) > defects.MAX_BODY_BYTES,
    }
    reason = next((name for name, applies in doubts.items() if applies), None)
    return Candidate(
        source_id=comment.source_id,
        title=defects.clip(title, 4 * defects.MAX_TITLE)[: defects.MAX_TITLE],
        body=defects.clip(body, defects.MAX_BODY_BYTES),
        location=place,
        exact_acceptable=reason is None,
        not_exact_reason=reason,
    )


def _findings_on(head: str, comment: Comment) -> Iterator[Candidate | None]:
    """A bot's findings on this commit in one comment. A review that has none gives a single None."""
    if comment.kind == "inline_comment":
        if comment.commit == head and raises_a_point(comment):
            severity = parse_comment(comment.body, comment.author.login).severity
            yield candidate_of(comment, head).model_copy(update={"severity": severity})
        return
    summary = parse_summary(comment.body, comment.author.login)
    is_on_head = (
        comment.commit == head if comment.kind == "review" else head.startswith(summary.commit or "-")
    )
    if summary.kind != "review" or not is_on_head:
        return
    if not summary.stated_inline and all(count.stated == count.found for count in summary.counts):
        yield None
    for number, found in enumerate(summary.findings, 1):
        if found.echo and found.addressed_in is not None:
            continue  # it was about an earlier commit
        place = None
        if found.path and found.start_line and found.end_line:
            place = Location(path=found.path, start_line=found.start_line, end_line=found.end_line)
        yield Candidate.model_validate(
            {
                "source_id": f"{comment.source_id}:{number}",
                "title": found.title[: defects.MAX_TITLE],
                "body": defects.clip(found.body, defects.MAX_BODY_BYTES),
                "severity": found.severity,
                "location": place,
                "exact_acceptable": False,
            }
        )


def bot_reviews(imported: Imported, head: str) -> dict[str, tuple[str | None, list[Candidate]]]:
    """For each bot that reviewed this very commit, when it began and its findings, each once.

    A bot that only reviewed another commit saw other code, so it has no review here.
    """
    reviews: dict[str, tuple[str | None, list[Candidate]]] = {}
    for comment in imported.evidence:
        if not comment.is_bot or not (login := comment.author.login):
            continue
        for finding in _findings_on(head, comment):
            _, findings = reviews.setdefault(reviewer_name(login), (comment.created_at, []))
            if finding and all(
                (known.title, known.location) != (finding.title, finding.location) for known in findings
            ):
                findings.append(finding)
    return reviews


def undecided(candidates: list[Candidate], decided: set[str], imported: Imported) -> list[Candidate]:
    """What is still to look at: those followed by a fix first, then those on this commit, by people."""
    # Older files offer trigger comments and courtesies too.
    by_bot = {comment.source_id: comment.is_bot for comment in imported.evidence if raises_a_point(comment)}
    return sorted(
        (item for item in candidates if item.source_id in by_bot.keys() - decided),
        key=lambda item: (not item.followed_by_fix, not item.location, by_bot[item.source_id]),
    )
