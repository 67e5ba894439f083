"""What the parser makes of a comment, and what it needs to know of a bot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from daydream.evidence.comments.markup import Markup


@dataclass(frozen=True)
class Comment:
    """One point that a reviewer raised. What the reviewer did not state is None."""

    title: str
    body: str
    """Without its badges, hidden markup, the suggestion, and what the bot repeats under every comment."""
    severity: str | None = None
    category: str | None = None
    confidence: str | None = None
    suggestion: str | None = None
    """The lines proposed in place of the commented ones. Empty when it proposes to delete them."""
    reach: tuple[int, int] | None = None
    """How many lines above and below the commented one a suggestion on GitLab replaces."""
    addressed_in: tuple[str, ...] | None = None
    """The commits that the bot's own "addressed" note names, which may be none. None without such a note."""
    placement: Literal["inline", "folded", "summary"] = "inline"
    path: str | None = None
    """A finding in a summary names its own place. That of an inline comment is its thread's."""
    path_hash: str | None = None
    """Given instead of the path by a link into the diff: SHA-256 on GitHub, SHA-1 on GitLab."""
    start_line: int | None = None
    end_line: int | None = None
    echo: Literal["repeated", "listed"] | None = None
    """The bot says that it has raised this before; or this is a list, which holds its inline comments too."""
    is_extracted: bool = False
    """It was split out of free text, and so not marked as a finding by its author."""
    problem: str | None = None
    """Why only its start was read. It completes "The comment ..."."""


@dataclass(frozen=True)
class Count:
    """A number of findings that a bot states, beside the number that the parser found."""

    what: str
    stated: int
    found: int


@dataclass(frozen=True)
class Summary:
    """A review's own text, or a comment in the conversation."""

    kind: Literal["review", "description", "unknown", "other"]
    """A review in a known layout, whose ``findings`` are all that it has; a description of the change,
    which goes with a review but is none; a text in an unknown layout; or a notice, command or chat."""
    text: str = ""
    findings: Sequence[Comment] = ()
    counts: Sequence[Count] = ()
    stated_inline: int | None = None
    """How many inline comments the bot says that it posted with this."""
    commit: str | None = None
    """The commit that it says it reviewed, perhaps abbreviated."""
    problem: str | None = None
    """Why it was not read. It completes "The comment ..."."""


@dataclass(frozen=True)
class Bot:
    """What is particular to one bot. Everything but its names is optional."""

    name: str
    logins: Sequence[str]
    """In lower case and without ``[bot]``."""
    signature: str | None = None
    """A pattern that shows a comment to be this bot's when it posts under another account."""
    marks: Mapping[str, str | None] = field(default_factory=dict)
    """The severity of a comment that opens with this symbol."""
    approves_by_thumb: bool = False
    """A thumbs-up on the pull request may be all that it leaves of a clean review."""
    read_comment: Callable[[Markup, str], Comment] | None = None
    """Reads an inline comment, where ``labels.read_comment`` is not enough."""
    read_summary: Callable[[Markup], Summary | None] | None = None
    """Reads a review's text or a comment in the conversation. None means that the layout is not known."""
