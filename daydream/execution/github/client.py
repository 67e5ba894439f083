"""A connection to GitHub's REST and GraphQL APIs."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx

from daydream.errors import DaydreamError
from daydream.execution.forge_client import ForgeClient, ForgeError, seconds_until

PUBLIC_API = "https://api.github.com"
_GRAPHQL = "/graphql"
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved resolvedBy { login } isOutdated comments(first: 100) { ...Comments } }
    }
  } }
}"""
_MORE_COMMENTS = """
query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...Comments } } }
}"""
_COMMENTS = """
fragment Comments on PullRequestReviewCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { id body isMinimized viewerDidAuthor author { __typename login } }
}"""


def repository_name(text: str) -> str:
    """``OWNER/REPO``, from that or from the repository's address."""
    name = re.sub(r"^(?:https?://[^/]+/|git@[^:]+:)|(?:\.git)?/?$", "", text.strip())
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", name, re.ASCII):
        raise DaydreamError(f"{text!r} does not name a repository; write it as OWNER/REPO.")
    return name


def find_token(host: str) -> str | None:
    """The token in the environment, or else that of the ``gh`` command's login to this host."""
    enterprise = [] if host == "github.com" else ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    for name in [*enterprise, "GH_TOKEN", "GITHUB_TOKEN"]:
        if token := os.environ.get(name, "").strip():
            return token
    try:
        command = ["gh", "auth", "token", "--hostname", host]
        login = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return login.stdout.strip() or None


