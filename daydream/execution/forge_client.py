"""What the clients of GitHub and GitLab share: paging, retries and rate limits."""

import base64
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import httpx

from daydream import __version__
from daydream.errors import DaydreamError
from daydream.support.hosts import is_loopback
from daydream.support.progress import notice

_ATTEMPTS = 5


class ForgeError(DaydreamError):
    """A refused or failed request. ``status`` is None when there was no HTTP error status."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(ForgeError):
    """A rate limit that was not waited out."""


class ForgeClient(ABC):
    """With ``wait=False`` a rate limit raises ``RateLimited`` in place of a pause."""

    forge: str
    token_variable: str
    base_url: str
    host: str

    def __init__(self, token: str | None, accept: str, wait: bool, sleep: Callable[[float], None]) -> None:
        if token and not re.fullmatch(r"[!-~]+", token):
            raise DaydreamError(
                f"The {self.forge} token holds spaces or unusual characters; set {self.token_variable} again."
            )
        self.token, self._wait, self._sleep = token, wait, sleep
        headers = {"Accept": accept, "User-Agent": f"daydream/{__version__}"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # httpx drops this header, though no other, on a redirect to another origin.
        self._http = httpx.Client(headers=headers, timeout=60, follow_redirects=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @abstractmethod
    def _send(
        self, method: str, path: str, repeatable: bool = True, **options: Any
    ) -> tuple[Any, httpx.Response]:
        """``_exchange`` with a path of the API."""

    @abstractmethod
    def _refusal(self, response: httpx.Response, reply: Any) -> str:
        """The sentence for a reply with a status below 500 that cannot be used."""

    @abstractmethod
    def _rate_limit_pause(self, response: httpx.Response, reply: Any, attempt: int) -> float | None:
        """Seconds to wait, or None when the reply is no rate limit."""

    def get(self, path: str, **parameters: Any) -> Any:
        return self._send("GET", path, params=parameters or None)[0]

    def pages(self, path: str, **parameters: Any) -> Iterator[Any]:
        """Each item of a REST list. A page is asked for only when it is reached."""
        items, response = self._send("GET", path, params={"per_page": 100, **parameters})
        base = httpx.URL(self.base_url)
        while True:
            yield from items
            if page := response.headers.get("x-next-page"):  # GitLab's; its links may name an internal host
                url = response.url.copy_set_param("page", page)
            elif "next" in response.links:
                url = response.url.join(response.links["next"]["url"])
            else:
                return
            if (url.scheme, url.netloc) != (base.scheme, base.netloc) or url == response.url:
                raise ForgeError(f"The next page of {path} is not on {self.base_url}; check that address.")
            items, response = self._exchange("GET", url)

    @contextmanager
    def as_documented(self) -> Iterator[None]:
        """Turn the failure to read a reply in the block into a sentence."""
        try:
            yield
        except DaydreamError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            fault = f"lacks the field {error}" if isinstance(error, KeyError) else "has an unexpected form"
            raise DaydreamError(
                f"A reply from {self.base_url} {fault}; check that this is the address of {self.forge}'s API."
            ) from error

    def may_fetch_from(self, address: str) -> bool:
        """Whether a stated address may be given to git. Only a server on this machine may name its files."""
        is_local = is_loopback(httpx.URL(self.base_url).host) and address.startswith(("/", "file://"))
        return is_local or bool(re.match(r"(?:https?|git|ssh)://[\w\[]", address))

    def _git_environment(
        self, user: str, origins: Iterable[str], settings: Mapping[str, str]
    ) -> dict[str, str]:
        """Variables that give git the token for these origins only. It reaches no file or argument."""
        environment = {"GIT_TERMINAL_PROMPT": "0"}
        if not self.token:
            return environment
        header = "Authorization: Basic " + base64.b64encode(f"{user}:{self.token}".encode()).decode()
        configured = {f"http.{origin}/.extraHeader": header for origin in sorted(origins)} | dict(settings)
        taken = os.environ.get("GIT_CONFIG_COUNT", "")  # settings that the user passes the same way stay
        for index, (key, value) in enumerate(configured.items(), int(taken) if taken.isdecimal() else 0):
            environment["GIT_CONFIG_COUNT"] = str(index + 1)
            environment[f"GIT_CONFIG_KEY_{index}"] = key
            environment[f"GIT_CONFIG_VALUE_{index}"] = value
        return environment

    def _exchange(
        self, method: str, url: str | httpx.URL, repeatable: bool = True, **options: Any
    ) -> tuple[Any, httpx.Response]:
        attempt = 0
        while True:
            attempt += 1
            retry = repeatable and attempt < 3
            try:
                response = self._http.request(method, url, **options)
            except httpx.HTTPError as error:
                if not retry:
                    message = f"Cannot reach {self.base_url} ({error}); check the address and the network."
                    raise ForgeError(message) from error
                self._sleep(attempt)
                continue
            try:
                reply = response.json()
            except ValueError:
                reply = None
            status = response.status_code
            if (pause := self._rate_limit_pause(response, reply, attempt)) is not None:
                until = time.strftime("%H:%M:%S UTC", time.gmtime(time.time() + pause))
                if not self._wait or attempt >= _ATTEMPTS:
                    raise RateLimited(
                        f"{self.forge}'s rate limit is reached; run the command again after {until}.", status
                    )
                notice(f"{self.forge}'s rate limit is reached; waiting until {until}.")
                self._sleep(pause)
            elif response.is_server_error and retry:
                self._sleep(attempt)
            elif response.is_server_error:
                request = f"{method} {response.request.url.path}"
                raise ForgeError(
                    f"{self.host} failed with status {status} on {request}; try again later.", status
                )
            elif response.is_success and isinstance(reply, dict | list):
                return reply, response
            else:
                raise ForgeError(self._refusal(response, reply), status)


def seconds_until(epoch: str) -> float:
    """The pause until a rate limit's stated reset, and never more than an hour."""
    return min(max(float(epoch) - time.time(), 0), 3600) + 1
