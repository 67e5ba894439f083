"""Post a findings file to its pull request, and nothing twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from daydream.errors import DaydreamError
from daydream.execution.forge_client import ForgeError, RateLimited
from daydream.execution.github.client import GitHub
from daydream.execution.review.posted_before import Earlier, needs_lines, reconcile
from daydream.execution.review.pr_comments import fingerprints, marked_reviewer, reviewer_of
from daydream.execution.review.review_writer import ReviewWriter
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
_READ_ONLY = (
    "The token may read {pull} but not write to it, so the findings were not posted. Give the job "
    "`pull-requests: write`. On a pull request from a fork or from Dependabot the token is read-only "
    "whatever the job asks for: upload the findings file as an artifact, and run post-findings in a second "
    "workflow with `on: workflow_run`, which downloads it and gives --repo and --head-sha from "
    'github.event.workflow_run. See "Pull requests from forks" in docs/reviewing.md.'
)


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
    reviewer = reviewer_of(artifact)
    # Anyone can type a marker, so only those in the bot's own words count.
    own_reviews = [review for review in reviews if _own(review, bot_login) and review["state"] != "PENDING"]
    own_threads = [
        thread for thread in threads if thread["comments"] and _own(thread["comments"][0], bot_login)
    ]
    earlier = _earlier(own_reviews, own_threads, reviewer)
    # Two hits of one rule share a fingerprint. Away from the diff's lines, only their bodies tell them apart.
    findings = list({(it["fingerprint"], it["line"], it["body"]): it for it in artifact["findings"]}.values())
    comments = github.pages(f"{pull}/comments") if needs_lines(findings, earlier) else ()
    new, outdated = reconcile(findings, earlier, {each["node_id"]: each.get("line") for each in comments})

    if not (current := github.get(pull)["head"]["sha"] == head):
        warn(f"The pull request has moved on from {head[:12]}, so nothing is approved or hidden.")
    of_head = [review for review in own_reviews if review["commit"] == {"oid": head}]
    approve = (
        approve
        and current
        and all((finding["severity"] or "low").lower() == "low" for finding in findings)
        # An approval that a person dismissed is not given again.
        and not any(review["state"] in ("APPROVED", "DISMISSED") for review in of_head)
    )
    writer = ReviewWriter(github, pull, artifact, reviewer)
    try:
        if approve and not new and any(marked_reviewer(review["body"]) == reviewer for review in of_head):
            writer.approve_only()
        elif new or approve:
            writer.write(new, approve=approve)
    except ForgeError as error:
        if error.status == 403 and "not accessible by" in str(error):
            raise DaydreamError(_READ_ONLY.format(pull=f"{repo}#{number}")) from error
        raise
    hidden = sum(_hide(github, outdated)) if current else 0
    return Posted(len(new), len(findings) - len(new), hidden, writer.approved)


def _earlier(reviews: Sequence[Any], threads: Sequence[Any], reviewer: str | None) -> list[Earlier]:
    """What this reviewer has posted. Several tools may post under one token, and each answers for its own."""
    notes = [*reviews, *(thread["comments"][0] for thread in threads)]
    # A comment that names no reviewer may be anyone's: it is never repeated, and hidden only by a sole tool.
    others = {marked_reviewer(note["body"]) for note in notes} - {reviewer, None}
    earlier = [
        Earlier(fingerprint)
        for review in reviews
        if marked_reviewer(review["body"]) not in others
        for fingerprint in fingerprints(review["body"])
    ]
    for thread in threads:
        note = thread["comments"][0]
        if (author := marked_reviewer(note["body"])) not in others:
            is_open = not thread["isResolved"] and not note["isMinimized"]
            can_hide = is_open and (author == reviewer or not others)
            earlier += [Earlier(mark, note["id"], can_hide) for mark in fingerprints(note["body"])[:1]]
    return earlier


def _own(note: dict[str, Any], bot_login: str | None) -> bool:
    author = note["author"] or {}
    login = author.get("login", "").lower()
    names = (login, f"{login}[bot]") if author.get("__typename") == "Bot" else (login,)
    return bool(note["viewerDidAuthor"] or (bot_login and bot_login.lower() in names))


def _hide(github: GitHub, outdated: Sequence[Earlier]) -> Iterator[int]:
    for note in outdated:
        try:
            github.graphql(_MINIMIZE, id=note.comment_id)
            yield 1
        except ForgeError as error:
            warn(f"An outdated comment was not hidden. {error}")
            if isinstance(error, RateLimited) or error.status == 403:
                return
