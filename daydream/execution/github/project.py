"""A repository on GitHub, for an import: its pull requests many to a query, or else one by one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, TypeVar

import httpx

from daydream.execution.forge_client import ForgeError, RateLimited
from daydream.execution.github import graphql_to_records, rest_to_graphql
from daydream.execution.github.client import GitHub
from daydream.execution.github.graphql_to_records import Json
from daydream.execution.importing.records import Listed, Pull
from daydream.support.progress import notice

Item = TypeVar("Item")

_BATCH = 20
_MORE = "pageInfo { hasNextPage endCursor }"
_AUTHOR = "author { __typename login }"
_NOTE = f"id url body {_AUTHOR}"
_REACTIONS = "reactions(first: 20) { nodes { content user { login } } }"
_REPLIES = f"{_MORE} nodes {{ id body {_AUTHOR} createdAt }}"
_OF_THE_PULL = f"""id url {_AUTHOR}
  reactions(first: 20, content: THUMBS_UP) {{ nodes {{ id createdAt user {{ login }} }} }}"""

Connections = Mapping[str, tuple[str, str]]
"""By a connection's name, its filter and the fields of its nodes."""
_EVERYTHING: Connections = {
    "reviews": ("", f"{_NOTE} state submittedAt commit {{ oid }}"),
    "comments": ("", f"{_NOTE} createdAt updatedAt"),
    "timelineItems": (
        ", itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]",
        "... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } afterCommit { oid } }",
    ),
    "reviewThreads": (
        "",
        f"""id isResolved resolvedBy {{ login }} diffSide startDiffSide subjectType
        comments(first: 1) {{ nodes {{
          {_NOTE} createdAt path diffHunk originalLine originalStartLine originalCommit {{ oid }}
          pullRequestReview {{ id }} {_REACTIONS}
        }} }}
        replies: comments(first: 10) {{ {_REPLIES} }}""",
    ),
}
_DETAILS = f"""{_OF_THE_PULL}
  number title body state updatedAt closedAt baseRefOid headRefOid additions deletions changedFiles"""
_RESPONSES: Connections = {
    "comments": ("", "id updatedAt"),
    "reviewThreads": (
        "",
        f"""id comments(first: 1) {{ nodes {{ id {_REACTIONS} }} }}
        replies: comments(first: 10) {{ {_REPLIES} }}""",
    ),
}
_MORE_REPLIES = f"""query($id: ID!, $after: String) {{ node(id: $id) {{
  ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {_REPLIES} }} }}
}} }}"""
_LIST = f"""
query($owner: String!, $name: String!, $after: String) {{ repository(owner: $owner, name: $name) {{
  pullRequests(first: 100, after: $after, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
    {_MORE} nodes {{ id number createdAt updatedAt }}
  }}
}} }}"""