class GitHub(ForgeClient):
    """A connection to ``base_url``, else to ``GITHUB_API_URL``, else to github.com."""

    forge = "GitHub"
    token_variable = "GH_TOKEN"

    def __init__(
        self,
        base_url: str | None = None,
        token: str | None = None,
        *,
        wait: bool = True,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        given = (base_url or os.environ.get("GITHUB_API_URL") or PUBLIC_API).strip().rstrip("/")
        parts = re.fullmatch(r"(https?://)(api\.)?([\w.-]+(?::\d{1,5})?)(/[\w./-]*)?", given)
        if not parts:
            raise DaydreamError("The GitHub API address is not valid; write one like https://HOST/api/v3.")
        scheme, api, self.host, path = parts.groups("")
        self._path_is_guessed = False
        if self.host == "github.com" or self.host.endswith(".ghe.com"):
            self.base_url = f"{scheme}api.{self.host}"
        else:  # Enterprise Server, which has the API below its own address
            self.host = api + self.host
            self.base_url = f"{scheme}{self.host}{path or '/api/v3'}"
            self._path_is_guessed = not path
        self.web_url = scheme + self.host
        self._clone_urls: dict[str, str] = {}
        super().__init__(token or find_token(self.host), "application/vnd.github+json", wait, sleep)

    def post(self, path: str, body: Any) -> Any:
        """Write once. Only a rate limit is retried: after any other failure the write may have happened."""
        return self._send("POST", path, repeatable=False, json=body)[0]

    def graphql(self, query: str, *, retry: bool = True, **variables: Any) -> Any:
        """The ``data`` of a query or mutation. ``retry`` lets a query be sent again after a failure."""
        if not self.token:
            raise ForgeError("GitHub needs a token for this; set GH_TOKEN, or run `gh auth login`.", 401)
        repeatable = retry and not query.lstrip().startswith("mutation")
        try:
            reply, _ = self._send("POST", _GRAPHQL, repeatable, json={"query": query, "variables": variables})
        except ForgeError as error:
            if error.status not in (400, 404, 405, 422, 501):
                raise
            raise ForgeError(
                f"{self._url(_GRAPHQL)} answered a query with status {error.status}; "
                "only GitHub's GraphQL API tells which threads are resolved, so it must be reachable there."
            ) from error
        if errors := reply.get("errors"):
            status = {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(errors[0].get("type"))
            raise ForgeError(f"GitHub refused a query: {_reason(reply)}.", status)
        return reply["data"]

    def repository(self, name: str) -> Any:
        """The REST description of ``OWNER/REPO``. After a rename, ``full_name`` is the new name."""
        try:
            found = self.get(f"/repos/{repository_name(name)}")
        except ForgeError as error:
            if error.status != 404:
                raise
            remedy = "that your token may read it" if self.token else "set GH_TOKEN if it is private"
            message = f"{self.host} shows no repository {name}; check the spelling, and {remedy}."
            raise ForgeError(message, 404) from error
        if not isinstance(found, dict) or "full_name" not in found:
            raise ForgeError(f"{self.base_url} does not answer like GitHub's API; check the address.")
        if self.may_fetch_from(address := found.get("clone_url") or ""):
            self._clone_urls[found["full_name"]] = address
        return found

    def review_threads(self, repository: str, number: int) -> list[Any]:
        """A pull request's threads. ``comments`` is the whole list; their ``id`` is REST's ``node_id``."""
        owner, name = repository.split("/")
        threads = self.nodes(
            _THREADS + _COMMENTS,
            "repository.pullRequest.reviewThreads",
            owner=owner,
            name=name,
            number=number,
        )
        more = _MORE_COMMENTS + _COMMENTS
        return [
            thread
            | {"comments": list(self.nodes(more, "node.comments", thread["comments"], id=thread["id"]))}
            for thread in threads
        ]

    def nodes(self, query: str, path: str, page: Any = None, /, **variables: Any) -> Iterator[Any]:
        """Each node of the connection at a dotted path, paged by ``$after``, from ``page`` if one is held."""
        while True:
            if page is not None:
                yield from filter(None, page["nodes"] or ())
                if not page["pageInfo"]["hasNextPage"]:
                    return
            page = self.graphql(query, after=page and page["pageInfo"]["endCursor"], **variables)
            for key in path.split("."):
                if (page := page[key]) is None:
                    return

    def git_url(self, repository: str) -> str:
        """The ``clone_url`` that ``repository()`` was told, or else the usual address."""
        return self._clone_urls.get(repository) or f"{self.web_url}/{repository}.git"

    def git_environment(self) -> dict[str, str]:
        """Variables that give git the token, for this host only, without it reaching a file or argument."""
        web = urlsplit(self.web_url)
        hosts = (web.hostname, (web.hostname or "").removeprefix("api."))
        origins = {self.web_url} | {
            f"{address.scheme}://{address.netloc}"
            for address in map(urlsplit, self._clone_urls.values())
            if address.hostname in hosts and address.scheme in ("https", web.scheme)
        }
        return self._git_environment("x-access-token", origins, {})

    def _url(self, path: str) -> str:
        return (self.base_url.removesuffix("/v3") if path == _GRAPHQL else self.base_url) + path

    def _send(
        self, method: str, path: str, repeatable: bool = True, **options: Any
    ) -> tuple[Any, httpx.Response]:
        """An address without a path is Enterprise Server's, or else has the API at its root."""
        guessed, self._path_is_guessed = self._path_is_guessed, False
        try:
            return self._exchange(method, self._url(path), repeatable, **options)
        except ForgeError as error:
            if not guessed or error.status != 404:
                raise
            below, self.base_url = self.base_url, self.web_url
            try:
                return self._exchange(method, self._url(path), repeatable, **options)
            except ForgeError as second:
                self.base_url, self._path_is_guessed = below, True
                raise (second if second.status in (401, 403, 422, 429) else error) from None

    def _refusal(self, response: httpx.Response, reply: Any) -> str:
        status, request = response.status_code, f"{response.request.method} {response.request.url.path}"
        if status == 401:
            cause = "rejected the token" if self.token else "needs a token"
            return f"{self.host} {cause}; set GH_TOKEN to a valid one, or run `gh auth login`."
        if not isinstance(reply, dict):
            return f"{self.base_url} does not answer like GitHub's API (status {status}); check the address."
        remedy = "; check that it exists and that the token has access" if status in (403, 404) else ""
        return f"{self.host} answered {request} with {status}: {_reason(reply)}{remedy}."

    def _rate_limit_pause(self, response: httpx.Response, reply: Any, attempt: int) -> float | None:
        """GraphQL reports a rate limit with status 200."""
        body, headers = reply if isinstance(reply, dict) else {}, response.headers
        if response.status_code not in (403, 429) and not (response.is_success and body.get("errors")):
            return None
        if headers.get("retry-after", "").isdecimal():
            return float(headers["retry-after"])
        if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
            return seconds_until(headers["x-ratelimit-reset"])
        if response.status_code == 429 or "rate limit" in _reason(body).lower():
            return 30.0 * (1 << attempt)
        return None


def _reason(reply: Any) -> str:
    errors = [reply.get("message"), *(reply.get("errors") or ())]
    texts = [error.get("message", error) if isinstance(error, dict) else error for error in errors]
    return "; ".join(str(text).rstrip(".") for text in texts if text)[:400]
