"""The offline judge of pairs: a first version, by shared words."""

import re
from typing import NamedTuple

from daydream.judging.choosing import Options
from daydream.judging.contests import Contest


class Fitted(NamedTuple):
    threshold: float
    band: tuple[float, float]


class Estimate(NamedTuple):
    chances: list[float]
    reasons: list[str | None]
    reused: bool = False


def fitted() -> Fitted:
    return Fitted(0.3, (0.15, 0.5))


def estimate_all(contests: list[Contest], options: Options) -> list[Estimate]:
    estimates = []
    for contest in contests:
        ours, theirs = (
            {
                name: set(re.findall(r"\w{4,}", f"{d['title'] or ''} {d['body'] or ''}".lower()))
                for name, d in side.items()
            }
            for side in (contest.findings, contest.gold)
        )
        chances = [
            len(ours[f] & theirs[g]) / max(1, len(ours[f]) * len(theirs[g])) ** 0.5 for f, g in contest.pairs
        ]
        estimates.append(Estimate(chances, ["Shared words."] * len(chances)))
    return estimates