class GitHubProject:
    """A ``records.Project``. A server that does not answer our queries is read through REST."""

    forge = "github"

    def __init__(self, github: GitHub, repository: str) -> None:
        with github.as_documented():
            found = github.repository(repository)
            self.id: int = found["id"]
            self.name: str = found["full_name"]
        self.github, self.host, self._path = github, github.host, f"/repos/{self.name}"
        self._batch = _BATCH
        self._has_fallen_back = False

    def git_urls(self) -> Sequence[str]:
        return [self.github.git_url(self.name)]

    def git_environment(self) -> Mapping[str, str]:
        return self.github.git_environment()

    def head_refs(self, numbers: Sequence[int]) -> Sequence[str]:
        return [f"refs/pull/{number}/head" for number in numbers]

    def updated_since(self, moment: str) -> Iterator[tuple[int, Listed]]:
        owner, name = self.name.split("/")
        listed = self.github.pages(f"{self._path}/pulls", state="all", sort="updated", direction="desc")
        entries = self._either(
            self.github.nodes(_LIST, "repository.pullRequests", owner=owner, name=name),
            map(rest_to_graphql.listed, listed),
        )
        with self.github.as_documented():
            for entry in takewhile(lambda entry: entry["updatedAt"] >= moment, entries):
                yield entry["number"], Listed(entry["id"], entry["createdAt"], entry["updatedAt"])

    def fetch(self, ids: Mapping[int, str]) -> Iterator[Pull]:
        with self.github.as_documented():
            for batch in self._batches(list(ids)):
                replies = self._query([ids[number] for number in batch], _DETAILS, _EVERYTHING)
                yield from self._either(map(graphql_to_records.pull_request, replies), map(self._read, batch))

    def complete(self, pulls: Sequence[Pull]) -> Iterator[Pull]:
        with self.github.as_documented():
            for batch in self._batches(pulls):
                held = {pull.id: pull for pull in batch}
                replies = self._query(list(held), _OF_THE_PULL, _RESPONSES)
                yield from self._either(
                    (_completed(held[reply["id"]], reply) for reply in replies),
                    (self._read(pull.number) for pull in batch),
                )

    def _batches(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        """Each is cut only when it is reached, since the one before it may have lowered the size."""
        while items:
            batch, items = items[: self._batch], items[self._batch :]
            yield batch

    def _either(self, by_query: Iterator[Item], by_rest: Iterator[Item]) -> Iterator[Item]:
        try:
            yield from by_query
            return
        except RateLimited:
            raise
        except (ForgeError, KeyError, TypeError):  # a lasting fault shows again below
            if not self._has_fallen_back:
                notice(f"{self.name}: a GraphQL query failed; using REST, which takes more requests.")
            self._has_fallen_back = True
        yield from by_rest

    def _query(self, ids: Sequence[str], fields: str, connections: Connections) -> Iterator[Json]:
        # GitHub charges for the most that a query could return, so first pages are short.
        pages = " ".join(_connection(name, connections, "first: 40") for name in connections)
        query = f"query($ids: [ID!]!) {{ nodes(ids: $ids) {{ ... on PullRequest {{ {fields} {pages} }} }} }}"
        try:
            pulls = self.github.graphql(query, retry=len(ids) == 1, ids=list(ids))["nodes"]
        except ForgeError as error:
            if len(ids) > 1 and _took_too_long(error):
                self._batch = len(ids) // 2
                for batch in self._batches(ids):
                    yield from self._query(batch, fields, connections)
            elif len(ids) > 1 and error.status == 404:  # one deleted pull request fails them all
                yield from self._query(ids[: len(ids) // 2], fields, connections)
                yield from self._query(ids[len(ids) // 2 :], fields, connections)
            elif error.status != 404:
                raise
        else:
            yield from (self._whole(pull, connections) for pull in pulls if pull)

    def _whole(self, pull: Json, connections: Connections) -> Json:
        """The pull request with each connection as a list, and each thread's first comment set apart."""
        for name in connections:
            more = f"""query($id: ID!, $after: String) {{ node(id: $id) {{
              ... on PullRequest {{ {_connection(name, connections, "first: 100, after: $after")} }}
            }} }}"""
            pull[name] = (
                list(self.github.nodes(more, f"node.{name}", pull[name], id=pull["id"])) if pull[name] else []
            )
        pull["reviewThreads"] = list(self._threads(pull["reviewThreads"]))
        return pull

    def _threads(self, threads: Iterable[Json]) -> Iterator[Json]:
        for thread in threads:
            if first := next(iter(thread.pop("comments")["nodes"] or ()), None):
                comments = self.github.nodes(
                    _MORE_REPLIES, "node.comments", thread["replies"], id=thread["id"]
                )
                yield thread | {"comment": first, "replies": list(comments)[1:]}

    def _read(self, number: int) -> Pull:
        github, path = self.github, f"{self._path}/pulls/{number}"
        inline = list(github.pages(f"{path}/comments"))
        pull = rest_to_graphql.pull_request(
            github.get(path),
            reviews=github.pages(f"{path}/reviews"),
            conversation=github.pages(f"{self._path}/issues/{number}/comments"),
            inline=inline,
            threads=github.review_threads(self.name, number) if inline else [],
            reactions_to=self._reactions_to,
        )
        return graphql_to_records.pull_request(pull)

    def _reactions_to(self, comment_id: int) -> list[Any] | None:
        try:
            return list(self.github.pages(f"{self._path}/pulls/comments/{comment_id}/reactions"))
        except ForgeError as error:
            if error.status != 404:
                raise
            return None


def _connection(name: str, connections: Connections, paging: str) -> str:
    condition, fields = connections[name]
    return f"{name}({paging}{condition}) {{ {_MORE} nodes {{ {fields} }} }}"


def _took_too_long(error: ForgeError) -> bool:
    """GitHub gives up on a heavy query in several ways. Each try counts against the rate limit."""
    said = str(error).lower()
    is_cut_off = error.status in (502, 504) or isinstance(
        error.__cause__, httpx.ReadTimeout | httpx.RemoteProtocolError
    )
    return is_cut_off or "timeout" in said or "resource limits" in said


def _completed(pull: Pull, reply: Json) -> Pull:
    pull.url, pull.author = reply["url"], graphql_to_records.login_of(reply["author"])
    pull.thumbs_up, pull.lacks_responses = graphql_to_records.thumbs_up(reply), False
    edited = {comment["id"]: datetime.fromisoformat(comment["updatedAt"]) for comment in reply["comments"]}
    for note in pull.comments:
        note.edited = edited.get(note.id)
    responses = {thread["comment"]["id"]: thread for thread in reply["reviewThreads"]}
    for thread in pull.threads:
        if found := responses.get(thread.comment.id):
            graphql_to_records.add_responses(thread, found["comment"]["reactions"]["nodes"], found["replies"])
    return pull
