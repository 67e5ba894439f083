"""A connection to GitLab's REST and GraphQL APIs."""

import os
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from daydream.errors import DaydreamError
from daydream.execution.forge_client import ForgeClient, ForgeError, seconds_until

PUBLIC_SITE = "https://gitlab.com"
_ADDRESS_VARIABLES = ("GITLAB_API_URL", "GITLAB_URL", "GITLAB_HOST", "CI_API_V4_URL")
_TOKEN_VARIABLES = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN")
_SCOPES = "the scopes read_api and read_repository"
_PROJECT_ADDRESS = re.compile(
    r"(?:(https?://)(?:[^@/]+@)?([^/]+)/|(?:ssh://)?git@([^:/]+)(?::\d+/|[:/]))(.+)"
)


def _from_environment(names: Sequence[str]) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _site_of(project: str) -> str | None:
    """The server that a project's address is on. None for a project that is given by name."""
    address = _PROJECT_ADDRESS.fullmatch(project.strip())
    return address and f"{address[1] or 'https://'}{address[2] or address[3]}"


class GitLab(ForgeClient):
    """A connection to ``base_url``, else to the server that the environment names, else to gitlab.com.

    Without either, ``projects`` that are given by their addresses name the server.
    """

    forge = "GitLab"
    token_variable = "GITLAB_TOKEN"

    def __init__(
        self,
        base_url: str | None = None,
        projects: Sequence[str] = (),
        *,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        named = next(filter(None, map(_site_of, projects)), None)
        given = (base_url or _from_environment(_ADDRESS_VARIABLES) or named or PUBLIC_SITE).strip()
        parts = re.fullmatch(r"(https?://)?([\w.-]+(?::\d{1,5})?)(/[\w./~-]*?)??(?:/api/v4)?/*", given)
        if not parts:
            raise DaydreamError("The GitLab address is not valid; write one like https://HOST/api/v4.")
        self.host, self._prefix = parts[2], (parts[3] or "").rstrip("/")
        self.origin = f"{parts[1] or 'https://'}{self.host}"
        self.web_url = self.origin + self._prefix
        self.base_url = f"{self.web_url}/api/v4"
        self.clock = datetime.now(UTC)
        """The server's time at its last reply."""
        super().__init__(self._find_token(), "application/json", True, sleep)

    def _find_token(self) -> str:
        token, job_token = _from_environment(_TOKEN_VARIABLES), _from_environment(["CI_JOB_TOKEN"])
        if (job_token and token in (None, job_token)) or (token or "").startswith("glcbt-"):
            raise DaydreamError(
                f"A CI job token cannot read discussions; set GITLAB_TOKEN to an access token with {_SCOPES}."
            )
        if not token:
            raise DaydreamError(
                f"Importing from {self.host} needs a token; set GITLAB_TOKEN to one with {_SCOPES}."
            )
        return token

    def project(self, text: str) -> Any:
        """The description of a project, which is given by its path, its number or its address."""
        name = text.strip()
        if address := _PROJECT_ADDRESS.fullmatch(name):
            site = urlsplit(_site_of(name)).hostname
            if site != urlsplit(self.origin).hostname:
                raise DaydreamError(
                    f"That project is on {site!s}, not on {self.host}; give its server to --api-url."
                )
            name = f"/{address[4]}".removeprefix(f"{self._prefix}/")
        name = name.partition("/-/")[0].strip("/").removesuffix(".git")
        if not re.fullmatch(r"\d+|\w[\w.+-]*(?:/\w[\w.+-]*)+", name, re.ASCII):
            raise DaydreamError(f"{name!r} does not name a project; write it as GROUP/PROJECT.")
        try:
            found = self.get(f"/projects/{quote(name, safe='')}")
        except ForgeError as error:
            if error.status != 404:
                raise
            raise ForgeError(
                f"{self.host} shows no project {name}; check the spelling and that your token may read it, "
                "or give the project's number.",
                404,
            ) from error
        if not isinstance(found, dict) or "path_with_namespace" not in found:
            raise ForgeError(f"{self.base_url} does not answer like GitLab's API; check the address.")
        return found

    def graphql(self, query: str, **variables: Any) -> Any:
        """The ``data`` of a query. What the token may not read is null in it."""
        body = {"query": query, "variables": variables}
        reply, _ = self._exchange("POST", f"{self.web_url}/api/graphql", False, json=body)
        if not isinstance(reply, dict) or reply.get("errors") or not reply.get("data"):
            raise ForgeError(f"{self.host} refused a GraphQL query.")
        return reply["data"]

    def git_environment(self) -> dict[str, str]:
        # After a redirect, git would send the token to the new address.
        return self._git_environment("oauth2", [self.origin], {"http.followRedirects": "false"})

    def _send(
        self, method: str, path: str, repeatable: bool = True, **options: Any
    ) -> tuple[Any, httpx.Response]:
        reply, response = self._exchange(method, self.base_url + path, repeatable, **options)
        date = response.headers.get("date")
        self.clock = parsedate_to_datetime(date).astimezone(UTC) if date else datetime.now(UTC)
        return reply, response

    def _refusal(self, response: httpx.Response, reply: Any) -> str:
        status, path = response.status_code, response.request.url.path
        if status == 401:
            return f"{self.host} rejected the token; set GITLAB_TOKEN to a valid access token with {_SCOPES}."
        if not isinstance(reply, dict):
            return f"{self.base_url} does not answer like GitLab's API (status {status}); check the address."
        if status == 403:
            return f"{self.host} does not let the token read {path}; use one with {_SCOPES}."
        reason = str(reply.get("message") or reply.get("error") or "no reason").rstrip(".")[:400]
        return f"{self.host} answered {path} with {status}: {reason}."

    def _rate_limit_pause(self, response: httpx.Response, reply: Any, attempt: int) -> float | None:
        if response.status_code != 429:
            return None
        if (seconds := response.headers.get("retry-after", "")).isdecimal():
            return float(seconds)
        reset = response.headers.get("ratelimit-reset", "")
        return seconds_until(reset) if reset.isdecimal() else 30.0 * attempt
