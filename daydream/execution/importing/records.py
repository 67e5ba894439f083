"""A pull request with its discussion, in one shape for every forge; and what an import needs of a forge."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct

from daydream.evidence.comments.bots import bot_key


class Note(Struct, kw_only=True, omit_defaults=True):
    """Something that an account wrote."""

    id: str
    url: str | None = None
    author: str | None = None
    """The login as the forge shows it. A deleted user has none."""
    by_bot: bool = False
    body: str = ""
    at: datetime
    edited: datetime | None = None

    def is_by(self, login: str | None) -> bool:
        return bool(self.author and login) and bot_key(self.author or "") == bot_key(login or "")


class Review(Note, kw_only=True):
    """A submitted review. A comment that was posted on its own has one with its id and no text."""

    commit: str | None = None
    approves: bool = False


class Thread(Struct, kw_only=True, omit_defaults=True):
    """A comment on the code, and what followed it."""

    comment: Note
    review_id: str
    commit: str | None
    """The commit that the comment was written on."""
    path: str
    whole_file: bool = False
    line: int | None = None
    span: tuple[int, int] | None = None
    """The first and last line of a comment on several. It is trusted only if it ends at the line."""
    old_side: bool = False
    """The lines count in the file before the pull request."""
    counted_in: str | None = None
    """The commit in which ``path`` and ``line`` count, where the forge moves them with each push."""
    diff_hunk: str | None = None
    replies: list[Note] = []
    thumbs_up: list[str] = []
    thumbs_down: list[str] = []
    resolved_by: str | None = None
    """A login, or ``ghost`` when the forge does not say who. None while it is unresolved."""
    suggestion_applied: bool = False
    """True where the forge itself records that."""


class Push(Struct):
    at: datetime
    before: str | None
    after: str | None


class Pull(Struct, kw_only=True, omit_defaults=True):
    id: str
    number: int
    url: str | None = None
    title: str
    body: str = ""
    author: str | None = None
    state: Literal["open", "merged", "closed"]
    updated: datetime
    closed: datetime | None = None
    base: str | None
    head: str | None
    files_changed: int | None = None
    lines_changed: int | None = None
    reviews: list[Review] = []
    comments: list[Note] = []
    """The conversation."""
    threads: list[Thread] = []
    thumbs_up: list[Note] = []
    """The reactions of that kind to the pull request itself."""
    pushes: list[Push] = []
    """In order. GitHub lists only force pushes."""
    lists_every_push: bool = False
    may_be_outdated: bool = False
    """It was read so soon after a change that a further one might not have moved ``updated``."""
    lacks_responses: bool = False
    """It comes from a store of version 1, which has no author, replies or thumbs-up."""

    def notes(self) -> Iterator[Note]:
        yield from (*self.reviews, *self.comments, *self.thumbs_up)
        for thread in self.threads:
            yield from (thread.comment, *thread.replies)


class Listed(Struct, array_like=True):
    """A pull request's id, and its dates in the form of ``to_second``."""

    id: str
    created: str
    updated: str


class Project(Protocol):
    """One repository on a forge."""

    forge: str
    """``github`` or ``gitlab``."""
    host: str
    id: int
    name: str

    def updated_since(self, moment: str) -> Iterator[tuple[int, Listed]]:
        """The number and dates of each pull request that was updated since then."""

    def fetch(self, ids: Mapping[int, str]) -> Iterator[Pull]:
        """The pull requests with these numbers and ids, apart from any that have been deleted."""

    def complete(self, pulls: Sequence[Pull]) -> Iterator[Pull]:
        """These pull requests, which lack responses, with them."""

    def git_urls(self) -> Sequence[str]:
        """Where its commits may be fetched from, the likeliest first."""

    def git_environment(self) -> Mapping[str, str]:
        """Variables that give git the token, for this host only."""

    def head_refs(self, numbers: Sequence[int]) -> Sequence[str]:
        """The names, or patterns, of the git references that hold these pull requests."""


def review_of(comment: Note, commit: str | None) -> Review:
    """The review that a comment stands for when it belongs to none."""
    return Review(
        id=comment.id,
        url=comment.url,
        author=comment.author,
        by_bot=comment.by_bot,
        at=comment.at,
        commit=commit,
    )
