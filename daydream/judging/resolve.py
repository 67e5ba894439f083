"""From the judge that a user names to the one that works, and from its rows to new evidence."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from daydream.errors import DaydreamError, UsageError, unknown_name
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import SCHEMAS
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.cache import ScoreCache
from daydream.judging.model.budget import Budget
from daydream.judging.model.client import JudgeEndpoint

AGENTS_KIND = "agent"
"""In the cache: a key for each agent's model that has stored an answer."""
_SPEND = {"requests": pl.Int64(), "spent_usd": pl.Float64()}


def models_kind(job: str) -> str:
    """In the cache: a key for each model that has been the judge of this job."""
    return f"model-{job}"


@dataclass(frozen=True)
class Options:
    """The keyword arguments of ``assess`` and ``match``."""

    output_dir: str | Path | None = None
    force: bool = False
    budget: Budget = field(default_factory=Budget)
    scheduler: str | None = None
    cached_only: bool = False

    def __post_init__(self) -> None:
        if self.force and self.cached_only:
            raise UsageError("force discards the scores that cached_only would use; choose one of them.")


class Judge(NamedTuple):
    kind: str
    model: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.model}" if self.model else self.kind

    @property
    def payer(self) -> str:
        """The name in cache keys. A cascade and a model judge share that model's verdicts."""
        return f"{names.MODEL}:{self.model}" if self.kind == names.CASCADE else self.name

    def settings(self) -> JudgeEndpoint:
        return JudgeEndpoint.from_environment(self.model)


def choose(evidence: Evidence, judge: str, options: Options) -> Judge | None:
    """The judge to put to work, or None for one whose verdicts can only be taken as recorded."""
    kind, chosen = names.split(judge)
    if kind == OFFLINE:
        return Judge(OFFLINE)
    recorded = pl.concat([evidence.judgments["judge"], evidence.scores["judge"]]).drop_nulls().unique().sort()
    configured = os.environ.get("DAYDREAM_JUDGE_MODEL", "").strip()
    if kind is None:
        if judge not in recorded:
            raise unknown_name("judge", judge, dict.fromkeys([*names.KINDS, *recorded]))
        return None
    if kind == names.AGENT:
        if options.force:
            raise UsageError(
                "An agent cannot be asked again from here; run `daydream judge prepare --force`."
            )
        with ScoreCache(options.output_dir) as cache:
            stored = cache.keys(AGENTS_KIND)
        if stored and (not chosen or chosen in stored):
            return Judge(kind, chosen or stored[0])
        if names.resolve(judge, recorded):
            return None
        if stored:
            raise unknown_name("agent judge", judge, [f"{kind}:{name}" for name in stored])
        raise DaydreamError(
            f"{cache.path} holds nothing that an agent judged; "
            "run `daydream judge prepare`, then `daydream judge store`."
        )
    # Naming a judge whose verdicts came with the runs is no request to pay for more, unless it is set up.
    made_here = evidence.judgments.filter(pl.col("reused").is_not_null())["judge"].unique()
    brought = [names.split(name) for name in recorded if name not in made_here]
    is_recorded = any(their_kind == kind and chosen in (None, theirs) for their_kind, theirs in brought)
    if is_recorded and not options.force and (chosen != configured if chosen else not configured):
        return None
    return Judge(kind, JudgeEndpoint.from_environment(chosen).model)


def replace_rows(evidence: Evidence, judge: str, job: str, **rows: list[dict[str, Any]]) -> Evidence:
    """The evidence with these rows in place of what the judge said before about the same runs."""
    frames = {
        name: pl.DataFrame(entries, schema=dict(SCHEMAS[name]) | (_SPEND if name == "judgments" else {}))
        for name, entries in rows.items()
    }
    same = (pl.col("judge") == judge) & pl.col("run_id").is_in(frames["judgments"]["run_id"].implode())
    kept = {
        name: model.table(evidence, name).remove(
            same & (pl.col("job") == job) if name == "judgments" else same
        )
        for name in frames
    }
    return model.with_rows(model.with_tables(evidence, **kept), **frames)
