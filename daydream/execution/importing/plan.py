"""What an import asks for, which pull requests that leaves work on, and why it may find nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Self

from daydream.errors import DaydreamError
from daydream.evidence.comments.bots import bot_key, bot_of
from daydream.execution.importing.records import Note
from daydream.execution.importing.rows import PullRows, Tables
from daydream.execution.importing.state import Fetched, Listing, Traced
from daydream.support.dates import Period, parse_time, to_second
from daydream.support.digests import derive_id


@dataclass(frozen=True)
class Request:
    bots: Sequence[str] = ()
    period: Period = field(default_factory=Period)
    aliases: Mapping[str, str] = field(default_factory=dict)
    """For a bot that posts under several logins, its name by the key of each."""
    split: bool = False
    """Split these bots' free text into findings."""

    @classmethod
    def parse(cls, entries: Sequence[str], period: Period, split: bool) -> Self:
        """``entries`` are those of ``--bot``: logins, lists of them, or ``NAME=LOGIN+LOGIN``."""
        bots: list[str] = []
        aliases: dict[str, str] = {}
        for entry in filter(None, (part.strip() for given in entries for part in given.split(","))):
            name, equals, listed = (part.strip() for part in entry.partition("="))
            logins = [login for login in listed.split("+") if login.strip()]
            if equals and not (name and logins):
                raise DaydreamError(f"--bot {entry} is not complete; write it as NAME=LOGIN+LOGIN.")
            bots.append(name)
            aliases |= {bot_key(login): name for login in logins}
        if not bots:
            raise DaydreamError("--bot names no login; give that of the bot whose reviews you want.")
        return cls(bots, period, aliases, split)

    def overlaps(self, first: str, last: str) -> bool:
        since, until = to_second(self.period.since), to_second(self.period.until)
        return (since or "") <= last and first <= (until or first)

    def covers(self, note: Note) -> bool:
        moments = filter(None, map(to_second, (note.at, note.edited)))
        return any(map(note.is_by, self.bots)) and any(self.overlaps(moment, moment) for moment in moments)


class Survey:
    """One pull request: what is asked for now, and what was imported before."""

    def __init__(self, request: Request, listing: Listing, fetched: Fetched, traced: Traced) -> None:
        listed, aliases = listing.pulls.get(fetched.pull.number), listing.aliases
        self.split = listing.split
        self.pull, self._before = fetched.pull, traced
        self.opened = parse_time(listed.created) if listed else None
        if aliases:
            self._rename(aliases)
        notes = [*self.pull.reviews, *self.pull.comments, *self.pull.thumbs_up]
        self.wanted = {*traced.considered, *(note.id for note in notes if request.covers(note))}
        self.bots = {*traced.bots, *(bot_key(note.author or "") for note in notes if note.id in self.wanted)}
        if listed and request.overlaps(listed.created, listed.created):
            self.bots |= set(map(bot_key, request.bots))
        self.needs_commits = any(note.is_by(bot) for note in notes for bot in self.bots)
        self._digest = derive_id(
            fetched.digest, sorted(self.wanted), sorted(self.bots), sorted(aliases.items()), self.split
        )
        self.has_news = bool(self.bots) and traced.digest != self._digest

    def _rename(self, aliases: Mapping[str, str]) -> None:
        def renamed(login: str) -> str:
            return aliases.get(bot_key(login), login)

        for note in self.pull.notes():
            note.author = note.author and renamed(note.author)
        for thread in self.pull.threads:
            thread.resolved_by = thread.resolved_by and renamed(thread.resolved_by)
            thread.thumbs_up = list(map(renamed, thread.thumbs_up))
            thread.thumbs_down = list(map(renamed, thread.thumbs_down))

    def record(self, rows: PullRows) -> Traced:
        """What to keep. What was traced with the commits at hand is not given up for less."""
        is_whole = rows.origin.has_commits or not self.needs_commits
        settled = {
            run["runs"][0]["run_id"]: run
            for run in self._before.runs
            if any(row["outcome"] for row in run["findings"])
        }

        def better(run: Tables) -> Tables:
            [row] = run["runs"]
            return settled.get(row["run_id"], run) if row["limitation"] else run

        earlier = {row["comment_id"]: row for row in self._before.people_comments if row["outcome"]}
        return Traced(
            digest=self._digest if is_whole else None,
            considered=sorted(self.wanted),
            bots=sorted(self.bots),
            runs=list(map(better, rows.runs(self.wanted))),
            pull_requests=list(rows.pull_requests(self.opened)),
            people_comments=[
                row if row["outcome"] else earlier.get(row["comment_id"], row)
                for row in rows.people_comments()
            ],
        )


@dataclass
class Authors:
    """How often each login wrote on the pull requests that were looked at, and which of them are bots."""

    counts: dict[str, int] = field(default_factory=dict)
    bots: set[str] = field(default_factory=set)

    def add(self, survey: Survey) -> None:
        written = [review for review in survey.pull.reviews if review.body or review.approves]
        for note in (*written, *survey.pull.comments, *(thread.comment for thread in survey.pull.threads)):
            if note.author:
                self.counts[note.author] = self.counts.get(note.author, 0) + 1
                if note.by_bot or bot_of(note.author, None):
                    self.bots.add(note.author)

    def why_no_reviews(self, login: str, request: Request) -> str:
        """Why a login has no reviews, with the logins that were seen instead."""
        where = "in that period" if request.period else "there"
        keys = {bot_key(name): name for name in self.counts}
        if bot_key(login) in keys:
            wider = "; widen --from and --to" if request.period else ""
            return f"{login} has commented, but posted no review {where}{wider}."
        bots = sorted(self.bots, key=lambda name: (-self.counts[name], name))
        seen = ", ".join(f"{name} ({self.counts[name]:,})" for name in bots[:20])
        nearest = get_close_matches(bot_key(login), keys, n=1)
        advice = f"did you mean {keys[nearest[0]]}?" if nearest else "check the login given to --bot."
        others = f"Bots that did comment: {seen}." if bots else "No bot did."
        return f"{login} wrote no comments on pull requests {where}; {advice} {others}"
