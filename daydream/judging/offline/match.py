"""The offline judge's chances for many runs: from the cache, or worked out here or on a cluster."""

import json
from contextlib import nullcontext
from itertools import product
from typing import Any, NamedTuple

import polars as pl

from daydream.judging.cache import ScoreCache
from daydream.judging.match_inputs import MatchInput
from daydream.judging.offline.language import differ, languages
from daydream.judging.offline.matcher.model import chances, fitted, reason
from daydream.judging.resolve import Options
from daydream.support.code_keyed_cache import code_version
from daydream.support.digests import digest
from daydream.support.parallel import Processes, map_batches
from daydream.support.progress import progress

KIND = "offline-match"
_BATCH = 250
_WORTH_PROCESSES = 10_000
"""Below this many runs, starting workers and refilling their caches of words costs about what they save."""


class Estimate(NamedTuple):
    """A chance for each of a contest's pairs, and a reason for each that may be a match."""

    chances: list[float]
    reasons: list[str | None]
    reused: bool = False


def _estimate(contest: MatchInput) -> Estimate:
    found = chances(contest, model := fitted())
    reasons = [
        reason(contest.findings[ours], contest.gold[theirs]) if chance >= model.threshold else None
        for (ours, theirs), chance in zip(contest.pairs, found, strict=True)
    ]
    return Estimate(found, reasons)


def _estimate_batch(batch: list[tuple[str, MatchInput]]) -> dict[str, Estimate]:
    return {key: _estimate(contest) for key, contest in batch}


def _stored(text: str) -> Estimate | None:
    try:
        found, reasons = json.loads(text)
    except (ValueError, TypeError):
        return None
    return Estimate(found, reasons, reused=True)


def estimate_all(contests: list[MatchInput], options: Options) -> list[Estimate]:
    keys = [
        digest(code_version("snowballstemmer"), [*each.findings.values()], [*each.gold.values()])
        for each in contests
    ]
    with ScoreCache(options.output_dir) if options.output_dir and contests else nullcontext() as store:
        texts = store.get_many(KIND, keys) if store and not options.force else {}
        estimates = {key: estimate for key, text in texts.items() if (estimate := _stored(text))}
        new = list(
            {key: each for key, each in zip(keys, contests, strict=True) if key not in estimates}.items()
        )
        batches = (new[start : start + _BATCH] for start in range(0, len(new), _BATCH))
        with progress("Matching findings to gold", len(new)) as advance, Processes() as workers:
            processes = workers if len(new) >= _WORTH_PROCESSES else None
            scheduler = options.scheduler if new else None
            for batch in map_batches(_estimate_batch, batches, processes=processes, scheduler=scheduler):
                estimates |= batch
                if store:
                    store.put_many(KIND, [(key, json.dumps(each[:2])) for key, each in batch.items()])
                advance(len(batch))
    return [estimates[key] for key in keys]


def across_languages(contests: list[MatchInput]) -> dict[str, str]:
    """The runs that have a finding in another language than a gold entry, and words that say so."""

    def text(defect: dict[str, Any]) -> str:
        return f"{defect['title'] or ''}\n{defect['body'] or ''}"

    texts = list(
        {text(defect) for each in contests for side in (each.findings, each.gold) for defect in side.values()}
    )
    language_of = dict(zip(texts, languages(pl.Series(texts, dtype=pl.String)), strict=True))
    if len(set(language_of.values()) - {None}) < 2:
        return {}
    found = {}
    for contest in contests:
        sides = (
            [language_of[text(defect)] for defect in side.values()]
            for side in (contest.findings, contest.gold)
        )
        for ours, theirs in product(*map(dict.fromkeys, sides)):
            if differ(ours, theirs):
                found[contest.run_id] = f"the findings are in {ours} and the gold is in {theirs}"
    return found
