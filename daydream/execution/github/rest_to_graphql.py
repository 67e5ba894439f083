"""A pull request from GitHub's REST replies, in the shape that its GraphQL API gives."""

from collections.abc import Callable, Iterable
from typing import Any

from daydream.execution.github.bot_reviews import Pull

Json = dict[str, Any]
ThumbsDown = Callable[[int], list[Json] | None]
"""The reactions to the comment with this id, or None when the server does not list them."""


def listed(pull: Json) -> Json:
    dates = {"createdAt": pull["created_at"], "updatedAt": pull["updated_at"]}
    return {"id": pull["node_id"], "number": pull["number"], **dates}


def _commit(sha: str | None) -> Json | None:
    return {"oid": sha} if sha else None


def _note(note: Json) -> Json:
    user = note["user"]
    return {
        "id": note["node_id"],
        "url": note.get("html_url"),
        "body": note["body"] or "",
        "author": user and {"__typename": user["type"], "login": user["login"]},
    }


def _reactions(comment: Json, thumbs_down: ThumbsDown) -> list[Json]:
    """Who reacted is worth a request only where someone did: the bot's own thumb does not count."""
    if not (comment.get("reactions") or {}).get("-1"):
        return []
    if (reactions := thumbs_down(comment["id"])) is None:
        return [{"user": {"login": "ghost"}}]
    users = (reaction["user"] for reaction in reactions if reaction["content"] == "-1")
    return [{"user": {"login": user["login"] if user else "ghost"}} for user in users]


def _thread(comment: Json, state: Json, review_id: str | None, thumbs_down: ThumbsDown) -> Json:
    return {
        "isResolved": state.get("isResolved", False),
        "resolvedBy": state.get("resolvedBy"),
        "diffSide": comment.get("side") or "RIGHT",
        "startDiffSide": comment.get("start_side"),
        "subjectType": (comment.get("subject_type") or "line").upper(),
        "comment": {
            **_note(comment),
            "createdAt": comment["created_at"],
            "path": comment["path"],
            "diffHunk": comment.get("diff_hunk"),
            "originalLine": comment.get("original_line"),
            "originalStartLine": comment.get("original_start_line"),
            "originalCommit": _commit(comment["original_commit_id"]),
            "pullRequestReview": {"id": review_id},
            "reactions": {"nodes": _reactions(comment, thumbs_down)},
        },
    }


def pull_request(
    pull: Json,
    *,
    reviews: Iterable[Json],
    conversation: Iterable[Json],
    inline: Iterable[Json],
    threads: Iterable[Json],
    thumbs_down: ThumbsDown,
) -> Pull:
    """``threads`` are from GraphQL, as REST does not say what was resolved. Force pushes stay unknown."""
    reviews = list(reviews)
    review_ids = {review["id"]: review["node_id"] for review in reviews}
    states = {comment["id"]: thread for thread in threads for comment in thread["comments"]}
    return {
        **listed(pull),
        "title": pull["title"],
        "body": pull["body"] or "",
        "state": "MERGED" if pull["merged_at"] else pull["state"].upper(),
        "closedAt": pull.get("closed_at"),
        "baseRefOid": pull["base"]["sha"],
        "headRefOid": pull["head"]["sha"],
        "additions": pull["additions"],
        "deletions": pull["deletions"],
        "changedFiles": pull["changed_files"],
        "timelineItems": [],
        "reviews": [
            _note(review)
            | {"state": review["state"], "submittedAt": review.get("submitted_at")}
            | {"commit": _commit(review["commit_id"])}
            for review in reviews
        ],
        "comments": [_note(note) | {"createdAt": note["created_at"]} for note in conversation],
        "reviewThreads": [
            _thread(
                comment,
                states.get(comment["node_id"], {}),
                review_ids.get(comment.get("pull_request_review_id")),
                thumbs_down,
            )
            for comment in inline
            if not comment.get("in_reply_to_id")
        ],
    }
