"""Tell a failure of the model's provider from the reviewer's own, by the words of the error."""

import re

from daydream.execution.review.backends.settings import ReviewFailed

# How Pi, the providers' client libraries, urllib, requests and curl each state an HTTP status.
_STATUS = re.compile(
    r"^(\d{3})[: ]"
    r"|\b(?:API error|Error code|HTTP Error|HTTP|status[ _]code|returned error)[\s:=(]+(\d{3})\b"
    r"|\b(\d{3}) (?:Unauthorized|Payment Required|Too Many Requests|Client Error|Server Error)\b"
    r"|[\"'](?:code|status)[\"']: (\d{3})\b",
    re.IGNORECASE,
)
# Other refusals, such as 400 for a prompt that is too long, follow from what the reviewer sent.
_PROVIDERS_OWN = frozenset([401, 402, 403, 404, 408, 429, *range(500, 600)])
_UNREACHABLE = re.compile(
    r"connection error|request timed out|fetch failed|overloaded|provider returned error", re.IGNORECASE
)


class ProviderFailed(ReviewFailed):
    """The provider refused or failed. ``status`` is None when it gave no HTTP status."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


def failure(message: str, error_text: str) -> ReviewFailed:
    """The exception for ``message``: a ``ProviderFailed`` if ``error_text`` shows the provider at fault."""
    if stated := _STATUS.search(error_text):
        status = int(next(filter(None, stated.groups())))
        return ProviderFailed(message, status) if status in _PROVIDERS_OWN else ReviewFailed(message)
    return ProviderFailed(message, None) if _UNREACHABLE.search(error_text) else ReviewFailed(message)
