"""The pull requests and heads that a user names: in ``--pr``, ``--pr-file`` and ``--head``."""

import re
from collections.abc import Sequence
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.support.files import read_text

FINAL, COMMENTED = "final", "commented"
_PULL = re.compile(
    r"#?(\d{1,9})|(?:https?://)?[^/\s]+/([^/\s]+/[^/\s]+)/pull/(\d{1,9})(?:[/?#]\S*)?", re.ASCII
)


def _number(text: str, repository: str) -> int:
    if not (match := _PULL.fullmatch(text)) or not int(match[1] or match[3]):
        raise DaydreamError(f"{text[:80]!r} is not a pull request; give its number or its address.")
    if match[2] and match[2].lower() != repository.lower():
        raise DaydreamError(f"{text} is not in {repository}; a workspace holds one repository.")
    return int(match[1] or match[3])


def requested(repository: str, pulls: Sequence[str], files: Sequence[str]) -> list[int]:
    """Each number once, in the order given. In a file, `#` starts a comment unless a number follows it."""
    numbers = [_number(text.strip(), repository) for text in pulls]
    for file in files:
        before = len(numbers)
        for line, text in enumerate(read_text(Path(file)).splitlines(), 1):
            try:
                if entry := re.sub(r"^#(?!\d+(?:\s|$)).*|\s+#.*", "", text.strip()).strip('",;'):
                    numbers.append(_number(entry, repository))
            except DaydreamError as error:
                raise DaydreamError(f"{file}, line {line}: {error}") from None
        if len(numbers) == before:
            raise DaydreamError(f"{file} names no pull request; put a number or an address on each line.")
    return list(dict.fromkeys(numbers))


def with_heads(wanted: dict[int, list[str]], heads: Sequence[str]) -> dict[int, list[str]]:
    """Add ``N=HEAD`` to one pull request's heads, and a bare ``HEAD`` to every one's."""
    for text in heads:
        if not (
            match := re.fullmatch(rf"(?:(\d+)=)?([0-9a-f]{{40}}|{FINAL}|{COMMENTED})", text.strip().lower())
        ):
            raise DaydreamError(
                f"--head {text} is not valid; write N=SHA with all 40 digits, or N={COMMENTED}."
            )
        if match[1] and int(match[1]) not in wanted:
            raise DaydreamError(
                f"--head {text} names a pull request that is not imported here; add --pr {match[1]}."
            )
        wanted = {
            number: [*held, match[2]] if not match[1] or number == int(match[1]) else held
            for number, held in wanted.items()
        }
    return wanted
