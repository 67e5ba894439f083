"""A merge request from GitLab's REST replies, as an import's records."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, Literal

from daydream.execution.importing.records import Note, Pull, Push, Thread, review_of

Json = dict[str, Any]

_BOT = re.compile(r"(?:project|group)_\d+_bot\w*|service_account\w*|GitLabDuo|duo-[\w-]+")
_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}
_WITH_THE_PUSH = timedelta(seconds=30)


def _username(user: Json | None) -> str | None:
    """The notes of a deleted user pass to the ghost."""
    return user["username"] if user and user["username"] != "ghost" else None


def _note(note: Json, request: Json) -> Note:
    author, url = _username(note["author"]), request.get("web_url")
    return Note(
        id=f"gitlab-{request['project_id']}-{note['id']}",
        url=url and f"{url}#note_{note['id']}",
        author=author,
        by_bot=bool(author and _BOT.fullmatch(author)),
        body=note["body"] or "",
        at=datetime.fromisoformat(note["created_at"]),
        edited=datetime.fromisoformat(note["updated_at"]) if note.get("updated_at") else None,
    )


def _commented_commit(note: Note, position: Json, pushes: Sequence[Push]) -> str | None:
    """GitLab rewrites a position with each push that its line survives, and does not show the original.

    The comment is taken to be on the newest version before it, unless its position stopped at an older one.
    """
    heads = [push.after for push in pushes]
    earlier = [push.after for push in pushes if push.at <= note.at] or heads[:1]
    stopped_at: str = position["head_sha"]
    return stopped_at if stopped_at in earlier or stopped_at not in heads else earlier[-1]


def _resolver(notes: Sequence[Json]) -> str | None:
    """Who resolved the thread. A project may have it done for whoever pushes a change to its line."""
    first = notes[0]
    if not first.get("resolved"):
        return None
    resolver = _username(first.get("resolved_by")) or "ghost"
    if first.get("resolved_by_push"):
        return None
    for note in notes if first.get("resolved_at") else ():
        if (
            note["system"]
            and note["body"].startswith("changed this ")
            and _username(note["author"]) == resolver
        ):
            apart = datetime.fromisoformat(note["created_at"]) - datetime.fromisoformat(first["resolved_at"])
            if abs(apart) <= _WITH_THE_PUSH:
                return None
    return resolver


def _thread(notes: Sequence[Json], request: Json, pushes: Sequence[Push]) -> Thread:
    first, *replies = (note for note in notes if not note["system"])
    comment, position = _note(first, request), first["position"]
    side = "new_line" if position.get("new_line") else "old_line"
    old_side = side == "old_line" and bool(position.get(side))
    ends = position.get("line_range") or {}
    start, end = ((ends.get(name) or {}).get(side) for name in ("start", "end"))
    return Thread(
        comment=comment,
        review_id=comment.id,
        commit=_commented_commit(comment, position, pushes),
        path=position["new_path"] or position["old_path"],
        whole_file=position.get("position_type", "text") != "text",
        line=position.get(side),
        span=(start, end) if start and end else None,
        old_side=old_side,
        counted_in=position["base_sha" if old_side else "head_sha"],
        replies=[_note(reply, request) for reply in replies],
        resolved_by=_resolver(notes),
        suggestion_applied=any(suggestion.get("applied") for suggestion in first.get("suggestions") or ()),
    )


def merge_request(request: Json, discussions: Iterable[Json], versions: Iterable[Json]) -> Pull:
    """The threads come without their reactions, which GitLab lists apart."""
    ordered = sorted(
        versions, key=lambda version: (datetime.fromisoformat(version["created_at"]), version["id"])
    )
    heads = [None, *(version["head_commit_sha"] for version in ordered)]
    pushes = [
        Push(datetime.fromisoformat(version["created_at"]), before, after)
        for version, (before, after) in zip(ordered, pairwise(heads), strict=True)
    ]
    threads, comments = [], []
    for discussion in discussions:
        written = [note for note in discussion["notes"] if not note["system"]]
        if written and written[0].get("position"):
            threads.append(_thread(discussion["notes"], request, pushes))
        elif written:
            comments.append(_note(written[0], request))
    state = _STATES.get(request["state"])
    closed = request.get("merged_at") or request.get("closed_at")
    return Pull(
        id=str(request["id"]),
        number=int(request["iid"]),
        url=request.get("web_url"),
        title=request["title"],
        body=request.get("description") or "",
        author=_username(request["author"]),
        state=state or "open",
        updated=datetime.fromisoformat(request["updated_at"]),
        closed=datetime.fromisoformat(closed) if closed and state else None,
        base=ordered[-1]["base_commit_sha"] if ordered else None,
        head=request["sha"] or heads[-1],
        reviews=[review_of(thread.comment, thread.commit) for thread in threads],
        comments=comments,
        threads=threads,
        pushes=pushes[1:],
        lists_every_push=True,
    )
