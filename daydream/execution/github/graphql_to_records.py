"""A pull request in the shape that GitHub's GraphQL API gives, with whole lists, as an import's records."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from daydream.execution.importing.records import Note, Pull, Push, Review, Thread, review_of

Json = dict[str, Any]


def login_of(actor: Json | None) -> str | None:
    """The login as GitHub shows it: GraphQL leaves ``[bot]`` off that of an app."""
    if not actor:
        return None
    login: str = actor["login"]
    return f"{login.removesuffix('[bot]')}[bot]" if actor.get("__typename") == "Bot" else login


def _commit(commit: Json | None) -> str | None:
    return commit["oid"] if commit else None


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _note_fields(note: Json, posted: str = "createdAt") -> Json:
    author = login_of(note["author"])
    return {
        "id": note["id"],
        "url": note.get("url"),
        "author": author,
        "by_bot": bool(author and author.endswith("[bot]")),
        "body": note.get("body") or "",
        "at": datetime.fromisoformat(note[posted]),
        "edited": _time(note.get("updatedAt")),
    }


def add_responses(thread: Thread, reactions: Iterable[Json | None], replies: Iterable[Json]) -> None:
    """A store of version 1 has only the thumbs-down, and so does not name the kind of a reaction."""
    given = [
        (entry.get("content", "THUMBS_DOWN"), entry["user"]["login"])
        for entry in reactions
        if entry and entry["user"]
    ]
    thread.thumbs_up = [login for content, login in given if content == "THUMBS_UP"]
    thread.thumbs_down = [login for content, login in given if content == "THUMBS_DOWN"]
    thread.replies = [Note(**_note_fields(reply)) for reply in replies]


def thumbs_up(pull: Json) -> list[Note]:
    reactions = filter(None, (pull.get("reactions") or {}).get("nodes") or ())
    return [
        Note(**_note_fields(entry | {"author": entry["user"], "url": pull.get("url")})) for entry in reactions
    ]


def _thread(source: Json, review_id: str) -> Thread:
    comment = source["comment"]
    end = comment["originalLine"] if source["subjectType"] == "LINE" else None
    # The two ends of a range that starts in the old file and ends in the new one count different lines.
    start = comment["originalStartLine"] if source["startDiffSide"] in (None, source["diffSide"]) else None
    thread = Thread(
        comment=Note(**_note_fields(comment)),
        review_id=review_id,
        commit=_commit(comment["originalCommit"]),
        path=comment["path"],
        whole_file=source["subjectType"] != "LINE",
        line=end,
        span=(start, end) if start and end else None,
        old_side=source["diffSide"] == "LEFT",
        diff_hunk=comment["diffHunk"],
        resolved_by=(login_of(source["resolvedBy"]) or "ghost") if source["isResolved"] else None,
    )
    add_responses(thread, comment["reactions"]["nodes"], source.get("replies", ()))
    return thread


def _threads(source: Json, reviews: list[Review]) -> Iterator[Thread]:
    """The threads of submitted reviews. For a comment that belongs to no review, one is added to these."""
    listed, submitted = {review["id"] for review in source["reviews"]}, {review.id for review in reviews}
    for entry in source["reviewThreads"]:
        review_id = (entry["comment"]["pullRequestReview"] or {}).get("id")
        if review_id in submitted:
            yield _thread(entry, review_id)
        elif review_id not in listed:
            thread = _thread(entry, entry["comment"]["id"])
            reviews.append(review_of(thread.comment, thread.commit))
            yield thread


def pull_request(source: Json) -> Pull:
    reviews = [
        Review(
            **_note_fields(review, "submittedAt"),
            commit=_commit(review["commit"]),
            approves=review["state"] == "APPROVED",
        )
        for review in source["reviews"]
        if review["submittedAt"] and review["state"] != "PENDING"
    ]
    threads = list(_threads(source, reviews))
    return Pull(
        id=source["id"],
        number=int(source["number"]),
        url=source.get("url"),
        title=source["title"],
        body=source["body"],
        author=login_of(source.get("author")),
        state=source["state"].lower(),
        updated=datetime.fromisoformat(source["updatedAt"]),
        closed=_time(source["closedAt"]),
        base=source["baseRefOid"],
        head=source["headRefOid"],
        files_changed=source["changedFiles"],
        lines_changed=source["additions"] + source["deletions"],
        reviews=reviews,
        comments=[Note(**_note_fields(note)) for note in source["comments"]],
        threads=threads,
        thumbs_up=thumbs_up(source),
        pushes=[
            Push(
                datetime.fromisoformat(push["createdAt"]),
                _commit(push["beforeCommit"]),
                _commit(push["afterCommit"]),
            )
            for push in source["timelineItems"]
        ],
        lacks_responses="author" not in source,
    )
