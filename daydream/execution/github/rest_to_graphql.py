"""A pull request from GitHub's REST replies, in the shape that its GraphQL API gives."""

from collections.abc import Callable, Iterable

from daydream.execution.github.graphql_to_records import Json

Reactions = Callable[[int], list[Json] | None]
"""The reactions to the comment with this id, or None when the server does not list them."""
_THUMBS = {"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"}


def listed(pull: Json) -> Json:
    dates = {"createdAt": pull["created_at"], "updatedAt": pull["updated_at"]}
    return {"id": pull["node_id"], "number": pull["number"], **dates}


def _commit(sha: str | None) -> Json | None:
    return {"oid": sha} if sha else None


def _actor(user: Json | None) -> Json | None:
    if not user or user["login"] == "ghost":
        return None
    return {"__typename": user["type"], "login": user["login"]}


def _note(note: Json) -> Json:
    return {
        "id": note["node_id"],
        "url": note.get("html_url"),
        "body": note["body"] or "",
        "author": _actor(note["user"]),
        "createdAt": note.get("created_at"),
        "updatedAt": note.get("updated_at"),
    }


def _reactions(comment: Json, reactions_to: Reactions) -> list[Json]:
    """Who reacted is worth a request only where someone did: the bot's own thumb does not count."""
    given = [content for content in _THUMBS if (comment.get("reactions") or {}).get(content)]
    if not given:
        return []
    if (reactions := reactions_to(comment["id"])) is None:
        reactions = [{"content": content, "user": None} for content in given]
    return [
        {"content": _THUMBS[reaction["content"]], "user": reaction["user"] or {"login": "ghost"}}
        for reaction in reactions
        if reaction["content"] in _THUMBS
    ]


def _thread(comment: Json, state: Json, review_id: str | None, reactions_to: Reactions) -> Json:
    return {
        "isResolved": state.get("isResolved", False),
        "resolvedBy": state.get("resolvedBy"),
        "diffSide": comment.get("side") or "RIGHT",
        "startDiffSide": comment.get("start_side"),
        "subjectType": (comment.get("subject_type") or "line").upper(),
        "comment": {
            **_note(comment),
            "path": comment["path"],
            "diffHunk": comment.get("diff_hunk"),
            "originalLine": comment.get("original_line"),
            "originalStartLine": comment.get("original_start_line"),
            "originalCommit": _commit(comment["original_commit_id"]),
            "pullRequestReview": {"id": review_id},
            "reactions": {"nodes": _reactions(comment, reactions_to)},
        },
    }


def pull_request(
    pull: Json,
    *,
    reviews: Iterable[Json],
    conversation: Iterable[Json],
    inline: Iterable[Json],
    threads: Iterable[Json],
    reactions_to: Reactions,
) -> Json:
    """``threads`` are from GraphQL, as REST does not say what was resolved. Force pushes stay unknown."""
    reviews, inline = list(reviews), list(inline)
    review_ids = {review["id"]: review["node_id"] for review in reviews}
    states = {comment["id"]: thread for thread in threads for comment in thread["comments"]}
    return {
        **listed(pull),
        "url": pull.get("html_url"),
        "author": _actor(pull.get("user")),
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
        "comments": list(map(_note, conversation)),
        "reviewThreads": [
            _thread(
                comment,
                states.get(comment["node_id"], {}),
                review_ids.get(comment.get("pull_request_review_id")),
                reactions_to,
            )
            | {"replies": [_note(reply) for reply in inline if reply.get("in_reply_to_id") == comment["id"]]}
            for comment in inline
            if not comment.get("in_reply_to_id")
        ],
    }
