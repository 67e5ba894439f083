"""The only place where an analysis has a judge do any work.

An analysis takes frames and gives frames. But ``leaderboard`` and ``compare`` promise an answer for runs that
nobody has judged, so they fall back on the offline judge, which costs nothing and writes nothing. The
imports wait until then, since most evidence is judged already.
"""

from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE


def matched(evidence: Evidence) -> Evidence:
    from daydream.judging.matching import match

    return match(evidence, OFFLINE)


def assessed(evidence: Evidence) -> Evidence:
    from daydream.judging.assessing import assess

    return assess(evidence, OFFLINE)
