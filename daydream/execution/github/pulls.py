"""Ask GitHub for pull requests with their whole discussion: many to a query, or else one by one."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeVar

from daydream.execution.github import rest_to_graphql
from daydream.execution.github.bot_reviews import Pull
from daydream.execution.github.client import GitHub, GitHubError, RateLimited
from daydream.support.progress import notice

Item = TypeVar("Item")

_BATCH = 20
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


class Pulls:
    """A repository's pull requests. A server that does not answer our queries is read through REST."""

    def __init__(self, github: GitHub, repository: str) -> None:
        self.github, self.repository, self.path = github, repository, f"/repos/{repository}"
        self._has_fallen_back = False

    def updated_since(self, moment: str) -> Iterator[Any]:
        """The number and dates of each pull request that was updated since then, newest first."""
        owner, name = self.repository.split("/")
        listed = self.github.pages(f"{self.path}/pulls", state="all", sort="updated", direction="desc")
        entries = self._either(
            self.github.nodes(_LIST, "repository.pullRequests", owner=owner, name=name),
            map(rest_to_graphql.listed, listed),
        )
        return takewhile(lambda entry: entry["updatedAt"] >= moment, entries)

    def fetch(self, ids: Mapping[int, str]) -> Iterator[Pull]:
        """The pull requests with these numbers and ids, apart from any that have been deleted."""
        numbers = list(ids)
        for start in range(0, len(numbers), _BATCH):
            batch = numbers[start : start + _BATCH]
            yield from self._either(
                _query(self.github, [ids[number] for number in batch]), map(self._read, batch)
            )

    def _either(self, by_query: Iterator[Item], by_rest: Iterator[Item]) -> Iterator[Item]:
        try:
            yield from by_query
            return
        except RateLimited:
            raise
        except (GitHubError, KeyError, TypeError):  # a lasting fault shows again below
            if not self._has_fallen_back:
                notice(f"{self.repository}: a GraphQL query failed; using REST, which takes more requests.")
            self._has_fallen_back = True
        yield from by_rest

    def _read(self, number: int) -> Pull:
        github, path = self.github, f"{self.path}/pulls/{number}"
        inline = list(github.pages(f"{path}/comments"))
        return rest_to_graphql.pull_request(
            github.get(path),
            reviews=github.pages(f"{path}/reviews"),
            conversation=github.pages(f"{self.path}/issues/{number}/comments"),
            inline=inline,
            threads=github.review_threads(self.repository, number) if inline else [],
            thumbs_down=self._thumbs_down,
        )

    def _thumbs_down(self, comment_id: int) -> list[Any] | None:
        try:
            return list(self.github.pages(f"{self.path}/pulls/comments/{comment_id}/reactions", content="-1"))
        except GitHubError as error:
            if error.status != 404:
                raise
            return None


def _whole(github: GitHub, pull: Pull) -> Pull:
    for name in _CONNECTIONS:
        more = f"""query($id: ID!, $after: String) {{
          node(id: $id) {{ ... on PullRequest {{ {_connection(name, "first: 100, after: $after")} }} }}
        }}"""
        pull[name] = list(github.nodes(more, f"node.{name}", pull[name], id=pull["id"])) if pull[name] else []
    threads = ((thread, thread.pop("comments")["nodes"]) for thread in pull["reviewThreads"])
    pull["reviewThreads"] = [
        thread | {"comment": first[0]} for thread, first in threads if first and first[0]
    ]
    return pull


def _query(github: GitHub, ids: Sequence[str]) -> Iterator[Pull]:
    try:
        pulls = github.graphql(_DETAILS, ids=list(ids))["nodes"]
    except GitHubError as error:
        # GitHub gives up on a query that takes it too long, and one deleted pull request fails them all.
        too_much = error.status in (502, 504) or any(
            word in str(error).lower() for word in ("timeout", "resource limits")
        )
        if len(ids) > 1 and (too_much or error.status == 404):
            yield from _query(github, ids[: len(ids) // 2])
            yield from _query(github, ids[len(ids) // 2 :])
        elif error.status != 404:
            raise
    else:
        yield from (_whole(github, pull) for pull in pulls if pull)
