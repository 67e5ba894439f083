"""Post a findings file to its pull request, and nothing twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from daydream.errors import DaydreamError
from daydream.execution.github.client import GitHub, GitHubError, RateLimited
from daydream.execution.review.pr_comments import comment, fingerprints, review_bodies
from daydream.support.progress import warn

_REVIEWS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviews(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { body state viewerDidAuthor author { __typename login } commit { oid } }
    }
  } }
}"""
_MINIMIZE = """
mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: OUTDATED}) { clientMutationId } }"""


@dataclass(frozen=True)
class Posted:
    new: int
    repeated: int
    hidden: int
    approved: bool


def check_destination(artifact: dict[str, Any], file: str, expected: dict[str, object]) -> None:
    for key, wanted in expected.items():
        if wanted is not None and str(wanted).lower() != str(artifact[key]).lower():
            raise DaydreamError(
                f"{file} has the {key} {artifact[key]!r}, not {wanted!r}, so nothing was posted; "
                "check that it is the file of this pull request and commit."
            )


def post_findings(
    github: GitHub, artifact: dict[str, Any], *, bot_login: str | None, approve: bool
) -> Posted:
    repo, number, head = artifact["repo"], artifact["pr_number"], artifact["head_sha"]
    pull = f"/repos/{repo}/pulls/{number}"
    owner, name = repo.split("/")
    threads = github.review_threads(repo, number)
    reviews = github.nodes(_REVIEWS, "repository.pullRequest.reviews", owner=owner, name=name, number=number)
    # Anyone can type a marker, so only those in the bot's own words count.
    own_reviews = [review for review in reviews if _own(review, bot_login) and review["state"] != "PENDING"]
    own_threads = [
        thread for thread in threads if thread["comments"] and _own(thread["comments"][0], bot_login)
    ]
    notes = [*own_reviews, *(thread["comments"][0] for thread in own_threads)]
    earlier = {mark for note in notes for mark in fingerprints(note["body"])}
    distinct = {(finding["fingerprint"], finding["line"]): finding for finding in artifact["findings"]}
    new = [finding for finding in distinct.values() if finding["fingerprint"] not in earlier]

    if not (current := github.get(pull)["head"]["sha"] == head):
        warn(f"The pull request has moved on from {head[:12]}, so nothing is approved or hidden.")
    # An approval that a person dismissed is not given again.
    approved = [review["commit"] for review in own_reviews if review["state"] in ("APPROVED", "DISMISSED")]
    approve = (
        approve
        and current
        and all((finding["severity"] or "low").lower() == "low" for finding in distinct.values())
        and {"oid": head} not in approved
    )
    if new or approve:
        _post_review(github, pull, artifact, new, "APPROVE" if approve else "COMMENT")
    standing = {mark for mark, _ in distinct}
    hidden = sum(_hide_outdated(github, own_threads, standing)) if current else 0
    return Posted(len(new), len(distinct) - len(new), hidden, approve)


def _own(note: dict[str, Any], bot_login: str | None) -> bool:
    author = note["author"] or {}
    login = author.get("login", "").lower()
    names = (login, f"{login}[bot]") if author.get("__typename") == "Bot" else (login,)
    return bool(note["viewerDidAuthor"] or (bot_login and bot_login.lower() in names))


def _post_review(github: GitHub, pull: str, artifact: dict[str, Any], new: list[Any], event: str) -> None:
    commit = {"commit_id": artifact["head_sha"]}
    inline = [finding for finding in new if finding["placement"] == "inline"]
    in_body = [finding for finding in new if finding["placement"] == "body"]
    for finding in new:
        if finding["placement"] == "file":
            on_file = {"path": finding["path"], "subject_type": "file", "body": comment(finding)}
            if not _accepted(github, f"{pull}/comments", commit | on_file):
                in_body.append(finding)
    comments = [
        {"path": finding["path"], "line": finding["line"], "side": "RIGHT", "body": comment(finding)}
        for finding in inline
    ]
    bodies = review_bodies(len(new), in_body, artifact.get("run_info"))
    first = commit | {"event": event, "body": bodies[0], "comments": comments}
    if comments and _accepted(github, f"{pull}/reviews", first):
        bodies, event = bodies[1:], "COMMENT"
    elif comments:  # One line that GitHub cannot place fails the whole review.
        warn("GitHub refused the comments on lines, so the findings are in the review's text.")
        bodies = review_bodies(len(new), inline + in_body, artifact.get("run_info"))
    for body in bodies:
        github.post(f"{pull}/reviews", commit | {"event": event, "body": body})
        event = "COMMENT"


def _accepted(github: GitHub, path: str, body: dict[str, Any]) -> bool:
    """Only 422 is a sure refusal. After any other failure the write may have happened, so we stop."""
    try:
        github.post(path, body)
    except GitHubError as error:
        if error.status != 422:
            raise
        return False
    return True


def _hide_outdated(github: GitHub, threads: list[Any], standing: set[str]) -> Iterator[int]:
    for thread in threads:
        note = thread["comments"][0]
        marks = fingerprints(note["body"])
        if marks and not marks & standing and not thread["isResolved"] and not note["isMinimized"]:
            try:
                github.graphql(_MINIMIZE, id=note["id"])
                yield 1
            except GitHubError as error:
                warn(f"An outdated comment was not hidden. {error}")
                if isinstance(error, RateLimited):
                    return
