"""Ask GitHub for pull requests with their whole discussion, many to a request."""

from collections.abc import Iterator, Sequence
from typing import Any

from daydream.evidence.imports.reviews import Pull
from daydream.execution.github.client import GitHub, GitHubError

BATCH = 20
_MORE = "pageInfo { hasNextPage endCursor }"
_NOTE = "id url body author { __typename login }"
# A connection's name, its filter, and the fields of its nodes.
_CONNECTIONS = {
    "reviews": ("", f"{_NOTE} state submittedAt commit {{ oid }}"),
    "comments": ("", f"{_NOTE} createdAt"),
    "timelineItems": (
        ", itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]",
        "... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } afterCommit { oid } }",
    ),
    "reviewThreads": (
        "",
        f"""isResolved resolvedBy {{ login }} diffSide startDiffSide subjectType
        comments(first: 1) {{ nodes {{
          {_NOTE} createdAt path diffHunk originalLine originalStartLine originalCommit {{ oid }}
          pullRequestReview {{ id }}
          reactions(first: 3, content: THUMBS_DOWN) {{ nodes {{ user {{ login }} }} }}
        }} }}""",
    ),
}
_LIST = f"""
query($owner: String!, $name: String!, $after: String) {{ repository(owner: $owner, name: $name) {{
  pullRequests(first: 100, after: $after, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
    {_MORE} nodes {{ id number createdAt updatedAt }}
  }}
}} }}"""


def _connection(name: str, paging: str) -> str:
    condition, fields = _CONNECTIONS[name]
    return f"{name}({paging}{condition}) {{ {_MORE} nodes {{ {fields} }} }}"


# GitHub charges for the most that a query could return, so first pages are short.
_DETAILS = f"""
query($ids: [ID!]!) {{ nodes(ids: $ids) {{ ... on PullRequest {{
  id number title body state updatedAt closedAt baseRefOid headRefOid additions deletions changedFiles
  {" ".join(_connection(name, "first: 40") for name in _CONNECTIONS)}
}} }} }}"""


def updated_since(github: GitHub, repository: str, moment: str) -> Iterator[Any]:
    """The number and dates of each pull request that was updated since then, newest first."""
    owner, name = repository.split("/")
    for entry in github.nodes(_LIST, "repository.pullRequests", owner=owner, name=name):
        if entry["updatedAt"] < moment:
            return
        yield entry


def _whole(github: GitHub, pull: Pull) -> Pull:
    for name in _CONNECTIONS:
        rest = f"""query($id: ID!, $after: String) {{
          node(id: $id) {{ ... on PullRequest {{ {_connection(name, "first: 100, after: $after")} }} }}
        }}"""
        pull[name] = list(github.nodes(rest, f"node.{name}", pull[name], id=pull["id"])) if pull[name] else []
    threads = ((thread, thread.pop("comments")["nodes"]) for thread in pull["reviewThreads"])
    pull["reviewThreads"] = [
        thread | {"comment": first[0]} for thread, first in threads if first and first[0]
    ]
    return pull


def fetch(github: GitHub, ids: Sequence[str]) -> Iterator[Pull]:
    """These pull requests, apart from any that have been deleted."""
    try:
        pulls = github.graphql(_DETAILS, ids=list(ids))["nodes"]
    except GitHubError as error:
        # GitHub gives up on a query that takes it too long, and one deleted pull request fails them all.
        too_much = error.status in (502, 504) or any(
            word in str(error).lower() for word in ("timeout", "resource limits")
        )
        if len(ids) > 1 and (too_much or error.status == 404):
            yield from fetch(github, ids[: len(ids) // 2])
            yield from fetch(github, ids[len(ids) // 2 :])
        elif error.status != 404:
            raise
    else:
        yield from (_whole(github, pull) for pull in pulls if pull)
