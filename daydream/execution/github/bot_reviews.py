"""Find a bot's reviews among the reviews, threads and conversation of a pull request."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from daydream.evidence import pr_comments

Pull = dict[str, Any]
"""GitHub's GraphQL object, with each connection as a whole list."""

_ONE_SITTING = timedelta(minutes=10)
_ALSO_KNOWN_AS = {"copilot": "copilot-pull-request-reviewer"}


@dataclass
class Review:
    id: str
    url: str
    reviewer: str
    at: datetime
    commit: str | None
    summaries: list[str] = field(default_factory=list)
    threads: list[dict[str, Any]] = field(default_factory=list)
    """Those whose first comment is a finding of this review."""
    itemised: bool = True
    """False for a review written as one comment, whose findings are therefore not recorded."""


def bot_key(login: str) -> str:
    """An app's login ends in ``[bot]`` in some of GitHub's replies only."""
    key = login.strip().lower().removeprefix("@").removeprefix("app/").removesuffix("[bot]")
    return _ALSO_KNOWN_AS.get(key, key)


def author(note: dict[str, Any]) -> str | None:
    """The login as GitHub shows it. A deleted user has none."""
    actor = note["author"]
    return actor and f"{actor['login'].removesuffix('[bot]')}{'[bot]' * (actor['__typename'] == 'Bot')}"


def authors(pull: Pull) -> Counter[str]:
    notes = [*pull["reviews"], *pull["comments"], *(thread["comment"] for thread in pull["reviewThreads"])]
    return Counter(filter(None, map(author, notes)))


def commit_of(holder: dict[str, Any], key: str) -> str | None:
    return holder[key]["oid"] if holder[key] else None


def with_implied_reviews(pull: Pull) -> Pull:
    """An inline comment may belong to no review. It then stands for one, as if it was posted singly."""
    listed = {review["id"] for review in pull["reviews"]}
    for note in (thread["comment"] for thread in pull["reviewThreads"]):
        if (note["pullRequestReview"] or {}).get("id") not in listed:
            note["pullRequestReview"] = {"id": note["id"]}
            posted = {"submittedAt": note["createdAt"], "commit": note["originalCommit"]}
            pull["reviews"].append(
                {key: note[key] for key in ("id", "url", "author")}
                | posted
                | {"body": "", "state": "COMMENTED"}
            )
    return pull


def _summary(body: str) -> str | None:
    text = pr_comments.visible_text(body)
    return None if pr_comments.is_notice(text) or pr_comments.is_trigger(text) else text or None


def _submitted(pull: Pull, key: str) -> list[Review]:
    threads: dict[str | None, list[dict[str, Any]]] = {}
    for thread in pull["reviewThreads"]:
        if pr_comments.is_finding(thread["comment"]["body"], inline=True):
            threads.setdefault((thread["comment"]["pullRequestReview"] or {}).get("id"), []).append(thread)
    reviews: list[Review] = []
    for note in sorted(pull["reviews"], key=lambda note: note["submittedAt"] or ""):
        if (
            not (login := author(note))
            or bot_key(login) != key
            or note["state"] == "PENDING"
            or not note["submittedAt"]
        ):
            continue
        summary, own = _summary(note["body"]), threads.get(note["id"], [])
        if not summary and not own and note["state"] != "APPROVED":
            continue  # the empty review that GitHub wraps around a reply
        review = Review(
            note["id"],
            note["url"],
            login,
            datetime.fromisoformat(note["submittedAt"]),
            commit_of(note, "commit"),
        )
        # GitHub makes a review of every comment that is posted singly; together they are one review.
        last = reviews[-1] if reviews else None
        if (
            last
            and last.commit == review.commit
            and review.at - last.at <= _ONE_SITTING
            and not (summary and last.summaries)
        ):
            review = last
        else:
            reviews.append(review)
        review.summaries += [summary] if summary else []
        review.threads += own
    return reviews


def reviews_by(pull: Pull, key: str, head_at: Callable[[str], str | None]) -> list[Review]:
    """The reviews of the bot with this ``bot_key``. ``head_at`` gives the pull request's head at a time."""
    reviews = _submitted(pull, key)
    writes_reviews = bool(reviews)
    for note in pull["comments"]:
        login, summary = author(note), _summary(note["body"])
        if not login or bot_key(login) != key or not summary or summary.startswith("@"):
            continue
        at, clean = datetime.fromisoformat(note["createdAt"]), pr_comments.says_clean(summary)
        if not clean and not pr_comments.is_finding(summary):
            continue
        commit = head_at(note["createdAt"])
        beside = [
            review for review in reviews if abs(review.at - at) <= _ONE_SITTING and review.commit == commit
        ]
        following = [review for review in reviews if review.at > at and not clean]
        if belongs := beside or following:
            belongs[0].summaries.append(summary)
        elif (clean or not writes_reviews) and all(
            review.commit != commit or not commit for review in reviews
        ):
            reviews.append(Review(note["id"], note["url"], login, at, commit, [summary], itemised=clean))
    return sorted(reviews, key=lambda review: review.at)
