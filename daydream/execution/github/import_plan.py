"""What an import asks for, which pull requests that leaves work on, and why it may find nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from daydream.execution.github.bot_reviews import Review, author, bot_key
from daydream.execution.github.import_state import Fetched, Listed, Traced
from daydream.support.dates import Period, to_second


@dataclass(frozen=True)
class Request:
    bots: Sequence[str]
    period: Period

    def _overlaps(self, first: str, last: str) -> bool:
        return (to_second(self.period.since) or "") <= last and first <= (
            to_second(self.period.until) or first
        )

    def may_hold(self, pull: Listed) -> bool:
        return self._overlaps(pull.created, pull.updated)

    def covers(self, note: dict[str, Any]) -> bool:
        moment = note.get("submittedAt") or note.get("createdAt")
        return bool(moment and self._overlaps(moment, moment)) and bot_key(author(note) or "") in map(
            bot_key, self.bots
        )


class Survey:
    """One pull request: the reviews that are asked for now, and those that were imported before."""

    def __init__(self, request: Request, fetched: Fetched, traced: Traced) -> None:
        self.pull, self._digest, self._before = fetched.pull, fetched.digest, traced
        notes = [*self.pull["reviews"], *self.pull["comments"]]
        self._ids = {*traced.considered, *(note["id"] for note in notes if request.covers(note))}
        self.bots = {bot_key(author(note) or "") for note in notes if note["id"] in self._ids}
        self.has_news = bool(self._ids) and (
            traced.digest != fetched.digest or len(self._ids) > len(traced.considered)
        )

    def wants(self, review: Review) -> bool:
        return review.id in self._ids

    def after(self, runs: list[dict[str, list[dict[str, Any]]]], *, whole: bool) -> Traced:
        """The record to keep. What was traced with the commits at hand is not given up for less."""

        def lacks_commits(run: dict[str, list[dict[str, Any]]]) -> bool:
            return not whole or bool(run["runs"][0]["limitation"])

        settled = {
            run["runs"][0]["run_id"]: run
            for run in self._before.runs
            if any(row["outcome"] for row in run["findings"])
        }
        kept = [settled.get(run["runs"][0]["run_id"], run) if lacks_commits(run) else run for run in runs]
        return Traced(digest=self._digest if whole else None, considered=sorted(self._ids), runs=kept)


def not_found(login: str, request: Request, authors: Mapping[str, int]) -> str:
    """Why a login has no reviews, with the logins that were seen instead."""
    where = "in that period" if request.period else "there"
    keys = {bot_key(name): name for name in authors}
    if bot_key(login) in keys:
        wider = "; widen --from and --to" if request.period else ""
        return f"{login} has commented, but posted no review {where}{wider}."
    bots = sorted(
        (name for name in authors if name.endswith("[bot]")), key=lambda name: (-authors[name], name)
    )
    seen = ", ".join(f"{name} ({authors[name]:,})" for name in bots[:20])
    nearest = get_close_matches(bot_key(login), keys, n=1)
    advice = f"did you mean {keys[nearest[0]]}?" if nearest else "check the login given to --bot."
    others = f"Bots that did comment: {seen}." if bots else "No bot did."
    return f"{login} wrote no comments on pull requests {where}; {advice} {others}"
